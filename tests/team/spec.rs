//! The `[team]` table: its cascade, its rules, and its freezing.

use serde_json::json;

use super::{ROLES, each};
use crate::support::World;

const VENDORS: &str = "[team.roles]
executor = { runtime = 'codex', model = 'gpt-5.5', effort = 'MAX' }
verifier = { model = 'claude-haiku-5-5', effort = 'max' }";

#[test]
fn an_agent_overrides_field_by_field_and_effort_is_clamped_for_each_runtime() {
    let world = World::bare();
    world.put(
        "home/config.toml",
        format!(
            "model.preferred = 'sonnet'\nteam.executor_fanout = 9\nteam.enabled = true\n{}",
            VENDORS.replace("[team.roles]\n", "team.roles.").replace("\nverifier", "\nteam.roles.verifier")
        ),
    );
    world.put(
        "home/agents/a/agent.toml",
        "[team]\nenabled = false\nroles.executor.effort = 'low'\nroles.planner.effort = 'high'",
    );
    let fields = "enabled executor_fanout roles.executor.model roles.executor.effort roles.verifier.runtime roles.verifier.effort roles.planner.model roles.planner.effort";
    assert_eq!(
        world.team(&["validate"], "").exits(0).fields(fields),
        json!([true, 3, "gpt-5.5", "xhigh", "claude", "max", "sonnet", null])
    );
    let own = world
        .team(&["validate", "--agent", "a"], "")
        .exits(0)
        .prints("`team.roles.planner.effort` has no effect");
    assert_eq!(own.fields(fields), json!([false, 3, "gpt-5.5", "low", "claude", "max", "sonnet", null]));
}

#[test]
fn each_broken_rule_has_its_token_and_field() {
    let verifier = "verifier = { runtime = 'claude' }";
    for (roles, token, field) in [
        (String::new(), "verifier_same_family", "verifier"),
        (
            "executor = { model = 'opus' }\nverifier = { model = 'haiku' }".into(),
            "verifier_same_family",
            "verifier",
        ),
        (
            format!("executor = {{ model = 'gpt-5.5', replicas = ['claude:opus'] }}\n{verifier}"),
            "verifier_same_family",
            "verifier",
        ),
        (
            format!("executor = {{ runtime = 'codex', model = 'claude-opus-5-6' }}\n{verifier}"),
            "model_runtime_mismatch",
            "executor.model",
        ),
        (
            format!("executor = {{ runtime = 'codex' }}\n{verifier}"),
            "model_runtime_mismatch",
            "executor.model",
        ),
        (
            format!("executor = {{ runtime = 'codex', model = 'mystery' }}\n{verifier}"),
            "model_runtime_mismatch",
            "executor.model",
        ),
        (
            format!("executor = {{ model = 'mystery' }}\n{verifier}"),
            "model_runtime_mismatch",
            "executor.model",
        ),
        (
            format!("executor = {{ runtime = 'cursor', model = 'x' }}\n{verifier}"),
            "runtime_not_allowed",
            "executor.runtime",
        ),
        (
            format!("executor = {{ runtime = 'plain', model = 'x' }}\n{verifier}"),
            "runtime_not_allowed",
            "executor.runtime",
        ),
        (
            format!("executor = {{ model = 'gpt-5.5', effort = 'hihg' }}\n{verifier}"),
            "invalid_effort",
            "executor.effort",
        ),
    ] {
        let world = World::bare();
        let plain = "runtimes.plain = { kind = 'command', command = ['sh'] }";
        world.put("home/config.toml", format!("model.preferred = 'sonnet'\n{plain}\n[team.roles]\n{roles}"));
        let answer = world.team(&["validate"], "").exits(1).says("hint:");
        assert_eq!(
            answer.fields("valid error field"),
            json!([false, token, format!("team.roles.{field}")]),
            "{roles}"
        );
    }
}

#[test]
fn a_refusal_is_quiet_unless_somebody_asked_and_fatal_with_the_flag() {
    let world = World::new();
    let quiet = world.run(&["Say done"]).exits(0);
    assert!(!quiet.stdout.contains("team_") && !quiet.stderr.contains("team"));

    for asking in ["team.enabled = true".to_owned(), ROLES.replace("gpt-e", "claude-e")] {
        let loud = world.configure(&asking).run(&["Say done"]).exits(0).says("No team: verifier_same_family");
        assert_eq!(
            (each(&loud, "team_refused", "error"), &loud.record()["mode"]),
            (json!(["verifier_same_family"]), &json!("solo"))
        );
    }
    world.run_team(&[]).exits(1).says("verifier_same_family");
    world
        .configure(&format!("[team]\nenabled = false\n{ROLES}"))
        .run_team(&[])
        .exits(1)
        .says("team_disabled");
    assert_eq!((world.calls("worker"), world.goal(&["list", "--json"]).documents().len()), (3, 3));
}

#[test]
fn the_team_is_frozen_with_the_goal_however_many_drivers_race_for_it() {
    let world = World::new().with_team("");
    world.role("verifier", "echo $DDC_MODEL >$LOG/model; opine PASS fine");
    world.goal(&["add", "Write a", "--team", "--check", "test -f a.txt"]).exits(0);
    world.configure(&ROLES.replace("claude-v", "grok-v"));
    let drivers = [(); 4].map(|()| world.start(&["run"]));
    drivers.into_iter().for_each(|driver| _ = crate::support::Output::wait_for(driver).exits(0));
    assert_eq!(
        (world.log("model"), world.calls("planner"), world.calls("worker")),
        ("claude-v\n".into(), 1, 0)
    );
    assert_eq!(world.latest()["mode"], "team");
}

#[test]
fn a_stored_team_is_checked_again_before_each_round() {
    let world = World::new().with_team("");
    world.goal(&["add", "Write a", "--team"]).exits(0);
    let settings = std::fs::read_to_string(world.path("home/config.toml")).unwrap();
    world.put("home/config.toml", settings.replace("team = true", ""));
    world.order("resume", &[]).exits(4).prints("frozen_spec_runtime_not_allowed");

    world.put("home/config.toml", settings);
    let patch =
        "DROP TRIGGER contract_is_frozen; UPDATE goals SET setup = replace(setup, 'openai', 'anthropic')";
    rusqlite::Connection::open(world.path("home/ddc.db")).unwrap().execute_batch(patch).unwrap();
    let run = world.order("resume", &["--events"]).exits(4);
    assert_eq!(
        (each(&run, "team_refused", "error"), world.calls("planner")),
        (json!(["frozen_spec_family_violation"]), 0)
    );
}
