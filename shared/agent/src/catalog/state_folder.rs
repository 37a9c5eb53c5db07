//! Where a CLI keeps its own files, and which of them a call gets.

use std::fs;
use std::path::{Path, PathBuf};

use ddc_process::Environment;

/// A folder in which a CLI keeps its own files.
pub struct StateFolderSpec {
    /// The variable that moves the folder, and that variable's default value within the user's home.
    pub variable: &'static str,
    pub usual: &'static str,
    /// The folder's own name, if the variable names its parent.
    pub name: &'static str,
    /// The folders that hold the login and its locks, which a call shares with the user's own CLI.
    pub shared: &'static [&'static str],
    /// The login files that a call gets a copy of. Their tokens are kept in sync with the user's.
    pub tokens: &'static [&'static str],
    /// The folder that the CLI creates as a lock while it renews those tokens.
    pub token_lock: Option<&'static str>,
    /// The other entries that the CLI needs in every role. Files are copied, and folders are linked.
    pub read: &'static [&'static str],
    /// The user's set-up, which is linked for a role with a workspace. `*` stands for the start of each name in a folder.
    pub set_up: &'static [&'static str],
    /// The entries that hold keys, which are hidden from every child.
    pub private: &'static [&'static str],
}

impl StateFolderSpec {
    /// A folder of which a call gets nothing, for a catalog entry to override.
    pub(super) const fn new(variable: &'static str, usual: &'static str) -> Self {
        Self {
            variable,
            usual,
            name: "",
            shared: &[],
            tokens: &[],
            token_lock: None,
            read: &[],
            set_up: &[],
            private: &[],
        }
    }

    /// The value that the variable has for the user.
    pub fn users_value(&self, environment: &Environment) -> PathBuf {
        let usual = || Path::new(environment.get("HOME").unwrap_or("/")).join(self.usual);
        environment.get(self.variable).map_or_else(usual, PathBuf::from)
    }

    pub fn users_file(&self, name: &str, environment: &Environment) -> PathBuf {
        self.users_value(environment).join(self.name).join(name)
    }

    /// The path at which the CLI finds this folder during a call.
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

    /// The user's files that hold secrets, which no other child may read.
    pub fn secret_files(&self, environment: &Environment) -> impl Iterator<Item = PathBuf> {
        self.shared
            .iter()
            .chain(self.tokens)
            .chain(self.private)
            .map(|name| self.users_file(name, environment))
    }
}
