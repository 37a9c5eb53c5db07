//! Marking a task as done in its plan. Only ddc does that, wherever the task's result arrives.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ddc_core::goal::{Goal, TaskOfPlan};
use ddc_core::{Context, Result};
use ddc_event::Watcher;
use ddc_plan::PlanFormat;
use ddc_workspace::{FileChange, Workspace};

use crate::writable_home::WritableHome;

pub struct Tick<'a>(&'a TaskOfPlan);

impl<'a> Tick<'a> {
    pub fn of(goal: &'a Goal) -> Option<Self> {
        goal.setup.task.as_ref().map(Self)
    }

    pub fn path_in_project(&self) -> Option<&'a Path> {
        Some(self.0.file.as_path()).filter(|file| file.is_relative())
    }

    /// `None` if this text of the plan lacks the task.
    pub fn applied_to(&self, text: &str) -> Option<String> {
        ddc_plan::tick(PlanFormat::of(&self.0.file, text)?, text, &self.0.key)
    }

    /// The changes that tick these tasks in the tree's plans.
    pub fn changes_in(tree: &Workspace, ticks: &[Self]) -> Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        for path in BTreeSet::from_iter(ticks.iter().filter_map(Self::path_in_project)) {
            let tick_all = |old: &str| {
                let own = ticks.iter().filter(|tick| tick.0.file == path);
                Some(own.fold(old.to_owned(), |text, tick| tick.applied_to(&text).unwrap_or(text)))
                    .filter(|new| new != old)
            };
            changes.extend(tree.edit_text(path, &tick_all)?);
        }
        Ok(changes)
    }
}

/// Ticks the goal's task in the operator's own file. Doing so twice changes nothing.
pub fn tick_in_place(home: &WritableHome, goal: &Goal, watcher: &dyn Watcher) -> Result<()> {
    let Some(tick) = Tick::of(goal) else { return Ok(()) };
    let file = goal.setup.target_root().join(&tick.0.file);
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return Ok(()) };
    let failed = || format!("cannot tick {}", file.display());
    let _turn = fs::File::open(folder).and_then(|folder| folder.lock().map(|()| folder)).with_context(failed);
    let folder = home.workspace(folder)?;
    let change = folder.edit_text(name.as_ref(), &|old| tick.applied_to(old).filter(|new| new != old))?;
    if !folder.write(change.as_slice())?.is_empty() {
        watcher.notice(&format!(
            "You have just saved {}, so its task is ticked by the next run.",
            file.display()
        ));
    }
    Ok(())
}
