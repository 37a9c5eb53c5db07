//! Committing a goal's accepted change.

use std::collections::HashSet;

use ddc_core::goal::{Delivery, Goal, Input};
use ddc_core::{Error, Result};
use ddc_event::Watcher;
use ddc_workspace::{CommitRequest, CommitTarget, FileChange, PreparedCommit, Span, Workspace};

use crate::delivery::commit_message::{commit_message, own_branch, start_commit, trailer};
use crate::delivery::recheck::Recheck;
use crate::dependencies::{lineage, unapplied_results};
use crate::intake::creating::create_goal;
use crate::intake::revising::redo;
use crate::journal::Journal;
use crate::measuring::turns;
use crate::plans::tick::{Tick, tick_in_place};
use crate::writable_home::WritableHome;
use ddc_core::error::ErrorKind;
use ddc_core::evidence::Digest;
use ddc_core::goal::{Ending, GoalStage};
use ddc_store::GoalEvents;
use ddc_workspace::{CommitHooks, HooksOutcome, Repository, TrialCommit};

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
        } else if let Some(name) = goal.setup.branch.clone() {
            return self.commit_on_shared_branch(goal, &name).await;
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

    /// Goals that finish together commit one after the other, each on top of the last.
    async fn commit_on_shared_branch(&self, goal: Goal, name: &str) -> Result<Goal> {
        let root = goal.setup.target_root().to_owned();
        let (_turn, repository) =
            (self.home.wait_for_lease(&format!("branch-{}", Digest::of(name))).await?, Repository::at(&root));
        if repository.tip_of(name).await.is_none() {
            let base = start_commit(&goal).map(str::to_owned);
            return self
                .commit(goal, CommitTarget::NewBranch { name, base: base.as_deref(), upstream: &[] })
                .await;
        }
        let Some(tip) = repository.tip_of_idle_branch(name).await else {
            let not_committed =
                Some(format!("{name} is checked out; leave it, and run `ddc-goal resume {}`", goal.id));
            let delivered = Input::Delivered(Delivery { not_committed, ..goal.state.delivery.clone() });
            let state = Journal::new(&self.home.store, &goal, self.watcher).apply(delivered)?;
            return Ok(Goal { state, ..goal });
        };
        self.commit(goal, CommitTarget::Branch { name, tip: &tip }).await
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
            let tick = Tick::of(&goal);
            let apply_tick = |text: &str| tick.as_ref()?.applied_to(text);
            let edit = tick.as_ref().and_then(Tick::path_in_project).map(|path| (path, &apply_tick as _));
            let prepared = ddc_workspace::PreparedCommit::new(
                workspace.repository(),
                workspace.snapshots(),
                &CommitRequest { changes, start, start_commit: start_commit(&goal), edit },
                onto,
            )
            .await?;
            let files = match &goal.setup.branch {
                Some(_) if !matches!(onto, CommitTarget::Head) => {
                    self.check_on_branch(&goal, &workspace, &prepared).await?
                }
                _ => self.check_commit(&goal, &workspace, &prepared, &left_out).await?,
            };
            let message =
                self.message(&goal, &workspace, &prepared, Span { before: start, after: files }).await?;
            let state = journal.apply(Input::Delivered(Delivery {
                branch: Some(prepared.branch.clone()),
                ..former.clone()
            }))?;
            let head = self.home.store.head(Some(&goal.id))?.1;
            prepared.commit(&format!("{}\nDdc-Audit-Head: {head}\n", message.trim_end())).await?;
            if !prepared.has_edit() {
                tick_in_place(self.home, &goal, self.watcher)?;
            }
            Ok(state)
        };
        let attempt = Box::pin(attempt);
        let mut is_for_the_worker = false;
        let state = attempt.await.or_else(|error: Error| {
            is_for_the_worker = error.kind == ErrorKind::Invalid;
            journal.apply(Input::Delivered(Delivery { not_committed: Some(error.message), ..former }))
        })?;
        let goal = Goal { state, ..goal.clone() };
        // Nobody is there in the night to hand it back.
        if is_for_the_worker
            && goal.setup.task.is_some()
            && goal.setup.branch.is_some()
            && goal.setup.replaces.is_none()
        {
            create_goal(self.home, None, redo(self.home, &goal, self.watcher)?, self.watcher).map(drop)?;
            return self.home.store.find(&goal.id);
        }
        Ok(goal)
    }

    /// The message as the repository's hooks leave it. They run now, unless they have accepted these files already.
    async fn message(
        &self,
        goal: &Goal,
        tree: &Workspace,
        prepared: &PreparedCommit<'_>,
        span: Span,
    ) -> Result<String> {
        let message = commit_message(goal, &self.home.history(goal)?).await;
        let Some(hooks) = CommitHooks::of(tree.root()).await else { return Ok(message) };
        if let Some(message) = GoalEvents::of(&self.home.store, &goal.id).message_after_hooks(span.after)? {
            return Ok(message);
        }
        let commit = TrialCommit {
            files: span.after,
            start: span.before,
            paths: &prepared.paths(),
            parent: prepared.parent(),
            branch: &prepared.branch,
            message: &message,
        };
        let recheck = Recheck { home: self.home, goal, tree, watcher: self.watcher };
        match recheck
            .in_view(span.after, &[], async |runner, view| hooks.run(runner, view, &commit).await)
            .await?
        {
            HooksOutcome::Passed(message) => Ok(message),
            HooksOutcome::Objected(objection) => Err(for_the_worker(objection)),
        }
    }

    /// Refuses a commit that would leave the branch failing a check of any goal on it. Returns the commit's files.
    async fn check_on_branch(
        &self,
        goal: &Goal,
        tree: &Workspace,
        prepared: &PreparedCommit<'_>,
    ) -> Result<Digest> {
        let mut others = self.home.store.on_branch(tree.root(), &prepared.branch)?;
        let is_own_check = |check: &String| goal.contract.all_checks().any(|own| own == check);
        others.retain(|other| other.id != goal.id && !other.state.is_pruned);
        let mut files = goal.state.works().last().map(|work| work.after).unwrap_or_default();
        if let Some(parent) = prepared.parent().filter(|parent| Some(*parent) != start_commit(goal)) {
            let tip = ddc_workspace::as_of_commit(tree, tree.snapshot(files)?, parent).await?;
            files = prepared.unchecked(tip)?.unwrap_or(tip);
        } else if others.iter().flat_map(|other| other.contract.all_checks()).all(is_own_check) {
            return Ok(files);
        }
        // A person who marks a goal as done has overruled the checks.
        if matches!(goal.state.stage, GoalStage::Ended { how: Ending::MarkedDone, .. }) {
            return Ok(files);
        }
        match (Recheck { home: self.home, goal, tree, watcher: self.watcher })
            .first_failure(files, &others)
            .await?
        {
            Some(failure) => Err(for_the_worker(format!(
                "it fails together with the other commits on {}. {failure}",
                prepared.branch
            ))),
            None => Ok(files),
        }
    }

    /// Refuses a commit that passes the checks only with what it leaves out: a person's edits to its files, or the
    /// worker's ignored ones. Returns the commit's files.
    async fn check_commit(
        &self,
        goal: &Goal,
        tree: &Workspace,
        prepared: &PreparedCommit<'_>,
        ignored: &[FileChange],
    ) -> Result<Digest> {
        let last = goal.state.works().last().map(|work| work.after).unwrap_or_default();
        let Some(judged) = goal.checked_files() else { return Ok(prepared.unchecked(last)?.unwrap_or(last)) };
        // A goal that was to be committed from the start has been checked without those.
        let ignored = if goal.setup.commit { &[] } else { ignored };
        if ignored.is_empty() && prepared.unchecked(judged)?.is_none() {
            return Ok(judged);
        }
        let now = tree.snapshot(judged)?;
        let files = tree.snapshots().with_changes(
            prepared.unchecked(now)?.unwrap_or(now),
            ignored.iter().map(FileChange::reversed).collect(),
        )?;
        match if files == now {
            None
        } else {
            Recheck { home: self.home, goal, tree, watcher: self.watcher }.first_failure(files, &[]).await?
        } {
            Some(failure) => Err(Error::input(format!(
                "it needs uncommitted edits or ignored files that it would lack. {}",
                failure.gist(200)
            ))),
            None => Ok(files),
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
        let line = lineage(&self.home.store, goal.clone(), |other| {
            other.setup.origin.is_some() && !goal.shares_branch_with(other)
        })?;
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

fn for_the_worker(cause: String) -> Error {
    Error { kind: ErrorKind::Invalid, ..Error::input(cause) }
}

/// Whether the operator has checked out another branch since the work began.
pub(crate) async fn has_left_its_branch(home: &WritableHome, goal: &Goal) -> Result<bool> {
    let Some(start) = &goal.state.head else { return Ok(false) };
    Ok(home.workspace(&goal.setup.root)?.repository().head().await.is_some_and(|now| now.has_left(start)))
}
