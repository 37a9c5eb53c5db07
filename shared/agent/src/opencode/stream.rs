//! The output of `opencode run --format json`. It has no result: a finished run's last step says `stop`.

use ddc_core::evidence::{ExitStatus, ToolCall, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use ddc_event::{Observer, Progress};
use ddc_process::{Finished, StreamState};
use serde::Deserialize;
use serde_json::Value;

use crate::call::{Meter, tool_finished, tool_started};
use crate::cli::output::OutputParser;
use crate::reported_usage::is_credible_cost;
use crate::{failures, tool_names};

#[derive(Default)]
pub struct OpencodeParser {
    reply: String,
    last_reason: String,
    meter: Meter,
    failure: Option<Failure>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OpencodeEvent {
    StepStart,
    Text { part: TextPart },
    ToolUse { part: ToolPart },
    StepFinish { part: StepPart },
    Error { error: OpencodeError },
}

#[derive(Deserialize)]
pub struct TextPart {
    text: String,
}

#[derive(Deserialize)]
pub struct ToolPart {
    tool: String,
    state: ToolState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolState {
    input: Value,
    output: String,
    error: Option<String>,
    metadata: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StepPart {
    reason: String,
    tokens: Value,
    cost: Option<f64>,
}

#[derive(Deserialize)]
pub struct OpencodeError {
    name: String,
    #[serde(default)]
    data: Value,
}

impl OutputParser for OpencodeParser {
    type Line = OpencodeEvent;

    fn read(&mut self, line: OpencodeEvent, observer: &dyn Observer) -> StreamState {
        match line {
            OpencodeEvent::StepStart => self.last_reason.clear(),
            OpencodeEvent::Text { part } => {
                observer.progress(Progress::Said(&part.text));
                self.reply = part.text;
            }
            OpencodeEvent::ToolUse { part } => {
                let call = part.into_call();
                let id = call.summary();
                tool_started(observer, &id, &call);
                observer.progress(Progress::ToolOutput(&call.output));
                tool_finished(observer, &id, call);
            }
            OpencodeEvent::StepFinish { part } => {
                self.meter.usage = self.meter.usage + part.usage();
                observer.progress(self.meter.progress());
                self.last_reason = part.reason;
            }
            OpencodeEvent::Error { error } => self.failure = Some(error.into_failure()),
        }
        StreamState::More
    }

    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure> {
        *meter = self.meter;
        match (finished.exit, self.last_reason.as_str()) {
            (ExitStatus::SUCCESS, "stop") => Ok(self.reply),
            (ExitStatus::SUCCESS, "length") => {
                Err(Failure::new(FailureKind::LimitReached, "the reply was cut off at its length"))
            }
            _ => Err(self.failure.unwrap_or_else(|| failures::from_exit(finished))),
        }
    }
}

impl ToolPart {
    fn into_call(self) -> ToolCall {
        let ToolState { input, output, error, metadata } = self.state;
        // opencode reports a call to a tool that it does not have under the name `invalid`.
        if let Some(wanted) = input["tool"].as_str().filter(|_| self.tool == "invalid") {
            let status =
                if output.contains("unavailable tool") { ToolStatus::Denied } else { ToolStatus::Failed };
            return tool_names::call(wanted, &Value::Null).ended(&output, status);
        }
        let status = match &error {
            Some(error) if error.contains("rejected permission") => ToolStatus::Denied,
            Some(_) => ToolStatus::Failed,
            None if metadata.get("exit").is_some_and(|exit| exit != 0) => ToolStatus::Failed,
            None => ToolStatus::Ok,
        };
        tool_names::call(&self.tool, &input).ended(&error.unwrap_or(output), status)
    }
}

impl StepPart {
    /// opencode reports a cost of zero for a model that it has no price for.
    fn usage(&self) -> Usage {
        let count = |place| self.tokens.pointer(place).and_then(Value::as_u64);
        Usage {
            input_tokens: count("/input"),
            output_tokens: count("/output")
                .map(|output| output.saturating_add(count("/reasoning").unwrap_or(0))),
            cache_read_tokens: count("/cache/read"),
            cache_write_tokens: count("/cache/write"),
            cost_usd: self.cost.filter(|cost| *cost > 0.0 && is_credible_cost(cost)),
        }
    }
}

impl OpencodeError {
    fn into_failure(self) -> Failure {
        let message = self.data["message"].as_str().unwrap_or(&self.name);
        let status = self.data["statusCode"].as_u64().and_then(|status| u16::try_from(status).ok());
        let kind = match (self.name.as_str(), status) {
            ("ContextOverflowError", _) => FailureKind::ContextOverflow,
            ("ProviderAuthError", _) => FailureKind::Auth,
            (_, Some(status)) => failures::kind_of_status(status, &self.data.to_string()),
            ("APIError", None) => FailureKind::Unavailable,
            ("UnknownError", _) => {
                let guess = "It says no more of a model that it does not know, or has no login for: see `opencode models`.";
                return Failure::new(FailureKind::Crashed, format!("{message} {guess}"));
            }
            _ => FailureKind::Crashed,
        };
        Failure::new(kind, message)
    }
}
