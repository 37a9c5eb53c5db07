//! Who does a piece of work: a role, a model on a runtime, and how hard it thinks.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::VariantNames;

use crate::error::{Error, Result};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Worker,
    /// Drafts plans and previews.
    Utility,
    Evaluator,
    Panel,
    Planner,
    Executor,
    Verifier,
}

impl Role {
    /// Whether it is one of a team's three stages.
    pub fn is_member(self) -> bool {
        matches!(self, Self::Planner | Self::Executor | Self::Verifier)
    }
}

/// `RUNTIME[:MODEL]`. Without a model, the runtime chooses.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct ModelRef {
    pub runtime: String,
    pub model: Option<String>,
}

impl FromStr for ModelRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (runtime, model) =
            text.split_once(':').map_or((text, None), |(runtime, model)| (runtime, Some(model)));
        let (runtime, model) = (runtime.trim().to_lowercase(), model.map(str::trim));
        if runtime.is_empty() || model.is_some_and(|model| model.is_empty() || model.starts_with('-')) {
            return Err(Error::input(format!("`{text}` does not name a model"))
                .hint("write RUNTIME or RUNTIME:MODEL, such as claude or codex:gpt-5.5"));
        }
        Ok(Self { runtime, model: model.map(str::to_owned) })
    }
}

impl fmt::Display for ModelRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.runtime)?;
        self.model.iter().try_for_each(|model| write!(f, ":{model}"))
    }
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    SerializeDisplay,
    DeserializeFromStr,
    strum::Display,
    VariantNames,
    JsonSchema,
)]
#[strum(serialize_all = "lowercase")]
#[schemars(extend("enum" = ["low", "medium", "med", "high", "xhigh", "x-high", "x_high", "max"]))]
pub enum Effort {
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl FromStr for Effort {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "low" => Ok(Self::Low),
            "medium" | "med" => Ok(Self::Medium),
            "high" => Ok(Self::High),
            "xhigh" | "x-high" | "x_high" => Ok(Self::XHigh),
            "max" => Ok(Self::Max),
            _ => Err(Error::input(format!("`{text}` is not an effort"))
                .hint(ddc_text::suggestion(text, Self::VARIANTS))),
        }
    }
}

/// What `--judge` can name.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub enum JudgeChoice {
    /// The checks decide alone, and no model is called.
    Checks,
    /// The program that `judge_command` names.
    External,
    Model(ModelRef),
}

impl FromStr for JudgeChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "checks" => Ok(Self::Checks),
            "external" => Ok(Self::External),
            _ => text.parse().map(Self::Model),
        }
    }
}

impl fmt::Display for JudgeChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checks => f.write_str("checks"),
            Self::External => f.write_str("external"),
            Self::Model(model) => model.fmt(f),
        }
    }
}
