//! What ddc knows about model families and about the agent CLIs that it has built in.

use ddc_core::model::Effort;
use ddc_core::settings::RuntimeKind;

pub struct Family {
    pub name: &'static str,
    /// How the ids and aliases of its models begin.
    pub prefixes: &'static [&'static str],
    /// The secret variables that belong to its vendor. A name that ends in `*` is a prefix.
    pub secrets: &'static [&'static str],
}

const ANTHROPIC: Family = Family {
    name: "anthropic",
    prefixes: &["claude", "opus", "sonnet", "haiku", "fable"],
    secrets: &["ANTHROPIC_*", "CLAUDE_CODE_*"],
};
const OPENAI: Family = Family {
    name: "openai",
    prefixes: &["gpt-", "o1", "o3", "o4", "codex"],
    secrets: &["OPENAI_*", "CODEX_*"],
};

const FAMILIES: &[Family] = &[
    ANTHROPIC,
    OPENAI,
    Family { name: "google", prefixes: &["gemini", "gemma"], secrets: &["GEMINI_API_KEY", "GOOGLE_API_KEY"] },
    Family { name: "xai", prefixes: &["grok"], secrets: &["XAI_API_KEY"] },
    Family { name: "qwen", prefixes: &["qwen"], secrets: &["DASHSCOPE_API_KEY"] },
    Family { name: "moonshot", prefixes: &["kimi"], secrets: &["KIMI_MODEL_API_KEY"] },
    Family {
        name: "mistral",
        prefixes: &["mistral", "codestral", "devstral", "magistral"],
        secrets: &["MISTRAL_API_KEY"],
    },
    Family { name: "deepseek", prefixes: &["deepseek"], secrets: &["DEEPSEEK_API_KEY"] },
    Family { name: "meta", prefixes: &["llama", "codellama", "meta-llama"], secrets: &[] },
    Family { name: "granite", prefixes: &["granite"], secrets: &[] },
    Family { name: "smollm", prefixes: &["smollm"], secrets: &[] },
];

pub struct BuiltIn {
    /// The runtime's name, and its program's.
    pub name: &'static str,
    pub kind: RuntimeKind,
    pub family: Family,
    /// `{}` stands for the effort.
    pub effort_args: &'static [&'static str],
    pub highest_effort: Effort,
    pub largest_window: u64,
    /// When the first variable is set, the CLI reaches its models through a cloud that needs these secrets.
    pub clouds: &'static [(&'static str, &'static str)],
    /// What the CLI sets for its own children, and what would confuse a fresh one started among them.
    pub markers: &'static [&'static str],
    pub state: State,
    pub install: &'static str,
}

/// Where a CLI keeps its own files.
pub struct State {
    /// The variable that moves the folder, and its usual place in the user's home.
    pub variable: &'static str,
    pub folder: &'static str,
    pub login: &'static str,
    /// What else it needs from there.
    pub read: &'static [&'static str],
    /// On macOS its login is in the keychain, under the folder's path, so the folder cannot be moved.
    pub uses_keychain: bool,
}

/// In the order in which they are looked for when the settings name no worker.
pub const BUILT_IN: &[BuiltIn] = &[
    BuiltIn {
        name: "claude",
        kind: RuntimeKind::Claude,
        family: ANTHROPIC,
        effort_args: &["--effort", "{}"],
        highest_effort: Effort::Max,
        largest_window: 1_000_000,
        clouds: &[
            ("CLAUDE_CODE_USE_BEDROCK", "AWS_*"),
            ("CLAUDE_CODE_USE_VERTEX", "GOOGLE_APPLICATION_CREDENTIALS"),
        ],
        markers: &["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_ID"],
        state: State {
            variable: "CLAUDE_CONFIG_DIR",
            folder: ".claude",
            login: ".credentials.json",
            read: &["../.claude.json", ".claude.json", "settings.json", "CLAUDE.md", "rules"],
            uses_keychain: true,
        },
        install: "npm install -g @anthropic-ai/claude-code",
    },
    BuiltIn {
        name: "codex",
        kind: RuntimeKind::Codex,
        family: OPENAI,
        effort_args: &["-c", "model_reasoning_effort=\"{}\""],
        highest_effort: Effort::XHigh,
        largest_window: 500_000,
        clouds: &[],
        markers: &["CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID"],
        state: State {
            variable: "CODEX_HOME",
            folder: ".codex",
            login: "auth.json",
            read: &["AGENTS.md", "rules"],
            uses_keychain: false,
        },
        install: "npm install -g @openai/codex",
    },
];

/// The highest `reasoning_effort` that OpenAI-compatible servers agree on.
pub const HIGHEST_API_EFFORT: Effort = Effort::High;

pub fn family_of(model: &str) -> Option<&'static Family> {
    let id = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    FAMILIES.iter().find(|family| family.prefixes.iter().any(|prefix| id.starts_with(prefix)))
}

pub fn family_named(name: &str) -> Option<&'static Family> {
    FAMILIES.iter().find(|family| family.name == name)
}
