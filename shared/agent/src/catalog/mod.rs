//! What ddc knows about the agent CLIs that it has built in.

pub mod clouds;
mod families;
mod print_modes;

use ddc_config::RuntimeKind;
use ddc_core::model::Effort;

use crate::print_mode::PrintMode;

pub use families::{Family, family_named, family_of};

pub struct BuiltIn {
    /// The runtime's name, which is its kind's.
    pub name: &'static str,
    pub kind: RuntimeKind,
    pub aliases: &'static [&'static str],
    pub program: &'static str,
    /// Its vendor's.
    pub family: Option<&'static Family>,
    /// Whether it serves other families' models too.
    pub is_open: bool,
    /// `{}` stands for the model, and for the effort.
    pub model_args: &'static [&'static str],
    pub effort_args: &'static [&'static str],
    pub highest_effort: Option<Effort>,
    pub largest_window: Option<u64>,
    pub env: &'static [(&'static str, &'static str)],
    /// Its secret variables, besides its family's.
    pub secrets: &'static [&'static str],
    /// When the first variable is set, the CLI needs the second, although that looks like another vendor's.
    pub borrowed_secrets: &'static [(&'static str, &'static str)],
    /// What the CLI sets for its own children, and what would confuse a fresh one started among them.
    pub markers: &'static [&'static str],
    pub states: &'static [State],
    /// Set for a CLI that needs no code of its own.
    pub print_mode: Option<PrintMode>,
    pub install: &'static str,
}

/// A folder in which a CLI keeps its own files.
pub struct State {
    /// The variable that moves it, and that variable's usual value within the user's home.
    pub variable: &'static str,
    pub usual: &'static str,
    /// The folder's own name, if the variable names its parent.
    pub name: &'static str,
    /// The folders of its login and of the locks on that, which it shares with the user's own CLI.
    pub shared: &'static [&'static str],
    /// The logins of which it gets a copy, whose tokens are kept in sync with the user's.
    pub tokens: &'static [&'static str],
    /// The folder that exists while it renews those.
    pub token_lock: Option<&'static str>,
    /// What else it needs from there in every role. Files are copied, and folders linked.
    pub read: &'static [&'static str],
    /// The user's set-up, which is linked for a role with a workspace. `*` stands for the start of each name in a folder.
    pub set_up: &'static [&'static str],
    /// What holds keys, and is hidden from every child.
    pub private: &'static [&'static str],
}

const fn state(variable: &'static str, usual: &'static str) -> State {
    State {
        variable,
        usual,
        name: "",
        shared: &[],
        tokens: &[],
        token_lock: None,
        read: &[],
        set_up: &[],
        private: &[],
    }
}

const fn cli(name: &'static str, kind: RuntimeKind, install: &'static str) -> BuiltIn {
    BuiltIn {
        name,
        kind,
        aliases: &[],
        program: name,
        family: None,
        is_open: false,
        model_args: &["--model", "{}"],
        effort_args: &[],
        highest_effort: None,
        largest_window: None,
        env: &[],
        secrets: &[],
        borrowed_secrets: &[],
        markers: &[],
        states: &[],
        print_mode: None,
        install,
    }
}

/// In the order in which they are looked for when the settings name no worker.
pub const BUILT_IN: &[BuiltIn] = &[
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

const CLAUDE: BuiltIn = BuiltIn {
    family: Some(&families::ANTHROPIC),
    effort_args: &["--effort", "{}"],
    highest_effort: Some(Effort::Max),
    largest_window: Some(1_000_000),
    env: &[("DISABLE_AUTOUPDATER", "1")],
    markers: &["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_ID"],
    states: &[State {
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
        ..state("CLAUDE_CONFIG_DIR", ".claude")
    }],
    ..cli("claude", RuntimeKind::Claude, "npm install -g @anthropic-ai/claude-code")
};

const CODEX: BuiltIn = BuiltIn {
    family: Some(&families::OPENAI),
    effort_args: &["-c", "model_reasoning_effort=\"{}\""],
    highest_effort: Some(Effort::XHigh),
    largest_window: Some(500_000),
    markers: &["CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID"],
    states: &[State {
        read: &[".env"],
        set_up: &["*.md", "rules/*", "skills/*", "agents/*", "prompts", "hooks.json", "plugins/cache"],
        private: &["auth.json", "config.toml", ".env", ".credentials.json", "secrets", "shell_snapshots"],
        ..state("CODEX_HOME", ".codex")
    }],
    ..cli("codex", RuntimeKind::Codex, "npm install -g @openai/codex")
};

const GEMINI: BuiltIn = BuiltIn {
    aliases: &["gemini-cli"],
    family: Some(&families::GOOGLE),
    largest_window: Some(1_048_576),
    env: &[("GEMINI_CLI_NO_RELAUNCH", "true")],
    // The second would let a repository's settings run commands.
    markers: &["GEMINI_CLI", "GEMINI_CLI_TRUST_WORKSPACE"],
    states: &[State {
        name: ".gemini",
        tokens: &["oauth_creds.json"],
        read: &["google_accounts.json", "gemini-credentials.json"],
        set_up: &["*.md", "policies", "skills", "../.agents", "commands", "extensions"],
        private: &[".env", "settings.json", "gemini-credentials.json", "mcp-oauth-tokens.json"],
        ..state("GEMINI_CLI_HOME", "")
    }],
    ..cli("gemini", RuntimeKind::Gemini, "npm install -g @google/gemini-cli")
};

const GROK: BuiltIn = BuiltIn {
    aliases: &["grok-cli"],
    family: Some(&families::XAI),
    effort_args: &["--effort", "{}"],
    highest_effort: Some(Effort::XHigh),
    largest_window: Some(500_000),
    env: &[
        ("GROK_DISABLE_AUTOUPDATER", "1"),
        // Keeps the gate on, so that a repository's hooks and servers do not run.
        ("GROK_FOLDER_TRUST", "1"),
        ("GROK_ASK_USER_QUESTION", "0"),
        ("GROK_MANAGED_MCPS_ENABLED", "0"),
        // Left alone, it retries a server's error for ever and says nothing.
        ("GROK_MAX_RETRIES", "4"),
        // Side calls that its usage leaves out. The first sends the whole conversation again.
        ("GROK_TURN_SUMMARY", "0"),
        ("GROK_TITLE_REFRESH", "0"),
        ("GROK_SESSION_RECAP", "0"),
        ("GROK_MEMORY", "0"),
    ],
    secrets: &["GROK_DEPLOYMENT_KEY", "GROK_CODE_XAI_API_KEY", "GROK_AUTH"],
    states: &[State {
        read: &["bin", "managed_config.toml", "requirements.toml"],
        set_up: &["*.md", "rules", "skills", "commands", "agents/*", "personas", "plugins"],
        private: &["auth.json", "config.toml", "mcp_credentials.json"],
        ..state("GROK_HOME", ".grok")
    }],
    ..cli("grok", RuntimeKind::Grok, "npm install -g @xai-official/grok")
};

const QWEN: BuiltIn = BuiltIn {
    aliases: &["qwen-code"],
    family: Some(&families::QWEN),
    is_open: true,
    env: &[("QWEN_CODE_NO_RELAUNCH", "true"), ("QWEN_CODE_SUPPRESS_YOLO_WARNING", "1")],
    borrowed_secrets: &[("OPENAI_BASE_URL", "OPENAI_API_KEY")],
    states: &[State {
        tokens: &["subscription_credentials.json"],
        token_lock: Some("subscription_credentials.json.lock"),
        private: &[".env", "settings.json", "oauth_creds.json", "mcp-oauth-tokens.json"],
        ..state("QWEN_HOME", ".qwen")
    }],
    ..cli("qwen", RuntimeKind::Qwen, "npm install -g @qwen-code/qwen-code")
};

/// A later one goes before an earlier.
pub const OPENCODE_SETTINGS: &[&str] = &["config.json", "opencode.json", "opencode.jsonc"];
const OPENCODE: BuiltIn = BuiltIn {
    is_open: true,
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
        State {
            name: "opencode",
            read: OPENCODE_SETTINGS,
            set_up: &["*.md", "skill", "skills", "agent/*", "agents/*", "command", "commands"],
            private: OPENCODE_SETTINGS,
            ..state("XDG_CONFIG_HOME", ".config")
        },
        State {
            name: "opencode",
            tokens: &["auth.json", "mcp-auth.json"],
            ..state("XDG_DATA_HOME", ".local/share")
        },
        State { name: "opencode", read: &["models.json"], ..state("XDG_CACHE_HOME", ".cache") },
        State { name: "opencode", ..state("XDG_STATE_HOME", ".local/state") },
    ],
    ..cli("opencode", RuntimeKind::Opencode, "npm install -g opencode-ai")
};

/// The highest `reasoning_effort` that OpenAI-compatible servers agree on.
pub const HIGHEST_API_EFFORT: Effort = Effort::High;

impl BuiltIn {
    pub fn named(name: &str) -> Option<&'static Self> {
        BUILT_IN.iter().find(|cli| cli.name == name || cli.aliases.contains(&name))
    }

    pub fn serves(&self, family: &Family) -> bool {
        self.is_open || self.family.is_some_and(|own| own.name == family.name)
    }
}
