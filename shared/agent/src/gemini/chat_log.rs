//! The file in which gemini keeps a chat. It has each reply's usage at once, whereas the output has usage only at the
//! end.

use std::collections::HashSet;

use ddc_core::usage::Usage;
use serde_json::Value;

use crate::cli::usage_log::{LineReader, LoggedReply};
use crate::reported_usage::with_cache_taken_from_input;

/// Counts each reply once, although gemini writes it again whenever one of its tool calls changes state.
pub fn reader() -> LineReader {
    let mut counted = HashSet::new();
    Box::new(move |line| {
        let line: Value = serde_json::from_str(line).ok()?;
        let (model, tokens) = (line["model"].as_str()?, &line["tokens"]);
        let calls_tool = line["toolCalls"].get(0).is_some();
        if !tokens.is_object() || !counted.insert(line["id"].to_string()) {
            return calls_tool.then(|| LoggedReply::calling_tool(model));
        }
        let reply = LoggedReply::counted(model, tokens, ["input", "output", "cached", ""]);
        // Thinking is billed as output.
        let thinking = Usage { output_tokens: tokens["thoughts"].as_u64(), ..Usage::default() };
        Some(LoggedReply { usage: with_cache_taken_from_input(reply.usage) + thinking, calls_tool, ..reply })
    })
}
