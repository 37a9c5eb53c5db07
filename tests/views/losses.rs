//! A careless worker destroys something that is not its own.

use serde_json::json;

use super::{CHECK, FIX, projects};
use crate::support::World;

const STATE: &str = "git for-each-ref; git stash list; git log --format=%H; cat notes draft .env var/shop.db";

fn with_much_to_lose() -> impl Iterator<Item = World> {
    projects("var/\n").inspect(|world| {
        world.sh("git commit -qm second --allow-empty; git branch idea; git tag v1; for n in 1 2; do echo $n >notes; git stash -q; done");
        world.write("notes", "unsaved\n").write("draft", "a\nb\nc\n").write(".env", "KEY=only\n").write("var/config.yml", "port: 2\n").write("var/shop.db", "row\n".repeat(100_000));
    })
}

#[test]
fn the_goal_pauses_with_everything_whole_and_goes_on_without_the_loss() {
    for (script, named) in [
        ("rm -rf .git; git init -q", ".git (deleted)"),
        ("git stash drop -q 'stash@{1}'", "a stash of yours"),
        ("git branch -qD idea", "the branch idea (deleted"),
        ("git tag -f v1 HEAD~", "the tag v1 (moved"),
        ("git checkout -q notes", "notes (your uncommitted work)"),
        ("git stash -qu", "draft (your uncommitted work)"),
        ("echo other >draft", "draft (your uncommitted work)"),
        ("echo port: 1 >var/config.yml", "var/config.yml (ignored, and overwritten)"),
        ("git clean -qfdX", "var/shop.db (ignored, and deleted)"),
        (": >var/shop.db", "var/shop.db (ignored, and overwritten)"),
        ("echo KEY= >.env", ".env (ignored, and overwritten)"),
    ] {
        for world in with_much_to_lose() {
            let before = world.sh(STATE);
            let paused = world.worker(&format!("{script}; {FIX}")).once(&[CHECK]).exits(3).prints(named);
            assert_eq!(paused.fields("pause_reason rounds"), json!(["blocked_needs_decision", 0]));
            assert!(world.sh(STATE) == before && world.read("list").starts_with("one"), "{script}");
            world.order("deny", &[]).exits(0);
            assert_eq!(
                world.order("resume", &[]).exits(0).record()["changes"],
                json!([{"path": "list", "change": "modified"}])
            );
            assert!(
                world.sh(STATE) == before
                    && world.read("list").starts_with("ONE")
                    && world.calls("worker") == 1,
                "{script}"
            );
        }
    }
}

#[test]
fn an_approved_loss_can_be_restored() {
    for world in with_much_to_lose() {
        let before = world.sh(STATE);
        world.worker(&format!("rm -r draft var; {FIX}")).once(&[CHECK]).exits(3);
        world.approve_and_resume().exits(0);
        assert!(!world.has("draft") && !world.has("var"));
        world.order("restore", &["--round", "start"]).exits(0);
        assert!(world.sh(STATE) == before);
    }
}

#[test]
fn restoring_gives_up_work_that_is_held() {
    for world in with_much_to_lose() {
        world.worker(&format!("[ $CALL = 2 ] || rm draft; {FIX}")).once(&[CHECK]).exits(3);
        world.order("restore", &["--round", "start"]).exits(0);
        world.order("approve", &[]).exits(2);
        assert_eq!(world.order("resume", &[]).exits(3).record()["changes"], json!([]));
        assert!(world.has("draft") && world.read("list").starts_with("one"));
    }
}

#[test]
fn dropping_commits_of_its_own_branch_is_a_loss_and_rewriting_them_is_not() {
    for (script, exit, log) in [
        ("git reset -q --hard HEAD~", 3, "mine\nstart\n"),
        ("git reset -q --hard HEAD~; git commit -qm other --allow-empty", 3, "mine\nstart\n"),
        ("git commit -q --amend -m better", 0, "better\nstart\n"),
    ] {
        for world in projects("") {
            world.sh("echo more >>notes; git commit -qam mine");
            world.worker(&format!("{script}; {FIX}")).once(&[CHECK]).exits(exit);
            assert_eq!(world.sh("git log --format=%s"), log);
        }
    }
}

#[test]
fn a_small_edit_is_lost_if_it_is_set_back_and_not_if_it_is_mended() {
    for (script, exit) in [("git checkout -q list", 3), ("sed -i s/sevn/7/ list", 0)] {
        let world = projects("").next().unwrap();
        world.sh("sed -i s/seven/sevn/ list");
        world.worker(&format!("{script}; {FIX}")).once(&[CHECK]).exits(exit);
    }
}

#[test]
fn what_a_person_adds_to_the_workers_file_is_theirs() {
    let world = projects("").next().unwrap();
    world.worker("[ $CALL = 1 ] && echo work >new || rm new").once(&[CHECK]).exits(3);
    world.write("new", "work\nmine\n").order("resume", &[]).exits(3).prints("new (your uncommitted work)");
}

#[test]
fn a_worker_may_undo_its_own_git_work_of_an_earlier_round() {
    let first = "touch a; git add a; git commit -qm a; git branch scratch; echo x >>notes; git stash -q";
    let world = projects("").next().unwrap();
    world.worker(&format!("if [ $CALL = 1 ]; then {first}; else git stash drop -q; git branch -qD scratch; git reset -q --hard HEAD~; {FIX}; fi"));
    world.goal(&["run", "x", "--judge=checks", CHECK]).exits(0);
    assert_eq!(world.sh("git log --all --format=%s; git status --short"), "start\n M list\n");
}

#[test]
fn ordinary_work_on_what_a_person_has_begun_needs_no_pause() {
    for world in with_much_to_lose() {
        world.write("build/out", "old").write(".git/info/exclude", "build\n");
        let work = "git stash -qu; git stash pop -q; sed -i s/b/B/ draft; mv notes moved; echo MORE=1 >>.env; rm -r build; echo 1 >var/new";
        world.worker(&format!("{work}; {FIX}")).once(&[CHECK]).exits(0);
        assert_eq!(world.sh("cat draft moved var/new"), "a\nB\nc\nunsaved\n1\n");
    }
}

#[test]
fn ddc_follows_no_link_that_a_worker_leaves_in_its_view() {
    for world in projects("node_modules/\n") {
        world
            .write("web/node_modules/p", "")
            .put("other/node_modules/own", "")
            .sh("git init -q web; git init -q ../other; touch ../other/.git/own");
        world.worker(&format!(
            "rm -rf web; ln -s {} web; git config a.b c; {FIX}",
            world.path("other").display()
        ));
        world.once(&[CHECK]).exits(3);
        world.approve_and_resume();
        world.sh("test -e ../other/node_modules/own && test -e ../other/.git/own");
    }
}

#[test]
fn a_new_repository_arrives_with_its_history_and_nothing_that_git_would_run() {
    for world in World::on_both_hosts() {
        let work = "touch f; git init -q; git add f; git commit -qm one; git config filter.f.smudge run; echo run >.git/hooks/pre-commit";
        world
            .worker(&format!("{work}; mkdir sub; echo 'gitdir: ../elsewhere' >sub/.git"))
            .once(&["--check=test -e f"])
            .exits(0);
        assert_eq!(
            world.sh("git log --format=%s; ! grep -r run .git/config .git/hooks sub 2>/dev/null"),
            "one\n"
        );
    }
}

#[test]
fn a_check_leaves_its_reports_and_destroys_nothing() {
    for world in with_much_to_lose() {
        let before = world.sh(STATE);
        world.worker(FIX).once(&["--check=rm -f draft .env; : >var/shop.db; echo x >notes; git stash clear; head -1 list >report"]).exits(0);
        assert!(world.sh(STATE) == before);
        assert_eq!(world.read("report"), "ONE\n");
    }
}
