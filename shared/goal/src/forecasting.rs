//! Putting the forward model to work: a forecast before a round, a lesson after it, and what goals like one have cost.

use ddc_core::Result;
use ddc_core::goal::{Goal, State, Status};
use ddc_event::{Event, Observer};
use ddc_forecast::{Forecast, ForecastKey, GoalKind, RoundObservation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::Goals;

#[derive(Deserialize)]
struct Recorded {
    round: u32,
    #[serde(flatten)]
    forecast: Forecast,
}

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

impl Goals {
    /// A round that is taken up again keeps its forecast.
    pub(crate) fn forecast(&self, goal: &Goal, state: &State, observer: &dyn Observer) -> Result<Forecast> {
        if let Some(forecast) = self.forecast_for(goal, state.round())? {
            return Ok(forecast);
        }
        let key = ForecastKey::of(goal, state);
        let [alike, of_kind] = self.store.lessons(&key)?;
        let forecast = Forecast::of(key, &alike, &of_kind);
        observer.record(Event::Forecast(forecast.clone()));
        Ok(forecast)
    }

    fn forecast_for(&self, goal: &Goal, round: u32) -> Result<Option<Forecast>> {
        let latest = self.store.recorded::<Recorded>(&goal.id, "forecast", 1)?.pop();
        Ok(latest.filter(|latest| latest.round == round).map(|latest| latest.forecast))
    }

    /// From the round that has just been judged.
    pub(crate) fn learn(
        &self,
        goal: &Goal,
        number: u32,
        round: &ddc_core::goal::Round,
        observer: &dyn Observer,
    ) -> Result<()> {
        let Some(forecast) = self.forecast_for(goal, number)? else { return Ok(()) };
        let transition = forecast.against(RoundObservation::of(
            &goal.contract,
            round,
            &self.tool_calls(&goal.id, number)?,
        ));
        self.store.remember(&goal.id, number, &transition)?;
        observer.record(Event::RoundObserved(transition));
        Ok(())
    }

    pub fn precedent(&self, goal: &Goal) -> Result<Option<Precedent>> {
        let key = ForecastKey::of(goal, &goal.state);
        let earlier = self.store.precedents(&key, &goal.id)?;
        let priced = earlier.iter().filter(|state| state.spend.unpriced_calls == 0);
        Ok(median(earlier.iter().map(|state| state.rounds.len())).map(|rounds| Precedent {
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
