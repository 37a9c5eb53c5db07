//! Claude's `stream-json` output, whose form grok and qwen follow.

mod wire;

use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;

use ddc_core::evidence::{ExitStatus, ToolCall, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use ddc_event::{Observer, Progress};
use ddc_process::{Finished, StreamState};
use jiff::Timestamp;
use serde_json::Value;

use crate::call::{Meter, tool_finished, tool_started};
use crate::cli::output::{OutputParser, content_text};
use crate::{failures, tool_names};
use wire::{MessageBlock, StreamJsonEvent, StreamJsonMessage, StreamJsonResult};

/// Where one CLI's stream differs from claude's.
pub trait Dialect {
    /// Whether each reply's line has its real output tokens. If not, the count there is a placeholder.
    const REPORTS_OUTPUT_TOKENS: bool = false;

    fn tool_call(name: &str, input: &Value) -> ToolCall {
        tool_names::call(name, input)
    }

    fn tool_result(text: String, status: ToolStatus) -> (String, ToolStatus) {
        (text, status)
    }

    fn error_message(text: String) -> String {
        text
    }

    fn usage(reported: Usage) -> Usage {
        reported
    }
}

pub struct ClaudeDialect;

impl Dialect for ClaudeDialect {}

pub struct StreamJsonParser<D> {
    dialect: PhantomData<D>,
    state: ParserState,
}

impl<D> Default for StreamJsonParser<D> {
    fn default() -> Self {
        Self { dialect: PhantomData, state: ParserState::default() }
    }
}

#[derive(Default)]
struct ParserState {
    /// Whether the CLI is waiting to try again. qwen reports that only when it waits out a rate limit.
    is_retrying: bool,
    /// Tool calls that wait for their results, by id.
    open_calls: HashMap<String, ToolCall>,
    /// The ids of the messages whose usage has been counted. The lines of concurrent subagents are interleaved.
    counted_messages: HashSet<String>,
    last_text: String,
    meter: Meter,
    api_error: Option<String>,
    resets_at: Option<Timestamp>,
    result: Option<StreamJsonResult>,
}

impl<D: Dialect> OutputParser for StreamJsonParser<D> {
    type Line = StreamJsonEvent;

    fn read(&mut self, line: StreamJsonEvent, observer: &dyn Observer) -> StreamState {
        self.state.is_retrying =
            matches!(&line, StreamJsonEvent::System { subtype, .. } if subtype == "retry");
        match line {
            StreamJsonEvent::Assistant { error: Some(error), .. } => self.state.api_error = Some(error),
            StreamJsonEvent::Assistant { message, parent_tool_use_id, .. } => {
                self.count(&message, parent_tool_use_id.is_none(), observer);
                let is_reported = |block: &MessageBlock| {
                    parent_tool_use_id.is_none() || !matches!(block, MessageBlock::Text { .. })
                };
                message
                    .content
                    .into_iter()
                    .filter(is_reported)
                    .for_each(|block| self.read_block(block, observer));
            }
            StreamJsonEvent::User { message, tool_result_meta } => {
                for meta in
                    tool_result_meta.iter().filter(|meta| meta["permission_decision"]["decision"] == "reject")
                {
                    self.deny(meta["id"].as_str().unwrap_or_default());
                }
                let results =
                    message.content.into_iter().filter(|block| !matches!(block, MessageBlock::Text { .. }));
                results.for_each(|block| self.read_block(block, observer));
            }
            StreamJsonEvent::System { subtype, tool_use_id: Some(id), .. }
                if subtype == "permission_denied" =>
            {
                self.deny(&id);
            }
            StreamJsonEvent::System { subtype, error: Some(error), .. } if subtype == "api_retry" => {
                observer.progress(Progress::Action(&format!("claude is retrying after {error}")));
            }
            StreamJsonEvent::RateLimitEvent { rate_limit_info: limit } => {
                let end = limit.resets_at.filter(|_| limit.status == "rejected" && !limit.is_using_overage);
                self.state.resets_at = end.and_then(|second| Timestamp::from_second(second).ok());
            }
            StreamJsonEvent::StreamEvent { event } => {
                if let ("message_delta", output_tokens @ Some(_)) =
                    (event["type"].as_str().unwrap_or_default(), event["usage"]["output_tokens"].as_u64())
                {
                    self.state.meter.usage =
                        self.state.meter.usage + Usage { output_tokens, ..Usage::default() };
                    observer.progress(self.state.meter.progress());
                }
            }
            StreamJsonEvent::Result(outcome) => {
                self.state.result = Some(outcome);
                return StreamState::Complete;
            }
            StreamJsonEvent::System { .. } => {}
        }
        if self.state.is_retrying { StreamState::Retrying } else { StreamState::More }
    }

    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure> {
        *meter = self.state.meter;
        let outcome = self.state.result.ok_or_else(|| match self.state.is_retrying {
            true => Failure::new(FailureKind::RateLimited, "it was still waiting to try again"),
            false => failures::from_stderr(finished),
        })?;
        meter.usage = D::usage(outcome.spent());
        if outcome.is_error {
            let kind = outcome.failure_kind(self.state.api_error.as_deref());
            let error_message = outcome.error["message"].as_str().map(str::to_owned);
            let said = outcome
                .result
                .into_iter()
                .chain(outcome.errors.into_iter().map(D::error_message))
                .chain(error_message)
                .chain(outcome.terminal_reason);
            let failure = failures::from_message(&Vec::from_iter(said).join("; "));
            let kind = kind.unwrap_or(failure.kind);
            let resets_at = self.state.resets_at.filter(|_| kind == FailureKind::RateLimited);
            return Err(Failure { kind, resets_at, ..failure });
        } else if finished.exit != ExitStatus::SUCCESS {
            return Err(failures::from_exit(finished));
        }
        let text = outcome.result.filter(|text| !text.is_empty()).unwrap_or(self.state.last_text);
        Ok(outcome.structured_output.map_or(text, |output| output.to_string()))
    }
}

/// Reports to the observer what a recorded run did, and returns its final reply if it gave one. A run that used up its
/// turns has not failed.
pub fn replay(recording: &str, observer: &dyn Observer) -> Result<Option<String>, Failure> {
    let (mut stream, mut has_run_event) = (StreamJsonParser::<ClaudeDialect>::default(), false);
    for (line, number) in recording.lines().zip(1..).filter(|(line, _)| line.trim_start().starts_with('{')) {
        match serde_json::from_str(line) {
            Ok(line) => {
                has_run_event |=
                    matches!(line, StreamJsonEvent::Assistant { .. } | StreamJsonEvent::Result(_));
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
    stream.state.open_calls.into_iter().for_each(|(id, unanswered)| tool_finished(observer, &id, unanswered));
    match stream.state.result {
        Some(outcome) if outcome.is_error && outcome.subtype != "error_max_turns" => Err(Failure::new(
            FailureKind::Crashed,
            format!("the recorded run failed: {}", outcome.result.unwrap_or(outcome.subtype)),
        )),
        outcome if has_run_event => Ok(outcome.and_then(|outcome| outcome.result)),
        _ => Err(Failure::new(FailureKind::Unreadable, "it holds no run in claude's stream-json form")),
    }
}

impl<D: Dialect> StreamJsonParser<D> {
    /// Counts a reply's usage once, although the reply comes as one line for each block, all with the same usage.
    fn count(&mut self, message: &StreamJsonMessage, is_main_agent: bool, observer: &dyn Observer) {
        if is_main_agent {
            self.state.meter.answered_by.clone_from(&message.model);
        }
        if self.state.counted_messages.insert(message.id.clone()) {
            let usage = D::usage(message.usage.into());
            let output_tokens = usage.output_tokens.filter(|_| D::REPORTS_OUTPUT_TOKENS);
            self.state.meter.usage = self.state.meter.usage + Usage { output_tokens, ..usage };
            observer.progress(self.state.meter.progress());
        }
    }

    fn deny(&mut self, id: &str) {
        self.state.open_calls.get_mut(id).into_iter().for_each(|call| call.status = ToolStatus::Denied);
    }

    fn read_block(&mut self, block: MessageBlock, observer: &dyn Observer) {
        match block {
            MessageBlock::Text { text } => {
                observer.progress(Progress::Said(&text));
                self.state.last_text = text;
            }
            MessageBlock::ToolUse { id, name, input }
                if !["StructuredOutput", "structured_output"].contains(&&*name) =>
            {
                let call = D::tool_call(&name, &input);
                if let Some(unanswered) = self.state.open_calls.remove(&id) {
                    tool_finished(observer, &id, unanswered);
                }
                tool_started(observer, &id, &call);
                self.state.open_calls.insert(id, call);
            }
            MessageBlock::ToolResult { tool_use_id, content, is_error } => {
                let Some(call) = self.state.open_calls.remove(&tool_use_id) else { return };
                let has_failed = is_error == Some(true) && call.status != ToolStatus::Denied;
                let status = if has_failed { ToolStatus::Failed } else { call.status };
                let (output, status) = D::tool_result(content_text(&content), status);
                observer.progress(Progress::ToolOutput(&output));
                tool_finished(observer, &tool_use_id, call.ended(&output, status));
            }
            MessageBlock::ToolUse { .. } | MessageBlock::Other => {}
        }
    }
}
