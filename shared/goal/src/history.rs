//! A goal's snapshots: the differences between them, and going back to one.

use std::path::PathBuf;
use std::str::FromStr;

use ddc_core::evidence::{Change, Digest, ToolCall};
use ddc_core::goal::{Goal, GoalStage, Input, State};
use ddc_core::team::{MemberTurn, TeamInput};
use ddc_core::verdict::Verdict;
use ddc_core::{Context, Error, Result};
use ddc_judge::Case;
use ddc_workspace::{FileChange, Merge, Patch, Span, View, Workspace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;

use crate::Goals;

const RESTORE_EVENT: &str = "workspace_restored";
const WRITES_EVENT: &str = "files_written";
const MOST_TOOL_CALLS: u32 = 1_000;

/// A moment at which the workspace was saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HistoryPoint {
    Start,
    /// The end of the worker's turn in this round.
    Round(u32),
    Best,
    /// Just before the goal's restore of this number, or its latest.
    BeforeRestore(Option<u32>),
}

#[derive(Debug, Serialize)]
pub struct Restored {
    pub changes: Vec<Change>,
    /// Paths that still differ, because one version was too large to keep.
    pub not_restored: Vec<String>,
    /// The number by which this restore can be undone.
    pub undo: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RestoreEvent {
    pub before: Digest,
    pub after: Digest,
}

/// What ddc wrote to the operator's tree, where snapshots would not have what that replaced.
#[derive(Serialize, Deserialize)]
pub(crate) struct WritesEvent {
    pub changes: Digest,
    pub occasion: Occasion,
    /// How many ways back the goal had by then.
    restores: usize,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Occasion {
    Round(u32),
    Restore,
    /// Of these goals' results.
    Apply(Vec<String>),
    UndoApply,
}

#[derive(Deserialize)]
struct ToolEvent {
    round: u32,
    #[serde(flatten)]
    call: ToolCall,
}

#[derive(Serialize, Deserialize)]
pub struct RoleTurn {
    pub round: u32,
    #[serde(flatten)]
    pub turn: MemberTurn,
}

/// A verdict that `ddc-judge` gave on a goal's case. It changes nothing.
#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SecondOpinion {
    pub round: Option<u32>,
    pub verdict: Verdict,
}

impl FromStr for HistoryPoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "start" | "0" => Ok(Self::Start),
            "best" => Ok(Self::Best),
            number => number
                .parse()
                .map(Self::Round)
                .map_err(|_| Error::input("expected a round's number, best or start")),
        }
    }
}

/// The worker's turn in each round.
pub(crate) fn turns(state: &State) -> impl Iterator<Item = Span> {
    state.works().map(|work| Span { before: work.before, after: work.after })
}

impl Goals {
    /// Calls `each` for every file that the worker changed between two points. Without `from`, that is
    /// in the round `to` alone; with neither, in the whole goal.
    pub fn diff(
        &self,
        goal: &Goal,
        from: Option<HistoryPoint>,
        to: Option<HistoryPoint>,
        mut each: impl FnMut(Change, Patch),
    ) -> Result<()> {
        let (workspace, files) = self.changed_between(goal, from, to)?;
        files.iter().try_for_each(|file| workspace.patch(file).map(|patch| each(file.summary(), patch)))
    }

    /// The same as one patch, whole or not at all.
    pub fn exact_diff(
        &self,
        goal: &Goal,
        from: Option<HistoryPoint>,
        to: Option<HistoryPoint>,
    ) -> Result<Vec<u8>> {
        let (workspace, files) = self.changed_between(goal, from, to)?;
        Ok(files.iter().map(|file| workspace.exact_patch(file)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn changed_between(
        &self,
        goal: &Goal,
        from: Option<HistoryPoint>,
        to: Option<HistoryPoint>,
    ) -> Result<(Workspace, Vec<FileChange>)> {
        refuse_if_pruned(goal)?;
        let workspace = self.files_of(goal)?;
        let mut turns = Vec::from_iter(turns(&goal.state));
        // A turn that is under way, or whose driver was killed, has no snapshot of its end.
        if let (None, &GoalStage::Working { before, unfinished: None }) = (to, &goal.state.stage) {
            turns.push(Span { before, after: workspace.snapshot(before)? });
        }
        let last = to.map_or(Ok(turns.len()), |point| round_at(goal, point))?;
        let first = from.map_or(Ok(if to.is_some() { last.saturating_sub(1) } else { 0 }), |point| {
            round_at(goal, point)
        })?;
        let backwards = |turn: &Span| Span { before: turn.after, after: turn.before };
        let chosen = if first <= last {
            turns[first..last].to_vec()
        } else {
            turns[last..first].iter().rev().map(backwards).collect()
        };
        let files = workspace.compare_work(&chosen)?.files;
        Ok((workspace, files))
    }

    /// What the judge was or would be shown, by default for the latest round that got so far.
    pub fn case(&self, goal: &Goal, point: Option<HistoryPoint>) -> Result<Case> {
        refuse_if_pruned(goal)?;
        let State { rounds, evidence, .. } = &goal.state;
        let cases = rounds.iter().map(|round| round.review.case);
        let cases = Vec::from_iter(cases.chain(evidence.iter().map(|evidence| Some(evidence.case))));
        let number = point.map_or(Ok(cases.len()), |point| round_at(goal, point))?;
        let case = number
            .checked_sub(1)
            .and_then(|index| *cases.get(index)?)
            .ok_or_else(|| Error::input(format!("that round of goal {} has not been judged", goal.id)))?;
        let case = self.workspace(&goal.setup.root)?.read_private(case)?;
        let case: Case = serde_json::from_slice(&case).context("the case is damaged")?;
        Ok(Case { goal_id: Some(goal.id.clone()), round: Some(number as u32), ..case })
    }

    pub fn second_opinions(&self, goal: &Goal) -> Result<Vec<SecondOpinion>> {
        self.store.recorded(&goal.id, "second_opinion", u32::MAX)
    }

    pub fn role_turns(&self, goal: &Goal) -> Result<Vec<RoleTurn>> {
        self.store.recorded(&goal.id, "role_turn", u32::MAX)
    }

    /// The worker's latest tool calls, from this round on.
    pub(crate) fn tool_calls(&self, id: &str, first_round: u32) -> Result<Vec<ToolCall>> {
        let events: Vec<ToolEvent> = self.store.recorded(id, "tool_call", MOST_TOOL_CALLS)?;
        Ok(events.into_iter().filter(|event| event.round >= first_round).map(|event| event.call).collect())
    }

    pub(crate) fn restores(&self, id: &str) -> Result<Vec<RestoreEvent>> {
        self.store.recorded(id, RESTORE_EVENT, u32::MAX)
    }

    pub(crate) fn writes(&self, goal: &Goal) -> Result<Vec<WritesEvent>> {
        self.store.recorded(&goal.id, WRITES_EVENT, u32::MAX)
    }

    /// Call this before any file is touched.
    pub(crate) fn record_writes(
        &self,
        id: &str,
        tree: &Workspace,
        changes: &[FileChange],
        occasion: Occasion,
    ) -> Result<()> {
        self.record_kept_writes(id, tree.keep_changes(changes)?, occasion)
    }

    pub(crate) fn record_kept_writes(&self, id: &str, changes: Digest, occasion: Occasion) -> Result<()> {
        self.store
            .record_durably(id, &json!({"kind": WRITES_EVENT, "data": WritesEvent { changes, occasion, restores: self.restores(id)?.len() }}))
            .map(drop)
    }

    /// Takes what no snapshot keeps to where it was at a point, as far as ddc has written it. Returns what that changed,
    /// and what has been edited since.
    fn restore_data(
        &self,
        goal: &Goal,
        tree: &Workspace,
        point: HistoryPoint,
        restores: usize,
    ) -> Result<(Vec<FileChange>, Vec<PathBuf>)> {
        let (mut merge, writes) = (Merge::default(), self.writes(goal)?);
        let is_later = |write: &WritesEvent| match (&write.occasion, point) {
            (Occasion::Round(_) | Occasion::Restore, HistoryPoint::BeforeRestore(chosen)) => {
                (write.restores >= chosen.map_or(restores, |it| it as usize)).then_some(true)
            }
            (Occasion::Round(number), _) => round_at(goal, point).ok().map(|round| *number as usize > round),
            _ => None,
        };
        for write in writes.iter().rev().filter(|write| is_later(write) == Some(true)) {
            tree.merge_more(
                &mut merge,
                &Vec::from_iter(tree.read_changes(write.changes)?.iter().map(FileChange::reversed)),
            )?;
        }
        for write in writes.iter().filter(|write| is_later(write) == Some(false)) {
            tree.merge_more(&mut merge, &tree.read_changes(write.changes)?)?;
        }
        let changes = merge.changes();
        if !changes.is_empty() {
            self.record_writes(&goal.id, tree, &changes, Occasion::Restore)?;
        }
        let edited = tree.write(&changes)?;
        Ok((changes, edited))
    }

    /// Saves the workspace as it is, and records that, before any file is touched.
    pub(crate) fn keep_way_back(&self, id: &str, workspace: &Workspace, after: Digest) -> Result<Span> {
        let before = workspace.snapshot_before_restoring(after)?;
        let event = json!({"kind": RESTORE_EVENT, "data": RestoreEvent { before, after }});
        self.store.record_durably(id, &event).map(|_| Span { before, after })
    }

    pub fn restore(&self, goal: &Goal, point: HistoryPoint) -> Result<Restored> {
        let _folder = self.lease_folder(&goal.setup.root)?;
        refuse_if_pruned(goal)?;
        if goal.setup.origin.is_some() && !goal.setup.root.exists() {
            return Err(Error::input(format!(
                "goal {} has no worktree now, so nothing was changed",
                goal.id
            )));
        }
        let earlier = self.restores(&goal.id)?;
        let after = match point {
            HistoryPoint::BeforeRestore(number) => {
                let chosen =
                    number.map_or(earlier.last(), |number| earlier.get((number as usize).checked_sub(1)?));
                let missing = || {
                    Error::input(format!(
                        "goal {} has had {}",
                        goal.id,
                        ddc_text::count(earlier.len(), "restore")
                    ))
                };
                chosen.ok_or_else(missing)?.before
            }
            _ => match round_at(goal, point)?.checked_sub(1) {
                Some(index) => turns(&goal.state).nth(index).map(|turn| turn.after),
                None => goal.state.start(),
            }
            .ok_or_else(|| {
                Error::input(format!("goal {} has not started, so nothing was changed", goal.id))
            })?,
        };
        let workspace = self.recovered(&goal.setup.root)?;
        let span = self.keep_way_back(&goal.id, &workspace, after)?;
        let _ = self.store.apply(&goal.id, Input::Team(TeamInput::TeamRoundReset {}))?;
        if goal.setup.origin.is_none() {
            let _ = self.store.apply(&goal.id, Input::PendingWorkSettled {})?;
            View::release(&self.view_link(goal), self.home.dir())?;
        }
        let not_restored = workspace.restore(span)?;
        let (data, edited) = self.restore_data(goal, &workspace, point, earlier.len())?;
        let done = workspace.compare(span)?;
        let put_back = done.files.iter().chain(&done.ignored).filter(|file| !file.involves_unkept());
        let not_restored =
            not_restored.into_iter().filter(|path| data.iter().all(|file| file.path != *path)).chain(edited);
        Ok(Restored {
            changes: put_back
                .chain(data.iter().filter(|file| !file.is_folder()))
                .map(FileChange::summary)
                .collect(),
            not_restored: not_restored.map(|path| path.display().to_string()).collect(),
            undo: earlier.len() + 1,
        })
    }
}

pub(crate) fn refuse_if_pruned(goal: &Goal) -> Result<()> {
    let refusal = || Error::input(format!("the snapshots of goal {} have been pruned", goal.id));
    if goal.state.is_pruned { Err(refusal()) } else { Ok(()) }
}

/// How many rounds lie before a point.
fn round_at(goal: &Goal, point: HistoryPoint) -> Result<usize> {
    let finished = goal.state.works().count();
    let number = match point {
        HistoryPoint::Start => Some(0),
        HistoryPoint::Round(number) => Some(number),
        HistoryPoint::Best => goal.state.best_round(),
        HistoryPoint::BeforeRestore(_) => None,
    };
    number.map(|number| number as usize).filter(|number| *number <= finished).ok_or_else(|| {
        Error::input(format!(
            "goal {} has no such round: it has finished {}",
            goal.id,
            ddc_text::count(finished, "round")
        ))
        .hint(format!("see `ddc-goal show {}`", goal.id))
    })
}
