//! The prose around the tasks: what goes to the tasks of one section, and what goes to all.

use std::collections::BTreeMap;

use super::layout::PlanLayout;
use super::outline::{OutlineKind, render};
use super::title::{Numbering, SectionRole};

/// Longer prose goes into the context once, and not into each task of its section.
const LONGEST_INTRODUCTION: usize = 4 << 10;

pub struct PlanProse {
    pub context: String,
    /// The title and prose of each phase, parent or other group of tasks, by its line.
    introductions: BTreeMap<usize, String>,
}

impl PlanProse {
    pub fn of(layout: &PlanLayout) -> Self {
        let lines = &layout.lines;
        let holders = layout.tasks.iter().flat_map(|&task| layout.ancestors(task));
        let mut groups: BTreeMap<usize, Vec<usize>> = holders
            .filter(|&holder| Some(holder) != layout.title)
            .map(|holder| (holder, Vec::new()))
            .collect();
        let mut shared = Vec::new();
        for index in 0..lines.len() {
            let is_left_out = layout.owners[index].is_some()
                || Some(index) == layout.title
                || groups.contains_key(&index)
                || lines[index].kind == OutlineKind::Wrapped
                    && lines[index].parent.is_some_and(|it| groups.contains_key(&it))
                || layout.is_in(SectionRole::Legend, index)
                || layout.is_in(SectionRole::ForPerson, index);
            if is_left_out {
                continue;
            }
            // What stands under a plain "Tasks" is about all of them.
            let is_part = |&it: &usize| {
                layout.titles[it].numbering != Numbering::None || lines[it].kind == OutlineKind::Item
            };
            let part = layout.ancestors(index).filter(is_part).find(|holder| groups.contains_key(holder));
            part.and_then(|it| groups.get_mut(&it)).unwrap_or(&mut shared).push(index);
        }
        let mut introductions = BTreeMap::new();
        for (group, own) in groups {
            let mut prose = render(own.iter().map(|&index| &lines[index]));
            if prose.len() > LONGEST_INTRODUCTION {
                shared.extend(own.into_iter().chain([group]));
                prose.clear();
            }
            let title = ddc_text::one_line(&lines[group].text, 500);
            introductions.insert(group, format!("Part of: {title}\n{prose}").trim_end().to_owned());
        }
        shared.sort_unstable();
        Self { context: render(shared.iter().map(|&index| &lines[index])), introductions }
    }

    /// The introductions of the groups that hold a task, from the outermost inwards, and then its own body.
    pub fn introduce(&self, layout: &PlanLayout, task: usize, body: &str) -> String {
        let holds_all = |group: usize| {
            layout.lines[group].is_heading()
                && layout.titles[group].numbering == Numbering::None
                && [layout.tasks.first(), layout.tasks.last()]
                    .iter()
                    .flatten()
                    .all(|it| layout.inside(group).contains(it))
        };
        let groups = layout.ancestors(task).filter(|&group| !holds_all(group));
        let mut parts: Vec<&str> =
            groups.filter_map(|group| self.introductions.get(&group)).map(String::as_str).collect();
        parts.reverse();
        parts.push(body);
        parts.join("\n\n").trim_end().to_owned()
    }
}
