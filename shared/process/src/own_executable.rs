//! Starting ddc's own executable again, for work that must outlive a ddc that is killed.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, io};

/// The new process gets `name` as its first argument, and learns its job from that.
pub fn command(name: &str) -> io::Result<Command> {
    // This link stays valid when the binary is replaced while it runs.
    let mut command =
        Command::new(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? });
    command.arg0(name);
    Ok(command)
}
