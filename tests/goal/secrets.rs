//! The user's secrets stay out of children, judges and the project, and hiding them misleads nobody.

use std::process::Command;

use serde_json::json;

use crate::support::{Output, World};

const KEY: &str = "q7w8e9r0t1y2u3i4";
const DATABASE: &str = "postgres://shop:q7w8e9r0t1y2u3i4@db.invalid/shop";

/// `ddc-goal run` with a secret or two in its environment.
fn run(world: &World, args: &[&str]) -> Output {
    Output::of(with_secrets(&mut world.goal_command(&[&["run", "--json"], args].concat())))
}

fn with_secrets(command: &mut Command) -> &mut Command {
    command.envs([("DATABASE_URL", DATABASE), ("OTHER_TOKEN", "z1x2c3v4b5n6")])
}

fn feedback(run: &Output) -> String {
    run.record()["feedback"].as_str().unwrap().to_owned()
}

#[test]
fn no_child_gets_a_secret_variable_and_each_gets_its_look_alikes() {
    let world = World::new();
    world.worker(r#"env >"$LOG/worker-env""#);
    let mut command = world.goal_command(&["run", "x", "--check", "env >../log/check-env"]);
    command.envs(["MYSQL_PWD", "STRIPE_KEYS", "DB_PW", "NEXUS_CREDS"].map(|name| (name, KEY)));
    command.env("STORAGE", format!("AccountName=a;AccountKey={KEY}==;")).env("MAX_TOKENS", "4096");
    Output::of(&mut command).exits(0);
    for seen in ["worker-env", "check-env"].map(|name| world.log(name)) {
        assert!(seen.contains("MAX_TOKENS=4096") && !seen.contains(KEY), "{seen}");
    }
}

#[test]
fn the_judge_is_shown_no_value_of_any_env_file() {
    let world = World::new();
    let files = ["prod.env", ".envrc", ".flaskenv", "app/.dev.vars", "env/staging", "deploy/settings"];
    for (number, file) in files.iter().enumerate() {
        world.write(file, format!("export API_TOKEN={KEY}{number}\n"));
    }
    world.write("app/compose.yaml", "services:\n  app:\n    env_file:\n      - ../deploy/settings\n");
    world.worker(&format!("echo Found $(sed s/.*=// {})", files.join(" "))).run(&["x"]).exits(0);
    assert!(world.prompt("panel", 1).contains("Found *** *** *** *** *** ***"));
}

#[test]
fn a_withheld_variable_that_a_check_needs_is_named_before_any_work() {
    for (flag, check) in [
        ("--check", r#": "${DATABASE_URL:?}"; test -f done"#),
        ("--check", r#"test -n "$DATABASE_URL" && test -f done"#),
        ("--hidden-check", "sh suite.sh"),
    ] {
        let world = World::new();
        let suite = r#"echo "$DATABASE_URL" >>../log/seen; echo "$DATABASE_URL" >report
            test -n "$DATABASE_URL" || { echo no database; exit 1; }
            test -f done || { echo '1 failed, 2 passed in 0.1s'; exit 1; }
            echo '3 passed in 0.1s'"#;
        world.write("suite.sh", suite).worker("touch done");
        let said = feedback(&run(&world, &["x", flag, check]));
        assert!(said.contains("needs DATABASE_URL, which") && said.contains("check_env"), "{said}");
        assert!(world.calls("worker") == 0 && !world.log("seen").contains(KEY) && !world.has("report"));

        world.configure("[goal_loop]\ncheck_env = ['DATABASE_URL']");
        Output::of(with_secrets(&mut world.goal_command(&["resume", &world.latest_id()]))).exits(0);
    }
}

#[test]
fn a_check_that_fails_for_the_code_is_not_taken_for_one_that_needs_a_variable() {
    let optional = r#"test -n "$DATABASE_URL" || echo DATABASE_URL is not set, so using a file
        test -f done || { echo AssertionError; exit 1; }"#;
    let passes_the_second_time = "test -f ../log/ran || { touch ../log/ran; exit 1; }";
    for (goal, check) in [
        ("x", optional),
        ("x", passes_the_second_time),
        ("Start without DATABASE_URL", r#"test -n "$DATABASE_URL" || test -f done"#),
    ] {
        let world = World::new();
        run(world.worker("touch done"), &[goal, "--check", check]).exits(0);
    }
}

#[test]
fn tests_are_not_repeated_for_variables_that_the_project_never_names() {
    let world = World::new();
    let check = "echo run >>../log/runs; test -f done || { echo '1 failed in 0.1s'; exit 1; }";
    run(world.worker("touch done"), &["x", "--check", check]).exits(0);
    assert_eq!(world.log("runs"), "run\nrun\n");
}

#[test]
fn a_pasted_secret_is_rejected_by_its_name_and_is_not_committed() {
    for (file, more) in [(".env", "--commit"), ("prod.env", "--worktree")] {
        let world = World::new();
        world.write("app.py", "").commit_all().write(file, "MAPS_API_KEY=m1n2b3v4c5x6\n");
        world.worker(&format!("echo \"a, b = 'm1n2b3v4c5x6', '{KEY}'\" >app.py"));
        let run =
            run(&world, &["x", "--check", "true", "--judge", "checks", "--max-rounds", "1", more]).exits(3);
        let said = feedback(&run);
        assert_eq!(run.fields("verdict.stage"), json!(["secrets"]));
        assert!(
            ["MAPS_API_KEY", "DATABASE_URL"]
                .iter()
                .all(|it| said.contains(&format!("app.py holds the value of {it}")))
        );
        assert!(!world.sh("git log -p --all").contains(KEY));
    }
}

#[test]
fn a_secret_in_a_url_a_default_or_yaml_is_rejected_and_a_name_or_a_path_is_not() {
    for (file, line, value, exit) in [
        (".env", "RPC_URL=https://eth.example/v2/{}", "a1b2c3d4e5f6g7h8i9j0k1l2", 3),
        (".envrc", "export MAPS_KEY=${MAPS_KEY:-{}}", "m1n2b3v4c5x6", 3),
        (".env.yaml", "DB_PASSWORD: {}", "swordfishes", 3),
        (".env", "JWT_PRIVATE_KEY={}", "keys/jwt-private.pem", 0),
        (".env", "CACHE_KEY={}", "UserProfile", 0),
    ] {
        let world = World::new();
        world.write(file, line.replace("{}", value)).worker(&format!("echo {value} >app.py"));
        world.run(&["x", "--check", "true", "--judge", "checks", "--max-rounds", "1"]).exits(exit);
    }
}

#[test]
fn a_team_may_paste_no_secret_either() {
    let world = World::new().with_team("");
    world.role("executor", &format!("echo {KEY} >a.txt; hand_off did-a"));
    let run = run(&world, &["x", "--team", "--check", "true", "--max-rounds", "1"]).exits(3);
    assert_eq!(run.fields("mode verdict.stage"), json!(["team", "secrets"]));
}

#[test]
fn what_is_not_the_users_secret_may_be_written() {
    let world = World::new();
    world
        .write(".env.example", "DEMO_KEY=d1e2m3o4d5\n")
        .write("ci.env", "CI_TOKEN=c1i2c3i4c5\n")
        .commit_all();
    world.write(".env", format!("DEMO_KEY=d1e2m3o4d5\nMAPS_API_KEY={KEY}\nSORT_KEY=created_at\n"));
    world.worker(
        "cp .env .env.local; echo OWN_KEY=o1w2n3o4w5 >>.env
        echo d1e2m3o4d5 c1i2c3i4c5 o1w2n3o4w5 created_at ghp_a1b2c3d4e5f6 >fixture",
    );
    world.panel(r#"[ "$CALL" = 1 ] && reject again || accept"#);
    assert_eq!(world.run(&["x", "--commit"]).exits(0).fields("rounds"), json!([2]));
    assert_eq!(world.calls("panel"), 2);
}

#[test]
fn a_workers_commits_bring_no_secret_into_the_history() {
    let paste = format!("echo {KEY} >app.py; git commit -qam paste");
    let mend = "echo mended >app.py; git commit -qam mend";
    for (worker, history) in [
        (format!(r#"if [ "$CALL" = 1 ]; then {paste}; else {mend}; fi"#), "mend\nstart\n"),
        (format!("{paste}; {mend}"), "start\n"),
        (format!("echo mended >app.py; git commit -qam {KEY}"), "start\n"),
        (format!("git switch -qc side; {paste}; git tag v1; git switch -q -; {mend}"), "mend\nstart\n"),
    ] {
        let world = World::new();
        world.write("app.py", "").commit_all().worker(&worker);
        run(&world, &["x"]).exits(0).says("holds the value of DATABASE_URL");
        assert_eq!(
            (world.sh("git log --all --format=%s").as_str(), world.read("app.py").as_str()),
            (history, "mended\n")
        );
        assert_eq!(
            world.sh(&format!("git cat-file --batch --batch-all-objects | grep -ac {KEY} || true")),
            "0\n"
        );
    }
}

#[test]
fn the_judge_by_itself_rejects_a_pasted_secret_and_names_a_withheld_one() {
    let world = World::new();
    let judge = |more: &[&str]| {
        Output::of(with_secrets(
            &mut world.judge_command(&[&["run", "--json", "--goal", "x"], more].concat()),
        ))
    };
    world.write("app.py", "").commit_all().sh("git tag base");
    world.write("app.py", KEY);
    judge(&[]).exits(1).prints("app.py holds the value of DATABASE_URL");
    world.sh("git commit -qam paste; echo mended >app.py; git commit -qam mend");
    judge(&["--base", "base"]).exits(1).prints("a commit of app.py holds");
    let unjudged = judge(&["--check", r#"test -n "$DATABASE_URL""#]).exits(4);
    assert!((unjudged.stdout + &unjudged.stderr).contains("needs DATABASE_URL"));

    let mut command = world.judge_command(&["run", "--json"]);
    with_secrets(&mut command);
    let case = json!({"task": "x", "result": "Done.", "diff": format!("--- a/b.py\n+++ b/b.py\n+{KEY}\n")});
    Output::with_stdin(command, case.to_string()).exits(1).prints("b.py holds the value of DATABASE_URL");
}

#[test]
fn a_direction_reaches_the_worker_whole_and_the_record_masked() {
    for (role, more) in [("worker", "--check=true"), ("executor", "--team")] {
        let world = if role == "worker" { World::new() } else { World::new().with_team("") };
        world.write("prod.env", "API_TOKEN=m1n2b3v4c5x6\n").worker(&format!("echo I used {KEY}"));
        world.goal(&["add", "x", more]).exits(0);
        let direction = format!("Log in with password={KEY} and then m1n2b3v4c5x6");
        let steered = world.order("steer", &[&direction]).exits(0);
        assert_eq!(steered.fields("directions"), json!([["Log in with password=*** and then ***"]]));
        world.audit("prune --older-than 0s").exits(0);
        world.order("resume", &[]).exits(0);
        assert!(world.prompt(role, 1).contains(&direction));
        let record = world.audit("export").exits(0).stdout + &world.prompt("panel", 1);
        assert!(!record.contains(KEY) && !record.contains("m1n2"));
    }
}

#[test]
fn the_judge_is_told_that_a_masked_value_has_changed() {
    let world = World::new();
    world
        .write("app.py", "password = 'first-one'\n")
        .worker("sed -i s/first/other/ app.py")
        .run(&["x"])
        .exits(0);
    let prompt = world.prompt("panel", 1);
    assert!(
        prompt.contains("-password = '***'\n+password = '***'  [ddc: the masked value has changed]\n"),
        "{prompt}"
    );
}

#[test]
fn a_hidden_check_that_cannot_run_stays_hidden() {
    for check in ["ANSWER42 --expect", "true; done ANSWER42", "touch ~/ANSWER42"] {
        let world = World::secluded();
        let run = world.role("utility", "echo 1. Do it").run(&["x", "--hidden-check", check]);
        assert!(feedback(&run).contains("a hidden check cannot run"), "{}", feedback(&run));
        world.order("preview", &[]).exits(0);
        // The contract itself is on the record.
        let later_events = run.stdout.split_once('\n').unwrap().1;
        assert!(![later_events, &run.stderr, &world.prompt("utility", 1)].concat().contains("ANSWER42"));
    }
}
