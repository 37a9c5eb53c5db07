//! A planner's sub-tasks, and the order that their dependencies allow.

use super::Packet;

#[derive(Debug, Clone, Copy)]
pub struct Plan<'a>(pub &'a [Packet]);

impl<'a> Plan<'a> {
    /// The sub-tasks that this one waits for. An id that names none of them is no reason to wait.
    pub fn upstream(self, task: &'a Packet) -> impl Iterator<Item = &'a Packet> {
        let is_awaited = |other: &&Packet| {
            other.packet_id != task.packet_id && task.prerequisites().any(|id| id == other.packet_id)
        };
        self.0.iter().filter(is_awaited)
    }

    /// Each after all that it waits for, and otherwise as they were filed. `None` if some wait in a circle.
    pub fn ordered(self) -> Option<Vec<&'a Packet>> {
        let mut waiting =
            Vec::from_iter(self.0.iter().map(|task| (task, Vec::from_iter(self.upstream(task)))));
        let mut ordered = Vec::new();
        while !waiting.is_empty() {
            let (next, _) = waiting.remove(waiting.iter().position(|(_, upstream)| upstream.is_empty())?);
            waiting
                .iter_mut()
                .for_each(|(_, upstream)| upstream.retain(|task| task.packet_id != next.packet_id));
            ordered.push(next);
        }
        Some(ordered)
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
