//! Claude's `stream-json` output, whose form grok and qwen follow.

mod wire;

use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;

use ddc_core::evidence::{ExitStatus, ToolCall, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use ddc_event::{Observer, Progress};
use ddc_process::{Finished, Reading};
use jiff::Timestamp;
use serde_json::Value;

use crate::claude::Claude;
use crate::cli::{self, Transcript};
use crate::runtime::{Meter, tool_finished, tool_started};
use crate::{tool_names, trouble};
use wire::{Block, Line, Message, Outcome};

/// Where one CLI's stream differs from claude's.
pub trait Dialect {
    /// If not, the count in a reply's line is a placeholder.
    const TELLS_OUTPUT_TOKENS: bool = false;

    fn tool_call(name: &str, input: &Value) -> ToolCall {
        tool_names::call(name, input)
    }

    fn tool_result(text: String, status: ToolStatus) -> (String, ToolStatus) {
        (text, status)
    }

    fn complaint(text: String) -> String {
        text
    }

    fn usage(reported: Usage) -> Usage {
        reported
    }
}

pub struct Stream<D> {
    dialect: PhantomData<D>,
    seen: Seen,
}

impl<D> Default for Stream<D> {
    fn default() -> Self {
        Self { dialect: PhantomData, seen: Seen::default() }
    }
}

#[derive(Default)]
struct Seen {
    /// Qwen says so only when it waits out a rate limit.
    is_retrying: bool,
    /// Tool calls that wait for their results, by id.
    open_calls: HashMap<String, ToolCall>,
    /// Those of subagents that work side by side come in turns.
    counted_messages: HashSet<String>,
    last_text: String,
    meter: Meter,
    api_error: Option<String>,
    resets_at: Option<Timestamp>,
    result: Option<Outcome>,
}

impl<D: Dialect> Transcript for Stream<D> {
    type Line = Line;

    fn read(&mut self, line: Line, observer: &dyn Observer) -> Reading {
        self.seen.is_retrying = matches!(&line, Line::System { subtype, .. } if subtype == "retry");
        match line {
            Line::Assistant { error: Some(error), .. } => self.seen.api_error = Some(error),
            Line::Assistant { message, parent_tool_use_id, .. } => {
                self.count(&message, parent_tool_use_id.is_none(), observer);
                let is_heard =
                    |block: &Block| parent_tool_use_id.is_none() || !matches!(block, Block::Text { .. });
                message
                    .content
                    .into_iter()
                    .filter(is_heard)
                    .for_each(|block| self.read_block(block, observer));
            }
            Line::User { message, tool_result_meta } => {
                for meta in
                    tool_result_meta.iter().filter(|meta| meta["permission_decision"]["decision"] == "reject")
                {
                    self.deny(meta["id"].as_str().unwrap_or_default());
                }
                let results =
                    message.content.into_iter().filter(|block| !matches!(block, Block::Text { .. }));
                results.for_each(|block| self.read_block(block, observer));
            }
            Line::System { subtype, tool_use_id: Some(id), .. } if subtype == "permission_denied" => {
                self.deny(&id);
            }
            Line::System { subtype, error: Some(error), .. } if subtype == "api_retry" => {
                observer.progress(Progress::Action(&format!("claude is retrying after {error}")));
            }
            Line::RateLimitEvent { rate_limit_info: limit } => {
                let end = limit.resets_at.filter(|_| limit.status == "rejected" && !limit.is_using_overage);
                self.seen.resets_at = end.and_then(|second| Timestamp::from_second(second).ok());
            }
            Line::StreamEvent { event } => {
                if let ("message_delta", output_tokens @ Some(_)) =
                    (event["type"].as_str().unwrap_or_default(), event["usage"]["output_tokens"].as_u64())
                {
                    self.seen.meter.usage =
                        self.seen.meter.usage + Usage { output_tokens, ..Usage::default() };
                    observer.progress(self.seen.meter.progress());
                }
            }
            Line::Result(outcome) => {
                self.seen.result = Some(outcome);
                return Reading::Complete;
            }
            Line::System { .. } => {}
        }
        if self.seen.is_retrying { Reading::Retrying } else { Reading::More }
    }

    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure> {
        *meter = self.seen.meter;
        let outcome = self.seen.result.ok_or_else(|| match self.seen.is_retrying {
            true => Failure::new(FailureKind::RateLimited, "it was still waiting to try again"),
            false => trouble::by_last_words(finished),
        })?;
        meter.usage = D::usage(outcome.spent());
        if outcome.is_error {
            let kind = outcome.failure_kind(self.seen.api_error.as_deref());
            let complaint = outcome.error["message"].as_str().map(str::to_owned);
            let said = outcome
                .result
                .into_iter()
                .chain(outcome.errors.into_iter().map(D::complaint))
                .chain(complaint)
                .chain(outcome.terminal_reason);
            let failure = trouble::in_prose(&Vec::from_iter(said).join("; "));
            let kind = kind.unwrap_or(failure.kind);
            let resets_at = self.seen.resets_at.filter(|_| kind == FailureKind::RateLimited);
            return Err(Failure { kind, resets_at, ..failure });
        } else if finished.exit != ExitStatus::SUCCESS {
            return Err(trouble::ended_badly(finished));
        }
        let text = outcome.result.filter(|text| !text.is_empty()).unwrap_or(self.seen.last_text);
        Ok(outcome.structured_output.map_or(text, |output| output.to_string()))
    }
}

/// Tells the sink what a recorded run did, and returns its final reply if it gave one. A run that used up its
/// turns has not failed.
pub fn replay(recording: &str, observer: &dyn Observer) -> Result<Option<String>, Failure> {
    let (mut stream, mut has_spoken) = (Stream::<Claude>::default(), false);
    for (line, number) in recording.lines().zip(1..).filter(|(line, _)| line.trim_start().starts_with('{')) {
        match serde_json::from_str(line) {
            Ok(line) => {
                has_spoken |= matches!(line, Line::Assistant { .. } | Line::Result(_));
                stream.read(line, observer);
            }
            Err(error) if error.is_data() => {}
            Err(_) => {
                return Err(Failure::new(
                    FailureKind::Unreadable,
                    format!("line {number} is not valid JSON"),
                ));
            }
        }
    }
    stream.seen.open_calls.into_iter().for_each(|(id, unanswered)| tool_finished(observer, &id, unanswered));
    match stream.seen.result {
        Some(outcome) if outcome.is_error && outcome.subtype != "error_max_turns" => Err(Failure::new(
            FailureKind::Crashed,
            format!("the recorded run failed: {}", outcome.result.unwrap_or(outcome.subtype)),
        )),
        outcome if has_spoken => Ok(outcome.and_then(|outcome| outcome.result)),
        _ => Err(Failure::new(FailureKind::Unreadable, "it holds no run in claude's stream-json form")),
    }
}

impl<D: Dialect> Stream<D> {
    /// One reply comes as a line for each of its blocks, all with the same usage.
    fn count(&mut self, message: &Message, is_main_agent: bool, observer: &dyn Observer) {
        if is_main_agent {
            self.seen.meter.answered_by.clone_from(&message.model);
        }
        if self.seen.counted_messages.insert(message.id.clone()) {
            let usage = D::usage(message.usage.into());
            let output_tokens = usage.output_tokens.filter(|_| D::TELLS_OUTPUT_TOKENS);
            self.seen.meter.usage = self.seen.meter.usage + Usage { output_tokens, ..usage };
            observer.progress(self.seen.meter.progress());
        }
    }

    fn deny(&mut self, id: &str) {
        self.seen.open_calls.get_mut(id).into_iter().for_each(|call| call.status = ToolStatus::Denied);
    }

    fn read_block(&mut self, block: Block, observer: &dyn Observer) {
        match block {
            Block::Text { text } => {
                observer.progress(Progress::Said(&text));
                self.seen.last_text = text;
            }
            Block::ToolUse { id, name, input }
                if !["StructuredOutput", "structured_output"].contains(&&*name) =>
            {
                let call = D::tool_call(&name, &input);
                if let Some(unanswered) = self.seen.open_calls.remove(&id) {
                    tool_finished(observer, &id, unanswered);
                }
                tool_started(observer, &id, &call);
                self.seen.open_calls.insert(id, call);
            }
            Block::ToolResult { tool_use_id, content, is_error } => {
                let Some(call) = self.seen.open_calls.remove(&tool_use_id) else { return };
                let has_failed = is_error == Some(true) && call.status != ToolStatus::Denied;
                let status = if has_failed { ToolStatus::Failed } else { call.status };
                let (output, status) = D::tool_result(cli::content_text(&content), status);
                observer.progress(Progress::ToolOutput(&output));
                tool_finished(observer, &tool_use_id, call.ended(&output, status));
            }
            Block::ToolUse { .. } | Block::Other => {}
        }
    }
}
