//! The panel: one model call that rules on every aspect and every criterion.

mod ballot;

use ddc_agent::{Model, Request};
use ddc_core::contract::Difficulty;
use ddc_core::event::Progress;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::Role;
use ddc_core::verdict::Verdict;
use ddc_core::{prompt, secrets, text};
use serde_json::json;

use crate::case::CheckEvidence;
use crate::{Case, Judge};
use ballot::Ballot;

/// An unreadable reply earns one more try.
const TRIES: usize = 2;
const PASSING_OUTPUT_BYTES: usize = 600;

impl Judge<'_> {
    pub(crate) async fn ask_panel(&self, model: &Model, case: &Case) -> Result<Verdict, Failure> {
        let (contract, dispatch) = (case.contract(), &self.settings.dispatch);
        let (criteria, difficulty) = (contract.numbered_criteria(), contract.difficulty());
        let ballot = Ballot::new(difficulty, &criteria);
        let variables = json!({
            "aspects": ballot.aspects,
            "is_hard": difficulty == Difficulty::Hard,
            "risk_boundary": dispatch.risk_boundary,
        });
        let (system, schema) = (prompt::render(include_str!("system.jinja"), variables), ballot.schema());
        let checks = Vec::from_iter(case.checks.iter().map(describe_check));

        let mut mistake = None;
        for _ in 0..TRIES {
            self.sink.progress(Progress::Action(&format!("asking {}", model.name)));
            let variables = json!({"case": case, "criteria": criteria, "checks": checks, "mistake": mistake});
            let prompt = prompt::render(include_str!("case.jinja"), variables);
            let request = Request {
                role: Role::Panel,
                system: &system,
                prompt: &secrets::mask(&prompt),
                workplace: None,
                schema: Some(&schema),
                timeout: dispatch.panel_timeout_secs.0,
                goal_id: self.occasion.map(|(id, _)| id),
                round: self.occasion.map(|(_, round)| round),
            };
            let answer = model.ask(request, self.sink).await?;
            match ballot.count(&answer.text, answer.by.to_string()) {
                Ok(verdict) => return Ok(verdict),
                Err(cause) => {
                    mistake = Some(format!("{cause}; it began `{}`", text::one_line(&answer.text, 100)))
                }
            }
        }
        let message =
            format!("{} gave no verdict in {TRIES} tries: {}", model.name, mistake.unwrap_or_default());
        Err(Failure::new(FailureKind::Unreadable, message))
    }
}

fn describe_check(check: &CheckEvidence) -> String {
    let result = &check.result;
    let now = if result.passed() { "passes".to_owned() } else { format!("fails ({})", result.exit) };
    let before = match check.passed_at_start {
        Some(true) => " It passed before the work too, so it does not show that the goal was met.",
        Some(false) => " It failed before the work.",
        None => "",
    };
    let output = if result.passed() {
        text::excerpt(&result.output, PASSING_OUTPUT_BYTES)
    } else {
        result.output.clone()
    };
    format!("`{}` {now}.{before}\n{output}", result.command).trim_end().to_owned()
}
