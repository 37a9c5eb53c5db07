//! The one way in which ddc runs a child: with a deadline, bounded capture, confinement, and an end to its whole tree.
//!
//! Every child runs under a supervisor, which is this same executable started again. A binary that
//! runs jobs must therefore call [`supervise_if_asked`] first thing in `main`.
//!
//! A [`Sandbox`] decides what a child may do, and writes that down as a policy. A [`Job`] hands the policy and the
//! command to a supervisor, which enforces the policy, keeps the deadline and ends whatever the child leaves running.

mod capture;
mod credentials;
mod deadline;
mod enforcement;
mod environment;
mod handle;
mod job;
mod layout;
mod own_executable;
mod paths;
mod policy;
mod protocol;
mod relocation;
mod sandbox;
mod scratch;
mod supervisor;
mod token_sync;

pub use deadline::until_deadline;
pub use environment::{Environment, WithheldVariable, register_secrets};
pub use job::{Finished, Job, StreamState};
pub use layout::{Overlay, ViewLayout};
pub use paths::full_paths;
pub use policy::Access;
pub use relocation::Relocation;
pub use sandbox::{Sandbox, SandboxOptions, WORKTREES};
pub use scratch::{Scratch, remove_tree};
pub use token_sync::{TokenSync, replace_secret_file};

/// Returns at once, unless this process was started as a supervisor or to sync a login's tokens.
pub fn supervise_if_asked() {
    let served = match &Vec::from_iter(std::env::args_os())[..] {
        [name, parent, policy] if name == protocol::SUPERVISOR_NAME => supervisor::serve(parent, policy),
        [name] if name == token_sync::NAME => token_sync::serve(),
        _ => return,
    };
    std::process::exit(i32::from(served.is_err()))
}
