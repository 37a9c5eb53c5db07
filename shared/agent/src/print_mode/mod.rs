//! One runtime for every CLI that the catalog describes: its arguments, and where its output has what.

pub mod copilot;
pub mod kimi;
pub mod vibe;

use async_trait::async_trait;
use ddc_core::evidence::{ExitStatus, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::{Error, Result};
use ddc_event::{Observer, Progress};
use ddc_process::{Finished, Reading};
use serde_json::{Value, json};

use crate::cli::{self, Cli, Launch, Transcript, settings};
use crate::runtime::{Call, Meter, Runtime, tool_finished};
use crate::{tool_names, trouble};

/// Linux's limit on one argument.
const LONGEST_ARGUMENT: usize = 128 * 1024 - 1;

pub struct PrintMode {
    /// `{seconds}` stands for the call's time limit. What follows `{file}` is written to a file, whose path is passed.
    pub args: &'static [&'static str],
    pub worker_args: &'static [&'static str],
    pub judge_args: &'static [&'static str],
    /// If set, these and the prompt are the last arguments. Otherwise the prompt goes to stdin.
    pub prompt_flags: Option<&'static [&'static str]>,
    pub model_variable: Option<&'static str>,
    /// The last one found counts. Without it, the reply is all of stdout.
    pub reply: Option<Pick>,
    pub complaint: Option<Pick>,
    pub tool: Option<ToolPick>,
    /// Where the input, output and cached tokens are.
    pub usage: Option<[&'static str; 3]>,
    /// Hands it the secrets that the user's own settings for it name.
    pub take_keys: fn(&mut Cli),
    /// Adds what a call gets of the user's settings and the project's.
    pub add_set_up: fn(&mut Launch<'_>, &Call<'_>, &Cli) -> Result<()>,
}

/// A text in a line of JSON. Places are JSON Pointers, and `!` before a value asks for any other.
pub struct Pick {
    pub when: &'static [(&'static str, &'static str)],
    pub at: &'static str,
}

pub struct ToolPick {
    pub name: Pick,
    pub input: &'static str,
    pub output: &'static [&'static str],
    /// A place, and its values for a call that ended well and badly.
    pub state: (&'static str, &'static str, &'static str),
}

pub struct Printing(Cli, &'static PrintMode);

impl Printing {
    pub fn new(mut cli: Cli, mode: &'static PrintMode) -> Self {
        (mode.take_keys)(&mut cli);
        Self(cli, mode)
    }
}

#[async_trait(?Send)]
impl Runtime for Printing {
    fn accepts(&self, model: Option<&str>) -> Result<()> {
        let name = self.0.built_in.name;
        if model.is_some() && self.0.built_in.model_args.is_empty() && self.1.model_variable.is_none() {
            return Err(Error::input(format!("{name} cannot be told which model to use"))
                .hint(format!("write just `{name}`")));
        }
        Ok(())
    }

    fn cli(&self) -> Option<&Cli> {
        Some(&self.0)
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        Ok("installed; only a call shows whether it is logged in".into())
    }

    async fn call(&self, call: &Call<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let (mode, prompt) = (self.1, call.inert(&call.whole_prompt()));
        let mut launch = Launch::default();
        (mode.add_set_up)(&mut launch, call, &self.0)?;
        let for_role = if call.request.workplace.is_some() { mode.worker_args } else { mode.judge_args };
        for arg in mode.args.iter().chain(for_role) {
            launch.args.push(match arg.strip_prefix("{file}") {
                Some(text) => call.scratch_file("argument.md", text)?.display().to_string(),
                None => arg.replace("{seconds}", &call.request.timeout.as_secs().to_string()),
            });
        }
        launch
            .env
            .extend(mode.model_variable.zip(call.model).map(|(name, model)| (name.into(), model.into())));
        match mode.prompt_flags {
            Some(_) if prompt.len() > LONGEST_ARGUMENT => {
                let cause = "it takes its prompt as an argument, which holds 128 KiB at most";
                return Err(Failure::new(FailureKind::ContextOverflow, cause));
            }
            Some(flags) => {
                launch.last_args =
                    flags.iter().map(ToString::to_string).chain([prompt.replace('\0', "")]).collect();
            }
            None => launch.prompt = &prompt,
        }
        self.0.converse(call, launch, Printout::new(mode), meter).await
    }
}

/// Writes the user's file of MCP servers, with those of the project's files in it too.
fn add_servers(launch: &mut Launch<'_>, call: &Call<'_>, cli: &Cli, name: &str, projects: &[&str]) {
    let (users, projects) = (settings::read(&cli.users_file(name)), settings::of_project(call, projects));
    let of_projects = projects.iter().map(|file| &file["mcpServers"]);
    launch.file(
        name,
        json!({"mcpServers": settings::servers(of_projects, &users["mcpServers"], &cli.keys, "env")}),
    );
}

pub struct Printout {
    mode: &'static PrintMode,
    reply: String,
    complaint: Option<String>,
    meter: Meter,
}

impl Printout {
    pub fn new(mode: &'static PrintMode) -> Self {
        Self { mode, reply: String::new(), complaint: None, meter: Meter::default() }
    }
}

impl Transcript for Printout {
    type Line = Value;

    fn read_text(&mut self, line: &str, observer: &dyn Observer) -> Reading {
        if self.mode.reply.is_some() {
            return serde_json::from_str(line).map_or(Reading::More, |line| self.read(line, observer));
        }
        observer.progress(Progress::Said(line));
        cli::extend_reply(&mut self.reply, &format!("{line}\n"));
        Reading::More
    }

    fn read(&mut self, line: Value, observer: &dyn Observer) -> Reading {
        let pick = |pick: &Option<Pick>| pick.as_ref()?.in_line(&line);
        if let Some(reply) = pick(&self.mode.reply) {
            observer.progress(Progress::Said(&reply));
            self.reply = reply;
        }
        self.complaint = pick(&self.mode.complaint).or(self.complaint.take());
        if let Some(tool) = &self.mode.tool
            && let Some(name) = tool.name.in_line(&line)
            && let (place, well, badly) = tool.state
            && let Some(state) = text_at(&line, place).filter(|state| [well, badly].contains(&&**state))
        {
            let output = tool.output.iter().find_map(|place| text_at(&line, place)).unwrap_or_default();
            let status = if state == well { ToolStatus::Ok } else { ToolStatus::Failed };
            let input = line.pointer(tool.input).unwrap_or(&Value::Null);
            tool_finished(observer, &name, tool_names::call(&name, input).ended(&output, status));
        }
        if let Some([input @ Some(_), output @ Some(_), cached]) =
            self.mode.usage.map(|places| places.map(|place| line.pointer(place)?.as_u64()))
        {
            let usage = &mut self.meter.usage;
            (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) = (input, output, cached);
        }
        Reading::More
    }

    fn finish(self, finished: &Finished, meter: &mut Meter) -> Result<String, Failure> {
        *meter = self.meter;
        match (self.complaint, self.reply.trim()) {
            (Some(complaint), _) => Err(trouble::in_prose(&complaint)),
            (None, reply) if finished.exit == ExitStatus::SUCCESS && !reply.is_empty() => {
                Ok(reply.to_owned())
            }
            (None, _) => Err(trouble::by_last_words(finished)),
        }
    }
}

impl Pick {
    fn in_line(&self, line: &Value) -> Option<String> {
        let holds = |(place, value): &(&str, &str)| {
            text_at(line, place)
                .is_some_and(|found| value.strip_prefix('!').map_or(found == *value, |other| found != other))
        };
        self.when.iter().all(holds).then(|| text_at(line, self.at))?
    }
}

fn text_at(line: &Value, place: &str) -> Option<String> {
    let text = match line.pointer(place)? {
        Value::Null => return None,
        text @ (Value::String(_) | Value::Array(_)) => cli::content_text(text),
        other => other.to_string(),
    };
    (!text.is_empty()).then_some(text)
}
