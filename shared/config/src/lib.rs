//! The files that an operator writes: `config.toml`, `agent.toml`, `models.toml` and the role matrix.

mod capabilities;
mod cascade;
mod dispatch;
mod duration;
mod guards;
pub mod matrix;
pub mod price;
mod refusal;
mod runtime;
mod settings;
mod team;
mod team_budget;
mod temporal;

pub use capabilities::{Capabilities, ContainerSettings, NotifySettings, ToolAccess};
pub use cascade::{FileScope, SettingsLayer, overlay};
pub use dispatch::{Admission, AssignmentPolicy, DispatchSettings, JudgeMode, StrictParsing};
pub use guards::DispatchGuard;
pub use refusal::{Refusal, RefusalCode};
pub use runtime::{RuntimeDefinition, RuntimeKind, ToolCalling};
pub use settings::{GoalLoop, LedgerMode, OnRestart, Settings};
pub use team::{RoleDefaults, RoleSettings, Roles, RuntimeCatalog, TeamSettings, recheck_team};
pub use team_budget::{PlannedTurns, TeamBudget};
pub use temporal::TemporalSettings;
