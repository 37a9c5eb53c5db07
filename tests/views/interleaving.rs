//! A person, a careless worker and kills, in a seeded random order.

use std::time::Duration;

use rustix::process::Signal;

use super::projects;
use crate::support::{Output, World, signal};

const FILES: [&str; 6] = ["list", "notes", "draft", "deep/er/file", ".env", "var/data.db"];
const STEPS: usize = 14;
const CARELESS: [&str; 14] = [
    "git checkout -q -- .",
    "git clean -qfdx",
    "git stash -qu",
    "git stash clear",
    "git reset -q --hard HEAD~",
    "git branch -qD side",
    "git add -A; git commit -qm work",
    "rm -rf .git",
    "rm -r draft deep",
    "echo worker >list",
    "echo worker $CALL >>notes",
    ": >var/data.db",
    "echo A=1 >.env",
    "sleep 0.05",
];

/// Every line is different, so each can be looked for.
fn person_step(random: &mut fastrand::Rng, line: &str) -> (String, Option<&'static str>) {
    let file = random.choice(FILES).unwrap();
    match random.u8(..10) {
        0 => ("git add -A; git commit -qm mine".into(), None),
        1 => ("git stash -qu".into(), None),
        2 => (format!("git checkout -qb {line}"), None),
        _ => (format!("mkdir -p $(dirname {file}); echo {line} >>{file}"), Some(file)),
    }
}

/// Removes from `lines` each line that is still in a file, or in a commit that git knows of.
fn keep_missing(world: &World, lines: &mut Vec<String>) {
    let text = world
        .sh(&format!("cat {} 2>/dev/null || true; git log --all --reflog -p -m --format=", FILES.join(" ")));
    lines.retain(|line| !text.contains(line));
}

/// Tries each way back that the goal offers, and leaves the tree as it was.
fn assert_restorable(world: &World, written: &mut Vec<String>, seed: u64) {
    let mut missing = written.clone();
    keep_missing(world, &mut missing);
    written.retain(|line| !missing.contains(line));
    if missing.is_empty() {
        return;
    } else if world.latest().get("delivery").is_some_and(|delivery| delivery["applied"] == true) {
        world.order("apply", &["--undo"]).exits(0);
    } else {
        let now = world.order("restore", &["--round", "start"]).exits(0).record()["undo"].as_u64().unwrap();
        let rounds = (1..=world.latest()["rounds"].as_u64().unwrap() + 1).map(|round| ("--round", round));
        for (flag, number) in rounds.chain((1..=now).map(|number| ("--undo", number))) {
            keep_missing(world, &mut missing);
            world.order("restore", &[flag, &number.to_string()]);
        }
    }
    keep_missing(world, &mut missing);
    assert_eq!(missing, [""; 0], "seed {seed}");
}

fn interleave(world: &World, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let turns = (0..8).map(|turn| {
        format!("{turn}) {}; {};;", random.choice(CARELESS).unwrap(), random.choice(CARELESS).unwrap())
    });
    world.worker(&format!(
        "case $((CALL % 8)) in {} esac; echo $CALL >calls",
        Vec::from_iter(turns).join("\n")
    ));
    world.write("var/data.db", "row\n".repeat(70_000)).sh("git branch side");
    let flags = [&[][..], &["--commit"], &["--worktree"]][random.usize(..3)];
    let add = [
        &["add", "x", "--judge=checks", "--check=cat calls; test $(cat calls) -ge 4", "--max-rounds=20"],
        flags,
    ]
    .concat();
    let (mut written, mut id) = (Vec::new(), String::new());
    for step in 0..STEPS {
        if id.is_empty() || world.latest()["status"] == "done" {
            world.goal(&["apply", &id]);
            assert_restorable(world, &mut written, seed);
            world.goal(&add).exits(0);
            id = world.latest_id();
        } else if random.bool() {
            world.order("approve", &[]);
        }
        let driver = world.start(&["resume", &id]);
        for action in 0..3 {
            std::thread::sleep(Duration::from_millis(random.u64(..150)));
            let line = format!("mine-{step}-{action}-end");
            let (script, file) = person_step(&mut random, &line);
            let is_done = world.command("/bin/sh").args(["-ec", &script]).output().unwrap().status.success();
            written.extend((is_done && file.is_some()).then_some(line));
        }
        if random.bool() {
            signal(&driver, Signal::KILL);
        }
        let ended = Output::wait_for(driver);
        assert!(
            !ended.stderr.contains("error:") && !ended.stdout.contains("(infra)"),
            "seed {seed}: {}{}",
            ended.stdout,
            ended.stderr
        );
    }
    assert_restorable(world, &mut written, seed);
    world.sh("git fsck --no-dangling");
}

#[test]
fn every_byte_that_a_person_wrote_is_in_the_tree_or_can_be_restored() {
    for seed in 0..std::env::var("DDC_TEST_INTERLEAVINGS").map_or(2, |count| count.parse().unwrap()) {
        projects("var/\n.env\n").for_each(|world| interleave(&world, seed));
    }
}
