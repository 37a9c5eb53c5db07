//! Exporting the store's events.

use std::collections::HashMap;

use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};
use ddc_event::{ChainLink, Parents};
use ddc_store::{Filter, Store};
use jiff::Timestamp;

use super::{HASH, Header, SIGNATURE, TRANSCRIPT, VERSION};
use crate::{Signer, Verification};

/// The store is verified first, since a signature on a damaged record would vouch for the damage.
pub fn export(
    store: &Store,
    goal_id: Option<&str>,
    signer: &Signer,
    mut write: impl FnMut(&str) -> bool,
) -> Result<()> {
    store.at_one_moment(|| {
        let found = crate::soundness::examine(store, goal_id, None)?;
        if let Some(reason) = found.reason {
            let message =
                format!("the record is broken at event {}: {reason}", found.first_bad.unwrap_or_default());
            return Err(Error {
                kind: ddc_core::error::ErrorKind::Invalid,
                message,
                hint: Some("nothing was signed".into()),
            });
        }
        write(&header_line(goal_id, &found, signer));
        each_with_parents(store, goal_id, |link, parents| Ok(write(&event_line(&link, parents))))
    })
}

/// Each event with the hashes that the store has before it.
pub(crate) fn each_with_parents(
    store: &Store,
    goal_id: Option<&str>,
    mut each: impl FnMut(ChainLink, Parents) -> Result<bool>,
) -> Result<()> {
    let (mut last, mut heads) = ((0, Digest::default()), HashMap::new());
    store.each_link(Filter { goal_id, after: i64::MIN, ..Filter::default() }, |link| {
        let prev =
            if goal_id.is_none() || link.seq - 1 == last.0 { last.1 } else { store.hash_of(link.seq - 1)? };
        let goal_prev = link.goal_id.clone().and_then(|id| heads.insert(id, link.hash)).unwrap_or_default();
        last = (link.seq, link.hash);
        each(link, Parents { prev, goal_prev })
    })
}

pub fn header_line(goal_id: Option<&str>, found: &Verification, signer: &Signer) -> String {
    let header = Header {
        ddc_bundle: VERSION,
        goal_id: goal_id.map(str::to_owned),
        events: found.events,
        pruned_transcripts: found.pruned_transcripts.unwrap_or(0),
        head: found.head.unwrap_or_default(),
        exported: Timestamp::now(),
        key: signer.key(),
    };
    let mut signed = serde_json::json!(header).to_string();
    signed.pop();
    format!("{signed}{SIGNATURE}{}\"}}\n", hex::encode(signer.sign(signed.as_bytes())))
}

pub fn event_line(link: &ChainLink, parents: Parents) -> String {
    format!(
        "{}{}{}{TRANSCRIPT}{}}}\n",
        link.hashed_text(parents),
        &HASH[1..],
        link.hash,
        link.transcript.as_deref().unwrap_or("null")
    )
}
