//! The subcommands that add to the chain, sign it and check it.

use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Read};
use std::path::Path;

use ddc_audit::{Pins, Signer, Verification, bundle};
use ddc_core::{Error, Result};
use ddc_goal::WritableHome;
use ddc_store::{Home, StoreReader};
use ddc_term::{Common, Exit, Page, Tone};
use serde_json::json;

use crate::cli::GoalFilter;
use crate::opening::open;

const LARGEST_APPEND: u64 = 1 << 30;
const BUFFER: usize = 256 << 10;

pub fn verify(common: &Common, file: Option<&Path>, pins: Pins) -> Result<Exit> {
    let found = match file {
        Some(file) => verify_file(file, pins).map_err(|error| error.within(file.display()))?,
        None => {
            let home = common.home()?;
            ddc_audit::verify_store(
                &existing_store(&home)?,
                pins,
                Signer::existing(&home)?.map(|signer| signer.key()),
            )?
        }
    };
    if common.json {
        ddc_term::print_json(&found);
    } else {
        describe(&found, file.is_some() && pins.head.is_none() && pins.key.is_none()).print();
    }
    Ok(Exit::yes_if(found.ok))
}

fn existing_store(home: &Home) -> Result<StoreReader> {
    let absent =
        || Error::input(format!("there is no store in {}", home.dir().display())).hint("name another --home");
    if home.has_store() { home.open_reader() } else { Err(absent()) }
}

fn verify_file(file: &Path, pins: Pins) -> Result<Verification> {
    let source: Box<dyn Read> =
        if file == "-" { Box::new(io::stdin()) } else { Box::new(File::open(file).map_err(Error::input)?) };
    bundle::verify(BufReader::with_capacity(BUFFER, source), pins)
}

fn describe(found: &Verification, is_unpinned: bool) -> Page {
    let (mut page, events) = (Page::default(), ddc_text::count(found.events as usize, "event"));
    if let Some((seq, reason)) = found.first_bad.zip(found.reason.as_ref()) {
        let line = found.line.map(|line| format!(" (line {line})")).unwrap_or_default();
        page.line(Tone::Bad, "Broken:", &format!("at event {seq}{line}: {reason}"));
        return page;
    }
    page.line(
        Tone::Good,
        "Verified:",
        &found.goal_id.iter().fold(events, |events, id| format!("{events} of goal {id}")),
    );
    found.head.iter().for_each(|head| page.line(Tone::Plain, "  head", &head.to_string()));
    found.key.iter().for_each(|key| page.line(Tone::Plain, "  key ", &key.to_string()));
    found.pruned_transcripts.iter().for_each(|count| {
        page.line(Tone::Plain, " ", &format!("{count} of them have had their transcripts pruned."))
    });
    if is_unpinned {
        page.line(
            Tone::Plain,
            " ",
            "Anybody can sign a bundle. To know whose this is, give --key or --head.",
        );
    }
    page
}

pub fn export(common: &Common, of: &GoalFilter) -> Result<()> {
    existing_store(&common.home()?)?;
    let ((store, id), mut pending) = (open(common, of.goal.as_deref())?, String::new());
    bundle::export(&store, id.as_deref(), &Signer::of(&common.home()?)?, |line| {
        pending += line;
        pending.len() < BUFFER || ddc_term::print_exactly(&std::mem::take(&mut pending))
    })?;
    ddc_term::print_exactly(&pending);
    Ok(())
}

pub fn key(common: &Common) -> Result<()> {
    let home = common.home()?;
    ddc_goal::refuse_inside_a_run(&home)?;
    let key = Signer::of(&home)?.key();
    if common.json {
        ddc_term::print_json(&json!({"key": key}))
    } else {
        ddc_term::print(&key.to_string())
    }
    Ok(())
}

pub fn append(common: &Common, of: &GoalFilter) -> Result<()> {
    let source = if io::stdin().is_terminal() {
        String::new()
    } else {
        ddc_document::read_file("-".as_ref(), LARGEST_APPEND)?
    };
    let objects = ddc_audit::read_external(&source)?;
    let home = WritableHome::open(&common.home()?)?;
    let id = of.goal.as_deref().map(|prefix| home.store.find(prefix).map(|goal| goal.id)).transpose()?;
    let (seq, head) = home.store.record_external(id.as_deref(), &objects)?;
    if common.json {
        ddc_term::print_json(&json!({"appended": objects.len(), "seq": seq, "head": head}));
    } else {
        ddc_term::print(&format!("Recorded {}. The head is {head}", ddc_text::count(objects.len(), "event")));
    }
    Ok(())
}
