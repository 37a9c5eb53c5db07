//! A plan in, one checked branch out.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::obedient;
use crate::support::{Output, World, signal};

const RUN: [&str; 7] =
    ["run", "--file=plan.md", "--check=true", "--judge=checks", "--worktree", "--commit", "--json"];

/// The worker runs each task's title as a command.
fn with_plan(tasks: &str) -> World {
    let world = obedient();
    world.write("plan.md", format!("# Files\n\nKeep them small.\n\n{tasks}")).commit_all();
    world
}

fn run(world: &World, more: &[&str]) -> Output {
    world.goal(&[&RUN, more].concat())
}

fn summary(run: &Output) -> Value {
    run.documents().pop().unwrap()["summary"].take()
}

fn only_branch(world: &World) -> String {
    let branches = world.sh("git branch --list 'ddc/*' --format='%(refname:short)'");
    assert_eq!(branches.lines().count(), 1, "{branches}");
    branches.trim().to_owned()
}

fn commits(world: &World) -> usize {
    world.sh(&format!("git log --format=%h HEAD..{}", only_branch(world))).lines().count()
}

fn on_branch(world: &World, file: &str) -> String {
    world.sh(&format!("git show {}:{file}", only_branch(world)))
}

#[test]
fn each_open_task_becomes_a_commit_and_a_second_run_does_only_what_is_new() {
    let world = with_plan("- [ ] echo a >a\n- [x] echo old >old\n- [ ] cp a b\n");
    let summary = summary(&run(&world, &[]).exits(0));
    assert_eq!(summary["accepted"].as_array().unwrap().len(), 2);
    assert_eq!((commits(&world), on_branch(&world, "b")), (2, "a\n".into()));
    assert_eq!(on_branch(&world, "plan.md"), world.read("plan.md").replace("[ ]", "[x]"));
    let second = world.prompt("worker", 2);
    assert!(second.contains("Keep them small.") && second.contains("echo a >a"), "{second}");
    assert_eq!(world.sh("git status --porcelain"), "");

    run(&world, &[]).exits(0);
    world.write("plan.md", world.read("plan.md") + "- [ ] cp b c\n");
    run(&world, &[]).exits(0);
    assert_eq!((world.calls("worker"), commits(&world), on_branch(&world, "c")), (3, 3, "a\n".into()));
    world.audit("verify").exits(0);
}

#[test]
fn a_dry_run_stores_nothing_and_a_file_with_no_task_says_so() {
    let world = with_plan("- [ ] echo a >a\n- [ ] echo b >b\n");
    assert_eq!(run(&world, &["--dry-run"]).exits(0).documents().len(), 2);
    assert_eq!((world.calls("worker"), world.all("id")), (0, json!([])));
    run(&with_plan("Only words.\n"), &[]).exits(2).says("no task");
}

#[test]
fn only_ddc_ticks_a_box_and_only_on_acceptance() {
    let world = with_plan("- [ ] touch a; sed -i 's/. . false/[x] gone/' plan.md\n- [ ] false\n");
    let plan = world.read("plan.md");
    world.goal(&["run", "--file=plan.md", "--check=test -e a", "--judge=checks", "--max-rounds=2"]).exits(3);
    assert_eq!(world.read("plan.md"), plan.replacen("[ ]", "[x]", 1));
}

#[test]
fn a_stuck_task_holds_back_only_what_depends_on_it() {
    let world = obedient();
    let tasks = [
        json!({"id": "stuck", "goal": "touch a", "checks": ["false"]}),
        json!({"goal": "touch b", "after": ["stuck"]}),
        json!({"goal": "touch c", "after": []}),
    ];
    world.write("plan.jsonl", tasks.map(|task| task.to_string()).join("\n")).commit_all();
    let flags = [&["run", "--file=plan.jsonl", "--max-rounds=1"], &RUN[2..]].concat();
    let summary = summary(&world.goal(&flags).exits(3));
    let goals =
        |list: &str| Vec::from_iter(summary[list].as_array().unwrap().iter().map(|it| it["goal"].clone()));
    assert_eq!(["needs_person", "waiting", "accepted"].map(goals), [["touch a"], ["touch b"], ["touch c"]]);
    assert!(summary["needs_person"][0]["commands"][0].as_str().unwrap().starts_with("ddc-goal "));
}

#[test]
fn parallel_tasks_that_conflict_go_back_to_the_worker_and_both_land() {
    let world = with_plan("- [ ] T001 [P] Add one\n- [ ] T002 [P] Add two\n");
    world.configure("[goal_loop]\nmax_concurrent = 2").write("list", "start\n").commit_all();
    world.worker(
        r#"word=$(sed -n '/^<goal>$/{n;s/.* //p;q}' "$PROMPT"); await worker.2
           if [ $CALL -le 2 ]; then echo $word >>list; else printf 'start\none\ntwo\n' >list; fi"#,
    );
    run(&world, &[]).exits(0);
    assert_eq!((world.calls("worker"), commits(&world)), (3, 2));
    assert_eq!(on_branch(&world, "list"), "start\none\ntwo\n");
    assert!(!on_branch(&world, "plan.md").contains("[ ]"));
}

#[test]
fn the_cap_of_a_run_survives_a_crash_and_a_new_cap_carries_on() {
    let world = with_plan("- [ ] touch a\n- [ ] touch b\n- [ ] touch c\n- [ ] touch d\n");
    world.worker(&format!("costs 1; {}", super::OBEDIENT));
    let check = format!(
        "--check=test ! -e b || {{ echo >{0}/at-b; test -e {0}/go || sleep 60; }}",
        world.path("log").display()
    );
    let flags = [&check, "--max-usd=3"];
    let driver = world.start(&[&RUN[..], &flags].concat());
    world.wait_for_log("at-b");
    signal(&driver, Signal::KILL);
    Output::wait_for(driver);
    world.put("log/go", "");

    run(&world, &flags).exits(3).prints("cap is spent");
    assert_eq!((world.calls("worker"), commits(&world)), (3, 3));
    run(&world, &flags).exits(0);
    assert_eq!((world.calls("worker"), commits(&world)), (4, 4));
}

#[test]
fn a_team_works_through_a_plan() {
    let world = with_plan("- [ ] Write a\n- [ ] Write b\n").with_team("");
    world.role("executor", "echo $CALL >>lines");
    run(&world, &["--team"]).exits(0);
    assert_eq!((commits(&world), on_branch(&world, "lines")), (2, "1\n2\n".into()));
}

#[test]
fn a_task_starts_from_the_results_with_which_the_last_one_ended() {
    let world = with_plan("- [ ] touch a\n- [ ] touch b\n- [ ] touch c\n");
    let tap = format!(
        r"--check=echo >>{}; printf 'TAP version 13\nok 1 - a\n1..1\n'",
        world.path("log/runs").display()
    );
    run(&world, &[&tap]).exits(0);
    assert_eq!(world.log("runs").len(), 4);
}

#[test]
fn a_new_task_with_the_items_of_a_finished_one_is_still_done() {
    let task =
        |number, title| format!("### Task {number}: {title}\n- [ ] write tests\n- [ ] update the docs\n\n");
    let world = with_plan(&task(1, "touch a"));
    world.goal(&RUN[..4]).exits(0);
    world.write("plan.md", world.read("plan.md") + &task(2, "touch b")).goal(&RUN[..4]).exits(0);
    assert!(world.has("b"));
}

#[test]
fn what_a_person_commits_with_an_edit_of_the_plan_reaches_the_branch() {
    let world = with_plan("- [ ] touch a\n");
    run(&world, &[]).exits(0);
    world.write("plan.md", world.read("plan.md") + "- [ ] cp key b\n").write("key", "mine\n").commit_all();
    run(&world, &[]).exits(0);
    world.sh(&format!("git merge --ff-only {}", only_branch(&world)));
    assert!(world.has("a") && world.read("b") == "mine\n" && !world.read("plan.md").contains("[ ]"));
}

#[test]
fn work_is_done_again_if_it_was_thrown_away_and_not_if_it_was_squashed() {
    for (fate, calls) in [("git merge --squash $branch; git commit -qm squashed", 2), ("true", 4)] {
        let world = obedient();
        world.write("plan.jsonl", "{\"goal\": \"echo 1 >a\"}\n{\"goal\": \"echo 2 >>a\"}\n").commit_all();
        let flags = [&["run", "--file=plan.jsonl"], &RUN[2..]].concat();
        world.goal(&flags).exits(0);
        world.sh(&format!("branch={}; {fate}; git branch -D $branch", only_branch(&world)));
        world.goal(&flags).exits(0);
        assert_eq!(world.calls("worker"), calls);
    }
    let world = with_plan("- [ ] touch a\n");
    world.goal(&RUN[..4]).exits(0);
    world.sh("git checkout -q .; rm a");
    world.goal(&RUN[..4]).exits(0);
    assert!(world.has("a"));
}

#[test]
fn a_corrected_check_replaces_that_of_a_stuck_task() {
    let world =
        with_plan("## Validation Commands\n- `test -e typo`\n\n### Task 1: touch a\n- [ ] it exists\n");
    run(&world, &["--max-rounds=1"]).exits(3);
    world.sh("sed -i s/typo/a/ plan.md");
    assert_eq!(summary(&run(&world, &[]).exits(0))["usage"]["calls"], 2);
}

#[test]
fn near_the_cap_parallel_tasks_take_turns() {
    let world = with_plan("- [ ] T001 touch a\n- [ ] T002 [P] touch b\n- [ ] T003 [P] touch c\n");
    world.worker(&format!("costs 1; {}", super::OBEDIENT));
    run(&world, &["--max-usd=2"]).exits(3);
    assert_eq!(world.calls("worker"), 2);
}

#[test]
fn a_finished_plan_gets_its_pull_request_when_that_is_asked_for() {
    let world = with_plan("- [ ] touch a\n");
    world.install(
        "gh",
        r#"case "$2" in create) echo https://example.invalid/pull/7;; list) echo '[]';; esac"#,
    );
    world
        .sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin HEAD");
    run(&world, &[]).exits(0);
    assert!(!world.sh("git ls-remote origin").contains("ddc/"));
    assert_eq!(
        summary(&run(&world, &["--pr"]).exits(0))["pull_requests"][0],
        "https://example.invalid/pull/7"
    );
    assert_eq!(world.calls("worker"), 1);
}
