//! Preparing a project's folder for the judge, when no goal has recorded the work in it.

use std::path::Path;

use ddc_core::Result;
use ddc_process::Sandbox;
use ddc_workspace::{ChangeSet, CheckRunner, Project, Span, View, Workspace};

use crate::work::{ChangeHistory, JudgedWork};

/// A project's files as they are now, with what changed since a base commit and a view for the checks.
pub struct LocalProject<'a> {
    workspace: Workspace,
    relative_dir: &'a Path,
    branch: Option<BranchChanges<'a>>,
    view: Option<View>,
}

struct BranchChanges<'a> {
    base: &'a str,
    span: Span,
    changes: ChangeSet,
}

impl<'a> LocalProject<'a> {
    /// Takes the snapshots. If the runner's contract has checks, it also makes a view and runs the setup there.
    pub async fn prepare(
        workspace: Workspace,
        base: Option<&'a str>,
        runner: &CheckRunner<'a>,
        sandbox: &Sandbox,
    ) -> Result<Self> {
        let mut project = Self { workspace, relative_dir: runner.dir, branch: None, view: None };
        if let Some(base) = base {
            let (span, changes) = ddc_workspace::work_since(&project.workspace, base).await?;
            project.branch = Some(BranchChanges { base, span, changes });
        }
        if runner.contract.all_checks().next().is_some() {
            let now = match &project.branch {
                Some(branch) => branch.span.after,
                None => project.workspace.first_snapshot().await?,
            };
            let view = project.view.insert(View::of(&project.workspace, now)?);
            view.confine(&View::confinement(sandbox, &project.workspace, runner.contract).await)?;
            view.packages(runner).run_setup(now).await?;
        }
        Ok(project)
    }

    pub fn work(&self) -> Result<JudgedWork<'_>> {
        let root = self.workspace.root();
        let history = self.branch.as_ref().map(|BranchChanges { base, span, changes }| {
            ChangeHistory::new(&self.workspace, &[*span], changes.clone(), Some(Project { root, base }))
        });
        Ok(JudgedWork {
            view: self.view.as_ref(),
            history: history.transpose()?,
            ..JudgedWork::in_folder(root, self.relative_dir)
        })
    }
}
