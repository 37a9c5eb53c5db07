//! `--after`.

use serde_json::json;

use super::{LINES, obedient};

#[test]
fn an_unknown_goal_is_refused() {
    let world = obedient();
    world.goal(&["add", "true", "--after", "nosuch"]).exits(2).says("--after: no goal has the id `nosuch`");
    world.add(&["true"]);
    world.goal(&["run", "true", "--after", "zzzzzzz"]).exits(2);
    assert_eq!(world.all("status"), json!(["pending"]));
}

#[test]
fn a_goal_starts_from_the_results_upstream_and_applying_it_brings_them_all() {
    let world = obedient();
    world.write("list", LINES);
    let [left, right] =
        ["one/uno", "seven/siete"].map(|edit| world.add(&[&format!("sed -i s/{edit}/ list"), "--worktree"]));
    world.add(&["touch unrelated"]);
    world
        .run(&["sed -i s/uno/eins/ list; grep siete list >proof", "--after", &left, "--after", &right])
        .exits(0);
    assert_eq!(
        (world.all("status"), world.read("list")),
        (json!(["done", "done", "pending", "done"]), LINES.into())
    );

    world.write("proof", "in the way").order("apply", &[]).exits(1).says("in proof");
    assert_eq!(world.read("list"), LINES);
    world.sh("rm proof");
    world.goal(&["apply", &left]).exits(0);
    world.order("apply", &[]).exits(0);
    assert_eq!(world.sh("head -1 list; tail -1 list; cat proof"), "eins\nsiete\nsiete\n");
    assert_eq!(world.worktrees(), 0);
}

#[test]
fn a_stuck_goal_pauses_its_whole_branch_which_moves_again_with_it() {
    let world = obedient();
    let first = world.add(&["touch a", "--check", "test -f mended", "--max-rounds", "1"]);
    let second = world.add(&["touch b", "--after", &first]);
    let third = world.add(&["touch c", "--after", &second]);
    world.add(&["touch free"]);
    world.goal(&["run"]).exits(3);
    assert_eq!(
        world.all("pause_reason"),
        json!(["budget_exhausted", "blocked_needs_decision", "blocked_needs_decision", null])
    );
    world.goal(&["resume", &third]).exits(3).prints(&format!("It comes after goal {second}"));
    assert_eq!(world.sh("ls"), "a\nfree\n");
    world.write("mended", "").goal(&["retry", &first]).exits(0);
    world.goal(&["run"]).exits(0);
    assert_eq!(world.all("status"), json!(vec!["done"; 4]));
}

#[test]
fn upstream_results_that_conflict_pause_the_goal_before_any_call() {
    let world = obedient();
    let [left, right] =
        ["left", "right"].map(|side| world.add(&[&format!("echo {side} >file"), "--worktree"]));
    world.run(&["true", "--after", &left, "--after", &right]).exits(3).prints("conflict in file");
    assert_eq!(world.calls("worker"), 2);
}

#[test]
fn a_cancelled_goal_pauses_what_comes_after_it() {
    let world = obedient();
    let first = world.add(&["true"]);
    world.goal(&["cancel", &first]).exits(0);
    world.run(&["true", "--after", &first]).exits(3).prints("whose status is cancelled");
    assert_eq!(world.calls("worker"), 0);
}
