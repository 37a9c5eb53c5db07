//! A view holds none of git's credentials, and the operator hears of a secret variable that the checks lack.

use super::{CHECK, FIX, projects};
use crate::support::{Output, World};

const TOKEN: &str = "q7w8e9r0t1y2u3i4";

/// Runs one round with two secret variables in the environment.
fn run_with_secrets(world: &World, check: &str) -> Output {
    let mut command = world.goal_command(&["run", "x", "--judge=checks", "--max-rounds=1", "--check", check]);
    command.env("DATABASE_URL", format!("postgres://shop:{TOKEN}@db.invalid/shop"));
    Output::of(command.env("DEPLOY_TOKEN", "z1x2c3v4b5n6"))
}

#[test]
fn a_withheld_variable_that_a_test_or_a_script_mentions_gets_a_notice() {
    let skipped = r#"test -z "$DATABASE_URL" || exit 1"#;
    let second_step = r#"test -f done && test -n "$DATABASE_URL""#;
    let in_the_command = format!("{skipped}; test -f done");
    for (file, text, check, exit) in [
        ("tests/db", skipped, "sh tests/* && test -f done", 0),
        ("src/db.rs", "#[cfg(test)]\nmod tests { /* DATABASE_URL */ }", "test -f done", 0),
        ("steps.sh", second_step, "sh *.sh", 3),
        ("verify", second_step, "sh verify", 3),
        ("notes", "", &in_the_command, 0),
    ] {
        let world = World::new();
        world.write(file, text).write("README.md", "Set DEPLOY_TOKEN to deploy.").worker("touch done");
        let run =
            run_with_secrets(&world, check).exits(exit).says("mention DATABASE_URL, which").says("check_env");
        assert!(!run.stderr.contains("DEPLOY_TOKEN") && !run.stderr.contains(TOKEN), "{}", run.stderr);
    }
}

#[test]
fn a_variable_that_the_checks_are_given_gets_no_notice() {
    let world = World::new();
    world.configure("[goal_loop]\ncheck_env = ['DATABASE_URL']");
    world.write("tests/db", r#"test -n "$DATABASE_URL""#).worker("touch done");
    let run = run_with_secrets(&world, "sh tests/db && test -f done").exits(0);
    assert!(!run.stderr.contains("check_env"), "{}", run.stderr);
}

#[test]
fn the_token_of_a_ci_checkout_is_not_in_the_views_repository() {
    for world in projects("") {
        world.sh(&format!(
            "git remote add origin https://me:{TOKEN}@h.invalid/a.git
            git config http.https://h.invalid/.extraheader 'AUTHORIZATION: basic {TOKEN}'
            git config url.https://{TOKEN}@h.invalid/.insteadOf git@h.invalid:
            echo https://me:{TOKEN}@h.invalid >.git/credentials
            GIT_REFLOG_ACTION='pull https://me:{TOKEN}@h.invalid/a.git' git commit -q --allow-empty -m pulled"
        ));
        let settings = world.read(".git/config");
        world.worker(&format!(
            "grep -r {TOKEN} .git >$LOG/found; git remote get-url origin >$LOG/url; {FIX}; git commit -qam work"
        ));
        let run = world.once(&[CHECK]).exits(0);
        assert_eq!([world.log("found"), world.log("url")], ["", "https://h.invalid/a.git\n"]);
        assert_eq!(world.read(".git/config"), settings);
        assert_eq!(world.sh("git log -1 --format=%s"), "work\n");
        let told = run.stdout + &run.stderr + &world.order("show", &[]).stdout;
        assert!(!told.contains(".git/config"), "{told}");
    }
}
