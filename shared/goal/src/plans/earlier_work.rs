//! What a person has done with a plan's work since its last run.

use ddc_core::goal::{Goal, Setup};
use ddc_core::{Error, Result};
use ddc_event::Watcher;
use ddc_workspace::{FileChange, Repository};

use crate::delivery::commit_message::trailer;
use crate::measuring::turns;
use crate::plans::tick::Tick;
use crate::writable_home::WritableHome;

/// Whether a done goal's result was delivered, and is now neither on its branch nor in the tree. A squashed merge
/// leaves no trace in git's history, so the files decide.
pub async fn is_thrown_away(home: &WritableHome, goal: &Goal, follows_one_that_is: bool) -> Result<bool> {
    let (repository, delivery) = (Repository::at(goal.setup.target_root()), &goal.state.delivery);
    let should_be_in_the_tree = match delivery.branch.as_deref().filter(|_| goal.setup.branch.is_some()) {
        Some(branch) if !delivery.applied => {
            delivery.not_committed.is_none()
                && goal.setup.root.symlink_metadata().is_err()
                && repository.tip_of(branch).await.is_none()
                && repository.find_commit("HEAD", &trailer(goal)).await.is_none()
        }
        _ => delivery.applied || goal.setup.origin.is_none() && goal.state.pending_since().is_none(),
    };
    if !should_be_in_the_tree || goal.state.is_pruned {
        return Ok(false);
    }
    let tree = home.workspace(goal.setup.target_root())?;
    let work = tree.snapshots().compare_work(&Vec::from_iter(turns(&goal.state)))?;
    let files = Vec::from_iter(work.files.iter().flat_map(FileChange::unpaired));
    let merge = tree.merge(&files)?;
    let missing = merge.changes();
    // Its files conflict if those that it builds on are gone.
    let is_missing = |file: &FileChange| {
        missing.iter().any(|it| it.path == file.path)
            || follows_one_that_is && merge.conflicts.contains(&file.path)
    };
    Ok(!files.is_empty() && files.iter().all(is_missing))
}

/// Later tasks would be committed without the work that they build on.
pub fn refuse_if_left_uncommitted(done: &Goal, wanted: &Setup) -> Result<()> {
    let is_in_its_worktree =
        done.setup.origin.is_some() && !done.setup.commit && !done.state.delivery.applied;
    if wanted.commit && is_in_its_worktree && done.setup.root.exists() {
        return Err(Error::input(format!(
            "goal {} has done a task without --commit, and its work is in its worktree",
            done.id
        ))
        .hint(format!("run `ddc-goal apply {} --commit`, and then the plan again", done.id)));
    }
    Ok(())
}

/// A person who edits the plan, or does a task, commits that on the branch where the plan began.
pub async fn catch_up(home: &WritableHome, task: &Setup, branch: &str, watcher: &dyn Watcher) -> Result<()> {
    let done = home.store.on_branch(task.target_root(), branch)?;
    let ticks = Vec::from_iter(done.iter().filter_map(Tick::of));
    let base = done.first().and_then(|goal| goal.state.worktree_base.as_ref()?.branch.as_deref());
    let Some((base, plan)) = base.zip(ticks.first().and_then(Tick::path_in_project)) else { return Ok(()) };
    let tick_all =
        |text: &str| ticks.iter().fold(text.to_owned(), |text, tick| tick.applied_to(&text).unwrap_or(text));
    if ddc_workspace::catch_up_with_plan(Repository::at(task.target_root()), [branch, base], plan, tick_all)
        .await?
    {
        watcher.notice(&format!("The plan has changed on {base}, so that is merged into {branch}."));
    }
    Ok(())
}
