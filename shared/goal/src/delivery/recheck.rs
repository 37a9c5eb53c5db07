//! Running a finished goal's checks once more, on files that are about to be delivered and that they have not seen.

use ddc_core::Result;
use ddc_core::evidence::{CheckResult, Digest};
use ddc_core::goal::Goal;
use ddc_event::Watcher;
use ddc_evidence::Versions;
use ddc_workspace::{Span, View, Workspace};

use crate::checks::{check_runner, unmasked_contract};
use crate::delivery::worktrees::Worktrees;
use crate::journal::Journal;
use crate::writable_home::WritableHome;

/// Returns the first check that fails. `files` is a snapshot of `tree`, with whatever is to be added.
pub(crate) async fn check_again(
    home: &WritableHome,
    goal: &Goal,
    tree: &Workspace,
    files: Digest,
    watcher: &dyn Watcher,
) -> Result<Option<CheckResult>> {
    let journal = Journal::new(&home.store, goal, watcher);
    let (settings, contract) =
        (home.home.settings(goal.setup.agent.as_deref())?, unmasked_contract(goal, tree)?);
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
    let versions = Versions { old: goal.checked_files().unwrap_or(files), new: files };
    ddc_evidence::first_failure(&runner, &view, versions).await
}
