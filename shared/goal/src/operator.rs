//! Looking goals up, and a person's decisions about them.

use ddc_config::OnRestart;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Decision, Goal, Input, PendingApproval, Refused, Status};
use ddc_core::team::TeamInput;
use ddc_core::{Error, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Goals;
use crate::stages::unfinished_work;

const NOTE_EVENT: &str = "operator_note";
const LONGEST_TEXT: usize = 4_000;

#[derive(Serialize, Deserialize)]
struct Note {
    text: String,
}

impl Goals {
    /// By its id, or any prefix that only it has.
    pub fn find(&self, id: &str) -> Result<Goal> {
        self.bring_up_to_date(self.store.find(id)?)
    }

    /// Oldest first. With no status named, every goal.
    pub fn list(&self, statuses: &[Status]) -> Result<Vec<Goal>> {
        self.notice_deaths()?;
        self.store.list(statuses)
    }

    /// Records what killed processes have left. No file of the operator's is touched.
    pub fn notice_deaths(&self) -> Result<()> {
        for goal in self.store.list(&[&Status::DRIVEN[..], &[Status::NeedsHuman]].concat())? {
            self.bring_up_to_date(goal)?;
        }
        Ok(())
    }

    /// Deciding the same thing twice changes nothing.
    pub fn decide(&self, id: &str, mut decision: Decision) -> Result<Goal> {
        let goal = self.find(id)?;
        self.check_decision(&goal, &decision)?;
        // Open until the direction is stored, so that its true text is not pruned for being nobody's.
        let _keeper = match &mut decision {
            Decision::Steer { text, unmasked } if ddc_redact::holds_one(text) => {
                let keeper = self.workspace(&goal.setup.root)?;
                *unmasked = Some(keeper.keep_private(text.clone().into_bytes())?);
                Some(keeper)
            }
            _ => None,
        };
        let status = match self.store.apply(&goal.id, Input::OperatorDecision(decision.clone()))? {
            Ok((state, _)) => {
                let goal = Goal { state, ..goal };
                self.end_sub_goals(&goal.state)?;
                if !matches!(decision, Decision::Steer { .. }) {
                    self.wake_parent(&goal)?;
                }
                return Ok(goal);
            }
            Err(Refused(status)) => status,
        };
        let is_already_so = match &decision {
            Decision::Retry { .. } => status == Status::Pending,
            Decision::Done => status == Status::Done,
            Decision::Cancel => status == Status::Cancelled,
            Decision::Stop { .. } => status == Status::Cancelled || goal.state.stop.is_some(),
            Decision::Approve | Decision::Deny => {
                let is_overdue = goal.state.permits.waiting().is_some()
                    || status == Status::Cancelled && decision == Decision::Approve;
                !is_overdue
                    && self.store.recorded::<Decision>(&goal.id, "operator_decision", 1)?.first()
                        == Some(&decision)
            }
            Decision::Takeover { .. } => status == Status::NeedsHuman,
            Decision::Steer { .. } => false,
        };
        let hint = match decision {
            _ if is_already_so => return Ok(goal),
            _ if goal.state.has_ended() => "it has ended; create a new goal",
            Decision::Approve | Decision::Deny => "it is not waiting for an approval",
            Decision::Retry { .. } if status == Status::NeedsHuman => "its start needs `approve` or `deny`",
            Decision::Cancel => "use `ddc-goal stop` for a goal that is running",
            _ => "this decision is for a goal that is paused for a person",
        };
        Err(Error::input(format!("cannot {decision} goal {}: it is {status}", goal.id)).hint(hint))
    }

    /// For a direction, this also learns the secrets of the goal's env files, which it may quote.
    pub fn check_decision(&self, goal: &Goal, decision: &Decision) -> Result<()> {
        let Decision::Steer { text, .. } = decision else { return Ok(()) };
        check_length(text)?;
        ddc_workspace::learn_secrets_in(goal.setup.home_root());
        if let Some(start) = goal.state.start().filter(|_| !goal.state.has_ended()) {
            self.workspace(&goal.setup.root)?.learn_secrets_of(start)?;
        }
        if ddc_redact::holds_one(text) && self.store.posting(&goal.id)?.is_some() {
            return Err(Error::input("the direction holds a secret, so it cannot go to another host")
                .hint("set that on the workers, and name its variable in the direction"));
        }
        Ok(())
    }

    /// A note is for people. No model is shown it.
    pub fn add_note(&self, goal: &Goal, text: String) -> Result<()> {
        check_length(&text)?;
        self.store.record_durably(&goal.id, &json!({"kind": NOTE_EVENT, "data": Note { text }})).map(drop)
    }

    pub fn notes(&self, goal: &Goal) -> Result<Vec<String>> {
        Ok(self
            .store
            .recorded::<Note>(&goal.id, NOTE_EVENT, u32::MAX)?
            .into_iter()
            .map(|note| note.text)
            .collect())
    }

    /// Records what has happened to a goal while no process was looking: its driver died, or its kickoff expired.
    fn bring_up_to_date(&self, mut goal: Goal) -> Result<Goal> {
        if matches!(goal.state.ask(), Some(PendingApproval::Kickoff { expires }) if expires <= Timestamp::now())
        {
            let _ = self.store.apply(&goal.id, Input::ApprovalExpired {})?;
        } else if Status::DRIVEN.contains(&goal.state.status())
            && let Some(_lease) = self.home.lease(&goal.id)?
        {
            ddc_process::Scratch::sweep();
            let is_in_a_view = !self.has_own_root(&goal) && self.view_link(&goal).exists();
            // Measured now, so that what a person edits in a worktree from here on is not taken for the worker's.
            if let Ok(Some(work)) =
                unfinished_work(&self.files_of(&goal)?, &self.store.state(&goal.id)?, is_in_a_view)
            {
                let _ = self.store.apply(&goal.id, Input::WorkAmended(work))?;
            }
            for mut turn in self.store.state(&goal.id)?.team.open_turns {
                turn.end(Some(&Failure::new(FailureKind::Stopped, "the process that drove it died")));
                let _ = self.store.apply(&goal.id, Input::Team(TeamInput::RoleTurn(turn.into())))?;
            }
            if Status::DRIVEN.contains(&self.store.state(&goal.id)?.status()) {
                let settings = self.home.settings(goal.setup.agent.as_deref());
                let requeue =
                    settings.is_ok_and(|settings| settings.goal_loop.resume_on_restart == OnRestart::Auto);
                let _ = self.store.apply(&goal.id, Input::Interrupted { lost: true, requeue })?;
            }
        } else {
            return Ok(goal);
        }
        goal.state = self.store.state(&goal.id)?;
        Ok(goal)
    }
}

fn check_length(text: &str) -> Result<()> {
    match text.trim().chars().count() {
        1..=LONGEST_TEXT => Ok(()),
        length => Err(Error::input(format!("the text has {length} characters"))
            .hint(format!("write 1 to {LONGEST_TEXT}"))),
    }
}
