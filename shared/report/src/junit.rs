//! A verdict as test results, for a CI system.

use ddc_core::verdict::Verdict;
use ddc_core::{Context, Result};
use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};

/// What is known of one piece of work.
pub struct JunitSuite<'a> {
    pub name: String,
    /// Whether it was accepted, and why or why not. `None` if nobody could find out.
    pub pass: Option<bool>,
    pub reason: String,
    pub verdict: Option<&'a Verdict>,
}

/// One suite for each piece of work: its outcome first, then each ruling of its last verdict.
pub fn junit<'a>(all: impl IntoIterator<Item = JunitSuite<'a>>) -> Result<String> {
    let mut report = Report::new("ddc");
    for JunitSuite { name, pass, reason, verdict } in all {
        let name = ddc_text::one_line(&ddc_redact::mask(&name), 200);
        let mut suite = TestSuite::new(&name);
        let mut add = |test: &str, pass: Option<bool>, reason: &str| {
            let mut case = TestCase::new(test, status(pass, &ddc_redact::mask(reason)));
            case.set_classname(&name);
            suite.add_test_case(case);
        };
        add("accepted", pass, &reason);
        for (test, pass, reason) in verdict.into_iter().flat_map(Verdict::rulings) {
            add(test, Some(pass), reason);
        }
        if let Some(proof) = verdict.and_then(|verdict| verdict.proof.as_ref()) {
            let lists = proof
                .lists()
                .into_iter()
                .flat_map(|(kind, names)| names.iter().map(move |name| (kind, name.clone())));
            let facts = [("level", proof.level.to_string()), ("summary", proof.summary.clone())]
                .into_iter()
                .chain(lists);
            suite.add_properties(facts.map(|(kind, value)| Property::new(format!("proof.{kind}"), value)));
            suite.set_system_out(format!("Proof: {}", proof.summary));
        }
        report.add_test_suite(suite);
    }
    report.to_string().context("cannot write the JUnit report")
}

fn status(pass: Option<bool>, reason: &str) -> TestCaseStatus {
    let mut status = match pass {
        Some(true) => return TestCaseStatus::success(),
        Some(false) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        None => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_message(reason.lines().next().unwrap_or_default()).set_description(reason);
    status
}
