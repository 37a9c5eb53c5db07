//! State folders of its own for each call of a CLI.
//!
//! The real ones hold settings and hooks that later run unconfined, beside files that the CLI must
//! write, so they cannot be opened.

use std::fs;
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use ddc_process::Environment;
use serde_json::Value;

use crate::catalog::State;

pub struct StateFolder {
    pub variable: &'static str,
    /// The variable's value for this call.
    pub value: PathBuf,
    pub path: PathBuf,
    /// The user's own, and the link to it.
    pub login: Option<(PathBuf, PathBuf)>,
    /// The user's own, the copy, and what that began as.
    tokens: Option<(PathBuf, PathBuf, Value)>,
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
        self.login
            .iter()
            .chain(&self.tokens)
            .chain(self.private)
            .map(|name| self.users_file(name, environment))
    }
}

impl StateFolder {
    pub fn create(state: &State, environment: &Environment, scratch: &Path) -> Result<Self> {
        let value = scratch.join(state.variable.to_lowercase());
        let path = state.in_scratch(scratch);
        let login = state.login.map(|name| (state.users_file(name, environment), path.join(name)));
        let tokens = state.tokens.and_then(|name| {
            let own = state.users_file(name, environment);
            read_login(&own).map(|tokens| (own, path.join(name), tokens))
        });
        let folder = Self { variable: state.variable, value, path, login, tokens };
        folder.fill(state, environment).context("cannot prepare the CLI's state folder").map(|()| folder)
    }

    fn fill(&self, state: &State, environment: &Environment) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
        for source in state.read.iter().chain(&state.tokens).map(|name| state.users_file(name, environment)) {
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

    /// What is there already stays. Nothing is written through a link, since that would lead to the user's own files.
    pub fn add(&self, name: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let path = self.path.join(name);
        if path.ancestors().take_while(|inner| *inner != self.path).any(Path::is_symlink) || path.exists() {
            return Ok(());
        }
        path.parent().into_iter().try_for_each(fs::create_dir_all).and_then(|()| create(&path))
    }
}

impl Drop for StateFolder {
    fn drop(&mut self) {
        // A CLI that saves its login by renaming a new file into place has replaced the link.
        if let Some((login, link)) = &self.login
            && !link.is_symlink()
            && login.exists()
            && let Some(refreshed) = read_login(link)
        {
            let _ = fs::write(login, refreshed.to_string());
        }
        if let Some((own, copy, before)) = &self.tokens
            && let Some(after) = read_login(copy).filter(|after| after != before && !copy.is_symlink())
            && let Some(mut tokens) = read_login(own)
        {
            take_refreshed(&mut tokens, before, &after);
            let _ = fs::write(own, tokens.to_string());
        }
    }
}

fn read_login(file: &Path) -> Option<Value> {
    let login: Value = serde_json::from_str(&ddc_core::document::read_if_sound(file)?).ok()?;
    login.as_object().is_some_and(|fields| !fields.is_empty()).then_some(login)
}

/// Only the tokens that this call has renewed, of logins that the user already has.
fn take_refreshed(tokens: &mut Value, before: &Value, after: &Value) {
    for (provider, login) in tokens.as_object_mut().into_iter().flatten() {
        for field in ["access", "refresh", "expires"] {
            let renewed = &after[provider][field];
            if let Some(old) =
                login.get_mut(field).filter(|_| !renewed.is_null() && *renewed != before[provider][field])
            {
                *old = renewed.clone();
            }
        }
    }
}
