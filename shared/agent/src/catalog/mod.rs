//! What ddc knows about the agent CLIs that it has built in.

pub mod clouds;
mod families;
mod print_modes;
pub mod spec;
pub mod state_folder;

use ddc_config::RuntimeKind;
use ddc_core::model::Effort;

use spec::CliSpec;
use state_folder::StateFolderSpec;

pub use families::{family_named, family_of};

/// The built-in CLIs, in the order in which they are looked for when the settings name no worker.
pub const BUILT_IN: &[CliSpec] = &[
    CLAUDE,
    CODEX,
    GEMINI,
    GROK,
    QWEN,
    OPENCODE,
    print_modes::KIMI,
    print_modes::COPILOT,
    print_modes::VIBE,
    print_modes::CURSOR,
    print_modes::ANTIGRAVITY,
    print_modes::KIRO,
];

const CLAUDE: CliSpec = CliSpec {
    family: Some(&families::ANTHROPIC),
    effort_args: &["--effort", "{}"],
    highest_effort: Some(Effort::Max),
    largest_window: Some(1_000_000),
    env: &[("DISABLE_AUTOUPDATER", "1")],
    removed_variables: &[
        "CLAUDECODE",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_CODE_SESSION_ID",
    ],
    states: &[StateFolderSpec {
        read: &["../.claude.json", ".claude.json", "settings.json"],
        set_up: &[
            "*.md",
            "rules",
            "skills/*",
            "agents/*",
            "commands/*",
            "output-styles",
            "plugins/*.json",
            "plugins/cache",
            "plugins/marketplaces",
        ],
        private: &[".credentials.json", "../.claude.json", ".claude.json", "settings.json", "backups"],
        ..StateFolderSpec::new("CLAUDE_CONFIG_DIR", ".claude")
    }],
    ..CliSpec::new("claude", RuntimeKind::Claude, "npm install -g @anthropic-ai/claude-code")
};

const CODEX: CliSpec = CliSpec {
    family: Some(&families::OPENAI),
    effort_args: &["-c", "model_reasoning_effort=\"{}\""],
    highest_effort: Some(Effort::XHigh),
    largest_window: Some(500_000),
    removed_variables: &["CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID"],
    states: &[StateFolderSpec {
        read: &[".env"],
        set_up: &["*.md", "rules/*", "skills/*", "agents/*", "prompts", "hooks.json", "plugins/cache"],
        private: &["auth.json", "config.toml", ".env", ".credentials.json", "secrets", "shell_snapshots"],
        ..StateFolderSpec::new("CODEX_HOME", ".codex")
    }],
    ..CliSpec::new("codex", RuntimeKind::Codex, "npm install -g @openai/codex")
};

const GEMINI: CliSpec = CliSpec {
    aliases: &["gemini-cli"],
    family: Some(&families::GOOGLE),
    largest_window: Some(1_048_576),
    env: &[("GEMINI_CLI_NO_RELAUNCH", "true")],
    // The second variable would let a repository's settings run commands.
    removed_variables: &["GEMINI_CLI", "GEMINI_CLI_TRUST_WORKSPACE"],
    states: &[StateFolderSpec {
        name: ".gemini",
        tokens: &["oauth_creds.json"],
        read: &["google_accounts.json", "gemini-credentials.json"],
        set_up: &["*.md", "policies", "skills", "../.agents", "commands", "extensions"],
        private: &[".env", "settings.json", "gemini-credentials.json", "mcp-oauth-tokens.json"],
        ..StateFolderSpec::new("GEMINI_CLI_HOME", "")
    }],
    ..CliSpec::new("gemini", RuntimeKind::Gemini, "npm install -g @google/gemini-cli")
};

const GROK: CliSpec = CliSpec {
    aliases: &["grok-cli"],
    family: Some(&families::XAI),
    effort_args: &["--effort", "{}"],
    highest_effort: Some(Effort::XHigh),
    largest_window: Some(500_000),
    env: &[
        ("GROK_DISABLE_AUTOUPDATER", "1"),
        // This keeps the trust check on, so that a repository's hooks and servers do not run.
        ("GROK_FOLDER_TRUST", "1"),
        ("GROK_ASK_USER_QUESTION", "0"),
        ("GROK_MANAGED_MCPS_ENABLED", "0"),
        // By default grok retries a server's error for ever and prints nothing.
        ("GROK_MAX_RETRIES", "4"),
        // These turn off extra model calls that grok leaves out of its usage. The first sends the whole conversation
        // again.
        ("GROK_TURN_SUMMARY", "0"),
        ("GROK_TITLE_REFRESH", "0"),
        ("GROK_SESSION_RECAP", "0"),
        ("GROK_MEMORY", "0"),
    ],
    secrets: &["GROK_DEPLOYMENT_KEY", "GROK_CODE_XAI_API_KEY", "GROK_AUTH"],
    states: &[StateFolderSpec {
        read: &["bin", "managed_config.toml", "requirements.toml"],
        set_up: &["*.md", "rules", "skills", "commands", "agents/*", "personas", "plugins"],
        private: &["auth.json", "config.toml", "mcp_credentials.json"],
        ..StateFolderSpec::new("GROK_HOME", ".grok")
    }],
    ..CliSpec::new("grok", RuntimeKind::Grok, "npm install -g @xai-official/grok")
};

const QWEN: CliSpec = CliSpec {
    aliases: &["qwen-code"],
    family: Some(&families::QWEN),
    serves_other_families: true,
    env: &[("QWEN_CODE_NO_RELAUNCH", "true"), ("QWEN_CODE_SUPPRESS_YOLO_WARNING", "1")],
    conditional_secrets: &[("OPENAI_BASE_URL", "OPENAI_API_KEY")],
    states: &[StateFolderSpec {
        tokens: &["subscription_credentials.json"],
        token_lock: Some("subscription_credentials.json.lock"),
        private: &[".env", "settings.json", "oauth_creds.json", "mcp-oauth-tokens.json"],
        ..StateFolderSpec::new("QWEN_HOME", ".qwen")
    }],
    ..CliSpec::new("qwen", RuntimeKind::Qwen, "npm install -g @qwen-code/qwen-code")
};

/// The names of opencode's settings files. A later one overrides an earlier one.
pub const OPENCODE_SETTINGS: &[&str] = &["config.json", "opencode.json", "opencode.jsonc"];
const OPENCODE: CliSpec = CliSpec {
    serves_other_families: true,
    effort_args: &["--variant", "{}"],
    highest_effort: Some(Effort::High),
    env: &[
        ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
        // A repository's settings could send the key elsewhere.
        ("OPENCODE_DISABLE_PROJECT_CONFIG", "1"),
        ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
    ],
    secrets: &["OPENCODE_*"],
    states: &[
        StateFolderSpec {
            name: "opencode",
            read: OPENCODE_SETTINGS,
            set_up: &["*.md", "skill", "skills", "agent/*", "agents/*", "command", "commands"],
            private: OPENCODE_SETTINGS,
            ..StateFolderSpec::new("XDG_CONFIG_HOME", ".config")
        },
        StateFolderSpec {
            name: "opencode",
            tokens: &["auth.json", "mcp-auth.json"],
            ..StateFolderSpec::new("XDG_DATA_HOME", ".local/share")
        },
        StateFolderSpec {
            name: "opencode",
            read: &["models.json"],
            ..StateFolderSpec::new("XDG_CACHE_HOME", ".cache")
        },
        StateFolderSpec { name: "opencode", ..StateFolderSpec::new("XDG_STATE_HOME", ".local/state") },
    ],
    ..CliSpec::new("opencode", RuntimeKind::Opencode, "npm install -g opencode-ai")
};

/// The highest `reasoning_effort` that OpenAI-compatible servers agree on.
pub const HIGHEST_API_EFFORT: Effort = Effort::High;

pub fn cli_named(name: &str) -> Option<&'static CliSpec> {
    BUILT_IN.iter().find(|cli| cli.name == name || cli.aliases.contains(&name))
}
