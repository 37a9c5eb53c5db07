//! A planner's sub-tasks, and the order that their dependencies allow.

use ddc_core::assertion::names_tool;
use ddc_core::team::{Packet, ToolScope};

#[derive(Debug, Clone, Copy)]
pub struct TaskPlan<'a>(pub &'a [Packet]);

impl<'a> TaskPlan<'a> {
    /// The sub-tasks that this one waits for. An id that names no sub-task is ignored.
    pub fn upstream(self, task: &'a Packet) -> impl Iterator<Item = &'a Packet> {
        self.0.iter().filter(|other| waits_for(task, other))
    }

    /// Sorts the sub-tasks by their dependencies, and otherwise as they were filed. Returns `None` if there is a cycle.
    pub fn ordered(self) -> Option<Vec<&'a Packet>> {
        let tasks = self.0;
        let upstream =
            |own: usize| (0..tasks.len()).filter(|other| waits_for(&tasks[own], &tasks[*other])).collect();
        Some(
            ddc_core::dependencies::in_order(tasks.len(), upstream)?
                .into_iter()
                .map(|position| &tasks[position])
                .collect(),
        )
    }

    pub fn independent_items(self) -> usize {
        self.0.iter().filter(|task| self.upstream(task).next().is_none()).count()
    }

    /// Counts the sub-tasks that two or more others wait for.
    pub fn hubs(self) -> usize {
        let awaited = Vec::from_iter(self.0.iter().flat_map(|task| self.upstream(task)));
        self.0
            .iter()
            .filter(|task| awaited.iter().filter(|it| it.packet_id == task.packet_id).count() > 1)
            .count()
    }
}

fn waits_for(task: &Packet, other: &Packet) -> bool {
    // Besides `depends_on`, planners also name a prerequisite as the parent, or among the blockers.
    let mut prerequisites = task.depends_on.iter().chain(&task.parent_packet).chain(&task.blockers);
    other.packet_id != task.packet_id && prerequisites.any(|id| id.trim() == other.packet_id)
}

/// Returns the scope of one executor that has all these sub-tasks. It may use whatever any of them may use.
pub fn combined_scope<'a>(tasks: impl IntoIterator<Item = &'a Packet>) -> ToolScope {
    let scopes = Vec::from_iter(tasks.into_iter().map(|task| task.tool_scope.clone().unwrap_or_default()));
    let is_limited = scopes.iter().all(|scope| !scope.allowed.is_empty());
    let is_in = |list: &[String], tool: &str| list.iter().any(|listed| names_tool(listed, tool));
    let withholds = |scope: &ToolScope, tool: &str| {
        is_in(&scope.denied, tool) || !scope.allowed.is_empty() && !is_in(&scope.allowed, tool)
    };
    let denied = scopes
        .iter()
        .flat_map(|scope| &scope.denied)
        .filter(|tool| scopes.iter().all(|scope| withholds(scope, tool)));
    ToolScope {
        allowed: scopes.iter().filter(|_| is_limited).flat_map(|scope| scope.allowed.clone()).collect(),
        denied: denied.cloned().collect(),
    }
}
