//! The trait that every runtime implements, and what passes through it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use ddc_core::event::{Observation, Progress, Sink};
use ddc_core::evidence::ToolCall;
use ddc_core::failure::Failure;
use ddc_core::model::{Effort, Role};
use ddc_core::usage::Usage;
use ddc_core::{Context, Result};
use ddc_process::{Access, Environment, Job, Sandbox};
use serde_json::Value;

use crate::channel::Channel;
use crate::counter::Desk;

#[async_trait(?Send)]
pub trait Runtime {
    fn accepts(&self, _model: Option<&str>) -> Result<()> {
        Ok(())
    }

    /// If not, a cap in dollars needs a price for the model.
    fn may_report_cost(&self) -> bool {
        false
    }

    fn tools_it_can_withhold(&self) -> &'static [&'static str] {
        &[]
    }

    /// If not, a role that is allowed no tool is better served by a plain call with no workplace.
    fn always_has_tools(&self) -> bool {
        false
    }

    /// Finds out, without paying for it, whether a call could start. Returns a few words on the runtime.
    async fn probe(&self, model: Option<&str>) -> Result<String>;

    /// Makes one call and returns the final reply. What it cost goes in `meter`, also when it fails.
    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure>;
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub role: Role,
    /// The part of the prompt that is the same from call to call.
    pub system: &'a str,
    pub prompt: &'a str,
    /// With none, the model gets no tools and sees nothing but the prompt.
    pub workplace: Option<Workplace<'a>>,
    pub sandbox: &'a Sandbox,
    /// The JSON Schema of the reply, when a shape is wanted.
    pub schema: Option<&'a Value>,
    pub timeout: Duration,
    /// For runtimes that count an agent's turns.
    pub max_turns: Option<u32>,
    pub occasion: Occasion<'a>,
}

/// What a call is part of.
#[derive(Debug, Clone, Copy, Default)]
pub struct Occasion<'a> {
    pub goal_id: Option<&'a str>,
    pub round: Option<u32>,
    pub member_id: Option<&'a str>,
    pub case_id: Option<&'a str>,
}

impl<'a> Occasion<'a> {
    pub fn of_round(goal_id: &'a str, round: u32) -> Self {
        Self { goal_id: Some(goal_id), round: Some(round), ..Self::default() }
    }
}

#[derive(Clone, Copy)]
pub struct Workplace<'a> {
    /// All of this may be changed, if the desk allows any tool that changes files.
    pub root: &'a Path,
    /// Where commands run.
    pub dir: &'a Path,
    pub desk: &'a dyn Desk,
}

impl Workplace<'_> {
    pub fn is_writable(&self) -> bool {
        self.desk.capabilities().may_change_files()
    }

    pub fn access(&self) -> Access {
        if self.is_writable() { Access::Worker } else { Access::ReadOnly }
    }
}

/// A request on its way to one model.
pub struct Call<'a> {
    pub request: Request<'a>,
    pub model: Option<&'a str>,
    pub effort: Option<Effort>,
    /// An empty folder that lasts as long as the call.
    pub scratch: &'a Path,
    /// For a role that has a workplace.
    pub channel: Option<&'a Channel<'a>>,
    pub sink: &'a dyn Sink,
}

#[derive(Debug, Default, PartialEq)]
pub struct Meter {
    pub usage: Usage,
    pub answered_by: Option<String>,
}

impl Call<'_> {
    /// A role without a workspace runs in the scratch folder, out of reach of the repository's hooks and instructions.
    pub fn job<'a>(&self, program: &Path, environment: Environment, own: &[PathBuf]) -> Job<'a> {
        let (dir, access) = self
            .request
            .workplace
            .map_or((self.scratch, Access::ReadOnly), |workplace| (workplace.dir, workplace.access()));
        Job::new(program, dir, environment, self.request.timeout).confined(self.request.sandbox, access, own)
    }

    /// If the program failed for want of a path, its failure says how to allow it.
    pub fn explain_denial(
        &self,
        stderr: &str,
        mut result: Result<String, Failure>,
    ) -> Result<String, Failure> {
        if let Some(message) = self
            .request
            .sandbox
            .denial(stderr, self.request.workplace.map_or(self.scratch, |workplace| workplace.dir))
        {
            result = result
                .map_err(|failure| Failure { message: format!("{}\n{message}", failure.message), ..failure });
            self.sink.observe(Observation::ConfinementDenied { message });
        }
        result
    }

    pub fn scratch_file(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display())).map(|()| path)
    }

    /// For runtimes that have no place of their own for a system prompt.
    pub fn whole_prompt(&self) -> String {
        let gap = if self.request.system.is_empty() { "" } else { "\n\n" };
        format!("{}{gap}{}\n", self.request.system, self.request.prompt)
    }
}

pub fn tool_started(sink: &dyn Sink, tool: &str, input: &str) {
    sink.progress(Progress::Action(&format!("{tool}: {input}")));
}

pub fn tool_finished(sink: &dyn Sink, call: ToolCall) {
    sink.observe(Observation::ToolCall(call));
}

impl Meter {
    pub(crate) fn progress(&self) -> Progress<'_> {
        Progress::Usage { so_far: self.usage, model: self.answered_by.as_deref() }
    }
}
