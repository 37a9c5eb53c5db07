//! Summing up many goals: for the end of a run, and for the pull request of their branch.

use ddc_core::goal::{Goal, Status};
use ddc_core::proof::Proof;
use ddc_core::usage::Spend;
use ddc_event::{AcceptedGoal, OpenItem, RunSummary};

use crate::markdown::{inline, table};
use crate::record::LoadedGoal;
use crate::story::Story;

/// `command` completes the arguments of `ddc-goal` to what the operator would type.
pub fn summary_of(goals: &[LoadedGoal], command: impl Fn(&str) -> String) -> RunSummary {
    let mut summary = RunSummary::default();
    for loaded in goals {
        let (Goal { id, state, .. }, story) = (&loaded.goal, Story::of(loaded));
        summary.usage = total(summary.usage, state.spend);
        let add_once = |list: &mut Vec<String>, item: &Option<String>| {
            list.extend(item.clone().filter(|it| !list.contains(it)))
        };
        add_once(&mut summary.branches, &state.delivery.branch);
        add_once(&mut summary.pull_requests, &state.delivery.pull_request);
        let reason = story
            .reason
            .as_ref()
            .or(story.delivery_problems.first())
            .map(|it| format!(": {}", ddc_text::one_line(it, 200)));
        let mut item = OpenItem {
            id: Some(id.clone()),
            goal: story.title(),
            reason: story.standing.title() + &reason.unwrap_or_default(),
            commands: story.next_steps.iter().take(2).map(|(arguments, _)| command(arguments)).collect(),
        };
        match state.status() {
            _ if state.delivery.replaced_by.is_some() => {}
            Status::Done
                if state.delivery.not_committed.is_none()
                    || !story.rounds.is_empty() && story.record.changes.is_empty() =>
            {
                let Proof { level, summary: proof, .. } = proof_of(&story);
                summary.accepted.push(AcceptedGoal { id: id.clone(), goal: story.title(), level, proof });
            }
            Status::Done | Status::Failed => summary.needs_person.push(item),
            Status::NeedsHuman if !state.awaits_upstream => summary.needs_person.push(item),
            Status::Cancelled => {}
            _ => {
                item.commands.clear();
                summary.waiting.push(item);
            }
        }
    }
    summary
}

fn proof_of(story: &Story<'_>) -> Proof {
    let accepted = story.proof.filter(|_| story.findings.verdict.is_some_and(|verdict| verdict.pass));
    accepted.cloned().unwrap_or_else(|| Proof::none("marked done by a person, and not accepted by the judge"))
}

/// The body of a pull request whose branch has several goals.
pub fn branch_as_markdown(goals: &[LoadedGoal]) -> String {
    const ROWS_IN_A_TABLE: usize = 30;
    let stories = Vec::from_iter(goals.iter().map(Story::of));
    let row = |story: &Story<'_>| {
        let (proof, judge) = (proof_of(story), story.record.verdict.map_or("", |verdict| &verdict.judge));
        [
            format!("`{}`", story.record.id),
            inline(&story.title(), 100),
            format!("{}: {}", proof.level, inline(&proof.summary, 160)),
            inline(judge, 40),
        ]
    };
    let tables = stories
        .chunks(ROWS_IN_A_TABLE)
        .filter_map(|some| table(["Goal", "", "Proof", "Judge"], some.iter().map(row)));
    let checks = std::collections::BTreeSet::from_iter(stories.iter().flat_map(|story| story.record.checks));
    let checks = table(["Checks, as ddc ran them"], checks.into_iter().map(|check| [inline(check, 200)]));
    let cost = summary_of(goals, str::to_owned).usage.to_string();
    let heading = format!("## {}, a commit each\n\n{cost}", ddc_text::count(goals.len(), "goal"));
    Vec::from_iter([heading].into_iter().chain(checks).chain(tables)).join("\n\n") + "\n"
}

fn total(one: Spend, other: Spend) -> Spend {
    Spend {
        usage: one.usage + other.usage,
        calls: one.calls + other.calls,
        unpriced_calls: one.unpriced_calls + other.unpriced_calls,
        estimated_calls: one.estimated_calls.into_iter().chain(other.estimated_calls).reduce(|a, b| a + b),
    }
}
