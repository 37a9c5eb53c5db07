//! What a goal stores about its team of planner, executors and verifier. The rules that act on it are in `ddc-team`.

mod degrade;
mod fidelity;
mod gate;
mod packet;
mod progress;
mod receipt;
mod spec;
mod turn;

pub use degrade::DegradeStep;
pub use fidelity::Fidelity;
pub use gate::{GateDecision, GateMeasures, GateMode, GateReason, GateRuling, GateSignal};
pub use packet::{Artifact, Packet, ToolScope};
pub use progress::{TeamInput, TeamInputKind, TeamProgress};
pub use receipt::{ArtifactReceipt, ReceiptStatus};
pub use spec::{RoleBinding, Routing, TeamSpec};
pub use turn::{MemberTurn, MergeConflict, TurnOutcome, TurnStart, VerifierOpinion, VerifierVerdict};
