//! What a verifier is told to trust, and what it found.

use ddc_core::evidence::Digest;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::key::PublicKey;

#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct Pins {
    /// A hash that you noted: a bundle must end with it, and the store must hold it
    #[arg(long, value_name = "HASH")]
    pub head: Option<Digest>,

    /// The public key that must have signed it, in hex or as a file
    #[arg(long, value_name = "KEY")]
    pub key: Option<PublicKey>,
}

#[skip_serializing_none]
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Verification {
    pub ok: bool,
    /// How many events were found sound. `head` is the hash of the last of them.
    pub events: u64,
    pub head: Option<Digest>,
    /// The `seq` of the first event that cannot be trusted, or that is missing.
    pub first_bad: Option<i64>,
    pub line: Option<u64>,
    pub reason: Option<String>,
    pub goal_id: Option<String>,
    pub key: Option<PublicKey>,
    pub pruned_transcripts: Option<u64>,
}

impl Verification {
    pub(crate) fn count(&mut self, hash: Digest, is_pruned: bool) {
        (self.events, self.head) = (self.events + 1, Some(hash));
        if is_pruned {
            *self.pruned_transcripts.get_or_insert(0) += 1;
        }
    }

    pub(crate) fn broken(self, first_bad: i64, reason: impl Into<String>) -> Self {
        Self { ok: false, first_bad: Some(first_bad), reason: Some(reason.into()), ..self }
    }
}
