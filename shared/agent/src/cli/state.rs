//! State folders of its own for each call of a CLI.
//!
//! The real ones hold settings and hooks that later run unconfined, beside files that the CLI must
//! write, so they cannot be opened. Only the login is shared, since a refreshed one replaces the old.

use std::fs;
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use ddc_process::Environment;

use crate::catalog::State;

pub struct StateFolder {
    pub variable: &'static str,
    /// The variable's value for this call.
    pub value: PathBuf,
    pub path: PathBuf,
    /// The user's own, and the link to it.
    pub login: Option<(PathBuf, PathBuf)>,
}

impl State {
    fn users_value(&self, environment: &Environment) -> PathBuf {
        let usual = || Path::new(environment.get("HOME").unwrap_or("/")).join(self.usual);
        environment.get(self.variable).map_or_else(usual, PathBuf::from)
    }

    pub fn users_file(&self, name: &str, environment: &Environment) -> PathBuf {
        self.users_value(environment).join(self.name).join(name)
    }

    /// What no other child may read.
    pub fn secret_files(&self, environment: &Environment) -> impl Iterator<Item = PathBuf> {
        self.login.iter().chain(self.private).map(|name| self.users_file(name, environment))
    }
}

impl StateFolder {
    pub fn create(state: &State, environment: &Environment, scratch: &Path) -> Result<Self> {
        let value = scratch.join(state.variable.to_lowercase());
        let path = value.join(state.name);
        let login = state.login.map(|name| (state.users_file(name, environment), path.join(name)));
        let folder = Self { variable: state.variable, value, path, login };
        folder.fill(state, environment).context("cannot prepare the CLI's state folder").map(|()| folder)
    }

    fn fill(&self, state: &State, environment: &Environment) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
        for source in state.read.iter().map(|name| state.users_file(name, environment)) {
            let copy = self.path.join(source.file_name().unwrap_or_default());
            if source.is_dir() {
                symlink(source, copy)?;
            } else if source.is_file() {
                fs::copy(source, copy)?;
            }
        }
        // The worker's commands go by these variables too, and must still find their own settings and caches.
        if state.variable.starts_with("XDG_") {
            let others = fs::read_dir(state.users_value(environment)).into_iter().flatten().flatten();
            for other in others.filter(|entry| entry.file_name() != state.name) {
                symlink(other.path(), self.value.join(other.file_name()))?;
            }
        }
        self.login
            .iter()
            .filter(|(login, _)| login.exists())
            .try_for_each(|(login, link)| symlink(login, link))
    }
}

impl Drop for StateFolder {
    /// A CLI that saves its login by renaming a new file into place has replaced the link.
    fn drop(&mut self) {
        if let Some((login, link)) = &self.login
            && link.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() < 1 << 20)
            && login.exists()
            && let Ok(refreshed) = fs::read(link)
            && serde_json::from_slice::<serde_json::Map<_, _>>(&refreshed)
                .is_ok_and(|login| !login.is_empty())
        {
            let _ = fs::write(login, refreshed);
        }
    }
}
