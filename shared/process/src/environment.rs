//! The variables that a child gets: the operator's, without the secrets that it does not need.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::credentials::variables;

/// This is set for every child of a run. It names the home whose goals the child may not command.
pub const INSIDE: &str = "DDC_INSIDE";
/// Git sets these for its hooks. They would aim a child's git at the wrong repository or index.
const GIT_LOCATIONS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"];

#[derive(Debug, Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

/// A secret variable that a child does not get.
#[derive(Clone, PartialEq)]
pub struct WithheldVariable {
    pub name: String,
    /// A harmless value to try in its place. It has nothing of the real value but a URL's scheme.
    pub placeholder: String,
}

/// Registers the values of this process's secret variables, so that they are masked from now on.
pub fn register_secrets() {
    for (name, value) in env::vars_os() {
        ddc_redact::register_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
}

/// These variables of git's are never inherited as they are.
fn is_git_variable(name: &str) -> bool {
    GIT_LOCATIONS.contains(&name) || variables::is_git_setting(name)
}

/// A name that ends in `*` is a prefix.
fn is_among(name: &str, names: &[impl AsRef<str>]) -> bool {
    let mut patterns = names.iter().map(AsRef::as_ref);
    patterns
        .any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix)))
}

impl Environment {
    /// Returns this process's variables without the secrets, except those in `kept_secrets`. A name there that ends
    /// in `*` is a prefix.
    pub fn inherit(kept_secrets: &[impl AsRef<str>]) -> Self {
        let passed_value = |name: &str, value: OsString| {
            let text = value.to_string_lossy().into_owned();
            if is_git_variable(name) {
                None
            } else if is_among(name, kept_secrets) || !ddc_redact::is_secret_variable(name, &text) {
                Some(value)
            } else {
                variables::address_without_login(name, &text).map(OsString::from)
            }
        };
        let passed = env::vars_os().filter_map(|(name, value)| {
            let value = passed_value(&name.to_string_lossy(), value)?;
            Some((name, value))
        });
        Self(passed.chain(variables::git_settings(|name| is_among(name, kept_secrets))).collect())
    }

    /// Adds these variables of this process, secret or not. One that was given another value keeps it.
    pub fn inheriting(mut self, names: &[impl AsRef<str>]) -> Self {
        for (name, value) in env::vars_os().filter(|(name, _)| is_among(&name.to_string_lossy(), names)) {
            let address = variables::address_without_login(&name.to_string_lossy(), &value.to_string_lossy());
            if self.0.get(&name).is_none_or(|own| own.to_str() == address.as_deref()) {
                self.0.insert(name, value);
            }
        }
        self
    }

    /// Adds the variables with which installers and git log in.
    pub(crate) fn with_registry_logins(mut self) -> Self {
        self.0.extend(variables::registry_logins().map(|(name, value)| (name.into(), value.into())));
        self.0.extend(variables::git_settings(|_| true));
        self.inheriting(&["SSH_AUTH_SOCK"])
    }

    /// Returns the files and sockets that its secret variables name, such as that of `SSH_AUTH_SOCK`.
    pub(crate) fn secret_paths(&self) -> Vec<PathBuf> {
        let variables = self.0.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let secret = variables
            .filter(|(name, value)| value.starts_with('/') && ddc_redact::is_secret_variable(name, ""));
        secret.map(|(_, path)| PathBuf::from(path)).filter(|path| !path.is_dir()).collect()
    }

    /// Whether the variable is as this process has it, and was not set for one child in particular.
    pub(crate) fn is_inherited(&self, name: &str) -> bool {
        self.0.get(OsStr::new(name)) == env::var_os(name).as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    /// Returns the names of its secret variables that match `names` and do not match `but`.
    pub fn secrets_among(&self, names: &[impl AsRef<str>], but: &[impl AsRef<str>]) -> Vec<String> {
        let variables = self.0.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        variables
            .filter(|(name, value)| {
                is_among(name, names) && !is_among(name, but) && ddc_redact::is_secret_variable(name, value)
            })
            .map(|(name, _)| name.to_owned())
            .collect()
    }

    /// The secrets that [`inherit`](Self::inherit) leaves out.
    pub fn withheld(kept_secrets: &[impl AsRef<str>]) -> Vec<WithheldVariable> {
        let passed = Self::inherit(kept_secrets).0;
        let withheld = |(name, value): (OsString, OsString)| {
            let (name, value) = (name.into_string().ok()?, value.to_string_lossy());
            let is_a_scheme =
                |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase() || b"+:".contains(&byte));
            let placeholder = match value.split_once("://").map(|(scheme, _)| scheme).filter(is_a_scheme) {
                Some(scheme) => format!("{scheme}://placeholder:placeholder@placeholder.invalid/0"),
                None => "placeholder".into(),
            };
            (!value.is_empty() && !is_git_variable(&name)).then_some(WithheldVariable { name, placeholder })
        };
        env::vars_os().filter(|(name, _)| !passed.contains_key(name)).filter_map(withheld).collect()
    }

    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        ddc_redact::register_variable(name, &value.as_ref().to_string_lossy());
        self.0.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.remove(OsStr::new(name));
        self
    }

    /// A variable's value, unless it is unset, empty or not text.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    /// Puts ddc's own binaries on the PATH, after the operator's.
    pub fn with_ddc_on_path(self) -> Self {
        let own_folder = env::current_exe().ok().and_then(|exe| exe.parent().map(Path::to_owned));
        let folders = self.get("PATH").into_iter().flat_map(env::split_paths).chain(own_folder);
        match env::join_paths(folders) {
            Ok(path) => self.with("PATH", path),
            Err(_) => self,
        }
    }

    /// Finds a program, and checks that its script exists if it is an interpreter. The error says what is missing.
    pub fn find_command(&self, name: &str, args: &[String]) -> Result<PathBuf, String> {
        const INTERPRETERS: [&str; 8] = ["sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl"];
        let program = self.find_program(name).ok_or_else(|| format!("cannot find {name}"))?;
        let script =
            args.first().map(Path::new).filter(|_| INTERPRETERS.iter().any(|name| program.ends_with(name)));
        match script.filter(|script| script.is_absolute() && !script.exists()) {
            Some(script) => Err(format!("cannot find {}", script.display())),
            None => Ok(program),
        }
    }

    /// The executable that this name stands for. A relative path starts from ddc's own directory.
    pub fn find_program(&self, name: impl AsRef<OsStr>) -> Option<PathBuf> {
        which::which_in(name, self.0.get(OsStr::new("PATH")), env::current_dir().unwrap_or_default()).ok()
    }
}
