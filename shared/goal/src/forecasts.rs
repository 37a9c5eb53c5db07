//! Forecasting a round before it starts, and saving how it went for later forecasts.

use ddc_core::Result;
use ddc_core::goal::{Goal, Round, State};
use ddc_event::{Event, Recorder};
use ddc_forecast::{Forecast, ForecastKey, RoundObservation};
use ddc_store::{GoalEvents, Store, StoreReader};

/// A round that is taken up again keeps its forecast.
pub(crate) fn forecast_round(
    store: &StoreReader,
    goal: &Goal,
    state: &State,
    recorder: &dyn Recorder,
) -> Result<Forecast> {
    if let Some(forecast) = GoalEvents::of(store, &goal.id).forecast_for(state.round())? {
        return Ok(forecast);
    }
    let key = ForecastKey::of(goal, state);
    let [alike, of_kind] = store.round_samples(&key)?;
    let forecast = Forecast::of(key, &alike, &of_kind);
    recorder.record(Event::Forecast(forecast.clone()));
    Ok(forecast)
}

/// Saves a round that has just been judged, if it had a forecast.
pub(crate) fn save_round_sample(
    store: &Store,
    goal: &Goal,
    number: u32,
    round: &Round,
    recorder: &dyn Recorder,
) -> Result<()> {
    let events = GoalEvents::of(store, &goal.id);
    let Some(forecast) = events.forecast_for(number)? else { return Ok(()) };
    let sample =
        forecast.into_sample(RoundObservation::of(&goal.contract, round, &events.tool_calls(number)?));
    store.save_round_sample(&goal.id, number, &sample)?;
    recorder.record(Event::RoundObserved(sample));
    Ok(())
}
