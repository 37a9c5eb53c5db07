//! The parts of a matrix's report.

use ddc_config::matrix::CellVerdict;
use ddc_core::model::Role;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Condition, Doubt};
use crate::matrix::Entrant;
use crate::run::{CostSource, Run};
use crate::stats::Estimate;

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Cell {
    pub domain: Option<String>,
    pub role: Role,
    #[serde(flatten)]
    pub entrant: Entrant,
    pub conditioned_on: Option<Condition>,
    #[serde(flatten)]
    pub estimate: Estimate,
    /// Before any reason outside the numbers made it unresolved.
    pub verdict_statistical: CellVerdict,
    /// Its interval has then been widened to one that holds under stopping.
    pub stopped_early: bool,
    pub wilson95: Option<(f64, f64)>,
    pub runs: usize,
    pub errored: usize,
    pub substituted: usize,
    pub cost_per_run_usd: Option<f64>,
    pub cost_source: Option<CostSource>,
    #[serde(flatten)]
    pub verifier: Option<VerifierRates>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct VerifierRates {
    pub agreement: Option<f64>,
    pub agreement_ci95: Option<(f64, f64)>,
    pub false_accept_rate: Option<f64>,
    pub false_accept_ci95: Option<(f64, f64)>,
    pub false_reject_rate: Option<f64>,
    pub false_reject_ci95: Option<(f64, f64)>,
    pub unparseable: usize,
    pub gold_pass: usize,
    pub gold_fail: usize,
    pub degenerate_gold: bool,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Winner {
    pub role: Role,
    #[serde(flatten)]
    pub entrant: Entrant,
    pub conditioned_on: Option<Condition>,
    /// It is shown to be within the MDE of the best. Otherwise it merely leads.
    pub resolved: bool,
    pub reason: Option<Doubt>,
    pub more_cases: Option<usize>,
    /// The models that it is shown to be better than.
    pub ahead_of: Vec<String>,
    pub cheapest: Option<Cheapest>,
}

/// Of the models whose cost is known and whose paired scores are within the MDE of every other's.
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Cheapest {
    #[serde(flatten)]
    pub entrant: Entrant,
    pub cost_per_run_usd: f64,
    pub resolved: bool,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Difference {
    pub role: Role,
    pub model: String,
    pub less: String,
    #[serde(flatten)]
    pub estimate: Estimate,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Bottleneck {
    pub role: Option<Role>,
    pub resolved: bool,
    /// The strong model's score less the weak one's, in each role that can be compared.
    pub deltas: Vec<Difference>,
}

#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Shapley {
    pub planner: Estimate,
    pub executor: Estimate,
    pub interaction: Estimate,
    pub incomplete_cases: usize,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct RunRow {
    pub role: Option<Role>,
    pub model: String,
    pub case: String,
    #[serde(flatten)]
    pub run: Run,
}
