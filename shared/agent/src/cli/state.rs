//! State folders of its own for each call of a CLI.
//!
//! The real ones hold settings and hooks that later run unconfined, beside files that the CLI must
//! write, so they cannot be opened.

use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use ddc_core::{Context, Result};
use ddc_process::{Environment, TokenSync};

use crate::catalog::state_folder::StateFolderSpec;

pub struct StateFolder {
    pub variable: &'static str,
    /// The variable's value for this call.
    pub value: PathBuf,
    pub path: PathBuf,
    /// The user's own folders that the CLI may write.
    pub shared: Vec<PathBuf>,
    syncs: Vec<TokenSync>,
}

impl StateFolder {
    pub fn create(state: &StateFolderSpec, environment: &Environment, scratch: &Path) -> Result<Self> {
        let value = scratch.join(state.variable.to_lowercase());
        let path = state.in_scratch(scratch);
        let users = state.users_file("", environment);
        let has_login = state.shared.iter().any(|name| users.join(name).exists());
        let shared = state.shared.iter().filter(|_| has_login).map(|name| users.join(name)).collect();
        let mut folder = Self { variable: state.variable, value, path, shared, syncs: vec![] };
        folder.fill(state, environment).context("cannot prepare the CLI's state folder")?;
        for name in state.tokens {
            folder.syncs.extend(TokenSync::start(&users, &folder.path, name, state.token_lock)?);
        }
        Ok(folder)
    }

    fn fill(&self, state: &StateFolderSpec, environment: &Environment) -> io::Result<()> {
        let create = |folder| fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
        create(&self.path)?;
        for source in state.read.iter().map(|name| state.users_file(name, environment)) {
            let copy = self.path.join(source.file_name().unwrap_or_default());
            if source.is_dir() {
                symlink(source, copy)?;
            } else if source.is_file() {
                fs::copy(source, copy)?;
            }
        }
        // The worker's commands use the XDG variables too, and must still find their own settings and caches.
        if state.variable.starts_with("XDG_") {
            let others = fs::read_dir(state.users_value(environment)).into_iter().flatten().flatten();
            for other in others.filter(|entry| entry.file_name() != state.name) {
                symlink(other.path(), self.value.join(other.file_name()))?;
            }
        }
        self.shared.iter().zip(state.shared).try_for_each(|(folder, name)| {
            create(folder).and_then(|()| symlink(folder, self.path.join(name)))
        })
    }

    /// Creates an entry unless it exists. Nothing is written through a link, since that would change the user's own
    /// files.
    pub fn add(&self, name: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let path = self.path.join(name);
        if path.ancestors().take_while(|inner| *inner != self.path).any(Path::is_symlink) || path.exists() {
            return Ok(());
        }
        path.parent().into_iter().try_for_each(fs::create_dir_all).and_then(|()| create(&path))
    }
}
