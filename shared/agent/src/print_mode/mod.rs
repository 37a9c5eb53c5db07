//! The runtime for every CLI whose arguments and output the catalog describes.

mod copilot;
mod kimi;
mod output;
mod servers;
mod vibe;

use async_trait::async_trait;
use ddc_config::RuntimeKind;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::{Error, Result};

use crate::call::{CallContext, Meter};
use crate::catalog::spec::PrintMode;
use crate::cli::Cli;
use crate::cli::launch::Launch;
use crate::cli::run::run_call;
use crate::runtime::Runtime;
use output::PrintModeParser;

/// Linux's limit on the length of one argument.
const LONGEST_ARGUMENT: usize = 128 * 1024 - 1;

pub struct PrintModeRuntime {
    cli: Cli,
    mode: &'static PrintMode,
}

impl PrintModeRuntime {
    pub fn new(mut cli: Cli, mode: &'static PrintMode) -> Self {
        match cli.built_in.kind {
            RuntimeKind::Copilot => copilot::inherit_keys(&mut cli),
            RuntimeKind::Kimi => kimi::inherit_keys(&mut cli),
            RuntimeKind::Vibe => vibe::inherit_keys(&mut cli),
            _ => {}
        }
        Self { cli, mode }
    }

    /// Adds what a call gets of the user's settings and the project's.
    fn add_set_up(&self, launch: &mut Launch<'_>, call: &CallContext<'_>) -> Result<()> {
        match self.cli.built_in.kind {
            RuntimeKind::Copilot => copilot::add_set_up(launch, call, &self.cli),
            RuntimeKind::Kimi => kimi::add_set_up(launch, call, &self.cli),
            RuntimeKind::Vibe => vibe::add_set_up(launch, call, &self.cli),
            _ => Ok(()),
        }
    }
}

#[async_trait(?Send)]
impl Runtime for PrintModeRuntime {
    fn accepts(&self, model: Option<&str>) -> Result<()> {
        let name = self.cli.built_in.name;
        if model.is_some() && self.cli.built_in.model_args.is_empty() && self.mode.model_variable.is_none() {
            return Err(Error::input(format!("{name} cannot be told which model to use"))
                .hint(format!("write just `{name}`")));
        }
        Ok(())
    }

    fn cli(&self) -> Option<&Cli> {
        Some(&self.cli)
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        Ok("installed; only a call shows whether it is logged in".into())
    }

    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let (mode, prompt) = (self.mode, call.escape_prompt(&call.whole_prompt()));
        let mut launch = Launch::default();
        self.add_set_up(&mut launch, call)?;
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
        run_call(&self.cli, call, launch, PrintModeParser::new(mode), meter).await
    }
}
