//! What an agent did in one run. On the disk it is in the form of claude's `stream-json`, whatever the runtime was.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use ddc_core::evidence::ToolCall;
use ddc_core::goal::Input;
use ddc_core::team::{TeamInput, VerifierOpinion};
use ddc_core::usage::Usage;
use ddc_core::{Error, Result};
use ddc_event::{Event, Progress, ProgressListener, Recorder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const LARGEST_RECORDING: u64 = 256 << 20;
const OUTPUT_BYTES: usize = 64 << 10;
/// Past this much of tools' output in one run, only excerpts are kept.
const ROOM_FOR_OUTPUT: usize = 2 << 20;
const OWN_EVENT: &str = "duduclaw_eval_synthetic";

/// The text that each changed file was left with, or `None` for one that was removed.
pub type Files = BTreeMap<String, Option<File>>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct File {
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Transcript {
    pub answer: String,
    pub texts: Vec<String>,
    pub tool_calls: Vec<ToolCall>,
    /// Who was asked, as RUNTIME[:MODEL].
    pub model: Option<String>,
    /// `None` if they were not looked at, or if one is not text.
    pub files: Option<Files>,
}

/// The sink of one run.
#[derive(Default)]
pub struct Listener(pub RefCell<Heard>);

#[derive(Default)]
pub struct Heard {
    pub texts: Vec<String>,
    pub tool_calls: Vec<ToolCall>,
    pub usage: Usage,
    pub is_estimate: bool,
    pub answered_by: Option<String>,
    pub opinion: Option<VerifierOpinion>,
    whole_output: Option<String>,
    output_bytes: usize,
}

impl Recorder for Listener {
    fn record(&self, event: Event) {
        let mut heard = self.0.borrow_mut();
        match event {
            Event::ToolCall(call) => {
                let output = heard.whole_output.take().unwrap_or(call.output);
                heard.output_bytes += output.len();
                heard.tool_calls.push(ToolCall { output, ..call });
            }
            Event::Input(Input::ModelCall(call)) => {
                (heard.usage, heard.is_estimate) =
                    (heard.usage + call.usage, heard.is_estimate || call.estimated);
                heard.answered_by = call.answered_by;
            }
            Event::Input(Input::Team(TeamInput::RoleTurn(turn))) => {
                heard.opinion = turn.opinion.or(heard.opinion.take())
            }
            _ => {}
        }
    }
}

impl ProgressListener for Listener {
    fn progress(&self, progress: Progress<'_>) {
        let mut heard = self.0.borrow_mut();
        match progress {
            Progress::Said(said) if !said.trim().is_empty() => {
                heard.texts.push(ddc_text::excerpt(said, OUTPUT_BYTES))
            }
            Progress::ToolOutput(output) if heard.output_bytes < ROOM_FOR_OUTPUT => {
                heard.whole_output = Some(ddc_text::excerpt(output, OUTPUT_BYTES))
            }
            _ => {}
        }
    }
}

impl Listener {
    /// With no final reply, the last thing that the agent said is its answer.
    pub fn transcript(&self, reply: Option<String>) -> Transcript {
        let mut heard = self.0.borrow_mut();
        let (mut texts, tool_calls) =
            (std::mem::take(&mut heard.texts), std::mem::take(&mut heard.tool_calls));
        let answer = reply.filter(|reply| !reply.is_empty()).or(texts.last().cloned()).unwrap_or_default();
        if texts.is_empty() && !answer.is_empty() {
            texts.push(ddc_text::excerpt(&answer, OUTPUT_BYTES));
        }
        Transcript { answer, texts, tool_calls, model: None, files: None }
    }
}

impl Transcript {
    pub fn read(file: &Path) -> Result<Self> {
        let recording = ddc_document::read_file(file, LARGEST_RECORDING)
            .map_err(|error| error.hint("record it with --record"))?;
        let listener = Listener::default();
        let reply = ddc_agent::replay(&recording, &listener)
            .map_err(|failure| Error::input(format!("{}: {}", file.display(), failure.message)))?;
        let own = recording.lines().filter(|line| line.contains(OWN_EVENT)).find_map(|line| {
            serde_json::from_str::<Value>(line).ok().filter(|event| event["subtype"] == OWN_EVENT)
        });
        let field = |name: &str| own.as_ref().map(|event| event[name].clone()).unwrap_or_default();
        let transcript = listener.transcript(reply);
        // A result that stands alone is not a block of text.
        let texts = if recording.contains("\"assistant\"") { transcript.texts } else { vec![] };
        Ok(Self {
            model: field("model").as_str().map(str::to_owned),
            files: serde_json::from_value(field("files")).unwrap_or_default(),
            texts,
            ..transcript
        })
    }

    pub fn to_recording(&self) -> String {
        let message = |author: &str, block: Value| json!({"type": author, "message": {"content": [block]}});
        let call = |(number, call): (usize, &ToolCall)| {
            let id = format!("call_{number}");
            [
                message(
                    "assistant",
                    json!({"type": "tool_use", "id": id, "name": call.tool, "input": {"command": call.input}}),
                ),
                message(
                    "user",
                    json!({"type": "tool_result", "tool_use_id": id, "content": call.output, "is_error": !call.succeeded()}),
                ),
            ]
        };
        let events =
            [json!({"type": "system", "subtype": OWN_EVENT, "model": self.model, "files": self.files})]
                .into_iter()
                .chain(self.tool_calls.iter().enumerate().flat_map(call))
                .chain(
                    self.texts.iter().map(|text| message("assistant", json!({"type": "text", "text": text}))),
                )
                .chain([
                    json!({"type": "result", "subtype": "success", "is_error": false, "result": self.answer}),
                ]);
        events.map(|event| format!("{}\n", ddc_redact::masked_json(&event))).collect()
    }
}
