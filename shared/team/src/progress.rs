//! What can be read from the turns that a round has had so far.

use ddc_config::PlannedTurns;
use ddc_core::model::Role;
use ddc_core::team::{MemberTurn, Packet, TeamProgress, VerifierOpinion};

use crate::plan::TaskPlan;

pub trait ProgressQueries {
    /// The planner's sub-tasks. There are none until a planner has handed something off.
    fn plan(&self) -> TaskPlan<'_>;

    /// The executors' turns whose work is in the workspace.
    fn merged_turns(&self) -> impl Iterator<Item = &MemberTurn>;

    /// The sub-tasks that are not done, in the order of their dependencies.
    fn pending(&self) -> Vec<&Packet>;

    /// The finished turns that were given this sub-task.
    fn attempts<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a MemberTurn>;

    fn verification(&self) -> Option<(&MemberTurn, &VerifierOpinion)>;

    /// The turns that the rest of the round would take, without those that have been dropped. Until there is a plan,
    /// one sub-task is assumed, so that nothing is dropped on a guess.
    fn remaining_turns(&self) -> PlannedTurns;
}

impl ProgressQueries for TeamProgress {
    fn plan(&self) -> TaskPlan<'_> {
        TaskPlan(finished_turns(self, Role::Planner).last().map_or(&[], |turn| &turn.packets))
    }

    fn merged_turns(&self) -> impl Iterator<Item = &MemberTurn> {
        finished_turns(self, Role::Executor).filter(|turn| turn.conflict.is_none())
    }

    fn pending(&self) -> Vec<&Packet> {
        let is_done = |task: &Packet| self.merged_turns().any(|turn| turn.tasks.contains(&task.packet_id));
        self.plan().ordered().unwrap_or_default().into_iter().filter(|task| !is_done(task)).collect()
    }

    fn attempts<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a MemberTurn> {
        finished_turns(self, Role::Executor).filter(move |turn| turn.tasks.iter().any(|task| task == id))
    }

    fn verification(&self) -> Option<(&MemberTurn, &VerifierOpinion)> {
        finished_turns(self, Role::Verifier).find_map(|turn| Some((turn, turn.opinion.as_ref()?)))
    }

    fn remaining_turns(&self) -> PlannedTurns {
        let planner = self.plan().0.is_empty();
        let whole = PlannedTurns {
            planner,
            executors: if planner { 1 } else { self.pending().len() },
            verifier: self.verification().is_none(),
            repair: !self.merged_turns().any(|turn| turn.repair),
        };
        self.degrade_steps.iter().fold(whole, |left, step| left.without(*step))
    }
}

/// What ddc itself noticed about an executor's turn, for the members who come after it.
pub fn turn_remarks(turn: &MemberTurn) -> Vec<String> {
    let no_packet = turn.packets.is_empty().then(|| "It handed off no packet.".to_owned());
    let remarks = no_packet.iter().chain(&turn.breaches);
    remarks.map(|remark| format!("The executor of {}: {remark}", turn.tasks.join(", "))).collect()
}

fn finished_turns(progress: &TeamProgress, role: Role) -> impl Iterator<Item = &MemberTurn> {
    progress.turns.iter().filter(move |turn| turn.role == role && turn.is_billed())
}
