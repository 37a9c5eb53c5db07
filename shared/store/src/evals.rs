//! The results of eval runs, each under a hash of all that decides it; and how models have done in real goals.

use std::collections::{BTreeMap, HashMap};

use ddc_config::matrix::Experience;
use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_event::{Event, EventKind};
use ddc_sqlite::Durability;
use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::chain::NewEntry;
use crate::connection::{Store, StoreReader};
use crate::events::Filter;

/// Older rounds are forgotten, since a model changes behind its name.
const LATEST_OUTCOMES: u32 = 1_000;

impl StoreReader {
    pub fn eval_result<T: DeserializeOwned>(&self, key: Digest) -> Result<Option<T>> {
        let query = self.connection.prepare_cached("SELECT result FROM eval_results WHERE key = ?");
        let result: Option<String> = query
            .and_then(|mut query| query.query_row([key.0], |row| row.get(0)).optional())
            .context("cannot read an eval's result")?;
        result.map(|text| serde_json::from_str(&text).context("an eval's result is damaged")).transpose()
    }

    /// A round that was judged again, after a crash or an approval, counts once, with its last outcome.
    pub fn experience(&self) -> Result<Vec<Experience>> {
        let kinds = &[EventKind::RoleOutcome.into_str()];
        let mut members = BTreeMap::<_, HashMap<_, bool>>::new();
        self.each_entry(Filter { kinds, last: Some(LATEST_OUTCOMES), ..Filter::default() }, |entry| {
            if let Event::RoleOutcome { role, runtime, model, success } = entry.event {
                members
                    .entry((role, runtime, model))
                    .or_default()
                    .insert((entry.stored.goal_id, entry.round), success);
            }
        })?;
        let experience = members.into_iter().map(|((role, runtime, model), outcomes)| Experience {
            role,
            runtime,
            model,
            rounds: outcomes.len() as u32,
            successes: outcomes.into_values().map(u32::from).sum(),
        });
        Ok(experience.collect())
    }
}

impl Store {
    /// `events` are what goes on the record for them, if they cost anything.
    pub fn keep_eval_results<'a>(
        &self,
        results: impl IntoIterator<Item = (Digest, impl Serialize)>,
        events: impl IntoIterator<Item = &'a Event>,
    ) -> Result<()> {
        ddc_sqlite::write(&self.connection, Durability::WithNextCommit, |connection| {
            let mut insert = connection
                .prepare_cached("INSERT OR REPLACE INTO eval_results (key, result) VALUES (?, ?)")
                .context("cannot save a result")?;
            let keep = |(key, result): (Digest, _)| {
                insert.execute(params![key.0, ddc_redact::masked_json(&result).to_string()]).map(drop)
            };
            results.into_iter().try_for_each(keep).context("cannot save a result")?;
            events.into_iter().try_for_each(|event| {
                NewEntry::of(event, None).append(connection, None, jiff::Timestamp::now()).map(drop)
            })
        })
    }
}
