//! Gemini's `stream-json` output.

use std::collections::{BTreeMap, HashMap};

use ddc_core::evidence::{ExitStatus, ToolCall, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use ddc_event::{Observer, Progress};
use ddc_process::{Finished, Reading};
use serde::Deserialize;
use serde_json::Value;

use crate::cli::{self, Transcript};
use crate::runtime::{Meter, tool_finished, tool_started};
use crate::{tool_names, trouble};

const NO_LOGIN: ExitStatus = ExitStatus::Code(41);
const TURNS_USED_UP: ExitStatus = ExitStatus::Code(53);

#[derive(Default)]
pub struct Stream {
    /// What it has said since its last tool call. The result has no text.
    reply: String,
    open_calls: HashMap<String, ToolCall>,
    result: Option<Outcome>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Line {
    Message { role: String, content: String },
    ToolUse { tool_name: String, tool_id: String, parameters: Value },
    ToolResult { tool_id: String, output: Option<String>, error: Option<Complaint> },
    Result(Outcome),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Complaint {
    #[serde(rename = "type")]
    kind: String,
    message: String,
}

#[derive(Deserialize)]
pub struct Outcome {
    status: String,
    error: Option<Complaint>,
    #[serde(default)]
    stats: Stats,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stats {
    /// Without the cached ones.
    input: Option<u64>,
    cached: Option<u64>,
    output_tokens: Option<u64>,
    total_tokens: Option<u64>,
    models: BTreeMap<String, Stats>,
}

impl Transcript for Stream {
    type Line = Line;

    fn read(&mut self, line: Line, observer: &dyn Observer) -> Reading {
        match line {
            Line::Message { role, content } if role == "assistant" => {
                observer.progress(Progress::Said(&content));
                cli::extend_reply(&mut self.reply, &content);
            }
            Line::Message { .. } => {}
            Line::ToolUse { tool_name, tool_id, parameters } => {
                let call = tool_names::call(&tool_name, &parameters);
                tool_started(observer, &tool_id, &call);
                self.open_calls.insert(tool_id, call);
                self.reply.clear();
            }
            Line::ToolResult { tool_id, output, error } => {
                let Some(call) = self.open_calls.remove(&tool_id) else { return Reading::More };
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
            Line::Result(outcome) => {
                self.result = Some(outcome);
                return Reading::Complete;
            }
        }
        Reading::More
    }

    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure> {
        let failure = match self.result {
            Some(Outcome { status, error, stats }) => {
                *meter = stats.into_meter();
                if status == "success" && finished.exit == ExitStatus::SUCCESS {
                    return Ok(self.reply);
                }
                error.map(|error| trouble::in_prose(&error.message))
            }
            None => None,
        };
        let failure = failure.unwrap_or_else(|| trouble::ended_badly(finished));
        let kind = match finished.exit {
            NO_LOGIN => FailureKind::Auth,
            TURNS_USED_UP => FailureKind::LimitReached,
            // An HTTP status modulo 256. 143 is a signal's.
            ExitStatus::Code(code @ 144..=255) => trouble::by_status(code as u16 + 256, &failure.message),
            _ => failure.kind,
        };
        Err(Failure { kind, ..failure })
    }
}

impl Stats {
    /// Thinking is billed as output, and shows only in the total. A small model may have done the routing.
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
