//! What the agent CLIs have in common: a program, and a stream of JSON lines that ends in a result.

pub mod login;
pub mod renewal_lock;
pub mod settings;
mod state;
pub mod usage_log;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_config::RuntimeDefinition;
use ddc_core::evidence::ExitStatus;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::{Context, Error, Result};
use ddc_event::Observer;
use ddc_process::{Environment, Finished, Job, Reading};
use ddc_text::pattern;
use futures_util::future::OptionFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::catalog::BuiltIn;
use crate::catalog::clouds::Cloud;
use crate::runtime::{Call, Meter, ModelRequest};
use login::{Login, Renewals};
use renewal_lock::{RenewalLock, SyncedLogin};
use state::StateFolder;
use usage_log::UsageLog;

pub use ddc_process::replace_secret_file;

pub const PROBE_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_REPLY: usize = 1 << 20;

pub struct Cli {
    pub built_in: &'static BuiltIn,
    program: PathBuf,
    writable: Vec<PathBuf>,
    /// Hidden paths that it alone may read.
    readable: Vec<PathBuf>,
    pub args: Vec<String>,
    pub environment: Environment,
    /// The secret variables that it has for itself, and that its commands should not get.
    pub keys: Vec<String>,
    /// The secret variables of ddc's own environment. A shell's start-up files may export them again.
    inherited_secrets: Vec<String>,
    pass_env: Vec<String>,
    /// Its last call was refused for its login. If the next is too, renewing is no help.
    was_refused: Cell<bool>,
}

/// How a CLI is started for one call.
#[derive(Default)]
pub struct Launch<'a> {
    pub args: Vec<String>,
    /// After the operator's own.
    pub last_args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// To be written in its first state folder.
    pub files: Vec<(PathBuf, String)>,
    /// To be made there: each link's name and its target.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub login: Option<&'a dyn Login>,
    pub synced_login: Option<SyncedLogin>,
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

/// Reads one CLI's stream.
pub trait Transcript {
    type Line: DeserializeOwned;

    fn read(&mut self, line: Self::Line, observer: &dyn Observer) -> Reading;

    /// A run is good only with exit 0 and a final event that is no error; each alone misleads.
    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure>;

    /// CLIs print warnings among their events, and gain kinds of event with every release.
    fn read_text(&mut self, line: &str, observer: &dyn Observer) -> Reading {
        serde_json::from_str(line).map_or(Reading::More, |line| self.read(line, observer))
    }
}

impl Cli {
    pub fn new(
        name: &str,
        built_in: &'static BuiltIn,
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

    /// Hands it the variables that the user's own settings for it name, whatever they look like.
    pub fn take_keys(&mut self, names: impl IntoIterator<Item = String>) {
        let names = Vec::from_iter(names.into_iter().filter(|name| pattern!(r"^\w+$").is_match(name)));
        self.environment = std::mem::take(&mut self.environment).inheriting(&names);
        names.iter().filter_map(|name| self.environment.get(name)).for_each(ddc_redact::register);
        self.add_keys(names);
    }

    /// Hands it these secret variables. A name that ends in `*` is a prefix.
    pub fn take_secrets(&mut self, names: &[&str]) {
        self.environment = std::mem::take(&mut self.environment).inheriting(names);
        self.keys.extend(self.environment.secrets_among(names, &self.pass_env));
    }

    /// Hands it what that cloud is logged in to with.
    pub fn use_cloud(&mut self, cloud: &Cloud) {
        self.take_secrets(cloud.secrets);
        let (variable, usual) = cloud.store;
        let store = self.environment.get(variable).map_or_else(|| self.in_users_home(usual), PathBuf::from);
        self.writable.extend(cloud.token_caches.iter().map(|cache| store.join(cache)));
        self.readable.push(store);
    }

    pub fn let_read(&mut self, path: PathBuf) {
        self.readable.push(path);
    }

    /// For a CLI that has no setting for this. bash reads the file first, and a script that starts the CLI keeps the keys.
    pub fn keep_keys_from_bash(&self, launch: &mut Launch<'_>, call: &Call<'_>) -> Result<()> {
        const VARIABLE: &str = "BASH_ENV";
        let users =
            self.environment.get(VARIABLE).and_then(|file| ddc_document::read_if_sound(file.as_ref()));
        let script =
            format!("{}\ncase $- in *c*) {};; esac\n", users.unwrap_or_default(), self.unset_command());
        launch.set(VARIABLE, call.scratch_file("bash-env.sh", &script)?.display());
        // An outermost bash whose input is a socket, as Node's pipes are, takes itself for a remote one and skips that file.
        launch.set("SHLVL", 2);
        Ok(())
    }

    /// Runs the CLI with `args`, then the flags for model and effort, then the operator's own, and reads its stream.
    pub async fn converse(
        &self,
        call: &Call<'_>,
        mut launch: Launch<'_>,
        mut transcript: impl Transcript,
        meter: &mut Meter,
    ) -> Result<String, Failure> {
        // The lock is taken before the login is copied, and is dropped only after the copy's last sync.
        let mut renewal_lock =
            OptionFuture::from(launch.synced_login.take().map(RenewalLock::acquire_if_due)).await.flatten();
        let (states, linked) = self.own_states(call, &launch)?;
        let renewals = match launch.login {
            Some(login) => Some(Renewals::begin(login).await?),
            None => None,
        };
        let sandbox = call.request.sandbox.showing(linked.into_iter().chain(self.readable.clone()));
        let call = &Call { request: ModelRequest { sandbox: &sandbox, ..call.request }, ..*call };
        let mut usage_log = launch.usage_log.take();
        let job = self.job(call, launch, &states)?;
        let finished = tokio::select! {
            finished = job.stream(|line| transcript.read_text(line, call.observer)) => finished.map_err(Failure::from),
            Some(failure) = OptionFuture::from(usage_log.as_mut().map(|log| log.until_overspent(call))) => Err(failure),
            Some(Err(error)) = OptionFuture::from(renewals.as_ref().map(Renewals::keep_up)) => Err(error.into()),
            never = RenewalLock::release_when_renewed(&mut renewal_lock) => match never {},
        };
        let reply = finished
            .and_then(|finished| call.explain_denial(&finished.stderr, transcript.finish(&finished, meter)));
        if let Some(mut log) = usage_log {
            log.read_news(call);
            if log.meter.usage.total_tokens() >= meter.usage.total_tokens() {
                *meter = log.meter;
            }
        }
        let is_refused = reply.as_ref().is_err_and(|failure| failure.kind == FailureKind::Auth);
        match (reply, renewals, self.was_refused.replace(is_refused)) {
            (Err(failure), Some(renewals), false) if is_refused => Err(renewals.after_refusal(failure).await),
            (reply, ..) => reply,
        }
    }

    fn job<'a>(&self, call: &Call<'_>, launch: Launch<'a>, states: &[StateFolder]) -> Result<Job<'a>> {
        let mut environment = self.environment.clone();
        for (name, value) in &launch.env {
            environment = environment.with(name, value);
        }
        for state in states {
            environment = environment.with(state.variable, &state.value);
        }
        let logins = states.iter().flat_map(|state| state.shared.clone());
        let filled = |args: &'static [&'static str], value: Option<String>| {
            value.into_iter().flat_map(move |value| args.iter().map(move |arg| arg.replace("{}", &value)))
        };
        Ok(call
            .agent_job(&self.program, environment, &Vec::from_iter(logins.chain(self.writable.clone())))?
            .args(launch.args)
            .args(filled(self.built_in.model_args, call.model.map(str::to_owned)))
            .args(filled(self.built_in.effort_args, call.effort.map(|effort| effort.to_string())))
            .args(self.args.iter().chain(&launch.last_args))
            .stdin(launch.prompt))
    }

    /// Also returns the user's files that links in them lead to.
    fn own_states(&self, call: &Call<'_>, launch: &Launch<'_>) -> Result<(Vec<StateFolder>, Vec<PathBuf>)> {
        let failed = "cannot write the CLI's settings";
        let (mut folders, mut linked) = (Vec::new(), Vec::new());
        for state in self.built_in.states {
            let folder = StateFolder::create(state, &self.environment, call.scratch)?;
            if folders.is_empty() {
                for (name, text) in &launch.files {
                    folder.add(name, |path| std::fs::write(path, text)).context(failed)?;
                }
                for (name, target) in &launch.links {
                    folder.add(name, |path| symlink(target, path)).context(failed)?;
                }
            }
            let set_up = if call.request.workplace.is_some() { state.set_up } else { &[] };
            for (file, name) in state.users_files(set_up, &self.environment) {
                folder.add(&name, |path| symlink(&file, path)).context(failed)?;
                linked.push(file);
            }
            let read = state.users_files(state.read, &self.environment);
            linked.extend(read.into_iter().map(|(file, _)| file).filter(|file| file.is_dir()));
            folders.push(folder);
        }
        Ok((folders, linked))
    }

    /// Where its first state folder is during this call.
    pub fn state_folder(&self, call: &Call<'_>) -> PathBuf {
        self.built_in.states[0].in_scratch(call.scratch)
    }

    pub fn in_users_home(&self, path: &str) -> PathBuf {
        Path::new(self.environment.get("HOME").unwrap_or("/")).join(path)
    }

    /// A file of the user's own state folder.
    pub fn users_file(&self, name: &str) -> PathBuf {
        self.built_in.states[0].users_file(name, &self.environment)
    }

    /// Empty if there is none.
    pub fn users_text(&self, name: &str) -> String {
        ddc_document::read_if_sound(&self.users_file(name)).unwrap_or_default()
    }

    pub fn users_settings(&self) -> Value {
        settings::read(&self.users_file("settings.json"))
    }

    /// The variables of `~/.env` whose names start so. The others are for other programs.
    pub fn home_variables(&self, prefixes: &[&str]) -> Vec<(String, String)> {
        let text = ddc_document::read_if_sound(&self.in_users_home(".env")).unwrap_or_default();
        let variables = dotenvy::from_read_iter(text.as_bytes()).flatten();
        variables.filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix))).collect()
    }

    /// Takes in what is not set yet: the `.env` of the user's own state folder, then these.
    pub fn with_users_variables(mut self, more: impl IntoIterator<Item = (String, String)>) -> Self {
        let text = self.users_text(".env");
        for (name, value) in dotenvy::from_read_iter(text.as_bytes()).flatten().chain(more) {
            if self.environment.get(&name).is_none() && !self.built_in.markers.contains(&&*name) {
                self.environment = self.environment.with(&name, value);
            }
        }
        self
    }

    /// A quick command of the CLI's that calls no model. It may renew the login, and so is never cut short.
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

/// The text of a tool's result, which is a string or a list of blocks.
pub fn content_text(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    Vec::from_iter(content.as_str().into_iter().chain(blocks)).join("\n")
}

/// For a reply that comes in pieces. Of a flood, the end is kept.
pub fn extend_reply(reply: &mut String, piece: &str) {
    reply.push_str(piece);
    if reply.len() > 2 * LONGEST_REPLY {
        reply.drain(..reply.floor_char_boundary(reply.len() - LONGEST_REPLY));
    }
}
