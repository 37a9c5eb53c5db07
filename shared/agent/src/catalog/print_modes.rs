//! The CLIs that are run in their print mode.

use ddc_config::RuntimeKind;
use ddc_core::model::Effort;

use super::families;
use super::spec::{CliSpec, PrintMode, TextSelector, ToolCallSelector};
use super::state_folder::StateFolderSpec;

const PLAIN: PrintMode = PrintMode {
    args: &[],
    worker_args: &[],
    judge_args: &[],
    prompt_flags: None,
    model_variable: None,
    reply: None,
    error: None,
    tool: None,
    usage: None,
};

pub const KIMI: CliSpec = CliSpec {
    aliases: &["kimi-code"],
    family: Some(&families::MOONSHOT),
    serves_other_families: true,
    env: &[
        ("KIMI_CODE_NO_AUTO_UPDATE", "1"),
        // By default kimi waits for weeks for a server that the model has left running.
        ("KIMI_CODE_BACKGROUND_PRINT_WAIT_CEILING_S", "600"),
    ],
    // This variable would have kimi trust the repository's settings.
    removed_variables: &["KIMI_CODE_TRUST_WORKSPACE"],
    states: &[StateFolderSpec {
        shared: &["credentials", "oauth"],
        set_up: &["*.md", "skills", "agents", "plugins"],
        private: &["config.toml", "mcp.json"],
        ..StateFolderSpec::new("KIMI_CODE_HOME", ".kimi-code")
    }],
    print_mode: Some(PrintMode {
        args: &["-p", "--stdin", "--output-format=stream-json"],
        judge_args: &[
            "--agent-file",
            "{file}---\nname: judge\ndescription: Has no tools\ntools: []\n---\nReply as you are asked.",
        ],
        reply: Some(TextSelector { when: &[("/role", "assistant")], at: "/content" }),
        ..PLAIN
    }),
    ..CliSpec::new("kimi", RuntimeKind::Kimi, "npm install -g @moonshot-ai/kimi-code")
};

pub const COPILOT: CliSpec = CliSpec {
    aliases: &["github-copilot"],
    serves_other_families: true,
    env: &[("COPILOT_AUTO_UPDATE", "false")],
    secrets: &["COPILOT_*"],
    // These variables would have copilot run the repository's hooks and extensions.
    removed_variables: &[
        "COPILOT_ALLOW_ALL",
        "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS",
        "GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS",
        "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP",
    ],
    states: &[
        StateFolderSpec {
            read: &["providers.json"],
            set_up: &["*.md", "instructions", "skills", "agents"],
            private: &["config.json", "providers.json", "mcp-config.json"],
            ..StateFolderSpec::new("COPILOT_HOME", ".copilot")
        },
        // copilot unpacks its program here. Each call gets its own folder, so that none runs what another has written.
        StateFolderSpec::new("COPILOT_PKG_CACHE_HOME", ".cache/copilot"),
    ],
    print_mode: Some(PrintMode {
        args: &["--no-ask-user", "--output-format=json"],
        worker_args: &["--allow-all-tools", "--allow-all-paths", "--allow-all-urls"],
        judge_args: &["--available-tools=none", "--no-custom-instructions", "--disable-builtin-mcps"],
        reply: Some(TextSelector { when: &[("/type", "assistant.message")], at: "/data/content" }),
        error: Some(TextSelector { when: &[("/type", "session.error")], at: "/data/message" }),
        ..PLAIN
    }),
    ..CliSpec::new("copilot", RuntimeKind::Copilot, "npm install -g @github/copilot")
};

pub const VIBE: CliSpec = CliSpec {
    aliases: &["mistral-vibe"],
    family: Some(&families::MISTRAL),
    serves_other_families: true,
    model_args: &[],
    env: &[
        ("VIBE_ENABLE_TELEMETRY", "false"),
        ("VIBE_ENABLE_UPDATE_CHECKS", "false"),
        ("VIBE_ENABLE_AUTO_UPDATE", "false"),
    ],
    states: &[StateFolderSpec {
        tokens: &["oidc_tokens.json"],
        read: &[".env", "config.d", "auth_mechanism.json"],
        set_up: &["*.md", "skills", "skills.toml", "agents", "prompts", "tools", "plugins"],
        private: &[".env", "oidc_tokens.sealed.json", "mcp_oauth_tokens.json"],
        ..StateFolderSpec::new("VIBE_HOME", ".vibe")
    }],
    print_mode: Some(PrintMode {
        args: &["-p", "--output=streaming"],
        judge_args: &["--disabled-tools=*"],
        model_variable: Some("VIBE_ACTIVE_MODEL"),
        reply: Some(TextSelector { when: &[("/type", "message"), ("/role", "assistant")], at: "/content" }),
        tool: Some(ToolCallSelector {
            name: TextSelector { when: &[("/type", "effect")], at: "/detail/toolName" },
            input: "/detail/input",
            output: &["/state/outputText"],
            state: ("/state/status", "completed", "failed"),
        }),
        ..PLAIN
    }),
    ..CliSpec::new("vibe", RuntimeKind::Vibe, "pipx install mistral-vibe")
};

pub const CURSOR: CliSpec = CliSpec {
    aliases: &["cursor-agent"],
    program: "cursor-agent",
    serves_other_families: true,
    secrets: &["CURSOR_API_KEY"],
    print_mode: Some(PrintMode {
        args: &["--output-format", "json"],
        worker_args: &["--force"],
        prompt_flags: Some(&["-p"]),
        reply: Some(TextSelector { when: &[], at: "/result" }),
        error: Some(TextSelector { when: &[("/is_error", "true")], at: "/result" }),
        ..PLAIN
    }),
    ..CliSpec::new("cursor", RuntimeKind::Cursor, "Cursor's installer")
};

pub const ANTIGRAVITY: CliSpec = CliSpec {
    aliases: &["agy"],
    program: "agy",
    family: Some(&families::GOOGLE),
    serves_other_families: true,
    effort_args: &["--effort", "{}"],
    highest_effort: Some(Effort::High),
    secrets: &["ANTIGRAVITY_API_KEY"],
    print_mode: Some(PrintMode {
        args: &["--print-timeout", "{seconds}s", "--output-format", "stream-json"],
        worker_args: &["--dangerously-skip-permissions"],
        judge_args: &["--sandbox"],
        prompt_flags: Some(&["-p"]),
        reply: Some(TextSelector { when: &[("/result/status", "SUCCESS")], at: "/result/response" }),
        error: Some(TextSelector { when: &[("/result/status", "!SUCCESS")], at: "/result" }),
        tool: Some(ToolCallSelector {
            name: TextSelector { when: &[("/step_update/step_type", "tool")], at: "/step_update/tool_name" },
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
    ..CliSpec::new("antigravity", RuntimeKind::Antigravity, "Google's installer")
};

pub const KIRO: CliSpec = CliSpec {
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
    ..CliSpec::new("kiro", RuntimeKind::Kiro, "Kiro's installer")
};
