//! Gemini's `stream-json` output.

use std::collections::{BTreeMap, HashMap};

use ddc_core::evidence::{ExitStatus, ToolCall, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use ddc_event::{Observer, Progress};
use ddc_process::{Finished, StreamState};
use serde::Deserialize;
use serde_json::Value;

use crate::call::{Meter, tool_finished, tool_started};
use crate::cli::output::{OutputParser, extend_reply};
use crate::{failures, tool_names};

const NO_LOGIN: ExitStatus = ExitStatus::Code(41);
const TURNS_USED_UP: ExitStatus = ExitStatus::Code(53);

#[derive(Default)]
pub struct GeminiParser {
    /// What gemini has said since its last tool call. Its result event has no text.
    reply: String,
    open_calls: HashMap<String, ToolCall>,
    result: Option<GeminiResult>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum GeminiEvent {
    Message { role: String, content: String },
    ToolUse { tool_name: String, tool_id: String, parameters: Value },
    ToolResult { tool_id: String, output: Option<String>, error: Option<GeminiError> },
    Result(GeminiResult),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GeminiError {
    #[serde(rename = "type")]
    kind: String,
    message: String,
}

#[derive(Deserialize)]
pub struct GeminiResult {
    status: String,
    error: Option<GeminiError>,
    #[serde(default)]
    stats: GeminiStats,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GeminiStats {
    /// This count leaves out the cached tokens.
    input: Option<u64>,
    cached: Option<u64>,
    output_tokens: Option<u64>,
    total_tokens: Option<u64>,
    models: BTreeMap<String, GeminiStats>,
}

impl OutputParser for GeminiParser {
    type Line = GeminiEvent;

    fn read(&mut self, line: GeminiEvent, observer: &dyn Observer) -> StreamState {
        match line {
            GeminiEvent::Message { role, content } if role == "assistant" => {
                observer.progress(Progress::Said(&content));
                extend_reply(&mut self.reply, &content);
            }
            GeminiEvent::Message { .. } => {}
            GeminiEvent::ToolUse { tool_name, tool_id, parameters } => {
                let call = tool_names::call(&tool_name, &parameters);
                tool_started(observer, &tool_id, &call);
                self.open_calls.insert(tool_id, call);
                self.reply.clear();
            }
            GeminiEvent::ToolResult { tool_id, output, error } => {
                let Some(call) = self.open_calls.remove(&tool_id) else { return StreamState::More };
                let status = match error.as_ref().map(|error| error.kind.as_str()) {
                    Some("tool_not_registered" | "policy_violation") => ToolStatus::Denied,
                    Some(_) => ToolStatus::Failed,
                    None if call.is_command() => ToolStatus::Ran,
                    None => ToolStatus::Ok,
                };
                let output = output.or(error.map(|error| error.message)).unwrap_or_default();
                observer.progress(Progress::ToolOutput(&output));
                tool_finished(observer, &tool_id, call.ended(&output, status));
            }
            GeminiEvent::Result(outcome) => {
                self.result = Some(outcome);
                return StreamState::Complete;
            }
        }
        StreamState::More
    }

    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure> {
        let failure = match self.result {
            Some(GeminiResult { status, error, stats }) => {
                *meter = stats.into_meter();
                if status == "success" && finished.exit == ExitStatus::SUCCESS {
                    return Ok(self.reply);
                }
                error.map(|error| failures::from_message(&error.message))
            }
            None => None,
        };
        let failure = failure.unwrap_or_else(|| failures::from_exit(finished));
        let kind = match finished.exit {
            NO_LOGIN => FailureKind::Auth,
            TURNS_USED_UP => FailureKind::LimitReached,
            // gemini exits with the HTTP status modulo 256. 143 is left out, since it stands for SIGTERM.
            ExitStatus::Code(code @ 144..=255) => {
                failures::kind_of_status(code as u16 + 256, &failure.message)
            }
            _ => failure.kind,
        };
        Err(Failure { kind, ..failure })
    }
}

impl GeminiStats {
    /// Thinking is billed as output, and shows only in the total. A small model may have done the routing, so the
    /// busiest other model counts as the one that answered.
    fn into_meter(self) -> Meter {
        let read = self.input.unwrap_or(0).saturating_add(self.cached.unwrap_or(0));
        let output_tokens = self.total_tokens.map(|total| total.saturating_sub(read)).max(self.output_tokens);
        let busiest = self
            .models
            .into_iter()
            .max_by_key(|(model, stats)| (!model.contains("-lite"), stats.total_tokens));
        Meter {
            usage: Usage {
                input_tokens: self.input,
                cache_read_tokens: self.cached,
                output_tokens,
                ..Usage::default()
            },
            answered_by: busiest.filter(|(_, stats)| stats.total_tokens > Some(0)).map(|(model, _)| model),
        }
    }
}
