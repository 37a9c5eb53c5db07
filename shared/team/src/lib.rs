//! One round of a goal by a team: plan, execute, verify, and one repair. A team changes who does the
//! work. The judge still decides.
//!
//! [`run_round`] holds the order of the stages, which are in `planning.rs`, `execution.rs` and `verification.rs`.

mod archive;
mod context;
mod execution;
mod gate;
mod handoff;
mod member;
mod models;
mod packet_rules;
mod plan;
mod planning;
mod progress;
mod prompt;
#[cfg(test)]
mod properties;
mod receipts;
mod round;
mod state;
mod verification;

pub use archive::archive;
pub use context::{RoundHost, TeamRound};
pub use gate::decide_gate;
pub use models::Team;
pub use packet_rules::{packet_bytes, parse_packet};
pub use round::{TeamRoundOutcome, run_round};
pub use verification::{VerifierInput, read_opinion};
