//! Sets a check up so that its runners report each test, and reads what they reported.

use crate::command::{UNFILTERED, edit_command};
use crate::files::read_text;
use crate::narrow_cargo::narrow_cargo;
use crate::output::{self, RunnerFamily};
use crate::records::read_records;
use crate::request::{ReportRequest, Selection};
use crate::run::{PartialRun, TestRun};
use crate::{go_hook, hooks, junit};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

#[derive(Debug)]
pub struct Reporting {
    /// What to run in place of the request's command. It is nearly always the same.
    pub command: String,
    /// What to set for it.
    pub variables: Vec<(String, String)>,
    names_tests: bool,
    dir: PathBuf,
    child_dir: PathBuf,
    scratch: PathBuf,
    is_plain_cargo: bool,
    /// By the clock that stamps files, which lags behind the system's.
    started: SystemTime,
}

impl Reporting {
    pub fn prepare(request: &ReportRequest<'_>) -> io::Result<Self> {
        let variables = match may_start_a_runner(request.command) {
            true => hooks::install(request)?.into_iter().chain(go_hook::install(request)?).collect(),
            false => vec![],
        };
        let any_test = Selection::Tests(vec!["target > test".into()]);
        // Runners print the folder's path with its links resolved.
        let resolved = (request.dir == request.child_dir).then(|| request.dir.canonicalize().ok()).flatten();
        Ok(Self {
            command: edit_command(request),
            names_tests: request.command.contains("test"),
            is_plain_cargo: narrow_cargo(&ReportRequest { selection: &any_test, ..*request }).is_some(),
            variables,
            dir: request.dir.to_owned(),
            child_dir: resolved.unwrap_or_else(|| request.child_dir.to_owned()),
            scratch: request.scratch.to_owned(),
            started: fs::File::create(request.scratch.join(hooks::REPORT))?.metadata()?.modified()?,
        })
    }

    /// Call this after the run, with its stdout and stderr. Returns `None` if no known runner was seen.
    pub fn read(&self, output: &str) -> Option<TestRun> {
        let report = read_text(&self.scratch.join(hooks::REPORT)).unwrap_or_default();
        let (mut run, mut reported) = read_records(&report);
        let mut take = |found: PartialRun, families: &[RunnerFamily]| {
            if found.has_seen_runner {
                reported.extend(families);
                run.merge(found);
            }
            reported.is_empty()
        };
        take(go_hook::read_logs(&self.scratch, &self.dir, &self.child_dir), &[RunnerFamily::Go]);
        let nothing_reported =
            take(junit::read_files(junit::of_java_builds(&self.dir), self.started), &[RunnerFamily::Java]);
        // Any runner may have written these, so they would count its tests a second time.
        if nothing_reported {
            let files = junit::of_other_runners(&self.command, &self.dir, &self.child_dir);
            take(junit::read_files(files, self.started), RunnerFamily::ALL);
        }
        let unfiltered = read_text(&self.scratch.join(UNFILTERED));
        let before_pipe = unfiltered.map(|text| output::read_unreported(&text, &reported));
        let before_pipe = before_pipe.filter(|found| found.has_seen_runner || !found.tests.is_empty());
        run.merge(before_pipe.unwrap_or_else(|| output::read_unreported(output, &reported)));

        // `cargo build` and `mvn compile` print the same errors as a test run that does not compile.
        if !run.has_seen_runner && !self.names_tests {
            return None;
        }
        self.make_paths_relative(&mut run);
        // These are the families that report through a hook, which also narrows them.
        let is_hooked = !nothing_reported && !reported.contains(&RunnerFamily::Java);
        run.finish().map(|run| TestRun { can_be_narrowed: is_hooked || self.is_plain_cargo, ..run })
    }

    fn make_paths_relative(&self, run: &mut PartialRun) {
        let root = self.child_dir.to_string_lossy();
        let prefix = format!("{}/", root.trim_end_matches('/'));
        let url = format!("file://{prefix}");
        for (name, test) in &mut run.tests {
            for text in [Some(name), Some(&mut test.detail), test.file.as_mut()].into_iter().flatten() {
                if prefix != "/" && text.contains(&prefix) {
                    *text = text.replace(&url, "").replace(&prefix, "");
                }
            }
            // A runner in another folder prints paths from there.
            test.file.take_if(|file| {
                let is_inside = Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
                !is_inside || !self.dir.join(file).is_file()
            });
        }
    }
}

/// Writing the hooks takes longer than a check that only looks at files.
fn may_start_a_runner(command: &str) -> bool {
    const START_NOTHING: [&str; 11] =
        ["[", "cat", "cmp", "diff", "echo", "false", "grep", "ls", "test", "true", "wc"];
    let mut programs = command.split([';', '&', '|', '\n']).filter_map(|step| step.split_whitespace().next());
    command.contains(['(', '`']) || programs.any(|program| !START_NOTHING.contains(&program))
}
