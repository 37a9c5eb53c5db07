//! What a goal's snapshots show: the worker's changes between two points, and what the judge was shown.

use ddc_core::evidence::Change;
use ddc_core::goal::{Goal, GoalStage};
use ddc_core::{Context, Error, Result};
use ddc_judge::Case;
use ddc_store::HistoryPoint;
use ddc_store::Home;
use ddc_workspace::{FileChange, FilePatch, Snapshots, Span, Workspace};

pub struct GoalChanges<'a> {
    goal: &'a Goal,
    home: &'a Home,
    snapshots: Snapshots,
}

impl<'a> GoalChanges<'a> {
    pub fn open(home: &'a Home, goal: &'a Goal) -> Result<Self> {
        goal.refuse_if_pruned()?;
        let snapshots = Snapshots::open_read_only(home.dir())?.masking_secrets_of(&home.latest_files(goal));
        Ok(Self { goal, home, snapshots })
    }

    /// Calls `each` for every file that the worker changed between two points. Without `from`, the changes are those
    /// of the round `to` alone. With neither, they are those of the whole goal.
    pub fn diff(
        &self,
        from: Option<HistoryPoint>,
        to: Option<HistoryPoint>,
        mut each: impl FnMut(Change, FilePatch),
    ) -> Result<()> {
        for file in self.between(from, to)? {
            each(file.summary(), self.snapshots.patch(&file)?);
        }
        Ok(())
    }

    /// The changes between two points as one patch for `git apply`. It fails if any file cannot be given exactly.
    pub fn exact_diff(&self, from: Option<HistoryPoint>, to: Option<HistoryPoint>) -> Result<Vec<u8>> {
        let files = self.between(from, to)?;
        Ok(files.iter().map(|file| self.snapshots.exact_patch(file)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// What the judge was or would be shown, by default for the latest round that got so far.
    pub fn case(&self, point: Option<HistoryPoint>) -> Result<Case> {
        let Goal { id, state, .. } = self.goal;
        let judged = state.rounds.iter().map(|round| round.review.case);
        let cases = Vec::from_iter(judged.chain(state.evidence.iter().map(|evidence| Some(evidence.case))));
        let number = point.map_or(Ok(cases.len()), |point| point.rounds_before(id, state))?;
        let case = number
            .checked_sub(1)
            .and_then(|index| *cases.get(index)?)
            .ok_or_else(|| Error::input(format!("that round of goal {id} has not been judged")))?;
        let case: Case =
            serde_json::from_slice(&self.snapshots.read_private(case)?).context("the case is damaged")?;
        Ok(Case { goal_id: Some(id.clone()), round: Some(number as u32), ..case })
    }

    fn between(&self, from: Option<HistoryPoint>, to: Option<HistoryPoint>) -> Result<Vec<FileChange>> {
        let Goal { id, state, .. } = self.goal;
        let mut turns =
            Vec::from_iter(state.works().map(|work| Span { before: work.before, after: work.after }));
        // A turn that is under way has no snapshot of its end yet.
        if let (None, &GoalStage::Working { before, unfinished: None }) = (to, &state.stage) {
            let workspace = Workspace::open(&self.home.latest_files(self.goal), self.home.dir())?;
            turns.push(Span { before, after: workspace.snapshot(before)? });
        }
        let last = to.map_or(Ok(turns.len()), |point| point.rounds_before(id, state))?;
        let first = match (from, to) {
            (Some(point), _) => point.rounds_before(id, state)?,
            (None, Some(_)) => last.saturating_sub(1),
            (None, None) => 0,
        };
        let backwards = |turn: &Span| Span { before: turn.after, after: turn.before };
        let chosen = if first <= last {
            turns[first..last].to_vec()
        } else {
            turns[last..first].iter().rev().map(backwards).collect()
        };
        Ok(self.snapshots.compare_work(&chosen)?.files)
    }
}
