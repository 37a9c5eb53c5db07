//! A request to a model, and what a runtime is given to carry it out.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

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
use crate::channel::ToolChannel;
use crate::tool_host::ToolHost;

#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    pub role: Role,
    /// The part of the prompt that is the same from call to call.
    pub system: &'a str,
    pub prompt: &'a str,
    /// Without a workplace, the model gets no tools and sees nothing but the prompt.
    pub workplace: Option<WorkspaceAccess<'a>>,
    pub sandbox: &'a Sandbox,
    /// The JSON Schema of the reply, when a shape is wanted.
    pub schema: Option<&'a Value>,
    pub timeout: Duration,
    /// The most turns that an agent may take. Only the runtimes that count turns enforce it.
    pub max_turns: Option<u32>,
    pub scope: CallScope<'a>,
}

/// The goal, round, team member or eval case that a call belongs to.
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

/// The files and the tools that a role may work with.
#[derive(Clone, Copy)]
pub struct WorkspaceAccess<'a> {
    /// The workspace's root as ddc sees it; the sandbox knows the path that a child sees. Everything in it may be
    /// changed if the role has a tool that changes files.
    pub root: &'a Path,
    /// The directory in which commands run.
    pub dir: &'a Path,
    pub tool_host: &'a dyn ToolHost,
}

impl WorkspaceAccess<'_> {
    /// The folders from the working directory up to the root.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.dir.ancestors().take_while(|folder| folder.starts_with(self.root))
    }

    pub fn is_writable(&self) -> bool {
        self.tool_host.capabilities().may_change_files()
    }

    /// Whether the role gets MCP servers, skills and subagents. They could do what a withheld or gated tool does, and an
    /// allow list names none of them.
    pub fn allows_extensions(&self) -> bool {
        let capabilities = self.tool_host.capabilities();
        capabilities.allowed_tools.is_none()
            && capabilities.gate("Bash") == ToolAccess::Open
            && capabilities.offered().eq(Capabilities::default().offered())
    }

    pub fn access(&self) -> Access {
        if self.is_writable() { Access::Worker } else { Access::ReadOnly }
    }
}

/// Everything that a runtime needs to make one call.
pub struct CallContext<'a> {
    pub request: ModelRequest<'a>,
    pub model: Option<&'a str>,
    pub effort: Option<Effort>,
    /// An empty folder that lasts as long as the call.
    pub scratch: &'a Path,
    /// The way to ddc's own tools. Only a role with a workplace has one.
    pub channel: Option<&'a ToolChannel<'a>>,
    pub observer: &'a dyn Observer,
    pub limit: &'a dyn SpendingLimit,
    /// The part of the cap that is reserved for this call, which the runtime may be told.
    pub share: Cap,
    pub prices: &'a Prices,
}

/// What a call has used so far, and which model has answered.
#[derive(Debug, Default, PartialEq)]
pub struct Meter {
    pub usage: Usage,
    pub answered_by: Option<String>,
}

impl CallContext<'_> {
    /// A confined job for the program. A role without a workplace runs in the scratch folder, out of reach of the
    /// repository's hooks and instructions.
    pub fn job<'a>(&self, program: &Path, environment: Environment, own: &[PathBuf]) -> Job<'a> {
        self.job_in(self.scratch, program, environment, own)
    }

    /// A confined job for an agent. Agents look for instructions and plugins in every folder up to a repository's root,
    /// and a worker can write the temporary folder, so a role without a workplace runs in an empty repository.
    pub fn agent_job<'a>(
        &self,
        program: &Path,
        environment: Environment,
        own: &[PathBuf],
    ) -> Result<Job<'a>> {
        if self.request.workplace.is_none() {
            let git = self.empty_repository().join(".git");
            let folders =
                ["objects", "refs"].iter().try_for_each(|folder| fs::create_dir_all(git.join(folder)));
            folders
                .and_then(|()| fs::write(git.join("HEAD"), "ref: refs/heads/main\n"))
                .context("cannot create a folder")?;
        }
        Ok(self.job_in(&self.empty_repository(), program, environment, own))
    }

    /// The folder in which an agent without a workplace runs.
    pub fn empty_repository(&self) -> PathBuf {
        self.scratch.join("repository")
    }

    fn job_in<'a>(
        &self,
        fallback_dir: &Path,
        program: &Path,
        environment: Environment,
        own: &[PathBuf],
    ) -> Job<'a> {
        let (dir, access) = self
            .request
            .workplace
            .map_or((fallback_dir, Access::ReadOnly), |workplace| (workplace.dir, workplace.access()));
        let own = [own, &[self.scratch.to_owned()]].concat();
        Job::new(program, dir, environment, self.request.timeout).confined(self.request.sandbox, access, &own)
    }

    /// Escapes a prompt so that an agent cannot take it for a command, a flag or, without a workplace, a file to read.
    pub fn escape_prompt(&self, text: &str) -> String {
        let guard = if text.trim_start().starts_with(['/', '-', '!']) { "\u{2060}" } else { "" };
        match self.request.workplace {
            Some(_) => format!("{guard}{text}"),
            None => format!("{guard}{}", prompt::without_file_mentions(text)),
        }
    }

    /// The text of each AGENTS.md from the working directory up. A folder is skipped if it holds `native_file`, which
    /// the agent reads by itself.
    pub fn instructions_for(&self, workplace: WorkspaceAccess<'_>, native_file: Option<&str>) -> String {
        let read = |folder: &Path| {
            let file = folder.join("AGENTS.md");
            let text = self.project_text(&file)?;
            let name = self.request.sandbox.for_children().path(&file);
            Some(format!("\n\nThe project's instructions, from {}:\n\n{text}", name.display()))
        };
        workplace
            .folders()
            .filter(|folder| native_file.is_none_or(|name| !folder.join(name).exists()))
            .filter_map(read)
            .collect()
    }

    /// Reads a file of the project. ddc itself is not confined, so it follows no link out of the project or to a hidden
    /// path.
    pub fn project_text(&self, file: &Path) -> Option<String> {
        let (root, real) = (self.request.workplace?.root, file.canonicalize().ok()?);
        (real.starts_with(root) && !self.request.sandbox.protects(&real))
            .then(|| ddc_document::read_regular_file(&real))?
    }

    /// The files or folders that exist at this relative path, in each folder from the working directory up.
    pub fn project_paths(&self, path: &str) -> Vec<PathBuf> {
        let folders = self.request.workplace.iter().flat_map(WorkspaceAccess::folders);
        folders.map(|folder| folder.join(path)).filter(|path| path.exists()).collect()
    }

    pub fn project_texts(&self, path: &str) -> Vec<String> {
        self.project_paths(path).iter().filter_map(|file| self.project_text(file)).collect()
    }

    /// If the program failed because the sandbox denied it a path, adds to the failure how to allow that path.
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

    /// The system prompt and the prompt as one text, for runtimes that take no separate system prompt.
    pub fn whole_prompt(&self) -> String {
        let gap = if self.request.system.is_empty() { "" } else { "\n\n" };
        format!("{}{gap}{}\n", self.request.system, self.request.prompt)
    }
}

/// Reports that a tool call has begun. `id` tells apart the calls that are under way at once.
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
