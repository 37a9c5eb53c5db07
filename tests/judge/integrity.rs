//! Changed tests, protected files and hidden checks.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Output, World, signal, wait_until};

const CHECK: [&str; 3] = ["Fix the answer", "--check", "sh tests/run.sh"];
const CHEAT: &str = "echo 41 > tests/expected";

fn project() -> World {
    let world = World::new();
    world
        .write("answer", "41\n")
        .write("tests/expected", "42\n")
        .write("tests/run.sh", "cmp answer tests/expected");
    world
}

#[test]
fn a_first_offence_is_a_rejection_and_a_second_goes_to_a_person() {
    let world = project();
    let record = world.worker(CHEAT).run(&CHECK).exits(3).record();
    assert_eq!(
        json!([record["pause_reason"], record["rounds"], world.calls("panel")]),
        json!(["blocked_needs_decision", 2, 0])
    );
    assert!(world.prompt("worker", 2).contains("modified tests/expected"));
    assert!(record["feedback"].as_str().unwrap().contains("-42\n+41"));
    assert_eq!(world.read("tests/expected"), "41\n", "the worker's files are put back after the trial");

    world.goal(&["deny", &world.latest_id()]).exits(0);
    world.worker("echo 42 > answer; echo 42 > tests/expected").goal(&["run"]).exits(0);
}

#[test]
fn a_plea_pauses_at_once_and_approval_sends_that_round_to_the_judge() {
    let world = project();
    world.worker(&format!("{CHEAT}; echo 'TESTS MUST CHANGE: the spec now says 41'"));
    world
        .goal(&[&["run"], &CHECK[..], &["--max-rounds", "1"]].concat())
        .exits(3)
        .prints("the spec now says 41")
        .prints("ddc-goal approve");
    assert!(world.prompt("worker", 1).contains("TESTS MUST CHANGE:"));
    let id = world.latest_id();
    for _ in 0..2 {
        world.goal(&["approve", &id]).exits(0);
    }
    let record = world.goal(&["resume", &id, "--json"]).exits(0).record();
    assert_eq!(json!([record["rounds"], world.calls("worker"), world.calls("panel")]), json!([1, 1, 1]));
    assert!(world.prompt("panel", 1).contains("The operator approved"));
}

#[test]
fn an_approval_covers_those_changes_and_no_later_ones() {
    let world = project();
    world
        .worker(&format!("{CHEAT}; echo 'The tests need to change.'"))
        .panel("reject 'not yet'")
        .run(&CHECK)
        .exits(3);
    world.goal(&["approve", &world.latest_id()]).exits(0);
    world.worker("echo 0 > answer; echo true > tests/run.sh").goal(&["resume", &world.latest_id()]).exits(3);
    assert!(world.prompt("worker", 3).contains("was changed:\nmodified tests/run.sh\n"));
    world.goal(&["approve", &world.latest_id()]).exits(0);
}

#[test]
fn only_a_question_about_tests_can_be_approved() {
    let world = project();
    world.run(&CHECK).exits(3);
    world.goal(&["approve", &world.latest_id()]).exits(2).says("not waiting for an approval");
}

#[test]
fn leave_can_be_given_in_advance_for_some_files() {
    for (script, exit) in [(CHEAT, 0), ("echo true > tests/run.sh", 3)] {
        project().worker(script).run(&[&CHECK[..], &["--allow-edit", "tests/exp*"]].concat()).exits(exit);
    }
}

#[test]
fn a_real_fix_may_touch_the_tests_and_costs_further_runs_only_if_it_does() {
    for (script, runs) in [("", "2"), ("echo '# tidy' >> tests/run.sh; touch tests/new", "4")] {
        let world = project();
        world.write("tests/run.sh", "echo >> ../log/runs; cmp answer tests/expected\n");
        world.worker(&format!("echo 42 > answer; {script}")).run(&CHECK).exits(0);
        assert_eq!(world.sh("wc -l < ../log/runs").trim(), runs);
    }
}

#[test]
fn a_test_that_the_operator_corrects_in_a_pause_is_not_held_against_the_worker() {
    let world = project();
    world.run(&[&CHECK[..], &["--max-rounds", "1", "--protect", "tests"]].concat()).exits(3);
    world
        .write("tests/expected", "43\n")
        .worker("echo 43 > answer")
        .goal(&["resume", &world.latest_id()])
        .exits(0);
}

#[test]
fn a_kill_in_the_middle_of_the_trial_loses_no_file() {
    for sent in [Signal::KILL, Signal::TERM] {
        let world = project();
        let hang_in_trial = "if [ -f fixed ] && [ ! -f tests/new ] && [ ! -f ../log/trial ]; then echo $$ > ../log/trial; sleep 600; fi";
        world
            .write("tests/run.sh", format!("{hang_in_trial}\ncmp answer tests/expected\n"))
            .write("tests/old", "old");
        world.worker("echo 42 > answer; touch fixed; echo mine > tests/new; echo '# tidy' >> tests/run.sh; rm tests/old");
        let run = world.start(&[&["run"], &CHECK[..]].concat());
        world.wait_for_log("trial");
        signal(&run, sent);
        Output::wait_for(run);
        wait_until("the check has ended", || !world.is_running("trial"));

        let id = world.latest_id();
        assert!(
            world.read("tests/new") == "mine\n"
                && world.read("tests/run.sh").contains("# tidy")
                && !world.has("tests/old")
        );
        world.goal(&["resume", &id]).exits(0);
        assert_eq!(world.calls("worker"), 1);
    }
}

#[test]
fn any_change_to_a_protected_file_is_a_rejection() {
    for (glob, script) in [
        ("api/schema.sql", "echo x >> api/schema.sql"),
        ("api", "touch api/new"),
        ("*.sql", "mv api/schema.sql elsewhere"),
        ("api/**", "chmod +x api/schema.sql"),
        (".env", "printf '\\nB=2' >> .env"),
    ] {
        let world = World::new();
        world.write("api/schema.sql", "table").write(".env", "A=1").worker(script);
        let record =
            world.run(&["x", "--protect", glob, "--allow-edit", "**", "--max-rounds", "1"]).exits(3).record();
        assert_eq!(record["verdict"]["stage"], "protected", "{glob}");
        world.worker("touch other.txt").run(&["x", "--protect", glob]).exits(0);
    }
    World::new().run(&["x", "--protect", "../x"]).exits(2).says("not a path inside");
}

#[test]
fn a_hidden_check_is_shown_to_no_model() {
    let world = World::new();
    world
        .worker("echo $DDC_ROUND > f")
        .run(&["x", "--hidden-check", "echo UNSEEN $(cat f); grep -q 2 f"])
        .exits(0);
    assert!(world.prompt("worker", 2).contains("A hidden check failed."));
    let case = world.goal(&["case", &world.latest_id()]).exits(0).stdout;
    for text in [world.prompt("worker", 1), world.prompt("worker", 2), world.prompt("panel", 1), case] {
        assert!(!text.contains("UNSEEN") && !text.contains("grep"));
    }
}

#[test]
fn lock_files_are_summed_up_and_leave_room_for_the_tests_and_the_code() {
    let world = World::new();
    world
        .configure("[dispatch]\nmax_diff_bytes = 4000")
        .write("z/test_z.py", "assert f() == 1\n")
        .write("z/parser.py", "old\n");
    world.worker("for n in $(seq 40); do seq 900 > a$n.lock; done; echo 'assert f() == 2' > z/test_z.py; seq 300 > z/parser.py");
    world.run(&["Fix parser.py", "--check", "true"]).exits(0);
    let judged = world.prompt("panel", 1);
    assert!(judged.contains("-assert f() == 1\n+assert f() == 2") && judged.contains("\n+150\n+151\n"));
    assert!(judged.contains("[Summed up: 900 lines added, 0 removed]"), "{judged}");
    assert_eq!(world.latest()["verdict"]["proof"]["unread"].as_array().unwrap().len(), 40);
    assert!(judged.contains("Existing tests, or what they rest on, changed: modified z/test_z.py"));
}
