//! Parsing the output of a CLI with the selectors that the catalog gives for it.

use ddc_core::evidence::{ExitStatus, ToolStatus};
use ddc_core::failure::Failure;
use ddc_event::{Observer, Progress};
use ddc_process::{Finished, StreamState};
use serde_json::Value;

use crate::call::{Meter, tool_finished};
use crate::catalog::spec::{PrintMode, TextSelector};
use crate::cli::output::{OutputParser, content_text, extend_reply};
use crate::{failures, tool_names};

pub struct PrintModeParser {
    mode: &'static PrintMode,
    reply: String,
    error: Option<String>,
    meter: Meter,
}

impl PrintModeParser {
    pub fn new(mode: &'static PrintMode) -> Self {
        Self { mode, reply: String::new(), error: None, meter: Meter::default() }
    }
}

impl OutputParser for PrintModeParser {
    type Line = Value;

    fn read_text(&mut self, line: &str, observer: &dyn Observer) -> StreamState {
        if self.mode.reply.is_some() {
            return serde_json::from_str(line).map_or(StreamState::More, |line| self.read(line, observer));
        }
        observer.progress(Progress::Said(line));
        extend_reply(&mut self.reply, &format!("{line}\n"));
        StreamState::More
    }

    fn read(&mut self, line: Value, observer: &dyn Observer) -> StreamState {
        let selected = |selector: &Option<TextSelector>| select(selector.as_ref()?, &line);
        if let Some(reply) = selected(&self.mode.reply) {
            observer.progress(Progress::Said(&reply));
            self.reply = reply;
        }
        self.error = selected(&self.mode.error).or(self.error.take());
        if let Some(tool) = &self.mode.tool
            && let Some(name) = select(&tool.name, &line)
            && let (pointer, succeeded, failed) = tool.state
            && let Some(state) =
                text_at(&line, pointer).filter(|state| [succeeded, failed].contains(&&**state))
        {
            let output = tool.output.iter().find_map(|pointer| text_at(&line, pointer)).unwrap_or_default();
            let status = if state == succeeded { ToolStatus::Ok } else { ToolStatus::Failed };
            let input = line.pointer(tool.input).unwrap_or(&Value::Null);
            tool_finished(observer, &name, tool_names::call(&name, input).ended(&output, status));
        }
        if let Some([input @ Some(_), output @ Some(_), cached]) =
            self.mode.usage.map(|pointers| pointers.map(|pointer| line.pointer(pointer)?.as_u64()))
        {
            let usage = &mut self.meter.usage;
            (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) = (input, output, cached);
        }
        StreamState::More
    }

    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure> {
        *meter = self.meter;
        match (self.error, self.reply.trim()) {
            (Some(error), _) => Err(failures::from_message(&error)),
            (None, reply) if finished.exit == ExitStatus::SUCCESS && !reply.is_empty() => {
                Ok(reply.to_owned())
            }
            (None, _) => Err(failures::from_stderr(finished)),
        }
    }
}

fn select(selector: &TextSelector, line: &Value) -> Option<String> {
    let holds = |(pointer, value): &(&str, &str)| {
        text_at(line, pointer)
            .is_some_and(|found| value.strip_prefix('!').map_or(found == *value, |other| found != other))
    };
    selector.when.iter().all(holds).then(|| text_at(line, selector.at))?
}

fn text_at(line: &Value, pointer: &str) -> Option<String> {
    let text = match line.pointer(pointer)? {
        Value::Null => return None,
        text @ (Value::String(_) | Value::Array(_)) => content_text(text),
        other => other.to_string(),
    };
    (!text.is_empty()).then_some(text)
}
