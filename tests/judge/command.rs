//! `ddc-judge run`.

use serde_json::json;

use crate::support::{Output, World, repository};

fn judge(world: &World, args: &[&str], input: &str) -> Output {
    Output::with_stdin(world.judge_command(&[&["run", "--json"], args].concat()), input)
}

fn branch(edit: &str) -> World {
    let world = World::new();
    world.write("answer", "41\n").write("tests/expected", "42\n").write(".gitignore", "*.log\n").commit_all();
    world.sh(&format!(
        "git branch -M main; git checkout -qb work; {edit}; git add -A; git commit -qm 'Fix the answer'"
    ));
    world.sh(
        "git checkout -q main; echo later > on-main; git add -A; git commit -qm later; git checkout -q work",
    );
    world
}

const ON_BRANCH: [&str; 6] =
    ["--goal", "Fix the answer", "--base", "main", "--check", "cmp answer tests/expected"];

#[test]
fn a_second_opinion_sees_what_the_first_judge_saw() {
    let world = World::new();
    world.worker("echo new > f").run(&["x", "-c", "f is there", "--check", "test -f f"]).exits(0);
    let case = world.goal(&["case", &world.latest_id(), "--round", "1"]).exits(0).stdout;
    let verdict =
        judge(world.panel("reject 'I disagree'"), &["--judge", "bot:other"], &case).exits(1).record();
    assert_eq!(
        json!([verdict["pass"], verdict["stage"], verdict["judge"]]),
        json!([false, "panel", "bot:other"])
    );
    assert_eq!(world.prompt("panel", 2), world.prompt("panel", 1));
}

#[test]
fn one_document_may_run_over_several_lines() {
    let world = World::new();
    judge(
        &world,
        &["-c", "is short"],
        "\u{feff}{\r\n  \"task\": \"Add\",\r\n  \"id\": {\r\n  },\r\n  \"result\": \"4\"\r\n}\r\n",
    )
    .exits(0);
    assert!(world.prompt("panel", 1).contains("C1: is short"));
    Output::with_stdin(world.judge_command(&["run"]), r#"{"task": "Add", "result": "4"}"#)
        .exits(0)
        .prints("Accepted:");
}

#[test]
fn a_malformed_case_is_named_and_the_others_are_still_judged() {
    let good = r#"{"task": "Add", "result": "4"}"#;
    let bad = [
        r#"{"task": "Add", "resu"#,
        r#"{"task": "Add"}"#,
        r#"{"task": "Add", "result": 4}"#,
        "[1]",
        r#"{"task": "A", "result": "", "acceptance_critera": "x"}"#,
    ];
    let run =
        judge(&World::new(), &[], &format!("{}\n{good}\n\n{}\n{good}", bad[0], bad[1..].join("\n"))).exits(2);
    assert_eq!(Vec::from_iter(run.documents().iter().map(|verdict| verdict["line"].clone())), [2, 8]);
    let run = run
        .says("line 1: the case is not valid JSON")
        .says("line 4: missing field `result`")
        .says("line 5: `result`");
    run.says("line 6: a case must be a JSON object").says("line 7: unknown field `acceptance_critera`");
    judge(&World::new(), &[], "\n").exits(2).says("no case");
}

#[test]
fn nothing_in_a_case_is_run_but_what_it_shows_counts() {
    let world = World::new();
    let case = |exit| json!({"task": "x", "result": "y", "checks": [{"command": "touch ran", "exit": exit}], "changes": [{"path": "a.sql", "change": "added"}]});
    judge(&world, &[], &case(0).to_string()).exits(0);
    assert_eq!(judge(&world, &[], &case(1).to_string()).exits(1).record()["stage"], "checks");
    assert_eq!(
        judge(&world, &["--protect", "*.sql"], &case(0).to_string()).exits(1).record()["stage"],
        "protected"
    );
    assert!(!world.has("ran"));
}

#[test]
fn with_no_verdict_it_exits_four_and_prints_no_pass() {
    let run = judge(World::new().panel("echo PASS"), &[], r#"{"task": "x", "result": "y"}"#).exits(4);
    assert_eq!(run.says("no verdict").stdout, "");
}

#[test]
fn a_branch_is_judged_from_where_it_forked_and_left_as_it_was_found() {
    for (edit, exit, stage) in [
        ("echo 42 > answer; touch tests/new", 0, "panel"),
        ("echo 41 > tests/expected", 1, "integrity"),
        ("touch f", 1, "checks"),
    ] {
        let world = branch(edit);
        world.write("local.log", "ignored").write("draft", "uncommitted");
        let picture = || {
            world.sh("git --no-optional-locks status --porcelain --ignored; git stash list; ls -R . .git; cat answer tests/*; wc -c .git/index")
        };
        let before = picture();
        assert_eq!(judge(&world, &ON_BRANCH, "").exits(exit).record()["stage"], stage);
        assert_eq!(picture(), before);
        if exit == 0 {
            let judged = world.prompt("panel", 1);
            assert!(
                judged.contains("-41\n+42")
                    && judged.contains("+uncommitted")
                    && !judged.contains("on-main")
                    && !judged.contains("local.log")
            );
        }
    }
    judge(&branch("touch f"), &["--goal", "x", "--base", "origin/main"], "")
        .exits(2)
        .says("`origin/main` is not a commit");
}

#[test]
fn the_example_gate_runs() {
    for (edit, exit) in [("echo 42 > answer", 0), ("echo 41 > tests/expected", 1)] {
        let world = branch(edit);
        world.install("ddc-judge", &format!(r#"exec '{}' "$@""#, env!("CARGO_BIN_EXE_ddc-judge")));
        let gate = repository().join("examples/pr-gate.sh");
        Output::of(world.command("/bin/sh").arg(gate).args([
            "main",
            "cmp answer tests/expected",
            "--judge",
            "checks",
        ]))
        .exits(exit);
    }
}
