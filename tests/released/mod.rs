//! A home that ddc 0.1 wrote opens whole, verifies and carries on. `make.sh` says how `home.tar.gz` was made.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Output, World, repository};

/// Paths are part of the hashed record and of evals' keys, so the archive is unpacked where it was made.
const ROOT: &str = "/tmp/ddc-released";
const PROJECTS: [&str; 4] = ["finished", "paused", "worktree", "team"];

/// A fresh copy of the archive, which only one test on the machine has at a time.
struct ReleasedHome {
    /// It supplies the PATH and the user's home.
    world: World,
    _lock: File,
}

impl ReleasedHome {
    fn unpack() -> Self {
        // The lock file is never removed, and may be another user's. Reading it is enough to lock it.
        let lock_file = Path::new(ROOT).with_extension("lock");
        let lock = File::create_new(&lock_file).or_else(|_| File::open(&lock_file)).unwrap();
        lock.lock().unwrap();
        // This removes what a killed test left, and follows no link. Creating the folder fails if anything is still there.
        let _ = fs::remove_dir_all(ROOT);
        DirBuilder::new()
            .mode(0o700)
            .create(ROOT)
            .unwrap_or_else(|error| panic!("cannot create {ROOT}: {error}"));
        let home = Self { world: World::bare(), _lock: lock };
        let archive = repository().join("tests/released/home.tar.gz");
        Output::of(Command::new("tar").args(["--no-same-owner", "-C", ROOT, "-xpzf"]).arg(archive)).exits(0);
        home
    }

    fn run(&self, command_line: &str) -> Output {
        let mut words = command_line.split_whitespace();
        let program = Path::new(env!("CARGO_BIN_EXE_ddc-goal")).with_file_name(words.next().unwrap());
        let mut command = self.world.command(program);
        Output::of(command.args(words).current_dir(ROOT).env("DDC_HOME", Path::new(ROOT).join("home")))
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(Path::new(ROOT).join(file)).unwrap_or_default()
    }

    fn goal_id(&self, project: &str) -> String {
        self.read(&format!("printed/{project}.id")).trim().to_owned()
    }

    /// The role of each call to the scripted runtime since the archive was unpacked.
    fn roles_called(&self) -> Vec<String> {
        self.read("log/calls").lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    }

    fn assert_verifies(&self) {
        assert_eq!(self.run("ddc-audit verify --json").exits(0).record()["ok"], true);
    }
}

impl Drop for ReleasedHome {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(ROOT);
    }
}

/// Later versions may add fields to an object, and may change nothing else.
fn assert_includes(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => fields
            .iter()
            .for_each(|(name, then)| assert_includes(&now[name], then, &format!("{place}.{name}"))),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (position, (now, then)) in now.iter().zip(then).enumerate() {
                assert_includes(now, then, &format!("{place}[{position}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn it_opens_whole_and_prints_what_it_printed_then() {
    let home = ReleasedHome::unpack();
    let printed = (1..).map(|number| home.read(&format!("printed/{number}.txt")));
    let printed = Vec::from_iter(printed.take_while(|text| !text.is_empty()));
    assert_eq!(printed.len(), 15);
    for text in printed {
        let (command, lines) = text.split_once('\n').unwrap();
        let then = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
        assert_includes(&home.run(command).exits(0).documents().into(), &then, command);
    }
    for project in PROJECTS {
        let id = home.goal_id(project);
        let feedback = if project == "paused" { "Say it louder." } else { "It is as asked." };
        home.run("ddc-goal list").exits(0).prints(&id);
        home.run(&format!("ddc-goal show {id}")).exits(0).prints(feedback);
        home.run(&format!("ddc-goal diff {id}")).exits(0).prints("+hello");
        home.run(&format!("ddc-goal diff {id} --round 1")).exits(0).prints("+hello");
        home.run(&format!("ddc-audit log --goal {id}")).exits(0).prints(feedback);
        for form in ["--markdown", "--html -"] {
            home.run(&format!("ddc-audit report {id} {form}"))
                .exits(0)
                .prints(feedback)
                .prints("test -f greeting");
        }
    }
}

#[test]
fn its_store_and_its_bundle_verify() {
    let home = ReleasedHome::unpack();
    home.assert_verifies();
    assert_eq!(home.run("ddc-audit verify printed/bundle.jsonl --json").exits(0).record()["ok"], true);
    let events = |bundle: &str| bundle.split_once('\n').unwrap().1.to_owned();
    let exported = home.run("ddc-audit export").exits(0).stdout;
    assert!(
        events(&exported).starts_with(&events(&home.read("printed/bundle.jsonl"))),
        "an event has changed"
    );
}

#[test]
fn its_paused_goal_is_resumed_with_the_feedback_of_its_first_round() {
    let home = ReleasedHome::unpack();
    let id = home.goal_id("paused");
    assert_eq!(
        home.run(&format!("ddc-goal resume {id} --json")).exits(0).fields("status rounds"),
        json!(["done", 2])
    );
    // The worker writes this only if its prompt holds the judge's feedback.
    assert_eq!(home.read("paused/greeting"), "HELLO\n");
    home.run(&format!("ddc-goal case {id} --round 1")).exits(0).prints("+hello");
    home.run(&format!("ddc-goal diff {id} --round 2")).exits(0).prints("-hello\n+HELLO");
    home.assert_verifies();
}

#[test]
fn its_worktree_is_applied() {
    let home = ReleasedHome::unpack();
    assert_eq!(home.read("worktree/greeting"), "");
    let applied = home.run(&format!("ddc-goal apply {} --commit --json", home.goal_id("worktree"))).exits(0);
    assert_eq!(applied.fields("delivery.applied worktree"), json!([true, null]));
    assert_eq!(home.world.sh(&format!("git -C {ROOT}/worktree show HEAD:greeting")), "hello\n");
    assert_eq!(home.read("worktree/greeting"), "hello\n");
    home.assert_verifies();
}

#[test]
fn its_matrix_is_resumed_and_no_finished_run_is_paid_for_again() {
    let home = ReleasedHome::unpack();
    let matrix = "ddc-eval evals/matrix --matrix --exhaustive --models bot:small,bot:large --resume --json";
    assert_eq!(home.run(matrix).exits(0).fields("runs passed reused"), json!([8, 8, 4]));
    assert_eq!(home.run(matrix).exits(0).fields("runs passed reused"), json!([8, 8, 8]));
    assert_eq!(home.roles_called(), ["executor"; 4]);
    home.assert_verifies();
}

#[test]
fn the_results_of_its_suite_its_replay_and_its_team_probe_are_found() {
    let home = ReleasedHome::unpack();
    let resume = |flags: &str| home.run(&format!("ddc-eval evals/suite --resume --json {flags}"));
    assert_eq!(resume("--record").exits(1).fields("runs passed reused"), json!([2, 1, 2]));
    // The other case has no rubric, so its replay is free and is never stored.
    assert_eq!(resume("--replay").exits(1).fields("runs passed reused"), json!([2, 1, 1]));
    let probe = "--matrix --team-2x2 --report probe.json --verifier-model bot:claude-v --team-effort low \
        --planner-weak bot:p1 --planner-strong bot:p2 --executor-weak bot:gpt-1 --executor-strong bot:gpt-2";
    assert_eq!(resume(probe).exits(0).fields("runs reused"), json!([8, 8]));
    assert_eq!(home.read("log/calls"), "");
}
