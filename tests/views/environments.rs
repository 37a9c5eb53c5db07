//! What a project needs of its surroundings is there in a view.

use serde_json::json;

use super::{CHECK, FIX, projects};

#[test]
fn neighbours_local_branches_and_the_projects_own_path_are_there() {
    for world in projects("") {
        world.put("common/units", "").worker(FIX).sh("git branch release");
        let check = format!(
            "test -e ../common/units && git rev-parse release && grep ONE {}",
            world.path("work/list").display()
        );
        world.once(&["--check", &check, "--worktree"]).exits(0);
        let kind =
            if world.has_mounts() { "mounted at the project's own path" } else { "allows no overlay mounts" };
        assert!(world.goal(&["doctor", "--json"]).stdout.contains(kind));
    }
}

#[test]
fn where_a_daemon_may_be_given_the_projects_path_that_is_the_views_own() {
    let world = projects("").next().unwrap();
    world
        .write("compose.yaml", "")
        .worker(&format!("{FIX}; pwd >$LOG/path"))
        .once(&[CHECK, "--worktree"])
        .exits(0);
    assert_eq!(world.sh(&format!("head -1 {}/list", world.log("path").trim())), "ONE\n");
}

#[test]
fn what_the_setup_makes_is_in_every_round_and_is_nobodys_change() {
    for (flag, world) in
        ["--worktree", "--commit"].into_iter().flat_map(|flag| projects("").map(move |world| (flag, world)))
    {
        world.worker(&format!("[ $CALL = 1 ] || {FIX}"));
        world.once(&["--setup=false", CHECK, flag]).exits(4).prints("the setup failed");
        world.once(&["--setup=touch ready", "--check=test -e ready && grep -q ONE list", flag]).exits(3);
        assert_eq!(
            world.order("resume", &[]).exits(0).record()["changes"],
            json!([{"path": "list", "change": "modified"}])
        );
        world.order("apply", &["--commit"]).exits(0);
        assert_eq!(world.sh("git status --short; head -1 list"), "ONE\n");
    }
}

#[test]
fn a_build_is_as_fresh_or_as_stale_as_in_the_tree() {
    for world in projects("*.o\n") {
        for (newer, older) in [("list.o", "list"), ("list", "list.o")] {
            world.sh(&format!("touch -d 2020-01-01 {older}; touch -d 2021-01-01 {newer}"));
            world.worker("date +%N >notes").once(&["--check", &format!("test {newer} -nt {older}")]).exits(0);
        }
    }
}

#[test]
fn a_socket_and_what_git_lfs_stores_are_within_reach() {
    for world in projects("") {
        let _database = std::os::unix::net::UnixListener::bind(world.path("work/socket")).unwrap();
        world.write(".git/lfs/objects/ab/old", "stored");
        world.worker(&format!("test -S socket && cat .git/lfs/objects/ab/old >.git/lfs/objects/ab/new && {FIX}; git commit -qam work"));
        world.once(&[CHECK]).exits(0);
        assert_eq!(world.read(".git/lfs/objects/ab/new"), "stored");
    }
}

#[test]
fn a_lock_file_that_a_check_brings_up_to_date_arrives() {
    let world = projects("").next().unwrap();
    world.worker(FIX).once(&["--check=grep ONE list && head -1 list >notes"]).exits(0);
    assert_eq!(world.read("notes"), "ONE\n");
}

#[test]
fn the_checks_of_one_project_take_turns() {
    for world in projects("") {
        let check = "--check=mkdir ../log/port && sleep 0.3 && rm -r ../log/port";
        (0..3).for_each(|_| {
            _ = world.worker(FIX).goal(&["add", "x", "--judge=checks", "--worktree", check]).exits(0)
        });
        world.goal(&["run"]).exits(0);
        assert_eq!(world.calls("worker"), 3);
    }
}

#[test]
fn old_tests_are_tried_where_no_person_sees_them() {
    for (flags, world) in
        [&[][..], &["--worktree"]].into_iter().flat_map(|flags| projects("").map(move |world| (flags, world)))
    {
        world.write("tests/test.sh", "grep -q ONE list\n").commit_all();
        world.worker(&format!("{FIX}; echo 'grep -q ^ONE list' >tests/test.sh"));
        let mut run = world.start(
            &[
                &[
                    "run",
                    "x",
                    "--judge=checks",
                    "--check",
                    &format!("sh tests/test.sh && {{ grep -qF ^ tests/test.sh || {{ {}; }}; }}", super::GATE),
                ],
                flags,
            ]
            .concat(),
        );
        world.wait_for_log("gate");
        let folder = world.latest()["worktree"].as_str().unwrap_or(".").to_owned();
        assert_eq!(world.sh(&format!("cat {folder}/tests/test.sh; touch ../log/go")), "grep -q ^ONE list\n");
        assert!(run.wait().unwrap().success());
    }
}
