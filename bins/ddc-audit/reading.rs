//! The subcommands that tell what happened.

use std::time::Duration;

use ddc_core::Result;
use ddc_core::goal::Input;
use ddc_event::{Entry, Event};
use ddc_report::story::{FullStory, RoundActivity, RoundStory, Story, round_activities};
use ddc_store::{Filter, StoreReader};
use ddc_term::{Common, OutputFile, Page, Tone};
use jiff::tz::TimeZone;
use serde_json::json;

use crate::cli::{LogArgs, ReportArgs};
use crate::opening::{load_goal, open};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

pub fn log(common: &Common, log: &LogArgs) -> Result<()> {
    let ((store, id), zone) =
        (open(common, log.range.of.goal.as_deref())?, (!common.json).then(TimeZone::system));
    let kinds = Vec::from_iter(log.kind.iter().map(|kind| kind.trim().to_lowercase()));
    let kinds = Vec::from_iter(kinds.iter().map(String::as_str));
    let shows_all = log.all || common.json || !kinds.is_empty();
    let other_than = if shows_all { &[] } else { ddc_report::BOOKKEEPING };
    let (mut filter, mut shown) =
        (Filter { goal_id: id.as_deref(), kinds: &kinds, other_than, last: log.last, after: 0 }, 0);
    loop {
        store.each_link(filter, |link| {
            filter.after = link.seq;
            let event = link.into_event()?;
            if log.range.since.is_none_or(|since| event.time >= since.0) {
                shown += 1;
                match &zone {
                    Some(zone) => print_line(&event.into(), zone),
                    None => ddc_term::print_json(&event),
                }
            }
            Ok(ddc_term::has_reader())
        })?;
        if !log.follow || !ddc_term::has_reader() {
            return if shown == 0 && !log.follow { explain_silence(&store, &kinds) } else { Ok(()) };
        }
        filter.last = None;
        std::thread::sleep(FOLLOW_INTERVAL);
    }
}

fn print_line(entry: &Entry, zone: &TimeZone) {
    let tone = match &entry.event {
        Event::Input(Input::Verdict(review)) if review.verdict.pass => Tone::Good,
        Event::Input(Input::Verdict(_) | Input::StageFailed(_)) | Event::JudgeFailed { .. } => Tone::Bad,
        Event::Input(Input::OperatorDecision(_)) | Event::External(_) => Tone::Waiting,
        _ => Tone::Plain,
    };
    let event = &entry.stored;
    let (time, goal) =
        (zone.to_datetime(event.time).strftime("%F %T").to_string(), event.goal_id.as_deref().unwrap_or("-"));
    ddc_term::print_row(
        tone,
        &format!("{:>5} {time} {goal:6} {:17}", event.seq, event.kind),
        &ddc_report::gist(entry),
    );
}

fn explain_silence(store: &StoreReader, kinds: &[&str]) -> Result<()> {
    let known = if kinds.is_empty() { vec![] } else { store.count_kinds()? };
    let known = Vec::from_iter(known.iter().map(|(kind, _)| kind.as_str()));
    ddc_term::note(&match kinds.iter().find(|kind| !known.is_empty() && !known.contains(kind)) {
        Some(kind) => format!("No event is of the kind `{kind}`: {}", ddc_text::suggestion(kind, &known)),
        None => "No event matches.".to_owned(),
    });
    Ok(())
}

pub fn changes(common: &Common, id: &str) -> Result<()> {
    let (store, loaded) = load_goal(common, id)?;
    let goal = &loaded.goal;
    if goal.state.is_pruned {
        ddc_term::note("This goal has been pruned, so only the names of its files and commands are left.");
    }
    let rounds = Story::of(&loaded).rounds;
    if rounds.is_empty() {
        ddc_term::note(&format!("No work has been done on goal {}.", goal.id));
    }
    for (round, activity) in rounds.iter().zip(&round_activities(&common.home()?, &store, &loaded, None)?) {
        if common.json { print_as_json(round, activity) } else { print_as_text(round, activity) }
    }
    Ok(())
}

fn print_as_json(round: &RoundStory<'_>, activity: &RoundActivity) {
    let calls = activity.calls.iter().map(|call| ("tool_call", json!(call)));
    let files = activity.patches.iter().map(|patch| ("file", json!(patch)));
    for (kind, mut document) in
        calls.chain(files).chain(round.checks.iter().map(|check| ("check", json!(check))))
    {
        (document["type"], document["round"]) = (kind.into(), round.number.into());
        ddc_term::print_json(&document);
    }
}

fn print_as_text(round: &RoundStory<'_>, activity: &RoundActivity) {
    let mut page = Page::default();
    page.line(Tone::Heading, &format!("Round {}", round.number), "");
    for call in &activity.calls {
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
    activity.patches.iter().for_each(|file| page.line(Tone::Plain, " ", &file.change.to_string()));
    round.checks.iter().for_each(|check| {
        page.marked(
            Some(check.passed()),
            &format!("check: {}", if check.hidden { "(hidden)" } else { &check.command }),
        )
    });
    page.print();
    activity.patches.iter().for_each(|file| ddc_term::print_patch(&ddc_text::visible(&file.patch)));
}

pub fn report(common: &Common, report: &ReportArgs) -> Result<()> {
    let (page, junit) = (OutputFile::if_named(&report.html)?, OutputFile::if_named(&report.junit)?);
    let (store, loaded) = load_goal(common, &report.id)?;
    let story = FullStory::load(&common.home()?, &store, &loaded)?;
    page.iter().try_for_each(|file| file.write(&story.to_html()))?;
    junit.iter().try_for_each(|file| file.write(&story.to_junit()?))?;
    match (report.markdown, common.json) {
        (true, true) => ddc_term::print_json(&json!({"id": loaded.goal.id, "markdown": story.to_markdown()})),
        (true, false) => _ = ddc_term::print_exactly(&story.to_markdown()),
        (false, _) => page
            .iter()
            .chain(&junit)
            .filter(|file| !file.is_stdout())
            .for_each(|file| ddc_term::note(&format!("Wrote {file}"))),
    }
    Ok(())
}
