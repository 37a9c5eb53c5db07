//! What `apply` and `--commit` deliver.

use serde_json::json;

use super::{CHECK, FIX, LINES, projects};

#[test]
fn what_the_result_would_destroy_is_named_and_kept_until_asked() {
    for world in projects("") {
        world.write(".env", "KEY=only\n").write("draft", "mine\n");
        world.worker(&format!("echo KEY= >.env; rm draft; {FIX}")).once(&[CHECK, "--worktree"]).exits(0);
        assert_eq!(
            world.order("apply", &[]).exits(0).fields("delivery.kept worktree"),
            json!([[".env", "draft"], null])
        );
        assert_eq!(world.sh("cat .env draft; head -1 list"), "KEY=only\nmine\nONE\n");
        world.order("apply", &["--overwrite"]).exits(0);
        assert_eq!(world.sh("cat .env; ls"), "KEY=\nlist\nnotes\n");
        world.order("apply", &["--undo"]).exits(0);
        assert_eq!(world.sh("cat .env draft; head -1 list"), "KEY=only\nmine\none\n");
    }
}

#[test]
fn undoing_keeps_later_edits_and_the_result_can_be_applied_again() {
    for world in projects("*.bin") {
        world
            .worker(&format!("mkdir new; echo a >new/a; seq 99999 >large.bin; {FIX}"))
            .once(&[CHECK, "--worktree"])
            .exits(0);
        world.order("apply", &["--undo"]).exits(2).says("no `apply` to undo");
        world.order("apply", &[]).exits(0);
        world.sh("echo eight >>list; echo mine >new/a");
        assert_eq!(world.order("apply", &["--undo"]).exits(0).record()["kept"], json!(["new/a"]));
        assert_eq!(world.sh("cat list new/a; ls"), format!("{LINES}eight\nmine\nlist\nnew\nnotes\n"));
        world.sh("rm -r new");
        world.order("apply", &[]).exits(0);
        assert_eq!(world.sh("head -1 list; cat new/a; tail -1 large.bin"), "ONE\na\n99999\n");
    }
}

#[test]
fn large_data_arrives_as_the_worker_and_a_person_left_it_and_not_as_the_checks_did() {
    for flags in [&["--worktree"][..], &["--worktree", "--commit"]] {
        for world in projects("data/") {
            world.write("data/large", "0".repeat(300_000)).write("data/workers", "").write("data/checks", "");
            world.worker(&format!("[ $CALL = 2 ] && {FIX} || echo work >>data/workers"));
            let paused =
                world.once(&[flags, &["--check=echo test >>data/checks; grep ONE list"]].concat()).exits(3);
            world.sh(&format!(
                "echo mine >{}/data/mine; mkdir -p ../user/.cache/uv",
                paused.record()["worktree"].as_str().unwrap()
            ));
            world.order("resume", &[]).exits(0);
            world.write("notes", "moved on").order("apply", &[]).exits(0);
            assert_eq!(world.sh("cat data/workers data/mine data/checks"), "work\nmine\n");
        }
    }
}

#[test]
fn a_worktree_with_a_stash_or_a_branch_of_its_own_stays() {
    for person in [
        "echo mine >notes; git stash -q -- notes",
        "git checkout -qb idea; git commit -qm idea --allow-empty; git checkout -q main",
    ] {
        let world = projects("").next().unwrap();
        let worktree = world.worker(FIX).once(&[CHECK, "--worktree"]).exits(0).record()["worktree"].clone();
        world.sh(&format!("cd {worktree}; {person}"));
        assert_eq!(world.order("apply", &[]).exits(0).record()["worktree"], worktree);
    }
}

#[test]
fn a_merged_tree_that_fails_the_checks_is_not_written() {
    for world in projects("") {
        world.worker(FIX).once(&["--check=grep -q ONE list && grep -q one notes", "--worktree"]).exits(0);
        world.write("notes", "changed").order("apply", &[]).exits(1).says("fails its checks when merged");
        assert_eq!(world.read("list"), LINES);
        world.write("notes", "one more").order("apply", &[]).exits(0);
    }
}

#[test]
fn two_results_in_one_file_are_both_committed() {
    for world in projects("") {
        let goals = ["one", "seven"].map(|word| {
            world.worker(&format!("sed -i s/{word}/{word}!/ list"));
            world.once(&["--check", &format!("grep -q {word}! list"), "--worktree"]).exits(0).record()["id"]
                .clone()
        });
        goals.iter().for_each(|id| _ = world.goal(&["apply", id.as_str().unwrap(), "--commit"]).exits(0));
        assert_eq!(world.sh("git show HEAD:list | grep !; git status --short"), "one!\nseven!\n");
    }
}

#[test]
fn a_commit_has_every_file_of_the_workers_that_the_checks_need() {
    let (work, check) =
        ("mkdir lib; echo ONE >lib/part; echo lib/part >list", "--check=grep -q ONE $(head -1 list)");
    for world in projects("lib/\n") {
        world
            .worker(work)
            .once(&[check, "--worktree", "--commit"])
            .exits(3)
            .prints("which the commit would lack: lib/part");
        world.once(&[check, "--worktree"]).exits(0);
        world.order("apply", &["--commit"]).exits(1).prints("ignored files that it would lack");
        world.order("apply", &["--undo"]).exits(0);
        world.worker(&format!("{work}; : >.gitignore")).once(&[check, "--commit"]).exits(0);
        assert_eq!(world.sh("git show --format= --name-only"), ".gitignore\nlib/part\nlist\n");
    }
}
