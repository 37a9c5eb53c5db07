//! What ddc and a supervisor say to each other, over a socket that is the supervisor's stdin.

use std::ffi::OsString;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// A process with this name is a supervisor. Its arguments are ddc's process id and a policy in JSON.
pub const SUPERVISOR_NAME: &str = "ddc-supervisor";

/// Asks the supervisor to run a child. Its length is sent first, with the child's three streams attached.
#[derive(Serialize, Deserialize)]
pub struct ChildRequest {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub dir: OsString,
    pub environment: Vec<(OsString, OsString)>,
    pub timeout: Duration,
    /// The child is ended when the wall clock passes this time.
    pub deadline: Option<SystemTime>,
    /// Only its timeout ends such a child, even if ddc asks for it to stop or dies.
    pub is_uninterruptible: bool,
    /// The supervisor empties this folder if ddc dies, since it can hold a copy of a login.
    pub private_folder: Option<OsString>,
}

/// The supervisor answers with one of these as a line of JSON, once the child and all that it started are gone.
#[derive(Serialize, Deserialize)]
pub enum ChildOutcome {
    /// The child ended by itself, with this code as a shell would report it.
    Exited(i32),
    TimedOut,
    PastDeadline,
    /// The child was ended because ddc asked for that or died.
    Stopped,
    /// The child could not be started, for this reason.
    NotStarted(String),
}

/// A shell reports death by a signal as 128 plus the signal's number.
pub fn shell_code(code: Option<i32>, signal: Option<i32>) -> i32 {
    code.unwrap_or(128 + signal.unwrap_or_default())
}
