//! `ddc-goal init`: a first settings file.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use ddc_agent::Registry;
use ddc_core::model::ModelRef;
use ddc_core::{Context, Error, Result};
use ddc_term::{Exit, OutputFile};
use serde_json::json;

use crate::cli::InitArgs;
use crate::session::Session;

const TEMPLATE: &str = include_str!("../../config/config.toml");
/// It is written to the home, and the first line of the settings points editors to it.
const SCHEMA_FILE: &str = "settings.schema.json";
const SCHEMA: &str = include_str!("../../schemas/settings.schema.json");

pub fn init(session: &Session, choices: InitArgs) -> Result<Exit> {
    let file = session.home.config_file();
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

    let schema = session.home.folder("")?.join(SCHEMA_FILE);
    OutputFile::check(&schema)?.write(SCHEMA)?;
    let mut settings: toml_edit::DocumentMut =
        TEMPLATE.parse().context("the template of the settings is damaged")?;
    let runtime_of = |name: &Option<ModelRef>| Some(name.as_ref()?.runtime.clone());
    let model_of = |name: &Option<ModelRef>| name.as_ref()?.model.clone();
    for (table, key, value) in [
        ("runtime", "provider", runtime_of(&worker)),
        ("model", "preferred", model_of(&worker)),
        ("dispatch", "judge_provider", runtime_of(&judge)),
        ("dispatch", "judge_model", model_of(&judge)),
    ] {
        if let Some(value) = value {
            settings[table][key] = toml_edit::value(value);
        }
    }
    let text = format!("#:schema {}\n{settings}", schema.display());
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

    if session.common.json {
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
