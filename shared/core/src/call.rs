//! One call to a model: who was asked, what it cost, and how it ended.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::failure::Failure;
use crate::model::{Effort, ModelRef, Role};
use crate::usage::{Cap, Usage};

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelCall {
    pub role: Role,
    /// Tells apart the calls of a team that are under way at once.
    pub member_id: Option<String>,
    pub requested: ModelRef,
    /// The model that really answered, where the runtime tells.
    pub answered_by: Option<String>,
    pub effort: Option<Effort>,
    pub usage: Usage,
    /// The runtime did not say what all of it used, and `usage` is a guess.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    /// While it is under way: the part of a cap that is set aside for it.
    pub share: Option<Cap>,
    pub millis: u64,
    pub reply: Option<String>,
    pub failure: Option<Failure>,
}
