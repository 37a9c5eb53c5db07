//! The models that fill a team's roles.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::gate::GateMode;
use crate::model::{Effort, ModelRef};

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RoleBinding {
    pub runtime: String,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub family: String,
    /// This is set if the settings named no model and the matrix chose one.
    pub chosen_by: Option<Routing>,
}

/// A team as it is frozen with its goal.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TeamSpec {
    pub planner: RoleBinding,
    pub executor: RoleBinding,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replicas: Vec<RoleBinding>,
    pub verifier: RoleBinding,
    pub utility: Option<RoleBinding>,
    pub executor_fanout: usize,
    pub gate: GateMode,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Routing {
    /// Takes the model with the best measured results.
    #[default]
    Matrix,
    /// Picks at random, each model with the probability that it is the best.
    Bandit,
}

impl RoleBinding {
    pub fn name(&self) -> ModelRef {
        ModelRef { runtime: self.runtime.clone(), model: self.model.clone() }
    }
}

impl TeamSpec {
    pub fn executors(&self) -> impl Iterator<Item = &RoleBinding> + Clone {
        [&self.executor].into_iter().chain(&self.replicas)
    }
}
