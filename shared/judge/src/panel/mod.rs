//! The panel: one model call that rules on every aspect and every criterion.

mod rubric;

use ddc_agent::Model;
use ddc_config::LedgerMode;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::Role;
use ddc_core::verdict::Verdict;
use ddc_event::{JudgeFault, ReplyParser};
use ddc_template::prompt;
use serde_json::json;

use crate::backend::PanelModels;
use crate::case::Case;
use crate::client::{JUDGE_RULES, JudgeClient, JudgePrompt};
use crate::reply::ask_until_readable;
use rubric::PanelRubric;

/// Asks the judge's model, and its fallback if that model is out of order.
pub async fn ask(client: JudgeClient<'_>, models: &PanelModels, case: &Case) -> Result<Verdict, Failure> {
    // A rate limit is waited out, and another model would mend neither an unreadable reply nor a spent budget.
    let is_out_of_order =
        |kind| !matches!(kind, FailureKind::RateLimited | FailureKind::Unreadable | FailureKind::OverBudget);
    match (ask_model(client, &models.model, case).await, &models.fallback) {
        (Err(failure), Some(fallback)) if is_out_of_order(failure.kind) => {
            let name = models.model.name.to_string();
            client.report_fault(JudgeFault::HintedRuntimeFailed, &name, &failure, Some(&fallback.name));
            ask_model(client, fallback, case).await
        }
        (verdict, _) => verdict,
    }
}

async fn ask_model(client: JudgeClient<'_>, model: &Model, case: &Case) -> Result<Verdict, Failure> {
    let contract = case.contract();
    let rules_on_criteria = client.settings.goal_loop.criteria_ledger == LedgerMode::Enforce;
    let criteria = if rules_on_criteria { contract.numbered_criteria() } else { vec![] };
    let rubric = PanelRubric::new(contract.difficulty(), &criteria);
    tracing::debug!("the panel, {}, rules on {}", model.name, rubric.aspects.join(", "));
    let variables = json!({
        "rules": JUDGE_RULES,
        "aspects": rubric.aspects,
        "rules_on_criteria": rules_on_criteria,
        "risk_boundary": client.settings.dispatch.risk_boundary,
    });
    let system = prompt::render(include_str!("system.jinja"), variables);
    let question = JudgePrompt { role: Role::Panel, system, schema: rubric.schema(), case };
    let reader = client.reader(ReplyParser::Panel, &question.schema);
    ask_until_readable(&model.name, async |mistake| {
        let answer = client.ask(model, &question, mistake.as_deref()).await?;
        Ok(match reader.read(&answer.text, |reply| rubric.verdict(reply)) {
            Ok(verdict) => Ok(Verdict { judge: answer.by.to_string(), ..verdict }),
            Err(cause) => Err(format!("{cause}; it began `{}`", ddc_text::one_line(&answer.text, 100))),
        })
    })
    .await
}
