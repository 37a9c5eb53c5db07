//! What earlier goals like this one took.

use ddc_core::Result;
use ddc_core::goal::{Goal, Status};
use ddc_forecast::{ForecastKey, GoalKind};
use ddc_store::StoreReader;
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

/// The medians over the latest goals of the same agent and kind. What none of them reported is absent.
#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct Precedent {
    pub kind: GoalKind,
    pub goals: usize,
    pub done: usize,
    pub rounds: usize,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Precedent {
    /// `None` if no such goal has had a round.
    pub fn of(store: &StoreReader, goal: &Goal) -> Result<Option<Self>> {
        let key = ForecastKey::of(goal, &goal.state);
        let earlier = store.precedents(&key, &goal.id)?;
        let priced = earlier.iter().filter(|state| state.spend.unpriced_calls == 0);
        Ok(median(earlier.iter().map(|state| state.rounds.len())).map(|rounds| Self {
            kind: key.kind,
            goals: earlier.len(),
            done: earlier.iter().filter(|state| state.status() == Status::Done).count(),
            rounds,
            tokens: median(earlier.iter().filter_map(|state| state.spend.usage.total_tokens())),
            cost_usd: median(priced.filter_map(|state| state.spend.usage.cost_usd)),
        }))
    }
}

fn median<T: PartialOrd + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut values = Vec::from_iter(values);
    values.sort_by(|left, right| left.partial_cmp(right).unwrap_or(std::cmp::Ordering::Equal));
    values.get(values.len() / 2).copied()
}
