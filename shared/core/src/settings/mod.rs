//! The settings of `config.toml` and `agent.toml`, with their defaults.

mod capabilities;
mod cascade;
mod dispatch;
mod guards;
mod runtime;
mod temporal;

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32, NonZeroU64};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use capabilities::{Autonomy, Capabilities, Container, Gate, Notify};
pub use cascade::{Layer, Scope, overlay};
pub use dispatch::{Admission, Dispatch, JudgeMode, Policy, StrictParsing};
pub use guards::DispatchGuard;
pub use runtime::{RuntimeDefinition, RuntimeKind, ToolCalling};
pub use temporal::Temporal;

use crate::contract::Difficulty;
use crate::model::{Effort, ModelRef};
use crate::price::Prices;
use crate::team::TeamSettings;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub runtime: Runtime,
    pub model: Model,
    pub dispatch: Dispatch,
    pub dispatch_guard: DispatchGuard,
    pub goal_loop: GoalLoop,
    pub task_forward_model: ForwardModel,
    pub capabilities: Capabilities,
    pub container: Container,
    pub notify: Notify,
    pub team: TeamSettings,
    pub temporal: Temporal,
    pub runtimes: BTreeMap<String, RuntimeDefinition>,
    /// From `models.toml`.
    #[serde(skip)]
    pub prices: Prices,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Runtime {
    pub provider: Option<String>,
    /// Who works when the provider fails.
    pub fallback: Option<ModelRef>,
    pub timeout_secs: Seconds,
    pub utility_provider: Option<String>,
    pub utility_model: Option<String>,
}

impl Default for Runtime {
    fn default() -> Self {
        Self {
            provider: None,
            fallback: None,
            timeout_secs: Seconds::new(2 * 60 * 60),
            utility_provider: None,
            utility_model: None,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    pub preferred: Option<String>,
    pub effort: Option<Effort>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GoalLoop {
    pub iteration_cap: NonZeroU32,
    pub iteration_cap_simple: NonZeroU32,
    pub wall_clock_hours: Hours,
    pub max_concurrent: NonZeroU16,
    pub planner_enabled: bool,
    pub check_timeout_secs: Seconds,
    pub check_env: Vec<String>,
    pub criteria_ledger: LedgerMode,
    pub tool_streak_advisory: bool,
    pub resume_on_restart: OnRestart,
    /// Zero or less turns the notice off.
    pub progress_report_minutes: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnRestart {
    Pause,
    Auto,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LedgerMode {
    Off,
    /// The worker reports on each criterion.
    Report,
    /// The panel also rules on each.
    Enforce,
}

impl Default for GoalLoop {
    fn default() -> Self {
        Self {
            iteration_cap: const { NonZeroU32::new(5).unwrap() },
            iteration_cap_simple: const { NonZeroU32::new(3).unwrap() },
            wall_clock_hours: Hours(Duration::from_hours(24)),
            max_concurrent: const { NonZeroU16::new(3).unwrap() },
            planner_enabled: false,
            check_timeout_secs: Seconds::new(30 * 60),
            check_env: vec![],
            criteria_ledger: LedgerMode::Enforce,
            tool_streak_advisory: true,
            resume_on_restart: OnRestart::Pause,
            progress_report_minutes: 10.0,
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

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ForwardModel {
    pub enabled: bool,
}

impl Default for ForwardModel {
    fn default() -> Self {
        Self { enabled: true }
    }
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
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

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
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
