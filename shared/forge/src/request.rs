//! What is asked of a forge, and what it answers.

use crate::address::ProjectAddress;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ForgeIssue {
    pub title: String,
    pub body: String,
    pub url: String,
}

#[derive(Debug, Clone, Copy)]
pub struct PullRequest<'a> {
    pub branch: &'a str,
    /// The branch where the work began. If there is none, or the remote lacks it, the default branch is used.
    pub base: Option<&'a str>,
    pub title: &'a str,
    pub body: &'a str,
}

/// The projects between which a pull request is opened.
pub struct PullRequestRoute {
    /// It is unknown if the remote is a local path. The forge's CLI is then left to find it.
    pub target: Option<ProjectAddress>,
    /// The project that has the branch, unless that is the target.
    pub fork: Option<ProjectAddress>,
}
