//! What the agent CLIs have in common: a program, and a stream of JSON lines that ends in a result.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::event::Sink;
use ddc_core::evidence::Exit;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::settings::RuntimeDefinition;
use ddc_core::{Error, Result, text};
use ddc_process::{Environment, Finished, Job, Reading};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::catalog::BuiltIn;
use crate::runtime::{Call, Meter};
use crate::state_folder::StateFolder;

const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Cli {
    built_in: &'static BuiltIn,
    program: PathBuf,
    pub args: Vec<String>,
    pub environment: Environment,
}

/// How a CLI is started for one call.
#[derive(Default)]
pub struct Launch<'a> {
    pub args: Vec<String>,
    pub env: Vec<(&'static str, &'static str)>,
    pub prompt: &'a str,
}

impl Launch<'_> {
    pub fn flags(&mut self, flags: &[&str]) {
        self.args.extend(flags.iter().map(ToString::to_string));
    }

    pub fn option(&mut self, flag: &str, value: impl ToString) {
        self.args.extend([flag.to_owned(), value.to_string()]);
    }
}

/// Reads one CLI's stream.
pub trait Transcript: Default {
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
        let wanted = definition.program.as_deref().unwrap_or(Path::new(built_in.name));
        let program = environment.find_program(wanted).ok_or_else(|| {
            Error::input(format!("the runtime `{name}` is not installed: cannot find {}", wanted.display()))
                .hint(format!("run `{}`, or set `program` under [runtimes.{name}]", built_in.install))
        })?;
        Ok(Self { built_in, program, args: definition.args.clone().unwrap_or_default(), environment })
    }

    /// Runs the CLI with `args`, then the flags for model and effort, then the operator's own, and reads its stream.
    pub async fn converse<T: Transcript>(
        &self,
        call: &Call<'_>,
        launch: Launch<'_>,
        meter: &mut Meter,
    ) -> Result<String, Failure> {
        let needs_own_state =
            call.request.sandbox.is_on() && !(cfg!(target_os = "macos") && self.built_in.state.uses_keychain);
        let state = needs_own_state
            .then(|| StateFolder::create(self.built_in, &self.environment, call.scratch))
            .transpose()?;
        let environment = launch
            .env
            .iter()
            .fold(self.environment.clone(), |environment, (name, value)| environment.with(name, value));
        let environment = state.iter().fold(environment, |environment, state| {
            environment.with(self.built_in.state.variable, &state.path)
        });
        let effort_args =
            |effort: String| self.built_in.effort_args.iter().map(move |arg| arg.replace("{}", &effort));
        let job = call
            .job(&self.program, environment, &Vec::from_iter(state.iter().map(|state| state.login.clone())))
            .args(launch.args)
            .args(call.model.into_iter().flat_map(|model| ["--model", model]))
            .args(call.effort.map(|effort| effort.to_string()).into_iter().flat_map(effort_args))
            .args(&self.args);
        let mut transcript = T::default();
        let finished = job.stdin(launch.prompt).stream(|line| transcript.read_text(line, call.sink)).await?;
        call.explain_denial(&finished.stderr, transcript.finish(&finished, meter))
    }

    /// A quick command of the CLI's that calls no model.
    pub fn query<'a>(&self, args: &[&str]) -> Job<'a> {
        Job::new(&self.program, Path::new("/"), self.environment.clone(), PROBE_TIMEOUT).args(args)
    }

    pub fn broken(&self, finished: &Finished) -> Error {
        let said = text::one_line(&format!("{} {}", finished.stdout, finished.stderr), 300);
        Error::input(format!("{} {}: {said}", self.program.display(), finished.exit))
            .hint(format!("repair or update it with `{}`", self.built_in.install))
    }
}

/// The failure of a program that gave no better account of itself.
pub fn ended_badly(finished: &Finished) -> Failure {
    let kind = if finished.exit == Exit::TimedOut { FailureKind::TimedOut } else { FailureKind::Crashed };
    let how = if finished.exit == Exit::SUCCESS {
        "ended without a result".to_owned()
    } else {
        finished.exit.to_string()
    };
    Failure::new(kind, format!("{how}\n{}", finished.stderr))
}

/// The text of a tool's result, which is a string or a list of blocks.
pub fn content_text(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    Vec::from_iter(content.as_str().into_iter().chain(blocks)).join("\n")
}
