//! The forward model: what the next round will probably do, from the earlier rounds of goals like it.

mod forecast;
mod kind;
mod observation;
mod rules;
mod sample;

pub use forecast::{Forecast, ForecastSource, WINDOW};
pub use kind::{ForecastKey, GoalKind, RoundPhase};
pub use observation::{ArtifactKind, FaultSide, RoundObservation, RoundOutcome, ToolClass};
pub use rules::AdviceRule;
pub use sample::RoundSample;
