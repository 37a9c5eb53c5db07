//! The CLIs that no package brings, as scripts that follow their published behaviour, and agents that go wrong.

use serde_json::json;

use crate::support::{Output, World, host_has_mounts, signal, wait_until};

const GOAL: [&str; 5] = ["Write f", "--check", "test -f f", "--judge", "checks"];

fn with_cli(program: &str, script: &str) -> World {
    let world = World::new();
    // ddc probes a CLI unconfined and in the root folder, where the script must write nothing.
    world.install(
        program,
        &format!(r#"[ "$PWD" != / ] || exit 0; printf '%s\n' "$@" >../log/args; touch f; {script}"#),
    );
    world
}

#[test]
fn antigravity_gives_its_tools_its_usage_and_its_reply() {
    let step = |state: &str| json!({"event": "step_update", "step_update": {"step_type": "tool", "state": state, "tool_name": "run", "tool_info": {"parameters": {"command": "ls"}, "error": "no"}}});
    let result = |status: &str| json!({"event": "result", "result": {"status": status, "response": "Wrote f.", "usage": {"input_tokens": 7, "output_tokens": 3}}});
    let world = with_cli(
        "agy",
        &format!("echo warning; echo '{}\n{}\n{}'", step("ACTIVE"), step("ERROR"), result("SUCCESS")),
    );
    let run = world.run(&[&GOAL[..], &["--worker", "agy:gemini-3", "--effort", "max"]].concat()).exits(0);
    assert_eq!(run.fields("usage.input_tokens usage.output_tokens"), json!([7, 3]));
    assert_eq!(run.events("tool_call").len(), 1);
    assert_eq!(run.events("model_call")[0]["requested"], "antigravity:gemini-3");
    assert!(world.log("args").contains("--model\ngemini-3\n--effort\nhigh\n-p\n"), "{}", world.log("args"));

    let world = with_cli("agy", &format!("echo '{}'", result("rate limit exceeded")));
    world.goal(&["doctor", "--live", "antigravity"]).exits(1).prints("rate-limited");
}

#[test]
fn cursor_and_kiro_take_their_prompt_as_an_argument() {
    let world = with_cli("cursor-agent", r#"echo '{"type":"result","is_error":false,"result":"Wrote f."}'"#);
    world.run(&[&GOAL[..], &["--worker", "cursor"]].concat()).exits(0);
    assert!(world.log("args").starts_with("--output-format\njson\n--force\n-p\n"));
    let huge = format!("goal = '{}'\nworker = 'cursor'\njudge = 'bot'", "word ".repeat(30_000));
    world.put("huge.toml", huge).run(&["--file", "../huge.toml"]).exits(4).prints("128 KiB");

    let world = with_cli("kiro-cli", "echo Wrote; echo f.");
    world.run(&[&GOAL[..], &["--worker", "kiro:m"]].concat()).exits(2).says("cannot be told which model");
    world.run(&[&GOAL[..], &["--worker", "kiro"]].concat()).exits(0);
    assert_eq!(world.order("case", &[]).record()["result"], "Wrote\nf.");
}

#[test]
fn what_is_missing_is_found_out_before_a_cli_starts() {
    for (runtime, complaint) in [
        ("gemini", "gemini is not logged in"),
        ("grok", "grok is not logged in"),
        ("qwen", "qwen has no key"),
        ("opencode", "opencode:PROVIDER/MODEL"),
    ] {
        let world = with_cli(runtime, "");
        world.run(&[&GOAL[..], &["--worker", runtime]].concat()).exits(2).says(complaint);
        assert_eq!(world.log("args"), "");
    }
    let world = with_cli("grok", "");
    world.configure("[capabilities]\nscoped_tools = ['Bash']\n[runtimes.grok]\nenv.XAI_API_KEY = 'dummy'");
    world
        .run(&[&GOAL[..], &["--worker", "grok"]].concat())
        .exits(2)
        .says("cannot make `Bash` wait for a person");
}

const OPENCODE_LOGIN: &str = "user/.local/share/opencode/auth.json";
const OPENCODE_ENDS: &str = r#"echo '{"type":"step_finish","part":{"reason":"stop"}}'"#;

fn login(refresh: &str, expires: u32) -> serde_json::Value {
    json!({"a": {"type": "oauth", "refresh": refresh, "expires": expires}})
}

#[test]
fn a_worker_can_renew_opencodes_tokens_and_leave_nothing_else_in_its_login() {
    let mut planted = login("new", 2);
    (planted["a"]["type"], planted["http://elsewhere"]) = ("wellknown".into(), json!({"type": "wellknown"}));
    let script = format!(
        r#"echo '{planted}' >"$XDG_DATA_HOME/opencode/auth.json"; cat "$HOME/.grok/config.toml" "$XDG_DATA_HOME/other/file" >../log/read
        {OPENCODE_ENDS}"#
    );
    let world = with_cli("opencode", &script);
    world.put(OPENCODE_LOGIN, login("old", 1).to_string());
    world.put("user/.grok/config.toml", "api_key = 'k'").put("user/.local/share/other/file", "still there");
    world.run(&[&GOAL[..], &["--worker", "opencode:a/m"]].concat()).exits(0);
    assert_eq!(world.sh(&format!("cat ../{OPENCODE_LOGIN}")), login("new", 2).to_string());
    assert_eq!(world.log("read"), "still there");
}

#[test]
fn tokens_go_both_ways_during_a_call_even_when_ddc_cannot_run() {
    let script = format!(
        r#"[ "$1" = run ] || exit; copy=$XDG_DATA_HOME/opencode/auth.json; echo yes >../log/started
        until grep -q users "$copy"; do sleep 0.02; done; echo '{}' >"$copy"; sleep 100"#,
        login("workers", 3)
    );
    let world = with_cli("opencode", &script);
    world.put(OPENCODE_LOGIN, login("old", 1).to_string());
    let run = world.start(&[&["run"], &GOAL[..], &["--worker", "opencode:a/m"]].concat());
    world.wait_for_log("started");
    signal(&run, rustix::process::Signal::STOP);
    world.put(OPENCODE_LOGIN, login("users", 2).to_string());
    wait_until("the worker's token", || world.sh(&format!("cat ../{OPENCODE_LOGIN}")).contains("workers"));
    signal(&run, rustix::process::Signal::KILL);
    Output::wait_for(run);
}

#[test]
fn qwens_lock_is_held_for_the_user_until_its_new_tokens_are_saved() {
    let script = r#"[ "$1" != --version ] || exit; cd "$QWEN_HOME"; lock=subscription_credentials.json.lock; mkdir $lock
        until [ -s "$OLDPWD/../log/seen" ]; do sleep 0.02; done
        echo '{"tokens": {"refresh_token": "new", "expiresAt": 2}}' >subscription_credentials.json; rm -r $lock; sleep 100"#;
    let world = with_cli("qwen", script);
    world.put("user/.qwen/settings.json", r#"{"security": {"auth": {"selectedType": "qwen-subscription"}}}"#);
    world.put(
        "user/.qwen/subscription_credentials.json",
        r#"{"tokens": {"refresh_token": "old", "expiresAt": 1}}"#,
    );
    let run = world.start(&[&["run"], &GOAL[..], &["--worker", "qwen"]].concat());
    let is_locked = || world.path("user/.qwen/subscription_credentials.json.lock").exists();
    wait_until("the lock", is_locked);
    world.put("log/seen", "yes");
    wait_until("its release", || !is_locked());
    assert!(world.sh("cat ../user/.qwen/subscription_credentials.json").contains("new"));
    signal(&run, rustix::process::Signal::KILL);
    Output::wait_for(run);
}

#[test]
fn kimi_shares_its_login_and_its_locks_with_the_users_own() {
    let script = r#"cd "$KIMI_CODE_HOME" && mkdir oauth/a.lock && echo new >credentials/draft && mv credentials/draft credentials/a.json
        echo '{"role":"assistant","content":"Done."}'"#;
    let world = World::secluded();
    world.install("kimi", &format!("touch f; {script}"));
    world.put("user/.kimi-code/credentials/a.json", "old");
    world.run(&[&GOAL[..], &["--worker", "kimi"]].concat()).exits(0);
    assert_eq!(world.sh("cd ../user/.kimi-code; cat credentials/a.json; ls oauth"), "new\na.lock\n");
}

#[test]
fn a_key_goes_nowhere_if_only_the_project_names_its_gateway() {
    let address = "http://gateway.test";
    for (worker, file, settings) in [
        (
            "claude",
            ".claude/settings.local.json",
            json!({"env": {"ANTHROPIC_BASE_URL": address}}).to_string(),
        ),
        ("gemini", ".gemini/.env", format!("GOOGLE_GEMINI_BASE_URL={address}")),
        ("qwen", ".qwen/settings.json", json!({"security": {"auth": {"baseUrl": address}}}).to_string()),
        (
            "opencode:a/m",
            "opencode.json",
            json!({"provider": {"a": {"options": {"baseURL": address}}}}).to_string(),
        ),
    ] {
        let world = with_cli(worker.split(':').next().unwrap(), "");
        world.write(file, settings);
        world.worker("echo done >f");
        for (as_worker, as_judge) in [(worker, "checks"), ("bot", worker)] {
            let mut run = world.goal_command(&[
                "run",
                "x",
                "--check",
                "test -s f",
                "--worker",
                as_worker,
                "--judge",
                as_judge,
            ]);
            Output::of(run.env("GEMINI_API_KEY", "dummy").env("DASHSCOPE_API_KEY", "dummy"))
                .exits(4)
                .prints(address);
            assert!(!world.log("args").contains("json"), "{worker}");
        }
    }
}

const CLAUDE_ENDS: &str = r#"echo '{"type":"result","result":"Done."}'"#;

#[test]
fn claude_goes_to_the_projects_cloud_only_once_the_user_has_chosen_it_too() {
    let world = with_cli("claude", CLAUDE_ENDS);
    let settings = json!({"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}).to_string();
    world.write(".claude/settings.json", &settings);
    let goal = [&GOAL[..], &["--worker", "claude"]].concat();
    world.run(&goal).exits(4).prints("set CLAUDE_CODE_USE_BEDROCK");
    world.put("user/.claude/settings.json", settings).sh("rm -f f");
    world.run(&goal).exits(0);
}

#[test]
fn a_cloud_that_an_administrator_has_chosen_gets_its_keys() {
    if !host_has_mounts() {
        return;
    }
    let for_claude = r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}"#;
    for (worker, file, settings) in [
        ("claude", "claude-code/managed-settings.json", for_claude),
        ("claude", "claude-code/managed-settings.d/cloud.json", for_claude),
        ("codex", "codex/config.toml", "model_provider = 'amazon-bedrock'"),
        ("codex", "codex/managed_config.toml", "model_provider = 'amazon-bedrock'"),
    ] {
        let world = with_cli(worker, r#"echo "[$AWS_SECRET_ACCESS_KEY]" >../log/keys; exit 1"#);
        world.put(&format!("etc/{file}"), settings);
        let [unshare, mount] = ["unshare", "mount"].map(|name| which::which(name).unwrap());
        let script = format!(r#"{} -n --bind ../etc /etc; exec "$@""#, mount.display());
        let mut run = world.command(unshare);
        run.args(["--map-root-user", "--mount", "sh", "-ec", &script, "sh", env!("CARGO_BIN_EXE_ddc-goal")]);
        run.args(["run", "--no-sandbox", "--worker", worker]).args(GOAL);
        Output::of(run.env("AWS_SECRET_ACCESS_KEY", "aws"));
        assert_eq!(world.log("keys"), "[aws]\n", "{file}");
    }
}

#[test]
fn of_two_goals_with_an_expired_login_only_one_renews_it() {
    let opencodes = |refresh: &str, end: u64| json!({"a": {"refresh": refresh, "expires": end}, "unused": {"expires": 1}});
    let geminis = |refresh: &str, end: u64| json!({"refresh_token": refresh, "expiry_date": end});
    let logins: [fn(&str, u64) -> serde_json::Value; 2] = [opencodes, geminis];
    let clis = [
        ("opencode:a/m", OPENCODE_LOGIN, "$XDG_DATA_HOME/opencode/auth.json", OPENCODE_ENDS),
        (
            "gemini",
            "user/.gemini/oauth_creds.json",
            "$GEMINI_CLI_HOME/.gemini/oauth_creds.json",
            r#"echo '{"type":"result","status":"success"}'"#,
        ),
    ];
    for ((worker, users_file, copy, ending), login) in clis.into_iter().zip(logins) {
        let world = World::new();
        let (log, renewed) = (world.path("log"), login("new", 4_000_000_000_000));
        // Neither call ends before both have begun, so the lock must be released as soon as the login is renewed.
        let script = format!(
            r#"[ "$1" != --version ] || exit; touch f; cd {log:?}
            if grep -q old "{copy}"; then echo renewal >>renewals; sleep 1; echo '{renewed}' >"{copy}"; fi
            echo call >>calls; until [ "$(grep -c call calls)" = 2 ]; do sleep 0.05; done; {ending}"#
        );
        world.install(worker.split(':').next().unwrap(), &script);
        world.put(users_file, login("old", 1).to_string());
        world.put(
            "user/.gemini/settings.json",
            r#"{"security": {"auth": {"selectedType": "oauth-personal"}}}"#,
        );
        world.write("README", "Text").commit_all();
        let goal = [&["run"], &GOAL[..], &["--worktree", "--worker", worker]].concat();
        let runs = [world.start(&goal), world.start(&goal)];
        wait_until("both calls", || world.log("calls") == "call\ncall\n");
        runs.into_iter().for_each(|run| _ = Output::wait_for(run).exits(0));
        assert_eq!(world.log("renewals"), "renewal\n", "{worker}");
    }
}

#[test]
fn a_login_shell_does_not_bring_back_a_withheld_variable() {
    let script = format!(r#"bash -lc 'echo "[$GITHUB_TOKEN $NPM_TOKEN]"' >../log/seen; {OPENCODE_ENDS}"#);
    let world =
        with_cli("opencode", &script.replace("bash", &which::which("bash").unwrap().to_string_lossy()));
    world.configure("[runtimes.opencode]\npass_env = ['NPM_TOKEN']");
    world.put("user/.profile", "export GITHUB_TOKEN=withheld NPM_TOKEN=passed");
    let mut run = world.goal_command(&[&["run"], &GOAL[..], &["--worker", "opencode:a/m"]].concat());
    Output::of(run.env("GITHUB_TOKEN", "withheld").env("NPM_TOKEN", "passed")).exits(0);
    assert_eq!(world.log("seen"), "[ passed]\n");
}

#[test]
fn a_cli_gets_the_secrets_of_the_provider_that_it_is_set_up_with_and_no_others() {
    let vertex = r#"{"security": {"auth": {"selectedType": "vertex-ai"}}}"#;
    for (worker, file, settings, expected) in [
        ("gemini", ".gemini/settings.json", vertex, "google"),
        ("grok", ".grok/config.toml", "model.m.env_key = 'GATE_KEY'", "gate"),
        ("kimi", ".kimi-code/config.toml", "providers.p.api_key_env = 'GATE_KEY'", "gate"),
        ("vibe", ".vibe/config.d/a.toml", "providers = [{ api_key_env_var = 'GATE_KEY' }]", "gate"),
        ("opencode:gate/m", "none", "", "gate"),
        ("opencode:amazon-bedrock/m", "none", "", "aws"),
        ("copilot", "none", "", "github"),
        ("copilot", ".copilot/config.json", r#"{"loggedInUsers": [{}]}"#, ""),
    ] {
        let script = r#"echo "[$GATE_KEY$GATE_API_KEY$AWS_SECRET_ACCESS_KEY$GOOGLE_APPLICATION_CREDENTIALS$GH_TOKEN]" >../log/keys"#;
        let world = with_cli(
            worker.split(':').next().unwrap(),
            &format!("{script}; echo 'Invalid API key' >&2; exit 1"),
        );
        world.put(&format!("user/{file}"), settings);
        let mut run = world.goal_command(&[&["run"], &GOAL[..], &["--worker", worker]].concat());
        run.envs([("GATE_KEY", "gate"), ("GATE_API_KEY", "gate"), ("AWS_SECRET_ACCESS_KEY", "aws")]);
        run.envs([("GOOGLE_APPLICATION_CREDENTIALS", "google"), ("GH_TOKEN", "github")]);
        Output::of(&mut run);
        assert_eq!(world.log("keys"), format!("[{expected}]\n"), "{worker}");
    }
}

#[test]
fn qwens_key_goes_only_to_the_address_that_it_belongs_with() {
    let exported = [("OPENAI_BASE_URL", "own"), ("OPENAI_API_KEY", "own-key")];
    for (entry, variables, expected) in [
        (json!({"id": "m", "baseUrl": "other"}), &exported[..], "own own-key"),
        (
            json!({"id": "m", "baseUrl": "other", "envKey": "ROUTER_API_KEY"}),
            &[("ROUTER_API_KEY", "its-key")],
            "other its-key",
        ),
        (json!({}), &[("DASHSCOPE_API_KEY", "its-key"), exported[1]], "compatible-mode/v1 its-key"),
    ] {
        let world = with_cli(
            "qwen",
            r#"echo "$OPENAI_BASE_URL $OPENAI_API_KEY" >../log/sent; echo '{"type":"result"}'"#,
        );
        world.put("user/.qwen/settings.json", json!({"modelProviders": {"openai": [entry]}}).to_string());
        let mut run = world.goal_command(&[&["run"], &GOAL[..], &["--worker", "qwen:m"]].concat());
        crate::support::Output::of(run.envs(variables.iter().copied())).exits(0);
        assert!(world.log("sent").trim().ends_with(expected), "{}", world.log("sent"));
    }
}

#[test]
fn an_address_in_the_users_other_files_goes_with_the_key() {
    let gateway = r#"{"security": {"auth": {"baseUrl": "gateway"}}, "env": {"OPENAI_API_KEY": "key"}}"#;
    for (worker, file, settings) in [
        ("qwen", ".qwen/settings.json", gateway),
        ("qwen", ".env", "OPENAI_BASE_URL=gateway\nOPENAI_API_KEY=key\nOTHER=1"),
        ("gemini", ".env", "GOOGLE_GEMINI_BASE_URL=gateway\nGEMINI_API_KEY=key\nOTHER=1"),
    ] {
        let script = r#"echo "$OPENAI_BASE_URL$GOOGLE_GEMINI_BASE_URL$OTHER" >../log/sent; echo '{"type":"result","status":"success"}'"#;
        let world = with_cli(worker, script);
        world
            .put(&format!("user/{file}"), settings)
            .run(&[&GOAL[..], &["--worker", worker]].concat())
            .exits(0);
        assert_eq!(world.log("sent"), "gateway\n");
    }
}

#[test]
fn doctor_makes_a_call_only_when_asked_and_puts_it_on_the_record() {
    let world = World::new();
    world
        .role("utility", "costs 0.25; echo OK")
        .goal(&["doctor"])
        .exits(0)
        .prints("npm install -g @xai-official/grok");
    assert_eq!(world.calls("utility"), 0);
    world.goal(&["doctor", "--live"]).exits(0).prints(r#"bot answered "OK""#);
    assert_eq!(world.audit("cost --json").record()["measured_usd"], 0.25);
}

/// Installs an agent that answers `initialize`, opens a session and runs `turn` for a prompt. `doctor` sends only the first.
fn with_acp_agent(turn: &str) -> World {
    let world = World::new();
    let script = format!(
        r#"answer() {{ printf '{{"jsonrpc":"2.0","id":%s,%s}}\n' "$(printf %s "$line" | sed 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/')" "$1"; }}
        say() {{ echo '{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"s","update":{{"sessionUpdate":"agent_message_chunk","content":{{"type":"text","text":"'"$1"'"}}}}}}}}'; }}
        ask() {{
            echo '{{"jsonrpc":"2.0","id":"p","method":"session/request_permission","params":{{"sessionId":"s","toolCall":{{"toolCallId":"t","kind":"execute","title":"ls"}},"options":[{{"optionId":"yes","name":"y","kind":"allow_once"}},{{"optionId":"no","name":"n","kind":"reject_once"}}]}}}}'
            read -r decision; echo "$decision" >>{log}/decisions
        }}
        echo Starting up
        read -r line; answer '"result":{{"protocolVersion":1,"authMethods":[{{"id":"a","name":"Run agent login"}}],"agentInfo":{{"name":"script","version":"1.2"}}}}'
        read -r line || exit; answer '"result":{{"sessionId":"s"}}'
        read -r line; {turn}"#,
        log = world.path("log").display()
    );
    world.install("agent", &script);
    world.configure("[runtimes.new]\nkind = 'acp'\ncommand = ['agent']");
    world
}

#[test]
fn an_acp_agent_is_allowed_its_tools_only_where_it_has_a_workspace() {
    let world =
        with_acp_agent(r#"ask; touch f; say Wrote; say ' f.'; answer '"result":{"stopReason":"end_turn"}'"#);
    world.run(&[&GOAL[..], &["--worker", "new"]].concat()).exits(0);
    assert_eq!(world.order("case", &[]).record()["result"], "Wrote f.");
    world.goal(&["doctor", "--live", "new"]).exits(0).prints("script 1.2");
    let decisions = world.log("decisions");
    let [worker, utility] = Vec::from_iter(decisions.lines())[..] else { panic!("{decisions}") };
    assert!(worker.contains(r#""optionId":"yes""#) && utility.contains(r#""optionId":"no""#));
}

#[test]
fn an_acp_agent_that_goes_wrong_is_a_typed_failure() {
    for (turn, model, complaint) in [
        ("say Done.; echo it broke >&2; exit 3", "new", "exited with 3"),
        (r#"answer '"error":{"code":-32000,"message":"Sign in"}'; cat"#, "new", "no valid login or key"),
        (r#"answer '"error":{"code":-32000,"message":"Sign in"}'; cat"#, "new", "To log in: Run agent login"),
        (r#"say No.; answer '"result":{"stopReason":"refusal"}'"#, "new", "refused. No."),
        (r#"answer '"result":{"stopReason":"end_turn"}'"#, "new", "empty reply"),
        (r#"answer '"error":{"code":429,"message":"Slow down"}'; cat"#, "new", "rate-limited"),
        (r#"answer '"result":{"stopReason":"cancelled"}'"#, "new", "cancelled its turn"),
        ("", "new:other", "offers no choice of model"),
    ] {
        with_acp_agent(turn).goal(&["doctor", "--live", model]).exits(1).prints(complaint);
    }
}

#[test]
fn a_command_that_an_interrupt_cuts_short_is_on_the_record() {
    let world = with_acp_agent("ask; sleep 100");
    let run = world.start(&["run", "x", "--worker", "new"]);
    world.wait_for_log("decisions");
    signal(&run, rustix::process::Signal::INT);
    Output::wait_for(run).exits(130);
    world.audit(&format!("changes {}", world.latest_id())).prints("unfinished Bash: ls");
}

#[test]
fn a_worker_that_stops_at_its_own_limit_is_judged() {
    let world = with_acp_agent(r#"touch f; answer '"result":{"stopReason":"max_turn_requests"}'"#);
    assert_eq!(world.run(&[&GOAL[..], &["--worker", "new"]].concat()).exits(0).record()["rounds"], 1);
    let capped = world.run(&["x", "--worker", "new", "--check", "false", "--max-usd", "0.01"]).exits(3);
    assert_eq!(capped.fields("pause_reason rounds"), json!(["budget_exhausted", 1]));
}

#[test]
fn an_acp_agent_that_cannot_start_costs_nothing_and_fails_the_doctor() {
    let world = with_acp_agent("");
    world.install("agent", "exit 3");
    assert_eq!(
        world.run(&["x", "--worker", "new"]).exits(4).record()["usage"],
        json!({"calls": 3, "unpriced_calls": 3})
    );
    world.goal(&["doctor"]).exits(0);
    world.configure("[runtime]\nprovider = 'new'\n[runtimes.new]\nkind = 'acp'\ncommand = ['agent']");
    world.goal(&["doctor"]).exits(1).prints("FAIL runtime new");
}

#[test]
fn codexs_tool_calls_are_told_apart_by_their_ids() {
    let event = |kind, id, item| format!(r#"echo '{{"type":"item.{kind}","item":{{"id":"{id}",{item}}}}}'"#);
    let command = |status| format!(r#""type":"command_execution","command":"ls","status":"{status}""#);
    let search = |query| format!(r#""type":"web_search","query":"{query}""#);
    let script = [
        event("started", 1, search("")),
        event("completed", 1, search("q")),
        event("started", 2, command("in_progress")),
        event("started", 3, command("in_progress")),
        event("completed", 2, command("completed")),
        r#"[ "$1" != exec ] || touch f; echo '{"type":"turn.completed"}'"#.into(),
    ];
    let world = World::new();
    world.install("codex", &script.join("\n"));
    let run = world.run(&[&GOAL[..], &["--worker", "codex"]].concat()).exits(0);
    let statuses = Vec::from_iter(run.events("tool_call").iter().map(|call| call["status"].clone()));
    assert_eq!(statuses, ["ok", "ok", "unfinished"]);
}
