//! From flags or a file to a stored goal.

pub mod agent_choice;
pub mod args;
pub mod cap_args;
pub mod creating;
pub mod goal_file;
pub mod inline_contract;
pub mod new_goal;
pub mod planning;
pub mod repeated_issue;
pub mod revising;
pub mod team_choice;
