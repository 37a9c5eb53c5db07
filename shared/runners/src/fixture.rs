//! A scratch project, and a short form of a run for tests to compare.

use crate::reporting::Reporting;
use crate::request::{ReportRequest, Selection};
use crate::run::{TestOutcome, TestRun};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

pub struct TinyProject {
    pub dir: PathBuf,
    _root: TempDir,
}

pub struct FixtureRun {
    pub run: Option<TestRun>,
    pub output: String,
    pub code: Option<i32>,
}

impl TinyProject {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let root = TempDir::with_prefix("project").unwrap();
        let project = Self { dir: root.path().canonicalize().unwrap(), _root: root };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.dir.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// The command that would be taken if every program were installed.
    pub fn found(&self) -> String {
        crate::find::find_test_command(&self.dir, &|_| true).unwrap().command
    }

    pub fn prepare(&self, command: &str, selection: &Selection) -> (Reporting, TempDir) {
        let (scratch, dir) = (TempDir::new().unwrap(), &self.dir);
        let inherited = &|name: &str| env::var(name).ok().filter(|_| name == "HOME");
        let request =
            ReportRequest { command, dir, child_dir: dir, scratch: scratch.path(), inherited, selection };
        (Reporting::prepare(&request).unwrap(), scratch)
    }

    pub fn run(&self, command: &str) -> FixtureRun {
        self.run_only(command, &Selection::All)
    }

    pub fn run_only(&self, command: &str, selection: &Selection) -> FixtureRun {
        let (reporting, _scratch) = self.prepare(command, selection);
        let (output, code) = self.shell(&reporting.command, &reporting.variables);
        FixtureRun { run: reporting.read(&output), output, code }
    }

    /// Without hooks, so that only the output tells.
    pub fn run_bare(&self, command: &str) -> FixtureRun {
        let (output, code) = self.shell(command, &[]);
        FixtureRun { run: crate::output::read_output(&output), output, code }
    }

    /// Runs with hooks and without. The exit code must agree, and the output but for its numbers and order.
    pub fn run_both_ways(&self, command: &str) -> FixtureRun {
        let (bare, hooked) = (self.run_bare(command), self.run(command));
        assert_eq!((hooked.code, hooked.plain_lines()), (bare.code, bare.plain_lines()));
        hooked
    }

    fn shell(&self, command: &str, variables: &[(String, String)]) -> (String, Option<i32>) {
        let kept = ["PATH", "HOME", "RUSTUP_HOME", "CARGO_HOME", "GOCACHE", "JAVA_HOME"];
        let finished = Command::new("/bin/sh")
            .args(["-c", &format!("{{ {command}\n}} </dev/null 2>&1")])
            .current_dir(&self.dir)
            .env_clear()
            .envs(env::vars().filter(|(name, _)| kept.contains(&name.as_str())))
            .envs(variables.iter().cloned())
            .output()
            .unwrap();
        (String::from_utf8_lossy_owned(finished.stdout), finished.status.code())
    }
}

impl FixtureRun {
    fn plain_lines(&self) -> Vec<String> {
        let without_numbers =
            |line| ddc_text::pattern!(r" *\(?[\d.]+ ?(ms|s|%)?\)?,?").replace_all(line, "").into_owned();
        // Stack traces name the hooks, and lines of times differ in their words too.
        let is_steady = |line: &&str| {
            !line.trim_start().starts_with("at ") && !line.contains("Duration") && !line.starts_with("Time:")
        };
        let mut lines = Vec::from_iter(self.output.lines().filter(is_steady).map(without_numbers));
        lines.sort();
        lines
    }

    #[track_caller]
    pub fn has(&self, expected: &[&str]) -> &Self {
        assert_eq!(outline(self.run.as_ref()), expected, "{}", self.output);
        self
    }

    #[track_caller]
    pub fn explains(&self, name: &str, file: Option<&str>, words: &[&str]) -> &Self {
        let test = &self.run.as_ref().unwrap().tests[name];
        assert!(
            test.file.as_deref() == file && words.iter().all(|word| test.detail.contains(word)),
            "{test:?}"
        );
        self
    }

    #[track_caller]
    pub fn is_incomplete(&self) {
        assert_eq!(self.run.as_ref().map(|run| run.is_complete), Some(false), "{}", self.output);
    }
}

/// A line for each test, one for the unnamed if there are any, and one if the run is incomplete.
pub fn outline(run: Option<&TestRun>) -> Vec<String> {
    let Some(TestRun { tests, unnamed, is_complete, .. }) = run else { return vec!["no runner".into()] };
    let mut lines = Vec::from_iter(tests.iter().map(|(name, test)| match test.outcome {
        TestOutcome::Passed => format!("pass {name}"),
        TestOutcome::Failed if test.is_load_error => format!("load {name}"),
        TestOutcome::Failed => format!("fail {name}"),
        TestOutcome::Skipped => format!("skip {name}"),
    }));
    if *unnamed != Default::default() {
        lines.push(format!(
            "{} passed, {} failed, {} skipped",
            unnamed.passed, unnamed.failed, unnamed.skipped
        ));
    }
    lines.extend((!is_complete).then(|| "incomplete".to_owned()));
    lines
}

pub fn only_tests(keys: &[&str]) -> Selection {
    Selection::Tests(keys.iter().map(|key| (*key).to_owned()).collect())
}

pub fn only_file(file: &str) -> Selection {
    Selection::Files(vec![file.to_owned()])
}
