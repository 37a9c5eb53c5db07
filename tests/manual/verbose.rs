//! `-v` says what is run and decided, and gives no secret away.

use crate::support::{Output, World};

const SECRET: &str = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";

#[test]
fn a_goal_tells_of_its_commands_and_decisions_only_when_asked() {
    let world = World::new();
    let check = format!("test -n {SECRET} && false");
    let goal = ["run", "x", "--check", &check, "--hidden-check", "echo unspoken", "--max-rounds", "1"];
    let run = world.goal(&[&goal[..], &["-v"]].concat()).exits(3);
    let run = run.says("the next step is to run the worker").says("rejected by ddc at the checks stage");
    let run = run.says("paused as budget_exhausted").says("test -n *** && false");
    assert!(!run.stderr.contains(SECRET) && !run.stderr.contains("unspoken"), "{}", run.stderr);
    assert!(!world.goal(&goal).exits(3).stderr.contains("the next step"));
}

#[test]
fn every_command_has_it() {
    let world = World::new().with_team("");
    world.cases(1).role("executor", crate::eval::GRADED_EXECUTOR);
    world.run(&["x"]);
    for (program, arguments) in [
        (env!("CARGO_BIN_EXE_ddc-goal"), "run y"),
        (env!("CARGO_BIN_EXE_ddc-judge"), "run --goal x --check true"),
        (env!("CARGO_BIN_EXE_ddc-team"), "run x"),
        (env!("CARGO_BIN_EXE_ddc-eval"), "evals"),
        (env!("CARGO_BIN_EXE_ddc-audit"), "verify"),
    ] {
        let output = Output::of(world.command(program).args(arguments.split(' ')).arg("-v"));
        assert!(output.stderr.contains(" ddc_"), "{program}: {}", output.stderr);
    }
}
