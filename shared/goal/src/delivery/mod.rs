//! Getting a goal's result to the operator, and taking it back.

pub mod apply;
pub mod commit;
pub mod commit_message;
pub mod finish;
pub mod pull_request;
pub mod recheck;
pub mod restore;
pub mod undo_log;
pub mod worktrees;
