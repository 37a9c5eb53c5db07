//! A team of planner, executors and verifier: who is in it, when it forms, what its members pass each
//! other, and what it may spend.

mod budget;
mod gate;
mod packet;
mod plan;
mod progress;
mod receipt;
mod refusal;
mod spec;
mod turn;

pub use budget::{DegradeStep, PlannedTurns};
pub use gate::{GateDecision, GateMeasures, GateMode, GateReason, GateRuling, GateSignal};
pub use packet::{Artifact, Packet, ToolScope};
pub use plan::TaskPlan;
pub use progress::{TeamInput, TeamInputKind, TeamProgress};
pub use receipt::{ArtifactReceipt, ReceiptStatus};
pub use refusal::{Refusal, RefusalCode};
pub use spec::{RoleBinding, Routing, TeamSpec};
pub use turn::{
    Fidelity, MemberTurn, MergeConflict, TurnOutcome, TurnStart, VerifierOpinion, VerifierVerdict,
};
