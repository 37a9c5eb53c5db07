//! How far a team's round has come. It is stored with the goal, so a round that is cut short goes on
//! from its last finished turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::degrade::DegradeStep;
use super::gate::{GateDecision, GateRuling};
use super::turn::{MemberTurn, TurnStart};
use crate::model::Role;

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TeamProgress {
    /// The turns that count against the goal's current allowance, over all rounds.
    pub spawns: usize,
    /// Whether any round of the goal has been a team's.
    pub has_formed: bool,
    pub ruling: Option<GateRuling>,
    /// The steps that this round has taken to fit the budget.
    #[serde(rename = "given_up")]
    pub degrade_steps: Vec<DegradeStep>,
    pub turns: Vec<MemberTurn>,
    /// The turns that are under way, as they were when they began.
    pub open_turns: Vec<MemberTurn>,
    /// The number of members started in this round, including any before a restore.
    pub members_started: usize,
}

/// An event that changes a team's progress.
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
            TeamInput::TeamDegraded { step, .. } => self.degrade_steps.push(step),
            TeamInput::RoleStarted(start) => {
                self.members_started += 1;
                self.open_turns.push(start.into());
            }
            TeamInput::TeamRoundReset {} => {
                (self.ruling, self.degrade_steps, self.turns) = Default::default()
            }
            TeamInput::RoleTurn(turn) => {
                self.open_turns.retain(|open| open.member_id != turn.member_id);
                self.spawns += usize::from(turn.is_billed());
                self.has_formed |= turn.role == Role::Executor;
                self.turns.push(*turn);
            }
        }
    }

    /// Prepares for the next round, keeping only what applies to the whole goal.
    pub fn clear(&mut self) {
        *self = Self { spawns: self.spawns, has_formed: self.has_formed, ..Self::default() };
    }

    pub fn formation(&self) -> Option<GateDecision> {
        self.ruling.as_ref().map(|ruling| ruling.decision)
    }
}
