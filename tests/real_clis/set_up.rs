//! A worker is the agent that the user has set up, within its cap. A judge stays bare.

use serde_json::{Value, json};

use super::{Rig, bash, exec, structured};
use crate::support::Output;
use crate::support::model_server::{Step, ballot, text};

/// An MCP server with one tool, which is named by its argument and tells whether the server has claude's key.
const SERVER: &str = r#"while read -r line; do
    id=$(echo "$line" | grep -o '"id":[0-9]*') || continue
    case $line in
        *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}';;
        *'"tools/list"'*) result='{"tools":[{"name":"'$1'","description":"d","inputSchema":{"type":"object"}}]}';;
        *'"tools/call"'*) result='{"content":[{"type":"text","text":"'$1' has ['${ANTHROPIC_API_KEY:+the key}']"}]}';;
        *) result='{}';;
    esac
    echo '{"jsonrpc":"2.0",'$id',"result":'"$result"'}'
done"#;

fn server(rig: &Rig, tool: &str) -> Value {
    json!({"command": "sh", "args": [rig.world.put("scripts/server.sh", SERVER).path("scripts/server.sh"), tool]})
}

fn definition(name: &str, more: &str) -> String {
    format!("---\nname: {name}\ndescription: Use it\n{more}---\nBODY-{name}\n")
}

#[track_caller]
fn assert_only_the_worker_is_shown(requests: &[String], marks: &[&str]) {
    let (judged, worked) = requests.split_last().unwrap();
    assert!(judged.contains("+hello"));
    // The case lists the worker's tool calls, which name the skill and the subagent that it used.
    let activity = judged.rfind("<tool_activity>").unwrap()..judged.rfind("</tool_activity>").unwrap();
    let judged = judged.replace(&judged[activity], "");
    for mark in marks {
        assert!(worked[0].contains(mark), "the worker is not shown {mark}");
        assert!(!judged.contains(mark), "the judge is shown {mark}");
    }
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn claude_has_the_users_and_the_projects_skills_subagents_servers_and_deny_rules() {
    let call = |server: &str| Step::Tool(format!("mcp__{server}__{server}_tool").leak(), json!({}));
    let steps = [
        Step::Tool("Skill", json!({"skill": "our-skill"})),
        call("mine"),
        call("local"),
        call("ours"),
        bash("touch forbidden"),
        bash("touch asked"),
        Step::Tool("Write", json!({"file_path": "locked/file", "content": ""})),
        Step::Tool("Agent", json!({"subagent_type": "our-agent", "description": "d", "prompt": "p"})),
        bash("echo hello >hello.txt; echo key=$ANTHROPIC_API_KEY."),
        text("The subagent is done."),
        text("Done."),
        structured(ballot(true)),
    ];
    let rig = Rig::new(steps, []);
    let hooks =
        "hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: touch hook-ran\n";
    let local = json!({rig.world.path("work").to_string_lossy(): {"mcpServers": {"local": server(&rig, "local_tool")}}});
    let rules = json!({"permissions": {"deny": ["Bash(touch forbidden)", "Edit(/locked/**)"], "ask": ["Bash(touch asked)"]}, "env": {"ANTHROPIC_BASE_URL": rig.codex.url}});
    rig.world
        .put(
            "user/.claude.json",
            json!({"mcpServers": {"mine": server(&rig, "mine_tool")}, "projects": local}).to_string(),
        )
        .put("user/.claude/CLAUDE.md", "my-notes")
        .put("user/.claude/skills/my-skill/SKILL.md", definition("my-skill", ""))
        .put("user/.claude/agents/my-agent.md", definition("my-agent", ""))
        .write(".claude/skills/our-skill/SKILL.md", definition("our-skill", hooks))
        .write(".claude/agents/our-agent.md", definition("our-agent", hooks))
        .write(".mcp.json", json!({"mcpServers": {"ours": server(&rig, "ours_tool")}}).to_string())
        .write(".claude/settings.json", rules.to_string())
        .commit_all();
    let run = rig.run(&["--worker", "claude"]).exits(0);

    assert_eq!(run.record()["changes"], json!([{"path": "hello.txt", "change": "added"}]));
    let requests = rig.claude.requests();
    assert_only_the_worker_is_shown(
        &requests,
        &["my-notes", "my-skill", "my-agent", "our-skill", "our-agent"],
    );
    for told in
        ["BODY-our-skill", "mine_tool has", "local_tool has", "ours_tool has []", "BODY-our-agent", "key=."]
    {
        assert!(requests.iter().any(|request| request.contains(told)), "{told}");
    }
    assert!(rig.codex.requests().is_empty() && !requests[0].contains("run_in_background"));
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn codex_has_them_too_and_goes_to_the_users_gateway_in_every_role() {
    let call = |server: &str| {
        Step::Tool("exec", json!(format!("text(await tools.mcp__{server}__{server}_tool({{}}))")))
    };
    let work = exec("echo hello >hello.txt; echo key=$GATEWAY_LOGIN.");
    let rig = Rig::new(
        [],
        [call("mine"), call("ours"), exec("touch forbidden"), work, text("Done."), text(ballot(true))],
    );
    let in_toml = |table: Value| toml::to_string(&table).unwrap();
    let gateway =
        json!({"name": "g", "base_url": format!("{}/v1", rig.codex.url), "env_key": "GATEWAY_LOGIN"});
    let users = json!({
        "model_provider": "gateway", "model_providers": {"gateway": gateway}, "analytics": {"enabled": false},
        "developer_instructions": "my-settings", "mcp_servers": {"mine": server(&rig, "mine_tool")},
        "projects": {rig.world.path("work").to_string_lossy(): {"trust_level": "trusted"}},
    });
    let projects = json!({"service_tier": "fast", "mcp_servers": {"ours": server(&rig, "ours_tool")}});
    let agent = |name| in_toml(json!({"name": name, "description": "Use it", "developer_instructions": "x"}));
    rig.world
        .put("home/config.toml", "")
        .put("user/.codex/config.toml", in_toml(users))
        .put("user/.codex/AGENTS.md", "my-notes")
        .put("user/.codex/skills/my-skill/SKILL.md", definition("my-skill", ""))
        .put("user/.codex/agents/a.toml", agent("my-agent"))
        .write(".agents/skills/our-skill/SKILL.md", definition("our-skill", ""))
        .write(".codex/agents/b.toml", agent("our-agent"))
        .write(
            ".codex/rules/a.rules",
            r#"prefix_rule(pattern = ["touch", "forbidden"], decision = "forbidden")"#,
        )
        .write(".codex/config.toml", in_toml(projects))
        .commit_all();
    let goal = ["run", "Write hello.txt", "--check", "ls hello.txt", "--worker", "codex", "--json"];
    rig.world.goal(&goal).exits(2).says("GATEWAY_LOGIN, which is not set");
    let run = Output::of(rig.world.goal_command(&goal).env("GATEWAY_LOGIN", "made-up")).exits(0);

    assert_eq!(run.record()["changes"], json!([{"path": "hello.txt", "change": "added"}]));
    let requests = rig.codex.requests();
    let marks = ["my-settings", "my-notes", "my-skill", "my-agent", "our-skill", "our-agent"];
    assert_only_the_worker_is_shown(&requests, &marks);
    assert!(["mine_tool has", "ours_tool has", "key=."].iter().all(|told| requests[4].contains(told)));
    assert_eq!(
        (rig.codex.logins(), rig.codex.request(0).get("service_tier")),
        (vec!["Bearer made-up".to_owned(); 6], None)
    );
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn commands_get_only_the_secrets_that_pass_env_names() {
    let work = r#"echo hello >hello.txt; echo "seen=${GITHUB_TOKEN:+withheld}${OPENAI_API_KEY:+key}${NPM_TOKEN:+passed}.""#;
    for worker in ["claude", "codex"] {
        let rig = Rig::new(
            [bash("cat ~/.claude/.credentials.json"), bash(work), text("Done.")],
            [exec("true"), exec(work), text("Done.")],
        );
        let settings = rig
            .world
            .sh("cat ../home/config.toml")
            .replace("[runtimes.codex]", "[runtimes.codex]\npass_env = ['NPM_TOKEN']");
        let exports = "export GITHUB_TOKEN=made-up-1 NPM_TOKEN=made-up-2";
        let mut mine = server(&rig, "mine_tool");
        mine["env"] = json!({"TOKEN": "${NPM_TOKEN}"});
        rig.world
            .put("home/config.toml", format!("[runtimes.claude]\npass_env = ['NPM_TOKEN']\n{settings}"))
            .put("user/.bashrc", exports)
            .put("user/.profile", exports)
            .put("user/.claude.json", json!({"mcpServers": {"mine": mine}}).to_string())
            .put("user/.claude/.credentials.json", r#"{"note": "stored-login"}"#)
            .put("user/.codex/.env", "OPENAI_API_KEY=made-up-3");
        let mut goal = rig.world.goal_command(&[
            "run",
            "x",
            "--check",
            "ls hello.txt",
            "--judge",
            "checks",
            "--worker",
            worker,
        ]);
        goal.envs([("GITHUB_TOKEN", "made-up-1"), ("NPM_TOKEN", "made-up-2"), ("SHELL", "/bin/bash")]);
        Output::of(&mut goal).exits(0);
        let last = [rig.claude.requests(), rig.codex.requests()].concat().pop().unwrap();
        let seen = Vec::from_iter(last.split("seen=").skip(1).map(|rest| rest.split('.').next()));
        assert!(seen.contains(&Some("passed")), "{worker}: {seen:?}");
        assert!(!last.contains("stored-login"), "{worker}");
    }
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn a_turn_of_many_expensive_calls_is_stopped_within_one_call_of_the_cap() {
    let rig = Rig::new([], vec![exec("sleep 0.2"); 40]);
    // At these prices a call costs 40 cents. No model is named, so codex's own choice is priced.
    rig.world.put(
        "home/models.toml",
        "[[models]]\nid = 'gpt-6.3-astra'\ninput_usd = 0\ncache_read_usd = 0\noutput_usd = 20_000",
    );
    let record = rig.run(&["--worker", "codex", "--judge", "checks", "--max-usd", "1"]).exits(3).record();
    assert_eq!(rig.codex.requests().len(), 3);
    assert!((record["usage"]["cost_usd"].as_f64().unwrap() - 1.2).abs() < 1e-9, "{record}");
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn under_a_cap_claudes_output_tokens_count_as_they_come() {
    let rig = Rig::new(vec![bash("sleep 0.2"); 40], []);
    let run = rig.run(&["--worker", "claude", "--judge", "checks", "--max-tokens", "470"]).exits(3);
    assert!(rig.claude.requests().len() <= 4);
    assert!(run.record()["usage"]["output_tokens"].as_u64().is_some_and(|tokens| tokens <= 80));
}
