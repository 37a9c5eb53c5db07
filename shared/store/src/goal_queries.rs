//! Finding goals.

use std::path::Path;

use ddc_core::goal::{Goal, State, Status};
use ddc_core::{Context, Error, Result};
use rusqlite::Params;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::connection::StoreReader;
use crate::stored_state::decode_state;

/// It leaves out the characters that are easily taken for one another.
const ID_ALPHABET: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
const ID_LENGTH: usize = 6;

impl StoreReader {
    pub fn get(&self, id: &str) -> Result<Option<Goal>> {
        self.select("WHERE id = ?", [id]).map(|mut found| found.pop())
    }

    /// The ids of the goals with this status, oldest first.
    pub fn ids(&self, status: Status) -> Result<Vec<String>> {
        self.documents(
            "SELECT json_quote(id) FROM goals WHERE status = ? ORDER BY rowid",
            [status.to_string()],
        )
    }

    pub fn state(&self, id: &str) -> Result<State> {
        Ok(decode_state(&self.state_json(id)?)?.0)
    }

    pub(crate) fn state_json(&self, id: &str) -> Result<String> {
        let query = self.connection.prepare_cached("SELECT state FROM goals WHERE id = ?");
        query.and_then(|mut query| query.query_row([id], |row| row.get(0))).context("cannot read the goal")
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

    /// The goals with one of these statuses, or all if none is named, oldest first.
    pub fn list(&self, statuses: &[Status]) -> Result<Vec<Goal>> {
        match statuses {
            [] => self.select("ORDER BY rowid", []),
            _ => self.select(
                "WHERE status IN (SELECT value FROM json_each(?)) ORDER BY rowid",
                [json!(statuses).to_string()],
            ),
        }
    }

    /// The goals that were made from this plan, oldest first.
    pub fn of_plan(&self, plan: &str) -> Result<Vec<Goal>> {
        self.select("WHERE setup ->> '$.task.plan' = ? ORDER BY rowid", [plan])
    }

    pub fn of_issue(&self, address: &str) -> Result<Vec<Goal>> {
        self.select("WHERE setup ->> '$.issue' = ? ORDER BY rowid", [address])
    }

    /// The done goals to which something has happened since this one took its files, oldest first.
    pub fn done_since_start_of(&self, id: &str) -> Result<Vec<Goal>> {
        self.select(
            "WHERE status = 'done' AND id != ?1 AND id IN (SELECT goal_id FROM events WHERE seq >
                (SELECT min(seq) FROM events WHERE goal_id = ?1 AND kind = 'start_saved')) ORDER BY rowid",
            [id],
        )
    }

    /// The goals whose result is committed on this branch of this tree's repository, oldest first.
    pub fn on_branch(&self, root: &Path, branch: &str) -> Result<Vec<Goal>> {
        let mut goals = self
            .select("WHERE status = 'done' AND state ->> '$.delivery.branch' = ? ORDER BY rowid", [branch])?;
        goals.retain(|goal| goal.setup.target_root() == root);
        Ok(goals)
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
                state: decode_state(&state)?.0,
            })
        };
        rows.into_iter().map(to_goal).collect()
    }
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).context("a stored goal is damaged")
}
