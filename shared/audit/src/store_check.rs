//! Verifying the store: the chain, and that each goal's row says what its events say.

use std::collections::HashMap;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::goal::{InputKind, Status};
use ddc_event::{ChainLink, EventKind, Parents, StateAfter};
use ddc_store::{GoalHistory, GoalRow, StoreReader};
use serde::Deserialize;
use serde_json::Value;

use crate::key::PublicKey;
use crate::linked_events::each_with_parents;
use crate::verification::{Pins, Verification};

/// What a goal's events say of it, each with the number of the event that says so.
#[derive(Default)]
struct GoalOnRecord {
    contract: Option<(i64, Digest)>,
    status: Option<(i64, Status)>,
    setup_hash: Option<Digest>,
    state_hash: Option<Digest>,
    /// The first transcript that is gone, unless the goal has since been pruned.
    unexplained_gap: Option<i64>,
}

/// The contract stays JSON here, so that a field that is added to a goal's row is noticed too.
#[derive(Deserialize)]
struct Frozen {
    contract: Value,
    setup_hash: Digest,
}

/// `own_key` is the home's, if it has signed anything yet.
pub fn verify_store(store: &StoreReader, pins: Pins, own_key: Option<PublicKey>) -> Result<Verification> {
    let found =
        Verification { key: own_key, ..store.in_read_transaction(|| check_chain(store, None, pins.head))? };
    let is_another_home = found.ok && pins.key.is_some_and(|key| Some(key) != own_key);
    Ok(if is_another_home { found.broken(1, "this home's key is not the one given") } else { found })
}

/// Verifies one goal's events, and its row against them.
pub fn verify_goal(store: &StoreReader, goal_id: &str) -> Result<Verification> {
    store.in_read_transaction(|| check_chain(store, Some(goal_id), None))
}

/// The caller holds a read transaction.
pub(crate) fn check_chain(
    store: &StoreReader,
    goal_id: Option<&str>,
    mut pinned: Option<Digest>,
) -> Result<Verification> {
    let (mut found, mut goals, mut fault) =
        (Verification::default(), HashMap::<String, GoalOnRecord>::new(), None);
    each_with_parents(store, goal_id, |link, parents| {
        let expected = if goal_id.is_some() { link.seq } else { found.events as i64 + 1 };
        fault = defect(&link, parents, expected).map(|reason| (expected, reason));
        if fault.is_none() {
            pinned.take_if(|head| *head == link.hash);
            found.count(link.hash, link.is_pruned());
            link.goal_id.iter().for_each(|id| goals.entry(id.clone()).or_default().add(&link));
        }
        Ok(fault.is_none())
    })?;
    let end = found.events as i64 + 1;
    tracing::debug!("the hashes of {} hold", ddc_text::count(found.events as usize, "event"));
    if let Some((seq, reason)) = fault
        .or(pinned.map(|_| (end, "no event has the given head, so the record was cut short or rewritten")))
    {
        return Ok(found.broken(seq, reason));
    }
    let mut faults = Vec::new();
    store.each_goal_row(|row| {
        if goal_id.is_none_or(|id| id == row.id) {
            faults.extend(
                goals
                    .remove(&row.id)
                    .unwrap_or_default()
                    .disagreement(&row, store, end)
                    .map(|(seq, reason)| (seq, reason, row.id)),
            );
        }
    })?;
    faults.extend(goals.into_iter().map(|(id, recorded)| {
        (
            recorded.contract.map_or(end, |(seq, _)| seq),
            "is on the record, and no longer in the store".into(),
            id,
        )
    }));
    Ok(match faults.into_iter().min() {
        Some((seq, reason, id)) => {
            Verification { goal_id: Some(id.clone()), ..found.broken(seq, format!("goal {id} {reason}")) }
        }
        None => Verification { ok: true, ..found },
    })
}

fn defect(link: &ChainLink, parents: Parents, expected_seq: i64) -> Option<&'static str> {
    let defects = [
        (link.seq != expected_seq, "it is missing"),
        (Digest::of(link.hashed_text(parents)) != link.hash, "it has been edited or moved"),
        (
            link.transcript.as_ref().is_some_and(|text| Some(Digest::of(text)) != link.transcript_hash),
            "its transcript has been edited",
        ),
    ];
    defects.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

impl GoalOnRecord {
    fn add(&mut self, link: &ChainLink) {
        let is_a = |kind: &str| link.kind == kind;
        let gap = self.unexplained_gap.or(link.is_pruned().then_some(link.seq));
        self.unexplained_gap = gap.filter(|_| !is_a(InputKind::Pruned.into_str()));
        // Another program's event may claim anything. Tool calls are many, and say nothing of the goal.
        if is_a(EventKind::External.into_str()) || is_a(EventKind::ToolCall.into_str()) {
            return;
        }
        if let Ok(StateAfter { status, state_hash, .. }) = serde_json::from_str(&link.data) {
            (self.status, self.state_hash) = (Some((link.seq, status)), Some(state_hash));
        }
        if is_a(EventKind::GoalCreated.into_str())
            && self.contract.is_none()
            && let Ok(Frozen { contract, setup_hash }) = serde_json::from_str(&link.data)
        {
            (self.contract, self.setup_hash) =
                (Some((link.seq, Digest::of(contract.to_string()))), Some(setup_hash));
        }
    }

    fn disagreement(self, row: &GoalRow, store: &StoreReader, end: i64) -> Option<(i64, String)> {
        let Some(((created, contract), (last, status))) = self.contract.zip(self.status) else {
            return Some((end, "has no events".into()));
        };
        let state = ddc_store::decode_state(&row.state).map(|(state, _)| state);
        let in_state = state.as_ref().map_or("unreadable".into(), |state| state.status().to_string());
        if Digest::of(serde_json::from_str::<Value>(&row.contract).unwrap_or_default().to_string())
            != contract
        {
            Some((created, "has another contract than it was created with".into()))
        } else if let Some(stored) =
            [&row.status, &in_state].into_iter().find(|stored| **stored != status.to_string())
        {
            Some((last, format!("is stored as {stored}, but its events leave it {status}")))
        } else if self.setup_hash != Some(Digest::of(&row.setup)) {
            Some((created, "has another setup than it was created with".into()))
        } else if self.state_hash != Some(Digest::of(&row.state))
            || state.and_then(|state| GoalHistory::load(store, &row.id, &state)).is_err()
        {
            Some((last, "is not stored as its events leave it".into()))
        } else {
            self.unexplained_gap.map(|seq| (seq, "has lost a transcript, and was never pruned".into()))
        }
    }
}
