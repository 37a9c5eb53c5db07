//! The state of a round that is running, which all of its stages and members share.

use std::cell::RefCell;
use std::collections::HashMap;

use ddc_config::PlannedTurns;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::Input;
use ddc_core::team::{TeamInput, TeamProgress};
use ddc_core::usage::Usage;
use ddc_event::Event;

use crate::context::TeamRound;
use crate::progress::ProgressQueries;

pub struct RoundState<'a> {
    pub round: &'a TeamRound<'a>,
    progress: RefCell<TeamProgress>,
    /// What each running model call has used so far, by the id of its member.
    pub in_flight: RefCell<HashMap<String, Usage>>,
}

impl<'a> RoundState<'a> {
    pub fn new(round: &'a TeamRound<'a>, progress: TeamProgress) -> Self {
        Self { round, progress: progress.into(), in_flight: RefCell::default() }
    }

    /// Returns a copy, so that no borrow is held while another member commits a change.
    pub fn progress(&self) -> TeamProgress {
        self.progress.borrow().clone()
    }

    /// Applies a change to the progress, and has the goal store it.
    pub fn commit(&self, change: TeamInput) {
        self.progress.borrow_mut().apply(change.clone());
        self.record(Event::Input(Input::Team(change)));
    }

    pub fn record(&self, event: Event) {
        self.round.host.caller().observer.record(event);
    }

    pub fn remaining_turns(&self) -> PlannedTurns {
        let turns = self.progress.borrow().remaining_turns();
        PlannedTurns { repair: turns.repair && self.round.settings.dispatch.team_budget.turns() > 1, ..turns }
    }

    /// Takes the steps of `degrade_order` that make the rest of the round fit the budget. Fails if it cannot fit.
    pub fn degrade_to_fit_budget(&self) -> Result<(), Failure> {
        let (budget, progress) = (&self.round.settings.dispatch.team_budget, self.progress());
        let spawns_left = budget.spawns().saturating_sub(progress.spawns);
        let left = ddc_text::count(spawns_left, "spawn");
        let steps = budget.degrade_steps(self.remaining_turns(), progress.spawns).ok_or_else(|| {
            let message = format!(
                "The team has {left} left of `dispatch.team_budget.max_spawns_per_task` = {}, too few for this round.",
                budget.spawns()
            );
            Failure::new(FailureKind::OverBudget, message)
        })?;
        for &step in steps.iter().filter(|step| !progress.degrade_steps.contains(step)) {
            tracing::debug!("the round drops `{step}`, because the team has only {left} left");
            self.commit(TeamInput::TeamDegraded { step, spawns_left });
        }
        Ok(())
    }
}
