//! A task as its reader found it, before it is compared with the others.

use crate::model::PlanTask;

#[derive(Default)]
pub struct TaskDraft {
    /// All but `key` and `after`.
    pub task: PlanTask,
    pub line: usize,
    /// The title without any number that the plan gave it.
    pub identity: String,
    /// The titles of the sections and parents that hold it, likewise.
    pub place: String,
    /// The indexes of the tasks that the plan names as its dependencies.
    pub dependencies: Vec<usize>,
    pub turn: TaskTurn,
}

/// What a task waits for, besides the dependencies that it names.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TaskTurn {
    /// Everything before it.
    #[default]
    InOrder,
    /// Everything before it, except its neighbours that have the same number.
    Together(usize),
    /// Nothing.
    Free,
}

impl TaskDraft {
    /// What a message calls it.
    pub fn name(&self) -> String {
        match &self.task.label {
            Some(label) => format!("task {}", ddc_text::one_line(label, 60)),
            None => format!("`{}`", ddc_text::one_line(&self.task.title, 60)),
        }
    }
}
