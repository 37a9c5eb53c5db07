//! Bad input gets exit 2 with its cause and its cure, and creates nothing.

use crate::support::World;

#[test]
fn bad_arguments_create_nothing() {
    let world = World::bare();
    world.install("claude", "exit 0");
    world
        .put("typo.toml", "goal = 'x'\nchek = 'true'")
        .put("broken.toml", "goal = 'x'\ncheck = ")
        .put("empty.toml", "");
    for (args, cause, cure) in [
        (&[" "][..], "the goal is empty", "say what should be done"),
        (&[" || is short"], "the goal is empty", "say what"),
        (&["--check", "true"], "the goal is empty", "say what"),
        (&["--file", "../empty.toml"], "the goal is empty", "say what"),
        (&["x", "--check", " "], "a check is empty", "give a command"),
        (&["x || outcome:pdf"], "`pdf` is not an outcome", "files:GLOBS"),
        (&["x", "--outcome", "json:[1]"], "not a JSON object", "for example"),
        (&["x", "--outcome", r#"json:{"type": "blob"}"#], "schema is not valid", "JSON Schema"),
        (&["x", "--outcome", "files:"], "lists no files", "for example"),
        (&["x", "--outcome", "files:a,../b"], "`../b` leads outside", "relative path"),
        (&["x", "--outcome", "files:{a,..}/b"], "leads outside", "relative path"),
        (&["x", "--outcome", "files:a["], "not a valid pattern", "for example"),
        (&["x", "-C", "nowhere"], "cannot work in nowhere", "existing folder"),
        (&["x", "--worker", "claud"], "no runtime `claud`", "did you mean `claude`"),
        (&["x", "--worker", "sonnet"], "no runtime `sonnet`", "`claude:sonnet`"),
        (&["x", "--worker", "codex"], "`codex` is not installed", "npm install"),
        (&["x", "--judge", "codex"], "the judge cannot start", "npm install"),
        (&["x", "--judge", "checks"], "has no check", "add --check"),
        (&["x", "--agent", "nobody"], "no agent `nobody`", "create the folder"),
        (&["x", "--effort", "hihg"], "not an effort", "did you mean `high`"),
        (&["x", "--timeout", "soon"], "not a length of time", "90s"),
        (&["x", "--max-rounds", "0"], "--max-rounds", "zero"),
        (&["x", "--config", "nowhere.toml"], "no settings file", "correct --config"),
        (&["--file", "nowhere.toml"], "nowhere.toml", "a goal or a plan"),
        (&["--file", "../typo.toml"], "unknown key `chek`", "did you mean `check`"),
        (&["--file", "../broken.toml"], "broken.toml: line 2", "not valid TOML"),
    ] {
        for command in ["run", "add"] {
            let refusal = world.goal(&[&[command], args].concat()).exits(2).says(cause).says(cure);
            assert_eq!(refusal.stdout, "");
            assert!(!world.path("home").exists(), "{args:?} created the home");
        }
    }
}

#[test]
fn bad_settings_are_refused_by_file_and_key() {
    for (settings, cause, cure) in [
        (
            "[goal_loop]\niteration_capp = 2",
            "config.toml: unknown key `goal_loop.iteration_capp`",
            "`iteration_cap`",
        ),
        ("[goal_lop]\niteration_cap = 2", "unknown key `goal_lop`", "did you mean `goal_loop`"),
        ("[goal_loop]\niteration_cap = 'many'", "`goal_loop.iteration_cap`", "expected"),
        ("[goal_loop]\nwall_clock_hours = -1", "`goal_loop.wall_clock_hours`", "above zero"),
        ("[goal_loop]\ntick_secs = 30", "`goal_loop.tick_secs`", "no tick"),
        ("[dispatch]\nenabled = true", "`dispatch.enabled`", "no tick"),
        ("[model]\neffort = 'hihg'", "`model.effort`", "did you mean `high`"),
        ("[runtimes.x]\nkind = 'comand'", "`runtimes.x.kind` cannot be `comand`", "did you mean `command`"),
        ("[runtimes.x]\ncommand = ['sh']", "`runtimes.x` has no `kind`", "add kind"),
        (
            "[runtimes.claude]\nbase_url = 'http://x'",
            "`runtimes.claude.base_url` does not apply",
            "remove it",
        ),
        (
            "[dispatch]\njudge_provider = 'claude'\njudge_model = 'gpt-5.5'",
            "claude does not serve `gpt-5.5`",
            "`codex`",
        ),
        (
            "[dispatch]\njudge_provider = 'x'\n[runtimes.x]\nkind = 'command'\ncommand = ['sh', '/no/judge.sh']",
            "/no/judge.sh",
            "set command",
        ),
    ] {
        let world = World::new();
        world.configure(settings).goal(&["run", "x"]).exits(2).says(cause).says(cure);
        assert!(!world.path("home/ddc.db").exists() && world.calls("worker") == 0);
    }
}

#[test]
fn with_no_agent_installed_it_says_how_to_get_one() {
    World::bare().goal(&["run", "x"]).exits(2).says("no agent CLI").says("ddc-goal init");
}

#[test]
fn an_unknown_goal_or_round_is_refused() {
    let world = World::new();
    world.run(&["x"]).exits(0);
    world.goal(&["show", "0000"]).exits(2).says("no goal has the id `0000`");
    world.goal(&["show", ""]).exits(2);
    world.goal(&["diff", &world.latest_id(), "--round", "2"]).exits(2).says("it has finished 1 round");
    world.goal(&["restore", &world.latest_id(), "--undo"]).exits(2).says("0 restores");
}

#[test]
#[cfg(not(feature = "temporal"))]
fn a_build_without_temporal_says_how_to_get_it() {
    let world = World::new();
    world.run(&["x", "--temporal", "localhost:1"]).exits(2).says("--features temporal");
    world.cases(1).eval("--temporal localhost:1").exits(2).says("--features temporal");
    world.eval("worker --temporal localhost:1").exits(2).says("--features temporal");
    assert!(!world.path("home/ddc.db").exists());
}
