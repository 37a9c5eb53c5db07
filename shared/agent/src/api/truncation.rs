//! Telling whether a server gave the model less than the whole prompt.
//!
//! Ollama drops the earliest messages but for the system's, then the start of what is left, and shows it only in
//! its count of tokens. No ratio of bytes to tokens holds for every tokenizer, so a count can only raise a doubt.
//! The same request with a longer task settles it: the count stays the same only if the task does not arrive whole.

use serde_json::Value;

use super::reply;

/// No context is so small. A lower count leaves out a cache, or is made up.
const FEWEST_TOKENS: u64 = 250;
/// Code and prose take three to five.
const MOST_BYTES_PER_TOKEN: i128 = 6;
/// What a template may add or take away between two turns.
const TEMPLATE_TOKENS: i128 = 64;
/// Contexts, and the halves of them that Ollama cuts to, are mostly multiples of this.
const CONTEXT_STEP: u64 = 1024;
const TOLERANCE: u64 = 8;
const PADDING_WORDS: usize = 128;

/// What was sent, and what the server counted.
#[derive(Debug, Clone, Copy)]
pub struct PromptSize {
    bytes: usize,
    pub tokens: u64,
    is_from_ollama: bool,
}

impl PromptSize {
    /// Reasoning is left out, since a template may drop it.
    pub fn of(messages: &[Value], reply: &Value) -> Option<Self> {
        let texts = messages.iter().flat_map(|message| {
            let calls = message["tool_calls"].as_array().into_iter().flatten();
            calls.map(|call| &call["function"]["arguments"]).chain([&message["content"]])
        });
        Some(Self {
            bytes: texts.filter_map(Value::as_str).map(str::len).sum(),
            tokens: reply::prompt_tokens(reply).filter(|tokens| *tokens >= FEWEST_TOKENS)?,
            is_from_ollama: reply["system_fingerprint"] == "fp_ollama",
        })
    }

    /// `earlier` is the last prompt of this conversation that arrived whole.
    pub fn is_doubtful(self, earlier: Option<Self>) -> bool {
        let may_be_a_limit =
            self.is_from_ollama || (self.tokens % CONTEXT_STEP + TOLERANCE) % CONTEXT_STEP <= 2 * TOLERANCE;
        match earlier {
            None => may_be_a_limit || self.missing_tokens() > 0,
            // Some servers report the same count for every request.
            Some(earlier) if earlier.tokens == self.tokens => may_be_a_limit,
            Some(earlier) => self.missing_tokens() - earlier.missing_tokens() > TEMPLATE_TOKENS,
        }
    }

    /// How far the count is below the least that so many bytes should take.
    fn missing_tokens(self) -> i128 {
        self.bytes as i128 / MOST_BYTES_PER_TOKEN - i128::from(self.tokens)
    }

    /// By the reply to the same request with `padding` after its task.
    pub fn was_cut(self, padded_reply: &Value) -> bool {
        reply::prompt_tokens(padded_reply).is_some_and(|tokens| tokens.abs_diff(self.tokens) <= TOLERANCE)
    }
}

pub fn padding() -> String {
    " x".repeat(PADDING_WORDS)
}
