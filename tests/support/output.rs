//! What a command printed, and assertions on it that show all of it when they fail.

use std::process::{Child, Command};

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;
use serde_json::Value;

pub struct Output {
    raw: std::process::Output,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(raw: std::process::Output) -> Self {
        let [stdout, stderr] =
            [&raw.stdout, &raw.stderr].map(|bytes| String::from_utf8(bytes.clone()).unwrap());
        Self { raw, stdout, stderr }
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn with_stdin(command: Command, input: impl Into<Vec<u8>>) -> Self {
        assert_cmd::Command::from_std(command).write_stdin(input).output().unwrap().into()
    }

    pub fn wait_for(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        self.raw.clone().assert().code(code);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        self.raw.clone().assert().stdout(contains(text));
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        self.raw.clone().assert().stderr(contains(text));
        self
    }

    pub fn documents(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The last JSON line.
    pub fn record(&self) -> Value {
        self.documents().pop().unwrap()
    }

    /// These fields of the last JSON line; `a.b` reaches inside.
    pub fn fields(&self, names: &str) -> Value {
        let record = self.record();
        names.split(' ').map(|name| name.split('.').fold(&record, |value, key| &value[key]).clone()).collect()
    }

    /// The data of each event of this kind.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.documents()
            .into_iter()
            .filter(|event| event["kind"] == kind)
            .map(|mut event| event["data"].take())
            .collect()
    }
}
