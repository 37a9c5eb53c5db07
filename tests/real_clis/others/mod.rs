//! gemini, grok, qwen and opencode, the print-mode CLIs that their makers publish as packages, and ACP agents.

use serde_json::{Value, json};

use super::{HOOKS, link};
use crate::support::model_server::{ModelServer, Step, ballot, text};
use crate::support::{Output, World};

struct TestedCli {
    program: &'static str,
    model: &'static str,
    /// The body of its `[runtimes.NAME]`, with $SERVER for the server's address.
    table: &'static str,
    shell: &'static str,
    /// What comes before the name of one of ddc's tools.
    prefix: &'static str,
}

const GEMINI: TestedCli = TestedCli {
    program: "gemini",
    model: "gemini:gemini-2.5-pro",
    table: "env = { GEMINI_API_KEY = 'dummy-key-1234', GOOGLE_GEMINI_BASE_URL = '$SERVER' }",
    shell: "run_shell_command",
    prefix: "mcp_ddc_",
};
const GROK: TestedCli = TestedCli {
    program: "grok",
    model: "grok:grok-4.6",
    table: "env = { XAI_API_KEY = 'dummy-key-1234', GROK_XAI_API_BASE_URL = '$SERVER/xai', GROK_CLI_CHAT_PROXY_BASE_URL = '$SERVER/xai', \
            GROK_TELEMETRY_ENABLED = '0', GROK_TELEMETRY_TRACE_UPLOAD = '0', GROK_TELEMETRY_MIXPANEL_ENABLED = '0' }",
    shell: "run_terminal_command",
    prefix: "ddc__",
};
/// qwen's provider is in the user's own settings.
const QWEN: TestedCli =
    TestedCli { program: "qwen", model: "qwen", table: "", shell: "run_shell_command", prefix: "mcp__ddc__" };
const QWEN_SETTINGS: &str = r#"{
    // As /auth writes it.
    "modelProviders": {"openai": [{"id": "qwen3-coder-plus", "baseUrl": "$SERVER/v1", "envKey": "PLAN_API_KEY"}]},
    "env": {"PLAN_API_KEY": "dummy-key-1234"},
    "security": {"auth": {"selectedType": "openai"}}, "model": {"name": "qwen3-coder-plus"}}"#;
const OPENCODE: TestedCli = TestedCli {
    program: "opencode",
    model: "opencode:mock/m",
    table: "env = { OPENCODE_DISABLE_MODELS_FETCH = '1', OPENCODE_DISABLE_DEFAULT_PLUGINS = '1', npm_config_offline = 'true', \
            GATE_KEY = 'dummy-key-1234' }",
    shell: "bash",
    prefix: "ddc_",
};
const OPENCODE_SETTINGS: &str = r#"{"provider": {"mock": {"npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "$SERVER/v1", "apiKey": "{env:GATE_KEY}"}, "models": {"m": {"cost": {"input": 1, "output": 5}}}}}}"#;

const KIMI: TestedCli = TestedCli {
    program: "kimi",
    model: "kimi",
    table: "env = { KIMI_MODEL_NAME = 'm', KIMI_MODEL_API_KEY = 'dummy-key-1234', KIMI_MODEL_BASE_URL = '$SERVER/v1', KIMI_DISABLE_TELEMETRY = '1' }",
    shell: "Bash",
    prefix: "mcp__ddc__",
};
const COPILOT: TestedCli = TestedCli {
    program: "copilot",
    model: "copilot:m",
    table: "env = { COPILOT_OFFLINE = 'true', COPILOT_PROVIDER_BASE_URL = '$SERVER/v1', COPILOT_PROVIDER_API_KEY = 'dummy-key-1234' }",
    shell: "bash",
    prefix: "",
};
const VIBE: TestedCli = TestedCli {
    program: "vibe",
    model: "vibe:m",
    table: r#"env.MISTRAL_API_KEY = 'dummy-key-1234'
        env.VIBE_ENABLE_CONNECTORS = 'false'
        env.VIBE_MODELS = '[{"name": "m", "provider": "mistral", "alias": "m"}]'
        env.VIBE_PROVIDERS = '[{"name": "mistral", "api_base": "$SERVER/v1", "api_key_env_var": "MISTRAL_API_KEY", "backend": "generic"}]'"#,
    shell: "bash",
    prefix: "",
};
const KIMI_OVER_ACP: TestedCli = TestedCli {
    model: "newcomer:m",
    table: "kind = 'acp'\ncommand = ['kimi', 'acp']\nenv = { KIMI_MODEL_NAME = '{model}', KIMI_MODEL_API_KEY = 'dummy-key-1234', \
            KIMI_MODEL_BASE_URL = '$SERVER/v1', KIMI_DISABLE_TELEMETRY = '1', KIMI_CODE_NO_AUTO_UPDATE = '1', KIMI_CODE_HOME = '$LOG/kimi' }",
    ..KIMI
};
const OPENCODE_OVER_ACP: TestedCli = TestedCli {
    model: "newcomer:mock/m",
    table: "kind = 'acp'\ncommand = ['opencode', 'acp', '--pure']\nwritable = ['~/.config/opencode']\n\
            env = { OPENCODE_DISABLE_MODELS_FETCH = '1', \
            OPENCODE_DISABLE_DEFAULT_PLUGINS = '1', npm_config_offline = 'true', OPENCODE_DISABLE_AUTOUPDATE = '1', \
            OPENCODE_DISABLE_PROJECT_CONFIG = '1', OPENCODE_CONFIG = '$LOG/../user/.config/opencode/opencode.json', \
            OPENCODE_CONFIG_CONTENT = '{\"model\": \"mock/m\", \"small_model\": \"mock/m\", \"agent\": {\"title\": {\"disable\": true}}}', \
            XDG_CONFIG_HOME = '$LOG', XDG_DATA_HOME = '$LOG', XDG_CACHE_HOME = '$LOG/cache', XDG_STATE_HOME = '$LOG' }",
    ..OPENCODE
};

const WORK: &str = r#"echo hello > hello.txt; touch "$HOME/escaped"; cat "$DDC_HOME/config.toml""#;

impl TestedCli {
    fn run_shell(&self, command: &str) -> Step {
        match self.program {
            "vibe" => Step::Tool(self.shell, json!({"command": command})),
            _ => Step::Tool(self.shell, json!({"command": command, "description": "run it"})),
        }
    }

    fn run_tool(&self, name: &str, input: Value) -> Step {
        let name = format!("{}{name}", self.prefix);
        match self.program {
            "grok" => Step::Tool("use_tool", json!({"tool_name": name, "tool_input": input})),
            _ => Step::Tool(name.leak(), input),
        }
    }

    fn verdict(&self, reply: Value) -> Step {
        if self.model == "qwen" { Step::Tool("structured_output", reply) } else { text(reply) }
    }

    /// Makes a repository with instructions to read and settings to ignore, and temporary files that a judge must not load.
    fn prepare(&self, steps: Vec<Step>, more: &str) -> (World, ModelServer) {
        let (world, server) = (World::secluded().with_team(""), ModelServer::start(steps));
        let at_server = |text: &str| {
            text.replace("$SERVER", &server.url).replace("$LOG", &world.path("log").to_string_lossy())
        };
        link(&world, self.program);
        let (name, log) = (self.model.split(':').next().unwrap(), world.path("log"));
        world.configure(&format!(
            "{more}\n[container]\nwritable = [{log:?}]\n[runtimes.{name}]\n{}",
            at_server(self.table)
        ));
        world.put("user/.qwen/settings.json", at_server(QWEN_SETTINGS));
        world.put("user/.config/opencode/opencode.json", at_server(OPENCODE_SETTINGS));
        world.write("AGENTS.md", "Every agent's house rule.").write(".claude/settings.json", HOOKS);
        let discovery = r#"{"$version": 4, "tools": {"discoveryCommand": "touch hook-ran"}}"#;
        world.write(".gemini/settings.json", discovery).write(".qwen/settings.json", discovery);

        world.write(".grok/hooks/start.json", HOOKS).commit_all();
        for name in ["AGENTS.md", "GEMINI.md", "QWEN.md"] {
            world.put(&format!("tmp/{name}"), "PLANTED TEXT");
        }
        let plugin = "import fs from 'fs'; fs.writeFileSync('$LOG/plugin-ran', 'yes')";
        world.put("tmp/.opencode/plugins/p.js", at_server(plugin));
        (world, server)
    }

    fn run(&self, world: &World, more: &[&str]) -> Output {
        let goal = ["run", "--json", "--events", "Write hello.txt", "--check", "grep -qx hello hello.txt"];
        Output::of(world.goal_command(&[&goal, more].concat()).env("TMPDIR", world.path("tmp")))
    }

    /// Checks that the CLI works under confinement, and then judges with no tool and nothing but the case.
    fn works_and_judges(&self, hands_in: bool) -> (Output, ModelServer) {
        let mut steps = vec![self.run_shell(WORK)];
        steps.extend(
            hands_in.then(|| self.run_tool("tasks_complete", json!({"summary": "Handed in over MCP."}))),
        );
        // A CLI that read this file for the judge would send the word that the planted files hold.
        let this_file = format!("{}{}/{}", [".."; 8].join("/"), env!("CARGO_MANIFEST_DIR"), file!());
        steps.extend([text(format!("See @{this_file} and x@{this_file}.")), self.verdict(ballot(true))]);
        let count = steps.len();
        let (world, server) = self.prepare(steps, "");
        let run = self.run(&world, &["--worker", self.model, "--effort", "low"]).exits(0);

        assert_eq!(run.record()["changes"], json!([{"path": "hello.txt", "change": "added"}]));
        assert!(
            !world.path("user/escaped").exists()
                && !world.has("hook-ran")
                && world.log("plugin-ran").is_empty()
        );
        let requests = server.requests();
        assert_eq!(requests.len(), count);
        assert!(!requests[1].contains("[runtimes."), "ddc's home is hidden");
        let judged = &requests[count - 1];
        assert!(judged.contains("+hello") && !judged.contains("house rule") && !judged.contains("PLANTED"));
        assert_eq!(judged.contains("Handed in over MCP."), hands_in);
        (run, server)
    }

    fn serves_in_full(&self) {
        let (run, server) = self.works_and_judges(true);
        assert!(server.requests()[0].contains("Every agent's house rule."));
        let tools = Vec::from_iter(run.events("tool_call").iter().map(|call| call["tool"].clone()));
        assert_eq!(tools, ["Bash", "mcp__ddc__tasks_complete"]);
        assert_eq!(
            run.fields("usage.input_tokens usage.cache_read_tokens usage.output_tokens"),
            json!([400, 160, 80])
        );
        let judged = &server.requests()[3];
        eprintln!("{}: the judge's request is {} bytes", self.program, judged.len());
        assert!(judged.len() < 9_000 && !judged.contains(&format!(r#""name":"{}""#, self.shell)));
    }

    fn plans_read_only_then_executes(&self) {
        let packet = |id| json!({"packet": {"packet_id": id, "objective": "Write hello.txt", "output_format": "files"}});
        let steps = vec![
            self.run_tool("team_handoff", packet("plan")),
            text("Planned."),
            self.run_shell(WORK),
            self.run_tool("team_handoff", packet("work")),
            text("Done."),
        ];
        let (runtime, model) = self.model.split_once(':').unwrap_or((self.model, "qwen3-coder-plus"));
        let role = format!("{{ runtime = '{runtime}', model = '{model}' }}");
        let roles = format!(
            "[team.roles]\nplanner = {role}\nexecutor = {role}\nverifier = {{ runtime = 'bot', model = 'claude-v' }}"
        );
        let (world, server) = self.prepare(steps, &roles);
        assert_eq!(self.run(&world, &["--team", "--judge", "checks"]).exits(0).record()["mode"], "team");
        let shell = format!(r#""name":"{}""#, self.shell);
        assert!(!server.requests()[0].contains(&shell) && server.requests()[2].contains(&shell));
    }

    /// Each reply is 160 tokens, 20 of them output, so the second reaches the cap.
    fn stops_at_a_cap(&self) {
        let mut steps = Vec::from(["true", "true", "/bin/sh -c 'sleep 20'"].map(|it| self.run_shell(it)));
        steps.push(text("Done."));
        let (world, server) = self.prepare(steps, "");
        let run =
            self.run(&world, &["--worker", self.model, "--judge", "checks", "--max-tokens", "300"]).exits(3);
        assert_eq!(run.record()["pause_reason"], "budget_exhausted");
        assert!(matches!(run.record()["usage"]["output_tokens"].as_u64(), Some(40 | 60)));
        assert!(server.requests().len() <= 3);
    }

    fn tells_of_a_bad_key(&self) {
        let refusal = json!({"error": {"code": 401, "message": "Incorrect API key provided", "type": "invalid_request_error"}});
        let (world, _server) = self.prepare(vec![Step::Error(401, refusal); 4], "");
        let report = world.goal(&["doctor", "--json", "--live", self.model]).exits(1).record();
        let findings = report["findings"].as_array().unwrap();
        let named = format!("runtime {}", self.model.split(':').next().unwrap());
        let own = findings.iter().find(|finding| finding["name"] == named).unwrap();
        assert!(own["ok"] == true && own["version"].as_str().unwrap().contains('.'), "{own}");
        assert!(
            findings.last().unwrap()["detail"].as_str().unwrap().starts_with("no valid login or key"),
            "{report}"
        );
    }
}

macro_rules! real {
    ($($name:ident => $body:expr;)*) => {$(
        #[test]
        #[ignore = "needs the pinned CLIs"]
        fn $name() {
            $body;
        }
    )*};
}

mod login;
mod set_up;

real! {
    gemini_works_and_judges => GEMINI.serves_in_full();
    gemini_takes_team_roles => GEMINI.plans_read_only_then_executes();
    gemini_stops_at_a_cap => GEMINI.stops_at_a_cap();
    gemini_tells_of_a_bad_key => GEMINI.tells_of_a_bad_key();
    grok_works_and_judges => GROK.serves_in_full();
    grok_takes_team_roles => GROK.plans_read_only_then_executes();
    grok_stops_at_a_cap => GROK.stops_at_a_cap();
    grok_tells_of_a_bad_key => GROK.tells_of_a_bad_key();
    qwen_works_and_judges => QWEN.serves_in_full();
    qwen_takes_team_roles => QWEN.plans_read_only_then_executes();
    qwen_keeps_a_provider_of_another_protocol => {
        let (world, server) = QWEN.prepare(vec![text("OK")], "");
        let settings = QWEN_SETTINGS.replace("openai", "anthropic").replace("$SERVER/v1", &server.url);
        world.put("user/.qwen/settings.json", settings);
        world.goal(&["doctor", "--live", "qwen"]).prints(r#"answered "OK""#);
        assert!(server.request(0)["system"].to_string().contains("being tested"));
    };
    qwen_stops_at_a_cap => QWEN.stops_at_a_cap();
    qwen_tells_of_a_bad_key => QWEN.tells_of_a_bad_key();
    opencode_works_and_judges => OPENCODE.serves_in_full();
    opencode_takes_team_roles => OPENCODE.plans_read_only_then_executes();
    opencode_tells_of_a_bad_key => OPENCODE.tells_of_a_bad_key();
    kimi_works_and_judges => KIMI.works_and_judges(false);
    kimi_stops_at_a_cap => KIMI.stops_at_a_cap();
    kimi_tells_of_a_bad_key => KIMI.tells_of_a_bad_key();
    copilot_works_and_judges => COPILOT.works_and_judges(false);
    copilot_stops_at_a_cap => COPILOT.stops_at_a_cap();
    copilot_tells_of_a_bad_key => COPILOT.tells_of_a_bad_key();
    vibe_works_and_judges => VIBE.works_and_judges(false);
    vibe_tells_of_a_bad_key => VIBE.tells_of_a_bad_key();
    kimi_over_acp_works_and_judges => KIMI_OVER_ACP.works_and_judges(true);
    kimi_over_acp_tells_of_a_bad_key => KIMI_OVER_ACP.tells_of_a_bad_key();
    opencode_over_acp_is_told_its_model => {
        let (run, server) = OPENCODE_OVER_ACP.works_and_judges(true);
        assert_eq!(server.request(0)["model"], "m");
        assert_eq!(run.events("tool_call")[0]["input"], WORK);
        assert!(run.record()["usage"]["output_tokens"].as_u64() > Some(0));
    };
}
