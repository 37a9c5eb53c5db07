//! What a plan says, whatever its format.

use std::fmt;

pub const LARGEST_PLAN_BYTES: usize = 4 << 20;
pub const MOST_TASKS: usize = 2_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub title: Option<String>,
    /// The plan's own prose, without its tasks. Every task's worker should get it.
    pub context: String,
    /// Validation commands for all tasks.
    pub checks: Vec<String>,
    pub tasks: Vec<PlanTask>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PlanTask {
    /// Unique within the plan. It survives ticking, renumbering, reordering, and changes of case or spacing.
    pub key: String,
    /// The plan's own id, such as `T012`, `2.1` or `US-003`.
    pub label: Option<String>,
    pub title: String,
    pub body: String,
    /// Never empty: a task with no items is its own criterion.
    pub criteria: Vec<String>,
    /// The requirements and user stories that it cites, each starting with its id.
    pub requirements: Vec<String>,
    /// Validation commands for this task alone.
    pub checks: Vec<String>,
    /// Indexes of the tasks that it waits for, done or not. Whoever skips one of them must wait for that one's instead.
    pub after: Vec<usize>,
    pub is_done: bool,
    pub is_optional: bool,
    pub needs_person: bool,
}

/// Why a plan cannot be read. Lines count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlanError {
    TooLarge { bytes: usize },
    TooManyTasks { line: usize },
    NoMarkdownTasks,
    NoStories,
    Malformed { line: usize, cause: String },
    UnknownDependency { line: usize, task: String, dependency: String },
    Circle { line: usize, tasks: Vec<String> },
}

impl fmt::Display for PlanError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge { bytes } => {
                write!(out, "the plan has {bytes} bytes, and may have {} MiB", LARGEST_PLAN_BYTES >> 20)
            }
            Self::TooManyTasks { line } => {
                write!(out, "line {line}: a plan may have {MOST_TASKS} tasks; split it before this one")
            }
            Self::NoMarkdownTasks => {
                out.write_str("the plan has no tasks; write each as `- [ ] TITLE` or `### Task 1: TITLE`")
            }
            Self::NoStories => out.write_str("the plan has no tasks; list them under `userStories`"),
            Self::Malformed { line, cause } => write!(out, "line {line}: {cause}"),
            Self::UnknownDependency { line, task, dependency } => {
                write!(out, "line {line}: {task} depends on `{dependency}`, and no task has that id")
            }
            Self::Circle { line, tasks } => {
                write!(out, "line {line}: tasks depend on each other in a circle: {}", tasks.join(" -> "))
            }
        }
    }
}

impl std::error::Error for PlanError {}
