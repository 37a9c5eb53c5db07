//! A goal's story: what was asked, what was done, what was checked, who judged it, and what it cost.

mod markdown;

use std::collections::HashMap;

use ddc_core::Result;
use ddc_core::evidence::{Change, CheckResult, Digest, ToolCall};
use ddc_core::goal::{Ending, Goal, GoalStage, PauseReason, Status};
use ddc_core::verdict::Verdict;
use ddc_event::StoredEvent;
use ddc_goal::{GoalRecord, Goals, HistoryPoint, RoleTurn};
use ddc_store::Filter;
use ddc_template::page;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::cost::{self, By};
use crate::soundness::examine;
use crate::{BOOKKEEPING, Results, gist, junit};

/// What a page holds of one file's diff, of all the diffs, and of the timeline.
const FILE_BYTES: usize = 100_000;
const DIFF_BYTES: usize = 3 << 20;
const MOST_MOMENTS: usize = 2_000;

#[derive(Serialize)]
pub struct Story<'a> {
    pub record: GoalRecord<'a>,
    /// Such as "Accepted" or "Marked done by a person".
    pub headline: String,
    pub criteria: Vec<Ruling>,
    pub rounds: Vec<Round<'a>>,
    pub turns: Vec<Told>,
    pub costs: Vec<(String, [String; 5])>,
    pub timeline: Vec<Moment>,
    pub moments_left_out: usize,
    pub is_pruned: bool,
    pub head: Digest,
    /// The whole goal's.
    #[serde(skip)]
    diff: Vec<Patch>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Ruling {
    pub text: String,
    pub pass: Option<bool>,
    pub reason: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Round<'a> {
    pub number: u32,
    pub verdict: Option<&'a Verdict>,
    /// The verdict's feedback in one line.
    #[serde(skip)]
    gist: String,
    /// With nothing of a hidden one but its exit.
    pub checks: Vec<CheckResult>,
    pub reply: &'a str,
    pub patches: Vec<Patch>,
    pub calls: Vec<ToolCall>,
}

#[derive(Serialize)]
pub struct Patch {
    #[serde(flatten)]
    pub change: Change,
    pub patch: String,
}

#[derive(Serialize)]
pub struct Told {
    #[serde(flatten)]
    pub turn: RoleTurn,
    pub summary: String,
}

#[derive(Serialize)]
pub struct Moment {
    pub time: String,
    pub kind: String,
    pub gist: String,
}

impl Story<'_> {
    pub fn to_junit(&self) -> Result<String> {
        let record = &self.record;
        let pass = (record.pause_reason != Some(PauseReason::Infra)).then_some(record.status == Status::Done);
        let reason = Vec::from_iter([&*self.headline].into_iter().chain(record.feedback)).join("\n");
        let verdict = record.verdict.filter(|verdict| Some(verdict.pass) == pass);
        junit([Results { name: self.title(), pass, reason, verdict }])
    }
}

/// Every round, the last perhaps unfinished, with whole diffs unless `room` runs out.
pub fn rounds<'a>(goals: &Goals, goal: &'a Goal, mut room: Option<usize>) -> Result<Vec<Round<'a>>> {
    let (state, mut rounds) = (&goal.state, Vec::new());
    let is_under_way = matches!(state.stage, GoalStage::Working { unfinished: None, .. });
    for (work, number) in state.works().map(Some).chain(is_under_way.then_some(None)).zip(1..) {
        let review = state.rounds.get(number as usize - 1).map(|round| &round.review);
        let patches = match work {
            Some(_) => patches(goals, goal, None, Some(HistoryPoint::Round(number)), &mut room)?,
            None => patches(goals, goal, Some(HistoryPoint::Round(number - 1)), None, &mut room)?,
        };
        let checks = state.checks_of_round(number as usize).iter().map(CheckResult::discreet).collect();
        rounds.push(Round {
            number,
            verdict: review.map(|review| &review.verdict),
            gist: review.map(|review| review.gist(150)).unwrap_or_default(),
            checks,
            reply: work.map_or("", |work| &work.account.reply),
            patches,
            calls: vec![],
        });
    }
    goals.store().each_event(
        Filter { goal_id: Some(&goal.id), kinds: &["tool_call"], ..Filter::default() },
        |event| {
            let round = rounds
                .iter_mut()
                .rfind(|round| Some(u64::from(round.number)) <= event.data["round"].as_u64());
            round.into_iter().for_each(|round| round.calls.extend(ToolCall::deserialize(&event.data)));
        },
    )?;
    Ok(rounds)
}

fn patches(
    goals: &Goals,
    goal: &Goal,
    from: Option<HistoryPoint>,
    to: Option<HistoryPoint>,
    room: &mut Option<usize>,
) -> Result<Vec<Patch>> {
    if goal.state.is_pruned {
        // Only the running totals are left, so a file shows in the round in which its kind of change first does.
        let totals = Vec::from_iter(goal.state.works().map(|work| &work.changes[..]));
        let total = |round: usize| {
            round.checked_sub(1).and_then(|index| totals.get(index).copied()).unwrap_or_default()
        };
        let (earlier, later) = match to {
            Some(HistoryPoint::Round(round)) => (total(round as usize - 1), total(round as usize)),
            _ => (total(0), total(totals.len())),
        };
        let earlier = HashMap::<_, _>::from_iter(earlier.iter().map(|change| (&change.path, change)));
        let news = later.iter().filter(|change| earlier.get(&change.path) != Some(change));
        return Ok(news.map(|change| Patch { change: change.clone(), patch: String::new() }).collect());
    }
    let mut patches = Vec::new();
    goals.diff(goal, from, to, |change, patch| {
        let patch =
            room.map(|left| ddc_text::excerpt(&patch.text, left.min(FILE_BYTES))).unwrap_or(patch.text);
        *room = room.map(|left| left.saturating_sub(patch.len()));
        patches.push(Patch { change, patch });
    })?;
    Ok(patches)
}

impl<'a> Story<'a> {
    pub fn of(goals: &Goals, goal: &'a Goal) -> Result<Self> {
        let (store, state, id) = (goals.store(), &goal.state, Some(goal.id.as_str()));
        if let Some(reason) = store.at_one_moment(|| examine(store, id, None))?.reason {
            return Err(ddc_core::Error::system(format!("the record is broken: {reason}"))
                .hint("see `ddc-audit verify`"));
        }
        let mut timeline = Vec::new();
        let other_than = &[BOOKKEEPING, &["tool_call"]].concat();
        store.each_event(Filter { goal_id: id, other_than, ..Filter::default() }, |event| {
            timeline.push(Moment::of(&event, goal))
        })?;
        let moments_left_out = timeline.len().saturating_sub(MOST_MOMENTS);
        timeline.drain(
            MOST_MOMENTS.min(timeline.len()) / 2
                ..timeline.len() - MOST_MOMENTS.min(timeline.len()).div_ceil(2),
        );
        let ruling = |criterion: ddc_core::contract::Criterion| {
            let found = state
                .last_verdict()
                .filter(|_| state.unjudged_work().is_none())
                .and_then(|verdict| verdict.criteria.iter().find(|ruling| ruling.id == criterion.id));
            Ruling {
                text: criterion.text,
                pass: found.map(|found| found.pass),
                reason: found.map(|found| found.reason.clone()),
            }
        };
        let label =
            |group: &cost::Group| Vec::from_iter(group.iter().flatten().map(String::as_str)).join(" on ");
        Ok(Self {
            record: goals.record(goal)?,
            headline: headline(goal),
            criteria: goal.contract.numbered_criteria().into_iter().map(ruling).collect(),
            rounds: rounds(goals, goal, Some(DIFF_BYTES))?,
            turns: goals
                .role_turns(goal)?
                .into_iter()
                .map(|turn| Told { summary: turn.turn.summary(), turn })
                .collect(),
            costs: cost::tally(store, &[By::Role, By::Model], id, None)?
                .iter()
                .map(|(group, cost)| (label(group), cost.cells()))
                .collect(),
            timeline,
            moments_left_out,
            is_pruned: state.is_pruned,
            head: store.head(id)?.1,
            diff: patches(goals, goal, None, None, &mut Some(FILE_BYTES))?,
        })
    }

    pub fn title(&self) -> String {
        ddc_text::one_line(self.record.goal.lines().next().unwrap_or_default(), 120)
    }

    pub fn to_html(&self) -> String {
        let mut variables = serde_json::json!(self);
        variables["spend"] = self.record.usage.to_string().into();
        page::render(&self.title(), include_str!("page.html.jinja"), &variables)
    }
}

impl Moment {
    /// A report is passed around, and a failure's message may quote a hidden check.
    fn of(event: &StoredEvent, goal: &Goal) -> Self {
        let quotes =
            |check: &String| event.data["message"].as_str().is_some_and(|message| message.contains(check));
        let gist = if goal.contract.hidden_checks.iter().any(quotes) {
            "a hidden check could not run".into()
        } else {
            gist(event)
        };
        Self { time: event.time.strftime("%F %T").to_string(), kind: event.kind.clone(), gist }
    }
}

fn headline(goal: &Goal) -> String {
    match (&goal.state.stage, &goal.state.pause) {
        (GoalStage::Ended { how: Ending::Accepted, .. }, _) => "Accepted".into(),
        (GoalStage::Ended { how: Ending::MarkedDone, .. }, _) => {
            "Marked done by a person, and not accepted by the judge".into()
        }
        (GoalStage::Ended { how: Ending::Failed { reason, .. }, .. }, _) => format!("Failed ({reason})"),
        (GoalStage::Ended { .. }, _) => "Cancelled".into(),
        (_, Some(pause)) => format!("Paused ({})", pause.reason),
        _ => format!("Not finished ({})", goal.state.status()),
    }
}
