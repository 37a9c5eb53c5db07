//! The script behind the GitHub Action and the GitLab job.

use crate::support::{Output, World, repository};

fn job(world: &World, variables: &[(&str, &str)]) -> Output {
    let mut script = world.command("bash");
    script.env("DDC_OUT", world.path("log/out")).envs(variables.iter().copied());
    Output::of(script.arg(repository().join("examples/ci/job.sh")))
}

#[track_caller]
fn assert_files(world: &World, summary: &str, junit: &str) {
    assert!(world.log("out/summary.md").starts_with(summary), "{}", world.log("out/summary.md"));
    assert!(world.log("out/junit.xml").contains(junit), "{}", world.log("out/junit.xml"));
    World::bare().audit_with("verify -", world.log("out/bundle.jsonl")).exits(0);
    assert!(world.log("out/bundle.jsonl").contains(r#""kind":"verdict""#));
}

#[test]
fn a_goal_leaves_its_reports_however_it_ends() {
    let world = World::new().with_commands(&[]);
    world.worker("echo new >made").commit_all();
    job(&world, &[("DDC_GOAL", "--help $(touch ran)"), ("DDC_CHECK", "test -f made")]).exits(0);
    assert_files(&world, "## Accepted: --help \\$(touch ran)", r#"failures="0" errors="0""#);
    assert!(world.log("out/change.patch").contains("+new") && !world.has("ran"));

    job(&world, &[("DDC_GOAL", "x"), ("DDC_CHECK", "echo '<b>'; false"), ("DDC_ARGS", "--max-rounds 1")])
        .exits(3);
    assert_files(&world, "## Paused", "&lt;b&gt;");
    job(&world, &[("DDC_GOAL", "x"), ("DDC_ARGS", "--worker nobody")]).exits(2).says("no runtime `nobody`");
    job(&world, &[]).exits(2).says("DDC_GOAL");
}

#[test]
fn a_pull_request_is_judged_from_its_base() {
    let world = World::new().with_commands(&[]);
    world.commit_all().sh("git tag base; touch made; git add .; git commit -qm 'Add the file'");
    world.put("message", format!("x{}", "é".repeat(17_000))).sh("git commit -q --allow-empty -F ../message");
    let again = |check| job(&world, &[("DDC_GOAL", "-x"), ("DDC_BASE", "base"), ("DDC_CHECK", check)]);
    let judge = |check| {
        world.sh("rm -f ../home/ddc.db* ../home/snapshots.db* ../log/out/*");
        again(check)
    };
    judge("test -f made").exits(0);
    assert_files(&world, "## Accepted by bot", r#"<testcase name="safety""#);
    assert!(world.prompt("panel", 1).contains("Add the file"));
    judge("false").exits(1);
    assert_files(&world, "## Rejected by ddc at the checks stage", r#"failures="1""#);
    world.sh("rm ../log/out/*");
    again("true").exits(0).says("earlier records");
    assert_eq!(world.log("out/bundle.jsonl"), "");
    world.panel("exit 1");
    judge("true").exits(4);
    assert!(world.log("out/junit.xml").contains(r#"errors="1""#));
}
