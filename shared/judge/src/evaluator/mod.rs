//! The first-stage evaluator: is the round worth a full review, or is the worker stuck?

use ddc_agent::schema;
use ddc_core::goal::{Question, Review};
use ddc_core::model::Role;
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_event::{Event, JudgeFault, ReplyParser};
use ddc_template::prompt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::gap::review_of;
use crate::hearing::{DISCIPLINE, Hearing};
use crate::{Case, Judge};

/// A first look is meant to be cheap, so it gets this much of each long section.
const SECTION_BYTES: usize = 4_096;

#[derive(PartialEq, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Reply {
    evidence: String,
    decision: Decision,
    next_step: String,
    // Not asked for, because an API that enforces a schema would then demand it of every decision.
    #[schemars(skip)]
    blocker_key: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Decision {
    Continue,
    Blocked,
    CandidateComplete,
}

impl Judge<'_> {
    /// A rejection, or `None` if the review should go on. Whatever goes wrong here, it goes on.
    pub(crate) async fn evaluate(&self, case: &Case) -> Option<Review> {
        let model = &self.backend.bench().filter(|_| self.settings.dispatch.two_stage_judge)?.model;
        let brief = |section: &String| ddc_text::excerpt(section, SECTION_BYTES);
        // Shown part of a diff, it would send back work that is done. The panel is shown more.
        let diff = case.diff.as_ref().map(|diff| match diff.len() {
            ..=SECTION_BYTES => diff.clone(),
            _ => format!(
                "(Too long for a first look. These files changed:)\n{}",
                ddc_text::some_of(&case.changes, 50, "\n")
            ),
        });
        let hearing = Hearing {
            role: Role::Evaluator,
            system: prompt::render(include_str!("system.jinja"), json!({"discipline": DISCIPLINE})),
            schema: schema::of::<Reply>(),
            case: &Case {
                result: brief(&case.result),
                tool_activity: brief(&case.tool_activity),
                diff,
                ..case.clone()
            },
        };
        let mut accepted = hearing.schema.clone();
        accepted["properties"]["blocker_key"] = json!({});
        let answer = self.hear(model, &hearing, None).await.map_err(|failure| failure.to_string());
        let reply = answer.and_then(|answer| {
            Ok((self.reader(ReplyParser::PreEvaluator, &accepted).read(&answer.text, validated)?, answer.by))
        });
        let (reply, judge) = reply
            .map_err(|detail| {
                self.caller.observer.record(Event::JudgeSeamDegraded {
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
        match reply.decision {
            Decision::CandidateComplete => None,
            Decision::Continue => Some(review),
            Decision::Blocked => Some(Review { question: Some(Question::Obstacle), ..review }),
        }
    }
}

fn validated(reply: Reply) -> Result<Reply, String> {
    if reply.decision != Decision::CandidateComplete
        && [&reply.evidence, &reply.next_step].iter().any(|text| text.trim().is_empty())
    {
        Err("`evidence` or `next_step` is empty".into())
    } else if reply.decision != Decision::Blocked
        && reply.blocker_key.as_ref().is_some_and(|key| !key.is_empty())
    {
        Err("only a blocked round has a `blocker_key`".into())
    } else {
        Ok(reply)
    }
}
