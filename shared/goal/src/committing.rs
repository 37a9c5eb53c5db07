//! Committing a goal's accepted change.

use std::collections::HashSet;

use ddc_core::event::Watcher;
use ddc_core::goal::{Delivery, Goal, Input};
use ddc_core::{Error, Result, text};
use ddc_workspace::{FileChange, Onto, Span, Workspace};

use crate::Goals;
use crate::history::{refuse_if_pruned, turns};
use crate::journal::Journal;

const SUBJECT_CHARACTERS: usize = 72;

impl Goals {
    /// From a worktree, on a branch of the goal's own.
    pub(crate) async fn commit_as_asked(&self, goal: Goal, watcher: &dyn Watcher) -> Result<Goal> {
        let Some(ground) = goal.state.ground.clone() else {
            return self.commit(goal, Onto::Head, watcher).await;
        };
        let (workspace, mut upstream) = (self.workspace(goal.setup.home_root())?, Vec::new());
        for other in self.unapplied(&goal)? {
            upstream.extend(workspace.find_commit(&own_branch(&other), &trailer(&other)).await);
        }
        let name = own_branch(&goal);
        self.commit(
            goal,
            Onto::NewBranch { name: &name, base: ground.commit.as_deref(), upstream: &upstream },
            watcher,
        )
        .await
    }

    /// The record says so first, so that the head in the trailer covers the commit's own event. A crash may come
    /// between the two, so only git is believed on whether the commit is there already.
    pub(crate) async fn commit(&self, goal: Goal, onto: Onto<'_>, watcher: &dyn Watcher) -> Result<Goal> {
        refuse_if_pruned(&goal)?;
        let (journal, workspace) =
            (Journal::new(&self.store, &goal, watcher), self.workspace(goal.setup.home_root())?);
        let has_it = async |branch: &str| workspace.find_commit(branch, &trailer(&goal)).await.is_some();
        let mut former = Delivery { not_committed: None, ..goal.state.delivery.clone() };
        if let Some(branch) = &former.branch {
            if has_it(if let Onto::NewBranch { name, .. } = onto { name } else { "HEAD" }).await {
                return Ok(goal.clone());
            }
            former.branch = has_it(branch).await.then(|| branch.clone());
        }
        let attempt = async {
            let prepared = workspace.prepare_commit(&self.accepted_change(&goal, &workspace)?, onto).await?;
            let state = journal.apply(Input::Delivered(Delivery {
                branch: Some(prepared.branch.clone()),
                ..former.clone()
            }))?;
            let subject =
                text::one_line(goal.contract.goal.lines().next().unwrap_or_default(), SUBJECT_CHARACTERS);
            let head = self.store.head(Some(&goal.id))?.1;
            prepared
                .commit(&format!(
                    "{}\n\n{}\nDdc-Audit-Head: {head}\n",
                    text::visible(&subject),
                    trailer(&goal)
                ))
                .await
                .map(|_| state)
        };
        let state = attempt.await.or_else(|error: Error| {
            journal.apply(Input::Delivered(Delivery { not_committed: Some(error.message), ..former }))
        })?;
        Ok(Goal { state, ..goal.clone() })
    }

    /// The worker's, with the results upstream that it was judged on top of and that the operator's tree lacked.
    fn accepted_change(&self, goal: &Goal, workspace: &Workspace) -> Result<Vec<FileChange>> {
        let Some((ground, last)) = goal.state.ground.as_ref().zip(goal.state.works().last()) else {
            return Ok(workspace.compare_work(&Vec::from_iter(turns(&goal.state)))?.files);
        };
        let line = self.lineage(goal.clone(), |other| other.setup.origin.is_some())?;
        let changes = line.iter().filter_map(|goal| goal.state.works().last()).flat_map(|work| &work.changes);
        let paths =
            HashSet::<_>::from_iter(changes.flat_map(|change| change.from.iter().chain([&change.path])));
        let all = workspace.compare(Span { before: ground.snapshot, after: last.after })?.files;
        Ok(all
            .iter()
            .flat_map(FileChange::unpaired)
            .filter(|change| paths.contains(&change.summary().path))
            .collect())
    }
}

fn own_branch(goal: &Goal) -> String {
    format!("ddc/{}", goal.id)
}

fn trailer(goal: &Goal) -> String {
    format!("Ddc-Goal: {}", goal.id)
}
