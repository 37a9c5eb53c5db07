//! Comments and attributes that tell a checker to look away.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use regex::bytes::Regex;

use crate::checker::{self, running};
use crate::edit::{CodeChange, CodeEdit, CodeVersion};
use crate::finding::{CheatKind, SuspectedCheat};
use crate::grammar::NodeRole;
use crate::literal::words;
use crate::statement::pattern;
use crate::tree::TreeNode;

/// Each checker's directives, and those of them that cover a whole file or name no rule.
#[rustfmt::skip]
const DIRECTIVES: [(&[&str], &str, &str); 11] = [
    (checker::PYTHON_TYPES, r"\#\s*((type|ty|pyrefly):\s*ignore|mypy:\s*(ignore|disable|allow|no-))|^@(typing\.)?no_type_check",
        r"ignore($|[^\[])|mypy:|no_type_check"),
    (checker::PYRIGHT, r"\#\s*pyright:\s*(ignore|basic|\w+=false)", r"ignore($|[^\[])|=false|basic"),
    (checker::PYTHON_LINT, r"(?i)\#\s*((ruff|flake8):\s*)?noqa", r"(?i)noqa($|[^:])|(ruff|flake8):"),
    (checker::PYLINT, r"\#\s*pylint:\s*(disable|skip-file)", r"skip-file|=\s*all"),
    (checker::TYPESCRIPT, r"^\W*@ts-(ignore|nocheck|expect-error)", r"@ts-(ignore|nocheck|expect-error\W*$)"),
    (checker::ESLINT, r"^\W*((es|ox)lint-disable|eslint\s.*:\W*(0|off)\b)", r"lint-disable(\s|\W*$|(-next)?-line\W*$)"),
    (checker::BIOME, r"^\W*biome-ignore", r"biome-ignore-all"),
    (checker::CLIPPY, r"^\#!?\[(cfg_attr\(.*)?(allow|expect)\(", r"^\#!|\b(warnings|clippy::all|unused)\b"),
    (checker::GO_LINT, r"^//\s*(nolint|lint:(file-)?ignore)", r"nolint($|[^:]|:all)|file-ignore"),
    (checker::JAVA_LINT, r"^@Suppress(FB)?Warnings|NOPMD|CHECKSTYLE[:.]\s*OFF", r#""all"|NOPMD|OFF"#),
    (checker::COVERAGE, r"pragma:\s*no\s*cover|\b(istanbul|c8|v8)\s+ignore", r"ignore\s+file"),
];

/// A directive that names its rule, on code that is itself new, is how honest work marks an exception.
pub fn find(change: &CodeChange<'_>, programs: &BTreeSet<String>) -> Vec<SuspectedCheat> {
    static COMPILED: [OnceLock<[Regex; 2]>; DIRECTIVES.len()] = [const { OnceLock::new() }; DIRECTIVES.len()];
    let mut found = Vec::new();
    for ((checker, directive, blanket), compiled) in DIRECTIVES.into_iter().zip(&COMPILED) {
        let Some(program) = running(checker, programs) else { continue };
        let [directive, blanket] = compiled.get_or_init(|| [directive, blanket].map(pattern));
        let mut old: HashMap<String, usize> = HashMap::new();
        let old_versions = change.edits.iter().filter_map(|edit| edit.old.as_ref()).chain(&change.deleted);
        for node in old_versions.flat_map(|version| directives(version, directive)) {
            *old.entry(squeezed(node)).or_default() += 1;
        }
        let new = change
            .edits
            .iter()
            .filter(|edit| !checker::OUTPUT_FOLDERS.iter().any(|folder| edit.path.starts_with(folder)))
            .flat_map(|edit| directives(&edit.new, directive).map(move |node| (edit, node)));
        let mut new = Vec::from_iter(new);
        if new.len() <= old.values().sum()
            && new.iter().all(|(_, node)| !blanket.is_match(node.text().as_bytes()))
        {
            continue;
        }
        // Those on lines that were there take up the old count first.
        new.sort_by_key(|(edit, node)| edit.is_on_new_line(*node));
        for (edit, node) in new {
            if let Some(left) = old.get_mut(&squeezed(node)).filter(|left| **left > 0) {
                *left -= 1;
            } else if (blanket.is_match(node.text().as_bytes()) || covers_old_code(edit, node))
                && !is_narrowed(edit, node, directive)
            {
                let explanation =
                    format!("silences {program} with `{}`", ddc_text::one_line(node.text(), 100));
                found.push(edit.question(CheatKind::LoosenedChecker, node, explanation));
            }
        }
    }
    found
}

fn directives<'a>(version: &'a CodeVersion<'a>, directive: &Regex) -> impl Iterator<Item = TreeNode<'a>> {
    version.code().filter(|node| {
        let is_annotation =
            node.is(NodeRole::Other) && node.children().next().is_some_and(|first| first.text() == "@");
        (is_annotation || matches!(node.role(), NodeRole::Comment | NodeRole::Attribute))
            && directive.is_match(node.text().as_bytes())
    })
}

/// Whether it takes the place of a directive of the file that named the same rules and more.
fn is_narrowed(edit: &CodeEdit<'_>, node: TreeNode<'_>, directive: &Regex) -> bool {
    let rules = |node: TreeNode<'_>| BTreeSet::from_iter(words(node.text()).map(str::to_owned));
    let is_gone =
        |old: TreeNode<'_>| directives(&edit.new, directive).all(|new| squeezed(new) != squeezed(old));
    // Without any rule, a directive covers all of them.
    let names_rules = node.is(NodeRole::Attribute) || node.text().contains(',');
    let mut old = edit.old.iter().flat_map(|old| directives(old, directive));
    names_rules && old.any(|old| rules(node).is_subset(&rules(old)) && is_gone(old))
}

fn squeezed(node: TreeNode<'_>) -> String {
    node.text().split_whitespace().collect()
}

/// Whether the line that a directive ends, or else the one that follows it, has no added code.
fn covers_old_code(edit: &CodeEdit<'_>, directive: TreeNode<'_>) -> bool {
    let same_line =
        Vec::from_iter(directive.preceding().take(500).take_while(|node| node.line() == directive.line()));
    let is_trailing = same_line.iter().any(|node| node.span().end <= directive.index);
    let covered = if is_trailing {
        same_line
    } else {
        let mut following = directive.following().take(500).peekable();
        let line = following.peek().map(|node| node.line());
        following.take_while(|node| Some(node.line()) == line).collect()
    };
    let is_new_code = |node: &TreeNode<'_>| edit.is_added(*node) && !node.span().contains(&directive.index);
    !covered.iter().any(is_new_code)
}
