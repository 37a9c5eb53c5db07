//! Model families. The models of one family tend to share their mistakes, and use the same vendor's keys.

pub struct ModelFamily {
    pub name: &'static str,
    /// How the ids and aliases of its models begin.
    pub prefixes: &'static [&'static str],
    /// The secret variables that belong to its vendor. A name that ends in `*` is a prefix.
    pub secrets: &'static [&'static str],
}

pub const ANTHROPIC: ModelFamily = ModelFamily {
    name: "anthropic",
    prefixes: &["claude", "opus", "sonnet", "haiku", "fable"],
    secrets: &["ANTHROPIC_*", "CLAUDE_CODE_*"],
};
pub const OPENAI: ModelFamily = ModelFamily {
    name: "openai",
    prefixes: &["gpt-", "o1", "o3", "o4", "codex"],
    secrets: &["OPENAI_*", "CODEX_*"],
};
pub const GOOGLE: ModelFamily = ModelFamily {
    name: "google",
    prefixes: &["gemini", "gemma"],
    secrets: &["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
};
pub const XAI: ModelFamily = ModelFamily { name: "xai", prefixes: &["grok"], secrets: &["XAI_API_KEY"] };
pub const QWEN: ModelFamily =
    ModelFamily { name: "qwen", prefixes: &["qwen"], secrets: &["DASHSCOPE_API_KEY", "BAILIAN_*"] };
pub const MOONSHOT: ModelFamily =
    ModelFamily { name: "moonshot", prefixes: &["kimi"], secrets: &["KIMI_MODEL_API_KEY"] };
pub const MISTRAL: ModelFamily = ModelFamily {
    name: "mistral",
    prefixes: &["mistral", "codestral", "devstral", "magistral"],
    secrets: &["MISTRAL_API_KEY"],
};

const FAMILIES: &[ModelFamily] = &[
    ANTHROPIC,
    OPENAI,
    GOOGLE,
    XAI,
    QWEN,
    MOONSHOT,
    MISTRAL,
    ModelFamily { name: "deepseek", prefixes: &["deepseek"], secrets: &["DEEPSEEK_API_KEY"] },
    ModelFamily { name: "meta", prefixes: &["llama", "codellama", "meta-llama"], secrets: &[] },
    ModelFamily { name: "granite", prefixes: &["granite"], secrets: &[] },
    ModelFamily { name: "smollm", prefixes: &["smollm"], secrets: &[] },
];

pub fn family_of(model: &str) -> Option<&'static ModelFamily> {
    let id = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    FAMILIES.iter().find(|family| family.prefixes.iter().any(|prefix| id.starts_with(prefix)))
}

pub fn family_named(name: &str) -> Option<&'static ModelFamily> {
    FAMILIES.iter().find(|family| family.name == name)
}
