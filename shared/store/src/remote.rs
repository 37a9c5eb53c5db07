//! Goals that are worked on by other hosts, and taking in what was done there.

use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::goal::{Detail, Goal, Setup, State};
use ddc_core::{Context, Error, Result};
use ddc_event::{Entry, Event, StoredEvent};
use ddc_sqlite::Durability;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chain::NewEntry;
use crate::connection::{Store, StoreReader};
use crate::goal_steps::to_json;
use crate::stored_state::decode_state;

#[derive(Debug, Clone, Deserialize)]
pub struct RemoteAssignment {
    pub goal_id: String,
    pub address: String,
    /// Set while another host has the goal.
    pub run: Option<RemoteRun>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemoteRun {
    pub workflow: String,
    /// The hash of what was sent, in the object store that the hosts share.
    #[serde(rename = "parcel")]
    pub input: Digest,
}

/// A goal as it is sent to another host. The state is copied byte for byte, since the record has its hash.
#[derive(Serialize, Deserialize)]
pub struct PortableGoal {
    id: String,
    created: Timestamp,
    contract: Contract,
    setup: Setup,
    state: Value,
    #[serde(default)]
    details: Vec<Detail>,
}

impl PortableGoal {
    pub fn decode(&self) -> Result<Goal> {
        let (state, _) = decode_state(&self.state.to_string())?;
        Ok(Goal {
            id: self.id.clone(),
            created: self.created,
            contract: self.contract.clone(),
            setup: self.setup.clone(),
            state,
        })
    }

    pub fn state_hash(&self) -> Digest {
        Digest::of(self.state.to_string())
    }
}

const ASSIGNMENTS: &str =
    "SELECT json_object('goal_id', goal_id, 'address', address, 'run', json(trip)) FROM postings";

impl StoreReader {
    pub fn portable(&self, goal_id: &str) -> Result<PortableGoal> {
        let Goal { id, created, contract, setup, .. } = self.find(goal_id)?;
        let state = serde_json::from_str(&self.state_json(goal_id)?).context("a stored goal is damaged")?;
        let query = "SELECT json_object('json', json, 'is_reply', json(iif(is_reply, 'true', 'false'))) FROM details WHERE goal_id = ?";
        Ok(PortableGoal { id, created, contract, setup, state, details: self.documents(query, [goal_id])? })
    }

    pub fn remote_assignment(&self, goal_id: &str) -> Result<Option<RemoteAssignment>> {
        Ok(self.documents(&format!("{ASSIGNMENTS} WHERE goal_id = ?"), [goal_id])?.pop())
    }

    /// The Temporal workflow that has the goal, while it is away.
    pub fn remote_workflow(&self, goal_id: &str) -> Result<Option<String>> {
        Ok(self.remote_assignment(goal_id)?.and_then(|assignment| Some(assignment.run?.workflow)))
    }

    pub fn away(&self) -> Result<Vec<RemoteAssignment>> {
        self.documents(&format!("{ASSIGNMENTS} WHERE trip IS NOT NULL"), [])
    }
}

impl Store {
    pub fn assign_remotely(
        &self,
        RemoteAssignment { goal_id, address, run }: &RemoteAssignment,
    ) -> Result<()> {
        let row = params![goal_id, address, run.as_ref().map(to_json).transpose()?];
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            connection
                .execute("INSERT OR REPLACE INTO postings VALUES (?, ?, ?)", row)
                .map(drop)
                .context("cannot save the goal")
        })
    }

    /// Marks the goal as away, unless its state has changed since it was packed. Returns whether it did.
    pub fn start_remote_run(&self, goal_id: &str, packed: &State, run: &RemoteRun) -> Result<bool> {
        let update = "UPDATE postings SET trip = ? WHERE goal_id = ?";
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            let is_unmoved = self.state(goal_id)? == *packed;
            if is_unmoved {
                connection
                    .execute(update, params![to_json(run)?, goal_id])
                    .context("cannot save the goal")?;
            }
            Ok(is_unmoved)
        })
    }

    pub(crate) fn refuse_if_away(&self, goal_id: &str) -> Result<()> {
        match self.remote_assignment(goal_id)? {
            Some(RemoteAssignment { address, run: Some(_), .. }) => {
                Err(Error::input(format!("goal {goal_id} is away on {address}"))
                    .hint(format!("`ddc-goal resume {goal_id}` waits for it, and `stop` ends it")))
            }
            _ => Ok(()),
        }
    }

    /// Adds another host's events to this chain, takes the state that they led to, and ends any remote run.
    /// `closing` is recorded last. Returns all that were recorded.
    pub fn import(
        &self,
        goal: &PortableGoal,
        events: Vec<StoredEvent>,
        closing: &Event,
    ) -> Result<Vec<Entry>> {
        let (goal_id, state) = (goal.id.as_str(), goal.decode()?.state);
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            let mut recorded = Vec::new();
            for event in events {
                let time = event.time;
                recorded.push(NewEntry::from(event).append(connection, Some(goal_id), time)?);
            }
            let after = self.save(goal_id, &state, &goal.state.to_string(), &goal.details)?;
            let entry = NewEntry::of(closing, None).with_state(&after);
            recorded.push(entry.append(connection, Some(goal_id), Timestamp::now())?);
            connection
                .execute("UPDATE postings SET trip = NULL WHERE goal_id = ?", [goal_id])
                .context("cannot save the goal")?;
            if state.effect().is_none() {
                let led_here =
                    |entry: &&Entry| entry.state.as_ref().is_some_and(|after| after.status == state.status());
                if let Some(entry) = recorded.iter().rev().skip(1).find(led_here) {
                    self.queue_notice(entry)?;
                }
            }
            Ok(recorded)
        })
    }
}
