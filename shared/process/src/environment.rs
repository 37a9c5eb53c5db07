//! The variables that a child gets: the operator's, less any secret that it has no need of.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Git sets these for its hooks. They would aim a child's git at the wrong repository or index.
const GIT_LOCATIONS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"];

#[derive(Debug, Clone, Default)]
pub struct Environment(pub(crate) BTreeMap<OsString, OsString>);

/// A secret variable that a child does not get.
#[derive(Clone, PartialEq)]
pub struct Withheld {
    pub name: String,
    /// Can stand in for its value, of which it has at most a URL's scheme.
    pub placeholder: String,
}

/// Has the values of this process's secret variables masked from now on.
pub fn register_secrets() {
    for (name, value) in env::vars_os() {
        ddc_redact::register_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
}

/// A name that ends in `*` is a prefix.
fn is_among(name: &str, names: &[impl AsRef<str>]) -> bool {
    let mut patterns = names.iter().map(AsRef::as_ref);
    patterns
        .any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix)))
}

impl Environment {
    /// Keeps only the secrets that are named. A name that ends in `*` is a prefix.
    pub fn inherit(kept_secrets: &[impl AsRef<str>]) -> Self {
        let is_passed = |(name, value): &(OsString, OsString)| {
            let name = name.to_string_lossy();
            !GIT_LOCATIONS.contains(&&*name)
                && (is_among(&name, kept_secrets)
                    || !ddc_redact::is_secret_variable(&name, &value.to_string_lossy()))
        };
        Self(env::vars_os().filter(is_passed).collect())
    }

    /// Takes in these variables of this process after all, unless they are set already.
    pub fn inheriting(mut self, names: &[impl AsRef<str>]) -> Self {
        for (name, value) in env::vars_os().filter(|(name, _)| is_among(&name.to_string_lossy(), names)) {
            self.0.entry(name).or_insert(value);
        }
        self
    }

    /// The names of the secret variables that it holds, of those that match.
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
    pub fn withheld(kept_secrets: &[impl AsRef<str>]) -> Vec<Withheld> {
        let passed = Self::inherit(kept_secrets).0;
        let withheld = |(name, value): (OsString, OsString)| {
            let (name, value) = (name.into_string().ok()?, value.to_string_lossy());
            let is_a_scheme =
                |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase() || b"+:".contains(&byte));
            let placeholder = match value.split_once("://").map(|(scheme, _)| scheme).filter(is_a_scheme) {
                Some(scheme) => format!("{scheme}://placeholder:placeholder@placeholder.invalid/0"),
                None => "placeholder".into(),
            };
            (!value.is_empty() && !GIT_LOCATIONS.contains(&&*name)).then_some(Withheld { name, placeholder })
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

    /// The same, but an interpreter's script must be there too. The error says what is missing.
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
