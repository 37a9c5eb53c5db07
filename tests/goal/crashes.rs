//! Being killed at any moment, and a store that cannot be written.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::record::verified_kinds;
use crate::support::{Output, World, signal, wait_until};

const GOAL: [&str; 6] = ["add", "Fix src", "--check", "sh tests/run.sh", "-c", "is tidy"];

/// The first round fails the check. The second passes it and edits a test, which makes ddc swap that file.
fn two_round_world() -> World {
    let world = World::new();
    world.write("tests/run.sh", "sleep 0.05; grep -q 2 src\n").write("src", "0\n").commit_all();
    world.write("mine.txt", "the user's own\n").goal(&GOAL).exits(0);
    world.worker(
        r#"echo $DDC_ROUND > src; sleep 0.05
           [ $DDC_ROUND = 1 ] || printf 'sleep 0.05; grep -q 2 src\ntest -s src\n' > tests/run.sh; costs 1"#,
    );
    world.panel("sleep 0.05; costs 1; accept").role("evaluator", "costs 1; decide candidate_complete");
    world
}

fn files(world: &World) -> String {
    world.sh("git status --porcelain; cat src mine.txt tests/run.sh")
}

/// `DDC_TEST_KILLS=200` makes the long run.
#[test]
fn killed_at_any_moment_it_resumes_to_the_same_end_and_pays_for_nothing_twice() {
    let (undisturbed, kills) =
        (two_round_world(), std::env::var("DDC_TEST_KILLS").map_or(12, |n| n.parse().unwrap()));
    undisturbed.goal(&["run"]).exits(0);
    let mut random = fastrand::Rng::with_seed(4);
    let events = verified_kinds(&undisturbed).len();
    let answered = |world: &World| {
        let sql = "SELECT count(*) FROM events WHERE kind = 'model_call' AND data ->> 'reply' IS NOT NULL";
        super::record::database(world).query_row(sql, [], |row| row.get::<_, u32>(0)).unwrap()
    };
    let mut killed_after = std::collections::BTreeMap::<String, u32>::new();
    for kill in 0..kills {
        let world = two_round_world();
        let mut run = world.start(&["run", "--events"]);
        // Counting events spreads the kills over the stages, however busy the machine is.
        let mut printed = BufReader::new(run.stdout.take().unwrap()).lines();
        printed.by_ref().take(kill * (events - 1) / kills).for_each(drop);
        let longest = random.choice([2_000, 20_000, 150_000]).unwrap();
        std::thread::sleep(Duration::from_micros(random.u64(..longest)));
        signal(&run, Signal::KILL);
        Output::wait_for(run);
        *killed_after.entry(verified_kinds(&world).pop().unwrap()).or_default() += 1;

        let resumed = world.order("resume", &[]).exits(0);
        assert_eq!(resumed.fields("status rounds"), json!(["done", 2]), "kill {kill}");
        assert_eq!(verified_kinds(&world).last().unwrap(), "verdict");
        assert_eq!(files(&world), files(&undisturbed), "kill {kill}");
        assert_eq!(answered(&world), answered(&undisturbed), "kill {kill}");
        let calls = |world: &World| {
            ["worker", "evaluator", "panel"].map(|role| world.calls(role)).iter().sum::<usize>()
        };
        assert!(calls(&world) <= calls(&undisturbed) + 1, "only the call that was under way is made again");
    }
    eprintln!("the last event before each kill: {killed_after:?}");
}

fn kill_at(world: &World, mark: &str) {
    let run = world.start(&["run", "x"]);
    world.wait_for_log(mark);
    assert_eq!(world.latest().get("pause_reason"), None, "a live driver is not taken for a dead one");
    world.order("resume", &[]).exits(2).says("another process");
    signal(&run, Signal::KILL);
    Output::wait_for(run);
}

#[test]
fn killed_in_review_the_worker_is_not_run_again_and_its_account_is_intact() {
    let world = World::new();
    world.worker("touch f; echo My whole account.");
    kill_at(world.panel(r#"echo y > "$LOG/judging"; [ $CALL = 2 ] || sleep 600; accept"#), "judging");

    assert_eq!(world.goal(&["run", "--json"]).exits(3).fields("pause_reason"), json!(["restart"]));
    world.order("resume", &[]).exits(0);
    assert_eq!((world.calls("worker"), world.calls("evaluator")), (1, 1));
    assert!(world.prompt("panel", 2).contains("My whole account."));
}

#[test]
fn with_resume_on_restart_auto_the_next_run_carries_on() {
    let world = World::new();
    world.configure("[goal_loop]\nresume_on_restart = 'auto'");
    kill_at(world.worker(r#"echo y > "$LOG/working"; [ $CALL = 2 ] || sleep 600"#), "working");
    assert_eq!(world.goal(&["run", "--json"]).exits(0).fields("status rounds"), json!(["done", 1]));
}

#[test]
fn a_stop_after_a_lost_driver_says_that_it_is_uncertain() {
    let world = World::new();
    kill_at(world.worker(r#"echo y > "$LOG/working"; sleep 600"#), "working");
    assert_eq!(
        world.order("stop", &[]).exits(0).fields("status stop"),
        json!(["cancelled", "stopped_uncertain"])
    );
}

#[test]
fn a_second_interrupt_leaves_no_child_either() {
    let world = World::new();
    world.worker(
        r#"exec 2>&-; trap 'echo y > "$LOG/asked"' TERM; echo $$ > "$LOG/pid"; while :; do sleep 0.05; done"#,
    );
    let run = world.start(&["run", "x"]);
    world.wait_for_log("pid");
    signal(&run, Signal::INT);
    world.wait_for_log("asked");
    signal(&run, Signal::INT);
    Output::wait_for(run).exits(130);
    wait_until("the worker is gone", || !world.is_running("pid"));
    world.worker("true").order("resume", &[]).exits(0);
}

#[test]
fn a_locked_store_is_a_clear_error_and_loses_nothing() {
    let world = World::new();
    world.goal(&["add", "x"]).exits(0);
    let holder = super::record::database(&world);
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    world.goal(&["run"]).exits(4).says("locked");
    drop(holder);
    world.goal(&["run"]).exits(0);
}

/// A limit on the size of files fails a write just as a full disk does.
#[test]
fn a_store_that_cannot_grow_is_a_clear_error_and_loses_nothing() {
    let world = World::new();
    world.goal(&["add", "x"]).exits(0);
    let limited = format!("trap '' XFSZ; ulimit -f 200; exec {} run", env!("CARGO_BIN_EXE_ddc-goal"));
    Output::of(world.command("/bin/sh").args(["-c", &limited])).exits(4).says("disk");
    assert!(verified_kinds(&world).len() > 1);
    world.order("resume", &[]).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_flood_of_output_takes_bounded_memory() {
    let peak_kilobytes = |script: &str| {
        let world = World::new();
        world.worker(script).panel(r#"echo y > "$LOG/judging"; await go; accept"#);
        let run = world.start(&["run", "x", "--check", script]);
        world.wait_for_log("judging");
        let status = std::fs::read_to_string(format!("/proc/{}/status", run.id())).unwrap();
        world.put("log/go", "");
        Output::wait_for(run).exits(0);
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<u32>().unwrap()
    };
    let quiet = peak_kilobytes("echo 0123456789");
    let flooded = peak_kilobytes("yes 0123456789 | head -c 100000000; head -c 100000000 /dev/zero >&2");
    assert!(flooded < quiet + 50_000, "{flooded} kB, and {quiet} kB with little output");
}

#[test]
#[cfg(target_os = "linux")]
fn under_nohup_a_hangup_changes_nothing() {
    let world = World::new();
    world.worker(r#"echo y > "$LOG/working"; await go; sleep 0.2"#);
    let mut run = world.command("/bin/sh");
    let run = run.args(["-c", &format!("trap '' HUP; exec {} run x 2>&-", env!("CARGO_BIN_EXE_ddc-goal"))]);
    let run = run.stdout(std::process::Stdio::piped()).spawn().unwrap();
    world.wait_for_log("working");
    signal(&run, Signal::HUP);
    world.put("log/go", "");
    Output::wait_for(run).exits(0);
}

#[test]
fn what_a_person_edits_after_a_crash_is_not_the_workers() {
    let world = World::new();
    kill_at(world.worker(r#"touch f; echo y > "$LOG/working"; [ $CALL = 2 ] || sleep 600"#), "working");
    let id = world.latest_id();
    let resumed = world.write("mine", "").goal(&["resume", "--json", &id]).exits(0);
    assert_eq!(resumed.record()["changes"], json!([{"path": "f", "change": "added"}]));
}
