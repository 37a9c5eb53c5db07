//! Rounds on ddc's own agent and on the real CLIs, against scripted servers: the faults that only a live round shows.

use serde_json::{Value, json};

use super::{ROLES, each};
use crate::real_clis::{Rig, bash, exec, structured};
use crate::support::model_server::{ModelServer, Step, text};
use crate::support::{Output, World};

fn task(more: Value) -> Value {
    let mut packet = json!({"packet_id": "greet", "objective": "Write hello.txt", "output_format": "files"});
    packet.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    json!({"packet": packet})
}

fn report() -> Value {
    task(json!({"artifacts": [{"id": "f", "path": "hello.txt"}], "fidelity": "mcp_only"}))
}

fn pass() -> Value {
    json!({"verdict": "PASS", "reasons": []})
}

fn claude_hands_off(packet: Value) -> Step {
    Step::Tool("mcp__ddc__team_handoff", packet)
}

fn codex_hands_off(packet: Value) -> Step {
    Step::Tool("exec", json!(format!("text(await tools.mcp__ddc__team_handoff({packet}))")))
}

#[test]
fn a_member_never_changes_vendor() {
    let world = World::new().with_team("[runtime]\nprovider = 'bot'\nfallback = 'bot:claude-f'");
    let run = world
        .role("executor", "echo $DDC_MODEL >>$LOG/models; echo bad config >&2; exit 1")
        .run_team(&[])
        .exits(4)
        .prints("bad config");
    assert_eq!((world.log("models"), world.calls("worker")), ("gpt-e\n".repeat(3), 0));
    assert_eq!(each(&run, "team_stage_failed", "model"), json!(["gpt-e", "gpt-e", "gpt-e"]));
    let turn = run.events("role_turn").pop().unwrap();
    assert_eq!(
        json!([turn["outcome"], turn["failover"], turn["failure_edge"], turn["fault_side"]]),
        json!(["failed", false, "runtime_cli", "unknown"])
    );
}

#[test]
fn native_tool_work_is_evidence_for_its_own_round_and_sets_the_fidelity() {
    let shell = |command: &str| Step::Tool("shell", json!({"command": command}));
    let server = ModelServer::start([
        shell("echo first > hello.txt"),
        Step::Tool("team_handoff", report()),
        text("Done."),
        shell("echo second > a.txt"),
        Step::Tool("team_handoff", report()["packet"].clone()),
        text("Done."),
    ]);
    let world = World::new().with_team("");
    let local = format!("[runtimes.local]\nkind = 'openai_compat'\nbase_url = '{}/v1'", server.url);
    world.configure(&format!(
        "{local}\n{}",
        ROLES.replace("'bot', model = 'gpt-e'", "'local', model = 'small'")
    ));
    let run = world.run_team(&[]).exits(0);
    assert!(
        world.prompt("verifier", 1).contains("[ok] shell: echo first")
            && world.prompt("panel", 1).contains("[ok] shell: echo second")
    );
    assert!(
        world.prompt("verifier", 2).contains("shell x1\n[ok] shell: echo second"),
        "{}",
        world.prompt("verifier", 2)
    );
    let turns = run.events("role_turn");
    assert_eq!(
        json!([
            turns[0]["packets"][0]["fidelity"],
            turns[1]["packets"][0]["fidelity"],
            turns[1]["response_model"]
        ]),
        json!(["mcp_only", "full", "small-v2"])
    );
    assert_eq!(each(&run, "team_packet_fidelity_corrected", "observed"), json!(["full", "full"]));
    assert_eq!(
        json!([run.events("tool_call")[1]["tool"], run.events("tool_call")[1]["output"]]),
        json!(["team_handoff", ""])
    );

    let schema = &server.request(0)["tools"][4]["function"]["parameters"]["properties"]["packet"];
    assert_eq!(
        schema["required"],
        json!(["packet_id", "objective", "output_format"]),
        "a model can see what a packet needs"
    );
}

fn run_on_real_clis(rig: &Rig, planner: &str, executor: &str) -> Output {
    let roles = format!(
        "[team.roles]\nplanner.runtime = '{planner}'\nexecutor = {{ runtime = '{executor}', effort = 'max' }}\nverifier.runtime = '{planner}'"
    );
    rig.configure("dummy-anthropic-key", &roles);
    rig.world.sh("rm -rf .git");
    let run = rig.run(&["--team", "--judge", "checks", "--max-rounds", "1"]).exits(0);
    assert_eq!(each(&run, "role_turn", "outcome"), json!(["completed", "completed", "completed"]));
    assert_eq!(each(&run, "role_turn", "runtime_used"), json!([planner, executor, planner]));
    assert_eq!(run.record()["changes"], json!([{"path": "hello.txt", "change": "added"}]));
    assert_eq!(run.events("role_turn")[1]["observation_fidelity"], "full");
    run
}

#[track_caller]
fn assert_verified_leanly(server: &ModelServer) {
    let request = server.requests().pop().unwrap();
    eprintln!("the verifier's request is {} bytes", request.len());
    assert!(
        ["echo hello", "hello.txt 6B sha256=", "+hello", r#"["PASS","FAIL"]"#]
            .iter()
            .all(|shown| request.contains(shown)),
        "{request}"
    );
    assert!(request.len() < 8_000 && !request.contains("PROSE"));
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn on_real_clis_claude_plans_codex_executes_and_claude_verifies() {
    let mistaken = task(json!({"output_format": "prose"}));
    let claude = [
        bash("touch by-planner"),
        claude_hands_off(mistaken),
        claude_hands_off(task(json!({}))),
        text("PROSE"),
        structured(pass()),
    ];
    let rig = Rig::new(
        claude,
        [exec("mkdir d && echo hello > hello.txt"), codex_hands_off(report()), text("PROSE")],
    );
    run_on_real_clis(&rig, "claude", "codex");
    assert!(rig.claude.requests()[2].contains("markdown"), "the error gives the choices");
    assert_eq!(rig.codex.request(0)["reasoning"]["effort"], "xhigh");
    assert_verified_leanly(&rig.claude);
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn on_real_clis_codex_plans_claude_executes_and_codex_verifies() {
    let scoped = task(json!({"tool_scope": {"denied": ["Write", "Edit"]}}));
    let codex = [exec("touch by-planner"), codex_hands_off(scoped), text("PROSE"), text(pass())];
    let rig = Rig::new([bash("echo hello > hello.txt"), claude_hands_off(report()), text("PROSE")], codex);
    run_on_real_clis(&rig, "codex", "claude");
    let tools = Value::from_iter(
        rig.claude.request(0)["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()),
    );
    assert_eq!(tools, json!(["Bash", "Glob", "Grep", "Read", "mcp__ddc__team_handoff"]));
    assert_verified_leanly(&rig.codex);
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn on_real_clis_a_scope_takes_away_codexs_shell() {
    let claude = [
        claude_hands_off(task(json!({"tool_scope": {"denied": ["Bash"]}}))),
        text("Planned."),
        structured(pass()),
    ];
    let patch = json!("*** Begin Patch\n*** Add File: hello.txt\n+hello\n*** End Patch");
    let write = Step::Tool("exec", json!(format!("text(await tools.apply_patch({patch}))")));
    let rig = Rig::new(claude, [exec("touch by-shell"), write, codex_hands_off(report()), text("Done.")]);
    run_on_real_clis(&rig, "claude", "codex");
}
