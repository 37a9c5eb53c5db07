//! The forward model.

use serde_json::json;

use crate::support::{Output, World};
use crate::team::each;

const RULE: &str = "Run every check yourself";

fn one_round(world: &World, check: &str) -> Output {
    world.run(&["Fix the parser", "--check", check, "--max-rounds", "1"])
}

#[test]
fn repeated_faults_bring_a_warning_and_a_rule_that_retires_when_it_does_not_help() {
    let world = World::new();
    world.worker("costs 0.25; echo $CALL >file");
    let sources = Vec::from_iter(
        (0..7).map(|_| one_round(&world, "false").exits(3).events("forecast")[0]["source"].clone()),
    );
    assert_eq!(sources[2..4], ["prior", "statistical"]);
    let told = |text: &str| Vec::from_iter((1..=7).map(|call| world.prompt("worker", call).contains(text)));
    assert_eq!(told("rounds like this one were rejected"), [false, false, false, true, true, true, true]);
    assert_eq!(told(RULE), [false, false, false, true, true, true, false]);
    assert_eq!(world.calls("utility"), 0);

    assert_eq!(world.audit("calibration --json").fields("forecasts.n"), json!([7]));
    let id = world.add(&["Fix the lexer"]);
    world
        .goal(&["show", &id])
        .prints("0 of 7 goals done (coding_simple); the median took 1 round, 100 tokens, $0.25");
    assert_eq!(each(&world.run(&["Write the report"]), "forecast", "source"), json!(["prior"]));
}

#[test]
fn only_the_models_own_faults_teach() {
    let world = World::new();
    world.panel("reject taste");
    for _ in 0..3 {
        assert_eq!(one_round(&world, "true").events("round_observed")[0]["observed"]["fault_side"], "grader");
        let unseen = world.run(&["Fix the parser", "--max-rounds", "1"]).events("round_observed").remove(0);
        assert_eq!((&unseen["observed"]["fidelity"], &unseen["error"]), (&json!("none"), &json!(null)));
    }
    assert_eq!(each(&one_round(&world, "true"), "forecast", "source"), json!(["prior"]));
}

#[test]
fn it_can_be_turned_off() {
    let world = World::new();
    let run = world.configure("[task_forward_model]\nenabled = false").run(&["Fix it"]).exits(0);
    assert!(run.events("forecast").is_empty() && run.events("round_observed").is_empty());
}
