//! Performing each effect of the state machine.

mod approvals;
mod briefing;
mod commit_rules;
pub mod context;
mod goal_view;
mod judging;
mod opening;
pub mod performer;
mod splitting;
mod sub_goal_round;
mod team_round;
mod worker_turn;
