//! The cascade of settings, `init` and `doctor`.

use crate::support::{World, repository};

#[test]
fn an_agent_overrides_the_global_settings_field_by_field() {
    let world = World::new();
    world
        .configure("[model]\npreferred = 'global-model'\neffort = 'low'")
        .worker(r#"echo "as $DDC_MODEL, $DDC_EFFORT""#);
    world
        .put("home/agents/ace/agent.toml", "[model]\neffort = 'high'")
        .put("home/agents/ace/SOUL.md", "Be brief.");
    world.run(&["x", "--agent", "ace"]).exits(0);
    world.run(&["x", "--worker", "bot:other:7b"]).exits(0);

    assert!(
        world.prompt("panel", 1).contains("as global-model, high")
            && world.prompt("worker", 1).contains("Be brief.")
    );
    assert!(
        world.prompt("panel", 2).contains("as other:7b, low")
            && !world.prompt("worker", 2).contains("Be brief.")
    );

    world.put("home/agents/ace/agent.toml", "[dispatch]\njudge_provider = 'bot'");
    world.run(&["x", "--agent", "ace"]).exits(2).says("agent.toml: `[dispatch]` is the same for every agent");
}

#[test]
fn settings_in_the_workspace_are_not_read() {
    let world = World::new();
    world.write("config.toml", "nonsense").write(".ddc/config.toml", "nonsense").run(&["x"]).exits(0);
}

#[test]
fn an_edit_in_mid_run_counts_unless_it_is_broken() {
    let world = World::new();
    world.worker(
        r#"echo up > "$LOG/waiting.$DDC_ROUND"; until [ -f "$LOG/go.$DDC_ROUND" ]; do sleep 0.02; done"#,
    );
    world.panel(r#"if [ $CALL = 1 ]; then reject no; else accept; fi"#);
    let run = world.start(&["run", "x", "--json"]);
    for (round, settings) in
        [(1, "[dispatch]\njudge_model = 'second'"), (2, "[dispatch]\njudge_modle = 'third'")]
    {
        world.wait_for_log(&format!("waiting.{round}"));
        world.configure(settings).put(&format!("log/go.{round}"), "");
    }
    let record =
        crate::support::Output::wait_for(run).exits(0).says("Keeping the last good settings").record();
    assert_eq!(record["verdict"]["judge"], "bot:second");
}

#[test]
fn the_example_settings_load_as_they_are_and_with_every_line_uncommented() {
    let world = World::bare();
    world.sh(&format!("cp -R '{}' ../home", repository().join("config").display()));
    assert_eq!(
        world.goal(&["add", "Refactor", "--agent", "maintainer", "--json"]).exits(0).record()["max_rounds"],
        8
    );

    world.sh(r"sed -E 's/^# (\[|[a-z_]+ = )/\1/' ../home/config.toml > ../all.toml; grep -q '^iteration_cap = 5' ../all.toml");
    world.install("claude", "exit 0");
    world.install("codex", "exit 0");
    world.goal(&["add", "x", "--config", "../all.toml"]).exits(0);
}

#[test]
fn init_names_what_is_installed_and_sends_code_to_no_second_vendor_unasked() {
    let world = World::bare();
    world.install("claude", "echo 1.0");
    world.install("codex", "echo 1.0");
    world.goal(&["init"]).exits(0).prints(r#"judge_provider = "codex""#);
    world.goal(&["doctor"]).exits(0).prints("Worker: claude").prints("Judge: claude");

    world.goal(&["init"]).exits(2).says("exists already");
    world.goal(&["init", "--force", "--worker", "codex:gpt-5.5", "--judge", "claude"]).exits(0);
    world.goal(&["doctor"]).exits(0).prints("Worker: codex:gpt-5.5").prints("Judge: claude");
    assert!(world.path("home/config.toml.old1").exists());
}

#[test]
fn a_judge_that_is_installed_but_broken_is_found_out_first() {
    let world = World::new();
    world.install("codex", "echo 'Cannot find module' >&2; exit 1");
    world.run(&["x", "--judge", "codex"]).exits(2).says("the judge cannot start").says("Cannot find module");
    assert_eq!(world.calls("worker"), 0);
}

#[test]
fn the_caps_the_utility_model_and_the_risk_boundary_come_from_the_settings() {
    let world = World::new();
    world.configure("goal_loop.iteration_cap_simple = 2\ndispatch.risk_boundary = ['Touch no ledger.']\n[runtime]\nprovider = 'bot'\nutility_provider = 'bot'\nutility_model = 'small'");
    world
        .role("utility", "echo Planned by $DDC_MODEL.")
        .run(&["x", "--plan-first"])
        .exits(3)
        .prints("Planned by small.");
    world.order("approve", &[]).exits(0);
    assert_eq!(world.order("resume", &[]).exits(0).record()["max_rounds"], 2);
    assert!(["worker", "panel"].iter().all(|role| world.prompt(role, 1).contains("Touch no ledger.")));
    assert!(world.prompt("panel", 1).contains("Do not raise the bar"));
    world
        .configure("goal_loop.wall_clock_hours = 0.0002")
        .worker("await never")
        .run(&["x"])
        .exits(3)
        .prints("time cap");
}
