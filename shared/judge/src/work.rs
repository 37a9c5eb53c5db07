//! The work that is judged: where its files are, and how they have changed. Every caller of the judge describes it here.

use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_core::evidence::{CheckResult, Digest};
use ddc_evidence::Versions;
use ddc_workspace::{ChangeSet, Project, Span, UserSecrets, View, Workspace};

/// Files that the judge can inspect, beyond what a case says about them.
pub struct JudgedWork<'a> {
    /// The folder in which deliverables are looked for.
    pub(crate) root: &'a Path,
    /// The folder in which commands run, relative to the root.
    pub(crate) relative_dir: &'a Path,
    /// Checks run in this copy of the files. It is needed only if there are checks.
    pub(crate) view: Option<&'a View>,
    /// The results of the contract's checks before any work. It is empty if they were not run then.
    pub(crate) opening_checks: &'a [CheckResult],
    pub(crate) history: Option<ChangeHistory<'a>>,
}

/// What the work changed.
pub(crate) struct ChangeHistory<'a> {
    pub workspace: &'a Workspace,
    /// The snapshots before and after all of the work.
    pub span: Span,
    pub changes: ChangeSet,
    pub secrets: UserSecrets<'a>,
    pub approved: Option<ApprovedChanges<'a>>,
}

/// What a person has approved with `ddc-goal approve`, after being shown changes to the tests.
#[derive(Clone, Copy, Default)]
pub struct TestApproval<'a> {
    /// The number of turns, from the first, whose changes are approved. It is 0 if nothing is.
    pub turns: usize,
    /// The test files that the checks were shown to rewrite.
    pub rewritten_tests: &'a [String],
}

/// The changes of a history, divided at an approval.
pub(crate) struct ApprovedChanges<'a> {
    pub approval: TestApproval<'a>,
    pub covered: ChangeSet,
    pub later: ChangeSet,
    /// The snapshot from which the later turns began. It is `None` while the approved turn itself is judged.
    pub later_start: Option<Digest>,
}

impl<'a> JudgedWork<'a> {
    /// The work that these turns did in a view. There must be at least one turn.
    ///
    /// `project` is the user's own repository, if there is one that no worker controls.
    pub fn of_turns(
        view: &'a View,
        turns: &[Span],
        project: Option<Project<'a>>,
        approval: TestApproval<'a>,
    ) -> Result<Self> {
        let workspace = view.workspace();
        let (covered, later) = turns.split_at(approval.turns.min(turns.len()));
        let approved = match covered {
            [] => None,
            _ => Some(ApprovedChanges {
                approval,
                covered: workspace.snapshots().compare_work(covered)?,
                later: workspace.snapshots().compare_work(later)?,
                later_start: later.first().map(|turn| turn.before),
            }),
        };
        let history = ChangeHistory {
            approved,
            ..ChangeHistory::new(workspace, turns, workspace.snapshots().compare_work(turns)?, project)?
        };
        Ok(Self { view: Some(view), history: Some(history), ..Self::in_folder(view.root(), Path::new("")) })
    }

    /// A folder whose history is unknown. `relative_dir` is where the worker ran, relative to the root.
    pub fn in_folder(root: &'a Path, relative_dir: &'a Path) -> Self {
        Self { root, relative_dir, view: None, opening_checks: &[], history: None }
    }

    /// Has deliverables looked for under this root, and commands run in this folder relative to it.
    pub fn located_at(self, root: &'a Path, relative_dir: &'a Path) -> Self {
        Self { root, relative_dir, ..self }
    }

    /// Adds the results that the contract's checks gave before any work.
    pub fn with_opening_checks(self, opening_checks: &'a [CheckResult]) -> Self {
        Self { opening_checks, ..self }
    }

    /// All that the work changed, if its history is known.
    pub fn changes(&self) -> Option<&ChangeSet> {
        self.history.as_ref().map(|history| &history.changes)
    }

    /// The full path of the folder in which commands run.
    pub(crate) fn dir(&self) -> PathBuf {
        self.root.iter().chain(self.relative_dir).collect()
    }
}

impl<'a> ChangeHistory<'a> {
    /// The changes since the last that a person approved.
    pub fn unapproved(&self) -> &ChangeSet {
        self.approved.as_ref().map_or(&self.changes, |approved| &approved.later)
    }

    /// Whether the work changed no file, apart from what tools write anew.
    pub fn is_empty(&self) -> bool {
        self.changes.files.is_empty() && self.changes.ignored.iter().all(|file| file.is_by_product())
    }

    /// The snapshots without these changes and with them.
    pub fn versions(&self, changes: &ChangeSet) -> Result<Versions> {
        let new = self.span.after;
        Ok(Versions { old: ddc_evidence::old_version(self.workspace.snapshots(), new, changes)?, new })
    }

    pub fn new(
        workspace: &'a Workspace,
        turns: &[Span],
        changes: ChangeSet,
        project: Option<Project<'a>>,
    ) -> Result<Self> {
        Ok(Self {
            workspace,
            span: Span { before: turns[0].before, after: turns[turns.len() - 1].after },
            changes,
            secrets: UserSecrets::of(workspace, turns, project)?,
            approved: None,
        })
    }
}
