//! What a rejected round still lacks, reduced so that the same gap compares equal however it is worded.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::evidence::{CheckResult, Digest};
use crate::verdict::Verdict;

const MOST_REFERENCES: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub fingerprint: Digest,
    /// Roughly how many things are wrong; 0 when that cannot be told.
    pub size: usize,
}

fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).case_insensitive(true).build().expect("gap patterns are valid")
}

impl Gap {
    /// Fewer failed criteria are progress, even if the same place is cited.
    pub fn of_verdict(verdict: &Verdict) -> Self {
        let Self { fingerprint, size } = Self::of_feedback(&verdict.feedback);
        let failed = Vec::from_iter(
            verdict.criteria.iter().filter(|criterion| !criterion.pass).map(|criterion| &criterion.id),
        );
        Self { fingerprint: Digest::of(format!("{fingerprint}{failed:?}")), size }
    }

    /// The places and names that a judge cites, or its whole text if it cites none.
    fn of_feedback(feedback: &str) -> Self {
        let references = references(feedback);
        let fingerprint = if references.is_empty() {
            Digest::of(feedback.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" "))
        } else {
            Digest::of(Vec::from_iter(references.iter().map(String::as_str)).join("\n"))
        };
        Self { fingerprint, size: references.len() }
    }

    /// The gap of the failing checks. A silent check has none: nothing shows that it fails as it did before.
    pub fn of_checks(results: &[CheckResult]) -> Option<Self> {
        let (mut identity, mut size) = (String::new(), 0);
        for result in results.iter().filter(|result| !result.passed()) {
            identity += &format!("{}\n{}\n", result.command, result.fingerprint?);
            size += failure_count(result).max(1);
        }
        Some(Self { fingerprint: Digest::of(identity), size })
    }
}

/// The number that the output gives, else the number of its lines that tell of a failure.
fn failure_count(result: &CheckResult) -> usize {
    let counted = result.tests.map(|tally| tally.failed as usize).filter(|failed| *failed > 0);
    let stated = || {
        let counts = crate::pattern!(r"(?i)\b(\d{1,6}) (?:tests? )?(?:fail|error|problem)")
            .captures_iter(&result.output);
        counts.last()?[1].parse().ok()
    };
    let is_failure =
        |line: &&str| ["fail", "error", "not ok", "panic"].iter().any(|word| line.contains(word));
    counted.or_else(stated).unwrap_or_else(|| result.output.to_lowercase().lines().filter(is_failure).count())
}

fn references(feedback: &str) -> BTreeSet<String> {
    const FILE: &str = r"(?<file>[\w./\\-]+\.[a-z]{1,10})";
    static PLACES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            pattern(&format!(
                r"`?{FILE}`?(?::|#L|,? \(?(?:(?:at|on) )?lines? |(?u: ?第 ?))(?<line>\d{{1,7}})(?::\d+)?`?"
            )),
            pattern(&format!(r"\blines? (?<line>\d{{1,7}}) (?:of|in) `?{FILE}`?")),
        ]
    });
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"`([^`\n]{1,80})`"));

    let mut found = Vec::new();
    let mut rest = feedback.as_bytes().to_vec();
    for place in PLACES.iter() {
        found.extend(place.captures_iter(&rest).map(|cited| [&cited["file"], b":", &cited["line"]].concat()));
        rest = place.replace_all(&rest, b" ").into_owned();
    }
    found.extend(QUOTED.captures_iter(&rest).map(|quoted| quoted[1].to_vec()));
    found
        .iter()
        .take(MOST_REFERENCES)
        .map(|reference| normalise(&String::from_utf8_lossy(reference)))
        .collect()
}

fn normalise(reference: &str) -> String {
    let is_scratch = |segment: &str| {
        ["tmp", "temp", "scratch"].contains(&segment)
            || segment.len() >= 8 && segment.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
    };
    let reference = reference.trim().trim_start_matches("./").to_lowercase();
    let segments =
        reference.split(['/', '\\']).map(|segment| if is_scratch(segment) { "<scratch>" } else { segment });
    segments.collect::<Vec<_>>().join("/")
}

/// Identifies a check's output apart from what differs between two runs of the same failure:
/// times, temporary paths, addresses, thread ids, build chatter, and the order of parallel tests.
pub fn fingerprint_output(output: &str, workspace: &str) -> Option<Digest> {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?m)^\s*(?:Compiling|Downloading|Downloaded|Updating|Locking|Blocking) .*$",
            r"|(?:\d{4}-\d\d-\d\d[T ])?\b\d\d?:\d\d:\d\d(?:[.,]\d+)?",
            r"|\b(?:\d+ ?m(?:in)? ?)?\d+(?:[.,]\d+)? ?(?:[nmu]?s|(?u:µ)s|secs?|seconds?|milliseconds?)\b",
            r"|\bduration(?:_ms)?[:=]? ?[\d.]+|\b(?:pid|seed)[:= ]+\d+|' \(\d+\) panicked|\b0x[0-9a-f]{8,}",
            r#"|(?:/private)?(?:/var/folders|(?:/var)?/te?mp)/[^\s'":]*"#,
        ))
    });
    // The workspace may itself lie in a temporary folder, and its file names are not noise.
    let output = output.replace(workspace, ".");
    let steady = NOISE.replace_all(output.as_bytes(), b"");
    let mut lines: Vec<&[u8]> = steady.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect();
    lines.retain(|line| !line.is_empty());
    lines.sort_unstable();
    (!lines.is_empty()).then(|| Digest::of(lines.join(&b'\n')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_place_in_other_words_is_the_same_gap() {
        let gap = Gap::of_feedback("missing error handling at a.rs:120");
        for feedback in [
            "you forgot validation in A.rs line 120",
            "see `a.rs:120:7`",
            "`./a.rs`, line 120 is wrong",
            "line 120 of a.rs panics",
            "a.rs 第 120 行缺少驗證",
        ] {
            assert_eq!(Gap::of_feedback(feedback), gap, "{feedback}");
        }
        assert_ne!(Gap::of_feedback("missing error handling at a.rs:121"), gap);
    }

    #[test]
    fn quoted_names_count_in_any_order() {
        assert_eq!(Gap::of_feedback("`parse` and `Lexer`"), Gap::of_feedback("fix `lexer`, then `parse`"));
        assert_eq!(Gap::of_feedback("`/tmp/0123abcd/x`"), Gap::of_feedback("`/tmp/fedc9876/x`"));
        assert_ne!(Gap::of_feedback("too short"), Gap::of_feedback("too long"));
    }

    #[test]
    fn check_output_ignores_noise_but_not_counts() {
        let of = |output| fingerprint_output(output, "/tmp/work");
        assert_eq!(
            of(
                "   Compiling a v1\na FAILED\nb FAILED in /tmp/x1/f\nthread 't' (81) panicked\n2 failed in 0.31s"
            ),
            of("b FAILED in /tmp/y2/f\na FAILED\nthread 't' (97) panicked\n2 failed in 1m 2.5s"),
        );
        assert_ne!(of("10 failed in 0.3s"), of("6 failed in 0.3s"));
        assert_ne!(of("error in /tmp/work/a.py"), of("error in /tmp/work/b.py"));
        assert_eq!(of(" \n"), None);
    }
}
