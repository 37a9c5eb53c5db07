//! `ddc-goal init`: a first settings file.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use ddc_agent::Registry;
use ddc_core::model::ModelRef;
use ddc_core::{Context, Error, Result};
use ddc_term::{Exit, OutputFile};
use serde_json::json;

use crate::App;
use crate::cli::Init;

const TEMPLATE: &str = include_str!("../../config/config.toml");
/// Lies in the home, where the first line of the settings points an editor to it.
const SCHEMA_FILE: &str = "settings.schema.json";
const SCHEMA: &str = include_str!("../../schemas/settings.schema.json");

pub fn init(app: &App, choices: Init) -> Result<Exit> {
    let file = app.home.config_file();
    if file.exists() && !choices.force {
        return Err(Error::input(format!("{} exists already", file.display()))
            .hint("edit it, or start afresh with --force"));
    }
    let registry = Registry::new(&Default::default())?;
    for name in choices.worker.iter().chain(&choices.judge) {
        registry
            .model(name, None)
            .map_err(|error| error.within("a new file knows only the built-in runtimes"))?;
    }
    let installed = registry.installed();
    let worker = choices.worker.or(installed.first().cloned());
    let second = installed
        .into_iter()
        .find(|other| worker.as_ref().is_some_and(|worker| worker.runtime != other.runtime));
    let judge = choices.judge.or_else(|| second.clone().filter(accepts_offer));

    let schema = app.home.folder("")?.join(SCHEMA_FILE);
    OutputFile::check(&schema)?.write(SCHEMA)?;
    let mut text = format!("#:schema {}\n{TEMPLATE}", schema.display());
    for (name, runtime_key, model_key) in
        [(&worker, "provider", "preferred"), (&judge, "judge_provider", "judge_model")]
    {
        text = set(&text, runtime_key, name.as_ref().map(|name| &name.runtime));
        text = set(&text, model_key, name.as_ref().and_then(|name| name.model.as_ref()));
    }
    OutputFile::check(&file)?.keep_former()?;
    let write = || {
        fs::OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&file)?
            .write_all(text.as_bytes())
    };
    write().with_context(|| format!("cannot write {}", file.display()))?;

    if app.common.json {
        ddc_term::print_json(&json!({"config": file.to_string_lossy()}));
        return Ok(Exit::Yes);
    }
    ddc_term::print(&format!("Wrote {}", file.display()));
    ddc_term::print(&match (worker, judge, second) {
        (None, ..) => "No agent CLI is installed. Install one, or define a runtime in that file.".to_owned(),
        (Some(worker), Some(judge), _) => format!("{worker} works and {judge} judges."),
        (Some(worker), None, Some(second)) => {
            format!(
                "{worker} works and judges. For a second vendor's opinion, set judge_provider = \"{second}\" there."
            )
        }
        (Some(worker), None, None) => {
            format!("{worker} works and judges. A judge from a second vendor would catch more.")
        }
    });
    Ok(Exit::Yes)
}

/// Code goes to a second vendor only if a person says so.
fn accepts_offer(second: &ModelRef) -> bool {
    ddc_term::confirm(&format!("Let {second} judge the work? Its vendor will be sent your goals and diffs."))
}

/// Turns the template's commented line for a key into a setting.
fn set(text: &str, key: &str, value: Option<&String>) -> String {
    let line = text.lines().find(|line| line.starts_with(&format!("# {key} = ")));
    match line.zip(value) {
        Some((line, value)) => text.replacen(line, &format!("{key} = {}", json!(value)), 1),
        None => text.to_owned(),
    }
}
