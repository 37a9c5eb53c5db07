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

#[test]
fn installed_packages_lead_to_the_worktrees_code() {
    let world = obedient();
    let root = world.path("work").display().to_string();
    world
        .write("packages/lib/code", "old")
        .write("node_modules/other/index.js", "other")
        .write(".venv/pyvenv.cfg", "");
    world.write(".venv/lib/site-packages/mine.pth", format!("{root}/packages/lib"));
    world.sh("mkdir node_modules/@us; ln -s ../../packages/lib node_modules/@us/lib; ln -s lib .venv/lib64");
    let check = "grep new node_modules/@us/lib/code && grep new $(cat .venv/lib64/*/mine.pth)/code && cat node_modules/other/*";
    world.run(&["echo new >packages/lib/code", "--worktree", "--check", check]).exits(0);
    world.order("apply", &[]).exits(0);
    assert_eq!(
        world.sh(&format!("({check}) >/dev/null; cat .venv/lib/*/mine.pth")),
        format!("{root}/packages/lib")
    );
}

#[test]
fn git_works_around_a_submodule_and_a_new_repository_comes_home() {
    let world = obedient();
    world.sh("git init -q ../log/lib; cd ../log/lib; touch a; git add a; git commit -qm a");
    world
        .commit_all()
        .sh("git -c protocol.file.allow=always submodule -q add ../log/lib; git commit -qm lib");
    let run = world.run(&[
        "echo 1 >lib/a; git init -q tool",
        "--worktree",
        "--commit",
        "--check",
        "git status --short | grep lib",
    ]);
    assert_eq!(run.exits(0).fields("delivery.not_committed"), json!(["lib/a belongs to another repository"]));
    world.order("apply", &[]).exits(0);
    assert_eq!(world.sh("git -C lib status --short; git -C tool rev-parse --git-dir"), " M a\n.git\n");
}

#[test]
fn a_folder_that_cannot_be_written_does_not_keep_its_worktree_there() {
    let world = obedient();
    world.run(&["mkdir sealed; touch sealed/f; chmod 555 sealed", "--worktree"]).exits(0);
    world.order("apply", &[]).exits(0);
    assert_eq!((world.sh("chmod 755 sealed; ls sealed").as_str(), world.worktrees()), ("f\n", 0));
}
