//! Earlier rounds as data for forecasts, and the advice that follows from them.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kind::ForecastKey;
use crate::observation::{FaultSide, RoundObservation};
use crate::rules::AdviceRule;

/// Nothing is concluded from fewer rounds than this.
pub(crate) const FEWEST_SAMPLES: usize = 3;
const MOST_RULES: usize = 2;

/// What happened in a round, and how far that was from its forecast.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RoundSample {
    pub key: ForecastKey,
    pub observed: RoundObservation,
    pub rules_shown: Vec<AdviceRule>,
    /// The forecast's error, from 0 to 1. It is absent if nothing of the round could be observed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<f64>,
}

impl RoundSample {
    /// Whether later forecasts should use this round. They do only if its outcome was the model's own doing.
    pub fn counts_for_forecasts(&self) -> bool {
        self.observed.fault_side == FaultSide::Model
    }
}

/// Returns the advice for the most frequent causes of rejection. A rule is no longer given if its fault came back
/// in most of the rounds that were shown it.
pub(crate) fn recurring_fault_rules(rounds: &[RoundSample]) -> Vec<AdviceRule> {
    let fault = |round: &RoundSample| round.observed.rejected_at.map(AdviceRule::for_stage);
    let is_useless = |rule: AdviceRule| {
        let shown = Vec::from_iter(rounds.iter().filter(|round| round.rules_shown.contains(&rule)));
        let relapses = shown.iter().filter(|round| fault(round) == Some(rule)).count();
        shown.len() >= FEWEST_SAMPLES && 2 * relapses > shown.len()
    };
    let mut faults = Vec::from_iter(rounds.iter().filter_map(fault));
    faults.sort_unstable();
    let mut recurring =
        Vec::from_iter(faults.chunk_by(AdviceRule::eq).filter(|run| run.len() >= FEWEST_SAMPLES));
    recurring.sort_by_key(|run| Reverse(run.len()));
    recurring.iter().map(|run| run[0]).filter(|rule| !is_useless(*rule)).take(MOST_RULES).collect()
}
