//! The `[temporal]` table: how callers and workers on other hosts find each other.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::duration::Seconds;
use ddc_core::Error;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TemporalSettings {
    /// Where hosts exchange files: `file:///PATH` or `s3://BUCKET/PREFIX`.
    pub store: Option<String>,
    /// The prefix of the task queues' names.
    pub queue: String,
    /// A host that is silent for this long is considered dead.
    pub heartbeat_secs: Seconds,
}

impl TemporalSettings {
    /// The error that a build without the cargo feature `temporal` gives.
    pub fn missing() -> Error {
        Error::input("this ddc was built without Temporal")
            .hint("install a release package, or add `--features temporal` to `cargo install`")
    }
}

impl Default for TemporalSettings {
    fn default() -> Self {
        Self { store: None, queue: "ddc".into(), heartbeat_secs: Seconds::new(30) }
    }
}
