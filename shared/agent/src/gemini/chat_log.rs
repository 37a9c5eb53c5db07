//! The file in which gemini keeps a chat. It has each reply's usage at once, which its output has only at the end.

use std::collections::HashSet;

use ddc_core::usage::Usage;
use serde_json::Value;

use crate::cli::usage_log::{LineReader, Reply};

/// A reply is written again whenever one of its tool calls moves on.
pub fn reader() -> LineReader {
    let mut counted = HashSet::new();
    Box::new(move |line| {
        let line: Value = serde_json::from_str(line).ok()?;
        let (model, tokens) = (line["model"].as_str()?, &line["tokens"]);
        let goes_on = line["toolCalls"].get(0).is_some();
        if !tokens.is_object() || !counted.insert(line["id"].to_string()) {
            return goes_on.then(|| Reply::going_on(model));
        }
        let reply = Reply::counted(model, tokens, ["input", "output", "cached", ""]);
        // Thinking is billed as output.
        let thinking = Usage { output_tokens: tokens["thoughts"].as_u64(), ..Usage::default() };
        Some(Reply { usage: reply.usage.with_cache_taken_from_input() + thinking, goes_on, ..reply })
    })
}
