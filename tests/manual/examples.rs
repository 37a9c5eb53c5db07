//! Every example of a `--help`, and every shell block of the manual, is run as it is written.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Output, World, repository};

/// Stands for a goal's id in every example.
const ID: &str = "k3f9x2";

/// Examples that hold one of these cannot run here, and are run by the script or the test that is named.
const RUN_ELSEWHERE: [(&str, &str); 7] = [
    ("examples/temporal-dev.sh", "tests/temporal"),
    ("examples/quickstart.sh", "examples/quickstart.sh"),
    ("cargo install", "release/prove.sh"),
    ("release/", "release/prove.sh"),
    ("inside a ", "tests/goal/run_tools.rs"),
    ("--temporal", "tests/temporal"),
    ("--issue", "tests/forge"),
];

/// A project whose checks pass once the worker has been there, with scripts in the places of claude and codex.
fn project() -> World {
    let mut settings = "[team.roles]
        planner = { runtime = 'claude', model = 'sonnet' }
        executor = { runtime = 'codex', model = 'gpt-5.5' }
        verifier = { runtime = 'claude', model = 'haiku' }\n"
        .to_owned();
    let world = World::new().with_team("").with_commands(&[]);
    for name in ["claude", "codex"] {
        settings += &format!("[runtimes.{name}]\n{}\n", world.bot_definition());
        world.install(name, "");
    }
    world.configure(&settings);
    let work = "echo fixed >>parser.txt; echo chart >report.md; echo It is right.";
    world.worker(work).role("utility", "echo OK");
    world.role("executor", &format!("{work}; hand_off did || true"));
    for check in ["cargo", "make", "python3"] {
        world.install(check, "[ $1 = deps ] || ! test -e parser.txt || grep -q fixed parser.txt");
    }
    world.cases(3).write("parser.txt", "").write("results.csv", "case,model,pass\na,m,1\nb,m,0\n");
    world.write("plan.md", "- [ ] Fix the date parser\n");
    let examples = repository().join("examples");
    world.sh(&format!("cp -R '{}' examples; cp examples/goal.toml .", examples.display()));
    world.commit_all().sh("git update-ref refs/remotes/origin/main HEAD");
    world
}

/// A goal in the state that the example takes for granted.
fn goal_for(example: &str, world: &World) -> String {
    let uses =
        |subcommands: &str| subcommands.split(' ').any(|name| example.contains(&format!("goal {name} ")));
    let flags: &[&str] = match () {
        () if uses("approve deny") => &["--plan-first"],
        () if uses("resume retry done cancel takeover stop preview") => {
            &["--max-rounds=1", "--check=grep -c fixed parser.txt | grep -qvx 1"]
        }
        () if example.contains("--to 3") => &["--check=grep -c fixed parser.txt | grep -qx 3"],
        () if uses("apply") => &["--worktree"],
        () if example.contains("team roles") => &["--team"],
        () => &[],
    };
    world.run(&[&["Fix the date parser", "--check=cargo test"], flags].concat());
    world.latest_id()
}

fn run(example: &str) {
    if let Some((_, runner)) = RUN_ELSEWHERE.iter().find(|(mark, _)| example.contains(mark)) {
        return assert!(repository().join(runner).exists(), "{runner}");
    }
    let world = project();
    let mut script = example.replace("cd your-project", "");
    if script.contains("goal init") {
        fs::remove_file(world.path("home/config.toml")).unwrap();
    } else if let Some(first_use) = script.find(ID) {
        let id = match script[..first_use].contains("ddc-goal run") {
            true => r#"$(ddc-goal list --json | tail -1 | sed 's/^{"id":"\([^"]*\)".*/\1/')"#.to_owned(),
            false => goal_for(&script, &world),
        };
        script = script.replace(ID, &id).replace("--key KEY", "--key $(ddc-audit key)");
    } else if script.starts_with("ddc-audit") {
        goal_for(&script, &world);
    } else if script.starts_with("ddc-judge") {
        world.write("parser.txt", "fixed");
    }
    let mut shell = world.command("bash");
    shell.env("GITHUB_STEP_SUMMARY", world.path("summary.md")).args(["-eo", "pipefail", "-c", &script]);
    let status = shell.output().unwrap();
    assert!(status.status.success(), "{example}\n{}", String::from_utf8_lossy(&status.stderr));
}

fn examples_in_help(words: &[&str]) -> Vec<String> {
    let world = World::bare().with_commands(&[]);
    let help = Output::of(world.command(words[0]).args(&words[1..]).arg("--help")).exits(0).stdout;
    let (_, examples) =
        help.rsplit_once("\nExamples:\n").unwrap_or_else(|| panic!("{words:?} has no example"));
    assert!(examples.lines().all(|line| line.starts_with("  ")), "an example is too long: {examples}");
    examples.replace("\\\n", "").lines().map(|line| line.trim().to_owned()).collect()
}

#[test]
fn every_help_ends_with_examples_that_work() {
    let mut examples = BTreeSet::new();
    for command in crate::generated::definitions() {
        examples.extend(examples_in_help(&[command.get_name()]));
        for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
            examples.extend(examples_in_help(&[command.get_name(), subcommand.get_name()]));
        }
    }
    assert!(examples.len() > 40);
    examples.iter().for_each(|example| run(example));
}

#[test]
fn the_commands_of_the_manual_work() {
    let pages = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    for page in pages.chain([repository().join("README.md")]) {
        for block in fs::read_to_string(page).unwrap().split("```sh\n").skip(1) {
            run(block.split("```").next().unwrap());
            count += 1;
        }
    }
    assert!(count > 15);
}
