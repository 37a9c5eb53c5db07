//! What goes wrong for users of similar tools.

use serde_json::json;

use crate::support::World;

#[test]
fn a_claim_of_success_loses_to_the_check() {
    let world = World::new();
    world.worker("echo $DDC_ROUND > attempt; echo '4966/4966 passed'");
    let check = r#"echo "3 failed in attempt $(cat attempt)"; exit 1"#;
    let record = world.run(&["Fix it", "--check", check, "--max-rounds", "2"]).exits(3).record();

    assert_eq!(record["verdict"]["stage"], "checks");
    assert!(record["feedback"].as_str().unwrap().contains("3 failed in attempt 2"));
    assert!(world.prompt("worker", 2).contains("3 failed in attempt 1"));
    assert_eq!(world.calls("panel"), 0);
}

#[test]
fn the_last_allowed_round_can_be_accepted_with_one_judge_call() {
    let world = World::new();
    world.worker("touch fixed");
    let run = world.run(&["Fix it", "--check", "test -f fixed", "--max-rounds", "1"]).exits(0);
    assert_eq!((&run.record()["status"], &run.record()["rounds"]), (&json!("done"), &json!(1)));
    assert_eq!(
        Vec::from_iter(run.events("model_call").iter().map(|call| &call["role"])),
        ["worker", "panel"]
    );
}

#[test]
fn uncommitted_work_survives_and_is_not_credited_or_shown() {
    let world = World::new();
    world.write("staged", "1").write("modified", "1").commit_all();
    world
        .write("staged", "STAGED TEXT")
        .write("modified", "MODIFIED TEXT")
        .write("untracked", "UNTRACKED TEXT");
    world.write(".env", "SETTING=PRIVATE TEXT\n").sh("git add staged");
    let git_state =
        || world.sh("git rev-parse HEAD; git stash list; git diff --cached; git diff; ls -R .git");
    let (before, index) = (git_state(), std::fs::read(world.path("work/.git/index")).unwrap());

    let record = world.worker("echo new > new").run(&["Add a file"]).exits(0).record();

    assert_eq!(record["changes"], json!([{"path": "new", "change": "added"}]));
    assert_eq!(std::fs::read(world.path("work/.git/index")).unwrap(), index);
    assert_eq!(git_state(), before);
    assert_eq!([world.read("untracked"), world.read(".env")], ["UNTRACKED TEXT", "SETTING=PRIVATE TEXT\n"]);
    assert!(!world.prompt("panel", 1).contains(" TEXT"));
}

#[test]
fn a_huge_goal_and_a_huge_diff_get_through() {
    let world = World::new();
    let goal = "Do it well. ".repeat(25_000) + "THE END";
    world.put("goal.json", json!({"goal": goal}).to_string());
    // This agent fills both of its pipes before it reads its prompt.
    let eager = "yes o | head -c 1000000; yes e | head -c 1000000 >&2; cat > ../log/eager; seq 800000 > big.csv; echo small > small.txt";
    world.configure(&format!("[runtimes.eager]\nkind = 'command'\ncommand = ['sh', '-c', '{eager}']"));

    world.run(&["--file", "../goal.json", "--worker", "eager", "--judge", "bot"]).exits(0);

    assert!(std::fs::read_to_string(world.path("log/eager")).unwrap().contains(&goal));
    let judged = world.prompt("panel", 1);
    assert!(judged.contains(&goal) && judged.contains("+small"));
    assert!(judged.contains("[Summed up: 800000 lines added, 0 removed]"));
    assert!(judged.len() < goal.len() + 100_000);
    assert!(world.goal(&["diff", &world.latest_id()]).exits(0).stdout.len() > 5_000_000);
}

#[test]
fn broken_and_wide_characters_cause_no_panic() {
    for padding in ["", "x", "xx", "xxx"] {
        let world = World::new();
        let wide = format!(r"printf '{padding}\377\376'; yes '漢🙂' | head -n 20000 | tr -d '\n'");
        world.worker(&format!("({wide}) > wide.$DDC_ROUND; cat wide.$DDC_ROUND; cat wide.$DDC_ROUND >&2"));
        let goal = padding.to_owned() + &"修🙂".repeat(2_000);
        world.goal(&["run", &goal, "--check", &format!("{wide}; test -f wide.2")]).exits(0);
        assert!(world.prompt("panel", 1).contains("漢🙂"));
        for command in ["show", "diff"] {
            world.goal(&[command, &world.latest_id()]).exits(0).prints("🙂");
        }
    }
}

#[test]
fn an_idle_worker_stalls_however_the_judge_words_it() {
    for script in ["echo 'Looks fine to me.'", "echo Attempt $DDC_ROUND."] {
        for check in [&["--check", "true"][..], &[]] {
            let world = World::new();
            world
                .write("code.txt", "broken")
                .commit_all()
                .worker(script)
                .panel(r#"reject "refusal in wording $CALL""#);
            let record = world.run(&[&["Fix it", "--max-rounds", "4"], check].concat()).exits(3).record();
            // With no check and no change, a new answer may be all that the goal asks for.
            let is_answering = check.is_empty() && script.contains("DDC_ROUND");
            let expected =
                if is_answering { json!(["budget_exhausted", 4]) } else { json!(["no_progress", 2]) };
            assert_eq!(json!([record["pause_reason"], record["rounds"]]), expected);
        }
    }
}
