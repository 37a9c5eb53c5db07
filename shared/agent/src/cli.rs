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

const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Cli {
    built_in: &'static BuiltIn,
    program: PathBuf,
    pub args: Vec<String>,
    pub environment: Environment,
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

    /// The CLI with `args`, then the flags for model and effort, then the operator's own.
    pub fn job<'a>(&self, call: &Call<'_>, args: &[&str]) -> Job<'a> {
        let effort_args =
            |effort: String| self.built_in.effort_args.iter().map(move |arg| arg.replace("{}", &effort));
        call.job(&self.program, self.environment.clone())
            .args(args)
            .args(call.model.into_iter().flat_map(|model| ["--model", model]))
            .args(call.effort.map(|effort| effort.to_string()).into_iter().flat_map(effort_args))
            .args(&self.args)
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

pub async fn converse<T: Transcript>(
    job: Job<'_>,
    sink: &dyn Sink,
    meter: &mut Meter,
) -> Result<String, Failure> {
    let mut transcript = T::default();
    let finished = job.stream(|line| transcript.read_text(line, sink)).await?;
    transcript.finish(&finished, meter)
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
