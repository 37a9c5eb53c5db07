//! The output of `codex exec --json`. It names neither the model nor the cost.

use std::time::Duration;

use ddc_core::evidence::{ExitStatus, ToolCall, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use ddc_event::{Observer, Progress};
use ddc_process::{Finished, Reading};
use ddc_text::pattern;
use jiff::civil::DateTime;
use jiff::{Timestamp, ZonedDateTime};
use serde::Deserialize;
use serde_json::Value;

use crate::cli::{self, Transcript};
use crate::runtime::{Meter, tool_finished, tool_started};
use crate::trouble;

#[derive(Default)]
pub struct Stream {
    reply: String,
    /// What it is retrying after, until something goes well again.
    trouble: Option<String>,
    ending: Option<Result<Tokens, String>>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Line {
    #[serde(rename = "item.started")]
    Started { item: Numbered },
    #[serde(rename = "item.completed")]
    Completed { item: Numbered },
    #[serde(rename = "error")]
    Trouble(Complaint),
    #[serde(rename = "turn.completed")]
    TurnCompleted {
        #[serde(default)]
        usage: Tokens,
    },
    #[serde(rename = "turn.failed")]
    TurnFailed { error: Complaint },
}

#[derive(Deserialize)]
pub struct Numbered {
    #[serde(default)]
    id: String,
    #[serde(flatten)]
    item: Item,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Item {
    AgentMessage {
        text: String,
    },
    CommandExecution {
        command: String,
        aggregated_output: Option<String>,
        status: String,
    },
    FileChange {
        changes: Vec<ChangedFile>,
        status: String,
    },
    McpToolCall {
        server: String,
        tool: String,
        arguments: Value,
        result: Option<Value>,
        error: Option<Complaint>,
        status: String,
    },
    WebSearch {
        query: String,
    },
}

#[derive(Deserialize)]
pub struct ChangedFile {
    path: String,
}

#[derive(Deserialize)]
pub struct Complaint {
    message: String,
}

#[derive(Default, Deserialize)]
pub struct Tokens {
    /// Includes the cached ones.
    input_tokens: Option<u64>,
    cached_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        Self {
            input_tokens: tokens.input_tokens,
            output_tokens: tokens.output_tokens,
            cache_read_tokens: tokens.cached_input_tokens,
            cache_write_tokens: tokens.cache_write_input_tokens,
            cost_usd: None,
        }
        .with_cache_taken_from_input()
    }
}

impl Transcript for Stream {
    type Line = Line;

    fn read(&mut self, line: Line, observer: &dyn Observer) -> Reading {
        self.trouble = None;
        match line {
            Line::Completed { item: Numbered { item: Item::AgentMessage { text }, .. } } => {
                observer.progress(Progress::Said(&text));
                self.reply = text;
            }
            Line::Completed { item: Numbered { id, item } } => {
                if let Item::CommandExecution { aggregated_output: Some(output), .. } = &item {
                    observer.progress(Progress::ToolOutput(output));
                }
                item.tool_call().into_iter().for_each(|call| tool_finished(observer, &id, call))
            }
            Line::Started { item: Numbered { id, item } } => {
                item.tool_call().iter().for_each(|call| tool_started(observer, &id, call))
            }
            Line::Trouble(trouble) => {
                observer.progress(Progress::Action(&trouble.message));
                self.trouble = Some(trouble.message);
            }
            Line::TurnCompleted { usage } => self.ending = Some(Ok(usage)),
            Line::TurnFailed { error } => self.ending = Some(Err(error.message)),
        }
        match (&self.ending, &self.trouble) {
            (Some(_), _) => Reading::Complete,
            (_, Some(trouble))
                if trouble.starts_with("Reconnecting") && !trouble.contains("stream disconnected") =>
            {
                Reading::Retrying
            }
            _ => Reading::More,
        }
    }

    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure> {
        let ending = self.ending.or(self.trouble.map(Err)).ok_or_else(|| trouble::ended_badly(finished))?;
        let tokens = ending.map_err(|message| classify(&message))?;
        meter.usage = tokens.into();
        if finished.exit == ExitStatus::SUCCESS {
            Ok(self.reply)
        } else {
            Err(trouble::ended_badly(finished))
        }
    }
}

fn classify(message: &str) -> Failure {
    if message.contains(super::login::NOWHERE) {
        return Failure::new(FailureKind::Auth, "the server refused its login; run `codex login`");
    }
    Failure { resets_at: reset_time(message, &ZonedDateTime::now()), ..trouble::in_prose(message) }
}

/// Codex gives the local time, to the minute, and the date only if that is not today's.
pub fn reset_time(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let found = pattern!(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)").captures(message)?;
    let day = found
        .get(1)
        .map_or(now.strftime("%b %-d %Y").to_string(), |day| format!("{} {}", day.as_str(), &found[2]));
    let time = DateTime::strptime("%b %d %Y %I:%M %p", format!("{day} {}", &found[3])).ok()?;
    now.time_zone().to_timestamp(time).ok()?.checked_add(Duration::from_mins(1)).ok()
}

impl Item {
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
                    || cli::content_text(&result.unwrap_or_default()["content"]),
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
