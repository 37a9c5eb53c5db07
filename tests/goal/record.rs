//! What the SQLite file holds, and what it refuses.

use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;

use crate::support::{Output, World};

pub fn database(world: &World) -> Connection {
    Connection::open(world.path("home/ddc.db")).unwrap()
}

/// Verifies the store, and returns the kinds of its events.
pub fn verified_kinds(world: &World) -> Vec<String> {
    world.audit("verify").exits(0);
    world
        .audit("log --json")
        .documents()
        .iter()
        .map(|event| event["kind"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn every_transition_is_a_link_of_one_chain() {
    let world = World::new();
    let streamed = world.goal(&["run", "x", "--events"]).exits(0).documents();
    let kinds = verified_kinds(&world);
    assert_eq!(Vec::from_iter(streamed.iter().map(|event| &event["kind"])), Vec::from_iter(&kinds));
    assert_eq!([&kinds[0], &kinds[kinds.len() - 1]], ["goal_created", "verdict"]);
    assert_eq!(streamed.last().unwrap()["data"]["status"], "done");
    assert_eq!(
        database(&world).pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0)).unwrap(),
        "wal"
    );
}

#[test]
fn many_first_users_at_once_keep_one_chain() {
    let world = World::new();
    let adders = Vec::from_iter((0..12).map(|_| world.start(&["add", "x"])));
    adders.into_iter().for_each(|adder| _ = Output::wait_for(adder).exits(0));
    assert_eq!(verified_kinds(&world).len(), 12);
}

#[test]
fn the_database_itself_keeps_the_contract_and_the_events() {
    let world = World::new();
    world.goal(&["add", "x", "--check", "false"]).exits(0);
    for (sql, refusal) in [
        ("UPDATE goals SET contract = '{}'", "goal_contract_frozen"),
        ("UPDATE goals SET setup = '{}'", "goal_contract_frozen"),
        (
            "REPLACE INTO goals SELECT id, created, '{}', setup, status, state FROM goals",
            "goal_contract_frozen",
        ),
        ("DELETE FROM goals", "goal_contract_frozen"),
        ("UPDATE events SET data = '{}'", "events_append_only"),
        (
            "REPLACE INTO events SELECT seq, time, kind, goal_id, '{}', NULL, hash FROM events",
            "events_append_only",
        ),
        ("DELETE FROM events", "events_append_only"),
    ] {
        assert_eq!(database(&world).execute(sql, []).unwrap_err().to_string(), refusal, "{sql}");
    }
}

#[test]
fn secrets_reach_the_check_but_no_log_screen_or_judge() {
    let (in_check, in_variable, in_file) =
        ("ghp_InTheCheck0123456789", "Odd-Value-4711", "sk-ant-InTheFile0123");
    let world = World::new();
    world.worker(&format!(
        "echo 'key = {in_file}' > f; echo 'token = next(tokens)' >> f; echo {in_variable} {in_file}"
    ));
    let check = format!("echo {in_check} > ../log/seen; cat ../log/seen; test -f f");
    let added = Output::of(
        world.goal_command(&["add", "x", "--check", &check, "--events"]).env("MY_TOKEN", in_variable),
    );
    let ran =
        Output::of(world.goal_command(&["run", "--json", "--events"]).env("MY_TOKEN", in_variable)).exits(0);

    assert_eq!(world.sh("cat ../log/seen").trim(), in_check);
    assert!(world.prompt("panel", 1).contains("+token = next(tokens)"));
    let stored = String::from_utf8_lossy(&std::fs::read(world.path("home/ddc.db")).unwrap()).into_owned();
    let diff = world.goal(&["diff", &world.latest_id()]).stdout;
    for text in [added.stdout, added.stderr, ran.stdout, ran.stderr, stored, diff, world.prompt("panel", 1)] {
        assert!([in_check, in_variable, in_file].iter().all(|secret| !text.contains(secret)), "{text}");
    }
}

#[test]
fn the_home_is_private() {
    let world = World::bare();
    world.goal(&["list"]).exits(0);
    let mode = |path| world.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("home"), mode("home/ddc.db")], [0o700, 0o600]);
}

#[test]
fn a_store_from_a_newer_ddc_or_a_damaged_one_is_left_untouched() {
    let world = World::new();
    world.run(&["x"]).exits(0);
    database(&world).pragma_update(None, "user_version", 99).unwrap();
    let newer = std::fs::read(world.path("home/ddc.db")).unwrap();
    for (bytes, complaint) in
        [(newer, "written by a newer ddc"), (vec![7; 9_000], "not a database"), (vec![], "has been emptied")]
    {
        world.put("home/ddc.db", &bytes).goal(&["run", "y"]).exits(4).says(complaint);
        assert_eq!(std::fs::read(world.path("home/ddc.db")).unwrap(), bytes);
    }
}

#[test]
fn the_secrets_of_a_dot_env_file_stay_masked_when_it_is_copied_or_printed() {
    let world = World::new();
    world
        .write("app/.env", "DB_PASS=quite-unusual\n")
        .write(".gitignore", "copy\n")
        .worker("sed 's/DB_PASS/x/' app/.env > copy; cat copy");
    let run = world.run(&["x", "--check", "cat copy"]).exits(0);
    assert!(!(run.stdout + &world.prompt("panel", 1)).contains("quite-unusual"));
}

#[test]
fn a_secret_that_looks_like_part_of_a_schema_does_no_harm() {
    let world = World::new();
    Output::of(
        world
            .goal_command(&["add", "x", "--outcome", r#"json:{"maximum":10000000}"#])
            .env("PIN_KEY", "10000000"),
    )
    .exits(0);
}
