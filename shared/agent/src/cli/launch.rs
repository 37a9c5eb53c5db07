//! The arguments, variables and files with which a CLI is started.

use std::path::PathBuf;

use super::login::Login;
use super::renewal_lock::ExpiringLogin;
use super::usage_log::UsageLog;

/// How a CLI is started for one call.
#[derive(Default)]
pub struct Launch<'a> {
    pub args: Vec<String>,
    /// The arguments that come after the user's own `args`.
    pub last_args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The files to write in the CLI's first state folder, each with its text.
    pub files: Vec<(PathBuf, String)>,
    /// The links to make in that folder, each with its target.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub login: Option<&'a dyn Login>,
    pub synced_login: Option<ExpiringLogin>,
    pub usage_log: Option<UsageLog>,
    pub prompt: &'a str,
}

impl Launch<'_> {
    pub fn flags(&mut self, flags: &[&str]) {
        self.args.extend(flags.iter().map(ToString::to_string));
    }

    pub fn option(&mut self, flag: &str, value: impl ToString) {
        self.args.extend([flag.to_owned(), value.to_string()]);
    }

    pub fn file(&mut self, name: impl Into<PathBuf>, text: impl ToString) {
        self.files.push((name.into(), text.to_string()));
    }

    pub fn set(&mut self, variable: &str, value: impl ToString) {
        self.env.push((variable.to_owned(), value.to_string()));
    }
}
