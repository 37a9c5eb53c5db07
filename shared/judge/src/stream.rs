//! Reading cases from a pipe, either as one JSON document or as one case on each line.

use std::io::{BufRead, BufReader, Read};

use ddc_core::{Error, Result};
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::sync::mpsc::{self, Receiver};

use crate::case::Case;

const LARGEST_CASE: usize = 64 << 20;

/// A case, with the number of the line on which it begins.
type NumberedCase = (Option<usize>, Result<Case>);

/// Cases are read on a separate thread, so that a signal is handled while the pipe is silent.
pub struct Cases(Receiver<NumberedCase>);

impl Cases {
    pub fn one(case: Case) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        let _ = sender.try_send((None, Ok(case)));
        Self(receiver)
    }

    pub fn read(source: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        std::thread::spawn(move || {
            split(BufReader::new(source), |line, case| _ = sender.blocking_send((Some(line), case)))
        });
        Self(receiver)
    }

    pub async fn next(&mut self) -> Option<NumberedCase> {
        self.0.recv().await
    }
}

/// A line that is cut off may be the start of a document that runs over several. It is treated as
/// such a document until the document closes or another line holds a whole case.
fn split(mut source: impl BufRead, mut emit: impl FnMut(usize, Result<Case>)) {
    let mut open: Option<(usize, String)> = None;
    for number in 1.. {
        let mut bytes = Vec::new();
        let read = source.by_ref().take(LARGEST_CASE as u64 + 1).read_until(b'\n', &mut bytes);
        let line = ddc_document::decode(&bytes);
        let is_end = !matches!(read, Ok(1..));
        if bytes.len() + open.as_ref().map_or(0, |(_, text)| text.len()) > LARGEST_CASE {
            return emit(number, Err(Error::input("a case may not be over 64 MiB")));
        }
        let is_whole_object = open.is_some()
            && line.trim_start().starts_with('{')
            && serde_json::from_str::<IgnoredAny>(&line).is_ok();
        let follows_one_line =
            open.as_ref().is_some_and(|(start, text)| start + 1 == number && text.contains(':'));
        let starts_anew = is_end || is_whole_object && (follows_one_line || line.contains(r#""task""#));
        if let Some((start, text)) = open.take_if(|_| starts_anew) {
            emit(start, parse(&text));
        }
        if is_end {
            return read.err().into_iter().for_each(|error| emit(number, Err(Error::input(error))));
        } else if open.is_none() && line.trim().is_empty() {
            continue;
        }
        let (start, text) = open.get_or_insert((number, String::new()));
        *text += &line;
        let may_be_whole = *start == number || line.starts_with(['}', ']']);
        if may_be_whole && !serde_json::from_str::<IgnoredAny>(text).is_err_and(|error| error.is_eof()) {
            emit(*start, parse(text));
            open = None;
        }
    }
}

fn parse(text: &str) -> Result<Case> {
    let json: Value = serde_json::from_str(text).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 ", " at ");
        Error::input(format!("the case is not valid JSON: {cause}"))
            .hint(r#"the least is {"task": "...", "result": "..."}"#)
    })?;
    Case::from_json(json)
}
