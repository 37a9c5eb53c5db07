//! The rounds that forecasts are made from.

use ddc_core::goal::State;
use ddc_core::{Context, Result};
use ddc_forecast::{ForecastKey, RoundSample, WINDOW};
use ddc_sqlite::Durability;
use rusqlite::params;
use serde_json::json;

use crate::connection::{Store, StoreReader};

impl StoreReader {
    /// The latest rounds whose outcome was the model's own doing: those with this very key, and those of its agent and kind.
    pub fn round_samples(&self, key: &ForecastKey) -> Result<[Vec<RoundSample>; 2]> {
        let latest = |column: &str, value: String| {
            self.documents(&format!("SELECT transition FROM transitions WHERE {column} = ? AND teaches ORDER BY rowid DESC LIMIT {WINDOW}"), [value])
        };
        Ok([latest("key", json!(key).to_string())?, latest("kind", kind(key))?])
    }

    /// The latest other goals of this agent and kind that have had a round, and that nobody is working on.
    pub fn precedents(&self, key: &ForecastKey, goal_id: &str) -> Result<Vec<State>> {
        let query = format!(
            "SELECT json_quote(id) FROM transitions JOIN goals ON id = goal_id WHERE kind = ? AND id != ? AND round = 1
             AND status IN ('done', 'failed', 'cancelled', 'needs_human') ORDER BY transitions.rowid DESC LIMIT {WINDOW}"
        );
        let ids: Vec<String> = self.documents(&query, params![kind(key), goal_id])?;
        ids.iter().map(|id| self.state(id)).collect()
    }
}

impl Store {
    /// If the round has been saved before, this replaces it.
    pub fn save_round_sample(&self, goal_id: &str, round: u32, transition: &RoundSample) -> Result<()> {
        let (key, teaches) = (&transition.key, transition.counts_for_forecasts());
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
}

fn kind(key: &ForecastKey) -> String {
    json!([key.agent, key.kind]).to_string()
}
