//! What an agent did in one run. A recording holds it in the form of claude's `stream-json`, whatever the runtime was.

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
/// The subtype of the line in which a recording holds the model and the changed files.
const METADATA_EVENT: &str = "duduclaw_eval_synthetic";

/// The text that each changed file was left with, or `None` for one that was removed.
pub type ChangedFiles = BTreeMap<String, Option<RecordedFile>>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordedFile {
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RunTranscript {
    pub answer: String,
    pub texts: Vec<String>,
    pub tool_calls: Vec<ToolCall>,
    /// The model that was asked, as RUNTIME[:MODEL].
    pub model: Option<String>,
    /// It is `None` if the case does not look at files, or if a changed file is not small text.
    pub files: Option<ChangedFiles>,
}

/// Collects the events and the progress of one run.
#[derive(Default)]
pub struct RunRecorder(pub RefCell<RunActivity>);

#[derive(Default)]
pub struct RunActivity {
    pub texts: Vec<String>,
    pub tool_calls: Vec<ToolCall>,
    pub usage: Usage,
    pub is_estimate: bool,
    pub answered_by: Option<String>,
    pub opinion: Option<VerifierOpinion>,
    /// The latest tool's output, which the event that follows it holds only in part.
    whole_output: Option<String>,
    output_bytes: usize,
}

impl Recorder for RunRecorder {
    fn record(&self, event: Event) {
        let mut activity = self.0.borrow_mut();
        match event {
            Event::ToolCall(call) => {
                let output = activity.whole_output.take().unwrap_or(call.output);
                activity.output_bytes += output.len();
                activity.tool_calls.push(ToolCall { output, ..call });
            }
            Event::Input(Input::ModelCall(call)) => {
                (activity.usage, activity.is_estimate) =
                    (activity.usage + call.usage, activity.is_estimate || call.estimated);
                activity.answered_by = call.answered_by;
            }
            Event::Input(Input::Team(TeamInput::RoleTurn(turn))) => {
                activity.opinion = turn.opinion.or(activity.opinion.take())
            }
            _ => {}
        }
    }
}

impl ProgressListener for RunRecorder {
    fn progress(&self, progress: Progress<'_>) {
        let mut activity = self.0.borrow_mut();
        match progress {
            Progress::Said(said) if !said.trim().is_empty() => {
                activity.texts.push(ddc_text::excerpt(said, OUTPUT_BYTES))
            }
            Progress::ToolOutput(output) if activity.output_bytes < ROOM_FOR_OUTPUT => {
                activity.whole_output = Some(ddc_text::excerpt(output, OUTPUT_BYTES))
            }
            _ => {}
        }
    }
}

impl RunRecorder {
    /// Takes what has been collected. If there is no final reply, the last thing that the agent said is its answer.
    pub fn take_transcript(&self, reply: Option<String>) -> RunTranscript {
        let mut activity = self.0.borrow_mut();
        let (mut texts, tool_calls) =
            (std::mem::take(&mut activity.texts), std::mem::take(&mut activity.tool_calls));
        let answer = reply.filter(|reply| !reply.is_empty()).or(texts.last().cloned()).unwrap_or_default();
        if texts.is_empty() && !answer.is_empty() {
            texts.push(ddc_text::excerpt(&answer, OUTPUT_BYTES));
        }
        RunTranscript { answer, texts, tool_calls, model: None, files: None }
    }
}

impl RunTranscript {
    pub fn read(file: &Path) -> Result<Self> {
        let recording = ddc_document::read_file(file, LARGEST_RECORDING)
            .map_err(|error| error.hint("record it with --record"))?;
        let recorder = RunRecorder::default();
        let reply = ddc_agent::replay(&recording, &recorder)
            .map_err(|failure| Error::input(format!("{}: {}", file.display(), failure.message)))?;
        let metadata = recording.lines().filter(|line| line.contains(METADATA_EVENT)).find_map(|line| {
            serde_json::from_str::<Value>(line).ok().filter(|event| event["subtype"] == METADATA_EVENT)
        });
        let field = |name: &str| metadata.as_ref().map(|event| event[name].clone()).unwrap_or_default();
        let transcript = recorder.take_transcript(reply);
        // A recording that has only a result has no blocks of text to count.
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
            [json!({"type": "system", "subtype": METADATA_EVENT, "model": self.model, "files": self.files})]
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
