//! Reads what Maven and Gradle print. The names of their tests come from JUnit XML.

use super::lines::{block_after, number_after};
use crate::run::{PartialRun, TestResult, UnnamedTests};
use ddc_text::pattern;

pub fn read_summaries(lines: &[&str]) -> PartialRun {
    let mut run = PartialRun::default();
    for line in lines {
        // The line for a single class goes on with its time.
        let (total, failed, skipped) =
            if line.contains("Tests run: ") && line.contains("Errors: ") && !line.contains("Time elapsed") {
                let failed = number_after(line, "Failures: ") + number_after(line, "Errors: ");
                (number_after(line, "Tests run: "), failed, number_after(line, "Skipped: "))
            } else if line.contains(" completed, ")
                && pattern!(r"^\d+ tests? completed, \d+ failed").is_match(line)
            {
                (number_after(line, ""), number_after(line, "completed, "), number_after(line, "failed, "))
            } else {
                continue;
            };
        run.add_summary(0, UnnamedTests { passed: total.saturating_sub(failed + skipped), failed, skipped });
    }
    run
}

/// Also notices a JVM that ended early, and modules that were left out after a failure.
pub fn read_build_errors(lines: &[&str]) -> PartialRun {
    let mut run = PartialRun::default();
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with("[ERROR] Failed to execute goal ") && line.contains("Compilation failure") {
            let project = line.split_once(" on project ").and_then(|(_, rest)| rest.split(':').next());
            let errors = block_after(lines, index, |line| line.contains("[Help 1]") || line == "[ERROR]");
            run.add(project.unwrap_or("Maven"), TestResult::load_error(errors));
            run.is_cut_short = true;
        } else if let Some(task) =
            line.strip_prefix("Execution failed for task '").and_then(|rest| rest.split('\'').next())
            && task.contains(":compile")
        {
            let errors = block_after(lines, index, |line| line.starts_with("* Try"));
            run.add(task, TestResult::load_error(errors));
            run.is_cut_short = true;
        }
        run.is_cut_short |= line.starts_with("[ERROR]") && line.contains("The forked VM terminated")
            || line.starts_with("[INFO] ") && line.ends_with(". SKIPPED")
            || line.contains("'Gradle Test Executor ") && line.contains(" finished with ");
    }
    run
}
