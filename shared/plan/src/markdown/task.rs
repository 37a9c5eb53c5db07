//! One task of a Markdown plan: its items, its state, and the edits that finish it.

use std::ops::Range;

use ddc_text::pattern;

use super::layout::PlanLayout;
use super::outline::{Checkbox, OutlineKind, OutlineLine, render};
use super::title::DONE_MARK;
use crate::draft::TaskDraft;
use crate::model::PlanTask;
use crate::wording;

/// Bytes of the file, and what replaces them.
pub type TickEdit = (Range<usize>, &'static str);

pub struct MarkdownTask<'a> {
    layout: &'a PlanLayout,
    pub index: usize,
    /// The lines below its title, without those of its subtasks.
    pub lines: Vec<usize>,
    /// The items that its worker must do.
    required: Vec<usize>,
    for_person: Vec<usize>,
    needs_person: bool,
}

impl<'a> MarkdownTask<'a> {
    pub fn at(layout: &'a PlanLayout, index: usize) -> Self {
        let lines = layout.inside(index).filter(|&line| layout.owners[line] == Some(index)).collect();
        let mut task =
            Self { layout, index, lines, required: Vec::new(), for_person: Vec::new(), needs_person: false };
        let items = task.items();
        let (for_person, required): (Vec<_>, Vec<_>) =
            items.iter().partition(|&&item| layout.is_for_person[item]);
        let has_only_such_items = task.line().is_heading() && required.is_empty() && !for_person.is_empty();
        task.needs_person = has_only_such_items || layout.is_for_person[index];
        (task.required, task.for_person) =
            if task.needs_person { (items, Vec::new()) } else { (required, for_person) };
        task.required.retain(|&item| !is_optional(layout, item));
        task
    }

    pub fn is_done(&self) -> bool {
        if let Some(own) = &self.line().checkbox {
            return own.is_ticked;
        }
        if self.layout.titles[self.index].is_marked_done {
            return true;
        }
        if self.boxes().next().is_some() {
            return self.boxes().all(|checkbox| checkbox.is_ticked);
        }
        let says_done = pattern!(r"(?i)^status:\W*(?:done|completed?)\b");
        self.layout.ancestors(self.index).any(|phase| self.layout.titles[phase].is_marked_done)
            || self.lines.iter().any(|&line| says_done.is_match(&self.layout.lines[line].text))
    }

    pub fn edits(&self) -> Vec<TickEdit> {
        let boxes: Vec<&Checkbox> = self.line().checkbox.iter().chain(self.boxes()).collect();
        if boxes.is_empty() {
            return vec![(self.line().text_end..self.line().text_end, DONE_MARK)];
        }
        boxes.into_iter().filter_map(tick_box).collect()
    }

    /// All that the task's own lines say, except its commands and what it cites.
    pub fn draft(&self) -> TaskDraft {
        let (layout, own) = (self.layout, &self.layout.titles[self.index]);
        let text_of = |&item: &usize| layout.lines[item].text.clone();
        let mut criteria: Vec<_> =
            self.required.iter().filter_map(|item| wording::criterion(&text_of(item))).collect();
        let title = match &own.label {
            Some(label) if own.words.is_empty() => format!("Task {label}"),
            _ => own.words.clone(),
        };
        if criteria.is_empty() {
            criteria.push(wording::criterion(&title).unwrap_or_else(|| title.clone()));
        }
        let for_person: Vec<String> = self.for_person.iter().map(text_of).collect();
        let task = PlanTask {
            label: own.label.clone(),
            title,
            body: wording::with_items_left_open(&self.description(), &for_person),
            criteria,
            is_done: self.is_done(),
            is_optional: layout.ancestors(self.index).chain([self.index]).any(|it| is_optional(layout, it)),
            needs_person: self.needs_person,
            ..PlanTask::default()
        };
        let sections = layout.ancestors(self.index).filter(|&section| Some(section) != layout.title);
        let place = sections.map(|section| layout.titles[section].identity()).collect();
        TaskDraft { task, line: self.index + 1, identity: own.identity(), place, ..TaskDraft::default() }
    }

    fn line(&self) -> &OutlineLine {
        &self.layout.lines[self.index]
    }

    fn boxes(&self) -> impl Iterator<Item = &Checkbox> {
        self.required.iter().filter_map(|&item| self.layout.lines[item].checkbox.as_ref())
    }

    /// Its boxes, and its listed acceptance criteria. Without either, its outermost bullets.
    fn items(&self) -> Vec<usize> {
        let lines = &self.layout.lines;
        let is_listed_criterion = |line: &OutlineLine| {
            let names_criteria =
                pattern!(r"(?i)^(?:(?:acceptance|success)(?: criteria)?|criteria|done when):?$");
            line.kind == OutlineKind::Item
                && line.parent.is_some_and(|it| names_criteria.is_match(&lines[it].text))
        };
        let is_outermost_bullet = |line: &OutlineLine| {
            line.kind == OutlineKind::Item
                && line.parent == Some(self.index)
                && !wording::is_annotation(&line.text)
        };
        let those = |is_item: &dyn Fn(&OutlineLine) -> bool| -> Vec<usize> {
            self.lines
                .iter()
                .copied()
                .filter(|&it| !lines[it].text.is_empty() && is_item(&lines[it]))
                .collect()
        };
        let marked = those(&|line| line.checkbox.is_some() || is_listed_criterion(line));
        if marked.is_empty() { those(&is_outermost_bullet) } else { marked }
    }

    /// Its lines without its items, unless other lines between or below them need them to make sense.
    fn description(&self) -> String {
        let lines = &self.layout.lines;
        let is_among = |items: &[usize], index: usize| {
            let wrapped = lines[index].parent.filter(|_| lines[index].kind == OutlineKind::Wrapped);
            items.binary_search(&wrapped.unwrap_or(index)).is_ok()
        };
        let is_title = |index: usize| is_among(&[self.index], index);
        let kept = self.lines.iter().copied().filter(|&it| !is_title(it) && !is_among(&self.for_person, it));
        let mut from_first_item = kept.clone().skip_while(|&index| !is_among(&self.required, index));
        let has_details = from_first_item.any(|index| {
            let line = &lines[index];
            !is_among(&self.required, index)
                && line.kind != OutlineKind::Blank
                && !wording::is_annotation(&line.text)
        });
        render(
            kept.filter(|&index| has_details || !is_among(&self.required, index)).map(|index| &lines[index]),
        )
    }
}

pub fn tick_box(checkbox: &Checkbox) -> Option<TickEdit> {
    (!checkbox.is_ticked).then(|| (checkbox.inside.clone(), "x"))
}

fn is_optional(layout: &PlanLayout, index: usize) -> bool {
    let is_starred = layout.lines[index].checkbox.as_ref().is_some_and(|checkbox| checkbox.is_starred);
    is_starred
        || layout.titles[index].is_starred
        || (Some(index) != layout.title && wording::is_optional(layout.words(index)))
}
