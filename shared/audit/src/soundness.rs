//! Verifying the store: the chain, and that each goal's row says what its events say.

use std::collections::HashMap;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::goal::{State, Status};
use ddc_event::{ChainLink, Parents};
use ddc_store::{GoalRow, Store};
use serde_json::Value;

use crate::bundle::each_with_parents;
use crate::{Key, Pins, Verification};

/// What a goal's events say of it, and which of them say so.
#[derive(Default)]
struct Told {
    contract: Option<(i64, Digest)>,
    status: Option<(i64, Status)>,
    setup_hash: Option<Value>,
    state_hash: Option<Value>,
    /// The first transcript that is gone, unless the goal has since been pruned.
    unexplained_gap: Option<i64>,
}

/// `own_key` is the home's, if it has signed anything yet.
pub fn verify_store(store: &Store, pins: Pins, own_key: Option<Key>) -> Result<Verification> {
    let found = Verification { key: own_key, ..store.at_one_moment(|| examine(store, None, pins.head))? };
    let is_another_home = found.ok && pins.key.is_some_and(|key| Some(key) != own_key);
    Ok(if is_another_home { found.broken(1, "this home's key is not the one given") } else { found })
}

pub(crate) fn examine(
    store: &Store,
    goal_id: Option<&str>,
    mut pinned: Option<Digest>,
) -> Result<Verification> {
    let (mut found, mut goals, mut fault) = (Verification::default(), HashMap::<String, Told>::new(), None);
    each_with_parents(store, goal_id, |link, parents| {
        let expected = if goal_id.is_some() { link.seq } else { found.events as i64 + 1 };
        fault = defect(&link, parents, expected).map(|reason| (expected, reason));
        if fault.is_none() {
            pinned.take_if(|head| *head == link.hash);
            found.count(link.hash, link.is_pruned());
            link.goal_id.iter().for_each(|id| goals.entry(id.clone()).or_default().hear(&link));
        }
        Ok(fault.is_none())
    })?;
    let end = found.events as i64 + 1;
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
                    .disagreement(&row, end)
                    .map(|(seq, reason)| (seq, reason, row.id)),
            );
        }
    })?;
    faults.extend(goals.into_iter().map(|(id, told)| {
        (told.contract.map_or(end, |(seq, _)| seq), "is on the record, and no longer in the store".into(), id)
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

impl Told {
    fn hear(&mut self, link: &ChainLink) {
        self.unexplained_gap =
            self.unexplained_gap.or(link.is_pruned().then_some(link.seq)).filter(|_| link.kind != "pruned");
        // A tool call has a status of its own, and an external event may claim anything.
        if !["external", "tool_call"].contains(&link.kind.as_str()) {
            let data: Value = serde_json::from_str(&link.data).unwrap_or_default();
            self.contract =
                self.contract.or((link.kind == "goal_created")
                    .then(|| (link.seq, Digest::of(data["contract"].to_string()))));
            self.status = data["status"]
                .as_str()
                .and_then(|status| Some((link.seq, status.parse().ok()?)))
                .or(self.status);
            self.setup_hash = self.setup_hash.take().or(data.get("setup_hash").cloned());
            self.state_hash = data.get("state_hash").cloned().or(self.state_hash.take());
        }
    }

    fn disagreement(self, row: &GoalRow, end: i64) -> Option<(i64, String)> {
        let Some(((created, contract), (last, status))) = self.contract.zip(self.status) else {
            return Some((end, "has no events".into()));
        };
        let in_state = serde_json::from_str::<State>(&row.state)
            .map_or("unreadable".into(), |state| state.status().to_string());
        if Digest::of(serde_json::from_str::<Value>(&row.contract).unwrap_or_default().to_string())
            != contract
        {
            Some((created, "has another contract than it was created with".into()))
        } else if let Some(stored) =
            [&row.status, &in_state].into_iter().find(|stored| **stored != status.to_string())
        {
            Some((last, format!("is stored as {stored}, but its events leave it {status}")))
        } else if self.setup_hash != Some(Digest::of(&row.setup).to_string().into()) {
            Some((created, "has another setup than it was created with".into()))
        } else if self.state_hash != Some(Digest::of(&row.state).to_string().into()) {
            Some((last, "is not stored as its events leave it".into()))
        } else {
            self.unexplained_gap.map(|seq| (seq, "has lost a transcript, and was never pruned".into()))
        }
    }
}
