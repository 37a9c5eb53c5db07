//! One model on a suite: assertions, rubrics, repeats, resuming, baselines and report files.

use serde_json::{Value, json};

use crate::real_clis::{Rig, bash, exec};
use crate::support::model_server::text;
use crate::support::{Output, World, signal};

const RUBRIC: &str = "[judge]\nrubric = 'It is polite.'";

fn statuses(report: &Output) -> Value {
    report.record()["cases"].as_array().unwrap().iter().map(|case| case["status"].clone()).collect()
}

#[test]
fn each_run_has_its_own_folder_and_its_cases_instructions() {
    let world = World::secluded();
    world.put("home/agents/a/SOUL.md", "I am A.");
    world.case("one", "agent = 'a'\nsystem_prompt = 'Be brief.'\nmodel = 'small'\n[expect]\noutput_regex = '^one small \\.$'");
    world.worker(&format!(
        "touch {}/stray ../stray; ls .. >$LOG/beside; echo \"$DDC_CASE_ID $DDC_MODEL $(ls).\"; touch left",
        world.path("work").display()
    ));
    let report = world.eval("--json --repeats 2").exits(0);
    assert_eq!(report.fields("total passed runs model"), json!([1, 1, 2, "bot:small"]));
    assert_eq!(world.prompt("worker", 1), "I am A.\n\nBe brief.\n\nAnswer.\n");
    assert!(!world.has("stray") && !world.log("beside").contains("stray"));
}

#[test]
fn a_judge_that_answers_in_prose_makes_errors_and_resuming_pays_only_the_judge() {
    let world = World::new();
    (0..10).for_each(|number| _ = world.case(&format!("c{number}"), RUBRIC));
    world.role("evaluator", r#"case $DDC_CASE_ID in c[012]) echo 'Quite good.';; c3) echo '{"score": 0.69, "rationale": "curt"}';; *) echo '{"score": 7}';; esac"#);
    let report = world.eval("--json --junit out/junit.xml").exits(4);
    assert_eq!(report.fields("total passed failed errored stats.suite.n"), json!([10, 6, 1, 3, 7]));
    assert!(
        world.read("out/junit.xml").contains(r#"tests="10" skipped="0" failures="1" errors="3""#),
        "{}",
        world.read("out/junit.xml")
    );

    world.role("evaluator", r#"echo '{"score": 1, "rationale": "fine"}'"#);
    assert_eq!(world.eval("--json --resume").exits(1).fields("passed failed reused"), json!([9, 1, 7]));
    assert_eq!((world.calls("worker"), world.calls("evaluator")), (10, 13));
    world.eval("--resume --judge bot:another").exits(0);
    assert_eq!((world.calls("worker"), world.calls("evaluator")), (10, 23));
}

#[test]
fn no_judge_is_paid_for_a_run_that_has_failed_already() {
    let world = World::new();
    world
        .case("both", &format!("[expect]\noutput_contains = ['right']\n{RUBRIC}"))
        .case("rubric-only", RUBRIC);
    world.eval("--case both").exits(1).prints("output_contains: right").prints("the answer was: Done.");
    assert_eq!(
        world
            .worker("echo right")
            .eval("--no-judge --json")
            .exits(0)
            .says("only a rubric: rubric-only")
            .record()["total"],
        1
    );
    assert_eq!(world.calls("evaluator"), 0);
}

#[test]
fn an_agent_that_passes_every_other_call_is_flaky() {
    let world = World::new();
    let report = world
        .cases(1)
        .worker("[ $((CALL % 2)) = 0 ] && echo right || echo wrong")
        .eval("--json --repeats 4")
        .exits(1);
    assert_eq!(
        (report.fields("runs flaky pass_at_k pass_hat_k"), world.calls("worker")),
        (json!([4, 1, 1.0, 0.0]), 4)
    );
    world.eval("--repeats 4 --resume").exits(1).prints("FLAKY c0 (2 of 4)").prints("pass@4 100%, pass^4 0%");
}

#[test]
fn runs_go_side_by_side_and_a_killed_suite_resumes_without_paying_twice() {
    let world = World::new();
    world.cases(6).worker("echo right").eval("").exits(0);
    world.worker("case $DDC_CASE_ID in c[45]) echo >$LOG/$DDC_CASE_ID; await go;; esac; echo right");
    let driver = world
        .eval_command("--jobs 2")
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    ["c4", "c5"].iter().for_each(|name| world.wait_for_log(name));
    signal(&driver, rustix::process::Signal::KILL);
    Output::wait_for(driver);
    world.put("log/go", "");
    assert_eq!(world.eval("--json --resume").exits(0).fields("passed reused"), json!([6, 4]));
    let calls = world.calls("worker");
    let regraded = world
        .case("d0/c0", "[expect]\noutput_contains = ['other']")
        .eval("--json --resume --record")
        .exits(1);
    assert_eq!((regraded.fields("passed failed"), world.calls("worker")), (json!([5, 1]), calls));
    assert!(world.has("evals/d5/c5.transcript.jsonl"));
    let settings = std::fs::read_to_string(world.path("home/config.toml")).unwrap();
    assert_eq!(
        world.put("home/config.toml", settings + "pass_env = ['X']").eval("--json --resume").record()["reused"],
        0
    );
    assert_eq!(world.eval("--json --resume --model other").record()["reused"], 0);
}

#[test]
fn only_what_failed_or_erred_is_run_again_and_a_rate_limit_is_waited_out() {
    let world = World::new();
    world.cases(4).worker("case $DDC_CASE_ID in c0) echo wrong;; c1) exit 9;; c2) [ -e $LOG/limited ] || { touch $LOG/limited; exit 75; }; echo right;; *) echo right;; esac");
    assert_eq!(
        statuses(&world.eval("--json").exits(4).says("rate-limited")),
        json!(["failed", "errored", "passed", "passed"])
    );
    assert_eq!(
        world.worker("echo right").eval("--json --rerun-failed").exits(0).fields("passed reused"),
        json!([4, 2])
    );
    assert_eq!(world.calls("worker"), 7);
}

#[test]
fn filters_select_and_selecting_nothing_is_an_error() {
    let world = World::new();
    world.cases(12).worker("echo right");
    for (filter, total) in [
        ("--filter c1", 3),
        ("--case c1,c2 --case c3", 3),
        ("--exclude-dir d0 --exclude-dir d1", 8),
        ("evals/d0/c7.toml evals/d0", 2),
    ] {
        assert_eq!(world.eval(&format!("--json {filter}")).exits(0).record()["total"], total, "{filter}");
    }
    world.eval("--filter nothing").exits(2).says("no case is selected");
    world.eval("--case c1,c99").exits(2).says("`c99`");
}

#[test]
fn a_baseline_fails_ci_only_for_more_than_luck() {
    let world = World::new();
    world.cases(20).worker("[ $DDC_CASE_ID = c0 ] || echo right").eval("--report base.json").exits(1);
    let gate = "--json --baseline base.json --fail-on-regression";
    let one_worse = world.worker("case $DDC_CASE_ID in c[01]) ;; *) echo right;; esac").eval(gate).exits(0);
    assert_eq!(
        one_worse.fields("stats.baseline_comparison.worse stats.baseline_comparison.mean"),
        json!([["c1"], -0.05])
    );
    world
        .worker("case $DDC_CASE_ID in c1?) ;; *) echo right;; esac")
        .eval(gate)
        .exits(1)
        .prints(r#""regressed":true"#);

    let calls = world.calls("worker");
    world
        .write("other.json", r#"{"cases": [{"id": "x", "passed": true}]}"#)
        .eval("--baseline other.json")
        .exits(2)
        .says("none of these cases");
    assert_eq!(world.calls("worker"), calls);
}

#[test]
fn an_agents_text_stays_text_in_every_file_and_secrets_stay_out() {
    let world = World::new();
    world.cases(1).worker(r"printf '<script>alert(1)</script> \033[31m ]]> ghp_0123456789abcdefghij'");
    let shown = world.eval("--html page.html --junit junit.xml --report report.json").exits(1).stdout;
    for text in [shown, world.read("page.html"), world.read("junit.xml"), world.read("report.json")] {
        assert!(!text.contains("ghp_0123") && text.contains("alert(1)"), "{text}");
    }
    assert!(
        ["page.html", "junit.xml"].iter().all(|file| !world.read(file).contains("<script>"))
            && !world.read("junit.xml").contains('\u{1b}')
    );
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn real_clis_take_a_case_and_their_recordings_replay() {
    let (command, answer) = (
        "seq 2000; echo the answer is forty-two; seq 2000; echo hello > hello.txt",
        "It says: the answer is forty-two",
    );
    let rig = Rig::new(
        [bash(command), text(answer), bash("echo hello > hello.txt"), text("Never reached.")],
        [exec(command), text(answer)],
    );
    let expect = "[expect]\nchecks = ['grep -qx hello hello.txt']\nmust_use_tools = ['Bash']\nmin_text_blocks = 1\ngrounded = [{ tool = 'Bash' }]";
    rig.world
        .case("claude", &format!("runtime = 'claude'\n{expect}"))
        .case("codex", &format!("model = 'gpt-6.1-sol'\n{expect}"));
    assert_eq!(rig.world.eval("--json --record").exits(0).fields("passed usage.calls"), json!([2, 2]));
    rig.world.eval("--replay").exits(0);
    rig.world
        .case("short", "runtime = 'claude'\nmax_turns = 1\n[expect]\nchecks = ['test -f hello.txt']")
        .eval("--case short")
        .exits(0);
    assert_eq!(rig.claude.requests().len(), 3);
}
