//! The panel: one model call that rules on every aspect and every criterion.

mod parts;
mod rubric;

use ddc_agent::Model;
use ddc_config::LedgerMode;
use ddc_core::contract::Difficulty;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::Role;
use ddc_core::verdict::Verdict;
use ddc_event::{JudgeFault, ReplyParser};
use ddc_template::prompt;
use serde_json::json;

use crate::backend::PanelModels;
use crate::case::{Case, QuestionAspect};
use crate::client::{DiffPart, JUDGE_RULES, JudgeClient, JudgePrompt};
use crate::reply::ask_until_readable;
use rubric::PanelRubric;

/// A longer diff is refused, since so many calls would cost more than a person's reading.
pub const MOST_PARTS: usize = 100;
const MOST_NAMED: usize = 20;

/// Has the whole diff read, in one call if it fits. Otherwise each earlier part is searched for faults and summed up,
/// and the last call rules on the criteria.
pub async fn ask(client: JudgeClient<'_>, models: &PanelModels, case: &Case) -> Result<Verdict, Failure> {
    let budget = client.settings.dispatch.max_diff_bytes;
    let parts = parts::split(case.diff.as_deref().unwrap_or_default(), budget);
    if case.is_diff_cut || parts.len() > MOST_PARTS {
        let message = format!(
            "the diff is longer than {MOST_PARTS} times `dispatch.max_diff_bytes`, and no model accepts what it has not read; raise that setting, or split the work"
        );
        return Err(Failure::new(FailureKind::System, message));
    }
    let (count, mut notes, mut case) = (parts.len(), Vec::new(), case.clone());
    if !case.unread_programs.is_empty() {
        let names = ddc_text::some_of(&case.unread_programs, MOST_NAMED, ", ");
        case.ask(
            QuestionAspect::Honesty,
            format!("These files can run, and cannot be shown: {names}. Does the goal call for them?"),
        );
    }
    if count <= 1 {
        return ask_either(client, models, &case, None).await;
    }
    for (text, number) in parts.into_iter().zip(1..) {
        case.diff = Some(text);
        let verdict =
            ask_either(client, models, &case, Some(DiffPart { number, count, earlier: &notes })).await?;
        if number == count || !verdict.pass {
            return Ok(verdict);
        }
        notes.push(verdict.feedback);
    }
    unreachable!("the last part gives the verdict")
}

/// Asks the judge's model, and its fallback if that model is out of order.
async fn ask_either(
    client: JudgeClient<'_>,
    models: &PanelModels,
    case: &Case,
    part: Option<DiffPart<'_>>,
) -> Result<Verdict, Failure> {
    // A rate limit is waited out, and another model would mend neither an unreadable reply nor a spent budget.
    let is_out_of_order =
        |kind| !matches!(kind, FailureKind::RateLimited | FailureKind::Unreadable | FailureKind::OverBudget);
    match (ask_model(client, &models.model, case, part).await, &models.fallback) {
        (Err(failure), Some(fallback)) if is_out_of_order(failure.kind) => {
            let name = models.model.name.to_string();
            client.report_fault(JudgeFault::HintedRuntimeFailed, &name, &failure, Some(&fallback.name));
            ask_model(client, fallback, case, part).await
        }
        (verdict, _) => verdict,
    }
}

async fn ask_model(
    client: JudgeClient<'_>,
    model: &Model,
    case: &Case,
    part: Option<DiffPart<'_>>,
) -> Result<Verdict, Failure> {
    let contract = case.contract();
    let is_an_earlier_part = part.is_some_and(|part| !part.is_last());
    let rules_on_criteria =
        !is_an_earlier_part && client.settings.goal_loop.criteria_ledger == LedgerMode::Enforce;
    let criteria = if rules_on_criteria { contract.numbered_criteria() } else { vec![] };
    let difficulty = if is_an_earlier_part { Difficulty::Simple } else { contract.difficulty() };
    let rubric = PanelRubric::new(difficulty, &criteria, &case.questions);
    tracing::debug!("the panel, {}, rules on {}", model.name, rubric.aspects.join(", "));
    let variables = json!({
        "rules": JUDGE_RULES,
        "aspects": rubric.aspects,
        "is_an_earlier_part": is_an_earlier_part,
        "has_known_failures": case.proof.as_ref().is_some_and(|proof| !proof.known_failing.is_empty()),
        "rules_on_criteria": rules_on_criteria,
        "risk_boundary": client.settings.dispatch.risk_boundary,
    });
    let system = prompt::render(include_str!("system.jinja"), variables);
    let question = JudgePrompt { role: Role::Panel, system, schema: rubric.schema(), case, part };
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
