//! How far a team's round has come. It is stored with the goal, so a round that is cut short goes on
//! from its last finished turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    DegradeStep, GateDecision, GateRuling, MemberTurn, Packet, PlannedTurns, TaskPlan, TurnStart,
    VerifierOpinion,
};
use crate::model::Role;

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TeamProgress {
    /// Billed to the goal under its present allowance, over all rounds.
    pub spawns: usize,
    /// Whether any round of the goal has been a team's.
    pub has_formed: bool,
    pub ruling: Option<GateRuling>,
    pub given_up: Vec<DegradeStep>,
    pub turns: Vec<MemberTurn>,
    /// Those under way, as they stood when they began.
    pub open_turns: Vec<MemberTurn>,
    /// In this round, also before a restore.
    pub members_started: usize,
}

/// An event that changes the board.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::EnumDiscriminants, JsonSchema)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
#[strum_discriminants(
    name(TeamInputKind),
    derive(strum::IntoStaticStr),
    strum(serialize_all = "snake_case", const_into_str)
)]
pub enum TeamInput {
    TeamGate(GateRuling),
    TeamDegraded {
        step: DegradeStep,
        spawns_left: usize,
    },
    RoleStarted(TurnStart),
    RoleTurn(Box<MemberTurn>),
    /// The workspace was put back, so what the round had done is undone.
    TeamRoundReset {},
}

impl TeamProgress {
    pub fn apply(&mut self, change: TeamInput) {
        match change {
            TeamInput::TeamGate(ruling) => self.ruling = Some(ruling),
            TeamInput::TeamDegraded { step, .. } => self.given_up.push(step),
            TeamInput::RoleStarted(start) => {
                self.members_started += 1;
                self.open_turns.push(start.into());
            }
            TeamInput::TeamRoundReset {} => (self.ruling, self.given_up, self.turns) = Default::default(),
            TeamInput::RoleTurn(turn) => {
                self.open_turns.retain(|open| open.member_id != turn.member_id);
                self.spawns += usize::from(turn.is_billed());
                self.has_formed |= turn.role == Role::Executor;
                self.turns.push(*turn);
            }
        }
    }

    /// For the next round.
    pub fn clear(&mut self) {
        *self = Self { spawns: self.spawns, has_formed: self.has_formed, ..Self::default() };
    }

    pub fn formation(&self) -> Option<GateDecision> {
        self.ruling.as_ref().map(|ruling| ruling.decision)
    }

    /// Empty until a planner has handed something off.
    pub fn plan(&self) -> TaskPlan<'_> {
        TaskPlan(self.finished(Role::Planner).last().map_or(&[], |turn| &turn.packets))
    }

    /// The executors' turns whose work is in the workspace.
    pub fn landed(&self) -> impl Iterator<Item = &MemberTurn> {
        self.finished(Role::Executor).filter(|turn| turn.conflict.is_none())
    }

    /// The sub-tasks that are not done, each after all that it waits for.
    pub fn pending(&self) -> Vec<&Packet> {
        let is_done = |task: &Packet| self.landed().any(|turn| turn.tasks.contains(&task.packet_id));
        self.plan().ordered().unwrap_or_default().into_iter().filter(|task| !is_done(task)).collect()
    }

    /// The finished turns that were given this sub-task.
    pub fn tries<'a>(&'a self, id: &'a String) -> impl Iterator<Item = &'a MemberTurn> {
        self.finished(Role::Executor).filter(|turn| turn.tasks.contains(id))
    }

    pub fn verification(&self) -> Option<(&MemberTurn, &VerifierOpinion)> {
        self.finished(Role::Verifier).find_map(|turn| Some((turn, turn.opinion.as_ref()?)))
    }

    /// What the rest of the round would take, less what has been given up. Until there is a plan, it is
    /// taken to have one sub-task, so that nothing is given up on a guess.
    pub fn still_to_come(&self) -> PlannedTurns {
        let planner = self.plan().0.is_empty();
        let whole = PlannedTurns {
            planner,
            executors: if planner { 1 } else { self.pending().len() },
            verifier: self.verification().is_none(),
            repair: !self.landed().any(|turn| turn.repair),
        };
        self.given_up.iter().fold(whole, |left, step| left.without(*step))
    }

    fn finished(&self, role: Role) -> impl Iterator<Item = &MemberTurn> {
        self.turns.iter().filter(move |turn| turn.role == role && turn.is_billed())
    }
}
