//! The gate, by itself and with the signals that a goal measures.

use serde_json::json;

use super::each;
use crate::support::World;

#[test]
fn the_rules_apply_in_order() {
    let world = World::bare();
    let three = json!({"independent_items": 4, "dependency_hubs": 0, "capability_gap": 5, "mde": 5, "criteria": 3, "produces_artifacts": true});
    for (more, decision, reason) in [
        (json!({}), "team", "decomposable_signals"),
        (json!({"sandbox_enabled": true, "mode": "always_team"}), "solo", "sandbox_enabled"),
        (json!({"mode": "always_solo"}), "solo", "mode_always_solo"),
        (json!({"mode": "always_team", "irreversible": true}), "team", "mode_always_team"),
        (json!({"live_turn": true, "plan_pending": true}), "solo", "channel_source"),
        (json!({"plan_pending": true, "irreversible": true}), "solo", "plan_first_pending"),
        (json!({"mode": "requested", "irreversible": true}), "solo", "irreversible_in_plan"),
        (json!({"mode": "requested", "rounds_left": 1, "criteria": 0}), "team", "team_requested"),
        (json!({"rounds_left": 2}), "solo", "budget_rounds_below_min"),
        (json!({"rounds_left": 3, "dependency_hubs": null}), "grey_band", "grey_band_two_signals"),
        (
            json!({"capability_gap": 4.9, "estimated_tokens": 9, "context_window": 8}),
            "team",
            "decomposable_signals",
        ),
        (
            json!({"capability_gap": 4.9, "estimated_tokens": 8, "context_window": 8, "criteria": 2}),
            "solo",
            "insufficient_signals",
        ),
    ] {
        let mut signals = three.clone();
        signals.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        assert_eq!(
            world.team(&["gate"], signals).exits(0).fields("decision reason"),
            json!([decision, reason]),
            "{more}"
        );
    }
    assert_eq!(
        world.team(&["gate"], json!({"independent_items": 1})).fields("signals effort_hint"),
        json!([[], "low"])
    );
    assert_eq!(
        world.team(&["gate"], "{}").fields("reason effort_hint"),
        json!(["insufficient_signals", null])
    );
    world.team(&["gate"], json!({"criterion": 3})).exits(2).says("did you mean `criteria`");
    world.team(&["gate"], "three criteria").exits(2).says("not JSON");
}

/// Two signals: three criteria with a check, and more text than the executor's window holds.
fn in_the_grey_band(planner: &str) -> (World, crate::support::Output) {
    let world = World::new().with_team("");
    world.put("home/models.toml", "[[models]]\nid = 'gpt-e'\ncontext_window = 5000");
    world.write("notes.md", "words ".repeat(5_000)).role("planner", planner).worker("touch a.txt");
    let run =
        world.run(&["Write the files", "-c", "a", "-c", "b", "-c", "c", "--check", "test -f a.txt"]).exits(0);
    (world, run)
}

#[test]
fn in_the_grey_band_the_plan_decides() {
    let (world, run) = in_the_grey_band("for id in a b c d; do hand_off $id; done");
    assert_eq!(
        each(&run, "team_gate", "signals"),
        json!([["context_overflow", "long_horizon"], ["bulk", "context_overflow", "long_horizon"]])
    );
    assert_eq!(
        (&run.record()["mode"], world.calls("planner"), world.calls("executor")),
        (&json!("team"), 1, 4)
    );

    let (world, run) = in_the_grey_band(
        r#"for id in a b c d; do hand_off $id; done; for id in e f; do hand_off $id '"depends_on":["a"]'; done"#,
    );
    assert_eq!(
        each(&run, "team_gate", "reason"),
        json!(["grey_band_two_signals", "grey_band_plan_indivisible"])
    );
    assert_eq!((&run.record()["mode"], world.calls("executor")), (&json!("solo"), 0));
    assert!(world.prompt("worker", 1).contains("objective of f"), "the plan that was paid for is used");
}

#[test]
fn ignored_and_binary_files_fill_no_window_and_an_ordinary_goal_is_solo() {
    let world = World::new().with_team("");
    world.put("home/models.toml", "[[models]]\nid = 'gpt-e'\ncontext_window = 5000");
    world
        .write("image.png", vec![0; 99_000])
        .write("log", "x".repeat(99_000))
        .write(".gitignore", "log")
        .worker("touch a.txt");
    let run = world.run(&["Write a", "-c", "a", "-c", "b", "-c", "c", "--check", "test -f a.txt"]).exits(0);
    assert_eq!(
        (each(&run, "team_gate", "reason"), world.calls("planner")),
        (json!(["insufficient_signals"]), 0)
    );
}

#[test]
fn the_flag_keeps_the_exclusions() {
    let world = World::new().with_team("");
    world.role("planner", r#"hand_off a '"irreversible":true'"#).worker("touch a.txt");
    let run = world.run_team(&["--max-rounds", "1"]).exits(0).says("no team (irreversible_in_plan)");
    assert_eq!((&run.record()["mode"], world.calls("executor")), (&json!("solo"), 0));

    let world = World::new().with_team("container.sandbox_enabled = true");
    world.worker("touch a.txt").run_team(&[]).exits(0).says("no team (sandbox_enabled)");
    assert_eq!(world.calls("planner"), 0);
}

#[test]
fn the_settings_can_fix_the_formation() {
    for (gate, mode) in [("always_solo", "solo"), ("always_team", "team")] {
        let world = World::new().with_team(&format!("team.gate = '{gate}'"));
        assert_eq!(world.run(&["Write a"]).exits(0).record()["mode"], mode);
    }
}

#[test]
fn a_plan_that_scopes_an_irreversible_tool_goes_to_one_worker() {
    let world = World::new().with_team("capabilities.irreversible_tools = ['tasks_block']");
    world.role("planner", r#"hand_off a '"tool_scope":{"allowed":["tasks_block"]}'"#).worker("touch a.txt");
    world.run_team(&[]).exits(0).says("no team (irreversible_in_plan)");
}

#[test]
fn the_teams_utility_model_drafts_the_plan() {
    let world = World::new().with_team("");
    world.configure(&format!("{}\nutility = {{ runtime = 'bot', model = 'gpt-u' }}", super::ROLES));
    world
        .role("utility", "echo Planned by $DDC_MODEL.")
        .run_team(&["--plan-first"])
        .exits(3)
        .prints("Planned by gpt-u.");
}

#[test]
fn an_answer_in_words_that_cannot_be_split_gets_a_lone_worker_at_low_effort() {
    let world = World::new().with_team("");
    let cell = |model: &str, mean: f64| {
        format!(
            "[[cell]]\ndomain = 'd'\nrole = 'executor'\nruntime = 'bot'\nmodel = '{model}'\nn = 50\nmean = {mean}\nverdict = 'pass'\nmeasured_at = 'then'\n"
        )
    };
    let header = "[header]\ndeclared_mde = 0.1\nalpha = 0.05\npower = 0.8\nrepeats = 1\ncluster_by = 'dir'\ngenerated_at = '2027-01-01T00:00:00Z'\n";
    world.put("home/role_model_matrix.toml", [header, &cell("gpt-e", 0.6), &cell("gpt-x", 0.9)].concat());
    world
        .put("home/models.toml", "[[models]]\nid = 'gpt-e'\ncontext_window = 5000")
        .write("notes.md", "words ".repeat(5_000));
    world.worker("echo Effort $DDC_EFFORT.").run(&["Who is the author?"]).exits(0);
    assert!(world.prompt("panel", 1).contains("Effort low."));
}
