//! Creating a goal and changing its state. A state and the event that led to it are committed together or not at all.

use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::goal::{
    Baseline, Detail, Evidence, Goal, GoalPolicy, Input, Limits, Refused, Setup, State, Status,
};
use ddc_core::{Context, Result};
use ddc_event::{Entry, Event, GoalCreated, StateAfter};
use ddc_sqlite::Durability;
use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use crate::chain::NewEntry;
use crate::connection::Store;
use crate::stored_state::decode_state;

impl Store {
    pub fn create(
        &self,
        id: String,
        contract: &Contract,
        setup: Setup,
        limits: Limits,
        policy: GoalPolicy,
    ) -> Result<(Goal, Entry)> {
        ddc_sqlite::write(&self.connection, Durability::Now, |connection| {
            let created = Timestamp::now();
            let state = State::new(limits, policy, created);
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
            let setup_hash = Digest::of(to_json(&goal.setup)?);
            let (contract, setup, policy) =
                (goal.contract.clone(), goal.setup.clone(), goal.state.policy.clone());
            let event =
                Event::GoalCreated(GoalCreated { contract, setup, setup_hash, limits, policy }.into());
            let entry = NewEntry::of(&event, None)
                .with_contract(&goal.contract)
                .with_state(&state_after(&goal.state, &to_json(&goal.state)?));
            let event = entry.append(connection, Some(&goal.id), created)?;
            if goal.state.pause.is_some() {
                self.queue_notice(&event)?;
            }
            Ok((goal, event))
        })
    }

    /// Steps the state as it is stored now, which another process may have changed.
    pub fn apply(&self, id: &str, input: Input) -> Result<Result<(State, Entry), Refused>> {
        // If a power cut takes one of these back, only the record of a call is lost, so they do not wait for the disk.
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
    fn step(&self, id: &str, input: Input) -> Result<Result<(State, Entry), Refused>> {
        self.refuse_if_away(id)?;
        let ((old, mut details), now) = (decode_state(&self.state_json(id)?)?, Timestamp::now());
        let lost_calls =
            if matches!(input, Input::Interrupted { .. }) { old.open_calls.clone() } else { vec![] };
        let (old_status, round) = (old.status(), old.effect().map(|_| old.round()));
        let masked = ddc_redact::masked(&input).context("cannot mask a secret")?;
        details.extend(details_of(&masked));
        let state = match old.step(masked, now) {
            Ok(state) => state,
            Err(refused) => return Ok(Err(refused)),
        };
        let after = StateAfter {
            lost_calls: lost_calls.clone(),
            ..self.save(id, &state, &to_json(&state)?, &details)?
        };
        let event = NewEntry::of(&input.clone().into(), round).with_state(&after).append(
            &self.connection,
            Some(id),
            now,
        )?;
        if ![old_status, Status::Pending].contains(&state.status())
            || matches!(input, Input::ApprovalRequested(_))
        {
            self.queue_notice(&event)?;
        }
        if let Some(parent) = &state.policy.parent {
            for call in
                lost_calls.iter().chain(if let Input::ModelCall(call) = &input { Some(call) } else { None })
            {
                let _ = self
                    .step(parent, Input::SubGoalCharged { usage: call.usage, estimated: call.estimated })?;
            }
        }
        Ok(Ok((state, event)))
    }

    /// Writes the state, whose JSON is `json`, and the details that it has gained.
    pub(crate) fn save(&self, id: &str, state: &State, json: &str, details: &[Detail]) -> Result<StateAfter> {
        let write = || {
            let mut update =
                self.connection.prepare_cached("UPDATE goals SET status = ?, state = ? WHERE id = ?")?;
            update.execute(params![state.status().to_string(), json, id])?;
            let mut insert =
                self.connection.prepare_cached("INSERT OR IGNORE INTO details VALUES (?, ?, ?, ?)")?;
            for detail in details.iter().filter(|detail| !(detail.is_reply && state.is_pruned)) {
                insert.execute(params![id, detail.hash().0, detail.is_reply, detail.json])?;
            }
            if state.is_pruned {
                self.connection.execute("DELETE FROM details WHERE goal_id = ? AND is_reply", [id])?;
            }
            Ok::<_, rusqlite::Error>(())
        };
        write().context("cannot save the goal").map(|()| state_after(state, json))
    }
}

/// The parts of an input that the state will name by their hashes.
fn details_of(input: &Input) -> Vec<Detail> {
    match input {
        Input::BaselineTaken(Baseline { checks, .. })
        | Input::EvidenceGathered(Evidence { checks, .. })
        | Input::VerdictDeferred(Evidence { checks, .. }) => vec![Detail::of(checks)],
        Input::WorkFinished { work, .. } | Input::WorkAmended(work) => Detail::of_work(work).into(),
        Input::Verdict(review) => vec![Detail::of(review)],
        _ => vec![],
    }
}

fn state_after(state: &State, json: &str) -> StateAfter {
    StateAfter {
        lost_calls: vec![],
        status: state.status(),
        pause: state.pause.clone(),
        state_hash: Digest::of(json),
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).context("cannot save the goal")
}
