//! A goal file. Its keys are read as the flags of the same names, so the two cannot drift apart.

use clap::{Arg, ArgAction, Args, Command, FromArgMatches};
use ddc_core::{Error, Result};
use serde_json::{Map, Value, json};

use crate::intake::args::GoalArgs;

pub fn parse(text: &str) -> Result<GoalArgs> {
    let keys: Map<String, Value> = if text.trim_start().starts_with('{') {
        serde_json::from_str(text).map_err(|error| Error::input(format!("it is not valid JSON: {error}")))?
    } else {
        ddc_document::typed(ddc_document::parse_toml(text)?)?
    };
    from_keys(keys)
}

pub fn from_keys(keys: Map<String, Value>) -> Result<GoalArgs> {
    let command = flags();
    let (mut flags, mut goal) = (Vec::new(), None);
    for (key, value) in keys {
        let values = scalars(&key, value)?;
        match flag_for(&key, &command)? {
            (None, _) => goal = Some(values.join("\n")),
            (Some(_), ArgAction::SetTrue) if values.iter().all(|value| value == "false") => {}
            (Some(long), ArgAction::SetTrue) if values == ["true"] => flags.push(format!("--{long}")),
            (Some(long), _) => flags.extend(values.iter().map(|value| format!("--{long}={value}"))),
        }
    }
    let draft = command.try_get_matches_from(flags).and_then(|matches| GoalArgs::from_arg_matches(&matches));
    let first_line =
        |error: clap::Error| error.to_string().lines().next().unwrap_or_default().replace("error: ", "");
    Ok(GoalArgs { goal, ..draft.map_err(|error| Error::input(first_line(error)))? })
}

fn flags() -> Command {
    GoalArgs::augment_args(Command::new("goal").no_binary_name(true))
}

/// The JSON Schema of a goal file, with each key's usual spellings.
pub fn schema() -> Value {
    let mut properties = Map::new();
    for arg in flags().get_arguments().filter(|arg| arg.get_long() != Some("file")) {
        let long = arg.get_long().unwrap_or("goal");
        let mut names = vec![long.to_owned()];
        let mut property = match arg.get_action() {
            ArgAction::SetTrue => json!({"type": "boolean"}),
            ArgAction::Append => {
                names.push(if long == "criterion" { "criteria".to_owned() } else { format!("{long}s") });
                json!({"type": ["string", "array"], "items": {"type": "string"}})
            }
            _ => json!({"type": ["string", "number"]}),
        };
        property["description"] = arg.get_help().map(ToString::to_string).into();
        let spellings = names.iter().flat_map(|name| [name.replace('-', "_"), name.clone()]);
        properties.extend(spellings.map(|name| (name, property.clone())));
    }
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Goal",
        "type": "object",
        "properties": properties,
        "anyOf": [{"required": ["goal"]}, {"required": ["issue"]}],
        "additionalProperties": false,
    })
}

/// Letter case, `_` for `-`, and a plural are all the same key. The goal itself has no flag.
fn flag_for<'a>(key: &str, command: &'a Command) -> Result<(Option<&'a str>, &'a ArgAction)> {
    let spelled = key.to_lowercase().replace('_', "-");
    let name = match (key, spelled.as_str()) {
        ("C", _) | (_, "directory") => "dir",
        (_, "criteria") => "criterion",
        (_, name) => name,
    };
    let name_of = |arg: &'a Arg| arg.get_long().unwrap_or("goal");
    let args = || command.get_arguments().filter(|arg| name_of(arg) != "file");
    let found = args().find(|arg| [Some(name), name.strip_suffix('s')].contains(&Some(name_of(arg))));
    found.map(|arg| (arg.get_long(), arg.get_action())).ok_or_else(|| {
        Error::input(format!("unknown key `{key}`"))
            .hint(ddc_text::suggestion(name, &Vec::from_iter(args().map(name_of))))
    })
}

pub fn scalars(key: &str, value: Value) -> Result<Vec<String>> {
    match value {
        Value::Null => Ok(vec![]),
        Value::String(text) => Ok(vec![text]),
        Value::Array(items) => items
            .into_iter()
            .map(|item| scalars(key, item))
            .collect::<Result<Vec<_>>>()
            .map(|all| all.concat()),
        Value::Object(_) => {
            Err(Error::input(format!("`{key}` cannot be a table")).hint("write it as on the command line"))
        }
        number_or_switch => Ok(vec![number_or_switch.to_string()]),
    }
}
