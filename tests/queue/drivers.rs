//! Many goals, and many drivers.

use rustix::process::Signal;
use serde_json::json;

use super::obedient;
use crate::support::{Output, signal, wait_until};

#[test]
fn as_many_run_at_once_as_the_settings_allow_and_the_worst_outcome_is_the_exit() {
    let world = obedient();
    world.configure("[goal_loop]\nmax_concurrent = 2");
    world.add(&["touch $LOG/a; await b; sleep 0.3; ls $LOG >$LOG/seen; touch $LOG/go", "--worktree"]);
    let second =
        world.add(&["touch $LOG/b; await go", "--worktree", "--check", "false", "--max-rounds", "1"]);
    world.add(&["touch $LOG/third", "--worktree"]);
    world.goal(&["run"]).exits(3).says(&format!("{second} [0:00] Round 1/1: working"));
    assert!(!world.log("seen").contains("third"));
    assert_eq!(world.all("status"), json!(["done", "needs_human", "done"]));
}

#[test]
fn goals_of_one_folder_take_turns_in_order() {
    let world = obedient();
    for name in ["a", "b", "c"] {
        world.add(&[&format!("echo {name} >>turns; sleep 0.1; echo {name} >>turns")]);
    }
    world.goal(&["run"]).exits(0);
    assert_eq!(world.read("turns"), "a\na\nb\nb\nc\nc\n");
}

#[test]
fn a_watch_takes_new_goals_until_a_signal_pauses_all_that_run() {
    let world = obedient();
    world.goal(&["run", "Anything", "--watch"]).exits(2).says("--watch takes no goal");
    let driver = world.start(&["run", "--watch"]);
    let first = world.add(&["touch first"]);
    wait_until("it is done", || world.shown(&first)["status"] == "done");
    for name in ["a", "b"] {
        world.add(&[&format!("echo $$ >$LOG/{name}; await never"), "--worktree"]);
        world.wait_for_log(name);
    }
    signal(&driver, Signal::TERM);
    Output::wait_for(driver).exits(143);
    assert_eq!(world.all("pause_reason"), json!([null, "restart", "restart"]));
    assert!(!world.is_running("a") && !world.is_running("b"));
}

#[test]
fn four_drivers_that_are_killed_at_random_end_every_goal_and_never_share_one() {
    const GOALS: usize = 24;
    let world = obedient();
    world.configure("[goal_loop]\nresume_on_restart = 'auto'\n[dispatch_guard]\nmax_in_window = 1000");
    world.worker("echo $DDC_GOAL_ID >>turns; sleep 0.05; echo $DDC_GOAL_ID >>turns");
    for number in 0..GOALS {
        world.write(&format!("{}/turns", number % 6), "").add(&[
            "Take a turn",
            "-C",
            &(number % 6).to_string(),
        ]);
    }
    let (mut random, start) = (fastrand::Rng::with_seed(8), || world.start(&["run", "--json"]));
    let mut drivers = [(); 4].map(|()| start());
    for _ in 0..6 {
        std::thread::sleep(std::time::Duration::from_millis(random.u64(50..300)));
        let victim = &mut drivers[random.usize(..4)];
        victim.kill().and_then(|()| victim.wait()).unwrap();
        *victim = start();
    }
    drivers.into_iter().for_each(|driver| _ = Output::wait_for(driver).exits(0));
    world.goal(&["run"]).exits(0);
    assert_eq!(world.all("status"), json!(vec!["done"; GOALS]));
    assert_eq!(world.all("rounds"), json!(vec![1; GOALS]));
    let events = world.audit("log --json").documents();
    for id in world.all("id").as_array().unwrap() {
        let is_a_bound = |kind: &&str| ["goal_started", "interrupted", "verdict"].contains(kind);
        let own = events.iter().filter(|event| event["goal_id"] == *id);
        let bounds = Vec::from_iter(own.filter_map(|event| event["kind"].as_str()).filter(is_a_bound));
        assert!(
            bounds.chunks(2).all(|pair| pair[0] == "goal_started" && pair[1] != "goal_started"),
            "{bounds:?}"
        );
    }
    world.audit("verify").exits(0);
}

/// The lock is held until the worker has gone, so a cap that waited for the store would never end it.
#[test]
fn a_time_cap_ends_its_worker_while_another_process_has_the_store_locked() {
    for neighbours in [0, 1] {
        let world = obedient();
        let capped = "echo $$ >$LOG/capped; exec sleep 600";
        world.add(&[capped, "--worktree", "--timeout", "4s"]);
        for _ in 0..neighbours {
            world.add(&["await locked", "--worktree"]);
        }
        let run = world.start(&["run"]);
        world.wait_for_log("capped");
        let store = rusqlite::Connection::open(world.path("home/ddc.db")).unwrap();
        store.execute_batch("BEGIN IMMEDIATE").unwrap();
        world.put("log/locked", "");
        wait_until("the capped worker has been ended", || !world.is_running("capped"));
        store.execute_batch("COMMIT").unwrap();
        Output::wait_for(run).exits(3);
        assert_eq!(world.all("pause_reason")[0], "budget_exhausted");
        assert_eq!(world.all("status").as_array().unwrap()[1..], vec![json!("done"); neighbours]);
    }
}
