//! The output of `codex exec --json`. It names neither the model nor the cost.

use std::time::Duration;

use ddc_core::evidence::{ExitStatus, ToolCall, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use ddc_event::{Observer, Progress};
use ddc_process::{Finished, StreamState};
use ddc_text::pattern;
use jiff::civil::DateTime;
use jiff::{Timestamp, ZonedDateTime};
use serde::Deserialize;
use serde_json::Value;

use crate::call::{Meter, tool_finished, tool_started};
use crate::cli::output::{OutputParser, content_text};
use crate::failures;
use crate::reported_usage::with_cache_taken_from_input;

#[derive(Default)]
pub struct CodexParser {
    reply: String,
    /// The error that codex is retrying after. The next event clears it.
    retry_error: Option<String>,
    ending: Option<Result<CodexTokens, String>>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum CodexEvent {
    #[serde(rename = "item.started")]
    Started { item: ItemWithId },
    #[serde(rename = "item.completed")]
    Completed { item: ItemWithId },
    #[serde(rename = "error")]
    Error(CodexError),
    #[serde(rename = "turn.completed")]
    TurnCompleted {
        #[serde(default)]
        usage: CodexTokens,
    },
    #[serde(rename = "turn.failed")]
    TurnFailed { error: CodexError },
}

#[derive(Deserialize)]
pub struct ItemWithId {
    #[serde(default)]
    id: String,
    #[serde(flatten)]
    item: CodexItem,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum CodexItem {
    AgentMessage {
        text: String,
    },
    CommandExecution {
        command: String,
        aggregated_output: Option<String>,
        status: String,
    },
    FileChange {
        changes: Vec<PatchedFile>,
        status: String,
    },
    McpToolCall {
        server: String,
        tool: String,
        arguments: Value,
        result: Option<Value>,
        error: Option<CodexError>,
        status: String,
    },
    WebSearch {
        query: String,
    },
}

#[derive(Deserialize)]
pub struct PatchedFile {
    path: String,
}

#[derive(Deserialize)]
pub struct CodexError {
    message: String,
}

#[derive(Default, Deserialize)]
pub struct CodexTokens {
    /// This count includes the cached tokens.
    input_tokens: Option<u64>,
    cached_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl From<CodexTokens> for Usage {
    fn from(tokens: CodexTokens) -> Self {
        with_cache_taken_from_input(Self {
            input_tokens: tokens.input_tokens,
            output_tokens: tokens.output_tokens,
            cache_read_tokens: tokens.cached_input_tokens,
            cache_write_tokens: tokens.cache_write_input_tokens,
            cost_usd: None,
        })
    }
}

impl OutputParser for CodexParser {
    type Line = CodexEvent;

    fn read(&mut self, line: CodexEvent, observer: &dyn Observer) -> StreamState {
        self.retry_error = None;
        match line {
            CodexEvent::Completed { item: ItemWithId { item: CodexItem::AgentMessage { text }, .. } } => {
                observer.progress(Progress::Said(&text));
                self.reply = text;
            }
            CodexEvent::Completed { item: ItemWithId { id, item } } => {
                if let CodexItem::CommandExecution { aggregated_output: Some(output), .. } = &item {
                    observer.progress(Progress::ToolOutput(output));
                }
                item.tool_call().into_iter().for_each(|call| tool_finished(observer, &id, call))
            }
            CodexEvent::Started { item: ItemWithId { id, item } } => {
                item.tool_call().iter().for_each(|call| tool_started(observer, &id, call))
            }
            CodexEvent::Error(retry_error) => {
                observer.progress(Progress::Action(&retry_error.message));
                self.retry_error = Some(retry_error.message);
            }
            CodexEvent::TurnCompleted { usage } => self.ending = Some(Ok(usage)),
            CodexEvent::TurnFailed { error } => self.ending = Some(Err(error.message)),
        }
        match (&self.ending, &self.retry_error) {
            (Some(_), _) => StreamState::Complete,
            (_, Some(retry_error))
                if retry_error.starts_with("Reconnecting")
                    && !retry_error.contains("stream disconnected") =>
            {
                StreamState::Retrying
            }
            _ => StreamState::More,
        }
    }

    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure> {
        let ending =
            self.ending.or(self.retry_error.map(Err)).ok_or_else(|| failures::from_exit(finished))?;
        let tokens = ending.map_err(|message| classify(&message))?;
        meter.usage = tokens.into();
        if finished.exit == ExitStatus::SUCCESS { Ok(self.reply) } else { Err(failures::from_exit(finished)) }
    }
}

fn classify(message: &str) -> Failure {
    if message.contains(super::login::DISABLED_REFRESH_URL) {
        return Failure::new(FailureKind::Auth, "the server refused its login; run `codex login`");
    }
    Failure { resets_at: reset_time(message, &ZonedDateTime::now()), ..failures::from_message(message) }
}

/// Finds when a usage limit ends. codex gives the local time to the minute, and the date only if it is not today.
pub fn reset_time(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let found = pattern!(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)").captures(message)?;
    let day = found
        .get(1)
        .map_or(now.strftime("%b %-d %Y").to_string(), |day| format!("{} {}", day.as_str(), &found[2]));
    let time = DateTime::strptime("%b %d %Y %I:%M %p", format!("{day} {}", &found[3])).ok()?;
    now.time_zone().to_timestamp(time).ok()?.checked_add(Duration::from_mins(1)).ok()
}

impl CodexItem {
    fn tool_call(self) -> Option<ToolCall> {
        let (tool, input, output, status) = match self {
            Self::AgentMessage { .. } => return None,
            Self::CommandExecution { command, aggregated_output, status } => {
                let typed = command.split_once(" -lc ").map_or(&*command, |(_, quoted)| quoted);
                let typed = shlex::split(typed)
                    .filter(|words| words.len() == 1)
                    .map_or(typed.to_owned(), |words| words.concat());
                ("shell".to_owned(), typed, aggregated_output.unwrap_or_default(), status)
            }
            Self::FileChange { changes, status } => {
                let paths = Vec::from_iter(changes.into_iter().map(|file| file.path));
                ("apply_patch".to_owned(), paths.join(", "), String::new(), status)
            }
            Self::McpToolCall { server, tool, arguments, result, error, status } => {
                let output = error.map_or_else(
                    || content_text(&result.unwrap_or_default()["content"]),
                    |error| error.message,
                );
                let is_denied = status == "failed" && output.contains("requires approval");
                (
                    format!("mcp__{server}__{tool}"),
                    arguments.to_string(),
                    output,
                    if is_denied { "declined".into() } else { status },
                )
            }
            Self::WebSearch { query } => ("web_search".to_owned(), query, String::new(), String::new()),
        };
        let status = match status.as_str() {
            "failed" => ToolStatus::Failed,
            "declined" => ToolStatus::Denied,
            _ => ToolStatus::Ok,
        };
        Some(ToolCall::new(&tool, &input, &output, status))
    }
}
