//! The folder that an agent works in: snapshots of it, the differences between them, private views of it, and the
//! checks that run in those views.
//!
//! | Type | Job |
//! |---|---|
//! | [`Snapshots`] | Stores and compares snapshots. It needs no working tree, and can be opened read-only |
//! | [`Workspace`] | Scans a working tree into snapshots, and merges and writes changes into it |
//! | [`Repository`] | Asks git about a working tree's branches and commits |
//! | [`View`] | Keeps a private copy of a working tree, in which workers and checks run |
//! | [`CheckRunner`] | Runs a contract's checks in a view |
//!
//! Snapshots are made by reading the files, so nothing in `.git` can hide an edit.

mod branch;
mod change;
mod checks;
mod env_files;
mod git;
mod glob;
mod ignore_rules;
mod leaks;
mod losses;
mod path_kinds;
mod project_path;
mod snapshots;
mod view;
mod working_tree;
mod workspace;

pub use branch::{as_of_commit, work_since};
pub use change::{ChangeSet, FileChange, Reversal, Span};
pub use checks::diagnosis::CheckDiagnosis;
pub use checks::results_cache::{KeptRun, ResultsCache};
pub use checks::runner::CheckRunner;
pub use env_files::{is_env_file, register_secrets_in};
pub use git::catch_up::catch_up_with_plan;
pub use git::commit::{CommitRequest, CommitTarget, PreparedCommit};
pub use git::hooks::{CommitHooks, HooksOutcome, TrialCommit};
pub use git::repository::Repository;
pub use git::subject::in_the_style_of;
pub use glob::Glob;
pub use leaks::{Leak, Project, UserSecrets};
pub use losses::{Loss, Ownership};
pub use project_path::ProjectPath;
pub use snapshots::Snapshots;
pub use snapshots::files::SnapshotFiles;
pub use snapshots::object_set::ObjectSet;
pub use snapshots::patch::FilePatch;
pub use snapshots::prune::SnapshotPruner;
pub use view::View;
pub use view::export::{ViewChanges, ViewExport};
pub use view::git_work::{GitWork, ViewRepositories};
pub use view::packages::PackageInstaller;
pub use view::pool::remove_idle_views;
pub use view::ref_move::RefConditions;
pub use working_tree::merge::MergePlan;
pub use workspace::Workspace;
