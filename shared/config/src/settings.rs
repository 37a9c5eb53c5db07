//! The settings of `config.toml` and `agent.toml`, with their defaults.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use ddc_core::contract::Difficulty;
use ddc_core::model::{Effort, ModelRef};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::capabilities::{Capabilities, ContainerSettings, NotifySettings};
use crate::dispatch::DispatchSettings;
use crate::duration::{Hours, Seconds};
use crate::guards::DispatchGuard;
use crate::price::Prices;
use crate::runtime::RuntimeDefinition;
use crate::team::TeamSettings;
use crate::temporal::TemporalSettings;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub runtime: RuntimeSettings,
    pub model: ModelSettings,
    pub dispatch: DispatchSettings,
    pub dispatch_guard: DispatchGuard,
    pub goal_loop: GoalLoop,
    pub task_forward_model: ForwardModel,
    pub capabilities: Capabilities,
    pub container: ContainerSettings,
    pub notify: NotifySettings,
    pub team: TeamSettings,
    pub temporal: TemporalSettings,
    pub runtimes: BTreeMap<String, RuntimeDefinition>,
    /// The prices come from a separate file, `models.toml`.
    #[serde(skip)]
    pub prices: Prices,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuntimeSettings {
    pub provider: Option<String>,
    /// The model that takes over the work when the provider fails.
    pub fallback: Option<ModelRef>,
    pub timeout_secs: Seconds,
    pub utility_provider: Option<String>,
    pub utility_model: Option<String>,
}

impl Default for RuntimeSettings {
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
pub struct ModelSettings {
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
    /// The worker reports on each criterion, and the panel also rules on each.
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
