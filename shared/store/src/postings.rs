//! Goals that are worked on by other hosts, and taking in what was done there.

use ddc_core::evidence::Digest;
use ddc_core::goal::State;
use ddc_core::{Context, Error, Result};
use ddc_event::StoredEvent;
use ddc_sqlite::Durability;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Store;
use crate::chain::NewEntry;
use crate::goals::to_json;

#[derive(Debug, Clone, Deserialize)]
pub struct RemoteAssignment {
    pub goal_id: String,
    pub address: String,
    /// Set while it is away.
    pub trip: Option<RemoteRun>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemoteRun {
    pub workflow: String,
    /// What was sent, in the store that the hosts share.
    pub parcel: Digest,
}

const POSTINGS: &str =
    "SELECT json_object('goal_id', goal_id, 'address', address, 'trip', json(trip)) FROM postings";

impl Store {
    pub fn posting(&self, goal_id: &str) -> Result<Option<RemoteAssignment>> {
        Ok(self.documents(&format!("{POSTINGS} WHERE goal_id = ?"), [goal_id])?.pop())
    }

    pub fn away(&self) -> Result<Vec<RemoteAssignment>> {
        self.documents(&format!("{POSTINGS} WHERE trip IS NOT NULL"), [])
    }

    pub fn post(&self, RemoteAssignment { goal_id, address, trip }: &RemoteAssignment) -> Result<()> {
        let row = params![goal_id, address, trip.as_ref().map(to_json).transpose()?];
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            connection
                .execute("INSERT OR REPLACE INTO postings VALUES (?, ?, ?)", row)
                .map(drop)
                .context("cannot save the goal")
        })
    }

    /// Sends the goal off, unless somebody has moved it since it was packed as `packed`.
    pub fn depart(&self, goal_id: &str, packed: &State, trip: &RemoteRun) -> Result<bool> {
        let update = "UPDATE postings SET trip = ? WHERE goal_id = ?";
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            let is_unmoved = self.state(goal_id)? == *packed;
            if is_unmoved {
                connection
                    .execute(update, params![to_json(trip)?, goal_id])
                    .context("cannot save the goal")?;
            }
            Ok(is_unmoved)
        })
    }

    pub(crate) fn refuse_if_away(&self, goal_id: &str) -> Result<()> {
        match self.posting(goal_id)? {
            Some(RemoteAssignment { address, trip: Some(_), .. }) => {
                Err(Error::input(format!("goal {goal_id} is away on {address}"))
                    .hint(format!("`ddc-goal resume {goal_id}` waits for it, and `stop` ends it")))
            }
            _ => Ok(()),
        }
    }

    /// Adds another host's events to this chain, takes the state that they led to, and ends any trip.
    /// `closing` is the tagged event that says so. Returns all that were recorded.
    pub fn graft(
        &self,
        goal_id: &str,
        events: Vec<StoredEvent>,
        state: &State,
        closing: &Value,
    ) -> Result<Vec<ddc_event::Entry>> {
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            let mut recorded = Vec::new();
            for event in events {
                let time = event.time;
                recorded.push(NewEntry::from(event).append(connection, Some(goal_id), time)?);
            }
            let entry = self.save(goal_id, state, NewEntry::of(closing))?;
            recorded.push(entry.append(connection, Some(goal_id), Timestamp::now())?);
            connection
                .execute("UPDATE postings SET trip = NULL WHERE goal_id = ?", [goal_id])
                .context("cannot save the goal")?;
            if state.effect().is_none() {
                recorded
                    .iter()
                    .rfind(|event| {
                        event.stored.kind != closing["kind"]
                            && event.stored.data["status"] == state.status().to_string()
                    })
                    .into_iter()
                    .try_for_each(|event| self.queue_notice(event))?;
            }
            Ok(recorded)
        })
    }
}
