//! What planners and executors are told, and how a packet reads in a prompt.

use ddc_core::contract::OutcomeSpec;
use ddc_core::model::Role;
use ddc_core::team::{Packet, TeamProgress};
use ddc_template::prompt;
use serde_json::json;

use crate::TeamRound;

/// For all the packets of one section of a prompt.
const ROOM: usize = 24_000;
const SMALLEST_SHARE: usize = 1_500;

/// The same for every turn of a role, and ahead of the agent's own instructions, so that providers can cache it.
pub fn role_contract(role: Role, risk_boundary: &[String], soul: Option<&str>) -> String {
    prompt::render(
        include_str!("prompts/role.jinja"),
        json!({"role": role, "risk_boundary": risk_boundary, "soul": soul}),
    )
}

impl TeamRound<'_> {
    pub(crate) fn planner_prompt(&self, most_tasks: usize) -> String {
        let variables = json!({
            "most_tasks": most_tasks,
            "fanout": self.team.executors.len(),
            "wants_json": matches!(self.contract.outcome, OutcomeSpec::Json(_)),
        });
        format!("{}\n\n{}", self.situation, prompt::render(include_str!("prompts/planner.jinja"), variables))
    }

    pub(crate) fn executor_prompt(&self, board: &TeamProgress, tasks: &[Packet]) -> String {
        let upstream = Vec::from_iter(
            tasks.iter().flat_map(|task| board.plan().upstream(task)).map(|task| &task.packet_id),
        );
        let finished =
            Vec::from_iter(board.landed().filter(|turn| turn.tasks.iter().any(|id| upstream.contains(&id))));
        let filed = packets(finished.iter().flat_map(|turn| &turn.packets));
        let remarks = finished.iter().flat_map(|turn| turn.remarks());
        let conflicts = tasks
            .iter()
            .flat_map(|task| board.tries(&task.packet_id))
            .filter_map(|turn| turn.conflict.as_ref());
        self.for_executor(json!({
            "tasks": packets(tasks),
            "upstream": remarks.fold(filed, |all, remark| all + "\n" + &remark),
            "conflicts": Vec::from_iter(conflicts),
            "gap": null,
        }))
    }

    /// The sub-tasks are left out, but not the limits that came with them.
    pub(crate) fn repair_prompt(&self, board: &TeamProgress) -> String {
        let gap = board
            .verification()
            .map(|(turn, opinion)| format!("{}\n{}", opinion.reasons.join("\n"), packets(&turn.packets)));
        let gap = ddc_text::excerpt(gap.unwrap_or_default().trim(), ROOM);
        self.for_executor(
            json!({"tasks": all_limits(board.plan().0), "upstream": "", "conflicts": [], "gap": gap}),
        )
    }

    fn for_executor(&self, variables: serde_json::Value) -> String {
        format!("{}\n\n{}", self.situation, prompt::render(include_str!("prompts/executor.jinja"), variables))
    }
}

/// When room is short, only the body of a packet is cut. Its limits are added afterwards, whole.
pub fn packets<'a>(packets: impl IntoIterator<Item = &'a Packet>) -> String {
    let packets = Vec::from_iter(packets);
    let share = (ROOM / packets.len().max(1)).max(SMALLEST_SHARE);
    let render = |packet: &&Packet| {
        format!(
            "# {}\n{}\n{}",
            packet.packet_id,
            ddc_text::excerpt(body(packet).trim(), share),
            limits(packet)
        )
    };
    Vec::from_iter(packets.iter().map(render)).join("\n").trim().to_owned()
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
