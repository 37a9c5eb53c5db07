//! Plans in Markdown: task headings, checklists, and the mixtures of both that tools and people write.

mod checks;
mod dependencies;
mod layout;
mod outline;
mod prose;
mod requirements;
mod task;
mod title;

use crate::keys::keys_of;
use crate::model::{LARGEST_PLAN_BYTES, MOST_TASKS, Plan, PlanError};
use crate::order;
use layout::PlanLayout;
use prose::PlanProse;
use requirements::RequirementIndex;
use task::{MarkdownTask, tick_box};

pub fn has_tasks(text: &str) -> bool {
    !PlanLayout::of(&text[..text.floor_char_boundary(LARGEST_PLAN_BYTES)]).tasks.is_empty()
}

pub fn read(text: &str, sibling: &dyn Fn(&str) -> Option<String>) -> Result<Plan, PlanError> {
    let layout = PlanLayout::of(text);
    let tasks = tasks_of(&layout)?;
    let prose = PlanProse::of(&layout);
    let requirements = RequirementIndex::of(sibling);
    let mut drafts: Vec<_> = tasks.iter().map(MarkdownTask::draft).collect();
    for (task, draft) in tasks.iter().zip(&mut drafts) {
        draft.task.body = prose.introduce(&layout, task.index, &draft.task.body);
        draft.task.checks = checks::of_task(&layout, task);
        let lines = [&task.index].into_iter().chain(&task.lines);
        draft.task.requirements =
            requirements.cited_in(lines.map(|&index| layout.lines[index].text.as_str()));
    }
    dependencies::add_dependencies(&layout, &tasks, &mut drafts)?;
    Ok(Plan {
        title: layout.title.map(|index| layout.lines[index].text.clone()),
        context: prose.context,
        checks: checks::of_plan(&layout),
        tasks: order::link(drafts)?,
    })
}

pub fn tick(text: &str, key: &str) -> Option<String> {
    let layout = PlanLayout::of(text);
    let tasks = tasks_of(&layout).ok()?;
    let drafts: Vec<_> = tasks.iter().map(MarkdownTask::draft).collect();
    let task = &tasks[keys_of(&drafts).iter().position(|it| it == key)?];
    let mut ticked = text.to_owned();
    if task.is_done() {
        return Some(ticked);
    }
    let mut edits = task.edits();
    // A parent that is a task itself has work of its own, and gets its own tick.
    for parent in layout.ancestors(task.index).filter(|&parent| layout.owners[parent].is_none()) {
        let mut others = tasks.iter().filter(|other| other.index != task.index && !other.is_done());
        if !others.any(|other| layout.ancestors(other.index).any(|holder| holder == parent)) {
            edits.extend(layout.lines[parent].checkbox.as_ref().and_then(tick_box));
        }
    }
    edits.sort_by_key(|(range, _)| range.start);
    for (range, mark) in edits.into_iter().rev() {
        ticked.replace_range(range, mark);
    }
    Some(ticked)
}

fn tasks_of(layout: &PlanLayout) -> Result<Vec<MarkdownTask<'_>>, PlanError> {
    if let Some(index) = layout.tasks.get(MOST_TASKS) {
        return Err(PlanError::TooManyTasks { line: index + 1 });
    }
    if layout.tasks.is_empty() {
        return Err(PlanError::NoMarkdownTasks);
    }
    Ok(layout.tasks.iter().map(|&index| MarkdownTask::at(layout, index)).collect())
}
