//! Where a Markdown plan gives its validation commands.

use ddc_text::pattern;

use super::layout::PlanLayout;
use super::outline::{OutlineKind, render};
use super::task::MarkdownTask;
use super::title::SectionRole;
use crate::commands;

pub fn of_plan(layout: &PlanLayout) -> Vec<String> {
    // Commands inside a phase are not meant for the tasks before it.
    let is_shared = |index: usize| {
        let is_in_part = layout.ancestors(index).any(|section| {
            Some(section) != layout.title
                && layout.titles[section].label.is_some()
                && !layout.is_in(SectionRole::Commands, section)
        });
        layout.owners[index].is_none() && !is_in_part
    };
    let lines = (0..layout.lines.len())
        .filter(|&index| layout.is_in(SectionRole::Commands, index) && is_shared(index));
    commands::without_repeats(lines.flat_map(|index| listed(layout, index)).collect())
}

pub fn of_task(layout: &PlanLayout, task: &MarkdownTask) -> Vec<String> {
    let of_line = |index: usize| {
        let is_listed = [SectionRole::Commands, SectionRole::Verification]
            .iter()
            .any(|&role| layout.is_in(role, index) && !layout.is_in(role, task.index));
        if is_listed {
            return listed(layout, index);
        }
        let words = layout.words(index);
        if words.is_empty() {
            return Vec::new();
        }
        let later = &layout.lines[index + 1..];
        let next = later.iter().find(|line| !line.text.is_empty());
        commands::stated(words, next.map_or("", |line| &line.text))
    };
    let lines = [&task.index].into_iter().chain(&task.lines).filter(|&&index| !layout.is_for_person[index]);
    commands::without_repeats(lines.flat_map(|&index| of_line(index)).collect())
}

fn listed(layout: &PlanLayout, index: usize) -> Vec<String> {
    let line = &layout.lines[index];
    let is_conditional = layout.ancestors(index).any(|holder| {
        let holder = &layout.lines[holder];
        !holder.is_heading() && pattern!(r"(?i)^(?:for|if|when|optional)\b").is_match(&holder.text)
    });
    if is_conditional || layout.is_for_person[index] {
        return Vec::new();
    }
    match line.kind {
        OutlineKind::Item | OutlineKind::Prose => commands::listed(&line.text),
        OutlineKind::CodeStart
            if pattern!(r"^\s*(?:```+|~~~+)\s*(?:bash|sh|shell|zsh|console)?$").is_match(&line.source) =>
        {
            commands::in_script(&render(&layout.lines[layout.inside(index)]))
        }
        _ => Vec::new(),
    }
}
