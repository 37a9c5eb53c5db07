//! The verifier's stage. The verifier is shown what ddc observed and what the packets claim, but no member's reply.

use ddc_config::Capabilities;
use ddc_core::Result;
use ddc_core::assertion::names_tool;
use ddc_core::contract::Contract;
use ddc_core::evidence::ToolCall;
use ddc_core::failure::Failure;
use ddc_core::model::Role;
use ddc_core::team::{ArtifactReceipt, Fidelity, TeamProgress, ToolScope, VerifierOpinion, VerifierVerdict};
use ddc_judge::Case;
use ddc_template::prompt::{render, without_file_mentions};
use ddc_text::pattern;
use ddc_workspace::Span;
use serde_json::{Value, json};

use crate::context::TeamRound;
use crate::member::{Member, MemberAssignment};
use crate::progress::{ProgressQueries, turn_remarks};
use crate::prompt;
use crate::state::RoundState;

/// All that a verifier is shown.
pub struct VerifierInput<'a> {
    pub contract: &'a Contract,
    pub limits: String,
    pub packets: String,
    /// This is `None` if the runtime reports no tool calls, in which case it may still have made some.
    pub tool_calls: Option<&'a [ToolCall]>,
    pub receipts: &'a [ArtifactReceipt],
    pub diff: String,
    pub notes: Vec<String>,
}

impl VerifierInput<'_> {
    pub fn system(risk_boundary: &[String]) -> String {
        prompt::system_prompt(Role::Verifier, risk_boundary, None)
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
        without_file_mentions(&ddc_redact::mask(&render(include_str!("prompts/verifier.jinja"), variables)))
    }
}

/// Reads the JSON object in a reply, or else a reply that starts with the verdict. A leading PASS does not count if
/// the reply also says FAIL.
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

/// Gives the verifier its turn. Its opinion is stored with that turn.
pub async fn verify(state: &RoundState<'_>, receipts: &[ArtifactReceipt]) -> Result<(), Failure> {
    state.degrade_to_fit_budget()?;
    let verifier = &state.round.team.verifier;
    let assignment = MemberAssignment {
        scope: ToolScope { allowed: vec![Capabilities::HANDOFF.into()], denied: vec![] },
        schema: Some(VerifierInput::schema()),
        ..MemberAssignment::new(
            Role::Verifier,
            verifier,
            verifier_prompt(state.round, &state.progress(), receipts)?,
        )
    };
    let mut member = Member::start(state, assignment, state.round.view)?;
    let opinion = ddc_judge::ask_until_readable(format!("{} as verifier", verifier.name), async |mistake| {
        if mistake.is_some() {
            member.assignment.prompt +=
                "\n\nYour last reply could not be read. Reply with the JSON object alone.";
        }
        let reply = member.ask().await?;
        Ok(read_opinion(&reply).ok_or_else(|| ddc_text::one_line(&reply, 200)))
    })
    .await;
    member.turn.get_mut().opinion = Some(member.record_if_failed(opinion)?);
    member.finish(None);
    Ok(())
}

fn verifier_prompt(
    round: &TeamRound<'_>,
    progress: &TeamProgress,
    receipts: &[ArtifactReceipt],
) -> Result<String> {
    let is_merged = |call: &ToolCall| {
        progress.merged_turns().any(|turn| Some(&turn.member_id) == call.member_id.as_ref())
    };
    let mut calls = round.host.tool_calls()?;
    calls.retain(|call| is_merged(call) && !names_tool(Capabilities::HANDOFF, &call.tool));
    let this_round = Span { before: round.before, after: round.view.workspace().snapshot(round.before)? };
    let changes = round.view.snapshots().compare_work(&[round.earlier, &[this_round]].concat())?;
    let about = Case { task: round.contract.goal.clone(), ..Case::default() };
    let diff = ddc_judge::fit_diff(
        round.view.workspace(),
        &changes.files,
        &about,
        round.settings.dispatch.max_diff_bytes,
    )?;
    let input = VerifierInput {
        contract: round.contract,
        limits: prompt::all_limits(progress.plan().0),
        packets: prompt::packets(progress.merged_turns().flat_map(|turn| &turn.packets)),
        tool_calls: progress
            .merged_turns()
            .any(|turn| turn.observation_fidelity == Fidelity::Full)
            .then_some(&calls),
        receipts,
        diff: if diff.is_empty() { "No file was changed.".into() } else { diff },
        notes: progress.merged_turns().flat_map(turn_remarks).collect(),
    };
    Ok(input.prompt())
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
