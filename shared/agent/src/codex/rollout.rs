//! The file in which codex keeps a session. It has each reply's usage at once, which its output has only at the end.

use serde::Deserialize;
use serde_json::Value;

use super::stream::Tokens;
use crate::cli::usage_log::{LineReader, Reply};

/// What the tier `priority` costs, beside the standard one.
const PRIORITY_TIMES: f64 = 2.0;

pub fn reader() -> LineReader {
    let (mut goes_on, mut price_times) = (false, 1.0);
    Box::new(move |line| {
        let line: Value = serde_json::from_str(line).ok()?;
        let payload = &line["payload"];
        match (line["type"].as_str()?, payload["type"].as_str().unwrap_or_default()) {
            (
                "response_item",
                "function_call" | "custom_tool_call" | "local_shell_call" | "tool_search_call",
            ) => goes_on = true,
            ("event_msg", "thread_settings_applied") => {
                let tier = payload["thread_settings"]["service_tier"].as_str();
                price_times = if matches!(tier, Some("fast" | "priority")) { PRIORITY_TIMES } else { 1.0 };
            }
            ("token_usage_record", _) => {
                let usage = Tokens::deserialize(&payload["usage"]).ok()?.into();
                let model = payload["model"].as_str()?.to_owned();
                return Some(Reply { usage, model, price_times, goes_on: std::mem::take(&mut goes_on) });
            }
            _ => {}
        }
        None
    })
}
