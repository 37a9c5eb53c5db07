//! The write side: taking goals in, driving them to a verdict, and delivering their results.
//!
//! `Runner` is the way in. It hands each goal to `queue::dispatcher`, which calls `driver`, which has `stages` perform
//! each effect of the state machine.

mod admission;
mod calls;
mod checks;
mod delivery;
mod dependencies;
mod doctor;
mod driver;
mod forecasts;
mod intake;
mod journal;
mod measuring;
mod models;
mod notices;
mod operator;
mod paths;
mod plans;
mod pruning;
mod queue;
mod recovery;
mod remote;
mod resume_options;
mod run_cap;
mod run_setup;
mod runner;
mod stages;
mod sub_goals;
mod transfer;
mod utility;
mod writable_home;

pub use delivery::apply::{Applier, ApplyOptions, Undone, undo_apply};
pub use delivery::finish::deliver;
pub use delivery::pull_request::Publication;
pub use delivery::restore::{RestoreTarget, Restored, restore};
pub use doctor::{Diagnosis, diagnose};
pub use intake::args::GoalArgs;
pub use intake::cap_args::CapArgs;
pub use intake::goal_file::schema as goal_file_schema;
pub use intake::new_goal::NewGoal;
pub use intake::planning::GoalDraft;
pub use intake::repeated_issue::{IssueWork, work_for_issue};
pub use intake::revising::revise;
pub use intake::team_choice::{TeamResolution, resolve_team};
pub use models::GoalModels;
pub use operator::{add_note, check_decision, decide};
pub use plans::intake::{PlanDraft, TaskGoal};
pub use plans::source::{PlanSource, Request};
pub use pruning::{Pruned, prune};
pub use queue::backlog::{QueueRun, QueueScope};
pub use recovery::{find_goal, open_for_reading, recover_all};
pub use remote::{RemoteAccess, RemoteExecutor};
pub use resume_options::ResumeOptions;
pub use run_cap::RunCap;
pub use run_setup::RunSetup;
pub use runner::Runner;
pub use sub_goals::sub_goals;
pub use transfer::{PackedGoal, Transfer};
pub use utility::preview;
pub use writable_home::{WritableHome, refuse_inside_a_run};
