//! The evaluator takes a cheap first look, to see whether the round is worth a full review or the worker is stuck.

use ddc_agent::{Model, schema};
use ddc_core::goal::{Question, Review};
use ddc_core::model::Role;
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_event::{Event, JudgeFault, ReplyParser};
use ddc_template::prompt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::case::Case;
use crate::client::{JUDGE_RULES, JudgeClient, JudgePrompt};
use crate::gap::review_of;

/// A first look is meant to be cheap, so it gets this much of each long section.
const SECTION_BYTES: usize = 4_096;

#[derive(PartialEq, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct EvaluatorReply {
    evidence: String,
    decision: EvaluatorDecision,
    next_step: String,
    // This field is not asked for, because an API that enforces a schema would then demand it of every decision.
    #[schemars(skip)]
    blocker_key: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum EvaluatorDecision {
    Continue,
    Blocked,
    CandidateComplete,
}

/// Returns a rejection, or `None` if the review should go on. It also goes on if the evaluator fails.
pub async fn evaluate(client: JudgeClient<'_>, model: &Model, case: &Case) -> Option<Review> {
    let shortened = |section: &String| ddc_text::excerpt(section, SECTION_BYTES);
    // An evaluator that saw only part of a diff would reject finished work, so it gets the list of files instead.
    let diff = case.diff.as_ref().map(|diff| match diff.len() {
        ..=SECTION_BYTES => diff.clone(),
        _ => format!(
            "(Too long for a first look. These files changed:)\n{}",
            ddc_text::some_of(&case.changes, 50, "\n")
        ),
    });
    let question = JudgePrompt {
        role: Role::Evaluator,
        part: None,
        system: prompt::render(include_str!("system.jinja"), json!({"rules": JUDGE_RULES})),
        schema: schema::of::<EvaluatorReply>(),
        case: &Case {
            result: shortened(&case.result),
            tool_activity: shortened(&case.tool_activity),
            diff,
            ..case.clone()
        },
    };
    let mut accepted = question.schema.clone();
    accepted["properties"]["blocker_key"] = json!({});
    let answer = client.ask(model, &question, None).await.map_err(|failure| failure.to_string());
    let reply = answer.and_then(|answer| {
        Ok((client.reader(ReplyParser::PreEvaluator, &accepted).read(&answer.text, validated)?, answer.by))
    });
    let (reply, judge) = reply
        .map_err(|detail| {
            client.caller.observer.record(Event::JudgeFailed {
                reason: JudgeFault::EvaluatorFailed,
                judge: model.name.to_string(),
                detail,
                fallback: None,
            });
        })
        .ok()?;

    let feedback = ddc_text::one_line(&format!("{} Next: {}", reply.evidence, reply.next_step), 2_000);
    let review = review_of(Verdict {
        judge: judge.to_string(),
        ..Verdict::mechanical(JudgeStage::Evaluator, false, feedback)
    });
    tracing::debug!("the evaluator decided {:?}", reply.decision);
    match reply.decision {
        EvaluatorDecision::CandidateComplete => None,
        EvaluatorDecision::Continue => Some(review),
        EvaluatorDecision::Blocked => Some(Review { question: Some(Question::Obstacle), ..review }),
    }
}

fn validated(reply: EvaluatorReply) -> Result<EvaluatorReply, String> {
    if reply.decision != EvaluatorDecision::CandidateComplete
        && [&reply.evidence, &reply.next_step].iter().any(|text| text.trim().is_empty())
    {
        Err("`evidence` or `next_step` is empty".into())
    } else if reply.decision != EvaluatorDecision::Blocked
        && reply.blocker_key.as_ref().is_some_and(|key| !key.is_empty())
    {
        Err("only a blocked round has a `blocker_key`".into())
    } else {
        Ok(reply)
    }
}
