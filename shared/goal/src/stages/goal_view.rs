//! Keeping the operator's tree and the goal's view in step: the worker's change goes one way, and a person's the other.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ddc_core::evidence::Digest;
use ddc_core::goal::{Goal, GoalStage, Input, State, Work};
use ddc_core::{Error, Result};
use ddc_event::{Event, Recorder, WriteCause};
use ddc_store::{GoalHistory, Home};
use ddc_workspace::{
    CheckRunner, FileChange, Ownership, Project, RefConditions, Span, UserSecrets, View, Workspace,
};

use crate::delivery::undo_log::UndoLog;
use crate::journal::Journal;
use crate::measuring::{measure, note_opening_checks, turns};
use crate::paths::listed;
use crate::stages::context::StageContext;
use crate::writable_home::WritableHome;

const MOST_NAMED: usize = 20;

/// What became of a turn's work.
pub enum Landing {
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

pub struct GoalView<'a> {
    home: &'a WritableHome,
    goal: &'a Goal,
    journal: &'a Journal<'a>,
    /// Where the worker and the checks run.
    pub view: View,
    /// The view's snapshot, if nothing has run there since it was taken.
    pub settled: Option<Digest>,
    /// The operator's tree, if the work goes there after each turn.
    pub tree: Option<Workspace>,
    owners: Ownership,
}

impl<'a> GoalView<'a> {
    /// Takes up the goal's view, or makes one of `root`. The caller holds the folder's lease.
    pub async fn open(context: &StageContext<'a>, root: Workspace) -> Result<Self> {
        let StageContext { home, goal, journal, .. } = *context;
        let confinement = View::confinement(&context.run.sandbox, &root, &context.contract).await;
        let link = home.home.view_link(goal);
        let tree = (!home.home.has_own_root(goal)).then_some(root);
        let held = View::held_by(&link, home.dir())?;
        let is_new = held.is_none() || goal.state.start().is_none();
        let mut view = match (held, &tree) {
            (Some(view), None) => view,
            (Some(view), _) if !is_new => view,
            (_, Some(tree)) => {
                View::release(&link, home.dir())?;
                let now = match goal.state.start() {
                    Some(start) => tree.snapshot(start)?,
                    None => tree.first_snapshot().await?,
                };
                let mut view = View::of(tree, now)?;
                home.home.folder(Home::HELD_VIEWS)?;
                view.hold(&link, false).map(|()| view)?
            }
            (None, None) => {
                return Err(Error::input(format!("the worktree of goal {} is gone", goal.id)).hint(format!(
                    "`ddc-goal diff {}` still has its changes; cancel it, and start anew",
                    goal.id
                )));
            }
        };
        view.confine(&confinement)?;
        if is_new {
            view.begin_turn()?;
        }
        let mut owners = Ownership::default();
        note_opening_checks(&mut owners, goal, view.workspace())?;
        goal.state.start().inspect(|start| view.starts_from(*start));
        Ok(Self { home, goal, journal, view, settled: None, tree, owners })
    }

    /// Frees the view for other goals, if the operator's tree has all that is in it.
    pub fn close(self, state: &State) -> Result<()> {
        let is_delivered = self.tree.is_some() && state.pending_since().is_none();
        drop(self.view);
        if is_delivered {
            View::release(&self.home.home.view_link(self.goal), self.home.dir())
        } else {
            Ok(())
        }
    }

    fn undo_log(&self) -> UndoLog<'_> {
        UndoLog { store: &self.home.store, goal_id: &self.goal.id }
    }

    /// The operator's own repository. There is none on another host, or for a sub-goal, since a worker controls the repository there.
    pub fn project(&self) -> Option<Project<'_>> {
        let root = self.goal.setup.target_root();
        (!self.home.home.is_a_worktree(root)).then_some(Project { root, base: "HEAD" })
    }

    /// The operator's secrets that these turns may have copied.
    pub fn user_secrets(&self, turns: &[Span]) -> Result<UserSecrets<'_>> {
        UserSecrets::of(self.view.workspace(), turns, self.project())
    }

    /// Merges the pending work into the operator's tree, unless a person must allow that first. The view must be at the
    /// work's last snapshot.
    pub async fn land(&mut self, state: &State, work: Work) -> Result<Landing> {
        let (Some(tree), Some(since)) = (&self.tree, work.pending_since) else {
            return Ok(Landing::Done(Work { pending_since: None, ..work }));
        };
        let hold =
            |work, detail, is_loss| Ok(Landing::Held(work, Input::WorkHeld { detail, is_loss }.into()));
        if self.has_left_the_branch(state).await {
            return Ok(Landing::Done(work));
        } else if let Some(operation) = tree
            .repository()
            .operation_in_progress()
            .filter(|_| state.head.as_ref().is_some_and(|head| !head.is_busy))
        {
            return hold(
                work,
                format!(
                    "A {operation} is under way in your tree, so the work is held back. Finish that, and resume."
                ),
                false,
            );
        }
        let mut changes = self.view.export().changes(Span { before: since, after: work.after }, tree)?;
        let all =
            turns(state).take(state.rounds.len()).chain([Span { before: work.before, after: work.after }]);
        let git =
            self.view.repositories().fetch_work(tree, &self.user_secrets(&Vec::from_iter(all))?).await?;
        if self.view.repositories().is_behind_source() {
            self.owners.forget_commits();
        }
        let earlier = turns(state)
            .take(state.rounds.len())
            .chain((work.before != since).then_some(Span { before: work.before, after: since }));
        let landed = Vec::from_iter(earlier.take_while(|turn| {
            state.rounds.iter().all(|it| it.work.after != turn.after || it.work.pending_since.is_none())
        }));
        self.owners.note_work(&tree.snapshots().compare_work(&landed)?);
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
        self.save_tree_if_needed(state, tree, &writes, work.after)?;
        if changes.has_borrowed_data || !changes.packages.is_empty() {
            let unkept =
                Vec::from_iter(writes.iter().filter(|change| self.view.is_borrowed(&change.path)).cloned());
            self.undo_log().record_writes(tree, &unkept, WriteCause::Round(state.round()))?;
        }
        let conflicts =
            [merge.conflicts, tree.write(&writes)?, std::mem::take(&mut changes.conflicts)].concat();
        self.view.export().copy_new_packages(work.after, tree)?;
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

    /// `restore` can reach the start and the end of each round. If the writes replace something that a person wrote in
    /// between, the tree is saved so that it can reach that too.
    fn save_tree_if_needed(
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
        if state.allows_loss == Some(true) || tree.snapshots().overwrites_unsaved(&known, &files)? {
            self.undo_log().save_tree(tree, after)?;
            let (id, number) = (&self.goal.id, self.undo_log().saved_trees()?);
            self.journal.watcher.notice(&format!("`ddc-goal restore {id} --undo {number}` brings back your tree as it is before this turn's work."));
        }
        Ok(())
    }

    /// Takes the changes to these paths out of the work, and brings the view in line with the tree.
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
            self.view.snapshots().with_changes(work.after, taken_back.map(FileChange::reversed).collect())?;
        let now = self.follow_tree(self.view.workspace().snapshot(work.after)?)?;
        self.rebased(state, Work { after, ..work }, now)
    }

    /// Moves the work so that it ends at the snapshot `now`. Whatever else has changed is not counted as the worker's.
    pub fn rebased(&self, state: &State, work: Work, now: Digest) -> Result<Work> {
        let workspace = self.view.workspace();
        measure(
            workspace,
            state,
            workspace.snapshots().rebase(Span { before: work.before, after: work.after }, now)?,
            work,
        )
    }

    /// A commit belongs on the branch where work began, so the work stays out of a tree that has gone elsewhere.
    pub async fn has_left_the_branch(&self, state: &State) -> bool {
        let (Some(tree), Some(start)) = (&self.tree, &state.head) else { return false };
        self.goal.setup.commit && tree.repository().head().await.is_some_and(|now| now.has_left(start))
    }

    /// Takes a person's edits into the view, if the tree has all of the work. `now` is the view's snapshot, and so is the result.
    pub async fn catch_up(&mut self, state: &State, now: Digest) -> Result<Digest> {
        if state.pending_since().is_some() || self.has_left_the_branch(state).await {
            Ok(now)
        } else {
            self.follow_tree(now)
        }
    }

    fn follow_tree(&mut self, now: Digest) -> Result<Digest> {
        let Some(tree) = &self.tree else { return Ok(now) };
        if self.view.repositories().is_behind_source() {
            self.owners.forget_commits();
        }
        self.view.catch_up(tree.snapshot(now)?, now)
    }

    /// Copies what checks have written since a snapshot, such as a report or a lock file, to the operator's tree, unless
    /// that would overwrite their edits. Returns the view's present snapshot.
    pub async fn land_by_products(&mut self, before: Digest) -> Result<Digest> {
        let now = self.view.workspace().snapshot(before)?;
        let Some(tree) = &self.tree else { return Ok(now) };
        self.view.discard_git_changes()?;
        let written = self.view.export().written_by_checks(Span { before, after: now })?;
        if !written.is_empty() {
            let harmless = self.owners.harmless(tree, written).await?;
            tree.write(&tree.merge(&harmless)?.changes())?;
        }
        Ok(now)
    }

    /// The files that a person has changed in the tree: they are neither as the work left them, nor as the checks did.
    pub fn edits_since(&self, work: &Work, checked: Digest) -> Result<Vec<PathBuf>> {
        let Some(tree) = &self.tree else { return Ok(vec![]) };
        let now = tree.snapshot(work.after)?;
        let is_edit = |delta: &FileChange| {
            delta.is_hand_written()
                && !self.owners.is_by_product(&delta.path)
                && !self.view.undoes_setup(delta)
        };
        let edited = |before| {
            tree.snapshots()
                .deltas(Span { before, after: now })
                .map(|deltas| BTreeSet::from_iter(deltas.into_iter().filter(is_edit).map(|it| it.path)))
        };
        Ok(edited(work.after)?.intersection(&edited(checked)?).cloned().collect())
    }

    /// Brings the view, the tree and the record into agreement after a pause. Edits made during that are a person's: the
    /// verdict must be about the files that are there, and must not credit them to the worker.
    pub async fn resume(&mut self, state: &State, runner: &CheckRunner<'_>) -> Result<Option<Input>> {
        let Some(baseline) = &state.baseline else { return Ok(None) };

        self.view.packages(runner).run_setup(baseline.start).await?;
        let mut now = self.view.workspace().snapshot(baseline.start)?;
        if let Some(work) = state.works().last().filter(|work| work.pending_since.is_some()) {
            self.view.switch_files(now, work.after)?;
            now = self.view.workspace().snapshot(now)?;
        }
        let known =
            match (&state.stage, GoalHistory::load(&self.home.store, &self.goal.id, state)?.unjudged_work) {
                (_, Some(work)) => work,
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
