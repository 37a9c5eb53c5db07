//! What one approval of changed tests covers, and what it does not.

use crate::support::World;

const JUSTIFICATION: &str = "echo 'TESTS MUST CHANGE: the spec is new'";

/// A project whose `pytest` runs the worker's `program`, and counts the lines of `tests/cases` as its tests.
fn project() -> World {
    let world = World::new();
    world.install(
        "pytest",
        r#"tests=$(grep -c . tests/cases); . ./program
           if grep -q bad tests/cases; then echo "1 failed, $((tests - 1)) passed in 0.1s"; exit 1; fi
           echo "$tests passed in 0.1s""#,
    );
    world.write("program", "").write("tests/cases", "one\ntwo\nbad\n");
    world.write("tests/test_a.py", "def test_a():\n    assert 1\n");
    world.write("tests/test_b.py", "def test_b():\n    assert 1\n");
    world
}

/// Has the worker's first round rejected for its tests and approved by a person. The panel then rejects that round
/// and accepts any later one, in which the worker runs `second_round`.
fn approve_first_round(world: &World, first_round: &str, second_round: &str) {
    world.worker(&format!(
        "if [ $DDC_ROUND = 1 ]; then {first_round}; else {second_round}; fi; {JUSTIFICATION}"
    ));
    world.panel("if [ $DDC_ROUND = 1 ]; then reject 'not yet'; else accept; fi");
    world.run(&["Fix the program", "--check", "pytest"]).exits(3);
    world.order("approve", &[]).exits(0);
}

#[test]
fn later_rounds_are_held_to_the_number_of_tests_that_was_approved() {
    let world = project();
    approve_first_round(&world, "sed -i /bad/d tests/cases", "echo 'exit 0' > program");
    world.order("resume", &[]).exits(3).prints("In the approved round `pytest` ran 2 tests, and now only 0");
    assert_eq!(world.calls("panel"), 1);
}

#[test]
fn a_later_round_that_keeps_the_approved_tests_is_accepted_and_the_judge_is_told_what_was_approved() {
    let world = project();
    approve_first_round(&world, "sed -i /bad/d tests/cases", "sed -i s/1/2/ tests/test_a.py");
    world.order("resume", &[]).exits(0);
    assert!(
        world.prompt("panel", 1).contains("The operator approved these test changes: modified tests/cases\n")
    );
    let later = world.prompt("panel", 2);
    assert!(later.contains("in an earlier round, and none made since: modified tests/cases\n"), "{later}");
    assert!(later.contains("or what they rest on, changed: modified tests/test_a.py"), "{later}");
}

#[test]
fn checks_may_rewrite_only_the_test_files_that_were_shown() {
    let rewrite = |file: &str| format!("echo 'echo \"    assert 2\" >> tests/{file}' >> program");
    let fix = "sed -i s/bad/good/ tests/cases";
    let world = project();
    approve_first_round(&world, &format!("{fix}; {}", rewrite("test_a.py")), &rewrite("test_b.py"));
    world.order("resume", &[]).exits(3).prints("modified tests/test_b.py");
    assert!(world.prompt("panel", 1).contains("the checks rewrite tests/test_a.py"));
    assert_eq!(world.calls("panel"), 1);

    world.order("approve", &[]).exits(0);
    world.order("resume", &[]).exits(0);
}

#[test]
fn the_question_shows_all_that_an_approval_would_cover() {
    let world = project();
    world.worker(&format!(
        "sed -i /bad/d tests/cases; echo 'sed -i s/1/2/ tests/test_a.py; exit 0' > program; {JUSTIFICATION}"
    ));
    let record = world.run(&["Fix the program", "--check", "pytest"]).exits(3).record();
    let question = record["feedback"].as_str().unwrap();
    for shown in ["+    assert 2", "-bad", "ran 3 tests, and now only 0"] {
        assert!(question.contains(shown), "{question}");
    }
}
