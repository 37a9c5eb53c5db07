//! Which lines of a Markdown plan are tasks, and which belong to each.

use std::collections::{BTreeSet, HashMap};
use std::iter::successors;

use ddc_text::pattern;

use super::outline::{OutlineKind, OutlineLine, outline};
use super::title::{Numbering, SectionRole, TaskTitle};
use crate::wording;

/// All indexes are those of lines.
pub struct PlanLayout {
    pub lines: Vec<OutlineLine>,
    pub titles: Vec<TaskTitle>,
    /// The heading that names the whole plan.
    pub title: Option<usize>,
    pub tasks: Vec<usize>,
    /// The task that each line is, or is part of.
    pub owners: Vec<Option<usize>>,
    /// Whether each line, or anything that holds it, is marked as a person's.
    pub is_for_person: Vec<bool>,
    roles: Vec<Option<SectionRole>>,
    /// What each line belongs to by its meaning: 2.1 belongs to 2 even where it is not indented.
    parents: Vec<Option<usize>>,
}

impl PlanLayout {
    pub fn of(text: &str) -> Self {
        let lines = outline(text);
        let is_section = |line: &OutlineLine| line.is_heading() || line.kind == OutlineKind::Caption;
        let title_of = |line: &OutlineLine| {
            let has_title = is_section(line) || line.checkbox.is_some();
            if has_title { TaskTitle::of(&line.text, is_section(line)) } else { TaskTitle::default() }
        };
        let titles: Vec<TaskTitle> = lines.iter().map(title_of).collect();
        let mut top_headings = (0..lines.len()).filter(|&index| lines[index].kind == OutlineKind::Heading(1));
        let (first, is_alone) = (top_headings.next(), top_headings.next().is_none());
        let title = first.filter(|&index| is_alone || titles[index].numbering == Numbering::None);
        let role_of = |index: usize| {
            let is_task = titles[index].numbering > Numbering::Number || Some(index) == title;
            let role =
                (is_section(&lines[index]) && !is_task).then(|| SectionRole::of(&titles[index].words))??;
            (titles[index].numbering != Numbering::Phase || role == SectionRole::ForPerson).then_some(role)
        };
        let roles = (0..lines.len()).map(role_of).collect();
        let parents = parents_by_number(&lines, &titles);
        let mut layout = Self {
            lines,
            titles,
            title,
            tasks: Vec::new(),
            owners: Vec::new(),
            is_for_person: Vec::new(),
            roles,
            parents,
        };
        layout.detach_task_headings();
        layout.find_lines_for_person();
        layout.find_tasks();
        layout
    }

    /// The lines that hold this one, from the nearest outwards.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        successors(self.parents[index], |&parent| self.parents[parent])
    }

    /// Whether the line is such a section, or lies in one.
    pub fn is_in(&self, role: SectionRole, index: usize) -> bool {
        self.ancestors(index).chain([index]).any(|section| self.roles[section] == Some(role))
    }

    /// The line's text without its label.
    pub fn words(&self, index: usize) -> &str {
        let words = &self.titles[index].words;
        if words.is_empty() { &self.lines[index].text } else { words }
    }

    /// The lines below a heading or an item.
    pub fn inside(&self, index: usize) -> std::ops::Range<usize> {
        index + 1..self.lines[index].end
    }

    /// ralphex puts `### Task 1` right after `## Validation Commands`, and does not mean it as part of that section.
    fn detach_task_headings(&mut self) {
        use SectionRole::{Background, Commands, Legend};
        for index in (0..self.lines.len()).filter(|&index| self.lines[index].is_heading()) {
            let Some(section) = self.parents[index] else { continue };
            let numbering = self.titles[index].numbering;
            let is_task =
                numbering == Numbering::Task || (numbering != Numbering::None && self.has_boxes(index));
            let shows_examples = pattern!(r"(?i)template|example|format").is_match(&self.lines[section].text);
            if is_task
                && !shows_examples
                && matches!(self.roles[section], Some(Background | Commands | Legend))
            {
                self.parents[index] = self.parents[section];
            }
        }
    }

    fn find_lines_for_person(&mut self) {
        for index in 0..self.lines.len() {
            let is_marked = self.roles[index] == Some(SectionRole::ForPerson)
                || self.parents[index].is_some_and(|parent| self.is_for_person[parent])
                || (Some(index) != self.title && wording::needs_person(self.words(index)));
            self.is_for_person.push(is_marked);
        }
    }

    fn find_tasks(&mut self) {
        let all = 0..self.lines.len();
        let headings: Vec<bool> = all.clone().map(|index| self.is_task_heading(index)).collect();
        let has_boxed_tasks = all
            .clone()
            .any(|index| self.is_numbered_box(index) || (headings[index] && self.has_boxes(index)));
        let kind_of = |index: usize| (self.parents[index], self.titles[index].numbering);
        let boxed = all.clone().filter(|&index| headings[index] && self.has_boxes(index));
        let boxed_kinds: BTreeSet<_> = boxed.map(kind_of).collect();
        let has_real_headings =
            all.clone().any(|index| headings[index] && !self.lines[index].is_bold_heading());
        let says_task =
            all.clone().any(|index| headings[index] && self.titles[index].numbering == Numbering::Task);
        // Beside surer tasks, a "Phase 1" that has no boxes is commentary, unless its neighbours have some.
        let is_commentary = |index: usize| {
            if self.lines[index].is_bold_heading() {
                has_boxed_tasks || has_real_headings
            } else if self.titles[index].numbering == Numbering::Task {
                has_boxed_tasks && self.is_in(SectionRole::Review, index)
            } else {
                has_boxed_tasks || says_task
            }
        };
        let is_task = |index: usize| boxed_kinds.contains(&kind_of(index)) || !is_commentary(index);
        let headings: Vec<bool> = all.map(|index| headings[index] && is_task(index)).collect();

        let mut passed_over = vec![SectionRole::Background];
        if has_boxed_tasks || headings.contains(&true) {
            passed_over.push(SectionRole::Review);
        }
        self.assign(&headings, &passed_over);
        // An issue's acceptance criteria are its tasks when it has no others.
        if self.tasks.is_empty() {
            self.assign(&headings, &[]);
        }
    }

    fn assign(&mut self, is_task_heading: &[bool], passed_over: &[SectionRole]) {
        let mut has_subtasks = vec![false; self.lines.len()];
        for index in (0..self.lines.len()).filter(|&index| self.is_subtask(index)) {
            if let Some(parent) = self.parents[index] {
                has_subtasks[parent] = true;
            }
        }
        self.owners = vec![None; self.lines.len()];
        for (index, line) in self.lines.iter().enumerate() {
            let owner = line.parent.and_then(|parent| self.owners[parent]);
            let stands_alone = match owner {
                Some(task) => !self.lines[task].is_heading() && self.is_subtask(index),
                None if line.is_heading() => is_task_heading[index],
                None => {
                    self.is_numbered_box(index)
                        || (self.is_box(index) && !passed_over.iter().any(|&role| self.is_in(role, index)))
                }
            };
            if !stands_alone {
                self.owners[index] = owner;
            } else if line.is_heading() || !has_subtasks[index] || self.has_own_steps(index) {
                self.owners[index] = Some(index);
                self.tasks.push(index);
            }
        }
    }

    fn is_task_heading(&self, index: usize) -> bool {
        let numbering = self.titles[index].numbering;
        let is_numbered = numbering != Numbering::None || self.lines[index].checkbox.is_some();
        if !self.lines[index].is_heading() || !is_numbered || Some(index) == self.title {
            return false;
        }
        let about_plan = [SectionRole::Background, SectionRole::Commands, SectionRole::Legend];
        if about_plan.iter().any(|&role| self.is_in(role, index)) {
            return false;
        }
        let has_boxes = self.has_boxes(index);
        let holds_tasks = self.inside(index).any(|inner| {
            let inner_numbering = self.titles[inner].numbering;
            if !self.lines[inner].is_heading() {
                return self.is_numbered_box(inner)
                    && (numbering < Numbering::Id || inner_numbering >= Numbering::Id);
            }
            inner_numbering >= numbering.max(Numbering::Phase)
                && (inner_numbering == Numbering::Task
                    || self.has_boxes(inner)
                    || (!has_boxes && self.is_task_without_boxes(inner)))
        });
        !holds_tasks && (has_boxes || self.is_task_without_boxes(index))
    }

    /// Any document may number its sections, so a bare number counts only in a phase or a list of tasks.
    fn is_task_without_boxes(&self, heading: usize) -> bool {
        let lists_tasks = pattern!(r"(?i)^(?:implementation(?: steps| tasks)?|tasks|steps|to ?do)$");
        self.titles[heading].numbering != Numbering::Number
            || self.parents[heading].map(|parent| &self.titles[parent]).is_some_and(|parent| {
                parent.numbering == Numbering::Phase || lists_tasks.is_match(&parent.words)
            })
    }

    fn has_boxes(&self, index: usize) -> bool {
        (index..self.lines[index].end).any(|inner| self.lines[inner].checkbox.is_some())
    }

    /// Whether the line is a checklist item that could be a task.
    fn is_box(&self, index: usize) -> bool {
        let line = &self.lines[index];
        let explains_box = pattern!(
            r"(?i)^(?:$|=|means\b|[:—–-]?\s*(?:to ?do|done|pending|open|not started|in progress|(?:in)?completed?|blocked|skipped)(?: tasks?)?$)"
        );
        line.kind == OutlineKind::Item
            && line.checkbox.is_some()
            && !explains_box.is_match(&line.text)
            && !self.is_in(SectionRole::Legend, index)
            && !(self.is_in(SectionRole::Commands, index) && line.text.starts_with('`'))
    }

    fn is_numbered_box(&self, index: usize) -> bool {
        let numbering = self.titles[index].numbering;
        matches!(numbering, Numbering::Number | Numbering::Task | Numbering::Id)
            && self.is_box(index)
            && (numbering == Numbering::Task || !self.is_in(SectionRole::Background, index))
    }

    /// Inside another item, "2.1" and "T012" are tasks, while "1." only counts that item's steps.
    fn is_subtask(&self, index: usize) -> bool {
        let title = &self.titles[index];
        let is_dotted = title.label.as_ref().is_some_and(|label| label.contains('.'));
        (is_dotted || title.numbering >= Numbering::Id) && self.is_numbered_box(index)
    }

    /// Kiro often puts the work in a parent's own bullets, and only its tests in the subtasks.
    fn has_own_steps(&self, index: usize) -> bool {
        self.lines[self.inside(index)].iter().any(|line| {
            line.parent == Some(index)
                && line.kind == OutlineKind::Item
                && line.checkbox.is_none()
                && !wording::is_annotation(&line.text)
        })
    }
}

fn parents_by_number(lines: &[OutlineLine], titles: &[TaskTitle]) -> Vec<Option<usize>> {
    let mut numbered = HashMap::new();
    let parent_of = |(index, line): (usize, &OutlineLine)| {
        let Some(label) = titles[index].label.as_deref().filter(|_| line.kind == OutlineKind::Item) else {
            return line.parent;
        };
        numbered.insert((line.parent, label), index);
        let sibling = label.rsplit_once('.').and_then(|(outer, _)| numbered.get(&(line.parent, outer)));
        sibling.copied().or(line.parent)
    };
    lines.iter().enumerate().map(parent_of).collect()
}
