use super::read_output;
use crate::fixture::outline;
use crate::run::TestOutcome;
use proptest::prelude::*;

macro_rules! recorded {
    ($name:literal) => {
        include_str!(concat!("../../recorded/", $name, ".txt"))
    };
}

/// What the runners printed for the projects of `real_runners`, the run that it means, and words from a failure.
const RECORDED: &[(&str, &str, &str)] = &[
    (
        recorded!("cargo"),
        "fail src/lib.rs (calc) > bad; pass src/lib.rs (calc) > good; skip src/lib.rs (calc) > later; \
         pass src/lib.rs - one (doctest); pass tests/api.rs > outer",
        "src/lib.rs:7",
    ),
    (recorded!("cargo-unbuilt"), "load calc (test \"api\"); incomplete", "cannot find function `two`"),
    (
        recorded!("nextest"),
        "fail calc > bad; pass calc > good; pass calc::api > outer; 0 passed, 0 failed, 1 skipped",
        "right: 2",
    ),
    (
        recorded!("go-verbose"),
        "fail example.com/calc.TestBad; fail example.com/calc.TestBad/part; pass example.com/calc.TestGood; \
         skip example.com/calc.TestLater; pass example.com/calc/sub.TestOne",
        "calc_test.go:5: one is\nnot two",
    ),
    (
        recorded!("go-unbuilt"),
        "fail example.com/calc.TestBad; fail example.com/calc.TestBad/part; load example.com/calc/sub",
        "undefined: two",
    ),
    (recorded!("gradle-unbuilt"), "load :compileTestJava; incomplete", "cannot find symbol"),
    (recorded!("jest"), "fail test/a.test.js > sums > bad; 2 passed, 0 failed, 1 skipped", "one is not two"),
    (recorded!("vitest"), "fail test/a.test.js > sums > bad; 2 passed, 0 failed, 1 skipped", "a.test.js:4"),
    (recorded!("mocha"), "2 passed, 1 failed, 1 skipped", ""),
    (recorded!("node"), "fail test/a.test.js > bad; 2 passed, 0 failed, 1 skipped", "one is not two"),
    (
        recorded!("node-tap"),
        "fail sums; fail sums > bad; pass sums > good; skip sums > later",
        "one is not two",
    ),
    (recorded!("tape"), "fail bad; pass good; skip later", "expected: 2"),
    (
        recorded!("pytest-quiet"),
        "fail tests/test_a.py::test_even[1]; fail tests/test_a.py::test_leaks; load tests/test_c.py; 3 passed, 0 failed, 2 skipped",
        "no_such_module",
    ),
    (
        recorded!("unittest"),
        "fail tests.test_a.T.test_bad; fail tests.test_a.T.test_parts; fail tests.test_a.U.setUpClass; load tests.test_c; \
         2 passed, 0 failed, 2 skipped",
        "1 != 2",
    ),
];

fn read(output: &str) -> String {
    outline(read_output(output).as_ref()).join("; ")
}

#[test]
fn reads_what_each_runner_printed() {
    for (output, expected, words) in RECORDED {
        assert_eq!(read(output), *expected);
        let details =
            String::from_iter(read_output(output).unwrap().tests.into_values().map(|test| test.detail));
        assert!(details.contains(words), "{details}");
    }
}

#[test]
fn reads_summaries_alone() {
    for output in [
        "===== 1 failed, 3 passed, 2 skipped in 61.20s (0:01:01) =====",
        "Ran 6 tests in 0.001s\n\nFAILED (errors=1, skipped=1, expected failures=1)",
        "test result: ok. 2 passed; 0 failed; 2 ignored\ntest result: FAILED. 1 passed; 1 failed; 0 ignored",
        "[ERROR] Tests run: 6, Failures: 1, Errors: 0, Skipped: 2, Time elapsed: 0.1 s <<< FAILURE!\n\
         [ERROR] Tests run: 6, Failures: 1, Errors: 0, Skipped: 2",
        "6 tests completed, 1 failed, 2 skipped",
    ] {
        assert_eq!(read(output), "3 passed, 1 failed, 2 skipped", "{output}");
    }
    assert_eq!(read("no tests ran in 0.01s"), "");
}

#[test]
fn other_text_is_no_run() {
    for output in
        ["the build failed", "ok\nok then", "1..3", "test the pump ... ok", "ERROR: disk (sda) is full"]
    {
        assert_eq!(read(output), "no runner", "{output}");
    }
}

#[test]
fn a_run_that_misses_its_end_is_incomplete() {
    for output in [
        "1..2\nok 1 a",
        "TAP version 14\nok 1 a",
        "ok 1 a\nBail out! no database",
        "running 2 tests\ntest a ... ok",
        "=== test session starts ===\ncollected 2 items",
        "test_a (tests.T.test_a) ... ok",
        "=== RUN   TestA",
    ] {
        assert!(!read_output(output).unwrap().is_complete, "{output}");
    }
}

#[test]
fn reads_directives_and_several_streams_of_tap() {
    let output = "ok 1 - a # SKIP no disk\nnot ok 2 b # TODO\nok 3\n1..3\n1..2\nok a\nnot ok c # 4\n# why";
    assert_eq!(read(output), "skip a; pass a #2; skip b; fail c # 4; 1 passed, 0 failed, 0 skipped");
}

#[test]
fn what_a_failed_test_printed_holds_no_results() {
    let cargo = "running 1 test\ntest a ... FAILED\nfailures:\n---- a stdout ----\nok 1 inner\ntest b ... ok\nfailures:\n\
                 test result: FAILED. 0 passed; 1 failed";
    assert_eq!(read(cargo), "fail a");
    let pytest = "--- Captured stdout call ---\nRan 5 tests in 0.1s\n=== short test summary info ===\nFAILED a.py::b\n1 failed in 0.1s";
    assert_eq!(read(pytest), "fail a.py::b");
}

#[test]
fn doctests_keep_their_names_when_lines_move() {
    let doctests =
        |lines: &str| read(&format!("running 2 tests\n{lines}\ntest result: FAILED. 1 passed; 1 failed"));
    assert_eq!(
        doctests("test a.rs - f (line 9) ... ok\ntest a.rs - f (line 10) ... FAILED"),
        doctests("test a.rs - f (line 21) ... FAILED\ntest a.rs - f (line 20) ... ok")
    );
}

#[test]
fn finds_one_failure_among_many_tests_of_one_name() {
    let points = (1..=5_000)
        .map(|n| if n == 901 { "not ok 901 leap days\n".into() } else { format!("ok {n} fine\n") });
    let run = read_output(&String::from_iter(points)).unwrap();
    assert_eq!(
        (run.tests.len(), run.tests["leap days"].outcome, run.is_complete),
        (5_000, TestOutcome::Failed, true)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_mix_of_cut_lines_gives_short_details_and_only_for_failures(
        picks in prop::collection::vec((0..RECORDED.len(), 0..40usize, 1..12usize, 0..160usize), 0..8)
    ) {
        let pieces = picks.into_iter().flat_map(|(which, first, count, width)| {
            RECORDED[which].0.lines().skip(first).take(count).map(move |line| &line[..line.floor_char_boundary(width)])
        });
        for test in read_output(&Vec::from_iter(pieces).join("\n")).unwrap_or_default().tests.values() {
            let longest = if test.outcome == TestOutcome::Failed { 1_500 } else { 0 };
            prop_assert!(test.detail.len() <= longest);
        }
    }
}
