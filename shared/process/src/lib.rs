//! The one way in which ddc runs a child: with a deadline, bounded capture, confinement, and an end to its whole tree.
//!
//! Every child runs under a supervisor, which is this same executable started again. A binary that
//! runs jobs must therefore call [`supervise_if_asked`] first thing in `main`.

mod capture;
mod environment;
mod handle;
mod job;
mod relocation;
mod sandbox;
mod scratch;
mod supervisor;
mod token_sync;

pub use environment::{Environment, Withheld, register_secrets};
pub use job::{Finished, Job, Reading};
pub use relocation::Relocation;
pub use sandbox::{Access, Layout, Overlay, Sandbox, SandboxOptions, WORKTREES, full_paths};
pub use scratch::{Scratch, remove_tree};
pub use supervisor::supervise_if_asked;
pub use token_sync::{TokenSync, replace_secret_file};
