//! The file in which codex keeps a session. It has each reply's usage at once, whereas the output has usage only at the
//! end.

use serde::Deserialize;
use serde_json::Value;

use super::stream::CodexTokens;
use crate::cli::usage_log::{LineReader, LoggedReply};

/// How many times the standard price the tier `priority` costs.
const PRIORITY_PRICE_FACTOR: f64 = 2.0;

pub fn reader() -> LineReader {
    let (mut calls_tool, mut price_factor) = (false, 1.0);
    Box::new(move |line| {
        let line: Value = serde_json::from_str(line).ok()?;
        let payload = &line["payload"];
        match (line["type"].as_str()?, payload["type"].as_str().unwrap_or_default()) {
            (
                "response_item",
                "function_call" | "custom_tool_call" | "local_shell_call" | "tool_search_call",
            ) => calls_tool = true,
            ("event_msg", "thread_settings_applied") => {
                let tier = payload["thread_settings"]["service_tier"].as_str();
                price_factor =
                    if matches!(tier, Some("fast" | "priority")) { PRIORITY_PRICE_FACTOR } else { 1.0 };
            }
            ("token_usage_record", _) => {
                let usage = CodexTokens::deserialize(&payload["usage"]).ok()?.into();
                let model = payload["model"].as_str()?.to_owned();
                return Some(LoggedReply {
                    usage,
                    model,
                    price_factor,
                    calls_tool: std::mem::take(&mut calls_tool),
                });
            }
            _ => {}
        }
        None
    })
}
