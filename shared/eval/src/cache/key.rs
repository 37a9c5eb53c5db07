//! The key that a result is stored under, in every version that ddc has used.

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_store::Store;
use serde::de::DeserializeOwned;

use super::inputs::KeyInputs;
use super::{key_v0, key_v1};
use crate::options::Options;

/// Results are written under the current version of a key, and looked for under every version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CacheKey {
    v1: Digest,
    v0: Digest,
}

impl CacheKey {
    pub(crate) fn of(inputs: &KeyInputs<'_>) -> Self {
        Self { v1: key_v1::digest(inputs), v0: key_v0::digest(inputs) }
    }

    /// The key under which a caller remembers an evaluation that it has started on Temporal.
    pub fn of_remote_evaluation(options: &Options) -> Self {
        let Self { v1, v0 } = Self::of(&KeyInputs::of_command(options));
        let derive = |command| Digest::of(format!("temporal {command} {}", options.dry_run));
        Self { v1: derive(v1), v0: derive(v0) }
    }

    /// The current version of the key.
    pub fn digest(self) -> Digest {
        self.v1
    }

    /// Whether a stored digest is some version of this key.
    pub(crate) fn matches(self, stored: Digest) -> bool {
        [self.v1, self.v0].contains(&stored)
    }

    /// Reads what is stored under the newest version of this key that has anything.
    pub fn read<T: DeserializeOwned>(self, store: &Store) -> Result<Option<T>> {
        match store.eval_result(self.v1)? {
            None => store.eval_result(self.v0),
            found => Ok(found),
        }
    }
}
