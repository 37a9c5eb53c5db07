//! A person goes on working while a goal runs.

use serde_json::json;

use super::{CHECK, FIX, GATE, LINES, projects};
use crate::support::Output;

#[test]
fn edits_are_neither_lost_nor_credited_nor_committed() {
    for world in projects("") {
        world.worker(&format!("{GATE}; ls >$LOG/saw; {FIX}"));
        let person = "echo thought >>notes; echo pay >payroll; echo eight >>list";
        let run = world.meanwhile(person, || world.once(&[CHECK, "--commit"])).exits(0);
        assert_eq!(run.record()["changes"], json!([{"path": "list", "change": "modified"}]));
        assert_eq!(world.log("saw"), "list\nnotes\n");
        assert_eq!(
            world.sh("git show --format= --name-only; git show HEAD:list"),
            format!("list\n{}", LINES.replace("one", "ONE"))
        );
        assert_eq!(
            world.sh("git status --short; head -1 list; tail -1 list"),
            " M list\n M notes\n?? payroll\nONE\neight\n"
        );
        assert!(!world.order("diff", &[]).stdout.contains("eight"));
    }
}

#[test]
fn on_the_same_line_the_persons_version_stays_and_the_worker_is_told() {
    for world in projects("") {
        world.worker(&format!("{GATE}; sed -i 's/one/ONE/' list"));
        let run = || world.goal(&["run", "x", "--json", "--judge=checks", CHECK]);
        assert_eq!(world.meanwhile("sed -i 's/one/one mine/' list", run).exits(0).record()["rounds"], 2);
        assert_eq!(world.sh("head -1 list"), "ONE mine\n");
        assert!(world.prompt("worker", 2).contains("The operator changed list meanwhile"));
    }
}

#[test]
fn git_settings_that_change_meanwhile_stay() {
    for world in projects("") {
        world
            .worker(&format!("{GATE}; git config user.name worker; {FIX}"))
            .sh("git remote add origin ../public");
        let person = "git remote set-url origin ../private; echo 'exit 1' >.git/hooks/pre-push";
        world.meanwhile(person, || world.once(&[CHECK])).exits(0);
        world.goal(&["list"]).exits(0);
        assert_eq!(
            world.sh("git remote get-url origin; cat .git/hooks/pre-push; ! git config user.name"),
            "../private\nexit 1\n"
        );
    }
}

#[test]
fn a_tree_that_moves_under_a_verdict_is_checked_again_with_no_second_call() {
    for (person, exit) in [("echo more >>notes", 0), ("git checkout -q list", 3)] {
        for world in projects("") {
            world.worker(FIX).panel(&format!("cd $LOG/../work; {GATE}; accept"));
            let run = world
                .meanwhile(person, || world.goal(&["run", "x", "--json", CHECK]))
                .exits(exit)
                .says("checked again");
            assert_eq!((&run.record()["rounds"], world.calls("panel")), (&json!(1 - exit / 3), 1));
        }
    }
}

#[test]
fn the_commit_goes_where_work_began_or_on_a_branch_of_its_own() {
    let conflict = "git checkout -qb other; echo a >notes; git commit -qam a; git checkout -q main; echo b >notes; git commit -qam b";
    for (person, is_on_main) in [
        ("git checkout -qb other", true),
        ("echo more >>notes; git commit -qam mine", true),
        ("echo eight >>list; git commit -qam mine", true),
        ("echo more >>notes; git stash -q", true),
        (&format!("{conflict}; ! git rebase other"), false),
    ] {
        for world in projects("") {
            world.worker(&format!("{GATE}; {FIX}"));
            let run = world.meanwhile(person, || world.once(&[CHECK, "--commit"])).exits(0);
            let branch = if is_on_main { "main".to_owned() } else { format!("ddc/{}", world.latest_id()) };
            assert_eq!(run.fields("delivery.branch"), json!([branch]), "{person}");
            assert_eq!(world.sh(&format!("git show --format= --numstat {branch}")), "1\t1\tlist\n");
            assert_eq!(
                world.sh("git log --all --format=%s | grep -cx x; git status --short list"),
                "1\n",
                "{person}"
            );
        }
    }
}

#[test]
fn the_workers_commits_arrive_unless_they_hold_a_persons_work() {
    for (person, log) in [("true", "work\nstart\n"), ("echo draft >>notes", "start\n")] {
        for world in projects("") {
            world.worker(&format!("{FIX}; git commit -qam work; git tag v1")).sh(person);
            world.once(&[CHECK]).exits(0);
            assert_eq!(world.sh("git log --all --format=%s; git fsck --no-dangling; git diff --cached"), log);
            assert_eq!(world.sh("head -1 list"), "ONE\n");
        }
    }
}

#[test]
fn what_a_person_stages_meanwhile_stays_staged() {
    let world = projects("").next().unwrap();
    world.worker(&format!("{GATE}; {FIX}; git commit -qam work"));
    world
        .meanwhile("echo eight >>list; git add list", || world.once(&[CHECK]))
        .exits(0)
        .says("is left uncommitted");
    assert_eq!(world.sh("git show :list | tail -1; git log --format=%s"), "eight\nstart\n");
}

#[test]
fn a_worker_can_finish_a_merge_or_a_rebase_that_a_person_began() {
    for (begin, finish, log) in
        [("merge", "git commit -qm merged", "merged"), ("rebase", "GIT_EDITOR=: git rebase --continue", "b")]
    {
        for world in projects("") {
            world.sh(&format!("git checkout -qb other; echo a >notes; git commit -qam a; git checkout -q main; echo b >notes; git commit -qam b; ! git {begin} other"));
            world
                .worker(&format!("echo ab >notes; git add notes; {finish}"))
                .once(&["--check=git merge-base --is-ancestor other main"])
                .exits(0);
            assert_eq!(
                world.sh("git status --short --branch; git log -1 --format=%s; git show HEAD:notes"),
                format!("## main\n{log}\nab\n")
            );
        }
    }
}

#[test]
fn a_command_that_reads_writes_nothing_after_a_kill() {
    for world in projects("") {
        let run = world.worker(&format!("{FIX}; {GATE}")).start(&["run", "x", "--judge=checks", CHECK]);
        world.wait_for_log("gate");
        crate::support::signal(&run, rustix::process::Signal::KILL);
        Output::wait_for(run);
        world.write("notes", "mine").order("diff", &[]).prints("+ONE");
        assert_eq!(world.read("list"), LINES);
        let resumed = world.put("log/go", "").order("resume", &[]).exits(0);
        assert_eq!(resumed.record()["changes"], json!([{"path": "list", "change": "modified"}]));
        assert_eq!(world.sh("head -1 list; cat notes"), "ONE\nmine");
    }
}
