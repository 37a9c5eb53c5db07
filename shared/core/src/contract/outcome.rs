//! The deliverable that a goal must produce, in a form that ddc can verify without a model.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde_json::Value;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::error::{Error, Result};

#[derive(Debug, Clone, Default, PartialEq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub enum OutcomeSpec {
    #[default]
    Text,
    /// The final reply holds JSON that fits this schema.
    Json(Value),
    /// Each of these globs matches a file below the working directory.
    Files(Vec<String>),
}

/// The text after a label such as `json:`, whatever its letter case.
pub fn strip_label<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let (start, rest) = text.trim().split_at_checked(label.len())?;
    start.eq_ignore_ascii_case(label).then(|| rest.trim())
}

impl FromStr for OutcomeSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let spec = strip_label(text, "outcome:").unwrap_or(text.trim());
        if spec.eq_ignore_ascii_case("text") {
            Ok(Self::Text)
        } else if let Some(schema) = strip_label(spec, "json:") {
            parse_schema(schema).map(Self::Json)
        } else if let Some(globs) = strip_label(spec, "files:") {
            parse_globs(globs).map(Self::Files)
        } else {
            Err(Error::input(format!("`{spec}` is not an outcome"))
                .hint("write text, json:SCHEMA or files:GLOBS"))
        }
    }
}

fn parse_schema(text: &str) -> Result<Value> {
    serde_json::from_str(text).map(Value::Object).map_err(|error| {
        Error::input(format!("the outcome's schema is not a JSON object: {error}"))
            .hint(r#"write, for example, json:{"type": "object", "required": ["total"]}"#)
    })
}

fn parse_globs(text: &str) -> Result<Vec<String>> {
    let mut depth = 0i32;
    let is_separator = |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    };
    let globs: Vec<String> =
        text.split(is_separator).map(str::trim).filter(|glob| !glob.is_empty()).map(str::to_owned).collect();
    let escapes = |glob: &&String| {
        glob.starts_with(['/', '\\', '~']) || glob.split(['/', '\\', '{', ',', '}']).any(|part| part == "..")
    };
    if let Some(glob) = globs.iter().find(escapes) {
        return Err(Error::input(format!("the outcome `{glob}` leads outside the working directory"))
            .hint("use a relative path without `..` or `~`"));
    }
    if globs.is_empty() {
        return Err(
            Error::input("the outcome lists no files").hint("write, for example, files:report.md,out/*.pdf")
        );
    }
    Ok(globs)
}

impl fmt::Display for OutcomeSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text => f.write_str("text"),
            Self::Json(schema) => write!(f, "json:{schema}"),
            Self::Files(globs) => write!(f, "files:{}", globs.join(",")),
        }
    }
}
