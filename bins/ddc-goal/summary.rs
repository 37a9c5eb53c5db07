//! A goal in words.

use ddc_core::contract::OutcomeSpec;
use ddc_core::goal::{Delivery, Ending, Goal, GoalStage, PauseReason, PendingApproval, State, Status};
use ddc_core::ledger::CriteriaLedger;
use ddc_core::usage::{Spend, Usage};
use ddc_goal::{GoalRecord, Precedent, SecondOpinion};
use ddc_term::{Common, Page, Tone};

const MOST_FILES: usize = 30;
const FEEDBACK_BYTES: usize = 1_500;

/// How the goal stands: the verdict by criterion, the changed files, and what to type next.
pub fn outcome(goal: &Goal, common: &Common) -> Page {
    let mut page = Page::default();
    headline(&mut page, goal);
    findings(&mut page, goal);
    changes(&mut page, &goal.state);
    delivery(&mut page, goal);
    next_steps(&mut page, goal, common);
    page
}

/// The same, with the contract and every round.
pub fn story(goal: &Goal, record: &GoalRecord<'_>, sub_goals: &[Goal], common: &Common) -> Page {
    let mut page = Page::default();
    headline(&mut page, goal);
    page.section("Goal");
    page.line(Tone::Plain, " ", &ddc_text::excerpt(&goal.contract.goal, 4_000));
    page.line(Tone::Plain, "  In:", &goal.setup.dir.display().to_string());
    if goal.contract.outcome != OutcomeSpec::Text {
        page.line(Tone::Plain, "  Outcome:", &goal.contract.outcome.to_string());
    }
    if !goal.setup.after.is_empty() {
        page.line(Tone::Plain, "  After:", &goal.setup.after.join(", "));
    }
    goal.state.charter.parent.iter().for_each(|parent| page.line(Tone::Plain, "  Part of:", parent));
    record.precedent.iter().for_each(|precedent| page.line(Tone::Plain, "  Like it:", &in_words(precedent)));
    let describe = |part: &Goal| {
        format!(
            "{} {}: {}",
            part.id,
            part.state.status(),
            ddc_text::one_line(part.contract.goal.lines().next().unwrap_or_default(), 100)
        )
    };
    listing(&mut page, "Sub-goals", sub_goals.iter().map(describe));
    if !goal.state.rounds.is_empty() {
        page.section("Rounds");
    }
    for (round, number) in goal.state.rounds.iter().zip(1..) {
        let verdict = &round.review.verdict;
        let line = format!("{number} {}: {}", verdict.stage, round.review.gist(120));
        page.marked(Some(verdict.pass), &line);
    }
    findings(&mut page, goal);
    second_opinions(&mut page, &record.second_opinions);
    if let Some(work) = goal.state.works().last().filter(|work| !work.account.reply.is_empty()) {
        page.section("The worker's reply");
        page.line(Tone::Plain, " ", &ddc_text::excerpt(&work.account.reply, 8_000));
    }
    changes(&mut page, &goal.state);
    delivery(&mut page, goal);
    let directions =
        if goal.state.has_ended() { "Directions that came too late" } else { "Directions for the next turn" };
    listing(&mut page, directions, &record.directions);
    listing(&mut page, "Notes", &record.notes);
    next_steps(&mut page, goal, common);
    page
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

fn delivery(page: &mut Page, Goal { setup, state, .. }: &Goal) {
    let Delivery { applied, branch, not_committed, kept } = &state.delivery;
    let worktree = setup.origin.as_ref().and_then(|_| setup.root.canonicalize().ok());
    let lines = [
        worktree.map(|folder| format!("In the worktree {}", folder.display())),
        state
            .pending_since()
            .filter(|_| setup.origin.is_none())
            .map(|_| "The latest work is not in your tree".to_owned()),
        applied.then(|| format!("Applied to {}", setup.home_root().display())),
        branch.as_ref().map(|branch| format!("Committed on {branch}")),
        not_committed.as_ref().map(|reason| format!("Not committed: {reason}")),
    ];
    listing(page, "Delivery", lines.into_iter().flatten());
    listing(page, "Yours, and left as it is although the work changed it", kept);
}

fn listing(page: &mut Page, heading: &str, items: impl IntoIterator<Item = impl ToString>) {
    let items = ddc_text::some_of(items, MOST_FILES, "\n");
    if !items.is_empty() {
        page.section(heading);
        page.line(Tone::Plain, " ", &items);
    }
}

fn headline(page: &mut Page, Goal { id, state, .. }: &Goal) {
    let (tone, title, detail) = match (&state.stage, &state.pause) {
        (GoalStage::Ended { how, .. }, _) => match how {
            Ending::Accepted => (Tone::Good, "Accepted".to_owned(), None),
            Ending::MarkedDone => (Tone::Good, "Marked done".to_owned(), None),
            Ending::Failed { reason, detail } => {
                (Tone::Bad, format!("Failed ({reason})"), Some(detail.clone()))
            }
            Ending::Cancelled => (Tone::Bad, "Cancelled".to_owned(), None),
            Ending::Denied => (Tone::Bad, "Cancelled".to_owned(), Some("Its start was denied.".into())),
            Ending::Expired => {
                (Tone::Bad, "Cancelled".to_owned(), Some("Its start was not approved in time.".into()))
            }
            Ending::Stopped => (Tone::Bad, "Stopped".to_owned(), None),
            Ending::StoppedUncertain => (
                Tone::Bad,
                "Stopped (uncertain)".to_owned(),
                Some("Its driver died during the worker's turn, so nobody saw how that ended.".into()),
            ),
        },
        (_, Some(pause)) => (Tone::Waiting, format!("Paused ({})", pause.reason), Some(pause.detail.clone())),
        _ if state.stop.is_some() => (Tone::Waiting, "Stopping (cancel_pending)".to_owned(), None),
        _ if state.queued => (Tone::Heading, "Waiting".to_owned(), None),
        _ => {
            let request = state
                .permits
                .waiting()
                .map(|request| format!("The worker waits to use {}: {}", request.tool, request.detail));
            (Tone::Heading, format!("Running ({})", state.status()), request)
        }
    };
    let mut facts = vec![
        format!("goal {id}"),
        format!("{} of {}", state.rounds.len(), ddc_text::count(state.round_cap as usize, "round")),
    ];
    facts.extend(Some(state.spend.to_string()).filter(|spend| !spend.is_empty()));
    page.line(tone, &format!("{title}:"), &facts.join(", "));
    detail
        .into_iter()
        .chain(state.claimed_by.iter().map(|by| format!("Taken over by {by}.")))
        .for_each(|line| page.line(Tone::Plain, " ", &line));
}

fn findings(page: &mut Page, Goal { id, contract, state, .. }: &Goal) {
    let review = state.rounds.last().filter(|_| state.evidence.is_none()).map(|round| &round.review);
    let verdict = review.map(|review| &review.verdict);
    let round = state.rounds.len() + usize::from(state.evidence.is_some());
    let unjudged = if state.unjudged_work().is_some() { "; the work since is not yet judged" } else { "" };
    page.section(&match verdict {
        Some(verdict) => format!("Verdict of {} on round {round}{unjudged}", verdict.judge),
        None if state.evidence.is_some() => format!("Round {round} has no verdict"),
        None => "To be judged by".to_owned(),
    });
    for (position, command) in contract.all_checks().enumerate() {
        let command = if position < contract.checks.len() { command } else { "(hidden)" };
        let result = state.checks_of_round(round).get(position);
        page.marked(result.map(|result| result.passed()), &format!("check: {command}"));
    }
    for (position, criterion) in contract.numbered_criteria().iter().enumerate() {
        let line = format!("{}: {}", criterion.id, ddc_text::one_line(&criterion.text, 200));
        match verdict.and_then(|verdict| verdict.criteria.get(position)) {
            Some(ruling) => page.marked(Some(ruling.pass), &format!("{line}\n{}", ruling.reason)),
            None if verdict.is_none() || !contract.criteria.is_empty() => page.marked(None, &line),
            None => {}
        }
    }
    for aspect in verdict.iter().flat_map(|verdict| &verdict.aspects) {
        page.marked(Some(aspect.pass), &format!("{}: {}", aspect.name, aspect.reason));
    }
    if let Some(report) =
        CriteriaLedger::of(id, contract.numbered_criteria(), state).lines().filter(|_| state.pause.is_some())
    {
        page.section("The worker's own report");
        page.line(Tone::Plain, " ", &report);
    }
    let is_told_above =
        state.pause.as_ref().is_some_and(|pause| pause.reason == PauseReason::BlockedNeedsDecision);
    if let Some(verdict) =
        verdict.filter(|verdict| !verdict.pass && verdict.aspects.is_empty() && !is_told_above)
    {
        page.section("Feedback");
        page.line(Tone::Plain, " ", &ddc_text::excerpt(&verdict.feedback, FEEDBACK_BYTES));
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

fn changes(page: &mut Page, state: &State) {
    let Some(work) = state.works().last() else { return };
    if work.changes.is_empty() {
        page.section("No file was changed");
    }
    listing(page, "Changed files", &work.changes);
    listing(
        page,
        "Removed or cut short, and not kept in any snapshot",
        state.works().flat_map(|work| &work.lost),
    );
    listing(page, "Tool calls that were denied", state.works().flat_map(|work| &work.account.denied));
}

fn next_steps(page: &mut Page, Goal { id, setup, state, .. }: &Goal, common: &Common) {
    let mut steps = Vec::new();
    match state.status() {
        Status::Pending => steps.push((format!("resume {id}"), "run it now")),
        _ if state.ask().is_some() || state.permits.waiting().is_some() => {
            let (yes, no) = match state.ask() {
                Some(PendingApproval::Tests) => ("allow these changes to the tests", "send the worker back"),
                Some(PendingApproval::Loss) => (
                    "allow it; `restore` can still bring your files back",
                    "keep what is yours, and take the rest",
                ),
                _ => ("say yes", "say no"),
            };
            steps.extend([(format!("approve {id}"), yes), (format!("deny {id}"), no)]);
        }
        Status::NeedsHuman => {
            let is_broken = state.pause.as_ref().is_some_and(|pause| pause.reason == PauseReason::Infra);
            if !is_broken && !state.rounds.is_empty() && state.steering.is_empty() {
                steps.push((format!("steer {id} TEXT"), "give the worker a direction"));
            }
            let higher_cap = state.spent_flag().map(|flag| format!(" {flag} MORE")).unwrap_or_default();
            steps.push((
                format!("resume {id}{higher_cap}"),
                if is_broken { "carry on, once that is mended" } else { "carry on" },
            ));
            if state.unjudged_work().is_none()
                && state.best_round().is_some_and(|best| best as usize != state.rounds.len())
            {
                steps.push((format!("restore {id} --round best"), "go back to the best round"));
            }
        }
        Status::Done
            if setup.origin.is_some()
                && setup.root.exists()
                && !state.delivery.applied
                && state.charter.parent.is_none() =>
        {
            steps.push((format!("apply {id}"), "merge it into your tree"))
        }
        Status::Done if !state.delivery.kept.is_empty() => {
            steps.push((format!("apply {id} --overwrite"), "replace those files too"))
        }
        _ => {}
    }
    if state.is_pruned {
        return;
    } else if state.works().any(|work| !work.changes.is_empty())
        || matches!(state.stage, GoalStage::Working { .. })
    {
        steps.push((format!("diff {id}"), "see the changes"));
        steps.extend(
            setup
                .origin
                .is_none()
                .then(|| (format!("restore {id} --round start"), "put every file back as it was")),
        );
    } else if state.has_ended() {
        steps.push((format!("show {id}"), "read the worker's reply"));
    }
    if !steps.is_empty() {
        page.section("Next");
    }
    let suggest = |(command, purpose)| (common.suggest(&format!("ddc-goal {command}")), purpose);
    page.commands(&Vec::from_iter(steps.into_iter().map(suggest)));
}
