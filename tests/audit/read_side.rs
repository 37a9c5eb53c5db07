//! Reading goals: with no right to write, and from a state that only names its rounds' details.

use serde_json::json;

use crate::support::{Output, World, is_root};

fn database(world: &World) -> rusqlite::Connection {
    rusqlite::Connection::open(world.path("home/ddc.db")).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn a_home_that_cannot_be_written_can_be_read() {
    let world = World::new();
    world.worker("echo hello >greeting; echo Done.").run(&["Greet", "--check", "ls greeting"]).exits(0);
    let id = world.latest_id();
    // Permissions do not hold root back unless it gives up its capabilities.
    let restricted = if is_root() { "--bounding-set=-all" } else { "--no-new-privs" };
    world.sh("chmod -R a-w ../home");
    for (program, arguments, expected) in [
        (env!("CARGO_BIN_EXE_ddc-goal"), vec!["list"], "Greet"),
        (env!("CARGO_BIN_EXE_ddc-goal"), vec!["show", &id], "Accepted"),
        (env!("CARGO_BIN_EXE_ddc-goal"), vec!["diff", &id], "+hello"),
        (env!("CARGO_BIN_EXE_ddc-goal"), vec!["case", &id], "greeting"),
        (env!("CARGO_BIN_EXE_ddc-audit"), vec!["log"], "verdict"),
        (env!("CARGO_BIN_EXE_ddc-audit"), vec!["verify"], "Verified"),
        (env!("CARGO_BIN_EXE_ddc-audit"), vec!["report", "--markdown", &id], "+hello"),
    ] {
        let mut command = world.command(which::which("setpriv").unwrap());
        Output::of(command.args([restricted, program]).args(arguments)).exits(0).prints(expected);
    }
    world.sh("chmod -R u+w ../home");
}

#[test]
fn a_goals_state_stays_small_however_much_its_rounds_produce() {
    let world = World::new();
    world.worker("for n in $(seq 500); do echo $CALL >file-$n; done; seq 20000");
    let record = world.run(&["x", "--check", "seq 20000; cat file-1; false"]).exits(3).record();
    assert_eq!((&record["rounds"], record["changes"].as_array().unwrap().len()), (&json!(3), 500));
    let bytes: u32 =
        database(&world).query_row("SELECT length(state) FROM goals", [], |row| row.get(0)).unwrap();
    assert!(bytes < 5_000, "{bytes}");
}

#[test]
fn an_edited_or_missing_detail_of_a_round_is_neither_verified_nor_shown() {
    for damage in [
        "UPDATE details SET json = replace(json, 'as asked', 'FORGED')",
        "DELETE FROM details WHERE is_reply",
    ] {
        let world = World::new();
        world.run(&["Say done"]).exits(0);
        let id = world.latest_id();
        database(&world).execute_batch(damage).unwrap();
        world.audit("verify").exits(1).prints("is not stored as its events leave it");
        world.goal(&["show", &id]).exits(4).says("is damaged");
    }
}
