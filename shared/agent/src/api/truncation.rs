//! Telling whether a server gave the model less than the whole prompt.
//!
//! Ollama drops the earliest messages but for the system's, then the start of what is left, and shows it only in
//! its count of tokens. No ratio of bytes to tokens holds for every tokenizer, so a count can only raise a doubt.
//! The same request with a longer task settles it: the count stays the same only if the task does not arrive whole.

use serde_json::Value;

use super::reply;

/// No context is smaller than this. A lower count leaves out a cache, or is made up.
const FEWEST_TOKENS: u64 = 250;
/// Code and prose take three to five bytes a token, so more than this is suspect.
const MOST_BYTES_PER_TOKEN: i128 = 6;
const FEWEST_BYTES_PER_TOKEN: u64 = 3;
/// The number of tokens that a chat template may add or remove between two turns.
const TEMPLATE_TOKENS: i128 = 64;
/// A verdict rests on the whole prompt, so a long one is checked as soon as it is sparser than code usually is.
const USUAL_BYTES_PER_TOKEN: u64 = 4;
/// Smaller contexts are not in use, unless they are powers of two.
const SMALLEST_USUAL_CONTEXT: u64 = 2_000;
/// Contexts, and the halves of them that Ollama cuts to, are mostly multiples of one of these.
const BINARY_STEP: u64 = 1024;
const DECIMAL_STEP: u64 = 500;
const TOLERANCE: u64 = 8;
const PADDING_WORDS: usize = 128;

/// The size of a prompt in the bytes that were sent and in the tokens that the server counted.
#[derive(Debug, Clone, Copy)]
pub struct PromptSize {
    bytes: usize,
    pub tokens: u64,
    is_from_ollama: bool,
}

impl PromptSize {
    /// Measures a prompt. Reasoning is left out, since a chat template may drop it.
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

    /// Whether a prompt that must arrive whole, such as a judge's, is long and has few tokens for its bytes.
    pub fn is_sparse(self) -> bool {
        self.tokens >= SMALLEST_USUAL_CONTEXT && self.tokens < self.bytes as u64 / USUAL_BYTES_PER_TOKEN
    }

    /// Whether the count calls for a check. `earlier` is the last prompt of this conversation that arrived whole.
    pub fn is_doubtful(self, earlier: Option<Self>) -> bool {
        let is_near_multiple = |step: u64| (self.tokens % step + TOLERANCE) % step <= 2 * TOLERANCE;
        // Round numbers are common, so one counts only if the whole text could well have taken more tokens.
        let most_tokens = self.bytes as u64 / FEWEST_BYTES_PER_TOKEN;
        let could_be_cut = (SMALLEST_USUAL_CONTEXT - TOLERANCE..most_tokens).contains(&self.tokens);
        let may_be_a_limit = self.is_from_ollama
            || is_near_multiple(BINARY_STEP)
            || could_be_cut && is_near_multiple(DECIMAL_STEP);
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

    /// Whether the prompt was cut, given the reply to the same request with `padding` after its task.
    pub fn was_cut(self, padded_reply: &Value) -> bool {
        reply::prompt_tokens(padded_reply).is_some_and(|tokens| tokens.abs_diff(self.tokens) <= TOLERANCE)
    }
}

pub fn padding() -> String {
    " x".repeat(PADDING_WORDS)
}
