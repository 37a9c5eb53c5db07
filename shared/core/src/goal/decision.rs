//! What a person can decide about a goal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::Digest;
use crate::usage::Cap;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(tag = "decision", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    /// Any part of the cap that is given replaces the old.
    Retry {
        cap: Cap,
    },
    Approve,
    Deny,
    Done,
    Cancel,
    Takeover {
        by: String,
    },
    Steer {
        text: String,
        /// If the text holds a secret, the hash of the unmasked text in the snapshot store.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unmasked: Option<Digest>,
    },
    Stop {
        now: bool,
    },
}

/// What a person has to tell the worker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Direction {
    Plain(String),
    /// The text holds a secret, and its unmasked form is in the snapshot store.
    Masked {
        text: String,
        unmasked: Digest,
    },
}

impl Direction {
    /// The text with its secrets masked.
    pub fn text(&self) -> &str {
        let (Self::Plain(text) | Self::Masked { text, .. }) = self;
        text
    }

    pub fn unmasked(&self) -> Option<Digest> {
        if let Self::Masked { unmasked, .. } = self { Some(*unmasked) } else { None }
    }
}
