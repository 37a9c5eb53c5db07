//! The types of the lines in the `stream-json` output.

use std::collections::BTreeMap;

use ddc_core::failure::FailureKind;
use ddc_core::usage::Usage;
use serde::Deserialize;
use serde_json::Value;

use crate::reported_usage::is_credible_cost;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StreamJsonEvent {
    Assistant {
        message: StreamJsonMessage,
        error: Option<String>,
        parent_tool_use_id: Option<String>,
    },
    User {
        message: StreamJsonMessage,
        #[serde(default)]
        tool_result_meta: Vec<Value>,
    },
    System {
        subtype: String,
        tool_use_id: Option<String>,
        error: Option<String>,
    },
    RateLimitEvent {
        rate_limit_info: RateLimit,
    },
    StreamEvent {
        event: Value,
    },
    Result(StreamJsonResult),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StreamJsonMessage {
    pub id: String,
    pub model: Option<String>,
    pub content: Vec<MessageBlock>,
    pub usage: StreamJsonTokens,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum MessageBlock {
    Text {
        text: String,
    },
    ToolUse {
        #[serde(default)]
        id: String,
        name: String,
        #[serde(default)]
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        #[serde(default)]
        content: Value,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimit {
    pub status: String,
    pub resets_at: Option<i64>,
    /// During paid overage the plan's limit is reported as `rejected`, although calls go through.
    #[serde(default)]
    pub is_using_overage: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StreamJsonResult {
    pub subtype: String,
    /// This is the only sign of an API failure, whose subtype is `success`.
    pub is_error: bool,
    pub terminal_reason: Option<String>,
    pub result: Option<String>,
    pub errors: Vec<String>,
    pub error: Value,
    #[serde(alias = "structured_result")]
    pub structured_output: Option<Value>,
    total_cost_usd: Option<f64>,
    pub usage: StreamJsonTokens,
    #[serde(rename = "modelUsage")]
    session_usage: BTreeMap<String, StreamJsonTokens>,
    model_usage_since_last_result: BTreeMap<String, StreamJsonTokens>,
}

#[derive(Default, Clone, Copy, Deserialize)]
pub struct StreamJsonTokens {
    #[serde(alias = "inputTokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    output_tokens: Option<u64>,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(rename = "costUSD")]
    cost_usd: Option<f64>,
}

impl From<StreamJsonTokens> for Usage {
    fn from(tokens: StreamJsonTokens) -> Self {
        Self {
            input_tokens: tokens.input_tokens,
            output_tokens: tokens.output_tokens,
            cache_read_tokens: tokens.cache_read_input_tokens,
            cache_write_tokens: tokens.cache_creation_input_tokens,
            cost_usd: tokens.cost_usd,
        }
    }
}

impl StreamJsonResult {
    /// The run's usage. The figures by model are preferred, since only they count extra calls and the reply that broke
    /// a budget.
    pub fn spent(&self) -> Usage {
        let sum = |by_model: &BTreeMap<String, StreamJsonTokens>| {
            by_model.values().map(|&tokens| tokens.into()).reduce(|a, b| a + b)
        };
        let by_model = sum(&self.model_usage_since_last_result).or(sum(&self.session_usage));
        let usage: Usage = by_model.unwrap_or(self.usage.into());
        Usage { cost_usd: usage.cost_usd.or(self.total_cost_usd).filter(is_credible_cost), ..usage }
    }

    /// The kind of failure, or `None` if only the CLI's error message tells.
    pub fn failure_kind(&self, api_error: Option<&str>) -> Option<FailureKind> {
        Some(match (self.subtype.as_str(), self.terminal_reason.as_deref(), api_error) {
            ("error_max_turns" | "error_max_budget_usd", ..) => FailureKind::LimitReached,
            ("error_max_structured_output_retries", ..) => FailureKind::Unreadable,
            (_, Some("prompt_too_long"), _) => FailureKind::ContextOverflow,
            (.., Some("authentication_failed")) => FailureKind::Auth,
            (.., Some("billing_error")) => FailureKind::Billing,
            (.., Some("rate_limit")) => FailureKind::RateLimited,
            (.., Some("server_error")) => FailureKind::Unavailable,
            (.., Some("model_not_found")) => FailureKind::UnknownModel,
            ("error_during_execution", ..) => return None,
            _ => FailureKind::Crashed,
        })
    }
}
