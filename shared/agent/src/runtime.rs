//! The trait that every runtime implements, and what passes through it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use ddc_config::price::Prices;
use ddc_config::{Capabilities, ToolAccess};
use ddc_core::evidence::ToolCall;
use ddc_core::failure::Failure;
use ddc_core::model::{Effort, Role};
use ddc_core::usage::{Cap, Usage};
use ddc_core::{Context, Result};
use ddc_event::{Event, Observer, Progress};
use ddc_process::{Access, Environment, Job, Sandbox};
use ddc_template::prompt;
use serde_json::Value;

use crate::caller::SpendingLimit;
use crate::channel::Channel;
use crate::cli::Cli;
use crate::counter::ToolHost;

#[async_trait(?Send)]
pub trait Runtime {
    fn accepts(&self, _model: Option<&str>) -> Result<()> {
        Ok(())
    }

    /// If not, a cap in dollars needs a price for the model.
    fn may_report_cost(&self) -> bool {
        false
    }

    /// If so, a cap in dollars can go by the price of whichever model it chooses.
    fn names_its_model(&self) -> bool {
        false
    }

    fn tools_it_can_withhold(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether a tool can be made to wait for a grant or a person.
    fn can_gate_tools(&self) -> bool {
        false
    }

    fn cli(&self) -> Option<&Cli> {
        None
    }

    /// Of the program, if the runtime is one that has a version.
    async fn version(&self, _model: Option<&str>) -> Option<Result<String>> {
        Some(self.cli()?.version().await)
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
pub struct ModelRequest<'a> {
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
    pub scope: CallScope<'a>,
}

/// What a call is part of.
#[derive(Debug, Clone, Copy, Default)]
pub struct CallScope<'a> {
    pub goal_id: Option<&'a str>,
    pub round: Option<u32>,
    pub member_id: Option<&'a str>,
    pub case_id: Option<&'a str>,
}

impl<'a> CallScope<'a> {
    pub fn of_round(goal_id: &'a str, round: u32) -> Self {
        Self { goal_id: Some(goal_id), round: Some(round), ..Self::default() }
    }
}

#[derive(Clone, Copy)]
pub struct Workplace<'a> {
    /// Where ddc finds the files; the sandbox has the path that a child knows. All of this may be changed, if the desk allows any tool that changes files.
    pub root: &'a Path,
    /// Where commands run.
    pub dir: &'a Path,
    pub tool_host: &'a dyn ToolHost,
}

impl Workplace<'_> {
    /// From the working directory up to the root.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.dir.ancestors().take_while(|folder| folder.starts_with(self.root))
    }

    pub fn is_writable(&self) -> bool {
        self.tool_host.capabilities().may_change_files()
    }

    /// Whether the role gets MCP servers, skills and subagents. They could do what a withheld or gated tool does, and an
    /// allow list names none of them.
    pub fn takes_further_tools(&self) -> bool {
        let capabilities = self.tool_host.capabilities();
        capabilities.allowed_tools.is_none()
            && capabilities.gate("Bash") == ToolAccess::Open
            && capabilities.offered().eq(Capabilities::default().offered())
    }

    pub fn access(&self) -> Access {
        if self.is_writable() { Access::Worker } else { Access::ReadOnly }
    }
}

/// A request on its way to one model.
pub struct Call<'a> {
    pub request: ModelRequest<'a>,
    pub model: Option<&'a str>,
    pub effort: Option<Effort>,
    /// An empty folder that lasts as long as the call.
    pub scratch: &'a Path,
    /// For a role that has a workplace.
    pub channel: Option<&'a Channel<'a>>,
    pub observer: &'a dyn Observer,
    pub limit: &'a dyn SpendingLimit,
    /// What it may be told that it can spend.
    pub share: Cap,
    pub prices: &'a Prices,
}

#[derive(Debug, Default, PartialEq)]
pub struct Meter {
    pub usage: Usage,
    pub answered_by: Option<String>,
}

impl Call<'_> {
    /// A role without a workspace runs in the scratch folder, out of reach of the repository's hooks and instructions.
    pub fn job<'a>(&self, program: &Path, environment: Environment, own: &[PathBuf]) -> Job<'a> {
        self.job_in(self.scratch, program, environment, own)
    }

    /// The same for an agent, which looks for instructions and plugins in every folder up to a repository's root.
    /// A worker can write the temporary folder, so without a workspace it runs in an empty repository.
    pub fn agent_job<'a>(
        &self,
        program: &Path,
        environment: Environment,
        own: &[PathBuf],
    ) -> Result<Job<'a>> {
        if self.request.workplace.is_none() {
            let git = self.room().join(".git");
            let folders =
                ["objects", "refs"].iter().try_for_each(|folder| fs::create_dir_all(git.join(folder)));
            folders
                .and_then(|()| fs::write(git.join("HEAD"), "ref: refs/heads/main\n"))
                .context("cannot create a folder")?;
        }
        Ok(self.job_in(&self.room(), program, environment, own))
    }

    /// Where an agent without a workspace runs.
    pub fn room(&self) -> PathBuf {
        self.scratch.join("room")
    }

    fn job_in<'a>(
        &self,
        nowhere: &Path,
        program: &Path,
        environment: Environment,
        own: &[PathBuf],
    ) -> Job<'a> {
        let (dir, access) = self
            .request
            .workplace
            .map_or((nowhere, Access::ReadOnly), |workplace| (workplace.dir, workplace.access()));
        Job::new(program, dir, environment, self.request.timeout).confined(self.request.sandbox, access, own)
    }

    /// A prompt that an agent cannot take for a command, a flag or, without a workspace, a file to read.
    pub fn inert(&self, text: &str) -> String {
        let guard = if text.trim_start().starts_with(['/', '-', '!']) { "\u{2060}" } else { "" };
        match self.request.workplace {
            Some(_) => format!("{guard}{text}"),
            None => format!("{guard}{}", prompt::without_file_mentions(text)),
        }
    }

    /// Each AGENTS.md from the working directory up, but for those beside a file that the agent reads by itself.
    pub fn instructions_for(&self, workplace: Workplace<'_>, its_own: Option<&str>) -> String {
        let read = |folder: &Path| {
            let file = folder.join("AGENTS.md");
            let text = self.project_text(&file)?;
            let name = self.request.sandbox.for_children().path(&file);
            Some(format!("\n\nThe project's instructions, from {}:\n\n{text}", name.display()))
        };
        workplace
            .folders()
            .filter(|folder| its_own.is_none_or(|name| !folder.join(name).exists()))
            .filter_map(read)
            .collect()
    }

    /// ddc is not confined, so it follows no link that leads out of the project, or to what is hidden there.
    pub fn project_text(&self, file: &Path) -> Option<String> {
        let (root, real) = (self.request.workplace?.root, file.canonicalize().ok()?);
        (real.starts_with(root) && !self.request.sandbox.shields(&real))
            .then(|| ddc_document::read_if_sound(&real))?
    }

    /// Whatever lies at this path in each folder from the working directory up.
    pub fn project_paths(&self, path: &str) -> Vec<PathBuf> {
        let folders = self.request.workplace.iter().flat_map(Workplace::folders);
        folders.map(|folder| folder.join(path)).filter(|path| path.exists()).collect()
    }

    pub fn project_texts(&self, path: &str) -> Vec<String> {
        self.project_paths(path).iter().filter_map(|file| self.project_text(file)).collect()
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
            self.observer.record(Event::ConfinementDenied { message });
        }
        result
    }

    pub fn scratch_file(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display())).map(|()| path)
    }

    /// For runtimes that have no place of their own for a system prompt.
    pub fn whole_prompt(&self) -> String {
        let gap = if self.request.system.is_empty() { "" } else { "\n\n" };
        format!("{}{gap}{}\n", self.request.system, self.request.prompt)
    }
}

/// `id` tells apart the calls that are under way at once.
pub fn tool_started(observer: &dyn Observer, id: &str, call: &ToolCall) {
    observer.progress(Progress::ToolStarted { id, call });
}

pub fn tool_finished(observer: &dyn Observer, id: &str, call: ToolCall) {
    observer.progress(Progress::ToolEnded { id });
    observer.record(Event::ToolCall(call));
}

impl Meter {
    pub(crate) fn progress(&self) -> Progress<'_> {
        Progress::Usage { so_far: self.usage, model: self.answered_by.as_deref() }
    }
}
