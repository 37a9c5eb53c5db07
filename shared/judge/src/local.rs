//! Preparing a project's folder for the judge, when no goal has recorded the work in it.

use std::path::Path;

use ddc_core::Result;
use ddc_evidence::ProjectChecks;
use ddc_process::Sandbox;
use ddc_workspace::{ChangeSet, CheckRunner, Project, ProjectPath, Span, View, Workspace};

use crate::work::{ChangeHistory, JudgedWork};

/// A project's files as they are now, with what changed since a base commit and a view for the checks.
pub struct LocalProject<'a> {
    workspace: Workspace,
    path: &'a ProjectPath,
    branch: Option<BranchChanges<'a>>,
    view: Option<View>,
}

struct BranchChanges<'a> {
    base: &'a str,
    span: Span,
    changes: ChangeSet,
}

impl<'a> LocalProject<'a> {
    /// Finds what has changed since the base, if there is one. `store` is where snapshots are kept.
    pub async fn open(path: &'a ProjectPath, store: &Path, base: Option<&'a str>) -> Result<Self> {
        let mut project =
            Self { workspace: Workspace::open(&path.root, store)?, path, branch: None, view: None };
        if let Some(base) = base {
            let (span, changes) = ddc_workspace::work_since(&project.workspace, base).await?;
            project.branch = Some(BranchChanges { base, span, changes });
        }
        Ok(project)
    }

    /// What the project said about its checks before the work.
    pub fn own_checks(&self) -> Result<ProjectChecks> {
        match &self.branch {
            Some(branch) => {
                ProjectChecks::read_before(self.path, self.workspace.snapshots(), &branch.changes)
            }
            None => ProjectChecks::read(self.path),
        }
    }

    /// Makes a view and runs the setup there, if the runner's contract has checks.
    pub async fn prepare_checks(&mut self, runner: &CheckRunner<'_>, sandbox: &Sandbox) -> Result<()> {
        if runner.contract.all_checks().next().is_some() {
            let now = match &self.branch {
                Some(branch) => branch.span.after,
                None => self.workspace.first_snapshot().await?,
            };
            let view = self.view.insert(View::of(&self.workspace, now)?);
            view.confine(&View::confinement(sandbox, &self.workspace, runner.contract).await)?;
            view.packages(runner).run_setup(now).await?;
        }
        Ok(())
    }

    pub fn work(&self) -> Result<JudgedWork<'_>> {
        let root = self.workspace.root();
        let history = self.branch.as_ref().map(|BranchChanges { base, span, changes }| {
            ChangeHistory::new(&self.workspace, &[*span], changes.clone(), Some(Project { root, base }))
        });
        Ok(JudgedWork {
            view: self.view.as_ref(),
            history: history.transpose()?,
            ..JudgedWork::in_folder(root, self.path.relative_dir())
        })
    }
}
