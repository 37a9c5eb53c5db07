//! An event in one line, for a person. It goes by the stored JSON, so a kind that it does not know is still shown.

use ddc_core::goal::Review;
use ddc_core::usage::{Spend, Usage};
use ddc_event::StoredEvent;
use serde::Deserialize;
use serde_json::Value;

const LONGEST: usize = 200;

/// The kinds of event that a later one repeats.
pub const BOOKKEEPING: &[&str] = &[
    "call_started",
    "call_progressed",
    "start_saved",
    "worktree_planted",
    "result_kept",
    "judge_parse_shadow",
    "role_outcome",
    "sub_goal_charged",
    "round_observed",
];

pub fn gist(event: &StoredEvent) -> String {
    let data = &event.data;
    let field = |path: &str| data.pointer(path).map(plain).unwrap_or_default();
    let count = |path: &str, noun: &str| {
        ddc_text::count(data.pointer(path).and_then(Value::as_array).map_or(0, Vec::len), noun)
    };
    let parts = match event.kind.as_str() {
        "goal_created" => vec![field("/contract/goal")],
        "baseline_taken" | "evidence_gathered" | "verdict_deferred" if data["checks"][0].is_null() => vec![],
        "baseline_taken" | "evidence_gathered" | "verdict_deferred" => {
            let checks = data["checks"].as_array().into_iter().flatten();
            vec![format!(
                "{} of {} passing",
                checks.filter(|check| check["exit"] == 0).count(),
                count("/checks", "check")
            )]
        }
        "round_started" | "goal_started" => vec![format!("round {}", field("/round"))],
        "tool_call" => vec![
            field("/member_id"),
            format!("[{}] {}: {}", field("/status"), field("/tool"), field("/input")),
        ],
        "model_call" | "call_started" | "call_progressed" | "eval_run" => {
            vec![
                format!("{} {}", field("/role"), field("/requested")),
                field("/case"),
                spend(data),
                field("/failure/message"),
            ]
        }
        "work_finished" => {
            vec![format!("{} changed", count("/work/changes", "file")), field("/work/account/reply")]
        }
        "work_amended" => vec![format!("{} changed", count("/changes", "file"))],
        "verdict" | "second_opinion" => {
            let as_told = |_| ddc_text::both_ends(&field("/verdict/feedback"), 140);
            let word = if data["verdict"]["pass"] == true { "accepted" } else { "rejected" };
            vec![format!(
                "{word} by {} ({}): {}",
                field("/verdict/judge"),
                field("/verdict/stage"),
                Review::deserialize(data).map_or_else(as_told, |review| review.gist(140))
            )]
        }
        "stage_failed" => vec![format!("{}: {}", field("/kind"), field("/message"))],
        "interrupted" => vec![if data["lost"] == true { "its driver died" } else { "by a signal" }.into()],
        // Both `retry` and `resume` decide this.
        "operator_decision" if data["decision"] == "retry" => vec!["carry on".into()],
        "operator_decision" => vec![field("/decision"), field("/text"), field("/by")],
        "operator_note" => vec![field("/text")],
        "team_gate" => vec![format!("{} ({})", field("/decision"), field("/reason"))],
        "role_started" => {
            vec![format!("{} on {} {}", field("/member_id"), field("/runtime"), field("/model"))]
        }
        "role_turn" => vec![
            format!("{} {}", field("/member_id"), field("/outcome")),
            field("/opinion/verdict"),
            field("/error"),
        ],
        "team_handoff" => {
            vec![format!("{} to {}: {}", field("/member_id"), field("/to_role"), field("/packet_id"))]
        }
        "forecast" => vec![format!(
            "{:.0}% to be accepted ({})",
            100.0 * data["accept_probability"].as_f64().unwrap_or(0.0),
            field("/source")
        )],
        "goal_split" => vec![count("/sub_goals", "sub-goal")],
        "artifact_receipts" => vec![count("/receipts", "receipt")],
        "external" => return ddc_text::one_line(&data.to_string(), LONGEST),
        _ => {
            let fields = data.as_object().into_iter().flatten().filter(|(name, _)| {
                !["round", "pause", "status", "lost_calls", "state_hash"].contains(&name.as_str())
            });
            fields.map(|(name, value)| format!("{name}: {}", plain(value))).collect()
        }
    };
    let line = ddc_text::one_line(
        &Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", "),
        LONGEST,
    );
    match data["pause"]["reason"].as_str() {
        Some(reason) => format!("{line} [paused: {reason}]").trim_start().to_owned(),
        None => line,
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn spend(call: &Value) -> String {
    let mut spend = Spend::default();
    spend.charge(Usage::deserialize(&call["usage"]).unwrap_or_default(), call["estimated"] == true);
    spend.to_string()
}
