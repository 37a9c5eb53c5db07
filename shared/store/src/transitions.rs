//! What the forward model remembers.

use ddc_core::goal::State;
use ddc_core::{Context, Result};
use ddc_forecast::{FaultSide, ForecastKey, RoundSample, WINDOW};
use ddc_sqlite::Durability;
use rusqlite::params;
use serde_json::json;

use crate::Store;

impl Store {
    /// A round that is judged again replaces itself.
    pub fn remember(&self, goal_id: &str, round: u32, transition: &RoundSample) -> Result<()> {
        let (key, teaches) = (&transition.key, transition.observed.fault_side == FaultSide::Model);
        let row = params![
            goal_id,
            round,
            json!(key).to_string(),
            kind(key),
            teaches,
            json!(transition).to_string()
        ];
        ddc_sqlite::write(&self.connection, Durability::WithNextCommit, |connection| {
            connection
                .execute("INSERT OR REPLACE INTO transitions VALUES (?, ?, ?, ?, ?, ?)", row)
                .map(drop)
                .context("cannot save the round")
        })
    }

    /// The latest rounds that teach: with this very key, and of its agent and kind.
    pub fn lessons(&self, key: &ForecastKey) -> Result<[Vec<RoundSample>; 2]> {
        let latest = |column: &str, value: String| {
            self.documents(&format!("SELECT transition FROM transitions WHERE {column} = ? AND teaches ORDER BY rowid DESC LIMIT {WINDOW}"), [value])
        };
        Ok([latest("key", json!(key).to_string())?, latest("kind", kind(key))?])
    }

    /// The latest other goals of this agent and kind that have had a round, and that nobody is working on.
    pub fn precedents(&self, key: &ForecastKey, goal_id: &str) -> Result<Vec<State>> {
        let query = format!(
            "SELECT state FROM transitions JOIN goals ON id = goal_id WHERE kind = ? AND id != ? AND round = 1
             AND status IN ('done', 'failed', 'cancelled', 'needs_human') ORDER BY transitions.rowid DESC LIMIT {WINDOW}"
        );
        self.documents(&query, params![kind(key), goal_id])
    }
}

fn kind(key: &ForecastKey) -> String {
    json!([key.agent, key.kind]).to_string()
}
