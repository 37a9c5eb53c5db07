//! Model families: which models share their blind spots, and whose keys go with them.

pub struct Family {
    pub name: &'static str,
    /// How the ids and aliases of its models begin.
    pub prefixes: &'static [&'static str],
    /// The secret variables that belong to its vendor. A name that ends in `*` is a prefix.
    pub secrets: &'static [&'static str],
}

pub const ANTHROPIC: Family = Family {
    name: "anthropic",
    prefixes: &["claude", "opus", "sonnet", "haiku", "fable"],
    secrets: &["ANTHROPIC_*", "CLAUDE_CODE_*"],
};
pub const OPENAI: Family = Family {
    name: "openai",
    prefixes: &["gpt-", "o1", "o3", "o4", "codex"],
    secrets: &["OPENAI_*", "CODEX_*"],
};
pub const GOOGLE: Family = Family {
    name: "google",
    prefixes: &["gemini", "gemma"],
    secrets: &["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
};
pub const XAI: Family = Family { name: "xai", prefixes: &["grok"], secrets: &["XAI_API_KEY"] };
pub const QWEN: Family =
    Family { name: "qwen", prefixes: &["qwen"], secrets: &["DASHSCOPE_API_KEY", "BAILIAN_*"] };
pub const MOONSHOT: Family =
    Family { name: "moonshot", prefixes: &["kimi"], secrets: &["KIMI_MODEL_API_KEY"] };
pub const MISTRAL: Family = Family {
    name: "mistral",
    prefixes: &["mistral", "codestral", "devstral", "magistral"],
    secrets: &["MISTRAL_API_KEY"],
};

const FAMILIES: &[Family] = &[
    ANTHROPIC,
    OPENAI,
    GOOGLE,
    XAI,
    QWEN,
    MOONSHOT,
    MISTRAL,
    Family { name: "deepseek", prefixes: &["deepseek"], secrets: &["DEEPSEEK_API_KEY"] },
    Family { name: "meta", prefixes: &["llama", "codellama", "meta-llama"], secrets: &[] },
    Family { name: "granite", prefixes: &["granite"], secrets: &[] },
    Family { name: "smollm", prefixes: &["smollm"], secrets: &[] },
];

pub fn family_of(model: &str) -> Option<&'static Family> {
    let id = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    FAMILIES.iter().find(|family| family.prefixes.iter().any(|prefix| id.starts_with(prefix)))
}

pub fn family_named(name: &str) -> Option<&'static Family> {
    FAMILIES.iter().find(|family| family.name == name)
}
