//! A first round that is done by sub-goals: driving them, and gathering their results.

use ddc_core::Result;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Decision, Goal, Input, PauseReason, State, Status, SubGoal};
use ddc_core::usage::Cap;

use super::Stages;

const REPLY_BYTES: usize = 1_500;

/// What the sub-goals have come to.
pub(super) enum Gathered {
    /// Their accounts.
    All(String),
    /// What is left for the goal's own worker, since it was given up or could not be merged.
    AllBut(String),
}

impl Stages<'_> {
    /// Returns once every sub-goal has ended. While one is stuck, so is the goal.
    pub(super) async fn gather(&self, state: &State, plan: &[SubGoal]) -> Result<Gathered, Failure> {
        self.create_sub_goals(state, plan)?;
        let given_up = self.set_going(state)?;
        // A stop may have come before there was anything to stop.
        self.goals.end_sub_goals(&self.journal.stored()?)?;
        let (ids, lent) = (Vec::from_iter(plan.iter().map(|part| part.id.clone())), self.goals.lend_place());
        let never = std::future::pending::<()>();
        self.goals.work_through(&ids, self.goal.setup.no_sandbox, self.journal.watcher, never).await?;
        drop(lent);

        let parts = self.goals.sub_goals(state)?;
        let stuck = Vec::from_iter(
            parts.iter().filter(|part| part.state.status() != Status::Done && !given_up.contains(&part.id)),
        );
        if stuck.is_empty() {
            return Ok(self.merge(&parts)?);
        }
        let lines = stuck.iter().map(|part| {
            let detail = part
                .state
                .pause
                .as_ref()
                .map_or(String::new(), |pause| format!(": {}", ddc_text::one_line(&pause.detail, 200)));
            format!("{} is {}{detail}", part.id, part.state.status())
        });
        let is_broken =
            |part: &&Goal| part.state.pause.as_ref().is_some_and(|pause| pause.reason == PauseReason::Infra);
        let kind = match self.journal.stored()?.spent_flag() {
            Some(_) => FailureKind::OverBudget,
            None if stuck.iter().any(is_broken) => FailureKind::System,
            None => FailureKind::Blocked,
        };
        Err(Failure::new(kind, format!("Not every sub-goal is done.\n{}", Vec::from_iter(lines).join("\n"))))
    }

    /// Carrying on with the goal carries on with its paused parts. Returns those that have been given up.
    fn set_going(&self, state: &State) -> Result<Vec<String>> {
        self.goals.notice_deaths()?;
        let mut given_up = Vec::new();
        for Goal { id, setup, state: part, .. } in self.goals.sub_goals(state)? {
            let is_lost = matches!(part.status(), Status::Failed | Status::Cancelled)
                || setup.after.iter().any(|upstream| given_up.contains(upstream));
            let decision = if is_lost { Decision::Cancel } else { Decision::Retry { cap: Cap::default() } };
            let _ = self.goals.store.apply(&id, Input::OperatorDecision(decision))?;
            given_up.extend(is_lost.then_some(id));
        }
        Ok(given_up)
    }

    fn merge(&self, parts: &[Goal]) -> Result<Gathered> {
        let (mut accounts, mut left) = (Vec::new(), Vec::<&Goal>::new());
        for part in parts {
            let is_usable = part.state.status() == Status::Done
                && !left.iter().any(|left| part.setup.after.contains(&left.id));
            if !part.state.delivery.applied {
                if !is_usable || !self.goals.absorb(&self.view, part)?.is_empty() {
                    left.push(part);
                    continue;
                }
                self.goals.mark_applied(part, vec![])?;
            }
            let reply = part.state.works().last().map_or("", |work| &work.account.reply);
            accounts.push(format!("Sub-goal: {}\n{}", title(part), ddc_text::excerpt(reply, REPLY_BYTES)));
        }
        let describe = |part: &&Goal| format!("- {} ({})\n", title(part), part.contract.criteria.join("; "));
        Ok(if left.is_empty() {
            Gathered::All(accounts.join("\n\n"))
        } else {
            Gathered::AllBut(left.iter().map(describe).collect())
        })
    }
}

fn title(part: &Goal) -> &str {
    part.contract.goal.lines().next().unwrap_or_default()
}
