//! A story with all that a reviewer needs: the diffs, the tool calls, the team's turns, the costs and the timeline.

use std::collections::HashMap;

use ddc_core::contract::Contract;
use ddc_core::evidence::{Change, Digest, ToolCall};
use ddc_core::goal::{Goal, GoalStage, Input, PauseReason, Status};
use ddc_core::{Error, Result};
use ddc_event::{Entry, Event, EventKind};
use ddc_store::HistoryPoint;
use ddc_store::{Filter, GoalEvents, GoalHistory, Home, RoundTurn, StoreReader};
use serde::Serialize;

use crate::changes::GoalChanges;
use crate::cost::{self, CostGroup, Grouping};
use crate::gist::{BOOKKEEPING, gist};
use crate::junit::{JunitSuite, junit};
use crate::record::LoadedGoal;
use crate::story::model::Story;

/// How much a report holds of one file's diff, of all the diffs, and of the timeline.
const FILE_BYTES: usize = 100_000;
const DIFF_BYTES: usize = 3 << 20;
const MOST_TIMELINE_ROWS: usize = 2_000;

#[derive(Serialize)]
pub struct FullStory<'a> {
    #[serde(flatten)]
    pub story: Story<'a>,
    pub headline: String,
    /// One for each of the story's rounds.
    pub activities: Vec<RoundActivity>,
    pub turns: Vec<TurnStory>,
    pub costs: Vec<(String, [String; 5])>,
    pub timeline: Vec<TimelineRow>,
    pub rows_left_out: usize,
    /// The hash of the goal's latest event.
    pub head: Digest,
    /// The whole goal's change.
    #[serde(skip)]
    pub diff: Vec<ChangedFileDiff>,
}

/// What the worker did in one round.
#[derive(Serialize)]
pub struct RoundActivity {
    pub patches: Vec<ChangedFileDiff>,
    pub calls: Vec<ToolCall>,
}

#[derive(Serialize)]
pub struct ChangedFileDiff {
    #[serde(flatten)]
    pub change: Change,
    pub patch: String,
}

#[derive(Serialize)]
pub struct TurnStory {
    #[serde(flatten)]
    pub turn: RoundTurn,
    pub summary: String,
}

#[derive(Serialize)]
pub struct TimelineRow {
    pub time: String,
    pub kind: String,
    pub gist: String,
    /// Whether a person or a second judge had a say here.
    pub is_intervention: bool,
}

impl<'a> FullStory<'a> {
    /// Fails if the goal's record does not verify, since a report would vouch for it.
    pub fn load(home: &Home, store: &StoreReader, loaded: &'a LoadedGoal) -> Result<Self> {
        let (goal, id) = (&loaded.goal, loaded.goal.id.as_str());
        if let Some(reason) = ddc_audit::verify_goal(store, id)?.reason {
            return Err(
                Error::system(format!("the record is broken: {reason}")).hint("see `ddc-audit verify`")
            );
        }
        let mut story = Story::of(loaded);
        story.record = story.record.with_remarks(store)?;
        story.findings.forget_if_outdated();
        let (timeline, rows_left_out) = timeline(store, goal)?;
        let turns = GoalEvents::of(store, id).member_turns()?;
        let costs = cost::tally(store, &[Grouping::Role, Grouping::Model], Some(id), None)?;
        let label =
            |group: &CostGroup| Vec::from_iter(group.iter().flatten().map(String::as_str)).join(" on ");
        Ok(Self {
            headline: story.standing.title_for_a_reviewer(story.record.status),
            activities: round_activities(home, store, loaded, Some(DIFF_BYTES))?,
            turns: turns.into_iter().map(|turn| TurnStory { summary: turn.turn.summary(), turn }).collect(),
            costs: costs.iter().map(|(group, cost)| (label(group), cost.cells())).collect(),
            timeline,
            rows_left_out,
            head: store.head(Some(id))?.1,
            diff: diffs(home, loaded, None, None, &mut Some(FILE_BYTES))?,
            story,
        })
    }

    pub fn to_junit(&self) -> Result<String> {
        let record = &self.story.record;
        let pass = (record.pause_reason != Some(PauseReason::Infra)).then_some(record.status == Status::Done);
        let reason = Vec::from_iter([&*self.headline].into_iter().chain(record.feedback)).join("\n");
        let verdict = record.verdict.filter(|verdict| Some(verdict.pass) == pass);
        junit([JunitSuite { name: self.story.title(), pass, reason, verdict }])
    }
}

/// One for each round that has begun. Diffs are cut once they have taken `room` bytes in all.
pub fn round_activities(
    home: &Home,
    store: &StoreReader,
    loaded: &LoadedGoal,
    mut room: Option<usize>,
) -> Result<Vec<RoundActivity>> {
    let goal = &loaded.goal;
    let finished = goal.state.works().count() as u32;
    let mut ranges = Vec::from_iter((1..=finished).map(|round| (None, Some(HistoryPoint::Round(round)))));
    if matches!(goal.state.stage, GoalStage::Working { unfinished: None, .. }) {
        ranges.push((Some(HistoryPoint::Round(finished)), None));
    }
    let mut activities = Vec::new();
    for (from, to) in ranges {
        activities.push(RoundActivity { patches: diffs(home, loaded, from, to, &mut room)?, calls: vec![] });
    }
    let filter =
        Filter { goal_id: Some(&goal.id), kinds: &[EventKind::ToolCall.into_str()], ..Filter::default() };
    store.each_entry(filter, |Entry { event, round, .. }| {
        if let (Event::ToolCall(call), Some(activity)) =
            (event, activities.iter_mut().take(round.unwrap_or(0) as usize).last())
        {
            activity.calls.push(call);
        }
    })?;
    Ok(activities)
}

fn diffs(
    home: &Home,
    loaded: &LoadedGoal,
    from: Option<HistoryPoint>,
    to: Option<HistoryPoint>,
    room: &mut Option<usize>,
) -> Result<Vec<ChangedFileDiff>> {
    if loaded.goal.state.is_pruned {
        return Ok(names_of_pruned_changes(&loaded.history, to));
    }
    let mut diffs = Vec::new();
    GoalChanges::open(home, &loaded.goal)?.diff(from, to, |change, patch| {
        let patch =
            room.map(|left| ddc_text::excerpt(&patch.text, left.min(FILE_BYTES))).unwrap_or(patch.text);
        *room = room.map(|left| left.saturating_sub(patch.len()));
        diffs.push(ChangedFileDiff { change, patch });
    })?;
    Ok(diffs)
}

/// After pruning, each round has only the list of all changes up to then. So a file is listed for the round in which
/// its change first appears in that list.
fn names_of_pruned_changes(history: &GoalHistory, round: Option<HistoryPoint>) -> Vec<ChangedFileDiff> {
    let totals = Vec::from_iter(history.works().map(|work| &work.changes[..]));
    let total =
        |round: usize| round.checked_sub(1).and_then(|index| totals.get(index).copied()).unwrap_or_default();
    let (earlier, later) = match round {
        Some(HistoryPoint::Round(round)) => (total(round as usize - 1), total(round as usize)),
        _ => (total(0), total(totals.len())),
    };
    let earlier = HashMap::<_, _>::from_iter(earlier.iter().map(|change| (&change.path, change)));
    let new = later.iter().filter(|change| earlier.get(&change.path) != Some(change));
    new.map(|change| ChangedFileDiff { change: change.clone(), patch: String::new() }).collect()
}

/// Of a long timeline, the middle is left out. Also gives the number of rows that were.
fn timeline(store: &StoreReader, goal: &Goal) -> Result<(Vec<TimelineRow>, usize)> {
    let mut rows = Vec::new();
    let other_than = &[BOOKKEEPING, &[EventKind::ToolCall.into_str()]].concat();
    store.each_entry(Filter { goal_id: Some(&goal.id), other_than, ..Filter::default() }, |entry| {
        rows.push(TimelineRow::of(&entry, &goal.contract))
    })?;
    let left_out = rows.len().saturating_sub(MOST_TIMELINE_ROWS);
    let middle = rows.len().min(MOST_TIMELINE_ROWS) / 2;
    rows.drain(middle..middle + left_out);
    Ok((rows, left_out))
}

impl TimelineRow {
    fn of(entry: &Entry, contract: &Contract) -> Self {
        // A report is passed around, and a failure that ddc 0.1 recorded may quote a hidden check.
        let quotes_a_hidden_check = matches!(&entry.event, Event::Input(Input::StageFailed(failure))
            if contract.hidden_checks.iter().any(|check| failure.message.contains(check)));
        Self {
            time: entry.stored.time.strftime("%F %T").to_string(),
            kind: entry.stored.kind.replace('_', " "),
            gist: if quotes_a_hidden_check { "a hidden check could not run".into() } else { gist(entry) },
            is_intervention: matches!(
                entry.event,
                Event::Input(Input::OperatorDecision(_))
                    | Event::OperatorNote { .. }
                    | Event::SecondOpinion { .. }
            ),
        }
    }
}
