//! State folders of its own for each call of a CLI.
//!
//! The real ones hold settings and hooks that later run unconfined, beside files that the CLI must
//! write, so they cannot be opened.

use std::fs;
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use ddc_process::{Environment, TokenSync};

use crate::catalog::State;

pub struct StateFolder {
    pub variable: &'static str,
    /// The variable's value for this call.
    pub value: PathBuf,
    pub path: PathBuf,
    /// The user's own folders that it may write.
    pub shared: Vec<PathBuf>,
    syncs: Vec<TokenSync>,
}

impl State {
    fn users_value(&self, environment: &Environment) -> PathBuf {
        let usual = || Path::new(environment.get("HOME").unwrap_or("/")).join(self.usual);
        environment.get(self.variable).map_or_else(usual, PathBuf::from)
    }

    pub fn users_file(&self, name: &str, environment: &Environment) -> PathBuf {
        self.users_value(environment).join(self.name).join(name)
    }

    /// Where the CLI finds this folder during a call.
    pub fn in_scratch(&self, scratch: &Path) -> PathBuf {
        scratch.join(self.variable.to_lowercase()).join(self.name)
    }

    /// The user's files that these patterns name, each with its path from the folder.
    pub fn users_files(&self, patterns: &[&str], environment: &Environment) -> Vec<(PathBuf, PathBuf)> {
        let folder = self.users_file("", environment);
        let expand = |pattern: &&str| match pattern.split_once('*') {
            None => vec![PathBuf::from(pattern)],
            Some((parent, ending)) => {
                let names = fs::read_dir(folder.join(parent)).into_iter().flatten().flatten();
                let names = names.filter_map(|entry| entry.file_name().into_string().ok());
                let matching = names.filter(|name| name.ends_with(ending) && !name.starts_with('.'));
                matching.map(|name| Path::new(parent).join(name)).collect()
            }
        };
        patterns
            .iter()
            .flat_map(expand)
            .map(|name| (folder.join(&name), name))
            .filter(|(file, _)| file.exists())
            .collect()
    }

    /// What no other child may read.
    pub fn secret_files(&self, environment: &Environment) -> impl Iterator<Item = PathBuf> {
        self.shared
            .iter()
            .chain(self.tokens)
            .chain(self.private)
            .map(|name| self.users_file(name, environment))
    }
}

impl StateFolder {
    pub fn create(state: &State, environment: &Environment, scratch: &Path) -> Result<Self> {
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

    fn fill(&self, state: &State, environment: &Environment) -> io::Result<()> {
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
        // The worker's commands go by these variables too, and must still find their own settings and caches.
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

    /// What is there already stays. Nothing is written through a link, since that would lead to the user's own files.
    pub fn add(&self, name: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let path = self.path.join(name);
        if path.ancestors().take_while(|inner| *inner != self.path).any(Path::is_symlink) || path.exists() {
            return Ok(());
        }
        path.parent().into_iter().try_for_each(fs::create_dir_all).and_then(|()| create(&path))
    }
}
