//! Executors side by side, in views of their own.

use serde_json::json;

use super::{ROLES, each};
use crate::support::World;

const LINES: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

fn team_of(fanout: u32, planner: &str) -> World {
    let world = World::new().with_team(&format!("[team]\nexecutor_fanout = {fanout}"));
    world.role("planner", planner);
    world
}

#[test]
fn executors_run_at_once_apart_from_each_other_and_on_their_own_models() {
    let world = team_of(3, "for id in a b c; do hand_off $id; done");
    world.configure(&format!(
        "[team]\nexecutor_fanout = 3\n{}",
        ROLES.replace("'gpt-e'", "'gpt-e', replicas = ['bot:grok-e']")
    ));
    let executor = format!(
        r#"id=$(my_tasks); echo $DDC_MODEL >$id.txt; echo $PWD >$LOG/in-$id; await in-a; await in-b; await in-c
        ls *.txt >$LOG/saw-$id; for other in $(cat $LOG/in-*) {}; do [ $other = $PWD ] || touch $other/stray; done
        hand_off did-$id '"artifacts":[{{"id":"f","path":"'$PWD/$id'.txt"}}]'"#,
        world.path("work").display()
    );
    let run = world.role("executor", &executor).run_team(&[]).exits(0);
    assert_eq!(world.sh("ls; cat *.txt"), "a.txt\nb.txt\nc.txt\ngpt-e\ngrok-e\ngpt-e\n");
    assert_eq!(world.log("saw-b"), "b.txt\n");
    let receipts = run.events("artifact_receipts")[0]["receipts"].clone();
    assert!(
        receipts
            .as_array()
            .unwrap()
            .iter()
            .all(|receipt| receipt["status"] == "exists" && receipt["declared"] == true),
        "{receipts}"
    );
}

#[test]
fn every_sub_task_is_done_each_after_those_that_it_waits_for() {
    let planner = r#"hand_off last '"depends_on":["b","c","never-filed"]'; hand_off c '"blockers":["a"]'; for id in a b d e; do hand_off $id; done"#;
    let world = team_of(2, planner);
    world
        .role("executor", r#"id=$(my_tasks); seen=$(ls); echo $seen >$id.txt; hand_off did-$id"#)
        .run_team(&[])
        .exits(0);
    assert_eq!(world.calls("executor"), 6);
    assert!(
        world.read("c.txt").contains("a.txt")
            && ["b.txt", "c.txt"].iter().all(|file| world.read("last.txt").contains(file))
    );
    assert!((1..=6).any(|call| world.prompt("executor", call).contains("<upstream>\n# did-a")));
}

#[test]
fn separate_changes_to_one_file_and_one_folder_are_merged() {
    let world = team_of(2, "hand_off a; hand_off b");
    world
        .write("shared", LINES)
        .write("old/x", "x")
        .write("old/y", "y")
        .write(".gitignore", "*.out\n*.log\nnode_modules/");
    (0..300).for_each(|number| _ = world.write(&format!("node_modules/m{number}.js"), "module"));
    world.commit_all().role(
        "executor",
        r#"id=$(my_tasks); mkdir -p new/$id; touch new/$id/file $id.txt; echo $id >build.log; cat node_modules/m7.js >$LOG/module; git status --short >$LOG/git-$id
        case $id in a) sed -i s/one/ONE/ shared; rm -r old; seq 99999 >large.out;; b) sed -i s/seven/SEVEN/ shared; chmod +x shared; touch old/z;; esac; hand_off did"#,
    );
    world.run_team(&[]).exits(0);
    assert_eq!(world.read("shared"), LINES.replace("one", "ONE").replace("seven", "SEVEN"));
    assert_eq!(
        world.sh(
            "test -x shared; test ! -L node_modules; test ! -L .git; ls new/*/file old/*; tail -1 large.out"
        ),
        "new/a/file\nnew/b/file\nold/z\n99999\n"
    );
    assert_eq!(
        (world.calls("executor"), world.log("module"), world.log("git-b").contains("?? b.txt")),
        (2, "module".into(), true)
    );
}

#[test]
fn a_conflict_merges_nothing_and_goes_back_as_work() {
    let world = team_of(2, "hand_off a; hand_off b");
    world.write("shared", LINES).role(
        "executor",
        r#"id=$(my_tasks); echo >$LOG/in-$id; await in-a; await in-b; ls >$LOG/saw-$CALL; sed -i "s/four/four $id/" shared; touch $id.txt; hand_off did"#,
    );
    let run = world.run_team(&[]).exits(0).says("conflict in shared");
    assert!(
        ["four a b", "four b a"].iter().any(|line| world.read("shared").contains(line)),
        "{}",
        world.read("shared")
    );
    assert_eq!(world.log("saw-3").matches(".txt").count(), 1);
    assert!(
        world.prompt("executor", 3).contains("changes to shared")
            && world.prompt("executor", 3).contains("+four ")
    );
    assert_eq!(
        each(&run, "role_turn", "role"),
        json!(["planner", "executor", "executor", "executor", "verifier"])
    );
}

#[test]
fn a_goal_in_a_subfolder_works_in_the_same_subfolder_of_each_copy() {
    let world = team_of(2, "hand_off a; hand_off b");
    let run = world.write("app/keep", "").commit_all().run_team(&["-C", "app"]).exits(0);
    assert_eq!(
        run.record()["changes"],
        json!([{"path": "app/a.txt", "change": "added"}, {"path": "app/b.txt", "change": "added"}])
    );
    assert!(world.prompt("verifier", 1).contains("app/b.txt 2B"));
}

#[test]
fn nothing_that_a_merge_would_spoil_is_merged() {
    for (script, proof, conflicts) in [
        (
            "[ $id = a ] && cp -a data/large.db backup.db",
            "test ! -L backup.db; cmp backup.db data/large.db",
            false,
        ),
        ("[ $id = a ] && ln -s $PWD/shared link", "cmp link shared", false),
        (
            "echo >$LOG/in-$id; await in-a; await in-b; echo $id >>data/rows.csv",
            "test $(wc -l <data/rows.csv) = 3",
            true,
        ),
    ] {
        let world = team_of(2, "hand_off a; hand_off b");
        world
            .write("shared", LINES)
            .write(".gitignore", "data")
            .write("data/large.db", vec![7; 600_000])
            .write("data/rows.csv", "id\n");
        world.role("executor", &format!("id=$(my_tasks); touch $id.txt; {script}; hand_off did"));
        assert_eq!(world.run_team(&[]).exits(0).stderr.contains("conflict in"), conflicts);
        world.sh(proof);
    }
}
