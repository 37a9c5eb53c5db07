//! The fixed parts of a bundle's text.

use ddc_core::evidence::Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::key::PublicKey;

pub const VERSION: u32 = 1;
pub const SIGNATURE: &str = r#","signature":""#;
pub const HASH: &str = r#"","hash":""#;
pub const TRANSCRIPT: &str = r#"","transcript":"#;

#[derive(Serialize, Deserialize)]
pub struct BundleHeader {
    pub ddc_bundle: u32,
    pub goal_id: Option<String>,
    pub events: u64,
    pub pruned_transcripts: u64,
    pub head: Digest,
    pub exported: Timestamp,
    pub key: PublicKey,
}
