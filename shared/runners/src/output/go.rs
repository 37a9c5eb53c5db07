//! Reads `go test`: plain, with `-v` and with `-json`.

use super::lines::block_after;
use crate::run::{PartialRun, TestOutcome, TestResult};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct GoEvent {
    #[serde(alias = "ImportPath")]
    package: String,
    output: String,
}

/// The text that `-json` has wrapped, package by package.
fn unwrap_json(lines: &[&str]) -> String {
    let events = lines.iter().filter(|line| line.starts_with("{\"") && line.contains("\"Action\":"));
    let mut packages = BTreeMap::<String, String>::new();
    for event in events.filter_map(|line| serde_json::from_str::<GoEvent>(line).ok()) {
        packages.entry(event.package).or_default().push_str(&event.output);
    }
    packages.into_values().collect()
}

pub fn read(lines: &[&str]) -> PartialRun {
    let unwrapped = unwrap_json(lines);
    let lines = Vec::from_iter(lines.iter().copied().chain(unwrapped.lines()));
    let (mut run, mut first) = (PartialRun::default(), 0);
    for (index, line) in lines.iter().enumerate() {
        let Some((status @ ("ok  " | "FAIL"), rest)) = line.split_once('\t') else { continue };
        let Some((package, _)) = rest.split_once('\t') else { continue };
        let mut found = read_package(package, &lines[first..index]);
        // Without -v, a package's line is all that is known of the tests that passed.
        if status == "ok  " && found.tests.is_empty() && !rest.ends_with("[no tests to run]") {
            found.add(package, TestResult::new(TestOutcome::Passed));
        } else if status == "FAIL" && found.tests.iter().all(|(_, test)| test.outcome != TestOutcome::Failed)
        {
            found.add(package, TestResult::load_error(lines[first..index].join("\n")));
            found.is_cut_short = true;
        }
        run.merge(found);
        first = index + 1;
    }
    if lines[first..].iter().any(|line| line.starts_with("=== RUN ")) {
        run.merge(PartialRun { is_cut_short: true, ..read_package("", &lines[first..]) });
    }
    run
}

/// Reads what one test binary printed.
pub fn read_package(package: &str, lines: &[&str]) -> PartialRun {
    let mut run = PartialRun { has_seen_runner: true, ..PartialRun::default() };
    let (mut outcomes, mut running, mut current) = (Vec::new(), BTreeSet::new(), "");
    let mut messages = HashMap::<&str, Vec<&str>>::new();
    let has_verdict = lines.iter().copied().any(is_verdict);
    // For `-json`, Go marks its own lines with a control character.
    for line in lines.iter().map(|line| line.trim_start_matches('\x16')) {
        if let Some((verb, name)) = line.strip_prefix("=== ").and_then(|rest| rest.split_once(' ')) {
            current = name.trim();
            if verb == "RUN" {
                running.insert(current);
            }
        } else if let Some((name, outcome)) = result_of(line) {
            running.remove(name);
            outcomes.push((name, outcome));
            current = name;
        } else if !is_verdict(line) {
            run.is_cut_short |= line.starts_with("panic: ") && !has_verdict;
            messages.entry(current).or_default().push(line.trim());
        }
    }
    // A crash or a timeout ends the binary with no result for the tests that were running.
    run.is_cut_short |= !running.is_empty();
    outcomes.extend(running.into_iter().map(|name| (name, TestOutcome::Failed)));
    for (name, outcome) in outcomes {
        let detail = messages.remove(name).unwrap_or_default().join("\n");
        let key = if package.is_empty() { name.to_owned() } else { format!("{package}.{name}") };
        run.add(key, TestResult { detail, ..TestResult::new(outcome) });
    }
    run
}

/// Whether this is the line that a test binary ends with.
pub fn is_verdict(line: &str) -> bool {
    matches!(line.trim_start_matches('\x16'), "PASS" | "FAIL")
}

/// A test that prints no last newline leaves its text before the result.
fn result_of(line: &str) -> Option<(&str, TestOutcome)> {
    let (word, rest) = line.rsplit_once("--- ")?.1.split_once(": ")?;
    let outcome = match word {
        "PASS" => TestOutcome::Passed,
        "FAIL" => TestOutcome::Failed,
        "SKIP" => TestOutcome::Skipped,
        _ => return None,
    };
    Some((rest.strip_suffix("s)")?.rsplit_once(" (")?.0, outcome))
}

/// The other packages still run, so the run is not cut short.
pub fn read_build_errors(lines: &[&str]) -> PartialRun {
    let unwrapped = unwrap_json(lines);
    let lines = Vec::from_iter(lines.iter().copied().chain(unwrapped.lines()));
    let (mut run, mut errors) = (PartialRun::default(), BTreeMap::new());
    for (index, line) in lines.iter().enumerate() {
        let Some(package) = line.strip_prefix("# ").and_then(|heading| heading.split(' ').next()) else {
            continue;
        };
        if lines.get(index + 1).is_some_and(|next| next.contains(".go:")) {
            let ends = |line: &str| !line.contains(".go:") && !line.starts_with('\t');
            let package = package.trim_matches(['[', ']']).trim_end_matches("_test");
            errors.insert(package, block_after(&lines, index, ends));
        }
    }
    for line in lines.iter().filter_map(|line| line.strip_prefix("FAIL\t")) {
        if let Some(package) = line.strip_suffix(" [build failed]").or(line.strip_suffix(" [setup failed]")) {
            // The error may be in a package that this one imports.
            let detail = errors.get(package).or(errors.values().next()).map_or(line, String::as_str);
            let file = detail.split(':').next().filter(|file| file.ends_with(".go"));
            run.add(
                package,
                TestResult::load_error(detail).in_file(file.map(|file| file.trim_start_matches("./"))),
            );
            run.has_seen_runner = true;
        }
    }
    run
}
