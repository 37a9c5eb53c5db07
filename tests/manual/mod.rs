//! What the manual and the help promise a new user.

mod ci_job;
mod completions;
mod examples;
mod limits;
mod schemas;
mod terminals;
mod verbose;
mod windows_files;

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::support::World;

impl World {
    /// Puts the five commands on the PATH, and these programs of the machine.
    pub fn with_commands(self, programs: &[&str]) -> Self {
        for command in crate::generated::definitions() {
            let name = command.get_name();
            let built = Path::new(env!("CARGO_BIN_EXE_ddc-goal")).with_file_name(name);
            symlink(built, self.path("bin").join(name)).unwrap();
        }
        for program in programs {
            symlink(which::which(program).unwrap(), self.path("bin").join(program)).unwrap();
        }
        self
    }
}
