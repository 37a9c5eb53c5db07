//! Sending a case to a model, and recording what goes wrong with a judge.

use ddc_agent::{Answer, CallScope, Caller, Model, ModelRequest};
use ddc_config::Settings;
use ddc_core::failure::Failure;
use ddc_core::model::{ModelRef, Role};
use ddc_event::{Event, JudgeFault, Progress, ReplyParser};
use ddc_process::Sandbox;
use ddc_template::prompt;
use serde::Serialize;
use serde_json::{Value, json};

use crate::case::{Case, CheckEvidence, receipt_lines};
use crate::reply::ReplyReader;

/// The rules that keep a judge from inventing a rejection, or taking the worker's word.
pub const JUDGE_RULES: &str = include_str!("rules.txt");
const PASSING_OUTPUT_BYTES: usize = 600;

/// What every call to a judge needs, whichever stage makes it.
#[derive(Clone, Copy)]
pub struct JudgeClient<'a> {
    pub settings: &'a Settings,
    pub sandbox: &'a Sandbox,
    pub caller: Caller<'a>,
    pub scope: CallScope<'a>,
}

/// A case, with the instructions and the reply schema of the stage that asks about it.
pub struct JudgePrompt<'a> {
    pub role: Role,
    pub system: String,
    pub schema: Value,
    pub case: &'a Case,
    /// Set if the case holds only a part of the diff.
    pub part: Option<DiffPart<'a>>,
}

#[derive(Clone, Copy, Serialize)]
pub struct DiffPart<'a> {
    pub number: usize,
    pub count: usize,
    /// What the judge has noted about each part before this one.
    #[serde(skip)]
    pub earlier: &'a [String],
}

impl DiffPart<'_> {
    pub fn is_last(&self) -> bool {
        self.number == self.count
    }
}

impl JudgeClient<'_> {
    /// `mistake` is what was wrong with the model's last reply.
    pub async fn ask(
        &self,
        model: &Model,
        question: &JudgePrompt<'_>,
        mistake: Option<&str>,
    ) -> Result<Answer, Failure> {
        self.caller.observer.progress(Progress::Action(&format!("asking the judge, {}", model.name)));
        let case = question.case;
        let checks = Vec::from_iter(case.checks.iter().map(describe_check));
        let variables = json!({
            "case": case,
            "criteria": case.contract().numbered_criteria(),
            "checks": checks,
            "receipts": receipt_lines(&case.artifact_receipts),
            "part": question.part,
            "earlier_parts": question.part.filter(DiffPart::is_last).map(|part| part.earlier),
            "mistake": mistake,
        });
        let prompt = prompt::render(include_str!("case.jinja"), variables);
        let request = ModelRequest {
            role: question.role,
            system: &question.system,
            prompt: &prompt::without_file_mentions(&ddc_redact::mask(&prompt)),
            workplace: None,
            sandbox: self.sandbox,
            schema: Some(&question.schema),
            timeout: self.settings.dispatch.panel_timeout_secs.0,
            max_turns: None,
            scope: self.scope,
        };
        model.ask(request, self.caller).await
    }

    /// Records that a judge failed, and tells the user if another one takes its place.
    pub fn report_fault(
        &self,
        reason: JudgeFault,
        judge: &str,
        failure: &Failure,
        fallback: Option<&ModelRef>,
    ) {
        let detail = ddc_text::one_line(&failure.to_string(), 1_000);
        if let Some(fallback) = fallback {
            self.caller.observer.progress(Progress::Notice(&format!(
                "The judge {judge} failed, so {fallback} judges instead: {detail}"
            )));
        }
        self.caller.observer.record(Event::JudgeFailed {
            reason,
            judge: judge.to_owned(),
            detail,
            fallback: fallback.cloned(),
        });
    }

    pub fn reader<'a>(&'a self, parser: ReplyParser, schema: &'a Value) -> ReplyReader<'a> {
        ReplyReader {
            parser,
            schema,
            mode: self.settings.dispatch.strict_reply_parsing,
            observer: self.caller.observer,
        }
    }
}

fn describe_check(check: &CheckEvidence) -> String {
    let result = &check.result;
    let name = if result.hidden { "A hidden check".to_owned() } else { format!("`{}`", result.command) };
    let now = match result.pass {
        Some(true) => "passes, apart from the tests that are excused below".to_owned(),
        _ if result.passed() => "passes".to_owned(),
        _ => format!("fails ({})", result.exit),
    };
    let before = match check.passed_at_start {
        Some(true) => " It passed before the work too, so it does not show that the goal was met.",
        Some(false) if result.pass == Some(true) => "",
        Some(false) => " It failed before the work.",
        None => "",
    };
    let output = if result.passed() && result.pass.is_none() {
        ddc_text::excerpt(&result.output, PASSING_OUTPUT_BYTES)
    } else {
        result.output.clone()
    };
    format!("{name} {now}.{before}\n{output}").trim_end().to_owned()
}
