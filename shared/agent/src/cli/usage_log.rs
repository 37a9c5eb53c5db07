//! Reading usage as it accrues, for a CLI that writes it only to its session files.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use serde_json::Value;

use crate::call::{CallContext, Meter};

/// Under a cap the CLI must be stopped before its next request, which may follow within some tens of milliseconds.
const INTERVAL_UNDER_A_CAP: Duration = Duration::from_millis(5);
const INTERVAL: Duration = Duration::from_millis(200);

/// One reply of a model, as the log describes it.
pub struct LoggedReply {
    pub usage: Usage,
    pub model: String,
    /// The factor by which the reply's service tier multiplies the price.
    pub price_factor: f64,
    /// Whether the reply calls a tool, in which case another request will follow.
    pub calls_tool: bool,
}

impl LoggedReply {
    /// Reads the counts from these fields of `tokens`: input, output, cache reads and cache writes.
    pub fn counted(model: &str, tokens: &Value, fields: [&str; 4]) -> Self {
        let [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens] =
            fields.map(|field| tokens[field].as_u64());
        let usage =
            Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd: None };
        Self { usage, model: model.to_owned(), price_factor: 1.0, calls_tool: false }
    }

    /// An entry with no usage, for a log that lists a reply's tool calls only after its usage.
    pub fn calling_tool(model: &str) -> Self {
        let usage = Usage { input_tokens: Some(0), output_tokens: Some(0), ..Usage::default() };
        Self { usage, model: model.to_owned(), price_factor: 1.0, calls_tool: true }
    }
}

/// Reads the lines of one file in order.
pub type LineReader = Box<dyn FnMut(&str) -> Option<LoggedReply>>;

/// Follows every `.jsonl` file below a folder, since each subagent has a file of its own.
pub struct UsageLog {
    folder: PathBuf,
    new_reader: fn() -> LineReader,
    /// Each file's reader, with the number of bytes that have been read.
    files: HashMap<PathBuf, (u64, LineReader)>,
    has_unpriced_reply: bool,
    pub meter: Meter,
}

impl UsageLog {
    pub fn new(folder: PathBuf, new_reader: fn() -> LineReader) -> Self {
        Self { folder, new_reader, files: HashMap::new(), has_unpriced_reply: false, meter: Meter::default() }
    }

    /// Completes when the model goes on working past the cap. A final reply is never cut off.
    pub async fn until_overspent(&mut self, call: &CallContext<'_>) -> Failure {
        loop {
            tokio::time::sleep(if call.share.is_set() { INTERVAL_UNDER_A_CAP } else { INTERVAL }).await;
            if self.read_new_replies(call)
                && let Some(flag) = call.limit.remaining().spent_flag()
            {
                return Failure::new(FailureKind::OverBudget, format!("it was stopped at the cap of {flag}"));
            }
        }
    }

    /// Adds up the replies that were logged since the last look. Returns whether another request will follow them.
    pub fn read_new_replies(&mut self, call: &CallContext<'_>) -> bool {
        let walk = ignore::WalkBuilder::new(&self.folder).standard_filters(false).build().flatten();
        let files = walk.filter(|entry| {
            entry.file_type().is_some_and(|kind| kind.is_file())
                && entry.path().extension().is_some_and(|extension| extension == "jsonl")
        });
        let replies = Vec::from_iter(files.flat_map(|file| self.new_replies(file.path())));
        for reply in &replies {
            let cost = call.prices.cost_of_request(&reply.model, &reply.usage);
            self.has_unpriced_reply |= cost.is_none();
            let usage = self.meter.usage
                + Usage { cost_usd: cost.map(|cost| cost * reply.price_factor), ..reply.usage };
            self.meter.usage =
                Usage { cost_usd: usage.cost_usd.filter(|_| !self.has_unpriced_reply), ..usage };
            self.meter.answered_by.get_or_insert_with(|| reply.model.clone());
        }
        if !replies.is_empty() {
            call.observer.progress(self.meter.progress());
        }
        replies.iter().any(|reply| reply.calls_tool)
    }

    fn new_replies(&mut self, path: &Path) -> Vec<LoggedReply> {
        let (position, read) = self.files.entry(path.to_owned()).or_insert_with(|| (0, (self.new_reader)()));
        let opened =
            File::open(path).and_then(|mut file| file.seek(SeekFrom::Start(*position)).map(|_| file));
        let (Ok(mut file), mut replies, mut line) = (opened.map(BufReader::new), Vec::new(), Vec::new())
        else {
            return vec![];
        };
        while file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            *position += line.len() as u64;
            replies.extend(read(&String::from_utf8_lossy(&line)));
            line.clear();
        }
        replies
    }
}
