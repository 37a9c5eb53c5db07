//! A team of planner, executors and verifier: who is in it, when it forms, what its members pass each
//! other, and what it may spend.

mod board;
mod budget;
mod gate;
mod packet;
mod plan;
#[cfg(test)]
mod properties;
mod receipt;
mod refusal;
mod spec;
mod turn;

pub use board::{Board, Move, Note};
pub use budget::{Allotment, Budget, Sacrifice};
pub use gate::{Formation, GateMode, GateReason, Measures, Ruling, Signal};
pub use packet::{Artifact, Packet, ToolScope};
pub use plan::Plan;
pub use receipt::{Receipt, ReceiptStatus};
pub use refusal::{Refusal, Token};
pub use spec::{Agent, Binding, Catalog, RoleSettings, Roles, Spec, TeamSettings};
pub use turn::{Conflict, Fidelity, Opinion, Ruled, Start, Turn, TurnOutcome};
