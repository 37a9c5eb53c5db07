//! Input past a limit is refused, by a process that has less memory than the input would need.

use std::fs::File;

use crate::support::{Output, World};

fn capped(world: &World, script: &str) -> Output {
    Output::of(world.command("/bin/sh").args(["-c", &format!("ulimit -d 400000; {script}")]))
}

fn with_a_huge_file() -> World {
    let world = World::new().with_commands(&[]);
    File::create(world.path("huge.toml")).unwrap().set_len(3 << 30).unwrap();
    world
}

#[test]
fn a_huge_file_or_an_endless_stream_is_refused() {
    let world = with_a_huge_file();
    world.cases(1);
    for (command, limit) in [
        ("ddc-goal run x --config ../huge.toml", "8 MiB"),
        ("ddc-goal run x --config /dev/zero", "8 MiB"),
        ("ddc-goal run --file ../huge.toml", "8 MiB"),
        ("ddc-goal run --file - </dev/zero", "8 MiB"),
        ("(printf '{\"task\": \"'; yes | tr -d '\\n') | ddc-judge run", "64 MiB"),
        ("ddc-team packet </dev/zero", "8 MiB"),
        ("ddc-eval ../huge.toml", "4 MiB"),
        ("ddc-eval --baseline ../huge.toml", "256 MiB"),
        ("ddc-eval stats ../huge.toml", "256 MiB"),
        ("ddc-audit append <../huge.toml", "MiB"),
    ] {
        capped(&world, command).exits(2).says(limit);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let (world, nest) = (World::new().with_commands(&[]), "[".repeat(100_000) + &"]".repeat(100_000));
    world
        .put("deep.json", format!(r#"{{"task": "x", "goal": {nest}}}"#))
        .put("deep.toml", format!("goal = {nest}"));
    for command in [
        "ddc-goal run x --config ../deep.toml",
        "ddc-goal run --file ../deep.toml",
        "ddc-goal run --file ../deep.json",
        "ddc-judge run <../deep.json",
        "ddc-eval ../deep.toml",
        "ddc-eval stats ../deep.json",
        "ddc-audit append <../deep.json",
    ] {
        capped(&world, command).exits(2);
    }
}

#[test]
fn huge_files_that_a_worker_leaves_are_not_read() {
    let world = with_a_huge_file();
    world.worker(r#"for name in .env AGENTS.md .gitignore; do truncate -s 3G $name; done; echo $CALL >made"#);
    capped(&world, "ddc-goal run x --judge checks --check 'grep 2 made'").exits(0);
}
