//! `--commit`.

use serde_json::json;

use super::{LINES, obedient};
use crate::support::{Output, repository};

#[test]
fn the_commit_holds_the_accepted_change_and_nothing_of_the_operators() {
    let world = obedient();
    world.write("list", LINES).write("old", "x\n").write("theirs", "1\n").commit_all();
    world.write("theirs", "2\n").write("staged", "s").write("untracked", "u").sh("git add staged");
    let work = "sed -i s/one/ONE/ list; mv old 'n[e]w *'; chmod +x list";
    world.run(&[work, "--commit", "--check", "touch by-product"]).exits(0);
    assert_eq!(world.sh("git show --format= --name-status --no-renames"), "M\tlist\nA\tn[e]w *\nD\told\n");
    assert_eq!(world.sh("git status --porcelain"), "A  staged\n M theirs\n?? by-product\n?? untracked\n");
    let [id, head] = ["Goal", "Audit-Head"]
        .map(|key| world.sh(&format!("git log -1 --format='%(trailers:key=Ddc-{key},valueonly)'")));
    assert_eq!(id.trim(), world.latest_id());
    world.put("work/bundle", world.audit(&format!("export --goal {id}")).stdout);
    world.audit(&format!("verify bundle --head {head}")).exits(0);
}

#[test]
fn an_overlap_with_uncommitted_edits_keeps_the_work_and_commits_nothing() {
    for overlap in ["sed -i s/seven/7/ list", "sed -i s/seven/7/ list; git add list; sed -i s/7/seven/ list"]
    {
        let world = obedient();
        world.write("list", LINES).commit_all().sh(overlap);
        let run = world.run(&["sed -i s/one/ONE/ list; touch other", "--commit"]).exits(0);
        assert_eq!(run.fields("delivery.not_committed"), json!(["it overlaps uncommitted edits in list"]));
        assert_eq!((world.sh("git log --format=%s").as_str(), &world.read("list")[..3]), ("start\n", "ONE"));
    }
}

#[test]
fn it_needs_a_repository_but_no_earlier_commit() {
    let world = obedient();
    world.run(&["touch first", "--commit"]).exits(2).says("needs a git repository");
    world.sh("git init -q .");
    world.run(&["touch first", "--commit"]).exits(0);
    assert_eq!(world.sh("git log --format=%s --name-only; git status --porcelain"), "touch first\n\nfirst\n");
}

#[test]
fn from_a_worktree_it_goes_on_a_branch_that_the_next_goal_builds_on() {
    let world = obedient();
    world.write("list", LINES).commit_all().write("draft", "mine");
    let first = world.add(&["sed -i s/one/uno/ list", "--worktree", "--commit"]);
    let second = world.add(&["sed -i s/uno/eins/ list", "--commit", "--after", &first]);
    world.goal(&["run"]).exits(0).prints(&format!("Committed on ddc/{second}"));
    assert_eq!(
        world.sh(&format!("git log --format=%s ddc/{second}")),
        "sed -i s/uno/eins/ list\nsed -i s/one/uno/ list\nstart\n"
    );
    assert_eq!((world.sh("git status --porcelain").as_str(), world.worktrees()), ("?? draft\n", 0));
    world.order("apply", &[]).exits(0);
    assert!(world.read("list").starts_with("eins"));
}

#[test]
fn apply_commits_on_request() {
    let world = obedient();
    world.commit_all().run(&["touch added", "--worktree"]).exits(0);
    world.order("apply", &["--commit"]).exits(0);
    world.order("apply", &["--commit"]).exits(0);
    assert_eq!(world.sh("git log --format=%s; git status --porcelain"), "touch added\nstart\n");
}

#[test]
#[ignore = "needs jq"]
fn the_example_takes_an_issue_to_a_branch_and_a_pull_request_body() {
    let world = obedient();
    world.commit_all();
    for tool in [
        env!("CARGO_BIN_EXE_ddc-goal").into(),
        env!("CARGO_BIN_EXE_ddc-audit").into(),
        which::which("jq").unwrap(),
    ] {
        std::os::unix::fs::symlink(&tool, world.path("bin").join(tool.file_name().unwrap())).unwrap();
    }
    let run = |issue: &str| {
        let mut script = world.command("/bin/sh");
        script.arg(repository().join("examples/issue-to-pr.sh")).args(["--check", "test -f fixed"]);
        Output::with_stdin(script, issue)
    };
    assert_eq!(run("true").exits(3).stdout, "");
    let body = run("touch fixed\n\nIt is \"broken\" || worse.").exits(0).prints("Accepted");
    body.says(&format!("ddc/{}", world.latest_id()));
    assert_eq!(world.sh(&format!("git ls-tree --name-only ddc/{}; ls", world.latest_id())), "fixed\n");
}

#[test]
fn a_worktree_stays_if_it_holds_more_than_its_commit() {
    let world = obedient();
    let run = world.commit_all().run(&[
        "touch half",
        "--worktree",
        "--commit",
        "--check",
        "test -f rest",
        "--max-rounds",
        "1",
    ]);
    std::fs::write(format!("{}/rest", run.exits(3).record()["worktree"].as_str().unwrap()), "").unwrap();
    world.order("resume", &[]).exits(0).prints("ddc/");
    assert_eq!(world.worktrees(), 1);
}

#[test]
fn a_branch_has_every_result_upstream_and_starts_where_the_work_did() {
    let world = obedient();
    world.commit_all();
    let upstream = [&["touch a", "--commit"][..], &["touch b", "--commit"], &["touch c"]]
        .map(|goal| world.add(&[goal, &["--worktree"]].concat()));
    let mut args = vec!["run", "touch d $LOG/began; await go", "--commit"];
    args.extend(upstream.iter().flat_map(|id| ["--after", id]));
    let driver = world.start(&args);
    crate::support::wait_until("it has begun", || world.path("log/began").exists());
    world.sh(
        "git checkout -qb other; touch private; git add private; git commit -qm private; touch ../log/go",
    );
    Output::wait_for(driver).exits(0);
    let branch = format!("ddc/{}", world.latest_id());
    assert_eq!(
        world.sh(&format!("git ls-tree --name-only {branch}; git rev-list --count {branch}")),
        "a\nb\nc\nd\n4\n"
    );
}

#[test]
fn an_ignored_deliverable_outlasts_the_commit() {
    let world = obedient();
    world.write(".gitignore", "out\n").commit_all().write("draft", "");
    let work = "touch x; mkdir out; head -c 600000 /dev/zero >out/report.pdf";
    world.run(&[work, "--worktree", "--commit"]).exits(0).says("which the branch will not have");
    world.order("apply", &[]).exits(0);
    assert!(world.has("out/report.pdf"));
}

#[test]
fn a_goal_that_a_person_marks_done_is_committed_and_a_lost_commit_is_made_again() {
    let world = obedient();
    world.commit_all().run(&["touch x", "--commit", "--check", "false", "--max-rounds", "1"]).exits(3);
    world.order("done", &[]).exits(0);
    assert_eq!(world.sh("git log --format=%s; git reset -q HEAD~"), "touch x\nstart\n");
    world.order("apply", &["--commit"]).exits(0);
    assert_eq!(world.sh("git log --format=%s"), "touch x\nstart\n");
}

#[test]
fn resume_makes_a_commit_that_the_record_has_and_git_lacks() {
    let world = obedient();
    world.commit_all().run(&["touch x", "--worktree", "--commit"]).exits(0);
    let branch = format!("ddc/{}", world.latest_id());
    world.sh(&format!("git branch -D {branch}"));
    for _ in 0..2 {
        assert_eq!(world.order("resume", &[]).exits(0).fields("delivery.not_committed"), json!([null]));
        assert_eq!(world.sh(&format!("git log --format=%s {branch}")), "touch x\nstart\n");
    }
}
