//! No secret reaches the record, however it was cut.

use serde_json::json;

use crate::support::{Output, World};

const SECRET: &str = "correct \"horse\" battery-staple-9";

#[test]
fn a_secret_is_masked_across_reads_and_at_every_cut() {
    let world = World::new();
    // In two writes; then astride the end of what is kept of a stream's head; then a key of which only the tail is kept.
    let worker = r#"printf 'correct "horse" bat'; sleep 0.1; echo tery-staple-9
        yes 0123456789abcde | head -c 524240; echo 'correct "horse" battery-staple-9'; yes | head -c 600000
        echo '-----BEGIN PRIVATE KEY-----'; yes S0VZS0VZS0VZS0VZS0VZ | head -n 40; echo '-----END PRIVATE KEY-----'; yes | head -c 523800
        echo 'token = next(tokens)' >code.py"#;
    Output::of(
        world.worker(worker).goal_command(&["run", "x", "--check", "true"]).env("DEPLOY_TOKEN", SECRET),
    )
    .exits(0);
    let bundle = world.audit("export").exits(0).stdout;
    assert!(
        bundle.contains("bytes cut") && ["horse", "staple", "S0VZ"].iter().all(|part| !bundle.contains(part))
    );
    assert!(world.prompt("panel", 1).contains("+token = next(tokens)"));
}

#[test]
fn an_appended_event_loses_its_secrets_and_nothing_else() {
    let world = World::bare();
    let event = json!({"Password": 12345678, "db": {"client-secret": {"v": "x"}, "githubToken": "abc"}, "ghp_0123456789abcdef": 1, "said": format!("use {SECRET}"), "tokens": 7, "author": "x"});
    let mut command = world.audit_command("append");
    command.env("DEPLOY_TOKEN", SECRET);
    Output::with_stdin(command, event.to_string()).exits(0);
    let masked = json!({"Password": "***", "db": {"client-secret": "***", "githubToken": "***"}, "***": 1, "said": "use ***", "tokens": 7, "author": "x"});
    assert_eq!(world.audit("export").record()["data"], masked);
}

#[test]
fn the_secrets_of_any_env_file_stay_masked_once_it_is_gone() {
    for file in ["app/.env", ".env.local", ".env"] {
        let world = World::new().with_commands(&[]);
        world.write(file, "API_TOKEN=Zq81unusual99\n");
        world.worker(&format!("sed s/.*=// {file} >copy; rm {file}")).run(&["x", "--max-rounds=1"]).exits(3);
        assert_eq!(world.approve_and_resume().exits(3).fields("verdict.stage"), json!(["secrets"]));
        let id = world.latest_id();
        for shown in [
            world.goal(&["diff", &id]).exits(0),
            world.audit(&format!("report {id} --markdown")).exits(0),
            world.audit(&format!("changes {id}")).exits(0),
        ] {
            assert!(
                shown.stdout.contains("***") && !shown.stdout.contains("Zq81"),
                "{file}: {}",
                shown.stdout
            );
        }
        world.goal(&["diff", &id, "--exact"]).exits(2).says("holds a secret");
    }
}
