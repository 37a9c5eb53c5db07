//! Reads the Test Anything Protocol, with subtests, and with or without a header and a plan.

use super::lines::block_after;
use crate::run::{PartialRun, TestOutcome, TestResult};

/// One stream. A script that runs several programs prints several.
#[derive(Default)]
struct TapStream<'a> {
    has_header: bool,
    plan: Option<u64>,
    /// The plan came last, so the next point belongs to another stream.
    is_closed: bool,
    points: u64,
    /// The open subtests, each with its indentation.
    subtests: Vec<(usize, &'a str)>,
    /// tape prints a point for each assertion, under a comment that names the test.
    is_tape: bool,
    tape_title: Option<&'a str>,
    /// Where the run holds the test that tape's assertions now belong to.
    tape_test: Option<usize>,
}

struct TapPoint<'a> {
    outcome: TestOutcome,
    is_numbered: bool,
    description: &'a str,
}

pub fn read(lines: &[&str]) -> PartialRun {
    let (mut run, mut stream) = (PartialRun::default(), TapStream::default());
    let mut yaml_indent = None;
    for (index, &line) in lines.iter().enumerate() {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        // A point's YAML block may quote anything.
        if let Some(start) = yaml_indent.filter(|start| indent >= *start || text.is_empty()) {
            yaml_indent = ((indent, text) != (start, "...")).then_some(start);
            continue;
        }
        yaml_indent = (text == "---" && indent > 0).then_some(indent);
        if line.starts_with("TAP version ") {
            stream.finish(&mut run);
            let next = lines.get(index + 1).unwrap_or(&"");
            stream.is_tape = line.ends_with("13") && next.starts_with("# ") && !next.starts_with("# Subtest");
            (stream.has_header, run.has_seen_runner) = (true, true);
        } else if let Some(plan) = plan_of(line) {
            if stream.plan.is_some() {
                stream.finish(&mut run);
            }
            (stream.plan, stream.is_closed) = (Some(plan), stream.points > 0);
        } else if text.starts_with("Bail out!") {
            (run.has_seen_runner, run.is_cut_short) = (true, true);
        } else if let Some(title) = text.strip_prefix("# Subtest: ") {
            stream.close_subtests(indent);
            stream.subtests.push((indent, title));
            stream.is_tape = false;
        } else if let Some(title) = line.strip_prefix("# ").filter(|_| stream.is_tape) {
            (stream.tape_title, stream.tape_test) = (Some(title), None);
            if let Some(title) = title.strip_prefix("SKIP ") {
                run.add(title, TestResult::new(TestOutcome::Skipped));
            }
        } else if let Some(point) = point_of(text) {
            let is_in_stream = stream.has_header || stream.plan.is_some() && !stream.is_closed;
            if is_in_stream || indent == 0 && point.is_numbered || !stream.subtests.is_empty() {
                if stream.is_closed {
                    stream.finish(&mut run);
                }
                stream.add(&mut run, &point, indent, || detail_of(lines, index));
            }
        }
    }
    stream.finish(&mut run);
    run
}

fn plan_of(line: &str) -> Option<u64> {
    line.strip_prefix("1..")?.split(" #").next()?.parse().ok()
}

fn point_of(text: &str) -> Option<TapPoint<'_>> {
    let (outcome, rest) = match text.strip_prefix("not ok") {
        Some(rest) => (TestOutcome::Failed, rest),
        None => (TestOutcome::Passed, text.strip_prefix("ok")?),
    };
    if !rest.is_empty() && !rest.starts_with(' ') {
        return None;
    }
    let word = rest.trim_start().split(' ').next()?;
    let is_numbered = word.parse::<u64>().is_ok();
    let rest = if is_numbered { &rest.trim_start()[word.len()..] } else { rest };
    let directive = rest.match_indices(" #").find_map(|(start, _)| {
        let word = rest[start + 2..].trim_start().get(..4)?.to_ascii_lowercase();
        matches!(word.as_str(), "skip" | "todo" | "time").then_some((start, word != "time"))
    });
    let (end, is_skipped) = directive.unwrap_or((rest.len(), false));
    let description = rest[..end].trim();
    Some(TapPoint {
        outcome: if is_skipped { TestOutcome::Skipped } else { outcome },
        is_numbered,
        description: description.strip_prefix("- ").unwrap_or(description),
    })
}

/// The point's line, and the YAML block or the comments after it.
fn detail_of(lines: &[&str], index: usize) -> String {
    let has_yaml = lines.get(index + 1).is_some_and(|line| line.trim() == "---");
    let block = block_after(lines, index, |line| match line.trim_start() {
        text if has_yaml => text == "...",
        text => !line.starts_with([' ', '#']) || text.starts_with("# Subtest") || point_of(text).is_some(),
    });
    let shown =
        block.lines().filter(|line| !line.contains("node_modules/") && !line.contains("node:internal"));
    Vec::from_iter([lines[index]].into_iter().chain(shown)).join("\n")
}

impl TapStream<'_> {
    fn close_subtests(&mut self, indent: usize) {
        while self.subtests.pop_if(|(start, _)| *start >= indent).is_some() {}
    }

    fn add(
        &mut self,
        run: &mut PartialRun,
        point: &TapPoint<'_>,
        indent: usize,
        detail: impl Fn() -> String,
    ) {
        run.has_seen_runner = true;
        self.points += u64::from(indent == 0);
        self.close_subtests(indent);
        let result = match point.outcome {
            TestOutcome::Failed => TestResult::failure(detail()),
            outcome => TestResult::new(outcome),
        };
        if let Some(index) = self.tape_test {
            let test = &mut run.tests[index].1;
            if test.outcome == TestOutcome::Skipped
                || test.outcome == TestOutcome::Passed && point.outcome == TestOutcome::Failed
            {
                *test = result;
            }
        } else if let Some(title) = self.tape_title {
            self.tape_test = Some(run.tests.len());
            run.add(title, result);
        } else if point.description.is_empty() {
            run.unnamed.add(point.outcome, 1);
        } else {
            let titles = self.subtests.iter().map(|(_, title)| *title).chain([point.description]);
            run.add(Vec::from_iter(titles).join(" > "), result);
        }
    }

    /// Bare points promise no end, so none is missed.
    fn finish(&mut self, run: &mut PartialRun) {
        let Self { has_header, plan, points, .. } = std::mem::take(self);
        run.is_cut_short |= plan.map_or(has_header, |plan| plan != points);
    }
}
