//! What planners and executors are told, and how a packet reads in a prompt.

use ddc_core::contract::OutcomeSpec;
use ddc_core::model::Role;
use ddc_core::team::{Packet, TeamProgress};
use ddc_template::prompt::render;
use serde_json::json;

use crate::context::TeamRound;
use crate::progress::{ProgressQueries, turn_remarks};

/// All the packets in one section of a prompt share this many bytes.
const SECTION_BYTES: usize = 24_000;
const SMALLEST_SHARE: usize = 1_500;

/// A role's system prompt is the same in every turn, and the agent's own instructions come last, so that
/// providers can cache it.
pub fn system_prompt(role: Role, risk_boundary: &[String], soul: Option<&str>) -> String {
    render(
        include_str!("prompts/role.jinja"),
        json!({"role": role, "risk_boundary": risk_boundary, "soul": soul}),
    )
}

pub fn for_planner(round: &TeamRound<'_>, most_tasks: usize) -> String {
    let variables = json!({
        "most_tasks": most_tasks,
        "fanout": round.team.executors.len(),
        "wants_json": matches!(round.contract.outcome, OutcomeSpec::Json(_)),
    });
    format!("{}\n\n{}", round.situation, render(include_str!("prompts/planner.jinja"), variables))
}

pub fn for_executor(round: &TeamRound<'_>, progress: &TeamProgress, tasks: &[Packet]) -> String {
    let upstream = Vec::from_iter(
        tasks.iter().flat_map(|task| progress.plan().upstream(task)).map(|task| &task.packet_id),
    );
    let finished = Vec::from_iter(
        progress.merged_turns().filter(|turn| turn.tasks.iter().any(|id| upstream.contains(&id))),
    );
    let filed = packets(finished.iter().flat_map(|turn| &turn.packets));
    let remarks = finished.iter().flat_map(|turn| turn_remarks(turn));
    let conflicts = tasks
        .iter()
        .flat_map(|task| progress.attempts(&task.packet_id))
        .filter_map(|turn| turn.conflict.as_ref());
    executor_prompt_from(
        round,
        json!({
            "tasks": packets(tasks),
            "upstream": remarks.fold(filed, |all, remark| all + "\n" + &remark),
            "conflicts": Vec::from_iter(conflicts),
            "gap": null,
        }),
    )
}

/// The repair is shown the verifier's findings and the sub-tasks' limits, but not the sub-tasks themselves.
pub fn for_repair(round: &TeamRound<'_>, progress: &TeamProgress) -> String {
    let gap = progress
        .verification()
        .map(|(turn, opinion)| format!("{}\n{}", opinion.reasons.join("\n"), packets(&turn.packets)));
    let gap = ddc_text::excerpt(gap.unwrap_or_default().trim(), SECTION_BYTES);
    executor_prompt_from(
        round,
        json!({"tasks": all_limits(progress.plan().0), "upstream": "", "conflicts": [], "gap": gap}),
    )
}

fn executor_prompt_from(round: &TeamRound<'_>, variables: serde_json::Value) -> String {
    format!("{}\n\n{}", round.situation, render(include_str!("prompts/executor.jinja"), variables))
}

/// When the packets do not all fit, only the body of a packet is cut. Its limits are added afterwards, whole.
pub fn packets<'a>(packets: impl IntoIterator<Item = &'a Packet>) -> String {
    let packets = Vec::from_iter(packets);
    let share = (SECTION_BYTES / packets.len().max(1)).max(SMALLEST_SHARE);
    let section = |packet: &&Packet| {
        format!(
            "# {}\n{}\n{}",
            packet.packet_id,
            ddc_text::excerpt(body(packet).trim(), share),
            limits(packet)
        )
    };
    Vec::from_iter(packets.iter().map(section)).join("\n").trim().to_owned()
}

pub fn all_limits(tasks: &[Packet]) -> String {
    let limited =
        tasks.iter().map(|task| (&task.packet_id, limits(task))).filter(|(_, limits)| !limits.is_empty());
    limited.map(|(id, limits)| format!("# {id}\n{limits}")).collect()
}

/// What an executor's packet says was done, and what was not.
pub fn claims(packet: &Packet) -> String {
    let blockers = packet.blockers.iter().map(|blocker| format!("BLOCKED: {blocker}\n"));
    [format!("{}\n", packet.objective), findings(packet), list("Open questions", &packet.open_questions)]
        .into_iter()
        .chain(blockers)
        .collect::<String>()
        .trim()
        .to_owned()
}

fn body(packet: &Packet) -> String {
    let format = &packet.output_format;
    let references = [&packet.wiki_refs, &packet.memory_refs, &packet.state_keys]
        .into_iter()
        .flatten()
        .chain(&packet.acceptance_baseline_ref);
    let sections = [
        format!(
            "{}\nOutput: {} {}\n",
            packet.objective,
            format.kind,
            format.schema.as_deref().unwrap_or_default()
        ),
        list("Files", packet.artifacts.iter().map(|artifact| artifact.path.as_ref().unwrap_or(&artifact.id))),
        findings(packet),
        list("Acceptance", &packet.acceptance),
        list("Evidence", &packet.evidence_index),
        list("References", references),
        list("Open questions", &packet.open_questions),
        list("Blockers", &packet.blockers),
        list("Next steps", &packet.next_steps),
        list("Budget", packet.budget.map(|budget| json!(budget))),
    ];
    sections.concat()
}

fn findings(packet: &Packet) -> String {
    let with_evidence = packet.findings.iter().map(|finding| match &finding.evidence[..] {
        [] => format!("{} (no evidence given)", finding.text),
        evidence => format!("{} ({})", finding.text, evidence.join("; ")),
    });
    list("Findings", with_evidence)
}

fn limits(packet: &Packet) -> String {
    let constraints =
        packet.constraints.iter().map(|constraint| format!("{}: {}", constraint.id, constraint.text));
    let scope = packet.tool_scope.clone().unwrap_or_default();
    let sections = [
        list("Constraints", constraints),
        list("Audience", &packet.audience),
        list("Do not", &packet.boundaries),
        list("Use only these tools", scope.allowed),
        list("Do not use these tools", scope.denied),
    ];
    sections.concat()
}

fn list(heading: &str, items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let lines: String = items.into_iter().map(|item| format!("- {item}\n")).collect();
    if lines.is_empty() { lines } else { format!("## {heading}\n{lines}") }
}
