//! Reading the one JSON object in a judge's reply. An ambiguous reply counts as unreadable.

use std::fmt::Display;
use std::time::Duration;

use ddc_config::StrictParsing;
use ddc_core::failure::{Failure, FailureKind, RetryPolicy};
use ddc_event::{Event, Observer, ParseOutcome, ReplyParser};
use ddc_text::pattern;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A model whose reply is unreadable is asked once more.
const ASK_AGAIN: RetryPolicy = RetryPolicy {
    most_tries: 2,
    most_rate_limits: 0,
    first_wait: Duration::ZERO,
    is_transient: |kind| kind == FailureKind::Unreadable,
};

/// Asks a model for a verdict, and asks again if the reply cannot be read.
///
/// `attempt` is given what was wrong with the last reply. It returns the verdict, or what is wrong with this reply.
/// A failure of the call itself is returned at once.
pub async fn ask_until_readable<T>(
    model: impl Display,
    mut attempt: impl AsyncFnMut(Option<String>) -> Result<Result<T, String>, Failure>,
) -> Result<T, Failure> {
    let mut mistake = None;
    let read = async || match attempt(mistake.take()).await {
        Ok(Ok(verdict)) => Ok(Ok(verdict)),
        Ok(Err(cause)) => Err(Failure::new(FailureKind::Unreadable, mistake.insert(cause))),
        Err(failure) => Ok(Err(failure)),
    };
    ddc_schedule::retry(ASK_AGAIN, read, |_, _| {}).await.map_err(|Failure { kind, message, .. }| {
        Failure::new(kind, format!("{model} gave no verdict in {} tries: {message}", ASK_AGAIN.most_tries))
    })?
}

/// Reads one kind of reply both leniently and strictly, and records where the two readings differ.
pub struct ReplyReader<'a> {
    pub parser: ReplyParser,
    /// Strict parsing accepts only a reply with exactly the fields of this schema.
    pub schema: &'a Value,
    pub mode: StrictParsing,
    pub observer: &'a dyn Observer,
}

impl ReplyReader<'_> {
    /// `interpret` says what the object means, or why it means nothing.
    pub fn read<T: DeserializeOwned, V: PartialEq>(
        &self,
        reply: &str,
        interpret: impl Fn(T) -> Result<V, String>,
    ) -> Result<V, String> {
        let understand = |object: &str| {
            serde_json::from_str(object).map_err(|error| error.to_string()).and_then(&interpret)
        };
        let lenient = json_object_in(reply).and_then(understand);
        if self.mode == StrictParsing::Off {
            return lenient;
        }
        let strict = strict(reply, self.schema).and_then(understand);
        let outcome = match (&lenient, &strict) {
            (Ok(lenient), Ok(strict)) if lenient == strict => ParseOutcome::Agree,
            (Ok(_), Ok(_)) => ParseOutcome::Disagree,
            (Ok(_), Err(_)) => ParseOutcome::StrictRejects,
            (Err(_), Ok(_)) => ParseOutcome::LenientRejects,
            (Err(_), Err(_)) => ParseOutcome::BothReject,
        };
        let parser = self.parser;
        self.observer.record(Event::JudgeParseShadow { parser, outcome });
        if outcome != ParseOutcome::Agree {
            let (violation, excerpt) = (strict.as_ref().err().cloned(), ddc_text::one_line(reply, 200));
            self.observer.record(Event::JudgeParseShadowMismatch { parser, outcome, violation, excerpt });
        }
        if self.mode == StrictParsing::Enforce { strict } else { lenient }
    }
}

/// Returns the text from the first `{` to the last `}`. Prose may surround the object. That prose may not hold part
/// of a second object, or reject the work while the object accepts it, since the object may then be a quotation.
pub fn json_object_in(reply: &str) -> Result<&str, String> {
    let (start, end) = reply
        .find('{')
        .zip(reply.rfind('}'))
        .filter(|(start, end)| start < end)
        .ok_or("it holds no JSON object")?;
    let (object, around) = (&reply[start..=end], [&reply[..start], &reply[end + 1..]].concat());
    if around.contains(['{', '}']) || around.contains("\":") {
        return Err("it holds part of a second object".into());
    } else if !around.trim().is_empty()
        && !object.contains("false")
        && pattern!(r"\b(FAIL|REJECT)").is_match(&around)
    {
        return Err("its text and its object disagree".into());
    }
    Ok(object)
}

/// Requires that the whole reply, inside at most one code fence, is one value of the schema's shape.
fn strict<'a>(reply: &'a str, schema: &Value) -> Result<&'a str, String> {
    let reply = reply.trim();
    let fenced = reply.strip_prefix("```").and_then(|inside| inside.strip_suffix("```"));
    let object = fenced.map_or(reply, |inside| inside.strip_prefix("json").unwrap_or(inside));
    let value: Value =
        serde_json::from_str(object).map_err(|error| format!("it is not exactly one JSON value: {error}"))?;
    violation(&value, schema).map_or(Ok(object), Err)
}

/// Describes a missing or extra field. The values are left to the reply's type, which checks them.
fn violation(value: &Value, schema: &Value) -> Option<String> {
    match (value, schema["properties"].as_object()) {
        (Value::Object(fields), Some(known)) => {
            let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let missing = required
                .find(|name| !fields.contains_key(*name))
                .map(|name| format!("missing field `{name}`"));
            missing.or_else(|| {
                fields.iter().find_map(|(name, value)| {
                    known
                        .get(name)
                        .map_or(Some(format!("extra field `{name}`")), |schema| violation(value, schema))
                })
            })
        }
        (_, Some(_)) => Some("a value that should be an object is not".into()),
        (Value::Array(items), None) => items.iter().find_map(|item| violation(item, &schema["items"])),
        _ => None,
    }
}
