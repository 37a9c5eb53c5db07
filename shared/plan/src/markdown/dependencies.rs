//! The dependencies that a Markdown plan names, and the tasks that it marks as parallel.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ddc_text::pattern;
use serde_json::Value;

use super::layout::PlanLayout;
use super::outline::{OutlineKind, render};
use super::task::MarkdownTask;
use super::title::Numbering;
use crate::draft::{TaskDraft, TaskTurn};
use crate::model::PlanError;

const ID: &str = r"(?:[A-Za-z]{1,8}-?)?\d+[a-z]?(?:\.\d+)*";

pub fn add_dependencies(
    layout: &PlanLayout,
    tasks: &[MarkdownTask],
    drafts: &mut [TaskDraft],
) -> Result<(), PlanError> {
    let ids = TaskIds::of(layout);
    let waves = waves(layout);
    let marks_parallel = layout.tasks.iter().any(|&task| layout.titles[task].is_parallel);
    for (position, (task, draft)) in tasks.iter().zip(drafts).enumerate() {
        let mut dependencies = BTreeSet::new();
        let mut is_whole_list = false;
        for &index in [&task.index].into_iter().chain(&task.lines) {
            let line = &layout.lines[index];
            let Some(list) = list_of_dependencies(&line.text) else { continue };
            let named = ids.resolve(list, position).map_err(|dependency| PlanError::UnknownDependency {
                line: index + 1,
                task: draft.name(),
                dependency,
            })?;
            let says_none = pattern!(r"(?i)^(?:none|nothing|n/a|[—–-])\W*$|^none \(").is_match(list);
            // cc-sdd's `_Depends:_` lists only what the order does not already say.
            is_whole_list |= (says_none || !named.is_empty()) && !line.source.contains("_Depends:");
            dependencies.extend(named);
        }
        draft.dependencies = dependencies.into_iter().collect();
        if let Some(&wave) = draft.task.label.as_ref().and_then(|label| waves.get(label)) {
            // No section has a number this high.
            draft.turn = TaskTurn::Together(layout.lines.len() + wave);
        } else if layout.titles[task.index].is_parallel {
            draft.turn = TaskTurn::Together(layout.ancestors(task.index).next().unwrap_or(0));
        } else if is_whole_list && !marks_parallel {
            draft.turn = TaskTurn::Free;
        }
    }
    Ok(())
}

/// What follows "Depends on", where that starts a line, a sentence or a bracket.
fn list_of_dependencies(text: &str) -> Option<&str> {
    let found = pattern!(
        r"(?i)^[_*]?(?:depends(?: on)?|dependenc(?:y|ies)|blocked by|after|requires)[_*]?:[_*]?\s*|",
        r"(?:^|[(\[]|[.;,—–-] )(?:depends on|blocked by):?\s+|[(\[](?:after|depends):?\s+"
    );
    Some(&text[found.find(text)?.end()..])
}

/// The ids of tasks, and of the parents and phases that hold them.
struct TaskIds {
    /// For each id, the positions of its tasks. An id has several lists where the numbering starts again.
    positions: HashMap<String, Vec<Vec<usize>>>,
    /// The letters that ids start with. Any other id is a ticket's or a requirement's.
    prefixes: BTreeSet<String>,
}

impl TaskIds {
    fn of(layout: &PlanLayout) -> Self {
        let mut held = BTreeMap::<usize, Vec<usize>>::new();
        for (position, &task) in layout.tasks.iter().enumerate() {
            for holder in layout.ancestors(task).chain([task]) {
                held.entry(holder).or_default().push(position);
            }
        }
        let mut positions = HashMap::<String, Vec<Vec<usize>>>::new();
        for (holder, tasks) in held {
            let title = &layout.titles[holder];
            let Some(label) = &title.label else { continue };
            if title.numbering == Numbering::Phase {
                positions.entry(normal_id("phase", label)).or_default().push(tasks.clone());
            }
            if title.numbering != Numbering::Phase || layout.owners[holder].is_some() {
                positions.entry(normal_id("", label)).or_default().push(tasks);
            }
        }
        Self { prefixes: positions.keys().map(|id| prefix(id).to_owned()).collect(), positions }
    }

    /// The tasks named at the start of a list such as "T003-T006, T009". The error is an id that no task has.
    fn resolve(&self, mut list: &str, asker: usize) -> Result<BTreeSet<usize>, String> {
        let entry = pattern!(
            r"^(?i:(task|step|iteration|phase|stage|milestone)s?\s+)?`?(",
            ID,
            r")`?",
            r"(?:\s*(?:-|–|\.\.|to|through)\s*(?i:task\s+)?(",
            ID,
            r"))?",
            r"(\s*\([^()]*\))?((?:\s*(?:[,;&+/]|\band\b))*\s*)"
        );
        let mut named = BTreeSet::new();
        let mut word = String::new();
        while let Some(found) = entry.captures(list) {
            list = &list[found[0].len()..];
            word = found.get(1).map_or(word, |it| it.as_str().to_lowercase());
            let kind = if ["phase", "stage", "milestone"].contains(&word.as_str()) { "phase" } else { "" };
            let id = normal_id(kind, &found[2]);
            let is_amount = word.is_empty()
                && prefix(&id).is_empty()
                && found[5].trim().is_empty()
                && list.starts_with(char::is_alphabetic);
            if is_amount || !self.prefixes.contains(prefix(&id)) {
                continue;
            }
            let find = |id: &str| self.nearest(&normal_id(kind, id), asker).ok_or_else(|| id.to_owned());
            let first = find(&found[2])?;
            let last = match found.get(3).map(|it| it.as_str()) {
                Some(end) => find(end).or_else(|_| find(&[prefix(&found[2]), end].concat()))?,
                None => first,
            };
            let range = first[0]..=last[last.len() - 1].max(first[first.len() - 1]);
            // A task that names its own phase means the tasks before it.
            let is_own_group = range.contains(&asker) && range.start() != range.end();
            named.extend(range.filter(|&position| !is_own_group || position < asker));
        }
        Ok(named)
    }

    fn nearest(&self, id: &str, asker: usize) -> Option<&Vec<usize>> {
        let lists = self.positions.get(id)?;
        lists.iter().rfind(|tasks| tasks[0] < asker).or(lists.first())
    }
}

/// "T012", "t12" and "T-12" are one id.
fn normal_id(kind: &str, id: &str) -> String {
    let letters = prefix(id);
    [kind, letters.trim_end_matches('-'), id[letters.len()..].trim_start_matches('0')].concat().to_lowercase()
}

fn prefix(id: &str) -> &str {
    &id[..id.find(|character: char| character.is_ascii_digit()).unwrap_or(id.len())]
}

/// The wave of each label in Kiro's "Task Dependency Graph".
fn waves(layout: &PlanLayout) -> HashMap<String, usize> {
    let starts = (0..layout.lines.len()).filter(|&index| layout.lines[index].kind == OutlineKind::CodeStart);
    let mut graphs = starts.filter_map(|start| {
        let code = render(&layout.lines[layout.inside(start)]);
        let graph: Value = serde_json::from_str(code.trim_end_matches(['`', '~'])).ok()?;
        graph.get("waves")?.as_array().cloned()
    });
    let mut waves = HashMap::new();
    for (number, wave) in graphs.next().unwrap_or_default().iter().enumerate() {
        let labels = wave["tasks"].as_array().into_iter().flatten().filter_map(Value::as_str);
        waves.extend(labels.map(|label| (label.to_owned(), number)));
    }
    waves
}
