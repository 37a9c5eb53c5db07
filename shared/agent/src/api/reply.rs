//! Reading a chat server's reply: its message, what it cost, and the failures that come with a status of 200.

use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::failures;
use crate::reported_usage::{is_credible_cost, with_cache_taken_from_input};

/// The fields in which servers put a model's reasoning, or a signature of it. Some refuse a history that leaves it out.
pub const REASONING_FIELDS: [&str; 4] =
    ["reasoning_content", "reasoning", "reasoning_details", "extra_content"];
/// How the `finish_reason` begins when the server broke down.
const BROKEN_OFF: [&str; 3] = ["error", "abort", "insufficient_system_resource"];
/// How the `finish_reason` begins when the server would not let the model finish.
const CUT_OFF: [&str; 4] = ["length", "content_filter", "function_call_filter", "repetition"];

#[derive(Default, Deserialize)]
pub struct ChatMessage {
    pub content: Option<String>,
    pub tool_calls: Option<Vec<Value>>,
    #[serde(flatten)]
    other_fields: Map<String, Value>,
}

impl ChatMessage {
    /// Reads the reply's message. One that was cut off is an error, since it might still parse as a tool call or a
    /// verdict.
    pub fn of(reply: &Value) -> Result<Self, Failure> {
        let choice = &reply["choices"][0];
        let reason = choice["finish_reason"].as_str().unwrap_or_default();
        let is_among = |reasons: &[&str]| reasons.iter().any(|start| reason.starts_with(start));
        if is_among(&BROKEN_OFF) {
            Err(Failure::new(FailureKind::Unavailable, format!("the server broke off its reply ({reason})")))
        } else if is_among(&CUT_OFF) {
            let hint = if reason == "length" { "; raise `max_tokens` in `body`, or the context" } else { "" };
            Err(Failure::new(FailureKind::LimitReached, format!("the reply was cut off ({reason}){hint}")))
        } else {
            Self::deserialize(&choice["message"]).map_err(|_| {
                Failure::new(FailureKind::Crashed, format!("the reply holds no message: {reply}"))
            })
        }
    }

    /// The message in the form in which it goes into the history.
    pub fn for_history(&self, with_reasoning: bool) -> Value {
        let mut message = json!({"role": "assistant", "content": self.content});
        if let Some(calls) = self.tool_calls.as_ref().filter(|calls| !calls.is_empty()) {
            message["tool_calls"] = calls.iter().map(with_valid_arguments).collect();
        }
        for (name, value) in &self.other_fields {
            if with_reasoning && REASONING_FIELDS.contains(&name.as_str()) {
                message[name] = value.clone();
            }
        }
        message
    }
}

/// Servers refuse a history that holds a call whose arguments were cut off.
fn with_valid_arguments(call: &Value) -> Value {
    let mut call = call.clone();
    if call["function"]["arguments"].as_str().is_some_and(|text| serde_json::from_str::<Value>(text).is_err())
    {
        call["function"]["arguments"] = json!("{}");
    }
    call
}

/// The error in the body of a successful response. A gateway sends its status before the model has answered, so a later
/// error can only go there.
pub fn error(reply: &Value) -> Option<Failure> {
    let says_something = |error: &&Value| {
        error.as_object().is_some_and(|fields| !fields.is_empty())
            || error.as_str().is_some_and(|text| !text.is_empty())
    };
    let error = [&reply["error"], &reply[0]["error"], &reply["choices"][0]["error"]]
        .into_iter()
        .find(says_something)?;
    let (code, text) = (&error["code"], error.to_string());
    let status = code.as_str().map_or_else(|| code.to_string(), str::to_owned).parse().ok();
    let kind = match status {
        Some(status @ 400..600) => failures::kind_of_status(status, &text),
        _ => failures::kind_of_text(&text).unwrap_or(FailureKind::Unavailable),
    };
    Some(Failure::new(kind, text))
}

/// The tokens of the prompt as the model got it, cached ones included.
pub fn prompt_tokens(reply: &Value) -> Option<u64> {
    let (prompt, cached) = (reply["usage"]["prompt_tokens"].as_u64()?, cached_tokens(reply).unwrap_or(0));
    // A count that is less than its cached part has left that part out.
    Some(if cached > prompt { prompt.saturating_add(cached) } else { prompt })
}

fn cached_tokens(reply: &Value) -> Option<u64> {
    let usage = &reply["usage"];
    usage["prompt_tokens_details"]["cached_tokens"].as_u64().or(usage["prompt_cache_hit_tokens"].as_u64())
}

pub fn usage(reply: &Value) -> Usage {
    let (usage, input_tokens) = (&reply["usage"], prompt_tokens(reply));
    // Gemini counts reasoning in the total alone, and bills it as output.
    let rest = usage["total_tokens"].as_u64().map(|total| total.saturating_sub(input_tokens.unwrap_or(0)));
    // With the user's own key for a provider, OpenRouter's cost is only its fee.
    let upstream =
        usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
    with_cache_taken_from_input(Usage {
        input_tokens,
        output_tokens: usage["completion_tokens"].as_u64().max(rest),
        cache_read_tokens: cached_tokens(reply),
        cache_write_tokens: usage["prompt_tokens_details"]["cache_write_tokens"].as_u64(),
        cost_usd: usage["cost"].as_f64().map(|cost| cost + upstream.unwrap_or(0.0)).filter(is_credible_cost),
    })
}
