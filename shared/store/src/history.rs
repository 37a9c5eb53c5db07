//! A goal's rounds in full, loaded from the details that its state names.

use std::collections::HashMap;

use ddc_core::evidence::{CheckResult, Digest};
use ddc_core::goal::{Round, RoundSummary, State, Work, WorkSummary};
use ddc_core::verdict::Verdict;
use ddc_core::{Context, Error, Result};
use rusqlite::params;
use serde::de::DeserializeOwned;

use crate::connection::StoreReader;
use crate::stored_state::decode_state;

#[derive(Debug, Clone, Default)]
pub struct GoalHistory {
    /// The checks as they ran before any work.
    pub opening_checks: Vec<CheckResult>,
    pub rounds: Vec<Round>,
    /// Work that is unfinished, waits for its verdict, or ended without one.
    pub unjudged_work: Option<Work>,
    /// The checks as they ran on that work, if they have.
    pub unjudged_checks: Vec<CheckResult>,
}

impl GoalHistory {
    /// Fails if a detail is missing or has been edited.
    pub fn load(store: &StoreReader, goal_id: &str, state: &State) -> Result<Self> {
        // Outside a transaction, each detail would lock and unlock the file.
        store.in_read_transaction(|| Self::read(store, goal_id, state))
    }

    fn read(store: &StoreReader, goal_id: &str, state: &State) -> Result<Self> {
        let details = Details::of(store, goal_id)?;
        let work = |summary: &WorkSummary| {
            let mut work = Work { pending_since: summary.pending_since, ..details.get(summary.detail)? };
            if !state.is_pruned {
                work.account.reply = details.get(summary.reply)?;
            }
            Ok::<_, Error>(work)
        };
        let round = |round: &RoundSummary| {
            Ok(Round { work: work(&round.work)?, review: details.get(round.review.detail)? })
        };
        let checks = |hash: Option<Digest>| hash.map_or(Ok(vec![]), |hash| details.get(hash));
        Ok(Self {
            opening_checks: checks(state.baseline.as_ref().map(|baseline| baseline.checks))?,
            rounds: state.rounds.iter().map(round).collect::<Result<_>>()?,
            unjudged_work: state.unjudged_work().map(work).transpose()?,
            unjudged_checks: checks(state.evidence.as_ref().map(|evidence| evidence.checks))?,
        })
    }

    /// What the worker did in each round, the unjudged work last.
    pub fn works(&self) -> impl Iterator<Item = &Work> {
        self.rounds.iter().map(|round| &round.work).chain(&self.unjudged_work)
    }

    /// The checks as they ran after the work of a round, counted from 1. It is empty if they did not run.
    pub fn checks_of_round(&self, number: usize) -> &[CheckResult] {
        match number.checked_sub(1).map(|index| self.rounds.get(index)) {
            Some(Some(round)) => &round.review.checks,
            Some(None) => &self.unjudged_checks,
            None => &[],
        }
    }

    pub fn last_verdict(&self) -> Option<&Verdict> {
        self.rounds.last().map(|round| &round.review.verdict)
    }

    /// The worker's latest reply, or an empty text.
    pub fn last_reply(&self) -> &str {
        self.works().last().map_or("", |work| &work.account.reply)
    }
}

/// Finds one goal's details by their hashes.
struct Details<'a> {
    store: &'a StoreReader,
    goal_id: &'a str,
    /// Those that are still inside a state of version 1.
    inline: HashMap<Digest, String>,
}

impl<'a> Details<'a> {
    fn of(store: &'a StoreReader, goal_id: &'a str) -> Result<Self> {
        let (_, inline) = decode_state(&store.state_json(goal_id)?)?;
        Ok(Self {
            store,
            goal_id,
            inline: inline.into_iter().map(|detail| (detail.hash(), detail.json)).collect(),
        })
    }

    fn get<T: DeserializeOwned>(&self, hash: Digest) -> Result<T> {
        let damaged = || format!("a round of goal {} is damaged", self.goal_id);
        if let Some(json) = self.inline.get(&hash) {
            return serde_json::from_str(json).with_context(damaged);
        }
        let query =
            self.store.connection.prepare_cached("SELECT json FROM details WHERE goal_id = ? AND hash = ?");
        let json: String = query
            .and_then(|mut query| query.query_row(params![self.goal_id, hash.0], |row| row.get(0)))
            .with_context(damaged)?;
        if Digest::of(&json) != hash {
            return Err(Error::system(damaged()).hint("see `ddc-audit verify`"));
        }
        serde_json::from_str(&json).with_context(damaged)
    }
}
