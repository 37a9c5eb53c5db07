//! `role_model_matrix.toml`: how each model did in each role.

mod advice;

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use advice::{Advisor, Experience, Routing};

use crate::model::Role;
use crate::{Context, Error, Result, document};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    pub header: Header,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cell: Vec<Cell>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub winner: Vec<Winner>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Header {
    pub declared_mde: f64,
    pub alpha: f64,
    pub power: f64,
    pub repeats: u32,
    pub cluster_by: String,
    pub generated_at: String,
    #[serde(default)]
    pub planner: Planner,
    #[serde(default)]
    pub paired_seeds: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Planner {
    #[default]
    Deferred,
    Measured,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cell {
    pub domain: String,
    #[schemars(with = "String")]
    pub role: Role,
    pub runtime: String,
    pub model: String,
    pub n: u64,
    pub mean: f64,
    pub ci95_low: Option<f64>,
    pub ci95_high: Option<f64>,
    pub mde: Option<f64>,
    pub verdict: Verdict,
    pub measured_at: String,
    /// Cells that differ in this cannot be compared.
    pub conditioned_on: Option<String>,
}

/// The leader of a role's race.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Winner {
    #[schemars(with = "String")]
    pub role: Role,
    pub runtime: String,
    pub model: String,
    pub resolved: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Pass,
    Fail,
    #[default]
    Unresolved,
}

impl Matrix {
    pub const FILE: &str = "role_model_matrix.toml";

    pub fn parse(source: &str, is_runtime: impl Fn(&str) -> bool) -> Result<Self> {
        let matrix: Self = document::typed(document::parse_toml(source)?)?;
        matrix.validate(is_runtime).map(|()| matrix)
    }

    pub fn to_toml(&self) -> Result<String> {
        self.validate(|_| true)?;
        toml::to_string(self).context("cannot write the matrix")
    }

    fn validate(&self, is_runtime: impl Fn(&str) -> bool) -> Result<()> {
        let (header, is_filled) = (&self.header, |text: &String| !text.trim().is_empty());
        require(
            "header",
            &[
                (
                    [header.declared_mde, header.alpha, header.power]
                        .iter()
                        .all(|value| 0.0 < *value && *value < 1.0),
                    "declared_mde, alpha and power must lie between 0 and 1",
                ),
                (header.repeats > 0, "repeats must be at least 1"),
                (is_filled(&header.cluster_by), "cluster_by is blank"),
                (
                    header.generated_at.parse::<jiff::Timestamp>().is_ok(),
                    "generated_at is not an RFC 3339 time",
                ),
            ],
        )?;
        let mut seen = HashSet::new();
        for (index, cell) in self.cell.iter().enumerate() {
            let bounds = [cell.ci95_low, cell.ci95_high, cell.mde];
            require(
                &format!("cell[{index}]"),
                &[
                    (
                        seen.insert((&cell.domain, cell.role.to_string(), &cell.runtime, &cell.model)),
                        "it repeats an earlier cell",
                    ),
                    (cell.role.is_member(), "its role must be planner, executor or verifier"),
                    (
                        cell.role != Role::Planner || header.planner == Planner::Measured,
                        "it is a planner's, and the header says that those are deferred",
                    ),
                    (is_runtime(&cell.runtime), "its runtime is neither built in nor in the settings"),
                    (
                        [&cell.domain, &cell.model, &cell.measured_at]
                            .into_iter()
                            .chain(&cell.conditioned_on)
                            .all(is_filled),
                        "it has a blank text",
                    ),
                    (!cell.model.starts_with('-'), "its model is not the name of one"),
                    (
                        cell.conditioned_on.iter().all(|text| text.chars().count() <= 64),
                        "conditioned_on is over 64 characters",
                    ),
                    (
                        cell.n > 0 && (0.0..=1.0).contains(&cell.mean),
                        "n must be at least 1, and mean from 0 to 1",
                    ),
                    (
                        bounds.iter().flatten().all(|bound| bound.is_finite())
                            && cell.ci95_low.zip(cell.ci95_high).is_none_or(|(low, high)| low <= high),
                        "its interval is not one",
                    ),
                ],
            )?;
        }
        for (index, winner) in self.winner.iter().enumerate() {
            require(
                &format!("winner[{index}]"),
                &[
                    (self.cell.iter().any(|cell| winner.owns(cell)), "it has no cell"),
                    (
                        self.winner[..index].iter().all(|earlier| earlier.role != winner.role),
                        "its role has a winner already",
                    ),
                ],
            )?;
        }
        Ok(())
    }
}

impl Winner {
    fn owns(&self, cell: &Cell) -> bool {
        (self.role, &self.runtime, &self.model) == (cell.role, &cell.runtime, &cell.model)
    }
}

fn require(place: &str, rules: &[(bool, &str)]) -> Result<()> {
    rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(Error::input(rule).within(place)))
}
