//! Exporting the store's events.

use ddc_core::{Error, Result};
use ddc_event::{ChainLink, Parents};
use ddc_store::StoreReader;
use jiff::Timestamp;

use crate::bundle::format::{BundleHeader, HASH, SIGNATURE, TRANSCRIPT, VERSION};
use crate::key::Signer;
use crate::linked_events::each_with_parents;
use crate::store_check::check_chain;
use crate::verification::Verification;

/// The store is verified first, since a signature on a damaged record would vouch for the damage.
pub fn export(
    store: &StoreReader,
    goal_id: Option<&str>,
    signer: &Signer,
    mut write: impl FnMut(&str) -> bool,
) -> Result<()> {
    store.in_read_transaction(|| {
        let found = check_chain(store, goal_id, None)?;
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

pub fn header_line(goal_id: Option<&str>, found: &Verification, signer: &Signer) -> String {
    let header = BundleHeader {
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
