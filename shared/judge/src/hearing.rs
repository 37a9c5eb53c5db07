//! Putting a case to a model.

use ddc_agent::{Answer, Model, ModelRequest};
use ddc_core::failure::Failure;
use ddc_core::model::Role;
use ddc_core::team::ArtifactReceipt;
use ddc_event::{Progress, ReplyParser};
use ddc_template::prompt;
use serde_json::{Value, json};

use crate::case::CheckEvidence;
use crate::reply::Reader;
use crate::{Case, Judge};

/// The rules that keep a judge from inventing a rejection, or taking the worker's word.
pub const DISCIPLINE: &str = include_str!("discipline.txt");
const PASSING_OUTPUT_BYTES: usize = 600;

pub struct Hearing<'a> {
    pub role: Role,
    pub system: String,
    pub schema: Value,
    pub case: &'a Case,
}

impl Judge<'_> {
    /// `mistake` is what was wrong with the model's last reply.
    pub(crate) async fn hear(
        &self,
        model: &Model,
        hearing: &Hearing<'_>,
        mistake: Option<&str>,
    ) -> Result<Answer, Failure> {
        self.caller.observer.progress(Progress::Action(&format!("asking the judge, {}", model.name)));
        let case = hearing.case;
        let checks = Vec::from_iter(case.checks.iter().map(describe_check));
        let variables = json!({
            "case": case,
            "criteria": case.contract().numbered_criteria(),
            "checks": checks,
            "receipts": ArtifactReceipt::lines(&case.artifact_receipts),
            "mistake": mistake,
        });
        let prompt = prompt::render(include_str!("case.jinja"), variables);
        let request = ModelRequest {
            role: hearing.role,
            system: &hearing.system,
            prompt: &prompt::without_file_mentions(&ddc_redact::mask(&prompt)),
            workplace: None,
            sandbox: self.sandbox,
            schema: Some(&hearing.schema),
            timeout: self.settings.dispatch.panel_timeout_secs.0,
            max_turns: None,
            scope: self.scope,
        };
        model.ask(request, self.caller).await
    }

    pub(crate) fn reader<'a>(&'a self, parser: ReplyParser, schema: &'a Value) -> Reader<'a> {
        Reader {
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
    let now = if result.passed() { "passes".to_owned() } else { format!("fails ({})", result.exit) };
    let before = match check.passed_at_start {
        Some(true) => " It passed before the work too, so it does not show that the goal was met.",
        Some(false) => " It failed before the work.",
        None => "",
    };
    let output = if result.passed() {
        ddc_text::excerpt(&result.output, PASSING_OUTPUT_BYTES)
    } else {
        result.output.clone()
    };
    format!("{name} {now}.{before}\n{output}").trim_end().to_owned()
}
