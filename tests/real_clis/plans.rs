//! A night's work through the real claude.

use rustix::process::Signal;
use serde_json::Value;

use super::{Rig, bash};
use crate::support::model_server::{ModelServer, Step, text};
use crate::support::{Output, signal, wait_until};

/// Writes the file that the goal names, and then says so.
fn do_the_task(request: &Value) -> Step {
    let messages = request["messages"].to_string();
    let task = messages.split_once(r"<goal>\nWrite ").and_then(|(_, rest)| rest.split_once(".txt"));
    match task {
        Some((name, _)) if !messages.contains("tool_result") => bash(&format!("echo done >{name}.txt")),
        _ => text("Done."),
    }
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn a_plan_that_is_killed_twice_ends_with_a_commit_and_a_tick_for_each_task() {
    const TASKS: usize = 4;
    let rig = Rig { claude: ModelServer::answering(do_the_task), ..Rig::new([], []) };
    rig.configure("dummy-anthropic-key", "");
    let plan = String::from_iter((1..=TASKS).map(|number| format!("- [ ] Write {number}.txt\n")));
    let world = rig.world.write("plan.md", &plan).commit_all();
    let run = [
        "run",
        "--file=plan.md",
        "--check=true",
        "--worker=claude",
        "--judge=checks",
        "--worktree",
        "--commit",
    ];
    for requests in [3, 6] {
        let driver = world.start(&run);
        wait_until("claude is at work", || rig.claude.requests().len() >= requests);
        signal(&driver, Signal::KILL);
        Output::wait_for(driver);
    }
    world.goal(&run).exits(0);

    let branch = world.sh("git branch --list 'ddc/*' --format='%(refname:short)'").trim().to_owned();
    assert_eq!(world.sh(&format!("git rev-list --count HEAD..{branch}")), format!("{TASKS}\n"));
    assert_eq!(world.sh(&format!("git show {branch}:plan.md")), plan.replace("[ ]", "[x]"));
    world.audit("verify").exits(0);
}
