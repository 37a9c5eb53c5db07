//! The published schemas accept what ddc reads and writes, and refuse a slip.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Output, World, repository};

fn complaints(name: &str, document: &Value) -> Vec<String> {
    let schema = fs::read_to_string(repository().join(format!("schemas/{name}.schema.json"))).unwrap();
    let validator = jsonschema::validator_for(&serde_json::from_str(&schema).unwrap()).unwrap();
    validator.iter_errors(document).map(|error| format!("{}: {error}", error.instance_path())).collect()
}

#[track_caller]
fn assert_valid(name: &str, document: &Value) {
    assert_eq!(complaints(name, document), [""; 0], "{name}");
}

fn toml_file(path: impl AsRef<std::path::Path>) -> Value {
    toml::from_str(&fs::read_to_string(repository().join(path)).unwrap()).unwrap()
}

#[test]
fn the_files_that_people_write_are_checked() {
    let template = fs::read_to_string(repository().join("config/config.toml")).unwrap();
    let is_setting = |line: &&str| line.starts_with('[') || line.split(' ').nth(1) == Some("=");
    let uncommented = template.lines().map(|line| line.trim_start_matches("# ")).filter(is_setting);
    assert_valid("settings", &toml::from_str(&Vec::from_iter(uncommented).join("\n")).unwrap());
    assert_valid("settings", &toml_file("config/agents/maintainer/agent.toml"));
    assert_valid("settings", &json!({"dispatch": {"judge": "mav"}, "model": {"effort": "x-high"}}));
    assert_valid("models", &toml_file("shared/config/src/prices.toml"));
    assert_valid("goal", &toml_file("examples/goal.toml"));
    assert_valid("eval-case", &toml_file("examples/evals/dates/clock.toml"));
    assert_valid("packet", &json!({"packet_id": "a", "objective": "b", "output_format": "files"}));
    for (name, slip) in [
        ("settings", json!({"goal_loop": {"iteration_caps": 3}})),
        ("settings", json!({"model": {"effort": "huge"}})),
        ("goal", json!({"goal": "x", "chek": "make"})),
        ("eval-case", json!({"case": {}})),
        ("case", json!({"task": "x"})),
        ("verdict", json!({"pass": "yes"})),
        ("event", json!({"seq": 1, "time": "", "hash": "", "kind": "operator_note", "data": {"text": 1}})),
        ("event", json!({"seq": 1, "time": "", "hash": "", "kind": "no_such_kind", "data": {}})),
    ] {
        assert!(!complaints(name, &slip).is_empty(), "{slip}");
    }
}

#[test]
fn what_the_commands_print_is_as_its_schema_says() {
    let world = World::new().with_team("");
    assert_valid("goal-record", &world.run_team(&["--worktree", "--max-usd", "9"]).exits(0).record());
    let case = world.order("case", &[]).record();
    assert_valid("case", &case);
    assert_valid(
        "verdict",
        &Output::with_stdin(world.judge_command(&["run", "--json"]), case.to_string()).record(),
    );
    assert_valid("goal-record", &world.run(&["x", "--check", "false"]).exits(3).record());

    world.cases(8).role("executor", crate::eval::GRADED_EXECUTOR).role("verifier", "opine PASS fine");
    assert_valid("eval-report", &world.eval("evals --json --repeats 2").record());
    let matrix = "evals --json --matrix --roles executor,verifier --models bot:m2,bot:m7 --report out/r.json";
    assert_valid("eval-report", &world.eval(matrix).exits(0).record());
    assert_valid("matrix", &toml_file(world.path("work/out/role_model_matrix.toml")));

    let log = Output::of(world.command(env!("CARGO_BIN_EXE_ddc-audit")).args(["log", "--json"])).exits(0);
    let mut kinds = std::collections::HashSet::new();
    for event in log.documents().iter().filter(|event| kinds.insert(event["kind"].clone())) {
        assert_valid("event", event);
    }
    assert!(kinds.len() > 15, "{kinds:?}");
}

#[test]
fn init_points_an_editor_to_the_schema() {
    let world = World::bare();
    world.goal(&["init"]).exits(0);
    let settings = fs::read_to_string(world.path("home/config.toml")).unwrap();
    let schema = settings.lines().next().unwrap().strip_prefix("#:schema ").unwrap();
    assert!(fs::read_to_string(schema).unwrap().contains("iteration_cap"));
}
