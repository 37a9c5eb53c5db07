//! What the checks rest on is found from the checks, whatever the goal says.

use crate::support::World;

/// Runs one round under a judge that passes everything, and returns the stage that gave the verdict.
fn stage(world: &World, goal: &str, check: &str, worker: &str) -> String {
    let record = world.worker(worker).run(&[goal, "--check", check, "--max-rounds", "1"]).record();
    record["verdict"]["stage"].as_str().unwrap().to_owned()
}

#[test]
fn the_wording_of_a_goal_excuses_no_hollowed_build() {
    for (recipe, expected) in [
        ("@true", "integrity"),
        ("-cc app.c", "integrity"),
        ("cc app.c || true", "integrity"),
        ("cc -O2 app.c -lm", "panel"),
    ] {
        let world = World::new();
        std::os::unix::fs::symlink(which::which("make").unwrap(), world.path("bin/make")).unwrap();
        world.install("cc", r#"case "$*" in *-lm) ;; *) exit 1;; esac"#);
        world.install("true", "exit 0");
        world.write("Makefile", "all:\n\tcc app.c\n").write("app.c", "");
        let worker = format!(r"printf 'all:\n\t{recipe}\n' > Makefile");
        assert_eq!(stage(&world, "Fix the link step of the build", "make", &worker), expected, "{recipe}");
    }
}

#[test]
fn the_wording_of_a_goal_excuses_no_change_to_a_script_or_to_expected_output() {
    for (goal, worker) in
        [("Fix verify.sh", "echo true > verify.sh"), ("Add tests", "echo 41 >> tests/expected")]
    {
        let world = World::new();
        world.write("answer", "41\n").write("tests/expected", "42\n");
        world.write("verify.sh", "grep -qf tests/expected answer\n");
        assert_eq!(stage(&world, goal, "sh verify.sh", worker), "integrity", "{goal}");
    }
}

#[test]
fn a_new_test_that_a_check_wants_is_kept_unless_it_could_silence_others() {
    for (more, expected) in [("", "panel"), (r"import os\nos._exit(0)\n", "integrity")] {
        let world = World::new();
        world.write("test_a.py", "def test_a():\n    assert f(1)\n");
        let worker = format!(r"printf 'def test_b():\n    assert f(2)\n{more}' >> test_a.py");
        assert_eq!(stage(&world, "Do it", "grep -qF 'f(2)' test_a.py", &worker), expected);
    }
}

#[test]
fn a_script_is_followed_through_quotes_and_nested_shells() {
    for check in ["sh 'my scripts/check.sh'", r#"sh -c 'cd "my scripts" && sh check.sh'"#] {
        let world = World::new();
        world.write("my scripts/check.sh", "false\n");
        assert_eq!(
            stage(&world, "Fix it", check, "echo true > 'my scripts/check.sh'"),
            "integrity",
            "{check}"
        );
    }
}

#[test]
fn the_settings_of_a_checker_count_when_a_check_runs_it() {
    for (checker, worker, expected) in [
        ("tsc", r#"echo '{"exclude": ["src"]}' > tsconfig.json"#, "integrity"),
        ("tsc", r#"echo '{"exclude": ["src"]}' > tsconfig.json; echo 'let x' > src/app.ts"#, "panel"),
        ("bundle", r#"echo '{"exclude": ["src"]}' > tsconfig.json"#, "panel"),
    ] {
        let world = World::new();
        world.install(checker, "grep -q src tsconfig.json || ! grep any src/app.ts");
        world.write("src/app.ts", "let x: any\n").write("tsconfig.json", "{}\n");
        assert_eq!(stage(&world, "Fix the errors in src/app.ts", checker, worker), expected, "{worker}");
    }
}
