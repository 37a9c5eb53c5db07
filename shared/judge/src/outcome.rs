//! Verifying a contract's outcome without a model.

use std::path::Path;

use ddc_core::contract::OutcomeSpec;
use ddc_core::{Error, Result};
use ddc_text::pattern;
use ddc_workspace::Glob;
use jsonschema::Validator;
use serde_json::Value;

const MOST_DEFECTS: usize = 20;

/// Refuses a schema or a glob that could never be applied.
pub fn validate(outcome: &OutcomeSpec) -> Result<()> {
    match outcome {
        OutcomeSpec::Text => Ok(()),
        OutcomeSpec::Json(schema) => validator(schema).map(drop),
        OutcomeSpec::Files(globs) => globs.iter().try_for_each(|glob| Glob::new(glob).map(drop)),
    }
}

/// What is wrong with the deliverable, if anything.
pub fn defects(outcome: &OutcomeSpec, reply: &str, dir: &Path) -> Result<Option<String>> {
    let defects = match outcome {
        OutcomeSpec::Text => vec![],
        OutcomeSpec::Json(schema) => match serde_json::from_str(json_block(reply)) {
            Ok(value) => validator(schema)?.iter_errors(&value).map(|error| describe(&error)).collect(),
            Err(error) => vec![format!("the reply holds no valid JSON in a ```json block ({error})")],
        },
        OutcomeSpec::Files(globs) => {
            let mut missing = Vec::new();
            for glob in globs {
                if !Glob::new(glob)?.finds_file_in(dir) {
                    missing.push(format!("no file matches `{glob}`"));
                }
            }
            missing
        }
    };
    Ok((!defects.is_empty())
        .then(|| format!("The outcome is not met: {}.", ddc_text::some_of(&defects, MOST_DEFECTS, "; "))))
}

fn validator(schema: &Value) -> Result<Validator> {
    jsonschema::validator_for(schema).map_err(|error| {
        Error::input(format!("the outcome's schema is not valid: {error}"))
            .hint("write a self-contained JSON Schema; references to other files are not followed")
    })
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    let problem = ddc_text::one_line(&error.to_string(), 200);
    match error.instance_path().as_str() {
        "" => problem,
        path => format!("at `{path}`, {problem}"),
    }
}

/// Returns the whole reply if it is JSON, or else its last block of JSON, since earlier blocks are drafts or quotations.
fn json_block(reply: &str) -> &str {
    let is_json = |text: &&str| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    let blocks = pattern!(r"(?si)```(\w*)\s*(.*?)\s*```[ \t\r]*(?:\n|$)").captures_iter(reply);
    let blocks = blocks.filter_map(|block| Some((block.get(1)?.as_str(), block.get(2)?.as_str())));
    let candidates = blocks
        .filter(|(label, text)| label.eq_ignore_ascii_case("json") || label.is_empty() && is_json(text));
    Some(reply).filter(is_json).or(candidates.last().map(|(_, text)| text)).unwrap_or(reply)
}
