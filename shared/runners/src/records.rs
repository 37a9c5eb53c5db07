//! Reads the lines that the Python and Node hooks write.

use crate::output::RunnerFamily;
use crate::run::{PartialRun, TestResult};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum HookRecord {
    Start {
        runner: String,
    },
    Test {
        name: String,
        #[serde(flatten)]
        result: TestResult,
    },
    End {
        is_complete: bool,
    },
}

/// The results, and the families of runners that gave them.
pub fn read_records(report: &str) -> (PartialRun, Vec<RunnerFamily>) {
    let (mut run, mut families, mut unfinished) = (PartialRun::default(), Vec::new(), 0i64);
    for line in report.lines() {
        match serde_json::from_str(line) {
            Ok(HookRecord::Start { runner }) => {
                unfinished += 1;
                run.has_seen_runner = true;
                families.push(match runner.as_str() {
                    "pytest" | "unittest" => RunnerFamily::Python,
                    "node" => RunnerFamily::NodeTest,
                    _ => RunnerFamily::JavaScript,
                });
            }
            Ok(HookRecord::Test { name, result }) => run.add(name, result),
            Ok(HookRecord::End { is_complete }) => {
                unfinished -= 1;
                run.is_cut_short |= !is_complete;
            }
            Err(_) => run.is_cut_short = true,
        }
    }
    run.is_cut_short |= unfinished != 0;
    (run, families)
}
