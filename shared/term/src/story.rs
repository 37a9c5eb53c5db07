//! A goal's story as text for a terminal.

use ddc_core::goal::{Goal, PauseReason, Status};
use ddc_core::usage::{Spend, Usage};
use ddc_report::Precedent;
use ddc_report::story::{Findings, Standing, Story};
use ddc_store::SecondOpinion;

use crate::common::Common;
use crate::output::{Page, Tone};

use ddc_core::proof::Proof;

const MOST_FILES: usize = 30;
const FEEDBACK_BYTES: usize = 1_500;

/// How the goal stands: the verdict by criterion, the changed files, and what to type next.
pub fn outcome(story: &Story<'_>, common: &Common) -> Page {
    let mut page = Page::default();
    headline(&mut page, story);
    findings(&mut page, story);
    changes(&mut page, story);
    next_steps(&mut page, story, common);
    proof(&mut page, story.proof);
    page
}

/// The outcome, with the contract, every round and the worker's reply.
pub fn in_full(story: &Story<'_>, sub_goals: &[Goal], common: &Common) -> Page {
    let (mut page, record) = (Page::default(), &story.record);
    headline(&mut page, story);
    contract(&mut page, story);
    let describe = |part: &Goal| {
        let title = ddc_text::one_line(part.contract.goal.lines().next().unwrap_or_default(), 100);
        format!("{} {}: {title}", part.id, part.state.status())
    };
    listing(&mut page, "Sub-goals", sub_goals.iter().map(describe));
    if record.rounds > 0 {
        page.section("Rounds");
    }
    for (number, review) in story.rounds.iter().filter_map(|round| Some((round.number, round.review?))) {
        page.marked(
            Some(review.verdict.pass),
            &format!("{number} {}: {}", review.verdict.stage, review.gist(120)),
        );
    }
    findings(&mut page, story);
    second_opinions(&mut page, &record.second_opinions);
    if let Some(reply) =
        story.rounds.iter().rev().find_map(|round| round.reply).filter(|reply| !reply.is_empty())
    {
        page.section("The worker's reply");
        page.line(Tone::Plain, " ", &ddc_text::excerpt(reply, 8_000));
    }
    changes(&mut page, story);
    let has_ended = matches!(record.status, Status::Done | Status::Failed | Status::Cancelled);
    let directions = if has_ended { "Directions that came too late" } else { "Directions for the next turn" };
    listing(&mut page, directions, &record.directions);
    listing(&mut page, "Notes", &record.notes);
    next_steps(&mut page, story, common);
    proof(&mut page, story.proof);
    page
}

/// The tests that a person should know by name, and then the proof in words.
pub fn proof(page: &mut Page, proof: Option<&Proof>) {
    let Some(proof) = proof else { return };
    listing(page, "Tests that failed before too", &proof.known_failing);
    listing(page, "Flaky tests", &proof.flaky);
    listing(page, "New tests that pass without the change too", &proof.idle);
    page.section("Proof");
    page.line(Tone::Plain, " ", &proof.summary);
}

fn headline(page: &mut Page, Story { record, standing, reason, .. }: &Story<'_>) {
    let tone = match standing {
        Standing::Accepted | Standing::MarkedDone => Tone::Good,
        Standing::Failed(_) | Standing::Cancelled | Standing::Stopped | Standing::StoppedUncertain => {
            Tone::Bad
        }
        Standing::Paused(_) | Standing::Stopping => Tone::Waiting,
        Standing::Waiting | Standing::Running(_) => Tone::Heading,
    };
    let rounds = format!("{} of {}", record.rounds, ddc_text::count(record.max_rounds as usize, "round"));
    let mut facts = vec![format!("goal {}", record.id), rounds, record.usage.to_string()];
    facts.retain(|fact| !fact.is_empty());
    page.line(tone, &format!("{}:", standing.title()), &facts.join(", "));
    for line in reason.iter().chain(&record.claimed_by.map(|by| format!("Taken over by {by}."))) {
        page.line(Tone::Plain, " ", line);
    }
}

fn contract(page: &mut Page, Story { record, dir, .. }: &Story<'_>) {
    page.section("Goal");
    page.line(Tone::Plain, " ", &ddc_text::excerpt(record.goal, 4_000));
    for (label, text) in [
        ("  In:", Some(dir.display().to_string())),
        ("  Outcome:", record.outcome.map(ToString::to_string)),
        ("  After:", (!record.after.is_empty()).then(|| record.after.join(", "))),
        ("  Part of:", record.parent.map(str::to_owned)),
        ("  Like it:", record.precedent.as_ref().map(in_words)),
    ] {
        if let Some(text) = text {
            page.line(Tone::Plain, label, &text);
        }
    }
}

fn findings(page: &mut Page, story: &Story<'_>) {
    let Findings { round, verdict, is_outdated, checks, criteria } = &story.findings;
    let unjudged = if *is_outdated { "; the work since is not yet judged" } else { "" };
    page.section(&match verdict {
        Some(verdict) => format!("Verdict of {} on round {round}{unjudged}", verdict.judge),
        None if *round > 0 => format!("Round {round} has no verdict"),
        None => "To be judged by".to_owned(),
    });
    for check in checks {
        page.marked(check.pass, &format!("check: {}", check.command.unwrap_or("(hidden)")));
    }
    for finding in criteria {
        let line = format!("{}: {}", finding.criterion.id, ddc_text::one_line(&finding.criterion.text, 200));
        match finding.ruling {
            Some(ruling) => page.marked(Some(ruling.pass), &format!("{line}\n{}", ruling.reason)),
            None if verdict.is_none() || !story.record.criteria.is_empty() => page.marked(None, &line),
            None => {}
        }
    }
    for aspect in verdict.iter().flat_map(|verdict| &verdict.aspects) {
        page.marked(Some(aspect.pass), &format!("{}: {}", aspect.name, aspect.reason));
    }
    if let (Some(report), Standing::Paused(_)) = (&story.self_report, story.standing) {
        page.section("The worker's own report");
        page.line(Tone::Plain, " ", report);
    }
    let is_in_the_headline = story.standing == Standing::Paused(PauseReason::BlockedNeedsDecision);
    if let Some(verdict) =
        verdict.filter(|verdict| !verdict.pass && verdict.aspects.is_empty() && !is_in_the_headline)
    {
        page.section("Feedback");
        page.line(Tone::Plain, " ", &ddc_text::excerpt(&verdict.feedback, FEEDBACK_BYTES));
    }
}

fn changes(page: &mut Page, Story { record, rounds, delivery, delivery_problems, .. }: &Story<'_>) {
    if record.changes.is_empty() && rounds.iter().any(|round| round.reply.is_some()) {
        page.section("No file was changed");
    }
    listing(page, "Changed files", record.changes);
    listing(page, "Removed or cut short, and not kept in any snapshot", &record.lost);
    listing(page, "Tool calls that were denied", &record.denied);
    listing(page, "Delivery", [&delivery[..], delivery_problems].concat());
    let kept = record.delivery.iter().flat_map(|delivery| &delivery.kept);
    listing(page, "Yours, and left as it is although the work changed it", kept);
}

fn next_steps(page: &mut Page, story: &Story<'_>, common: &Common) {
    if !story.next_steps.is_empty() {
        page.section("Next");
    }
    let steps = story
        .next_steps
        .iter()
        .map(|(arguments, purpose)| (common.suggest(&format!("ddc-goal {arguments}")), *purpose));
    page.commands(&Vec::from_iter(steps));
}

fn in_words(Precedent { kind, goals, done, rounds, tokens, cost_usd }: &Precedent) -> String {
    let usage = Usage { input_tokens: *tokens, cost_usd: *cost_usd, ..Usage::default() };
    let median = format!("{}, {}", ddc_text::count(*rounds, "round"), Spend { usage, ..Spend::default() });
    format!(
        "{done} of {} done ({kind}); the median took {}",
        ddc_text::count(*goals, "goal"),
        median.trim_end_matches(", ")
    )
}

fn listing(page: &mut Page, heading: &str, items: impl IntoIterator<Item = impl ToString>) {
    let items = ddc_text::some_of(items, MOST_FILES, "\n");
    if !items.is_empty() {
        page.section(heading);
        page.line(Tone::Plain, " ", &items);
    }
}

fn second_opinions(page: &mut Page, opinions: &[SecondOpinion]) {
    if !opinions.is_empty() {
        page.section("Second opinions");
    }
    for SecondOpinion { round, verdict } in opinions {
        let round = round.map(|round| format!(" on round {round}")).unwrap_or_default();
        let feedback = ddc_text::both_ends(&verdict.feedback, 300);
        page.marked(Some(verdict.pass), &format!("{}{round}: {feedback}", verdict.judge));
    }
}
