use rustix::process::Signal;
use serde_json::json;

use super::{Fleet, servers};
use crate::support::{Output, signal, wait_until};

impl Fleet {
    /// A subcommand on the latest goal, which needs no `--temporal`.
    fn order(&self, subcommand: &str, more: &[&str]) -> Output {
        let id = Output::of(&mut self.plain("ddc-goal", &["list", "--json"])).record()["id"]
            .as_str()
            .unwrap()
            .to_owned();
        Output::of(&mut self.plain("ddc-goal", &[&[subcommand, "--json", &id], more].concat()))
    }

    fn count(&self, kind: &str) -> usize {
        self.caller.audit(&format!("log --json --kind {kind}")).documents().len()
    }
}

#[test]
fn a_goal_comes_back_verified_and_ready_to_apply() {
    let fleet = Fleet::new();
    let world = &fleet.caller;
    world.write("sub/kept", "old\n").write("gone", "").write(".gitignore", "*.secret\n").commit_all();
    world
        .write("uncommitted", "mine")
        .write(".env", "A_KEY=PRIVATE-TEXT-1")
        .write("a.secret", "PRIVATE-TEXT-2");
    world.worker(r#"costs 0.5; git status --short >"$LOG/status"; cat ../uncommitted >>kept; rm ../gone; echo theirs | tee ../a.secret ../b.secret; touch "$HOME/escaped"; echo Done."#);
    let _worker = fleet.worker("ddc-goal", "a", 1);
    let goal = ["run", "--json", "x", "-C", "sub", "--check", "grep -q mine kept", "--no-sandbox"];
    let run = fleet
        .call("ddc-goal", &goal)
        .exits(0)
        .says("do not travel: .env, a.secret")
        .says("verdict: accepted");
    assert_eq!(run.fields("status rounds usage.cost_usd"), json!(["done", 1, 0.5]));
    assert!(world.has("gone") && !world.path("user/escaped").exists() && world.log("status").is_empty());
    assert_eq!(
        world.sh("grep -rl PRIVATE-TEXT ../shared ../user ../a || true; ls ../a/guests | wc -l").trim(),
        "1"
    );

    world.write("sub/other", "meanwhile");
    fleet.order("diff", &[]).prints("+mine");
    fleet.order("case", &[]).exits(0);
    fleet.order("apply", &[]).exits(0);
    assert_eq!((world.read("sub/kept"), world.has("gone")), ("old\nmine".into(), false));
    assert!(world.has(".env") && !world.has("b.secret") && world.has("sub/other"));
    assert_eq!(world.read("a.secret"), "PRIVATE-TEXT-2");
    world.audit("verify").exits(0);
    world.audit(&format!("report {} --markdown", world.latest_id())).prints("## Accepted");
    let key = Output::of(world.audit_command("key").env("DDC_HOME", world.path("a"))).stdout;
    assert_eq!(
        world.audit("log --json --kind goal_returned").record()["data"]["hosts"][0]["key"],
        key.trim()
    );
}

#[test]
fn pauses_retry_steer_and_stop_work_from_the_caller() {
    let fleet = Fleet::new();
    let world = &fleet.caller;
    world.worker(r#"echo $CALL >>turns; echo >"$LOG/turn.$CALL"; await "go.$CALL""#).put("log/go.1", "");
    let _worker = fleet.worker("ddc-goal", "a", 1);
    let paused = fleet
        .call("ddc-goal", &["run", "--json", "x", "--max-rounds=1", "--check", "cat turns; false"])
        .exits(3);
    assert_eq!(paused.record()["pause_reason"], "budget_exhausted");
    let worktree = paused.record()["worktree"].as_str().unwrap().to_owned();
    world.sh(&format!("echo by-hand >>{worktree}/turns; echo A_KEY=PRIVATE-TEXT >{worktree}/.env"));
    fleet.order("steer", &["Given at home."]).exits(0);
    fleet.order("retry", &[]).exits(0);

    let caller = world.start(&["resume", &world.latest_id()]);
    world.wait_for_log("turn.2");
    signal(&caller, Signal::INT);
    Output::wait_for(caller).exits(130).says("goes on there").says("do not travel: .env");
    world.sh(&format!("echo meanwhile >{worktree}/notes"));
    fleet.order("approve", &[]).exits(2).says("not waiting for an approval");
    assert!(fleet.order("steer", &["Given while away."]).exits(0).record()["away"].is_string());
    fleet.order("cancel", &[]).exits(2).says("is away");
    world.goal(&["list"]).prints("(away)");
    world.put("log/go.2", "");
    wait_until("it is back", || world.latest()["rounds"] == 2);
    assert!(world.prompt("worker", 2).contains("Given at home."));
    assert_eq!(
        world.sh(&format!("cd {worktree}; cat turns notes .env")),
        "1\nby-hand\n2\nmeanwhile\nA_KEY=PRIVATE-TEXT\n"
    );
    assert_eq!(world.sh("grep -rl PRIVATE-TEXT ../shared || true"), "");

    let caller = world.start(&["resume", "--json", &world.latest_id()]);
    world.wait_for_log("turn.3");
    assert!(world.prompt("worker", 3).contains("Given while away."));
    world.sh(&format!("echo mine >>{worktree}/turns"));
    fleet.order("stop", &["--now"]).exits(0);
    let stopped = Output::wait_for(caller).exits(1).says("conflict with the host's in turns");
    assert_eq!(stopped.fields("status stop"), json!(["cancelled", "stopped"]));
    fleet.order("restore", &["--undo"]).exits(0);
    assert_eq!(world.sh(&format!("tail -1 {worktree}/turns")), "mine\n");
    world.audit("verify").exits(0);
}

#[test]
fn a_stop_is_heard_after_the_server_has_lost_the_workflow_and_its_orders() {
    let mut fleet = Fleet::new();
    fleet.caller.worker(r#"echo >"$LOG/turn.$CALL"; await "go.$CALL""#);
    let _worker = fleet.worker("ddc-goal", "a", 2);
    let caller = fleet.start("ddc-goal", &["run", "--json", "x", "--check", "false"]);
    fleet.caller.wait_for_log("turn.1");
    fleet.order("steer", &["One order."]).exits(0);
    wait_until("the host has obeyed", || {
        !fleet.caller.sh("grep -rl '\"obeyed\":\\[\"' ../shared || true").is_empty()
    });
    fleet.server.kill();
    fleet.caller.sh("rm ../user/temporal.db*");
    fleet.server.revive();
    fleet.order("stop", &["--now"]).exits(0);
    assert_eq!(Output::wait_for(caller).exits(1).record()["status"], "cancelled");
}

#[test]
fn a_queue_of_goals_is_spread_over_the_workers() {
    let fleet = Fleet::new();
    let world = &fleet.caller;
    world.worker(r#"echo "$HOST" >>"$LOG/hosts"; until [ $(wc -l <"$LOG/hosts") -gt 1 ]; do sleep 0.05; done; touch "made$CALL""#);
    let _workers = ["a", "b"].map(|name| fleet.worker("ddc-goal", name, 1));
    world.goal(&["add", "In place"]).exits(0);
    world.goal(&["add", "First", "--worktree"]).exits(0);
    fleet.call("ddc-goal", &["add", "Second"]).exits(0);
    fleet
        .call(
            "ddc-goal",
            &["add", "Third", "--after", &world.latest_id(), "--check", "test $(ls | wc -l) = 2"],
        )
        .exits(0);
    fleet.call("ddc-goal", &["run"]).exits(2).says("it has no worktree");
    let statuses = Vec::from_iter(
        world.goal(&["list", "--json"]).documents().into_iter().map(|mut goal| goal["status"].take()),
    );
    assert_eq!(statuses, ["pending", "done", "done", "done"]);
    assert!(world.log("hosts").contains('a') && world.log("hosts").contains('b'));
}

#[test]
fn a_goal_survives_the_death_of_its_host_with_its_files_in_s3() {
    let mut fleet = Fleet::new();
    let (_s3, variables) = servers::s3(&fleet.caller);
    (fleet.store, fleet.variables) = ("s3://ddc/team".into(), variables);
    fleet.configure_caller("");
    let world = &fleet.caller;
    world.put("work/large", Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(12 << 20)));
    world.worker(r#"costs 1; env >>"$LOG/env"; [ $CALL = 2 ] && echo >"$LOG/hangs" && sleep 1000; echo "$HOST" >>turns"#);
    let first = fleet.worker("ddc-goal", "a", 1);
    let caller =
        fleet.start("ddc-goal", &["run", "--json", "x", "--check", "cat turns; test $(wc -l <turns) = 2"]);
    world.wait_for_log("hangs");
    wait_until("that is saved", || world.log("a").contains("round 2 is under way"));
    let _second = fleet.worker("ddc-goal", "b", 1);
    drop(first);

    let run = Output::wait_for(caller).exits(0).says("Its host was lost");
    assert_eq!(run.fields("rounds usage.estimated_calls"), json!([2, 1]));
    assert!(run.record()["usage"]["cost_usd"].as_f64() > Some(2.0));
    fleet.order("apply", &[]).exits(0);
    assert_eq!((world.read("turns").as_str(), world.calls("worker")), ("a\nb\n", 3));
    assert_eq!((fleet.count("goal_arrived"), fleet.count("verdict")), (2, 2));
    assert!(!world.log("env").contains("dummy-secret") && !world.path("shared").exists());
    world.audit("verify").exits(0);
}

#[test]
fn a_worker_that_is_told_to_stop_hands_its_goal_over() {
    let fleet = Fleet::new();
    let world = &fleet.caller;
    world.worker(r#"echo "$HOST" >>turns; [ $CALL = 1 ] && echo >"$LOG/hangs" && sleep 1000; true"#);
    let mut first = fleet.worker("ddc-goal", "a", 1);
    let caller = fleet.start("ddc-goal", &["run", "--json", "x", "--check", "cat turns"]);
    world.wait_for_log("hangs");
    signal(&first.0, Signal::TERM);
    assert_eq!(first.0.wait().unwrap().code(), Some(143));
    let _second = fleet.worker("ddc-goal", "b", 1);
    assert_eq!(Output::wait_for(caller).exits(0).record()["rounds"], 1);
    fleet.order("apply", &[]).exits(0);
    assert_eq!(world.read("turns"), "a\nb\n");
}

#[test]
fn a_result_that_was_changed_in_the_store_is_not_taken_in() {
    let fleet = Fleet::new();
    let world = &fleet.caller;
    world.worker(r#"echo >"$LOG/begun"; await go; touch f"#);
    let _worker = fleet.worker("ddc-goal", "a", 1);
    let caller = fleet.start("ddc-goal", &["run", "x", "--check", "ls f"]);
    world.wait_for_log("begun");
    signal(&caller, Signal::INT);
    Output::wait_for(caller).exits(130);
    world.put("log/go", "");
    wait_until("it has ended", || world.sh("ls ../a/guests | wc -l").trim() == "1");
    world.sh(r#"cp -R ../shared ../intact; grep -rl '^{"ddc_bundle' ../shared | while read -r bundle; do sed -i s/passing/x/\;s/worker/wurker/ "$bundle"; done"#);
    fleet.order("resume", &[]).exits(4).says("has been changed");
    assert_eq!(fleet.count("verdict"), 0);
    world.sh("cp -R ../intact/. ../shared");
    fleet.order("resume", &[]).exits(0);
}

#[test]
fn a_plan_comes_back_as_one_branch_with_its_proof() {
    let fleet = Fleet::new();
    let world = &fleet.caller;
    world.write("plan.md", "- [ ] Write a line\n- [ ] Write another\n").commit_all();
    world.worker("echo $CALL >>lines; echo Done.");
    let _worker = fleet.worker("ddc-goal", "a", 1);
    let plan = ["run", "--json", "--file=plan.md", "--check=test -e lines", "--commit"];
    let summary = fleet.call("ddc-goal", &plan).exits(0).documents().pop().unwrap()["summary"].take();
    assert_eq!(summary["accepted"][0]["level"], "shown");
    let branch = summary["branches"][0].as_str().unwrap();
    assert_eq!(
        world.sh(&format!("git rev-list --count HEAD..{branch}; git show {branch}:lines {branch}:plan.md")),
        "2\n1\n2\n- [x] Write a line\n- [x] Write another\n"
    );
    fleet.call("ddc-goal", &plan).exits(0);
    assert_eq!(world.calls("worker"), 2);
}
