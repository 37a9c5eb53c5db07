//! A planner's sub-tasks, and the order that their dependencies allow.

use super::Packet;
use crate::dependencies;

#[derive(Debug, Clone, Copy)]
pub struct TaskPlan<'a>(pub &'a [Packet]);

impl<'a> TaskPlan<'a> {
    /// The sub-tasks that this one waits for. An id that names none of them is no reason to wait.
    pub fn upstream(self, task: &'a Packet) -> impl Iterator<Item = &'a Packet> {
        self.0.iter().filter(|other| waits_for(task, other))
    }

    /// Each after all that it waits for, and otherwise as they were filed. `None` if some wait in a circle.
    pub fn ordered(self) -> Option<Vec<&'a Packet>> {
        let tasks = self.0;
        let upstream =
            |own: usize| (0..tasks.len()).filter(|other| waits_for(&tasks[own], &tasks[*other])).collect();
        Some(
            dependencies::in_order(tasks.len(), upstream)?
                .into_iter()
                .map(|position| &tasks[position])
                .collect(),
        )
    }

    pub fn independent_items(self) -> usize {
        self.0.iter().filter(|task| self.upstream(task).next().is_none()).count()
    }

    /// The sub-tasks that two or more others wait for.
    pub fn hubs(self) -> usize {
        let awaited = Vec::from_iter(self.0.iter().flat_map(|task| self.upstream(task)));
        self.0
            .iter()
            .filter(|task| awaited.iter().filter(|it| it.packet_id == task.packet_id).count() > 1)
            .count()
    }
}

fn waits_for(task: &Packet, other: &Packet) -> bool {
    other.packet_id != task.packet_id && task.prerequisites().any(|id| id == other.packet_id)
}
