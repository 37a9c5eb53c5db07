//! Enforcing a policy with what the operating system offers. This code runs in the supervisor.

#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod network;
mod seatbelt;

use std::ffi::OsStr;
use std::io;
use std::process::{Child, Command};

use crate::policy::Policy;

/// Starts children under one policy. The supervisor itself stays unconfined, so they cannot signal it.
pub struct Spawner {
    policy: Option<Policy>,
    #[cfg(target_os = "linux")]
    rules: Option<landlock::LandlockRules>,
}

impl Spawner {
    /// This may move the process into new namespaces, so it must be called before any thread is started.
    pub fn enter(policy: Option<Policy>) -> io::Result<Self> {
        Ok(Self {
            #[cfg(target_os = "linux")]
            rules: policy.as_ref().map(landlock::enter).transpose()?,
            policy,
        })
    }

    pub fn spawn(&self, program: &OsStr, configure: impl FnOnce(&mut Command)) -> io::Result<Child> {
        // The condition at run time keeps Seatbelt's arm compiled, and so checked, on Linux too.
        let seatbelt = self.policy.as_ref().filter(|_| !cfg!(target_os = "linux"));
        let mut command =
            seatbelt.map_or_else(|| Command::new(program), |policy| seatbelt::command(policy, program));
        configure(&mut command);
        #[cfg(target_os = "linux")]
        if let Some(rules) = &self.rules {
            return landlock::spawn(rules, command);
        }
        command.spawn()
    }
}
