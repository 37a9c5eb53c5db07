//! What the agent CLIs have in common: a program, and a stream of JSON lines that ends in a result.

mod state;

use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::event::Sink;
use ddc_core::evidence::Exit;
use ddc_core::failure::Failure;
use ddc_core::settings::RuntimeDefinition;
use ddc_core::{Context, Error, Result, document, pattern, text};
use ddc_process::{Environment, Finished, Job, Reading};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::catalog::BuiltIn;
use crate::runtime::{Call, Meter};
use state::StateFolder;

pub const PROBE_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_REPLY: usize = 1 << 20;

pub struct Cli {
    pub built_in: &'static BuiltIn,
    program: PathBuf,
    writable: Vec<PathBuf>,
    pub args: Vec<String>,
    pub environment: Environment,
}

/// How a CLI is started for one call.
#[derive(Default)]
pub struct Launch<'a> {
    pub args: Vec<String>,
    /// After the operator's own.
    pub last_args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// To be written in its first state folder.
    pub files: Vec<(&'static str, String)>,
    pub prompt: &'a str,
}

impl Launch<'_> {
    pub fn flags(&mut self, flags: &[&str]) {
        self.args.extend(flags.iter().map(ToString::to_string));
    }

    pub fn option(&mut self, flag: &str, value: impl ToString) {
        self.args.extend([flag.to_owned(), value.to_string()]);
    }

    pub fn set(&mut self, variable: &str, value: impl ToString) {
        self.env.push((variable.to_owned(), value.to_string()));
    }
}

/// Reads one CLI's stream.
pub trait Transcript {
    type Line: DeserializeOwned;

    fn read(&mut self, line: Self::Line, sink: &dyn Sink) -> Reading;

    /// A run is good only with exit 0 and a final event that is no error; each alone misleads.
    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure>;

    /// CLIs print warnings among their events, and gain kinds of event with every release.
    fn read_text(&mut self, line: &str, sink: &dyn Sink) -> Reading {
        serde_json::from_str(line).map_or(Reading::More, |line| self.read(line, sink))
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
        Ok(Self {
            built_in,
            program,
            writable: ddc_process::full_paths("writable", &definition.writable)?,
            args: definition.args.clone().unwrap_or_default(),
            environment: usual.fold(environment, |environment, (name, value)| environment.with(name, value)),
        })
    }

    /// Runs the CLI with `args`, then the flags for model and effort, then the operator's own, and reads its stream.
    pub async fn converse(
        &self,
        call: &Call<'_>,
        launch: Launch<'_>,
        mut transcript: impl Transcript,
        meter: &mut Meter,
    ) -> Result<String, Failure> {
        let states = self.own_states(call, &launch)?;
        let mut environment = self.environment.clone();
        for (name, value) in &launch.env {
            environment = environment.with(name, value);
        }
        for state in &states {
            environment = environment.with(state.variable, &state.value);
        }
        let logins = states.iter().filter_map(|state| Some(state.login.clone()?.0));
        let filled = |args: &'static [&'static str], value: Option<String>| {
            value.into_iter().flat_map(move |value| args.iter().map(move |arg| arg.replace("{}", &value)))
        };
        let job = call
            .agent_job(&self.program, environment, &Vec::from_iter(logins.chain(self.writable.clone())))?
            .args(launch.args)
            .args(filled(self.built_in.model_args, call.model.map(str::to_owned)))
            .args(filled(self.built_in.effort_args, call.effort.map(|effort| effort.to_string())))
            .args(self.args.iter().chain(&launch.last_args));
        let finished = job.stdin(launch.prompt).stream(|line| transcript.read_text(line, call.sink)).await?;
        call.explain_denial(&finished.stderr, transcript.finish(&finished, meter))
    }

    fn own_states(&self, call: &Call<'_>, launch: &Launch<'_>) -> Result<Vec<StateFolder>> {
        let needs_them = call.request.sandbox.is_on() || !launch.files.is_empty();
        let movable =
            self.built_in.states.iter().filter(|state| !(cfg!(target_os = "macos") && state.uses_keychain));
        let states = movable
            .filter(|_| needs_them)
            .map(|state| StateFolder::create(state, &self.environment, call.scratch));
        let states = states.collect::<Result<Vec<_>>>()?;
        for (name, text) in &launch.files {
            std::fs::write(states[0].path.join(name), text).context("cannot write the CLI's settings")?;
        }
        Ok(states)
    }

    /// A file of the user's own state folder.
    pub fn users_file(&self, name: &str) -> PathBuf {
        self.built_in.states[0].users_file(name, &self.environment)
    }

    /// Empty if there is none.
    pub fn users_text(&self, name: &str) -> String {
        document::read_if_sound(&self.users_file(name)).unwrap_or_default()
    }

    /// The CLIs allow comments in theirs.
    pub fn users_settings(&self) -> Value {
        let text = self.users_text("settings.json");
        let bare = pattern!(r#"(?s)("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/"#).replace_all(&text, "$1");
        serde_json::from_str(&bare).unwrap_or_default()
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

    /// A quick command of the CLI's that calls no model.
    pub fn query<'a>(&self, args: &[&str]) -> Job<'a> {
        Job::new(&self.program, Path::new("/"), self.environment.clone(), PROBE_TIMEOUT).args(args)
    }

    pub async fn version(&self) -> Result<String> {
        let finished = self.query(&["--version"]).run().await?;
        let number =
            pattern!(r"\d+(\.\d+)+").find(&finished.stdout).filter(|_| finished.exit == Exit::SUCCESS);
        number.map(|number| number.as_str().to_owned()).ok_or_else(|| self.broken(&finished))
    }

    pub fn broken(&self, finished: &Finished) -> Error {
        let said = text::one_line(&format!("{} {}", finished.stdout, finished.stderr), 300);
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
