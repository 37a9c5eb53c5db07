//! Committing a goal's accepted change.

use std::collections::HashSet;

use ddc_core::goal::{Delivery, Goal, Input};
use ddc_core::{Error, Result};
use ddc_event::Watcher;
use ddc_workspace::{CommitRequest, CommitTarget, FileChange, PreparedCommit, Span, Workspace};

use crate::delivery::recheck::check_again;
use crate::dependencies::{lineage, unapplied_results};
use crate::journal::Journal;
use crate::measuring::turns;
use crate::writable_home::WritableHome;

const SUBJECT_CHARACTERS: usize = 72;

pub struct Committer<'a> {
    pub home: &'a WritableHome,
    pub watcher: &'a dyn Watcher,
}

impl Committer<'_> {
    /// Commits on the branch where work began. From a worktree, or if that branch cannot take the commit, it goes on a
    /// new branch of the goal's own.
    pub(crate) async fn commit_as_asked(&self, goal: Goal) -> Result<Goal> {
        let (workspace, mut upstream) = (self.home.workspace(goal.setup.target_root())?, Vec::new());
        if let Some(branch) = &goal.state.delivery.branch
            && workspace.repository().find_commit(branch, &trailer(&goal)).await.is_some()
        {
            return Ok(goal);
        } else if goal.state.worktree_base.is_none() && !has_left_its_branch(self.home, &goal).await? {
            return self.commit(goal, CommitTarget::Head).await;
        }
        let base = start_commit(&goal).map(str::to_owned);
        if let Some((name, tip)) = goal.state.head.clone().and_then(|head| head.branch).zip(base.as_deref())
            && workspace.repository().tip_of_idle_branch(&name).await.as_deref() == Some(tip)
        {
            return self.commit(goal, CommitTarget::Branch { name: &name, tip }).await;
        }
        for other in unapplied_results(&self.home.store, &goal)? {
            upstream.extend(workspace.repository().find_commit(&own_branch(&other), &trailer(&other)).await);
        }
        let name = own_branch(&goal);
        tracing::debug!("the commit goes on {name}, since the work is in a worktree or its branch has moved");
        self.commit(goal, CommitTarget::NewBranch { name: &name, base: base.as_deref(), upstream: &upstream })
            .await
    }

    /// The commit is recorded before it is made, so that the hash in its trailer covers that event. A crash may come
    /// between the two, so only git is believed on whether the commit exists.
    pub(crate) async fn commit(&self, goal: Goal, onto: CommitTarget<'_>) -> Result<Goal> {
        goal.refuse_if_pruned()?;
        let (journal, workspace) = (
            Journal::new(&self.home.store, &goal, self.watcher),
            self.home.workspace(goal.setup.target_root())?,
        );
        let has_it =
            async |branch: &str| workspace.repository().find_commit(branch, &trailer(&goal)).await.is_some();
        let mut former = Delivery { not_committed: None, ..goal.state.delivery.clone() };
        if let Some(branch) = &former.branch {
            if matches!(onto, CommitTarget::Head) && has_it("HEAD").await {
                return Ok(goal.clone());
            }
            former.branch = has_it(branch).await.then(|| branch.clone());
        }
        let attempt = async {
            let start = goal
                .state
                .worktree_base
                .as_ref()
                .map(|worktree_base| worktree_base.snapshot)
                .or(goal.state.start());
            let start = start.ok_or_else(|| Error::input("there is nothing to commit"))?;
            let (changes, left_out) = self.accepted_change(&goal, &workspace)?;
            let prepared = ddc_workspace::PreparedCommit::new(
                workspace.repository(),
                workspace.snapshots(),
                &CommitRequest { changes, start, start_commit: start_commit(&goal) },
                onto,
            )
            .await?;
            self.check_commit(&goal, &workspace, &prepared, &left_out).await?;
            let state = journal.apply(Input::Delivered(Delivery {
                branch: Some(prepared.branch.clone()),
                ..former.clone()
            }))?;
            let subject =
                ddc_text::one_line(goal.contract.goal.lines().next().unwrap_or_default(), SUBJECT_CHARACTERS);
            let head = self.home.store.head(Some(&goal.id))?.1;
            prepared
                .commit(&format!(
                    "{}\n\n{}\nDdc-Audit-Head: {head}\n",
                    ddc_text::visible(&subject),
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

    /// Refuses a commit that passes the checks only with what it leaves out: a person's edits to its files, or the
    /// worker's ignored ones.
    async fn check_commit(
        &self,
        goal: &Goal,
        tree: &Workspace,
        prepared: &PreparedCommit<'_>,
        ignored: &[FileChange],
    ) -> Result<()> {
        let Some(judged) = goal.checked_files() else { return Ok(()) };
        // A goal that was to be committed from the start has been checked without those.
        let ignored = if goal.setup.commit { &[] } else { ignored };
        if ignored.is_empty() && prepared.unchecked(judged)?.is_none() {
            return Ok(());
        }
        let now = tree.snapshot(judged)?;
        let files = tree.snapshots().with_changes(
            prepared.unchecked(now)?.unwrap_or(now),
            ignored.iter().map(FileChange::reversed).collect(),
        )?;
        match if files == now {
            None
        } else {
            check_again(self.home, goal, tree, files, self.watcher).await?
        } {
            Some(failure) => Err(Error::input(format!(
                "it needs uncommitted edits or ignored files that it would lack. {}",
                failure.gist(200)
            ))),
            None => Ok(()),
        }
    }

    /// The worker's change, together with the upstream results that it was judged on and that the operator's tree
    /// lacked. Also gives the worker's files that git ignores.
    fn accepted_change(
        &self,
        goal: &Goal,
        workspace: &Workspace,
    ) -> Result<(Vec<FileChange>, Vec<FileChange>)> {
        let Some(last) = goal.state.works().last() else { return Ok(Default::default()) };
        let work = workspace.snapshots().compare_work(&Vec::from_iter(turns(&goal.state)))?;
        let (unignored, ignored) = workspace.snapshots().ignored_work(&work, last.after)?;
        let Some(worktree_base) = &goal.state.worktree_base else {
            return Ok(([work.files, unignored].concat(), ignored));
        };
        let line = lineage(&self.home.store, goal.clone(), |other| other.setup.origin.is_some())?;
        let histories = line.iter().map(|goal| self.home.history(goal)).collect::<Result<Vec<_>>>()?;
        let changes =
            histories.iter().filter_map(|history| history.works().last()).flat_map(|work| &work.changes);
        let paths =
            HashSet::<_>::from_iter(changes.flat_map(|change| change.from.iter().chain([&change.path])));
        let all =
            workspace.snapshots().compare(Span { before: worktree_base.snapshot, after: last.after })?.files;
        let changed =
            all.iter().flat_map(FileChange::unpaired).filter(|change| paths.contains(&change.summary().path));
        Ok((changed.chain(unignored).collect(), ignored))
    }
}

fn start_commit(goal: &Goal) -> Option<&str> {
    let of_the_worktree = goal.state.worktree_base.as_ref().map(|worktree_base| &worktree_base.commit);
    of_the_worktree.or(goal.state.head.as_ref().map(|head| &head.commit))?.as_deref()
}

fn own_branch(goal: &Goal) -> String {
    format!("ddc/{}", goal.id)
}

fn trailer(goal: &Goal) -> String {
    format!("Ddc-Goal: {}", goal.id)
}
/// Whether the operator has checked out another branch since the work began.
pub(crate) async fn has_left_its_branch(home: &WritableHome, goal: &Goal) -> Result<bool> {
    let Some(start) = &goal.state.head else { return Ok(false) };
    Ok(home.workspace(&goal.setup.root)?.repository().head().await.is_some_and(|now| now.has_left(start)))
}
