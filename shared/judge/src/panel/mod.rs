//! The panel: one model call that rules on every aspect and every criterion.

mod ballot;

use ddc_agent::Model;
use ddc_config::LedgerMode;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::{ModelRef, Role};
use ddc_core::verdict::Verdict;
use ddc_event::{Event, JudgeFault, Progress, ReplyParser};
use ddc_template::prompt;
use serde_json::json;

use crate::backend::Bench;
use crate::hearing::{DISCIPLINE, Hearing};
use crate::{Case, Judge};
use ballot::Ballot;

/// An unreadable reply earns one more try.
const TRIES: usize = 2;

impl Judge<'_> {
    /// A limit is waited out and an unreadable reply is no verdict; only a judge that is out of order is replaced.
    pub(crate) async fn ask_bench(&self, bench: &Bench, case: &Case) -> Result<Verdict, Failure> {
        match (self.ask_panel(&bench.model, case).await, &bench.fallback) {
            (Err(failure), Some(fallback))
                if !matches!(
                    failure.kind,
                    FailureKind::RateLimited | FailureKind::Unreadable | FailureKind::OverBudget
                ) =>
            {
                self.report_degraded(
                    JudgeFault::HintedRuntimeFailed,
                    &bench.model.name.to_string(),
                    &failure,
                    Some(&fallback.name),
                );
                self.ask_panel(fallback, case).await
            }
            (verdict, _) => verdict,
        }
    }

    pub(crate) fn report_degraded(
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
        self.caller.observer.record(Event::JudgeSeamDegraded {
            reason,
            judge: judge.to_owned(),
            detail,
            fallback: fallback.cloned(),
        });
    }

    async fn ask_panel(&self, model: &Model, case: &Case) -> Result<Verdict, Failure> {
        let contract = case.contract();
        let rules_on_criteria = self.settings.goal_loop.criteria_ledger == LedgerMode::Enforce;
        let criteria = if rules_on_criteria { contract.numbered_criteria() } else { vec![] };
        let ballot = Ballot::new(contract.difficulty(), &criteria);
        let variables = json!({
            "discipline": DISCIPLINE,
            "aspects": ballot.aspects,
            "rules_on_criteria": rules_on_criteria,
            "risk_boundary": self.settings.dispatch.risk_boundary,
        });
        let system = prompt::render(include_str!("system.jinja"), variables);
        let hearing = Hearing { role: Role::Panel, system, schema: ballot.schema(), case };

        let mut mistake = None;
        for _ in 0..TRIES {
            let answer = self.hear(model, &hearing, mistake.as_deref()).await?;
            match self
                .reader(ReplyParser::Panel, &hearing.schema)
                .read(&answer.text, |reply| ballot.count(reply))
            {
                Ok(verdict) => return Ok(Verdict { judge: answer.by.to_string(), ..verdict }),
                Err(cause) => {
                    mistake = Some(format!("{cause}; it began `{}`", ddc_text::one_line(&answer.text, 100)))
                }
            }
        }
        let message =
            format!("{} gave no verdict in {TRIES} tries: {}", model.name, mistake.unwrap_or_default());
        Err(Failure::new(FailureKind::Unreadable, message))
    }
}
