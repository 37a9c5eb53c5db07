//! Summing up the comparisons as a verdict's proof.

use std::collections::BTreeSet;

use ddc_core::proof::{Proof, ProofLevel};
use ddc_text::count;

use crate::comparison::Comparison;

/// The tests of one kind, over all checks.
#[derive(Default)]
struct TestNames {
    /// Each is the name to show, and the true name.
    tests: BTreeSet<(String, String)>,
}

impl TestNames {
    fn of(checks: &[Comparison], tests_of: impl Fn(&Comparison) -> BTreeSet<String>) -> Self {
        let labelled =
            |check| tests_of(check).into_iter().map(move |test| (check.label(&test).to_owned(), test));
        Self { tests: checks.iter().flat_map(labelled).collect() }
    }

    fn len(&self) -> usize {
        self.tests.len()
    }

    fn into_list(self) -> Vec<String> {
        BTreeSet::from_iter(self.tests.into_iter().map(|(label, _)| label))
            .into_iter()
            .take(Proof::MOST_NAMES)
            .collect()
    }
}

/// `runs_tests` says whether a command that only gave its exit code is known to run tests.
pub fn proof_of(checks: &[Comparison], runs_tests: bool) -> Proof {
    let on_old_code = |check: &Comparison| check.on_old_code.clone().unwrap_or_default();
    let fixed = TestNames::of(checks, Comparison::fixed);
    let added = TestNames::of(checks, |it| &(&on_old_code(it).failing - &it.fixed()) - &it.changed);
    let idle = TestNames::of(checks, |it| {
        on_old_code(it).passing.into_iter().filter(|test| it.is_new(test)).collect()
    });
    let changed = TestNames::of(checks, |it| it.changed.clone());
    let known_failing = TestNames::of(checks, Comparison::known_failing);
    let flaky = TestNames::of(checks, |it| it.flaky.clone());
    let mended =
        Vec::from_iter(checks.iter().filter(|check| is_mended(check)).map(|it| it.after.result.name()));
    let are_edits_shown = checks.iter().any(|it| !on_old_code(it).failing.is_disjoint(&it.changed));
    let passing = checks.iter().map(|check| check.after.counts().passed as usize).sum::<usize>();
    let shown = fixed.len() + added.len();
    let level = match () {
        () if !checks.iter().all(Comparison::passed) => ProofLevel::None,
        () if shown + mended.len() > 0 || are_edits_shown => ProofLevel::Shown,
        () if passing > 0 || runs_tests && checks.iter().any(|it| it.after.tests.is_none()) => {
            ProofLevel::Unbroken
        }
        () => ProofLevel::None,
    };

    let mut clauses = Vec::new();
    let mut say = |number: usize, noun: &str, [one, many]: [&str; 2]| {
        clauses.extend(
            (number > 0).then(|| format!("{} {}", count(number, noun), if number == 1 { one } else { many })),
        );
    };
    let new = added.tests.iter().filter(|(_, test)| checks.iter().any(|it| it.is_new(test))).count();
    say(new, "new test", ["fails without this change", "fail without this change"]);
    say(added.len() - new, "edited test", ["fails without this change", "fail without this change"]);
    say(fixed.len(), "test", ["that failed now passes", "that failed now pass"]);
    say(changed.len(), "test", ["was changed to fit it", "were changed to fit it"]);
    if level == ProofLevel::Shown {
        say(passing.saturating_sub(shown + changed.len()), "other", ["still passes", "still pass"]);
    } else {
        say(passing, "test", ["passes", "pass"]);
    }
    say(known_failing.len(), "test", ["fails and did so before", "fail and did so before"]);
    say(flaky.len(), "test", ["is flaky", "are flaky"]);
    let headline = match level {
        _ if checks.is_empty() => Some("no test ran".to_owned()),
        _ if !checks.iter().all(Comparison::passed) => Some("the checks do not pass".to_owned()),
        ProofLevel::Shown if shown > 0 || mended.is_empty() => None,
        ProofLevel::Shown => Some(format!("{} fails without this change", mended[0])),
        ProofLevel::Unbroken if clauses.is_empty() => {
            Some("the tests pass, and none is known to depend on this change".to_owned())
        }
        ProofLevel::Unbroken => Some("no test fails without this change".to_owned()),
        ProofLevel::None => Some("the checks pass, and ddc saw no test run".to_owned()),
    };
    Proof {
        level,
        summary: Vec::from_iter(headline.into_iter().chain(clauses)).join("; "),
        fixed: fixed.into_list(),
        added: added.into_list(),
        idle: idle.into_list(),
        changed: changed.into_list(),
        known_failing: known_failing.into_list(),
        flaky: flaky.into_list(),
        unread: vec![],
    }
}

/// Whether the check as a whole fails on the old code, where no single test says so.
fn is_mended(check: &Comparison) -> bool {
    let failed_without_a_name = |before: &ddc_check_output::CheckRun| {
        !before.result.passed() && (before.counts().failed == 0 || !before.names_every_test())
    };
    match &check.on_old_code {
        // A check that only lacked a test is not mended by one that passes on the old code.
        Some(results) => results.fails_as_a_whole,
        None => check.before.as_ref().is_some_and(failed_without_a_name),
    }
}
