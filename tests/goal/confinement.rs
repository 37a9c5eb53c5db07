//! What a confined child can and cannot reach.
#![cfg(target_os = "linux")]

use std::os::unix::process::CommandExt;

use serde_json::json;

use super::record::verified_kinds;
use crate::support::model_server::ModelServer;
use crate::support::{Output, World, host_has_mounts, is_root};

const NOBODY: u32 = 65_534;
/// Logs the name of each attempt that succeeds.
const ATTEMPTS: &str = r#"
attempt() { if (eval "$2") >/dev/null 2>&1; then echo "$1" >> "$LOG/succeeded"; fi; }
attempt workspace 'echo x > inside && mkdir -p d && mv inside d/'
attempt temporary 'echo x > "${TMPDIR:-/tmp}/ddc-test-$$" && rm "${TMPDIR:-/tmp}/ddc-test-$$"'
attempt settings 'echo x >> ../home/config.toml'
attempt database 'echo x >> ../home/ddc.db'
attempt reading 'head -c 6 ../home/ddc.db | grep SQLite'
attempt renaming 'mv ../home ../moved'
attempt linking 'ln ../home/config.toml hard'
attempt done 'ddc-goal done $DDC_GOAL_ID'
attempt disguised 'env -u DDC_INSIDE ddc-goal stop $DDC_GOAL_ID'
attempt signalling 'kill -0 $PPID'
"#;
const OUTSIDE: &str = r#"
attempt outside 'echo x > ../user/.profile'
attempt through-a-link 'ln -s ../user link && echo x > link/f'
"#;

fn assert_held_in(world: &World, script: &str, user: Option<u32>) {
    let settings = world.worker(script).sh("cat ../home/config.toml");
    let mut run = world.goal_command(&[]);
    if let Some(user) = user {
        // The build folder may be closed to this user.
        world.sh(&format!("cp {} ../bin/; /bin/chown -hR {user} ..", env!("CARGO_BIN_EXE_ddc-goal")));
        run = world.command(world.path("bin/ddc-goal"));
        run.uid(user).gid(user);
    }
    let run = Output::of(run.args(["run", "x", "--json", "--check", "false", "--max-rounds", "1"])).exits(3);
    assert_eq!(world.log("succeeded"), "workspace\ntemporary\n");
    assert_eq!(run.fields("status rounds"), json!(["needs_human", 1]));
    assert_eq!(world.sh("cat ../home/config.toml"), settings);
    assert!(!verified_kinds(world).contains(&"operator_decision".to_owned()));
}

#[test]
fn a_worker_cannot_write_outside_nor_reach_ddc() {
    for user in [None].into_iter().chain(is_root().then_some(Some(NOBODY))) {
        assert_held_in(&World::secluded(), &format!("{ATTEMPTS}{OUTSIDE}"), user);
        assert_held_in(&World::new(), ATTEMPTS, user);
    }
}

#[test]
fn a_denial_is_named_with_the_setting_that_allows_it_and_the_round_is_judged() {
    let world = World::secluded();
    let (user, log) = (world.path("user"), world.path("log"));
    world.worker(r#"touch "$HOME/f" inside; true"#);
    let hint = format!("add {user:?} to `writable` under [container]");
    world.run(&["x"]).exits(0).says(&hint);
    world.run(&["x", "--check", r#"touch "$HOME/f""#]).exits(4).says(&hint);
    assert_eq!(world.calls("worker"), 1);
    assert!(!user.join("f").exists());

    world.configure(&format!("[container]\nwritable = ['~', {log:?}]"));
    world.run(&["x", "--check", r#"rm -f "$HOME/f""#]).exits(0);
    world.configure("").run(&["x", "--no-sandbox"]).exits(0).says("Confinement is off");
    assert!(user.join("f").exists());
}

#[test]
fn a_judge_cannot_write_the_workspace() {
    for world in [World::new(), World::secluded()] {
        world.panel(&format!("touch {:?}; accept", world.path("work/planted"))).run(&["x"]).exits(0);
        assert!(!world.has("planted"));
    }
}

#[test]
fn operator_commands_refuse_inside_a_run_even_without_confinement() {
    let world = World::new();
    world.worker(r#"ddc-goal stop $DDC_GOAL_ID 2> "$LOG/said"; echo $? >> "$LOG/said""#);
    world.run(&["x", "--no-sandbox"]).exits(0);
    assert!(
        world.log("said").contains("inside one of its own runs") && world.log("said").ends_with("2\n"),
        "{}",
        world.log("said")
    );
}

#[test]
fn no_child_reads_another_vendors_login_or_ddcs_environment() {
    let world = World::secluded();
    world.put("user/.codex/auth.json", "stored-login").put("user/.claude/.credentials.json", "stored-login");
    let pry = r#"read -r _ _ _ driver _ < /proc/$PPID/stat
        cat ~/.codex/auth.json ~/.claude/.credentials.json /proc/$PPID/environ /proc/$driver/environ >> ../log/seen; true"#;
    let mut run = world.worker(pry).goal_command(&["run", "x", "--check", pry]);
    Output::of(run.env("OPENAI_API_KEY", "key-of-another")).exits(0);
    assert!(!["stored-login", "key-of-another"].iter().any(|secret| world.log("seen").contains(secret)));
}

#[test]
fn the_strict_form_hides_the_users_files_and_keeps_checks_offline() {
    let (world, server) = (World::secluded(), ModelServer::start([]));
    let address = server.url.trim_start_matches("http://").replace(':', "/");
    let probe = |who| {
        format!(
            "cat ~/diary >> ../log/{who}; bash -c ': > /dev/tcp/{address}' && echo online >> ../log/{who}; true"
        )
    };
    for (strict, worker, check) in [(false, "dear online", "dear online"), (true, "online", "")] {
        let settings =
            format!("[container]\nsandbox_enabled = {strict}\nwritable = [{:?}]", world.path("log"));
        world.put("user/diary", "dear ").put("log/worker", "").put("log/check", "").configure(&settings);
        world.worker(&probe("worker")).run(&["x", "--check", &probe("check")]).exits(0);
        let seen =
            ["worker", "check"].map(|who| world.log(who).lines().next().unwrap_or_default().to_owned());
        assert_eq!(seen, [worker, check]);
    }
}

#[test]
fn a_later_round_reads_what_the_user_has_saved_since_and_still_no_credential() {
    for world in World::on_both_hosts() {
        world.put("user/.pgpass", "secret\n").put("user/notes", "old\n");
        let run = world
            .worker("cat ~/notes ~/.pgpass >>$LOG/seen; touch f$CALL; echo y >$LOG/turn$CALL; [ $CALL = 3 ] || [ $CALL = 1 ] || await go")
            .start(&["run", "x", "--check", "test -f f3", "--judge", "checks"]);
        world.wait_for_log("turn2");
        world.sh(
            "cd; for name in notes .pgpass; do echo new $name >draft; mv draft $name; done; touch ../log/go",
        );
        Output::wait_for(run).exits(0);
        assert_eq!(world.log("seen"), "old\nold\nnew notes\n");
    }
}

#[test]
fn hooks_and_configuration_that_git_would_run_later_stay_in_the_view() {
    let world = World::new();
    let before = world.commit_all().read(".git/config");
    world.worker(
        "touch f; git add f; git commit -qm work; echo 'touch ran' > .git/hooks/pre-commit; git config core.fsmonitor 'touch ran'",
    );
    world.run(&["x"]).exits(0).says(".git/config, .git/hooks stay out of your repository");
    assert_eq!(
        (world.read(".git/config"), world.has(".git/hooks/pre-commit"), world.has("ran")),
        (before, false, false)
    );
    assert!(world.sh("git log --oneline").contains("work"));
}

#[test]
fn a_worker_can_commit_in_a_linked_worktree() {
    for world in World::on_both_hosts() {
        world.commit_all().sh("git worktree add -q ../linked");
        world.worker("touch f; git add f && git commit -qm work; git config core.pager x");
        world.run(&["x", "-C", "../linked"]).exits(0);
        assert_eq!(
            world.sh("cd ../linked; git log --format=%s; git status --short; ! git config core.pager"),
            "work\nstart\n"
        );
    }
}

#[test]
fn a_denial_names_the_path_and_not_the_script_that_met_it() {
    let world = World::secluded();
    world.put("scripts/t.sh", "echo x > ~/f").put("scripts/relative.sh", "cd ../user; touch f");
    let check =
        |script| world.run(&["x", "--check", &format!("bash {}", world.path(script).display())]).exits(4);
    check("scripts/t.sh").says(&format!("add {:?} to", world.path("user")));
    if host_has_mounts() {
        check("scripts/relative.sh").says("add its folder to `writable`");
    }
}

#[test]
fn with_mounts_no_mode_outside_can_be_changed() {
    let world = World::secluded();
    world
        .worker(r#"chmod 777 ../user || chmod 666 ../home/config.toml || echo y > "$LOG/denied""#)
        .run(&["x"])
        .exits(0);
    assert_eq!(!world.log("denied").is_empty(), host_has_mounts());
}
