//! The subcommands that tell what happened.

use std::time::Duration;

use ddc_audit::story::{self, Round, Story};
use ddc_core::Result;
use ddc_event::StoredEvent;
use ddc_store::{Filter, Store};
use ddc_term::{OutputFile, Page, Tone};
use jiff::tz::TimeZone;
use serde_json::json;

use crate::App;
use crate::cli::{Log, Report};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

pub fn log(app: &App, log: &Log) -> Result<()> {
    let goals = app.goals()?;
    let (store, id, zone) =
        (goals.store(), log.span.of.id(&goals)?, (!app.common.json).then(TimeZone::system));
    let kinds = Vec::from_iter(log.kind.iter().map(|kind| kind.trim().to_lowercase()));
    let kinds = Vec::from_iter(kinds.iter().map(String::as_str));
    let shows_all = log.all || app.common.json || !kinds.is_empty();
    let other_than = if shows_all { &[] } else { ddc_audit::BOOKKEEPING };
    let (mut filter, mut shown) =
        (Filter { goal_id: id.as_deref(), kinds: &kinds, other_than, last: log.last, after: 0 }, 0);
    loop {
        store.each_link(filter, |link| {
            filter.after = link.seq;
            let event = link.into_event()?;
            if log.span.since.is_none_or(|since| event.time >= since.0) {
                shown += 1;
                zone.as_ref().map_or_else(|| ddc_term::print_json(&event), |zone| line(&event, zone));
            }
            Ok(ddc_term::has_reader())
        })?;
        if !log.follow || !ddc_term::has_reader() {
            return if shown == 0 && !log.follow { explain_silence(store, &kinds) } else { Ok(()) };
        }
        filter.last = None;
        std::thread::sleep(FOLLOW_INTERVAL);
    }
}

fn line(event: &StoredEvent, zone: &TimeZone) {
    let tone = match event.kind.as_str() {
        "verdict" if event.data["verdict"]["pass"] == true => Tone::Good,
        "verdict" | "stage_failed" | "judge_seam_degraded" => Tone::Bad,
        "operator_decision" | "external" => Tone::Waiting,
        _ => Tone::Plain,
    };
    let (time, goal) =
        (zone.to_datetime(event.time).strftime("%F %T").to_string(), event.goal_id.as_deref().unwrap_or("-"));
    ddc_term::print_row(
        tone,
        &format!("{:>5} {time} {goal:6} {:17}", event.seq, event.kind),
        &ddc_audit::gist(event),
    );
}

fn explain_silence(store: &Store, kinds: &[&str]) -> Result<()> {
    let known = if kinds.is_empty() { vec![] } else { store.count_kinds()? };
    let known = Vec::from_iter(known.iter().map(|(kind, _)| kind.as_str()));
    ddc_term::note(&match kinds.iter().find(|kind| !known.is_empty() && !known.contains(kind)) {
        Some(kind) => format!("No event is of the kind `{kind}`: {}", ddc_text::suggestion(kind, &known)),
        None => "No event matches.".to_owned(),
    });
    Ok(())
}

pub fn changes(app: &App, id: &str) -> Result<()> {
    let goals = app.goals()?;
    let goal = goals.find(id)?;
    if goal.state.is_pruned {
        ddc_term::note("This goal has been pruned, so only the names of its files and commands are left.");
    }
    let rounds = story::rounds(&goals, &goal, None)?;
    if rounds.is_empty() {
        ddc_term::note(&format!("No work has been done on goal {}.", goal.id));
    }
    for round in &rounds {
        if app.common.json { print_as_json(round) } else { print_as_text(round) }
    }
    Ok(())
}

fn print_as_json(round: &Round<'_>) {
    let calls = round.calls.iter().map(|call| ("tool_call", json!(call)));
    let files = round.patches.iter().map(|patch| ("file", json!(patch)));
    for (kind, mut document) in
        calls.chain(files).chain(round.checks.iter().map(|check| ("check", json!(check))))
    {
        (document["type"], document["round"]) = (kind.into(), round.number.into());
        ddc_term::print_json(&document);
    }
}

fn print_as_text(round: &Round<'_>) {
    let mut page = Page::default();
    page.line(Tone::Heading, &format!("Round {}", round.number), "");
    for call in &round.calls {
        let (tone, output) = if call.succeeded() {
            (Tone::Plain, String::new())
        } else {
            (Tone::Bad, format!("\n{}", ddc_text::excerpt(call.output.trim(), 400)))
        };
        page.line(
            tone,
            &format!("  {:6}", call.status.to_string()),
            &format!("{}: {}{output}", call.tool, call.input),
        );
    }
    round.patches.iter().for_each(|file| page.line(Tone::Plain, " ", &file.change.to_string()));
    round.checks.iter().for_each(|check| {
        page.marked(
            Some(check.passed()),
            &format!("check: {}", if check.hidden { "(hidden)" } else { &check.command }),
        )
    });
    page.print();
    round.patches.iter().for_each(|file| ddc_term::print_patch(&ddc_text::visible(&file.patch)));
}

pub fn report(app: &App, report: &Report) -> Result<()> {
    let (page, junit) = (OutputFile::if_named(&report.html)?, OutputFile::if_named(&report.junit)?);
    let goals = app.goals()?;
    let goal = goals.find(&report.id)?;
    let story = Story::of(&goals, &goal)?;
    page.iter().try_for_each(|file| file.write(&story.to_html()))?;
    junit.iter().try_for_each(|file| file.write(&story.to_junit()?))?;
    match (report.markdown, app.common.json) {
        (true, true) => ddc_term::print_json(&json!({"id": goal.id, "markdown": story.to_markdown()})),
        (true, false) => _ = ddc_term::print_exactly(&story.to_markdown()),
        (false, _) => page
            .iter()
            .chain(&junit)
            .filter(|file| !file.is_stdout())
            .for_each(|file| ddc_term::note(&format!("Wrote {file}"))),
    }
    Ok(())
}
