//! Everything that ddc puts on its record, as one enum that is the same when it is read as when it was written.

mod chain_link;
mod entry;
mod event;
mod observer;
mod reasons;
mod run_summary;
mod watcher;

pub use chain_link::{ChainLink, Parents};
pub use entry::{Entry, StateAfter, StoredEvent, schema};
pub use event::{
    AgentAssignment, EvalCharge, Event, EventKind, FilesWritten, GoalCreated, HostRecord, WriteCause,
};
pub use observer::{Observer, Progress, ProgressListener, Recorder};
pub use reasons::{
    AdmissionRefusal, ChargedOutcome, JudgeFault, ParseOutcome, ReplyParser, RoutedSlot, RoutingReason,
};
pub use run_summary::{AcceptedGoal, OpenItem, RunSummary};
pub use watcher::Watcher;
