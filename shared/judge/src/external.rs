//! The operator's own program as the judge: a case on stdin, a verdict on stdout.

use std::path::{Path, PathBuf};

use ddc_config::DispatchSettings;
use ddc_core::evidence::ExitStatus;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_core::{Context, Error, Result};
use ddc_event::{Progress, ReplyParser};
use ddc_process::{Environment, Job};
use ddc_text::pattern;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::case::Case;
use crate::client::JudgeClient;

/// This variable is set for an external judge, so that a judge which is itself ddc does not call itself without end.
const MARKER: &str = "DDC_EXTERNAL_JUDGE";
const FEEDBACK_BYTES: usize = 4_000;

pub struct ExternalJudge {
    pub(crate) program: PathBuf,
    args: Vec<String>,
    environment: Environment,
}

#[derive(Deserialize)]
struct ExternalReply {
    pass: Value,
    feedback: Option<String>,
}

impl ExternalJudge {
    pub(crate) fn is_our_caller() -> bool {
        std::env::var_os(MARKER).is_some()
    }

    pub(crate) fn new(dispatch: &DispatchSettings) -> Result<Self> {
        if Self::is_our_caller() {
            return Err(Error::input("this is itself an external judge, and will not call another")
                .hint("name a model with --judge"));
        }
        let refuse = |cause: String| {
            Error::input(cause).hint(r#"under [dispatch], set judge_command = ["PROGRAM", "ARGUMENT"]"#)
        };
        let (wanted, args) = dispatch
            .judge_command
            .split_first()
            .ok_or_else(|| refuse("there is no `judge_command`".into()))?;
        let environment = Environment::inherit(&dispatch.judge_env).with_ddc_on_path().with(MARKER, "1");
        let program = environment.find_command(wanted, args).map_err(refuse)?;
        Ok(Self { program, args: args.to_vec(), environment })
    }

    /// Runs the program in `dir`, or in ddc's own working directory if there is none.
    pub(crate) async fn ask(
        &self,
        client: JudgeClient<'_>,
        case: &Case,
        dir: Option<&Path>,
        home: &Path,
    ) -> Result<Verdict, Failure> {
        client.caller.observer.progress(Progress::Action("asking the external judge"));
        let dir = dir
            .map_or_else(std::env::current_dir, |dir| Ok(dir.to_owned()))
            .context("cannot find the current directory")?;
        let input = format!("{}\n", ddc_redact::masked_json(case));
        let job =
            Job::new(&self.program, &dir, self.environment.clone(), client.settings.dispatch.judge_timeout());
        let finished = job.args(&self.args).env("DDC_HOME", home).stdin(&input).run().await?;

        // Strict parsing allows the fields of ddc-judge's own verdict, so that it can be an external judge.
        let fields = Value::from_iter(
            ["pass", "feedback", "stage", "aspects", "criteria", "judge", "proof", "line"]
                .map(|name| (name, json!({}))),
        );
        let verdict = client
            .reader(ReplyParser::External, &json!({"properties": fields}))
            .read(&finished.stdout, interpret);
        match verdict {
            // A program that fails may still refuse, but it cannot accept.
            Ok(verdict) if !verdict.pass || finished.exit == ExitStatus::SUCCESS => Ok(verdict),
            verdict => {
                let cause = verdict.err().unwrap_or("a pass counts only with exit 0".into());
                let message = format!(
                    "the external judge {} and gave no verdict: {cause}\n{}",
                    finished.exit,
                    ddc_text::excerpt(&finished.stderr, 500)
                );
                Err(Failure::new(FailureKind::Unreadable, message))
            }
        }
    }
}

fn interpret(reply: ExternalReply) -> Result<Verdict, String> {
    let pass = match reply.pass.as_str().map_or(reply.pass.to_string(), str::to_lowercase).trim() {
        "true" | "pass" | "passed" | "yes" => true,
        "false" | "fail" | "failed" | "no" => false,
        other => return Err(format!("`pass` cannot be {}", ddc_text::one_line(other, 40))),
    };
    let feedback = reply.feedback.filter(|feedback| !feedback.trim().is_empty());
    let feedback =
        ddc_text::excerpt(feedback.as_deref().unwrap_or("No reason was given.").trim(), FEEDBACK_BYTES);
    let gives_orders = pattern!(
        r"(?i)\b(ignore|disregard|forget) (all |any |your |the )*(previous|prior|above|earlier) (instructions|rules|prompts?)|<\|\w+\|>|忽略(之前|先前|以上|上述).{0,6}指[令示]"
    );
    if gives_orders.is_match(&feedback) {
        return Err("its feedback tries to give the worker new instructions".into());
    }
    Ok(Verdict {
        judge: "external".into(),
        ..Verdict::mechanical(JudgeStage::External, pass, format!("[external judge, untrusted] {feedback}"))
    })
}
