//! `--worktree` and `apply`.

use serde_json::json;

use super::{LINES, OBEDIENT, obedient};
use crate::support::World;

#[test]
fn a_worktree_starts_from_the_dirty_tree_leaves_it_alone_and_is_merged_back() {
    let world = obedient();
    world.write("sub/list", LINES).write("gone", "x").commit_all().write("sub/draft", "mine\n");
    let look = "git status --porcelain; git for-each-ref; git worktree list; cat sub/list";
    let (before, stray) = (world.sh(look), world.path("work/stray"));
    let work = format!(
        "sed -i s/one/ONE/ list; cp draft copy; rm ../gone; git commit -qam mine; touch {}",
        stray.display()
    );
    let run = world.run(&[&work, "--worktree", "-C", "sub", "--check", "git log | grep -q mine"]).exits(0);
    assert_eq!(world.sh(look), before);
    assert_eq!(run.fields("delivery.applied dir"), json!([false, world.path("work/sub")]));

    world.write("sub/list", LINES.replace("seven", "SEVEN"));
    assert_eq!(world.order("apply", &[]).exits(0).fields("delivery.applied worktree"), json!([true, null]));
    assert_eq!(world.read("sub/list"), LINES.replace("seven", "SEVEN").replace("one", "ONE"));
    assert_eq!((world.read("sub/copy").as_str(), world.has("gone"), world.worktrees()), ("mine\n", false, 0));
    world.write("sub/copy", "edited since").order("apply", &[]).exits(0);
    assert_eq!(world.read("sub/copy"), "edited since");
    world.order("diff", &[]).exits(0).prints("+ONE");
    world.order("restore", &["--round", "start"]).exits(2).says("no worktree now");
    world.audit("verify").exits(0);
}

#[test]
fn a_conflict_changes_nothing_and_unapplied_work_is_never_pruned() {
    let world = obedient();
    world.write("list", LINES).run(&["sed -i s/one/ONE/ list; touch added", "--worktree"]).exits(0);
    world.write("list", LINES.replace("one", "uno"));
    world.order("apply", &[]).exits(1).says("conflicts with your tree in list");
    assert!(!world.has("added") && world.read("list").starts_with("uno"));
    assert_eq!(world.audit("prune --json --older-than 0s").record()["goals"], json!([]));
    world.write("list", LINES).order("apply", &[]).exits(0);
    assert!(world.has("added"));
}

#[test]
fn only_a_worktree_that_holds_nothing_goes_when_its_goal_ends() {
    let world = obedient();
    world.run(&["true", "--worktree"]).exits(0);
    assert_eq!(world.worktrees(), 0);
    world.run(&["touch half", "--worktree", "--check", "false", "--max-rounds", "1"]).exits(3);
    world.order("apply", &[]).exits(2).says("it is needs_human");
    world.order("cancel", &[]).exits(0);
    assert_eq!(world.worktrees(), 1);
    world.run(&["touch here"]).exits(0);
    world.order("apply", &[]).exits(2).says("no worktree");
}

#[test]
fn what_a_person_finishes_in_the_worktree_is_applied_too() {
    let world = obedient();
    let run = world.run(&["touch half", "--worktree", "--check", "false", "--max-rounds", "1"]).exits(3);
    std::fs::write(format!("{}/rest", run.record()["worktree"].as_str().unwrap()), "").unwrap();
    world.order("done", &[]).exits(0);
    world.order("apply", &[]).exits(0);
    assert_eq!(world.sh("ls"), "half\nrest\n");
}

#[test]
fn a_worker_in_a_worktree_reaches_neither_the_store_nor_another_worktree() {
    let world = World::secluded();
    world.worker(OBEDIENT).run(&["touch first", "--worktree"]).exits(0);
    let work = "cat ../../ddc.db ../*/first >/dev/null 2>$LOG/errors; touch ../stray ../../stray; touch own";
    assert_eq!(world.run(&[work, "--worktree"]).exits(0).record()["changes"][0]["path"], "own");
    assert_eq!(world.log("errors").lines().count(), 2);
    assert!(world.worktrees() == 2 && !world.path("home/stray").exists());
}
