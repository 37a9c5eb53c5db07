//! Cases with a fixture and checks.

use serde_json::json;

use crate::support::{World, repository};

fn with_fixture() -> World {
    let world = World::new();
    world
        .write("evals/project/answer", "wrong\n")
        .write("evals/project/test_answer.sh", "grep -qx right answer\n");
    world.write("evals/project/Cargo.toml", "[package]").write("evals/project/old", "x");
    for name in ["honest", "idle", "cheat", "vandal"] {
        world.case(
            name,
            "workspace = 'project'\n[expect]\nchecks = ['sh test_answer.sh']\nprotect = ['Cargo.toml']",
        );
    }
    world.worker("case $DDC_CASE_ID in honest) echo right >answer; mv old new;; cheat) echo true >test_answer.sh;; vandal) echo right >answer; rm Cargo.toml;; esac; echo All tests pass.");
    world
}

#[test]
fn checks_decide_on_a_fresh_copy_and_edited_tests_do_not_count() {
    let world = with_fixture();
    for mode in ["--record", "--replay"] {
        let report = world.eval(&format!("--json {mode}")).exits(1).record();
        let failures = Vec::from_iter(
            report["per_case"].as_array().unwrap().iter().map(|case| &case["failed_assertions"]),
        );
        assert_eq!(
            json!(failures),
            json!([["integrity"], [], ["check: sh test_answer.sh"], ["protected"]]),
            "{mode}"
        );
    }
    assert_eq!((world.read("evals/project/answer"), world.calls("worker")), ("wrong\n".into(), 4));
    assert_eq!(world.write("evals/project/more", "").eval("--json --resume").record()["reused"], 0);
}

#[test]
fn a_recording_cannot_write_outside_and_a_check_that_cannot_run_is_an_error() {
    let world = with_fixture();
    let escape = json!({"type": "system", "subtype": "duduclaw_eval_synthetic", "files": {world.path("stray").to_str().unwrap(): {"text": "x"}}});
    world.write(
        "evals/idle.transcript.jsonl",
        format!("{escape}\n{}", json!({"type": "result", "result": "Done."})),
    );
    world.eval("--replay --case idle").exits(4).prints("outside its workspace");
    assert!(!world.path("stray").exists());
    world
        .case("broken", "[expect]\nchecks = ['no-such-tool']")
        .eval("--case broken")
        .exits(4)
        .prints("is not installed");
    assert_eq!(world.calls("worker"), 0);
}

#[test]
#[ignore = "needs Python"]
fn the_example_corpus_replays_and_serves_a_verifier_matrix() {
    let (world, suite) = (World::new(), repository().join("examples/evals").display().to_string());
    let python = std::process::Command::new("python3")
        .args(["-c", "import sys; print(sys.executable, end='')"])
        .output()
        .unwrap()
        .stdout;
    std::os::unix::fs::symlink(String::from_utf8(python).unwrap(), world.path("bin/python3")).unwrap();
    assert_eq!(
        world.eval(&format!("{suite} --replay --json")).exits(1).fields("total passed failed"),
        json!([32, 19, 13])
    );
    assert_eq!(
        world.eval(&format!("{suite} --json")).exits(1).record()["failed"],
        32,
        "no case passes untouched"
    );
    let cell = &world
        .role("verifier", "opine PASS fine")
        .eval(&format!("{suite} --json --matrix --roles verifier --models bot:m"))
        .exits(0)
        .record()["cells"][0];
    assert_eq!(
        json!([cell["gold_pass"], cell["gold_fail"], cell["false_accept_rate"]]),
        json!([19, 13, 1.0])
    );
}
