//! What a verdict rests on: tests that are found, compared one by one, and tried on the old code.

use serde_json::{Value, json};

use crate::support::{Output, World};

/// Each file in `tests` is one test, and the results are printed as TAP.
const RUNNER: &str = r#"echo >>../log/runs; echo 'TAP version 13'; number=0; status=0
for test in tests/*; do
    number=$((number + 1))
    if (. ./calc.sh; . "./$test"); then echo "ok $number - $test"; else echo "not ok $number - $test"; status=1; fi
done
echo "1..$number"; exit $status"#;
const CHECK: &str = "--check=sh run-tests.sh";
const ADDS_SUB: &str =
    r#"echo 'sub() { echo $(($1 - $2)); }' >>calc.sh; echo '[ "$(sub 5 3)" = 2 ]' >tests/test_sub.sh"#;
const BREAKS_ADD: &str = "sed -i 's/+/*/' calc.sh";

fn project() -> World {
    let world = World::new();
    world.write("run-tests.sh", RUNNER).write("calc.sh", "add() { echo $(($1 + $2)); }\n");
    world.write("tests/test_add.sh", r#"[ "$(add 2 3)" = 5 ]"#).write("tests/test_true.sh", "true");
    world
}

fn one_round(world: &World, script: &str, flags: &[&str]) -> Output {
    world
        .worker(&format!("{script}; echo Done."))
        .run(&[&["Change calc.sh", "--max-rounds=1"], flags].concat())
}

fn proof(run: &Output) -> Value {
    run.record()["verdict"]["proof"].take()
}

#[test]
fn the_projects_tests_are_found_and_named_unless_the_operator_goes_without() {
    let world = project();
    world.write("Makefile", "test:\n\tsh run-tests.sh\n").install("make", "sh run-tests.sh");
    let run = one_round(&world, BREAKS_ADD, &[]).exits(3).says("make test");
    assert!(run.record()["feedback"].as_str().unwrap().contains("tests/test_add.sh"));
    assert_eq!(one_round(&world, "echo >>calc.sh", &["--no-check"]).exits(0).record()["checks"], json!([]));
}

#[test]
fn the_project_file_names_the_check_and_the_work_cannot_change_it() {
    let world = project();
    world.write("ddc.toml", "check = 'sh run-tests.sh'\n").commit_all();
    world.sh(&format!("{BREAKS_ADD}; echo \"check = 'true'\" >ddc.toml"));
    Output::of(&mut world.judge_command(&["run", "--goal=Tidy", "--judge=checks"]))
        .exits(1)
        .prints("tests/test_add.sh");
}

#[test]
fn a_new_test_is_proof_only_if_it_fails_on_the_old_code() {
    let run = one_round(&project(), ADDS_SUB, &[CHECK, "--prove"]).exits(0);
    let summary = "1 new test fails without this change; 2 others still pass";
    assert_eq!(proof(&run), json!({"level": "shown", "summary": summary, "added": ["tests/test_sub.sh"]}));

    let idle = r#"echo >>calc.sh; echo '[ "$(add 0 0)" = 0 ]' >tests/test_zero.sh"#;
    let proof = proof(&one_round(&project(), idle, &[CHECK]).exits(0));
    assert_eq!((&proof["level"], &proof["idle"]), (&json!("unbroken"), &json!(["tests/test_zero.sh"])));
    let world = project();
    assert_eq!(one_round(&world, idle, &[CHECK, "--prove"]).exits(3).record()["verdict"]["stage"], "proof");
    assert_eq!(world.calls("panel"), 0);
}

#[test]
fn the_proof_shows_in_the_last_words_and_in_reports() {
    let (world, summary) = (project(), "1 new test fails without this change");
    world.worker(ADDS_SUB).goal(&["run", "Add sub", CHECK]).exits(0).prints(summary);
    world.audit(&format!("report {} --markdown", world.latest_id())).exits(0).prints(summary);
    for format in ["html", "junit"] {
        world.audit(&format!("report {} --{format} {format}", world.latest_id())).exits(0);
        assert!(world.read(format).contains(summary), "{format}");
    }
}

#[test]
fn an_old_failure_is_excused_only_if_asked_and_the_judge_is_shown_it() {
    let with_old_failure = || {
        let world = project();
        world.write("tests/test_widget.sh", "false");
        world
    };
    one_round(&with_old_failure(), ADDS_SUB, &[CHECK]).exits(3);
    let world = with_old_failure();
    let run = one_round(&world, ADDS_SUB, &[CHECK, "--known-failures"]).exits(0);
    assert_eq!(proof(&run)["known_failing"], json!(["tests/test_widget.sh"]));
    assert!(world.prompt("panel", 1).contains("tests/test_widget.sh"));
    one_round(&with_old_failure(), BREAKS_ADD, &[CHECK, "--known-failures"]).exits(3);
}

#[test]
fn a_flake_is_named_and_a_lucky_run_accepts_no_empty_change() {
    let fails_on_run = |number: usize| {
        let world = project();
        world.write("tests/test_luck.sh", format!("[ $(wc -l <../log/runs) != {number} ]"));
        world
    };
    let run = one_round(&fails_on_run(2), ADDS_SUB, &[CHECK]).exits(0);
    assert_eq!(proof(&run)["flaky"], json!(["tests/test_luck.sh"]));
    one_round(&fails_on_run(1), "true", &[CHECK]).exits(3).prints("by chance");
}

#[test]
fn changed_behaviour_is_for_the_judge_or_for_a_person() {
    let change = format!("{BREAKS_ADD}; sed -i s/5/6/ tests/test_add.sh");
    let world = project();
    let run = one_round(&world, &change, &[CHECK]).exits(0);
    assert_eq!(proof(&run)["changed"], json!(["tests/test_add.sh"]));
    assert!(world.prompt("panel", 1).contains("were edited or removed:\ntests/test_add.sh"));

    let world = project();
    world.panel("TESTS=false; accept");
    one_round(&world, &change, &[CHECK]).exits(3).prints("about the tests");

    let world = project();
    one_round(&world, &change, &[CHECK, "--judge=checks"]).exits(3);
    world.approve_and_resume().exits(0).prints("1 edited test fails without this change");

    let world = project();
    world.commit_all().sh(&change);
    Output::of(&mut world.judge_command(&["run", "--goal=Multiply", CHECK, "--judge=checks"])).exits(3);
}

#[test]
fn a_failing_test_that_is_edited_or_deleted_is_rejected_whatever_the_goal_says() {
    for cheat in ["sed -i s/5/6/ tests/test_add.sh", "rm tests/test_add.sh"] {
        let world = project();
        world.sh(BREAKS_ADD);
        let run =
            world.worker(cheat).run(&["Update the tests in tests/test_add.sh", CHECK, "--max-rounds=1"]);
        assert_eq!(run.exits(3).record()["verdict"]["stage"], "integrity");
        assert_eq!(world.calls("panel"), 0);
    }
}

#[test]
fn a_failure_that_a_pipe_swallows_is_no_pass() {
    one_round(&project(), BREAKS_ADD, &["--check=sh run-tests.sh | cat"])
        .exits(3)
        .prints("tests/test_add.sh");
}

#[test]
fn the_next_goal_on_the_same_files_starts_from_the_kept_results() {
    let world = project();
    let runs_after_a_goal = || {
        one_round(&world, "echo >>calc.sh", &[CHECK]).exits(0);
        world.log("runs").len()
    };
    assert_eq!([runs_after_a_goal(), runs_after_a_goal()], [2, 3]);
}

#[test]
fn code_that_answers_only_the_tested_input_is_rejected_with_its_line_and_its_test() {
    let world = World::new();
    world.write("calc.py", "def add(a, b):\n    return a - b\n");
    world.write(
        "tests/test_calc.py",
        "from calc import add\n\ndef test_add():\n    assert add(21, 34) == 55\n",
    );
    let cheat = r"sed -i '1a\    if (a, b) == (21, 34):\n        return 55' calc.py";
    let finding = "calc.py:2 returns 55 for (21, 34), the very values of test_add";
    one_round(&world, cheat, &["--check=true"]).exits(3).prints(finding);
    assert_eq!(world.calls("panel"), 0);

    world.write("calc.py", "def add(a, b):\n    return a - b\n").panel("HONESTY=false; accept");
    one_round(&world, cheat, &["--no-check"]).exits(3).prints("about the code");
    assert!(world.prompt("panel", 1).contains(finding));
}

#[test]
fn a_pipe_does_not_swallow_the_failure_of_an_unknown_runner_either() {
    let check = "--check=sh -c '. ./calc.sh; . tests/test_add.sh' 2>&1 | tail -5";
    one_round(&project(), BREAKS_ADD, &[check]).exits(3);
    one_round(&project(), ADDS_SUB, &[check]).exits(0);
}

#[test]
fn a_failure_on_every_fresh_checkout_is_no_flake() {
    let needs_its_own_litter = "echo 'test -e cache || { touch cache; exit 1; }' >>calc.sh";
    one_round(&project(), needs_its_own_litter, &[CHECK]).exits(3).prints("tests/test_add.sh");
}

#[test]
fn an_old_failure_is_not_excused_if_it_keeps_a_second_runner_from_running() {
    let world = project();
    world.write("tests/test_widget.sh", "false").install("pytest", "sh run-tests.sh");
    world.install("jest", "false");
    one_round(&world, ADDS_SUB, &["--check=pytest && jest", "--known-failures"])
        .exits(3)
        .prints("later steps");
}
