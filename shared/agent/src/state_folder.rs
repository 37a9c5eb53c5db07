//! A state folder of its own for a confined CLI.
//!
//! The real one holds settings and hooks that later run unconfined, beside files that the CLI must
//! write, so it cannot be opened. Only the login is shared, since a refreshed one replaces the old.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use ddc_process::Environment;

use crate::catalog::BuiltIn;

pub struct StateFolder {
    pub path: PathBuf,
    /// The user's own, and the link to it.
    pub login: PathBuf,
    link: PathBuf,
}

impl BuiltIn {
    fn state_folder(&self, environment: &Environment) -> Option<PathBuf> {
        environment
            .get(self.state.variable)
            .map(PathBuf::from)
            .or(environment.get("HOME").map(|home| Path::new(home).join(self.state.folder)))
    }

    pub fn login_file(&self, environment: &Environment) -> Option<PathBuf> {
        Some(self.state_folder(environment)?.join(self.state.login))
    }
}

impl StateFolder {
    pub fn create(cli: &BuiltIn, environment: &Environment, scratch: &Path) -> Result<Self> {
        let (real, path) = (cli.state_folder(environment).unwrap_or_default(), scratch.join("state"));
        let (login, link) = (real.join(cli.state.login), path.join(cli.state.login));
        let fill = || {
            fs::DirBuilder::new().mode(0o700).create(&path)?;
            for source in cli.state.read.iter().map(|name| real.join(name)) {
                let copy = path.join(source.file_name().unwrap_or_default());
                if source.is_dir() {
                    symlink(source, copy)?
                } else if source.is_file() {
                    fs::copy(source, copy).map(drop)?
                }
            }
            if login.exists() { symlink(&login, &link) } else { Ok(()) }
        };
        fill().context("cannot prepare the CLI's state folder").map(|()| Self { path, login, link })
    }
}

impl Drop for StateFolder {
    /// A CLI that saves its login by renaming a new file into place has replaced the link.
    fn drop(&mut self) {
        if self.link.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() < 1 << 20)
            && self.login.exists()
            && let Ok(refreshed) = fs::read(&self.link)
            && serde_json::from_slice::<serde_json::Map<_, _>>(&refreshed)
                .is_ok_and(|login| !login.is_empty())
        {
            let _ = fs::write(&self.login, refreshed);
        }
    }
}
