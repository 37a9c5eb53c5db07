//! Running a finished goal's checks once more, on files that are about to be delivered and that they have not seen.

use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::{CheckResult, Digest};
use ddc_core::goal::Goal;
use ddc_event::Watcher;
use ddc_evidence::Versions;
use ddc_workspace::CheckRunner;
use ddc_workspace::{Span, View, Workspace};

use crate::checks::{check_runner, unmasked_contract};
use crate::delivery::worktrees::Worktrees;
use crate::journal::Journal;
use crate::writable_home::WritableHome;

#[derive(Clone, Copy)]
pub(crate) struct Recheck<'a> {
    pub home: &'a WritableHome,
    pub goal: &'a Goal,
    pub tree: &'a Workspace,
    pub watcher: &'a dyn Watcher,
}

impl Recheck<'_> {
    /// Returns the first check that fails, of the goal's and those of `others`. `files` is a snapshot of the tree, with
    /// whatever is to be added.
    pub async fn first_failure(self, files: Digest, others: &[Goal]) -> Result<Option<CheckResult>> {
        let versions = Versions { old: self.goal.checked_files().unwrap_or(files), new: files };
        self.in_view(files, others, async |runner, view| {
            ddc_evidence::first_failure(runner, view, versions).await
        })
        .await
    }

    /// Does the work in a view of these files that is set up as the goal's was.
    pub async fn in_view<T>(
        self,
        files: Digest,
        others: &[Goal],
        work: impl AsyncFnOnce(&CheckRunner<'_>, &View) -> Result<T>,
    ) -> Result<T> {
        let Self { home, goal, tree, watcher } = self;
        let journal = Journal::new(&home.store, goal, watcher);
        let (settings, mut contract) =
            (home.home.settings(goal.setup.agent.as_deref())?, unmasked_contract(goal, tree)?);
        for other in others {
            let Contract { checks, hidden_checks, .. } = unmasked_contract(other, tree)?;
            contract.add_checks(checks, hidden_checks);
        }
        let sandbox = ddc_agent::sandbox(
            &settings,
            tree.root(),
            home.dir(),
            &home.home.config_file(),
            goal.setup.no_sandbox,
        )
        .await?;
        let sandbox = View::confinement(&sandbox, tree, &contract).await;
        let runner = check_runner(&contract, goal.setup.relative_dir(), &settings, &journal);
        // The goal's own view has the packages that the work needs, and what has been built from it.
        let own = Worktrees(home).view_of(goal)?.filter(|_| home.home.view_link(goal).is_symlink());
        let mut view = match own {
            Some((mut own, span)) => {
                own.confine(&sandbox)?;
                own.fork(own.with_own_folders(files, span.after)?)?
            }
            None => {
                let mut view = View::of(tree, files)?;
                view.confine(&sandbox)?;
                view.begin_turn()?;
                view.packages(&runner)
                    .install_for(Span { before: tree.snapshot(files)?, after: files })
                    .await
                    .map(|()| view)?
            }
        };
        view.packages(&runner).run_setup(files).await?;
        Box::pin(work(&runner, &view)).await
    }
}
