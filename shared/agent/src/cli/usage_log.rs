//! Usage as it accrues, for a CLI that tells it only to the files of its session.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use serde_json::Value;

use crate::runtime::{Call, Meter};

/// Under a cap the CLI must be stopped before its next request, which may follow within some tens of milliseconds.
const INTERVAL_UNDER_A_CAP: Duration = Duration::from_millis(5);
const INTERVAL: Duration = Duration::from_millis(200);

/// One reply of a model.
pub struct Reply {
    pub usage: Usage,
    pub model: String,
    /// By how much its tier of service multiplies the price.
    pub price_times: f64,
    /// It calls a tool, so another request will follow.
    pub goes_on: bool,
}

impl Reply {
    /// From the counts at these places of `tokens`: input, output, cache reads and cache writes.
    pub fn counted(model: &str, tokens: &Value, fields: [&str; 4]) -> Self {
        let [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens] =
            fields.map(|field| tokens[field].as_u64());
        let usage =
            Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd: None };
        Self { usage, model: model.to_owned(), price_times: 1.0, goes_on: false }
    }

    /// For a log that tells of a reply's tool calls only after its usage.
    pub fn going_on(model: &str) -> Self {
        let usage = Usage { input_tokens: Some(0), output_tokens: Some(0), ..Usage::default() };
        Self { usage, model: model.to_owned(), price_times: 1.0, goes_on: true }
    }
}

/// Reads the lines of one file in order.
pub type LineReader = Box<dyn FnMut(&str) -> Option<Reply>>;

/// Every `.jsonl` file below a folder. A subagent has one of its own.
pub struct UsageLog {
    folder: PathBuf,
    new_reader: fn() -> LineReader,
    /// Each with how much of it has been read.
    files: HashMap<PathBuf, (u64, LineReader)>,
    has_unpriced_reply: bool,
    pub meter: Meter,
}

impl UsageLog {
    pub fn new(folder: PathBuf, new_reader: fn() -> LineReader) -> Self {
        Self { folder, new_reader, files: HashMap::new(), has_unpriced_reply: false, meter: Meter::default() }
    }

    /// Completes when the model goes on working past the cap. A final reply is never cut off.
    pub async fn until_overspent(&mut self, call: &Call<'_>) -> Failure {
        loop {
            tokio::time::sleep(if call.share.is_set() { INTERVAL_UNDER_A_CAP } else { INTERVAL }).await;
            if self.read_news(call)
                && let Some(flag) = call.limit.remaining().spent_flag()
            {
                return Failure::new(FailureKind::OverBudget, format!("it was stopped at the cap of {flag}"));
            }
        }
    }

    /// Returns whether another request is to follow what was read.
    pub fn read_news(&mut self, call: &Call<'_>) -> bool {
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
                + Usage { cost_usd: cost.map(|cost| cost * reply.price_times), ..reply.usage };
            self.meter.usage =
                Usage { cost_usd: usage.cost_usd.filter(|_| !self.has_unpriced_reply), ..usage };
            self.meter.answered_by.get_or_insert_with(|| reply.model.clone());
        }
        if !replies.is_empty() {
            call.observer.progress(self.meter.progress());
        }
        replies.iter().any(|reply| reply.goes_on)
    }

    fn new_replies(&mut self, path: &Path) -> Vec<Reply> {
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
