//! The verifier's stage. It is shown what ddc observed and what the packets claim, and no role's prose.

use ddc_config::Capabilities;
use ddc_core::Result;
use ddc_core::assertion::names_tool;
use ddc_core::contract::Contract;
use ddc_core::evidence::ToolCall;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::Role;
use ddc_core::team::{ArtifactReceipt, Fidelity, MemberTurn, ToolScope, VerifierOpinion, VerifierVerdict};
use ddc_judge::Case;
use ddc_template::prompt;
use ddc_text::pattern;
use ddc_workspace::Span;
use serde_json::{Value, json};

use crate::briefing;
use crate::member::Assignment;
use crate::round::Round;

const TRIES: usize = 2;

/// All that a verifier is shown.
pub struct Verification<'a> {
    pub contract: &'a Contract,
    pub limits: String,
    pub packets: String,
    /// `None` if the runtime reports no tool calls, which is not to say that it made none.
    pub tool_calls: Option<&'a [ToolCall]>,
    pub receipts: &'a [ArtifactReceipt],
    pub diff: String,
    pub notes: Vec<String>,
}

impl Verification<'_> {
    pub fn system(risk_boundary: &[String]) -> String {
        briefing::role_contract(Role::Verifier, risk_boundary, None)
    }

    pub fn schema() -> Value {
        ddc_agent::schema::of::<VerifierOpinion>()
    }

    pub fn prompt(&self) -> String {
        let tool_activity = match self.tool_calls {
            None => "Unknown: no tool call was reported, and this runtime may not report them.".to_owned(),
            Some([]) => "No tool was used.".to_owned(),
            Some(calls) => ddc_judge::tool_digest(calls),
        };
        let variables = json!({
            "goal": self.contract.goal,
            "criteria": self.contract.numbered_criteria(),
            "checks": self.contract.checks,
            "limits": self.limits.trim(),
            "packets": self.packets,
            "tool_activity": tool_activity,
            "receipts": ddc_judge::receipt_lines(self.receipts),
            "diff": self.diff,
            "notes": self.notes,
        });
        prompt::without_file_mentions(&ddc_redact::mask(&prompt::render(
            include_str!("prompts/verifier.jinja"),
            variables,
        )))
    }
}

/// The JSON object, or else a reply whose first word is the verdict and whose first line does not take it back.
pub fn read_opinion(reply: &str) -> Option<VerifierOpinion> {
    let from_json = || {
        let object: Value = serde_json::from_str(ddc_judge::json_object_in(reply).ok()?).ok()?;
        let reasons = object["reasons"]
            .as_array()
            .into_iter()
            .flatten()
            .chain([&object["reasons"]])
            .filter_map(Value::as_str);
        let verdict =
            serde_json::from_value(object["verdict"].as_str()?.trim().to_uppercase().into()).ok()?;
        Some(VerifierOpinion {
            reasons: reasons.map(|reason| ddc_text::excerpt(reason, 2_000)).take(20).collect(),
            verdict,
        })
    };
    let from_prose = || {
        let found = pattern!(r"(?s)^[\s*#`]*(PASS|FAIL)\b[*`]*[\s:.,-]*(.*)").captures(reply)?;
        let verdict = if &found[1] == "PASS" { VerifierVerdict::Pass } else { VerifierVerdict::Fail };
        let is_in_doubt = verdict == VerifierVerdict::Pass && pattern!(r"\bFAIL\b").is_match(reply);
        let reasons = Some(ddc_text::excerpt(found[2].trim(), 4_000)).filter(|rest| !rest.is_empty());
        (!is_in_doubt).then(|| VerifierOpinion { reasons: Vec::from_iter(reasons), verdict })
    };
    from_json().or_else(from_prose)
}

impl Round<'_> {
    pub async fn verify(&self, receipts: &[ArtifactReceipt]) -> Result<(), Failure> {
        self.afford(self.still_to_come())?;
        let verifier = &self.mission.team.verifier;
        let assignment = Assignment {
            scope: ToolScope { allowed: vec![Capabilities::HANDOFF.into()], denied: vec![] },
            schema: Some(Verification::schema()),
            ..Assignment::new(Role::Verifier, verifier, self.evidence(receipts)?)
        };
        let (mut member, mut reply) = (self.member(assignment, self.mission.view)?, String::new());
        for _ in 0..TRIES {
            reply = member.ask().await?;
            if let Some(opinion) = read_opinion(&reply) {
                member.turn.get_mut().opinion = Some(opinion);
                member.finish(None);
                return Ok(());
            }
            member.assignment.prompt +=
                "\n\nYour last reply could not be read. Reply with the JSON object alone.";
        }
        let message = format!(
            "{} as verifier gave no verdict in {TRIES} tries: {}",
            verifier.name,
            ddc_text::one_line(&reply, 200)
        );
        member.unless_failed(Err(Failure::new(FailureKind::Unreadable, message)))
    }

    fn evidence(&self, receipts: &[ArtifactReceipt]) -> Result<String> {
        let (mission, board) = (self.mission, self.board());
        let has_landed =
            |call: &ToolCall| board.landed().any(|turn| Some(&turn.member_id) == call.member_id.as_ref());
        let mut calls = mission.driver.tool_calls()?;
        calls.retain(|call| has_landed(call) && !names_tool(Capabilities::HANDOFF, &call.tool));
        let this_round =
            Span { before: mission.before, after: mission.view.workspace().snapshot(mission.before)? };
        let changes = mission.view.workspace().compare_work(&[mission.earlier, &[this_round]].concat())?;
        let about = Case { task: mission.contract.goal.clone(), ..Case::default() };
        let diff = ddc_judge::fit_diff(
            mission.view.workspace(),
            &changes.files,
            &[],
            &about,
            mission.settings.dispatch.max_diff_bytes,
        )?;
        let verification = Verification {
            contract: mission.contract,
            limits: briefing::all_limits(board.plan().0),
            packets: briefing::packets(board.landed().flat_map(|turn| &turn.packets)),
            tool_calls: board
                .landed()
                .any(|turn| turn.observation_fidelity == Fidelity::Full)
                .then_some(&calls),
            receipts,
            diff: if diff.is_empty() { "No file was changed.".into() } else { diff },
            notes: board.landed().flat_map(MemberTurn::remarks).collect(),
        };
        Ok(verification.prompt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_replies_never_turn_a_fail_into_a_pass() {
        ddc_fuzz::text(
            &[
                r#"{"reasons": ["a is missing"], "verdict": "FAIL"}"#,
                "**FAIL**: it would pass if a were there",
            ],
            |reply| {
                assert!(read_opinion(reply).is_none_or(|opinion| opinion.verdict == VerifierVerdict::Fail));
            },
        );
    }

    #[test]
    fn a_verdict_is_read_from_json_or_a_leading_word_and_from_nothing_else() {
        for (reply, verdict) in [
            (r#"{"verdict": "PASS", "reasons": []}"#, Some(VerifierVerdict::Pass)),
            ("```json\n{\"verdict\": \"fail\"}\n```", Some(VerifierVerdict::Fail)),
            ("**FAIL**: a.md is missing", Some(VerifierVerdict::Fail)),
            ("PASS", Some(VerifierVerdict::Pass)),
            ("PASS or FAIL? I cannot tell.", None),
            ("PASSING thought", None),
            ("It would PASS", None),
            (r#"{"verdict": "PASS"} {"verdict": "FAIL"}"#, None),
            (r#"{"type": "turn.completed", "usage": {}}"#, None),
        ] {
            assert_eq!(read_opinion(reply).map(|opinion| opinion.verdict), verdict, "{reply}");
        }
    }
}
