//! Keeping the operator's tree and the goal's view in step: the worker's change goes one way, and a person's the other.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::goal::{GoalStage, Input, State, Work};
use ddc_event::{Event, Recorder};
use ddc_workspace::{FileChange, RefConditions, Span, Workspace};

use super::working::measure;
use super::{Stages, runner};
use crate::delivery::listed;
use crate::history::{Occasion, turns};

const MOST_NAMED: usize = 20;

/// What became of a turn's work.
pub(super) enum Landing {
    Done(Work),
    /// It is still in the view, and a person must look before it is judged.
    Held(Work, Box<Input>),
}

impl Landing {
    pub fn work(self) -> Work {
        let (Self::Done(work) | Self::Held(work, _)) = self;
        work
    }
}

impl Stages<'_> {
    /// Puts the work that is pending into the operator's tree, unless a person has a say in that. The view must be at its end.
    pub(super) async fn land(&mut self, state: &State, work: Work) -> Result<Landing> {
        let (Some(tree), Some(since)) = (&self.tree, work.pending_since) else {
            return Ok(Landing::Done(Work { pending_since: None, ..work }));
        };
        let hold =
            |work, detail, is_loss| Ok(Landing::Held(work, Input::WorkHeld { detail, is_loss }.into()));
        if self.has_left_the_branch(state).await {
            return Ok(Landing::Done(work));
        } else if let Some(operation) =
            tree.git_operation().filter(|_| state.head.as_ref().is_some_and(|head| !head.is_busy))
        {
            return hold(
                work,
                format!(
                    "A {operation} is under way in your tree, so the work is held back. Finish that, and resume."
                ),
                false,
            );
        }
        let mut changes = self.view.changes(Span { before: since, after: work.after }, tree)?;
        let all =
            turns(state).take(state.rounds.len()).chain([Span { before: work.before, after: work.after }]);
        let git = self.view.git_work(tree, &self.user_secrets(&Vec::from_iter(all))?).await?;
        if self.view.is_git_behind() {
            self.owners.forget_commits();
        }
        let earlier = turns(state)
            .take(state.rounds.len())
            .chain((work.before != since).then_some(Span { before: work.before, after: since }));
        let landed = Vec::from_iter(earlier.take_while(|turn| {
            state.rounds.iter().all(|it| it.work.after != turn.after || it.work.pending_since.is_none())
        }));
        self.owners.note_work(&tree.compare_work(&landed)?);
        let losses = self.owners.losses(tree, &changes.files).await?;
        let named = ddc_text::some_of(
            losses.iter().map(ToString::to_string).chain(git.losses.clone()),
            MOST_NAMED,
            "\n",
        );
        let (mut remarks, mut left_out) = (work.remarks.clone(), Vec::new());
        match state.allows_loss {
            _ if named.is_empty() => {}
            None => {
                return hold(
                    work,
                    format!(
                        "The work would destroy what is yours, so none of this turn is in your tree yet:\n{named}"
                    ),
                    true,
                );
            }
            Some(true) => {}
            Some(false) => {
                remarks.push(format!(
                    "The operator does not allow these to be destroyed, so they are as they were:\n{named}"
                ));
                left_out = Vec::from_iter(losses.into_iter().map(|loss| loss.path));
            }
        }
        let wanted =
            changes.files.iter().filter(|change| !left_out.contains(&change.path)).chain(&changes.packages);
        let merge = tree.merge(&Vec::from_iter(wanted.cloned()))?;
        let writes = merge.changes();
        self.keep_way_back(state, tree, &writes, work.after)?;
        if changes.has_borrowed_data || !changes.packages.is_empty() {
            let unkept =
                Vec::from_iter(writes.iter().filter(|change| self.view.is_borrowed(&change.path)).cloned());
            self.goals.record_writes(&self.goal.id, tree, &unkept, Occasion::Round(state.round()))?;
        }
        let conflicts =
            [merge.conflicts, tree.write(&writes)?, std::mem::take(&mut changes.conflicts)].concat();
        self.view.copy_new_packages(work.after, tree)?;
        if !conflicts.is_empty() {
            remarks.push(format!(
                "The operator changed {} meanwhile. Their version is there now, and the worker's is not.",
                listed(&conflicts)
            ));
        }
        remarks.extend_from_slice(&git.refusals);
        if !git.settings.is_empty() {
            self.journal.record(Event::GitSettingsWithheld { files: git.settings.clone() });
        }
        left_out.extend(conflicts);
        let conditions = RefConditions {
            original: tree,
            before: since,
            owners: &self.owners,
            left_out: &left_out,
            allows_losses: state.allows_loss == Some(true),
        };
        let unmoved = self.view.move_refs(git, &conditions).await?;
        remarks[work.remarks.len()..]
            .iter()
            .chain(&unmoved)
            .for_each(|news| self.journal.watcher.notice(news));
        self.view.forget_borrowed_changes(&changes, &left_out)?;
        let work = Work { pending_since: None, remarks, ..work };
        self.leave_out(state, work, &changes.files, &left_out).await.map(Landing::Done)
    }

    /// The start and the end of each round can be restored. What a person has written in between needs a way back of its own.
    fn keep_way_back(
        &self,
        state: &State,
        tree: &Workspace,
        writes: &[FileChange],
        after: Digest,
    ) -> Result<()> {
        let known = Vec::from_iter(
            state.rounds.last().map(|round| round.work.after).into_iter().chain(state.start()),
        );
        let files = Vec::from_iter(
            writes
                .iter()
                .filter(|it| !self.view.is_borrowed(&it.path) && !self.owners.is_by_product(&it.path))
                .cloned(),
        );
        if state.allows_loss == Some(true) || tree.replaces_more_than(&known, &files)? {
            self.goals.keep_way_back(&self.goal.id, tree, after)?;
            let (id, number) = (&self.goal.id, self.goals.restores(&self.goal.id)?.len());
            self.journal.watcher.notice(&format!("`ddc-goal restore {id} --undo {number}` brings back your tree as it is before this turn's work."));
        }
        Ok(())
    }

    /// The same work less its changes to these paths, with the view as the tree is.
    async fn leave_out(
        &mut self,
        state: &State,
        work: Work,
        changes: &[FileChange],
        paths: &[PathBuf],
    ) -> Result<Work> {
        if paths.is_empty() {
            return Ok(work);
        }
        let taken_back = changes
            .iter()
            .filter(|change| paths.contains(&change.path) && !self.view.is_borrowed(&change.path));
        let after =
            self.view.workspace().edited(work.after, taken_back.map(FileChange::reversed).collect())?;
        let now = self.follow_tree(self.view.workspace().snapshot(work.after)?)?;
        self.rebased(state, Work { after, ..work }, now)
    }

    /// The same work, ending at `now`, with whatever else has changed counted as not the worker's.
    pub(super) fn rebased(&self, state: &State, work: Work, now: Digest) -> Result<Work> {
        let workspace = self.view.workspace();
        measure(
            workspace,
            state,
            workspace.rebase(Span { before: work.before, after: work.after }, now)?,
            work,
        )
    }

    /// A commit belongs on the branch where work began, so the work stays out of a tree that has gone elsewhere.
    pub(super) async fn has_left_the_branch(&self, state: &State) -> bool {
        let (Some(tree), Some(start)) = (&self.tree, &state.head) else { return false };
        self.goal.setup.commit && tree.head().await.is_some_and(|now| now.has_left(start))
    }

    /// Takes a person's edits into the view, if the tree has all of the work. `now` is the view's snapshot, and so is the result.
    pub(super) async fn catch_up(&mut self, state: &State, now: Digest) -> Result<Digest> {
        if state.pending_since().is_some() || self.has_left_the_branch(state).await {
            Ok(now)
        } else {
            self.follow_tree(now)
        }
    }

    fn follow_tree(&mut self, now: Digest) -> Result<Digest> {
        let Some(tree) = &self.tree else { return Ok(now) };
        if self.view.is_git_behind() {
            self.owners.forget_commits();
        }
        self.view.catch_up(tree.snapshot(now)?, now)
    }

    /// Gives the tree what checks have written since a snapshot, such as a report or a lock file, where that replaces
    /// nothing of a person's. Returns the view's present snapshot.
    pub(super) async fn land_by_products(&mut self, before: Digest) -> Result<Digest> {
        let now = self.view.workspace().snapshot(before)?;
        let Some(tree) = &self.tree else { return Ok(now) };
        self.view.discard_git_changes()?;
        let written = self.view.left_by_checks(Span { before, after: now })?;
        if !written.is_empty() {
            let harmless = self.owners.harmless(tree, written).await?;
            tree.write(&tree.merge(&harmless)?.changes())?;
        }
        Ok(now)
    }

    /// The files that a person has changed in the tree: they are neither as the work left them, nor as the checks did.
    pub(super) fn edits_since(&self, work: &Work, checked: Digest) -> Result<Vec<PathBuf>> {
        let Some(tree) = &self.tree else { return Ok(vec![]) };
        let now = tree.snapshot(work.after)?;
        let is_edit = |delta: &FileChange| {
            delta.is_written_by_hand()
                && !self.owners.is_by_product(&delta.path)
                && !self.view.takes_back_setup(delta)
        };
        let edited = |before| {
            tree.deltas(Span { before, after: now })
                .map(|deltas| BTreeSet::from_iter(deltas.into_iter().filter(is_edit).map(|it| it.path)))
        };
        Ok(edited(work.after)?.intersection(&edited(checked)?).cloned().collect())
    }

    /// Brings the view, the tree and the record into agreement after a pause. Edits made during that are a person's: the
    /// verdict must be about the files that are there, and must not credit them to the worker.
    pub(super) async fn take_up(&mut self, state: &State) -> Result<Option<Input>> {
        let Some(baseline) = &state.baseline else { return Ok(None) };
        let runner = runner(&self.contract, self.goal.setup.relative_dir(), &self.kit.settings, self.journal);
        self.view.set_up(&runner, baseline.start).await?;
        let mut now = self.view.workspace().snapshot(baseline.start)?;
        if let Some(work) = state.works().last().filter(|work| work.pending_since.is_some()) {
            self.view.bring(now, work.after)?;
            now = self.view.workspace().snapshot(now)?;
        }
        let known = match (&state.stage, state.unjudged_work()) {
            (_, Some(work)) => work.clone(),
            (&GoalStage::Working { before, .. }, None) => {
                Work { before, after: before, pending_since: state.pending_since(), ..Work::default() }
            }
            _ => return Ok(None),
        };
        let mut work = match self.land(state, known.clone()).await? {
            Landing::Done(work) => work,
            Landing::Held(_, hold) if matches!(state.stage, GoalStage::Reviewing { .. }) => {
                return Ok(Some(*hold));
            }
            // The turn goes on, and may yet put that right.
            Landing::Held(..) => return Ok(None),
        };
        if work.pending_since.is_none() && !self.has_left_the_branch(state).await {
            now = self.follow_tree(if work.after == known.after { now } else { work.after })?;
            work = if now == work.after { work } else { self.rebased(state, work, now)? };
        }
        Ok((work != known).then_some(Input::WorkAmended(work)))
    }
}
