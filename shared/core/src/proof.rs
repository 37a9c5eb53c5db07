//! What a verdict rests on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ProofLevel {
    /// No test ran, or the work was rejected before the tests could vouch for it.
    #[default]
    None,
    /// Tests ran, and none got worse.
    Unbroken,
    /// A test or a check fails on the old code and passes on the new.
    Shown,
}

/// The lists hold names of tests, at most 1,000 each.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Proof {
    pub level: ProofLevel,
    /// The proof in words.
    pub summary: String,
    /// Old tests that failed, and now pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixed: Vec<String>,
    /// New or extended tests that fail on the old code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<String>,
    /// New tests that pass on the old code too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub idle: Vec<String>,
    /// Old tests that passed on the old code and fail on the new, and were edited or removed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// Tests that fail before the work and after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub known_failing: Vec<String>,
    /// Tests that gave both results on the same code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
    /// Changed files that a model judge was shown only by name or in summary.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
}

impl Proof {
    pub const MOST_NAMES: usize = 1_000;

    pub fn none(summary: &str) -> Self {
        Self { summary: summary.to_owned(), ..Self::default() }
    }

    /// Each list of names, with its field's name.
    pub fn lists(&self) -> [(&'static str, &[String]); 7] {
        [
            ("fixed", &self.fixed),
            ("added", &self.added),
            ("idle", &self.idle),
            ("changed", &self.changed),
            ("known_failing", &self.known_failing),
            ("flaky", &self.flaky),
            ("unread", &self.unread),
        ]
    }
}
