//! ddc's own calls of `git push`, `gh` and `glab`.
//!
//! They have the operator's credentials and are not confined, so they run nothing that a worker could have edited.

mod address;
mod commands;
mod editable;
mod forge;
mod git_settings;
mod github;
mod gitlab;
mod push;
mod remotes;
mod request;

pub use forge::Forge;
pub use request::{ForgeIssue, PullRequest};
