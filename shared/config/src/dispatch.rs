//! The `[dispatch]` table: who gets a goal, who judges it and how, and how many agents may run.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::duration::Seconds;
use crate::team_budget::TeamBudget;
use ddc_core::model::Effort;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DispatchSettings {
    pub judge: JudgeMode,
    pub judge_provider: Option<String>,
    pub judge_model: Option<String>,
    pub judge_effort: Option<Effort>,
    pub judge_command: Vec<String>,
    pub judge_env: Vec<String>,
    judge_timeout_secs: i64,
    pub two_stage_judge: bool,
    pub strict_reply_parsing: StrictParsing,
    pub grounding_precheck_enabled: bool,
    pub grounding_min_overlap_chars: usize,
    pub panel_timeout_secs: Seconds,
    pub max_diff_bytes: usize,
    pub risk_boundary: Vec<String>,
    pub team_budget: TeamBudget,
    pub policy: AssignmentPolicy,
    pub admission: Admission,
    pub ephemeral_max_active: u32,
    pub queue_max_depth: usize,
    pub queue_item_ttl_secs: Seconds,
}

impl Default for DispatchSettings {
    fn default() -> Self {
        let risk_boundary = [
            "Obey the law.",
            "Leak no secrets.",
            "Bypass no security control.",
            "Spending money and irreversible acts need a person's approval.",
            "Public statements need a person's approval.",
        ];
        Self {
            judge: JudgeMode::Panel,
            judge_provider: None,
            judge_model: None,
            judge_effort: None,
            judge_command: vec![],
            judge_env: vec![],
            judge_timeout_secs: 120,
            two_stage_judge: true,
            strict_reply_parsing: StrictParsing::Shadow,
            grounding_precheck_enabled: true,
            grounding_min_overlap_chars: 6,
            panel_timeout_secs: Seconds::new(10 * 60),
            max_diff_bytes: 60_000,
            risk_boundary: risk_boundary.map(str::to_owned).to_vec(),
            team_budget: TeamBudget::default(),
            policy: AssignmentPolicy::FixedHierarchy,
            admission: Admission::Queue,
            ephemeral_max_active: 32,
            queue_max_depth: 64,
            queue_item_ttl_secs: Seconds::new(600),
        }
    }
}

impl DispatchSettings {
    /// The number of short-lived agents, such as a team's members, that may run at the same time.
    pub fn max_active_agents(&self) -> u32 {
        self.ephemeral_max_active.max(1)
    }

    pub fn judge_timeout(&self) -> Duration {
        Duration::from_secs(self.judge_timeout_secs.clamp(1, 3_600).unsigned_abs())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(extend("enum" = ["panel", "mav", "external"]))]
pub enum JudgeMode {
    #[serde(alias = "mav")]
    Panel,
    External,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StrictParsing {
    Off,
    /// The lenient reading decides, and the strict one is only compared with it.
    Shadow,
    Enforce,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AssignmentPolicy {
    FixedHierarchy,
    RoundRobin,
    LlmSelect,
    /// Assigns as `FixedHierarchy` does, and records that teams are in use.
    RoleTeam,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Admission {
    Queue,
    Fail,
}
