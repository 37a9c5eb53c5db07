//! An installed agent CLI: its program, its variables and keys, and the user's files for it.

pub mod launch;
pub mod login;
pub mod output;
pub mod renewal_lock;
pub mod run;
pub mod settings;
mod state;
pub mod usage_log;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_config::RuntimeDefinition;
use ddc_core::evidence::ExitStatus;
use ddc_core::{Error, Result};
use ddc_process::{Environment, Finished, Job};
use ddc_text::pattern;
use serde_json::Value;

use crate::call::CallContext;
use crate::catalog::clouds::Cloud;
use crate::catalog::spec::CliSpec;
use launch::Launch;

pub const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Cli {
    pub built_in: &'static CliSpec,
    program: PathBuf,
    writable: Vec<PathBuf>,
    /// The hidden paths that only this CLI may read.
    readable: Vec<PathBuf>,
    pub args: Vec<String>,
    pub environment: Environment,
    /// The secret variables that the CLI needs for itself, and that its commands must not get.
    pub keys: Vec<String>,
    /// The secret variables of ddc's own environment. A shell's start-up files may export them again.
    inherited_secrets: Vec<String>,
    pass_env: Vec<String>,
    /// Whether the last call was refused for its login. If the next is refused too, renewing does not help.
    was_refused: Cell<bool>,
}

impl Cli {
    pub fn new(
        name: &str,
        built_in: &'static CliSpec,
        definition: &RuntimeDefinition,
        environment: Environment,
    ) -> Result<Self> {
        let wanted = definition.program.as_deref().unwrap_or(Path::new(built_in.program));
        let program = environment.find_program(wanted).ok_or_else(|| {
            Error::input(format!("the runtime `{name}` is not installed: cannot find {}", wanted.display()))
                .hint(format!("get it with {}, or set `program` under [runtimes.{name}]", built_in.install))
        })?;
        let usual = built_in.env.iter().filter(|(name, _)| !definition.env.contains_key(*name));
        let own = built_in.family.iter().flat_map(|family| family.secrets).chain(built_in.secrets);
        let inherited_secrets =
            Environment::withheld(&definition.pass_env).into_iter().map(|secret| secret.name);
        let mut cli = Self {
            inherited_secrets: inherited_secrets.filter(|name| !definition.env.contains_key(name)).collect(),
            built_in,
            program,
            writable: ddc_process::full_paths("writable", &definition.writable)?,
            readable: vec![],
            args: definition.args.clone().unwrap_or_default(),
            keys: environment.secrets_among(&Vec::from_iter(own), &definition.pass_env),
            pass_env: definition.pass_env.clone(),
            environment: usual.fold(environment, |environment, (name, value)| environment.with(name, value)),
            was_refused: Cell::new(false),
        };
        cli.add_keys_of_env_file();
        Ok(cli)
    }

    /// Counts these variables among the CLI's keys, except those that `pass_env` lets commands have.
    pub fn add_keys(&mut self, names: impl IntoIterator<Item = String>) {
        let is_passed = |name: &str| {
            self.pass_env.iter().any(|passed| {
                passed.strip_suffix('*').map_or(passed == name, |prefix| name.starts_with(prefix))
            })
        };
        self.keys.extend(names.into_iter().filter(|name| !is_passed(name)));
    }

    /// Some CLIs load a `.env` from their state folder, so its secrets are never in ddc's own environment.
    fn add_keys_of_env_file(&mut self) {
        if self.built_in.states.first().is_some_and(|state| state.private.contains(&".env")) {
            let text = self.users_text(".env");
            for (name, value) in dotenvy::from_read_iter(text.as_bytes()).flatten() {
                if ddc_redact::is_secret_variable(&name, &value) {
                    ddc_redact::register_variable(&name, &value);
                    self.add_keys([name]);
                }
            }
        }
    }

    /// The names of the variables that the agent's commands must not get. Each is safe to put in a shell script.
    pub fn hidden_from_commands(&self) -> Vec<&str> {
        let names = self.keys.iter().chain(&self.inherited_secrets).map(String::as_str);
        let names =
            BTreeSet::from_iter(names.filter(|name| pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name)));
        names.into_iter().collect()
    }

    /// A shell command that unsets the variables which the agent's commands must not get.
    pub fn unset_command(&self) -> String {
        let names = self.hidden_from_commands();
        // zsh takes `unset` with no name for an error.
        if names.is_empty() { ":".into() } else { format!("unset {}", names.join(" ")) }
    }

    /// Passes the CLI the variables that the user's settings for it name, even those that would be withheld as secrets.
    pub fn inherit_keys(&mut self, names: impl IntoIterator<Item = String>) {
        let names = Vec::from_iter(names.into_iter().filter(|name| pattern!(r"^\w+$").is_match(name)));
        self.environment = std::mem::take(&mut self.environment).inheriting(&names);
        names.iter().filter_map(|name| self.environment.get(name)).for_each(ddc_redact::register);
        if !names.is_empty() {
            tracing::debug!(
                "{} gets these variables, since its settings name them: {}",
                self.built_in.name,
                names.join(", ")
            );
        }
        self.add_keys(names);
    }

    /// Passes the CLI these secret variables. A name that ends in `*` is a prefix.
    pub fn inherit_secrets(&mut self, names: &[&str]) {
        self.environment = std::mem::take(&mut self.environment).inheriting(names);
        self.keys.extend(self.environment.secrets_among(names, &self.pass_env));
    }

    /// Gives the CLI the variables and the folder with which it logs in to this cloud.
    pub fn use_cloud(&mut self, cloud: &Cloud) {
        tracing::debug!(
            "{} is set up to use a cloud, so it gets {}",
            self.built_in.name,
            cloud.secrets.join(", ")
        );
        self.inherit_secrets(cloud.secrets);
        let (variable, usual) = cloud.store;
        let store = self.environment.get(variable).map_or_else(|| self.in_users_home(usual), PathBuf::from);
        self.writable.extend(cloud.token_caches.iter().map(|cache| store.join(cache)));
        self.readable.push(store);
    }

    pub fn let_read(&mut self, path: PathBuf) {
        self.readable.push(path);
    }

    /// Has bash unset the keys before each command, for a CLI that has no setting for that. Only `bash -c` does so,
    /// because a script that starts the CLI must keep them.
    pub fn keep_keys_from_bash(&self, launch: &mut Launch<'_>, call: &CallContext<'_>) -> Result<()> {
        const VARIABLE: &str = "BASH_ENV";
        let users =
            self.environment.get(VARIABLE).and_then(|file| ddc_document::read_regular_file(file.as_ref()));
        let script =
            format!("{}\ncase $- in *c*) {};; esac\n", users.unwrap_or_default(), self.unset_command());
        launch.set(VARIABLE, call.scratch_file("bash-env.sh", &script)?.display());
        // A top-level bash whose stdin is a socket, as Node's pipes are, assumes a remote login and skips that file.
        launch.set("SHLVL", 2);
        Ok(())
    }

    /// The path of the CLI's first state folder during this call.
    pub fn state_folder(&self, call: &CallContext<'_>) -> PathBuf {
        self.built_in.states[0].in_scratch(call.scratch)
    }

    pub fn in_users_home(&self, path: &str) -> PathBuf {
        Path::new(self.environment.get("HOME").unwrap_or("/")).join(path)
    }

    /// A file of the user's own state folder.
    pub fn users_file(&self, name: &str) -> PathBuf {
        self.built_in.states[0].users_file(name, &self.environment)
    }

    /// The text of a file in the user's own state folder, which is empty if there is no such file.
    pub fn users_text(&self, name: &str) -> String {
        ddc_document::read_regular_file(&self.users_file(name)).unwrap_or_default()
    }

    pub fn users_settings(&self) -> Value {
        settings::read(&self.users_file("settings.json"))
    }

    /// The variables of `~/.env` that have one of these prefixes. The others are for other programs.
    pub fn home_variables(&self, prefixes: &[&str]) -> Vec<(String, String)> {
        let text = ddc_document::read_regular_file(&self.in_users_home(".env")).unwrap_or_default();
        let variables = dotenvy::from_read_iter(text.as_bytes()).flatten();
        variables.filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix))).collect()
    }

    /// Adds the variables of the `.env` in the user's state folder, and then `more`. One that is already set stays.
    pub fn with_users_variables(mut self, more: impl IntoIterator<Item = (String, String)>) -> Self {
        let text = self.users_text(".env");
        for (name, value) in dotenvy::from_read_iter(text.as_bytes()).flatten().chain(more) {
            if self.environment.get(&name).is_none() && !self.built_in.removed_variables.contains(&&*name) {
                self.environment = self.environment.with(&name, value);
            }
        }
        self
    }

    /// A job for a quick command that calls no model. It may renew the login, so it is never interrupted.
    pub fn query<'a>(&self, args: &[&str]) -> Job<'a> {
        Job::new(&self.program, Path::new("/"), self.environment.clone(), PROBE_TIMEOUT)
            .args(args)
            .uninterruptible()
    }

    pub async fn version(&self) -> Result<String> {
        let finished = self.query(&["--version"]).run().await?;
        let number =
            pattern!(r"\d+(\.\d+)+").find(&finished.stdout).filter(|_| finished.exit == ExitStatus::SUCCESS);
        number.map(|number| number.as_str().to_owned()).ok_or_else(|| self.broken(&finished))
    }

    pub fn broken(&self, finished: &Finished) -> Error {
        let said = ddc_text::one_line(&format!("{} {}", finished.stdout, finished.stderr), 300);
        Error::input(format!("{} {}: {said}", self.program.display(), finished.exit))
            .hint(format!("repair or update it with {}", self.built_in.install))
    }
}

pub fn billed_to_key(variable: &str) -> String {
    format!("billed to the API key from {variable}, and not to a subscription")
}
