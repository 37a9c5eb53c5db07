//! Reading `--file`, which holds one goal or a plan.

use std::path::{Path, PathBuf};

use ddc_core::{Error, Result};
use ddc_plan::{Plan, PlanFormat};

use crate::intake::args::GoalArgs;
use crate::intake::goal_file;
use crate::plans::json_lines;

const LARGEST_FILE: u64 = 8 << 20;

/// What the operator has asked for.
pub enum Request {
    /// The flags, and the keys of the goal's file.
    Goal(Box<[GoalArgs; 2]>),
    Plan(Box<PlanSource>),
}

pub struct PlanSource {
    pub flags: GoalArgs,
    pub path: PathBuf,
    pub plan: Plan,
    /// Each task's own flags. Only JSON lines have any.
    pub task_flags: Vec<GoalArgs>,
}

impl Request {
    pub fn read(flags: GoalArgs) -> Result<Self> {
        let Some(path) = flags.file.clone() else {
            return Ok(Self::Goal([flags, GoalArgs::default()].into()));
        };
        let text = ddc_document::read_file(&path, LARGEST_FILE)
            .map_err(|error| error.hint("give --file a goal or a plan of up to 8 MiB"))?;
        Self::parse(flags, &path, &text).map_err(|error| error.within(path.display()))
    }

    fn parse(flags: GoalArgs, path: &Path, text: &str) -> Result<Self> {
        let is_named_lines = path.extension().is_some_and(|ending| ending == "jsonl" || ending == "ndjson");
        let (plan, task_flags) = if is_named_lines || json_lines::has_many_objects(text) {
            json_lines::read(text)?
        } else if let Some(format) = PlanFormat::of(path, text) {
            let sibling = |name: &str| ddc_document::read_regular_file(&path.with_file_name(name));
            (ddc_plan::read_plan(format, text, &sibling).map_err(Error::input)?, vec![])
        } else {
            return Ok(Self::Goal([flags, goal_file::parse(text)?].into()));
        };
        Ok(Self::Plan(
            PlanSource { flags, path: path.canonicalize().unwrap_or(path.to_owned()), plan, task_flags }
                .into(),
        ))
    }

    pub fn is_dry_run(&self) -> bool {
        match self {
            Self::Goal(flags) => flags.iter().any(|flags| flags.dry_run),
            Self::Plan(source) => source.flags.dry_run,
        }
    }
}
