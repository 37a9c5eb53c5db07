//! The runtime for any program that takes the prompt on stdin and prints the reply on stdout.

use std::io::Read;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use ddc_config::RuntimeDefinition;
use ddc_core::evidence::ExitStatus;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::usage::Usage;
use ddc_core::{Error, Result};
use ddc_event::{Observer, Progress};
use ddc_process::Environment;

use crate::call::{CallContext, Meter};
use crate::reported_usage::is_credible_cost;
use crate::runtime::Runtime;
use crate::{channel, failures};

/// A program reports a rate limit with this status, which is `EX_TEMPFAIL` of sysexits.h.
const RATE_LIMITED: ExitStatus = ExitStatus::Code(75);

pub struct CommandRuntime {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub environment: Environment,
    pub writable: Vec<PathBuf>,
}

impl CommandRuntime {
    pub fn new(name: &str, definition: &RuntimeDefinition, environment: Environment) -> Result<Self> {
        let refuse = |cause: String| {
            Error::input(format!("the runtime `{name}` cannot start: {cause}"))
                .hint(format!(r#"under [runtimes.{name}], set command = ["PROGRAM", "ARGUMENT"]"#))
        };
        let Some([wanted, args @ ..]) = definition.command.as_deref() else {
            return Err(refuse("it has no command".into()));
        };
        let environment = environment.with_ddc_on_path();
        let program = environment.find_command(wanted, args).map_err(refuse)?;
        let writable = ddc_process::full_paths("writable", &definition.writable)?;
        Ok(Self { program, args: args.to_vec(), environment, writable })
    }
}

#[async_trait(?Send)]
impl Runtime for CommandRuntime {
    fn may_report_cost(&self) -> bool {
        true
    }

    fn always_has_tools(&self) -> bool {
        true
    }

    async fn probe(&self, _model: Option<&str>) -> Result<String> {
        Ok(format!("runs {}", self.program.display()))
    }

    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure> {
        let (request, allowance) = (call.request, call.share);
        let usage_file = call.scratch.join("usage.json");
        let schema_file =
            request.schema.map(|schema| call.scratch_file("schema.json", &schema.to_string())).transpose()?;
        let variables = [
            ("DDC_ROLE", Some(request.role.to_string())),
            ("DDC_MODEL", call.model.map(str::to_owned)),
            ("DDC_EFFORT", call.effort.map(|effort| effort.to_string())),
            ("DDC_GOAL_ID", request.scope.goal_id.map(str::to_owned)),
            ("DDC_CASE_ID", request.scope.case_id.map(str::to_owned)),
            (
                "DDC_TOOLS",
                request
                    .workplace
                    .map(|workplace| Vec::from_iter(workplace.tool_host.capabilities().offered()).join(",")),
            ),
            ("DDC_ROUND", request.scope.round.map(|round| round.to_string())),
            ("DDC_OUTPUT_SCHEMA", schema_file.map(|file| file.display().to_string())),
            ("DDC_MAX_USD", allowance.max_usd.map(|dollars| dollars.0.to_string())),
            ("DDC_MAX_TOKENS", allowance.max_tokens.map(|tokens| tokens.to_string())),
            (channel::VARIABLE, call.channel.map(|channel| channel.socket.display().to_string())),
            ("DDC_USAGE_FILE", Some(usage_file.display().to_string())),
        ];
        let environment =
            variables.into_iter().fold(self.environment.clone(), |environment, (name, value)| match value {
                Some(value) => environment.with(name, value),
                None => environment.without(name),
            });
        let mut if_cut_short = LastReport { file: Some(&usage_file), observer: call.observer };
        let finished = call
            .job(&self.program, environment, &self.writable)
            .args(&self.args)
            .stdin(&call.whole_prompt())
            .run()
            .await?;
        meter.usage = if_cut_short.file.take().and_then(read_usage).unwrap_or_default();
        let result = match finished.exit {
            ExitStatus::SUCCESS => Ok(finished.stdout.trim().to_owned()),
            RATE_LIMITED => Err(Failure { kind: FailureKind::RateLimited, ..failures::from_exit(&finished) }),
            _ => Err(failures::from_exit(&finished)),
        };
        call.explain_denial(&finished.stderr, result)
    }
}

/// Reports the usage that a program had written so far, if its call is dropped before it ends.
struct LastReport<'a> {
    file: Option<&'a Path>,
    observer: &'a dyn Observer,
}

impl Drop for LastReport<'_> {
    fn drop(&mut self) {
        if let Some(so_far) = self.file.and_then(read_usage) {
            self.observer.progress(Progress::Usage { so_far, model: None });
        }
    }
}

/// A file that cannot be read, or that claims a refund, leaves the usage unknown.
fn read_usage(file: &Path) -> Option<Usage> {
    let file = file.is_file().then(|| std::fs::File::open(file).ok())??;
    let usage: Usage = serde_json::from_reader(std::io::BufReader::new(file.take(64 << 10))).ok()?;
    usage.cost_usd.as_ref().is_none_or(is_credible_cost).then_some(usage)
}
