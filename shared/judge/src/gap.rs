//! Working out the gap of a rejected round, by which a goal that makes no progress is noticed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use ddc_core::evidence::{CheckResult, Digest};
use ddc_core::goal::Review;
use ddc_core::verdict::{Gap, Verdict};
use regex::bytes::{Regex, RegexBuilder};

const MOST_REFERENCES: usize = 12;

fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).case_insensitive(true).build().expect("gap patterns are valid")
}

/// Fewer failed criteria are progress, even if the same place is cited.
pub fn of_verdict(verdict: &Verdict) -> Gap {
    let Gap { fingerprint, size } = of_feedback(&verdict.feedback);
    let failed = Vec::from_iter(
        verdict.criteria.iter().filter(|criterion| !criterion.pass).map(|criterion| &criterion.id),
    );
    Gap { fingerprint: Digest::of(format!("{fingerprint}{failed:?}")), size }
}

/// Identifies a gap by the places and names that the judge cites, or by the whole text if it cites none.
fn of_feedback(feedback: &str) -> Gap {
    let references = references(feedback);
    let fingerprint = if references.is_empty() {
        Digest::of(feedback.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" "))
    } else {
        Digest::of(Vec::from_iter(references.iter().map(String::as_str)).join("\n"))
    };
    Gap { fingerprint, size: references.len() }
}

/// The gap of the failing checks. A silent check has none: nothing shows that it fails as it did before.
pub fn of_checks(results: &[CheckResult]) -> Option<Gap> {
    let (mut identity, mut size) = (String::new(), 0);
    for result in results.iter().filter(|result| !result.passed()) {
        identity += &format!("{}\n{}\n", result.command, result.fingerprint?);
        size += failure_count(result).max(1);
    }
    Some(Gap { fingerprint: Digest::of(identity), size })
}

/// The review of a round that has this verdict, and nothing else to report.
pub fn review_of(verdict: Verdict) -> Review {
    let gap = (!verdict.pass).then(|| of_verdict(&verdict));
    Review { verdict, checks: vec![], gap, question: None, case: None }
}

/// Returns the number of failures that the output states, or else the number of its lines that mention one.
fn failure_count(result: &CheckResult) -> usize {
    let counted = result.tests.map(|tally| tally.failed as usize).filter(|failed| *failed > 0);
    let stated = || {
        let counts = ddc_text::pattern!(r"(?i)\b(\d{1,6}) (?:tests? )?(?:fail|error|problem)")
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_place_in_other_words_is_the_same_gap() {
        let gap = of_feedback("missing error handling at a.rs:120");
        for feedback in [
            "you forgot validation in A.rs line 120",
            "see `a.rs:120:7`",
            "`./a.rs`, line 120 is wrong",
            "line 120 of a.rs panics",
            "a.rs 第 120 行缺少驗證",
        ] {
            assert_eq!(of_feedback(feedback), gap, "{feedback}");
        }
        assert_ne!(of_feedback("missing error handling at a.rs:121"), gap);
    }

    #[test]
    fn quoted_names_count_in_any_order() {
        assert_eq!(of_feedback("`parse` and `Lexer`"), of_feedback("fix `lexer`, then `parse`"));
        assert_eq!(of_feedback("`/tmp/0123abcd/x`"), of_feedback("`/tmp/fedc9876/x`"));
        assert_ne!(of_feedback("too short"), of_feedback("too long"));
    }
}
