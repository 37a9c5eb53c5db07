//! Verifying the store, and appending to it.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::goal::record::database;
use crate::support::{Output, World};

const UNGUARDED: &str = "PRAGMA foreign_keys = OFF; DROP TRIGGER contract_is_frozen; DROP TRIGGER event_is_not_changed; \
                         DROP TRIGGER event_is_not_deleted; DROP TRIGGER goal_is_not_deleted;";

#[test]
fn tampering_with_the_store_is_caught_and_never_signed() {
    for (sql, kind, reason) in [
        (
            "UPDATE events SET data = replace(data, 'test -f', 'true') WHERE seq = SEQ",
            "baseline_taken",
            "edited",
        ),
        ("UPDATE events SET hash = x'00' WHERE seq = SEQ", "goal_started", "edited"),
        ("DELETE FROM events WHERE seq = SEQ", "start_saved", "missing"),
        (
            "DELETE FROM events WHERE seq > SEQ",
            "start_saved",
            "is stored as done, but its events leave it in_progress",
        ),
        (r#"UPDATE transcripts SET text = '"I did not."'"#, "model_call", "transcript has been edited"),
        ("DELETE FROM transcripts", "model_call", "never pruned"),
        (
            "UPDATE goals SET contract = replace(contract, 'test -f', 'true')",
            "goal_created",
            "another contract",
        ),
        ("DELETE FROM goals", "goal_created", "no longer in the store"),
    ] {
        let world = World::new();
        world.accepted("a");
        let seq = world.audit(&format!("log --json --kind {kind}")).documents()[0]["seq"].clone();
        database(&world)
            .execute_batch(&format!("{UNGUARDED} {}", sql.replace("SEQ", &seq.to_string())))
            .unwrap();
        assert_eq!(world.audit("verify --json").exits(1).prints(reason).record()["first_bad"], seq, "{sql}");
        assert_eq!(world.audit("export").exits(1).says("nothing was signed").stdout, "");
    }
}

#[test]
fn a_goal_that_is_marked_done_behind_the_records_back_is_caught_whatever_is_appended() {
    for column in [
        "status = 'done'",
        r#"state = json_set(state, '$.stage', json('{"name": "ended", "how": "accepted"}'))"#,
    ] {
        let world = World::new();
        world.run(&["x", "--check", "false"]).exits(3);
        let honest_cost = world.audit("cost --json").fields("calls measured_usd");
        let forged = json!({"kind": "verdict", "status": "done", "verdict": {"pass": true}, "role": "worker", "requested": "x", "usage": {"cost_usd": 9}});
        world.audit_with(&format!("append --goal {}", world.latest_id()), forged.to_string()).exits(0);
        assert_eq!(world.audit("log --json -n 1").fields("kind data"), json!(["external", forged]));
        assert_eq!(world.audit("cost --json").fields("calls measured_usd"), honest_cost);
        assert!(!world.audit("metrics").stdout.contains("pass=\"true\""));
        world.audit("verify").exits(0);
        database(&world).execute_batch(&format!("UPDATE goals SET {column}")).unwrap();
        world.audit("verify").exits(1).prints("is stored as done, but its events leave it needs_human");
    }
}

#[test]
fn a_noted_head_stays_valid_as_the_record_grows_and_shows_a_cut() {
    let world = World::bare();
    let head = world.audit_with("append --json", "{\"n\": 1}\n{\"n\": 2}").record()["head"]
        .as_str()
        .unwrap()
        .to_owned();
    world.audit_with("append", "\u{feff}\r\n{\n  \"n\": 3\n}\r\n").exits(0);
    assert_eq!(world.audit(&format!("verify --json --head {head}")).exits(0).record()["events"], 3);
    database(&world).execute_batch(&format!("{UNGUARDED} DELETE FROM events WHERE seq > 1")).unwrap();
    world.audit(&format!("verify --head {head}")).exits(1).prints("cut short");
}

#[test]
fn one_bad_line_appends_nothing() {
    let world = World::bare();
    let (huge, deep) =
        (json!({"a": "x".repeat(1 << 20)}), format!("{}1{}", "{\"a\":".repeat(70), "}".repeat(70)));
    for (bad, said) in [
        ("[1]", "line 2 is not an object"),
        ("{\"a\": }", "line 2"),
        (&huge.to_string(), "over 1 MiB"),
        (&deep, "nested"),
    ] {
        world.audit_with("append", format!("{{}}\n{bad}\n")).exits(2).says(said);
    }
    world.audit_with("append", "\n").exits(2).says("no event");
    assert!(!world.path("home").exists());
    world.audit_with("append --goal zzz", "{}").exits(2).says("no goal");
}

#[test]
fn sixteen_writers_at_once_lose_nothing() {
    let world = World::bare();
    std::thread::scope(|scope| {
        for writer in 0..16 {
            let world = &world;
            scope.spawn(move || {
                for batch in 0..5 {
                    let mut child = world
                        .audit_command("append")
                        .stdin(Stdio::piped())
                        .stdout(Stdio::piped())
                        .stderr(Stdio::piped())
                        .spawn()
                        .unwrap();
                    let lines: String = (0..20)
                        .map(|line| format!("{{\"id\": {}}}\n", writer * 100 + batch * 20 + line))
                        .collect();
                    child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
                    assert_eq!(Output::wait_for(child).exits(0).stderr, "");
                }
            });
        }
    });
    let mut ids = Vec::from_iter(
        world.audit("log --json").documents().iter().map(|event| event["data"]["id"].as_u64().unwrap()),
    );
    ids.sort_unstable();
    assert_eq!(
        (ids, &world.audit("verify --json").exits(0).record()["events"]),
        (Vec::from_iter(0..1_600), &json!(1_600))
    );
}

#[test]
fn a_forged_verdict_in_a_goals_row_is_neither_verified_nor_reported() {
    let world = World::new();
    world.run(&["Say done"]).exits(0);
    let store = rusqlite::Connection::open(world.path("home/ddc.db")).unwrap();
    store.execute("UPDATE goals SET state = replace(state, 'as asked', 'FORGED')", []).unwrap();
    world.audit("verify").exits(1).prints("is not stored as its events leave it");
    world.audit(&format!("report --markdown {}", world.latest_id())).exits(4).says("the record is broken");
}
