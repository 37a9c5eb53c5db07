//! The settings of `config.toml` and `agent.toml`, with their defaults.

mod cascade;
mod runtime;

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use serde::Deserialize;

pub use cascade::{Layer, Scope};
pub use runtime::{RuntimeDefinition, RuntimeKind, ToolCalling};

use crate::contract::Difficulty;
use crate::model::Effort;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub runtime: Runtime,
    pub model: Model,
    pub dispatch: Dispatch,
    pub goal_loop: GoalLoop,
    pub runtimes: BTreeMap<String, RuntimeDefinition>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Runtime {
    pub provider: Option<String>,
    pub timeout_secs: Seconds,
}

impl Default for Runtime {
    fn default() -> Self {
        Self { provider: None, timeout_secs: Seconds::new(2 * 60 * 60) }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    pub preferred: Option<String>,
    pub effort: Option<Effort>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dispatch {
    pub judge_provider: Option<String>,
    pub judge_model: Option<String>,
    pub judge_effort: Option<Effort>,
    pub panel_timeout_secs: Seconds,
    pub max_diff_bytes: usize,
    pub risk_boundary: Vec<String>,
}

impl Default for Dispatch {
    fn default() -> Self {
        let risk_boundary = [
            "Obey the law.",
            "Leak no secrets.",
            "Bypass no security control.",
            "Spending money and irreversible acts need a person's approval.",
            "Public statements need a person's approval.",
        ];
        Self {
            judge_provider: None,
            judge_model: None,
            judge_effort: None,
            panel_timeout_secs: Seconds::new(10 * 60),
            max_diff_bytes: 60_000,
            risk_boundary: risk_boundary.map(str::to_owned).to_vec(),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GoalLoop {
    pub iteration_cap: NonZeroU32,
    pub iteration_cap_simple: NonZeroU32,
    pub wall_clock_hours: Hours,
    pub check_timeout_secs: Seconds,
    pub check_env: Vec<String>,
}

impl Default for GoalLoop {
    fn default() -> Self {
        Self {
            iteration_cap: const { NonZeroU32::new(5).unwrap() },
            iteration_cap_simple: const { NonZeroU32::new(3).unwrap() },
            wall_clock_hours: Hours(Duration::from_hours(24)),
            check_timeout_secs: Seconds::new(30 * 60),
            check_env: vec![],
        }
    }
}

impl GoalLoop {
    pub fn round_cap(&self, difficulty: Difficulty) -> NonZeroU32 {
        match difficulty {
            Difficulty::Simple => self.iteration_cap_simple.min(self.iteration_cap),
            Difficulty::Hard => self.iteration_cap,
        }
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(from = "NonZeroU64")]
pub struct Seconds(pub Duration);

impl Seconds {
    const fn new(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl From<NonZeroU64> for Seconds {
    fn from(seconds: NonZeroU64) -> Self {
        Self::new(seconds.get())
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Hours(pub Duration);

impl TryFrom<f64> for Hours {
    type Error = &'static str;

    fn try_from(hours: f64) -> Result<Self, Self::Error> {
        let duration =
            Duration::try_from_secs_f64(hours * 3600.0).ok().filter(|duration| !duration.is_zero());
        duration.map(Self).ok_or("expected a number of hours above zero")
    }
}
