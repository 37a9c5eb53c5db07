//! The CLIs that are run in their print mode.

use ddc_config::RuntimeKind;
use ddc_core::model::Effort;

use super::{BuiltIn, State, cli, families, state};
use crate::print_mode::{Pick, PrintMode, ToolPick, copilot, kimi, vibe};

const PLAIN: PrintMode = PrintMode {
    args: &[],
    worker_args: &[],
    judge_args: &[],
    prompt_flags: None,
    model_variable: None,
    reply: None,
    complaint: None,
    tool: None,
    usage: None,
    take_keys: |_| {},
    add_set_up: |_, _, _| Ok(()),
};

pub const KIMI: BuiltIn = BuiltIn {
    aliases: &["kimi-code"],
    family: Some(&families::MOONSHOT),
    is_open: true,
    env: &[
        ("KIMI_CODE_NO_AUTO_UPDATE", "1"),
        // Left alone, it waits for weeks for a server that the model has left running.
        ("KIMI_CODE_BACKGROUND_PRINT_WAIT_CEILING_S", "600"),
    ],
    // It would trust the repository's settings.
    markers: &["KIMI_CODE_TRUST_WORKSPACE"],
    states: &[State {
        shared: &["credentials", "oauth"],
        set_up: &["*.md", "skills", "agents", "plugins"],
        private: &["config.toml", "mcp.json"],
        ..state("KIMI_CODE_HOME", ".kimi-code")
    }],
    print_mode: Some(PrintMode {
        args: &["-p", "--stdin", "--output-format=stream-json"],
        judge_args: &[
            "--agent-file",
            "{file}---\nname: judge\ndescription: Has no tools\ntools: []\n---\nReply as you are asked.",
        ],
        reply: Some(Pick { when: &[("/role", "assistant")], at: "/content" }),
        take_keys: kimi::take_keys,
        add_set_up: kimi::add_set_up,
        ..PLAIN
    }),
    ..cli("kimi", RuntimeKind::Kimi, "npm install -g @moonshot-ai/kimi-code")
};

pub const COPILOT: BuiltIn = BuiltIn {
    aliases: &["github-copilot"],
    is_open: true,
    env: &[("COPILOT_AUTO_UPDATE", "false")],
    secrets: &["COPILOT_*"],
    // They would have it run the repository's hooks and extensions.
    markers: &[
        "COPILOT_ALLOW_ALL",
        "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS",
        "GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS",
        "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP",
    ],
    states: &[
        State {
            read: &["providers.json"],
            set_up: &["*.md", "instructions", "skills", "agents"],
            private: &["config.json", "providers.json", "mcp-config.json"],
            ..state("COPILOT_HOME", ".copilot")
        },
        // It unpacks its program here, which no other call may then run.
        state("COPILOT_PKG_CACHE_HOME", ".cache/copilot"),
    ],
    print_mode: Some(PrintMode {
        args: &["--no-ask-user", "--output-format=json"],
        worker_args: &["--allow-all-tools", "--allow-all-paths", "--allow-all-urls"],
        judge_args: &["--available-tools=none", "--no-custom-instructions", "--disable-builtin-mcps"],
        reply: Some(Pick { when: &[("/type", "assistant.message")], at: "/data/content" }),
        complaint: Some(Pick { when: &[("/type", "session.error")], at: "/data/message" }),
        take_keys: copilot::take_keys,
        add_set_up: copilot::add_set_up,
        ..PLAIN
    }),
    ..cli("copilot", RuntimeKind::Copilot, "npm install -g @github/copilot")
};

pub const VIBE: BuiltIn = BuiltIn {
    aliases: &["mistral-vibe"],
    family: Some(&families::MISTRAL),
    is_open: true,
    model_args: &[],
    env: &[
        ("VIBE_ENABLE_TELEMETRY", "false"),
        ("VIBE_ENABLE_UPDATE_CHECKS", "false"),
        ("VIBE_ENABLE_AUTO_UPDATE", "false"),
    ],
    states: &[State {
        tokens: &["oidc_tokens.json"],
        read: &[".env", "config.d", "auth_mechanism.json"],
        set_up: &["*.md", "skills", "skills.toml", "agents", "prompts", "tools", "plugins"],
        private: &[".env", "oidc_tokens.sealed.json", "mcp_oauth_tokens.json"],
        ..state("VIBE_HOME", ".vibe")
    }],
    print_mode: Some(PrintMode {
        args: &["-p", "--output=streaming"],
        judge_args: &["--disabled-tools=*"],
        model_variable: Some("VIBE_ACTIVE_MODEL"),
        reply: Some(Pick { when: &[("/type", "message"), ("/role", "assistant")], at: "/content" }),
        tool: Some(ToolPick {
            name: Pick { when: &[("/type", "effect")], at: "/detail/toolName" },
            input: "/detail/input",
            output: &["/state/outputText"],
            state: ("/state/status", "completed", "failed"),
        }),
        take_keys: vibe::take_keys,
        add_set_up: vibe::add_set_up,
        ..PLAIN
    }),
    ..cli("vibe", RuntimeKind::Vibe, "pipx install mistral-vibe")
};

pub const CURSOR: BuiltIn = BuiltIn {
    aliases: &["cursor-agent"],
    program: "cursor-agent",
    is_open: true,
    secrets: &["CURSOR_API_KEY"],
    print_mode: Some(PrintMode {
        args: &["--output-format", "json"],
        worker_args: &["--force"],
        prompt_flags: Some(&["-p"]),
        reply: Some(Pick { when: &[], at: "/result" }),
        complaint: Some(Pick { when: &[("/is_error", "true")], at: "/result" }),
        ..PLAIN
    }),
    ..cli("cursor", RuntimeKind::Cursor, "Cursor's installer")
};

pub const ANTIGRAVITY: BuiltIn = BuiltIn {
    aliases: &["agy"],
    program: "agy",
    family: Some(&families::GOOGLE),
    is_open: true,
    effort_args: &["--effort", "{}"],
    highest_effort: Some(Effort::High),
    secrets: &["ANTIGRAVITY_API_KEY"],
    print_mode: Some(PrintMode {
        args: &["--print-timeout", "{seconds}s", "--output-format", "stream-json"],
        worker_args: &["--dangerously-skip-permissions"],
        judge_args: &["--sandbox"],
        prompt_flags: Some(&["-p"]),
        reply: Some(Pick { when: &[("/result/status", "SUCCESS")], at: "/result/response" }),
        complaint: Some(Pick { when: &[("/result/status", "!SUCCESS")], at: "/result" }),
        tool: Some(ToolPick {
            name: Pick { when: &[("/step_update/step_type", "tool")], at: "/step_update/tool_name" },
            input: "/step_update/tool_info/parameters",
            output: &["/step_update/tool_info/result", "/step_update/tool_info/error"],
            state: ("/step_update/state", "DONE", "ERROR"),
        }),
        usage: Some([
            "/result/usage/input_tokens",
            "/result/usage/output_tokens",
            "/result/usage/cache_read_tokens",
        ]),
        ..PLAIN
    }),
    ..cli("antigravity", RuntimeKind::Antigravity, "Google's installer")
};

pub const KIRO: BuiltIn = BuiltIn {
    aliases: &["kiro-cli", "amazon-q"],
    program: "kiro-cli",
    model_args: &[],
    secrets: &["KIRO_API_KEY"],
    print_mode: Some(PrintMode {
        args: &["chat", "--no-interactive"],
        worker_args: &["--trust-all-tools"],
        prompt_flags: Some(&[]),
        ..PLAIN
    }),
    ..cli("kiro", RuntimeKind::Kiro, "Kiro's installer")
};
