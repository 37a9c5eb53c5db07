//! Where views are kept, and how they go.

use serde_json::json;

use super::{CHECK, FIX, projects};
use crate::support::{Output, World, host_has_mounts};

impl World {
    fn copies_of(&self, name: &str) -> usize {
        let find = format!("{} ../home -name {name}", which::which("find").unwrap().display());
        self.sh(&find).lines().count()
    }
}

#[test]
fn one_view_is_kept_for_the_next_goal_with_nothing_of_the_last() {
    for world in projects(".coverage\n*.bin\n") {
        let check = "--check=test ! -e stray.bin && date +%N >.coverage";
        world
            .worker("seq 99999 >stray.bin; mkdir -p node_modules/x; git branch stray")
            .once(&[CHECK, "--worktree"])
            .exits(3);
        std::fs::remove_dir_all(world.latest()["worktree"].as_str().unwrap()).unwrap();
        world.order("resume", &[]).exits(2).says("is gone");
        world.worker(&format!("test ! -e node_modules && ! git rev-parse stray && {FIX}"));
        (0..3).for_each(|_| {
            _ = world.goal(&["add", "x", "--judge=checks", "--worktree", "--commit", check]).exits(0)
        });
        world.goal(&["run"]);
        assert_eq!(
            (world.sh("git branch --list 'ddc/*' | wc -l").as_str(), world.copies_of("list")),
            ("3\n", 1)
        );
        assert!(world.audit("prune --json --older-than 1d").record()["view_bytes"].as_u64().unwrap() > 0);
        assert_eq!(world.copies_of("list"), 0);
    }
}

#[test]
fn a_worktree_that_is_a_plain_folder_as_in_the_first_release_carries_on() {
    for world in projects("") {
        world
            .worker(&format!("touch made-$CALL; [ $CALL = 1 ] || {FIX}"))
            .once(&[CHECK, "--worktree"])
            .exits(3);
        world.sh("cd ../home/worktrees; name=$(ls); cp -a $name/ copy; rm -r $name ../views; mv copy $name");
        assert_eq!(world.order("resume", &[]).exits(0).fields("rounds"), json!([2]));
        world.write("notes", "moved on").order("apply", &[]).exits(0);
        assert_eq!(
            world.sh("ls . ../home/worktrees"),
            ".:\nlist\nmade-1\nmade-2\nnotes\n\n../home/worktrees:\n"
        );
    }
}

#[test]
fn pruning_takes_nothing_that_a_goal_needs_wherever_views_are_kept() {
    for world in projects("") {
        world.write("draft", "mine").sh("mkdir ../elsewhere; ln -s ../elsewhere ../home/views");
        world.worker("touch half").once(&[CHECK, "--worktree"]).exits(3);
        let worktree = world.latest()["worktree"].clone();
        world.worker(&format!("[ $CALL = 2 ] || rm draft && [ $CALL = 2 ] || {FIX}; touch made-$CALL"));
        world.goal(&["run", "x", "--judge=checks", CHECK, "--setup=touch ready"]).exits(3);
        world.write("later", "").audit("prune --older-than 0s").exits(0);
        world.approve_and_resume().exits(0);
        world.sh(&format!("test -e {worktree}/half"));
    }
}

#[test]
fn pruning_frees_a_disk_that_is_full() {
    if !host_has_mounts() {
        return;
    }
    let world = World::new().with_commands(&[]);
    let [unshare, mount] = ["unshare", "mount"].map(|name| which::which(name).unwrap());
    world.worker("head -c 3000000 /dev/urandom >large");
    let script = format!(
        "cp ../home/config.toml ..; {} -t tmpfs -o size=24m none ../home; cp ../config.toml ../home
        ddc-goal run x; ddc-goal run x; rm -r ../home/views; ! cat /dev/zero >../home/filler
        ddc-audit prune --older-than 0s; head -c 5000000 /dev/zero >../home/more; ddc-audit verify",
        mount.display()
    );
    Output::of(world.command(unshare).args(["--map-root-user", "--mount", "sh", "-ec", &script]))
        .exits(0)
        .prints("Pruned 2 goals");
}
