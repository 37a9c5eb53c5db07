//! Which tasks wait for which.

use std::collections::BTreeSet;

use crate::draft::{TaskDraft, TaskTurn};
use crate::keys::keys_of;
use crate::model::{PlanError, PlanTask};

/// Gives each task its key and the tasks that it waits for.
pub fn link(drafts: Vec<TaskDraft>) -> Result<Vec<PlanTask>, PlanError> {
    let (keys, waits) = (keys_of(&drafts), waits_of(&drafts)?);
    let tasks = drafts.into_iter().zip(keys).zip(waits);
    Ok(tasks.map(|((draft, key), after)| PlanTask { key, after, ..draft.task }).collect())
}

fn waits_of(drafts: &[TaskDraft]) -> Result<Vec<Vec<usize>>, PlanError> {
    let mut waits = vec![Vec::new(); drafts.len()];
    // To wait for these, which nothing waits for yet, is to wait for everything so far.
    let mut latest = BTreeSet::new();
    let mut before_turn = BTreeSet::new();
    let mut previous_turn = TaskTurn::InOrder;
    for index in dependencies_first(drafts)? {
        let draft = &drafts[index];
        match draft.turn {
            TaskTurn::Free => before_turn.clear(),
            TaskTurn::Together(_) if draft.turn == previous_turn => {}
            TaskTurn::Together(_) | TaskTurn::InOrder => before_turn.clone_from(&latest),
        }
        previous_turn = draft.turn;
        let after: BTreeSet<usize> = before_turn.iter().chain(&draft.dependencies).copied().collect();
        // Nobody may be there for hours, so only a task that names a person's task waits for it.
        if !draft.task.needs_person {
            latest.retain(|earlier| !after.contains(earlier));
            latest.insert(index);
        }
        waits[index] = after.into_iter().collect();
    }
    Ok(waits)
}

/// The plan's order, except that a dependency moves ahead of the task that names it.
fn dependencies_first(drafts: &[TaskDraft]) -> Result<Vec<usize>, PlanError> {
    let mut order = Vec::new();
    let mut is_placed = vec![false; drafts.len()];
    for start in 0..drafts.len() {
        let mut path = vec![start];
        while let Some(&current) = path.last().filter(|&&current| !is_placed[current]) {
            let Some(&next) = drafts[current].dependencies.iter().find(|&&next| !is_placed[next]) else {
                is_placed[current] = true;
                order.extend(path.pop());
                continue;
            };
            if let Some(first) = path.iter().position(|&index| index == next) {
                let tasks = path[first..].iter().chain([&next]).map(|&index| drafts[index].name()).collect();
                return Err(PlanError::Circle { line: drafts[next].line, tasks });
            }
            path.push(next);
        }
    }
    Ok(order)
}
