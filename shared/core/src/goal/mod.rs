//! A goal: its frozen contract and setup, and the state machine that takes it to an end.

mod deciding;
mod decision;
mod input;
mod machine;
mod permissions;
mod progress;
#[cfg(test)]
mod properties;
mod relations;
mod round;
mod setup;
mod state;
mod status;
mod stored_goal;
mod summary;

pub use decision::{Decision, Direction};
pub use input::{Input, InputKind};
pub use machine::{Effect, Refused};
pub use permissions::{Permissions, ToolRequest};
pub use relations::{Delivery, GitHead, Readiness, SubGoal, WorktreeBase};
pub use round::{Baseline, Evidence, Question, Review, Round, Work};
pub use setup::{Autonomy, GoalPolicy, Limits, Origin, Setup, TaskOfPlan};
pub use state::{GoalStage, PlanState, State};
pub use status::{Ending, Pause, PauseReason, PendingApproval, Status, StopRequest};
pub use stored_goal::Goal;
pub use summary::{BaselineSummary, Detail, EvidenceSummary, ReviewSummary, RoundSummary, WorkSummary};
