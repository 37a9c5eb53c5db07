//! Parsing what a CLI prints during a call.

use ddc_core::failure::Failure;
use ddc_event::Observer;
use ddc_process::{Finished, StreamState};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::call::Meter;

const LONGEST_REPLY: usize = 1 << 20;

/// Parses the lines that one CLI prints during a call.
pub trait OutputParser {
    type Line: DeserializeOwned;

    fn read(&mut self, line: Self::Line, observer: &dyn Observer) -> StreamState;

    /// Returns the reply. A call has succeeded only if it exits with 0 and its final event is no error, since either
    /// sign alone can mislead.
    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure>;

    /// Skips a line that does not parse, since CLIs print warnings among their events and gain new events with every
    /// release.
    fn read_text(&mut self, line: &str, observer: &dyn Observer) -> StreamState {
        serde_json::from_str(line).map_or(StreamState::More, |line| self.read(line, observer))
    }
}

/// The text of a tool's result, which is a string or a list of blocks.
pub fn content_text(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    Vec::from_iter(content.as_str().into_iter().chain(blocks)).join("\n")
}

/// Appends a piece of a streamed reply. If the reply grows too long, only its end is kept.
pub fn extend_reply(reply: &mut String, piece: &str) {
    reply.push_str(piece);
    if reply.len() > 2 * LONGEST_REPLY {
        reply.drain(..reply.floor_char_boundary(reply.len() - LONGEST_REPLY));
    }
}
