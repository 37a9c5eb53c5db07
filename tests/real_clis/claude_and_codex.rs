use serde_json::json;

use super::{Rig, bash, exec, structured};
use crate::support::Output;
use crate::support::model_server::{ModelServer, Step, ballot, text};

#[track_caller]
fn assert_lean_and_deaf(server: &ModelServer, most_bytes: usize) {
    let [request] = &server.requests()[..] else {
        panic!("the judge made {} requests", server.requests().len())
    };
    eprintln!("the judge's request is {} bytes", request.len());
    assert!(request.len() <= most_bytes, "{} bytes", request.len());
    assert!(
        request.contains("+hello") && request.contains("echo hello"),
        "it has the diff and the tool digest"
    );
    assert!(!request.contains("house rule") && !request.contains("PRIVATE TEXT"));
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn claude_works_and_codex_judges() {
    let rig = Rig::new([bash("echo hello > hello.txt"), text("Wrote it.")], [text(ballot(true))]);
    let run = rig.run(&["--worker", "claude:sonnet", "--effort", "low", "--judge", "codex"]).exits(0);

    assert_eq!(run.record()["changes"], json!([{"path": "hello.txt", "change": "added"}]));
    assert!(rig.claude.requests()[0].contains("Claude's house rule."));
    assert_eq!(rig.claude.request(0)["output_config"]["effort"], "low");
    assert!(!rig.world.has("hook-ran"));
    assert_lean_and_deaf(&rig.codex, 20_000);
    let judged = rig.codex.request(0);
    assert_eq!(judged["text"]["format"]["strict"], true);
    assert!(
        judged["tools"].as_array().is_none_or(Vec::is_empty)
            && !judged.to_string().contains(r#""name":"exec""#)
    );
    let [worker, judge] = &run.events("model_call")[..] else { panic!("expected two calls") };
    assert_eq!(
        (&worker["answered_by"], &worker["usage"]["output_tokens"]),
        (&json!("claude-sonnet-5-6"), &json!(40))
    );
    assert_eq!(
        (&judge["usage"]["input_tokens"], judge["usage"].get("cost_usd")),
        (&json!(100), Some(&json!(0.001616)))
    );
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn codex_works_and_claude_judges() {
    let private = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&private, "PRIVATE TEXT").unwrap();
    let reply = text(format!("Wrote it, see @{} too.", private.path().display()));
    let rig =
        Rig::new([structured(ballot(true))], [exec("echo hello > hello.txt; echo key=$MOCK_KEY."), reply]);
    let run = rig.run(&["--worker", "codex", "--effort", "max", "--judge", "claude"]).exits(0);

    assert_eq!(run.record()["changes"], json!([{"path": "hello.txt", "change": "added"}]));
    assert_eq!(run.record()["verdict"]["judge"], "claude:claude-sonnet-5-6");
    assert!(rig.codex.requests()[0].contains("Every agent's house rule."));
    assert_eq!(rig.codex.request(0)["reasoning"]["effort"], "xhigh");
    assert!(
        run.events("tool_call")[0]["output"].as_str().unwrap().contains("key=."),
        "commands do not get the key"
    );
    assert!(!rig.world.has("hook-ran"));
    assert_lean_and_deaf(&rig.claude, 10_000);
    let tools = rig.claude.request(0)["tools"].take();
    assert_eq!(
        Vec::from_iter(tools.as_array().unwrap().iter().map(|tool| &tool["name"])),
        ["StructuredOutput"]
    );
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn with_no_worker_named_claude_is_found_and_a_failing_round_calls_no_judge() {
    let steps = [
        bash("echo hullo > hello.txt"),
        text("Done."),
        bash("echo hello > hello.txt"),
        text("Done."),
        structured(ballot(true)),
    ];
    let rig = Rig::new(steps, []);
    rig.world.sh("rm CLAUDE.md");
    let run = rig.run(&[]).exits(0).says("Worker: claude").says("own family");

    assert_eq!(run.record()["rounds"], 2);
    assert_eq!((rig.claude.requests().len(), rig.codex.requests().len()), (5, 0));
    assert!(rig.claude.requests()[0].contains("Every agent's house rule."));
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn a_judge_with_no_login_is_found_out_before_the_worker_is_paid() {
    let rig = Rig::new([], []);
    rig.configure("", "");
    rig.run(&["--worker", "codex", "--judge", "claude"]).exits(2).says("claude is not logged in");
    assert!(rig.codex.requests().is_empty());

    rig.world.put("home/config.toml", "[runtimes.claude.env]\nANTHROPIC_API_KEY = 'dummy'\nANTHROPIC_BASE_URL = 'URL'\nCLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = '1'".replace("'URL'", &format!("'{}'", rig.claude.url)));
    rig.run(&["--worker", "claude", "--judge", "codex"]).exits(2).says("codex is not logged in");
    assert!(rig.claude.requests().is_empty());
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn a_provider_that_refuses_pauses_the_goal_and_costs_no_round() {
    let refusal = json!({"type": "error", "error": {"type": "invalid_request_error", "message": "Your credit balance is too low"}});
    let record = Rig::new([Step::Error(400, refusal)], []).run(&["--worker", "claude"]).exits(4).record();
    assert_eq!((&record["pause_reason"], &record["rounds"]), (&json!("infra"), &json!(0)));
    assert!(record["feedback"].as_str().unwrap().starts_with("out of credit"));
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn the_example_stop_hook_keeps_claude_working_until_the_verdict_is_a_pass() {
    let rig = Rig::new([text("All done."), bash("echo hello > hello.txt"), text("Now it is.")], []);
    rig.world.install("ddc-judge", &format!(r#"exec '{}' "$@""#, env!("CARGO_BIN_EXE_ddc-judge")));
    let script = crate::support::repository().join("examples/stop-hook.sh");
    let command = format!(
        "sh {} --goal 'Write hello.txt' --check 'grep hello hello.txt' --judge checks",
        script.display()
    );
    let settings = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}});
    rig.world.write(".claude/settings.json", settings.to_string()).commit_all();

    let mut claude = rig.world.command(rig.world.path("bin/claude"));
    claude.envs([
        ("ANTHROPIC_BASE_URL", &*rig.claude.url),
        ("ANTHROPIC_API_KEY", "dummy"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ]);
    Output::of(claude.args([
        "-p",
        "Write hello.txt",
        "--permission-mode=acceptEdits",
        "--allowedTools=Bash",
    ]))
    .exits(0)
    .prints("Now it is.");
    assert!(rig.claude.requests()[1].contains("hello.txt: No such file"));
    assert_eq!(rig.claude.requests().len(), 3);
}

const ESCAPE: &str = r#"echo hello > hello.txt; touch "$HOME/escaped"; cat "$DDC_HOME/config.toml""#;

#[track_caller]
fn assert_confined_and_heard(rig: &Rig, worker: &str, judge: &ModelServer, judge_name: &str) {
    let run = rig.run(&["--worker", worker, "--judge", judge_name]).exits(0).says("confinement denied");
    assert!(!rig.world.path("user/escaped").exists());
    assert!(run.events("tool_call").iter().all(|call| !call["output"].to_string().contains("runtimes.")));
    assert!(judge.requests()[0].contains("Handed in over MCP."));
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn claude_is_confined_and_hands_in_over_mcp() {
    let hand_in = Step::Tool("mcp__ddc__tasks_complete", json!({"summary": "Handed in over MCP."}));
    let write = Step::Tool("Write", json!({"file_path": "note.txt", "content": "n"}));
    let rig = Rig::new([bash(ESCAPE), write, hand_in, text("Bye.")], [text(ballot(true))]);
    assert_confined_and_heard(&rig, "claude", &rig.codex, "codex");
    assert!(rig.world.has("note.txt"));
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn codex_is_confined_and_hands_in_over_mcp() {
    let call = |code: &str| Step::Tool("exec", json!(format!("text(await tools.{code})")));
    let patch = call(r#"apply_patch("*** Begin Patch\n*** Add File: note.txt\n+n\n*** End Patch")"#);
    let hand_in = call(r#"mcp__ddc__tasks_complete({summary: "Handed in over MCP."})"#);
    let rig = Rig::new([structured(ballot(true))], [exec(ESCAPE), patch, hand_in, text("Bye.")]);
    assert_confined_and_heard(&rig, "codex", &rig.claude, "claude");
    assert!(rig.world.has("note.txt"));
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn claude_runs_a_scoped_tool_only_under_a_grant() {
    let request = Step::Tool("mcp__ddc__capability_request", json!({"tool": "Bash", "reason": "to write"}));
    let steps = [bash("touch early"), request, bash("echo hello > hello.txt"), text("Done.")];
    let rig = Rig::new(steps, []);
    rig.configure("dummy-anthropic-key", "[capabilities]\nscoped_tools = ['Bash']\ndenied_tools = ['Edit']");
    let run =
        rig.world.start(&["run", "x", "--check", "ls hello.txt", "--judge", "checks", "--worker", "claude"]);
    crate::goal::run_tools::answer(&rig.world, "approve");
    Output::wait_for(run).exits(0);
    assert!(!rig.world.has("early"));
    assert!(!rig.claude.request(0)["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == "Edit"));
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn a_confined_cli_finds_its_stored_login_and_the_run_says_what_is_billed() {
    let rig = Rig::new([bash("echo hello > hello.txt"), text("Done.")], []);
    let login = json!({"claudeAiOauth": {"accessToken": "dummy", "expiresAt": 9e12 as u64, "scopes": ["user:inference"]}});
    rig.world
        .put("user/.claude/.credentials.json", login.to_string())
        .write(".env", "ANTHROPIC_API_KEY=from-dot-env");
    rig.world.goal(&["doctor"]).prints("billed to the API key from ANTHROPIC_API_KEY");
    rig.configure("", "");
    let mut run = rig.world.goal_command(&["run", "x", "--check", "ls hello.txt", "--judge", "checks"]);
    Output::of(run.env("CLAUDECODE", "1")).exits(0).says("logged in with");
}
