//! `ddc-audit prune`.

use serde_json::json;

use crate::support::{Output, World};

#[test]
fn an_ended_goal_loses_its_snapshots_and_words_and_a_paused_one_keeps_all() {
    let world = World::new();
    world
        .write("kept", "in both goals")
        .write("large", "0123456789".repeat(150_000))
        .write("only-then", "ONLY THEN");
    let old = world.accepted("old");
    world.sh("rm only-then");
    world
        .worker("rm kept large; echo I wrote nothing.")
        .run(&["x", "--check", "false", "--max-rounds", "1"])
        .exits(3);
    let head = world.audit("verify --json").record()["head"].as_str().unwrap().to_owned();

    assert_eq!(
        world.audit("prune --json --older-than 1d").exits(0).fields("goals transcript_bytes"),
        json!([[], 0])
    );
    assert_eq!(world.audit("prune --json --older-than 0s --dry-run").record()["goals"], json!([old]));
    world.goal(&["diff", &old]).exits(0).prints("+old");
    world.audit("prune --older-than 0s").exits(0).prints("Pruned 1 goal");

    assert_eq!(world.sh("cat ../home/*.db* | grep -a -c -e 'I wrote old' -e 'ONLY THEN' || true"), "0\n");
    world.audit(&format!("verify --head {head}")).exits(0).prints("pruned");
    world.audit_with("verify -", world.audit(&format!("export --goal {old}")).stdout).exits(0);
    world.goal(&["restore", &old, "--round", "start"]).exits(2).says("pruned");
    world.audit(&format!("report {old} --markdown --html page.html")).exits(0).prints("| old | added |");
    assert_eq!(world.audit(&format!("cost --json --goal {old}")).record()["measured_usd"], 0.1);

    world.order("restore", &["--round", "start"]).exits(0);
    assert_eq!((world.read("kept"), world.read("large").len()), ("in both goals".into(), 1_500_000));
    world.audit("log --json").prints("I wrote nothing");
    world.accepted("new");
}

#[test]
fn nothing_is_pruned_under_a_running_goal() {
    let world = World::new();
    let driver = world.worker("echo >$LOG/working; await go").start(&["run", "x"]);
    world.wait_for_log("working");
    world.audit("prune --older-than 0s").exits(2).says("no goal is running");
    world.put("log/go", "");
    Output::wait_for(driver).exits(0);
}

#[test]
fn a_time_that_could_take_too_much_is_refused() {
    let world = World::new();
    world.audit("prune --older-than 6M").exits(2).says("minutes or months");
    world.audit("prune --older-than 2999-01-01").exits(2).says("in the future");
}

#[test]
fn a_pruned_goal_still_says_in_which_round_a_file_came() {
    let world = World::new();
    world.worker("touch file$CALL").run(&["Add files", "--check", "test -e file2"]).exits(0);
    world.audit("prune --older-than 0s").exits(0);
    let files = world.audit(&format!("changes --json {}", world.latest_id())).exits(0).documents();
    let rounds = Vec::from_iter(
        files
            .iter()
            .filter(|file| file["path"].is_string())
            .map(|file| (file["path"].clone(), file["round"].clone())),
    );
    assert_eq!(rounds, [(json!("file1"), json!(1)), (json!("file2"), json!(2))]);
}
