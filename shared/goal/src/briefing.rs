//! What the worker is told. What stays the same comes first, so that providers can cache it.

use ddc_core::contract::{Contract, Outcome};
use ddc_core::goal::{Baseline, State};
use ddc_core::prompt;
use ddc_core::settings::Settings;
use serde_json::json;

pub fn system(settings: &Settings, soul: Option<&str>) -> String {
    prompt::render(
        include_str!("prompts/system.jinja"),
        json!({"risk_boundary": settings.dispatch.risk_boundary, "soul": soul}),
    )
}

pub fn task(contract: &Contract, state: &State, baseline: &Baseline) -> String {
    let (schema, files) = match &contract.outcome {
        Outcome::Text => (None, None),
        Outcome::Json(schema) => (Some(schema.to_string()), None),
        Outcome::Files(globs) => (None, Some(globs)),
    };
    let variables = json!({
        "contract": contract,
        "criteria": contract.numbered_criteria(),
        "schema": schema,
        "files": files,
        "round": state.round(),
        "round_cap": state.round_cap,
        "feedback": state.last_verdict().map(|verdict| &verdict.feedback),
        "failing": Vec::from_iter(baseline.checks.iter().filter(|check| !check.passed()).map(ToString::to_string)),
    });
    prompt::render(include_str!("prompts/task.jinja"), variables)
}
