//! ddc's home folder: its settings files, the SQLite file of goals and events, and the locks.
//!
//! `StoreReader` can only read that file. `Store` can also write it.

mod admission;
mod chain;
mod connection;
mod criteria_ledger;
mod dispatch;
mod evals;
mod events;
mod goal_events;
mod goal_queries;
mod goal_steps;
mod history;
mod history_point;
mod home;
mod lease;
mod notices;
mod pruning;
mod remote;
mod round_samples;
mod stored_state;

pub use connection::{Store, StoreReader};
pub use criteria_ledger::CriteriaLedger;
pub use events::{Filter, GoalRow};
pub use goal_events::{GoalEvents, RoundTurn, SavedTree, SecondOpinion};
pub use history::GoalHistory;
pub use history_point::HistoryPoint;
pub use home::Home;
pub use lease::Lease;
pub use remote::{PortableGoal, RemoteAssignment, RemoteRun};
pub use stored_state::decode_state;
