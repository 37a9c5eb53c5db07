//! Goals. A state and the event that led to it are committed together or not at all.

use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::goal::{Goal, GoalPolicy, Input, Limits, Refused, Setup, State, Status};
use ddc_core::{Context, Error, Result};
use ddc_sqlite::Durability;
use jiff::Timestamp;
use rusqlite::{Params, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::Store;
use crate::chain::NewEntry;

/// Without the characters that are easily taken for one another.
const ID_ALPHABET: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
const ID_LENGTH: usize = 6;

impl Store {
    pub fn create(
        &self,
        id: String,
        contract: &Contract,
        setup: Setup,
        limits: Limits,
        charter: GoalPolicy,
    ) -> Result<(Goal, ddc_event::Entry)> {
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            let created = Timestamp::now();
            let state = State::new(limits, charter, created);
            let goal = Goal {
                id,
                created,
                contract: contract.masked().context("cannot mask a secret")?,
                setup,
                state,
            };
            let row = params![
                goal.id,
                created.to_string(),
                to_json(&goal.contract)?,
                to_json(&goal.setup)?,
                goal.state.status().to_string(),
                to_json(&goal.state)?
            ];
            connection
                .execute("INSERT INTO goals VALUES (?, ?, ?, ?, ?, ?)", row)
                .context("cannot save the goal")?;
            let entry = NewEntry::of(&json!({"kind": "goal_created"}))
                .with_masked("contract", json!(goal.contract))
                .with("setup", &goal.setup)
                .with("setup_hash", Digest::of(to_json(&goal.setup)?))
                .with("state_hash", Digest::of(to_json(&goal.state)?))
                .with("limits", limits)
                .with("charter", &goal.state.charter)
                .with("status", goal.state.status())
                .with("pause", &goal.state.pause);
            let event = entry.append(connection, Some(&goal.id), created)?;
            if goal.state.pause.is_some() {
                self.queue_notice(&event)?;
            }
            Ok((goal, event))
        })
    }

    /// Steps the state as it is stored now, which another process may have changed.
    pub fn apply(&self, id: &str, input: Input) -> Result<Result<(State, ddc_event::Entry), Refused>> {
        // A power cut could take back one of these, and nothing would be lost but the record of a call.
        let durability = if matches!(
            input,
            Input::CallStarted(_)
                | Input::CallProgressed(_)
                | Input::ModelCall(_)
                | Input::GoalStarted {}
                | Input::RoundStarted { .. }
        ) {
            Durability::WithNextCommit
        } else {
            Durability::Now
        };
        ddc_sqlite::write(&self.connection, durability, |_| self.step(id, input))
    }

    /// Must run inside a write transaction.
    fn step(&self, id: &str, input: Input) -> Result<Result<(State, ddc_event::Entry), Refused>> {
        self.refuse_if_away(id)?;
        let (old, now) = (self.state(id)?, Timestamp::now());
        let lost_calls =
            if matches!(input, Input::Interrupted { .. }) { old.open_calls.clone() } else { vec![] };
        let entry = NewEntry::of(&input)
            .with("round", old.effect().map(|_| old.round()))
            .with("lost_calls", Some(&lost_calls).filter(|calls| !calls.is_empty()));
        let old_status = old.status();
        let state = match old.step(ddc_redact::masked(&input).context("cannot mask a secret")?, now) {
            Ok(state) => state,
            Err(refused) => return Ok(Err(refused)),
        };
        let event = self.save(id, &state, entry)?.append(&self.connection, Some(id), now)?;
        if ![old_status, Status::Pending].contains(&state.status())
            || matches!(input, Input::ApprovalRequested(_))
        {
            self.queue_notice(&event)?;
        }
        if let Some(parent) = &state.charter.parent {
            for call in
                lost_calls.iter().chain(if let Input::ModelCall(call) = &input { Some(call) } else { None })
            {
                let _ = self
                    .step(parent, Input::SubGoalCharged { usage: call.usage, estimated: call.estimated })?;
            }
        }
        Ok(Ok((state, event)))
    }

    /// Returns the entry with what vouches for the new state.
    pub(crate) fn save(&self, id: &str, state: &State, entry: NewEntry) -> Result<NewEntry> {
        let stored = to_json(state)?;
        self.connection
            .prepare_cached("UPDATE goals SET status = ?, state = ? WHERE id = ?")
            .and_then(|mut update| update.execute(params![state.status().to_string(), stored, id]))
            .context("cannot save the goal")?;
        Ok(entry
            .with("status", state.status())
            .with("pause", &state.pause)
            .with("state_hash", Digest::of(&stored)))
    }

    pub fn get(&self, id: &str) -> Result<Option<Goal>> {
        self.select("WHERE id = ?", [id]).map(|mut found| found.pop())
    }

    /// Oldest first.
    pub fn ids(&self, status: Status) -> Result<Vec<String>> {
        self.documents(
            "SELECT json_quote(id) FROM goals WHERE status = ? ORDER BY rowid",
            [status.to_string()],
        )
    }

    pub fn state(&self, id: &str) -> Result<State> {
        let query = self.connection.prepare_cached("SELECT state FROM goals WHERE id = ?");
        let state = query.and_then(|mut query| query.query_row([id], |row| row.get::<_, String>(0)));
        from_json(&state.context("cannot read the goal")?)
    }

    /// The one goal whose id starts with this.
    pub fn find(&self, prefix: &str) -> Result<Goal> {
        let mut found = self.with_prefix(&prefix.trim().to_lowercase())?;
        if found.len() > 1 {
            let ids: Vec<_> = found.iter().map(|goal| goal.id.as_str()).collect();
            return Err(Error::input(format!("more than one goal has an id that starts with `{prefix}`"))
                .hint(format!("type more of it, such as {}", ids.join(" or "))));
        }
        found
            .pop()
            .ok_or_else(|| Error::input(format!("no goal has the id `{prefix}`")).hint("see `ddc-goal list`"))
    }

    /// Oldest first. With no status named, every goal.
    pub fn list(&self, statuses: &[Status]) -> Result<Vec<Goal>> {
        match statuses {
            [] => self.select("ORDER BY rowid", []),
            _ => self.select(
                "WHERE status IN (SELECT value FROM json_each(?)) ORDER BY rowid",
                [to_json(&statuses)?],
            ),
        }
    }

    fn with_prefix(&self, prefix: &str) -> Result<Vec<Goal>> {
        self.select("WHERE ?1 != '' AND id >= ?1 AND id < ?1 || '~' LIMIT 4", [prefix])
    }

    pub fn unused_id(&self) -> Result<String> {
        loop {
            let id: String = (0..ID_LENGTH)
                .filter_map(|_| fastrand::choice(ID_ALPHABET))
                .map(|&c| char::from(c))
                .collect();
            if self.with_prefix(&id)?.is_empty() {
                return Ok(id);
            }
        }
    }

    fn select(&self, clauses: &str, parameters: impl Params) -> Result<Vec<Goal>> {
        let rows: Vec<(String, String, String, String, String)> = self
            .connection
            .prepare(&format!("SELECT id, created, contract, setup, state FROM goals {clauses}"))
            .and_then(|mut query| query.query_map(parameters, |row| row.try_into())?.collect())
            .context("cannot read the goals")?;
        let to_goal = |(id, created, contract, setup, state): (String, String, String, String, String)| {
            let created = created.parse().context("a stored goal is damaged")?;
            Ok(Goal {
                id,
                created,
                contract: from_json(&contract)?,
                setup: from_json(&setup)?,
                state: from_json(&state)?,
            })
        };
        rows.into_iter().map(to_goal).collect()
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).context("cannot save the goal")
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).context("a stored goal is damaged")
}
