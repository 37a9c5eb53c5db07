//! Walking the chain of events in the store.

use std::collections::HashMap;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_event::{ChainLink, Parents};
use ddc_store::{Filter, StoreReader};

/// Calls `each` with every event and the hashes of the events before it, until it returns false.
pub(crate) fn each_with_parents(
    store: &StoreReader,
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
