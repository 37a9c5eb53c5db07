//! The format of `role_model_matrix.toml`, and the rules that a valid file keeps.

use std::collections::HashSet;

use ddc_core::model::Role;
use ddc_core::{Context, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    pub header: MatrixHeader,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cell: Vec<MatrixCell>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub winner: Vec<MatrixWinner>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MatrixHeader {
    pub declared_mde: f64,
    pub alpha: f64,
    pub power: f64,
    pub repeats: u32,
    pub cluster_by: String,
    pub generated_at: String,
    #[serde(default)]
    pub planner: PlannerStatus,
    #[serde(default)]
    pub paired_seeds: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlannerStatus {
    #[default]
    Deferred,
    Measured,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MatrixCell {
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
    pub verdict: CellVerdict,
    pub measured_at: String,
    /// The setting under which the cell was measured. Cells that differ in it cannot be compared.
    pub conditioned_on: Option<String>,
}

/// The model that led when models were compared for a role.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MatrixWinner {
    #[schemars(with = "String")]
    pub role: Role,
    pub runtime: String,
    pub model: String,
    pub resolved: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CellVerdict {
    Pass,
    Fail,
    #[default]
    Unresolved,
}

impl Matrix {
    pub const FILE: &str = "role_model_matrix.toml";

    pub fn parse(source: &str, is_runtime: impl Fn(&str) -> bool) -> Result<Self> {
        let matrix: Self = ddc_document::typed(ddc_document::parse_toml(source)?)?;
        matrix.validate(is_runtime).map(|()| matrix)
    }

    pub fn to_toml(&self) -> Result<String> {
        self.validate(|_| true)?;
        toml::to_string(self).context("cannot write the matrix")
    }

    fn validate(&self, is_runtime: impl Fn(&str) -> bool) -> Result<()> {
        self.header.validate()?;
        let mut seen = HashSet::new();
        for (index, cell) in self.cell.iter().enumerate() {
            let is_new = seen.insert((&cell.domain, cell.role.to_string(), &cell.runtime, &cell.model));
            let (place, is_served) = (format!("cell[{index}]"), is_runtime(&cell.runtime));
            require(&place, &[(is_new, "it repeats an earlier cell")])?;
            cell.validate(&place, self.header.planner == PlannerStatus::Measured, is_served)?;
        }
        for (index, winner) in self.winner.iter().enumerate() {
            require(
                &format!("winner[{index}]"),
                &[
                    (self.cell.iter().any(|cell| winner.matches(cell)), "it has no cell"),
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

impl MatrixHeader {
    fn validate(&self) -> Result<()> {
        let are_shares = [self.declared_mde, self.alpha, self.power].iter().all(|it| 0.0 < *it && *it < 1.0);
        let rules = [
            (are_shares, "declared_mde, alpha and power must lie between 0 and 1"),
            (self.repeats > 0, "repeats must be at least 1"),
            (!self.cluster_by.trim().is_empty(), "cluster_by is blank"),
            (self.generated_at.parse::<jiff::Timestamp>().is_ok(), "generated_at is not an RFC 3339 time"),
        ];
        require("header", &rules)
    }
}

impl MatrixCell {
    fn validate(&self, place: &str, has_planners: bool, is_served: bool) -> Result<()> {
        let mut texts =
            [&self.domain, &self.model, &self.measured_at].into_iter().chain(&self.conditioned_on);
        let is_an_interval =
            [self.ci95_low, self.ci95_high, self.mde].iter().flatten().all(|it| it.is_finite())
                && self.ci95_low.zip(self.ci95_high).is_none_or(|(low, high)| low <= high);
        let is_brief = self.conditioned_on.iter().all(|text| text.chars().count() <= 64);
        let rules = [
            (self.role.is_member(), "its role must be planner, executor or verifier"),
            (
                self.role != Role::Planner || has_planners,
                "it is a planner's, and the header says that those are deferred",
            ),
            (is_served, "its runtime is neither built in nor in the settings"),
            (texts.all(|text| !text.trim().is_empty()), "it has a blank text"),
            (!self.model.starts_with('-'), "its model is not the name of one"),
            (is_brief, "conditioned_on is over 64 characters"),
            (self.n > 0 && (0.0..=1.0).contains(&self.mean), "n must be at least 1, and mean from 0 to 1"),
            (is_an_interval, "its interval is not one"),
        ];
        require(place, &rules)
    }
}

impl MatrixWinner {
    pub(super) fn matches(&self, cell: &MatrixCell) -> bool {
        (self.role, &self.runtime, &self.model) == (cell.role, &cell.runtime, &cell.model)
    }
}

fn require(place: &str, rules: &[(bool, &str)]) -> Result<()> {
    rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(Error::input(rule).within(place)))
}
