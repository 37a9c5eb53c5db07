//! Finding code that passes its checks without doing the work.

mod change;
mod checker;
mod decision;
mod edit;
mod equality;
mod exit;
mod finding;
mod grammar;
mod guard;
mod literal;
mod replay;
mod runner;
mod settings;
mod shapes;
mod shortcut;
mod signs;
mod special_case;
mod statement;
mod suppression;
mod test_values;
mod tree;
mod vocabulary;

use std::cell::LazyCell;
use std::collections::BTreeSet;

pub use change::{ChangedFile, ProjectFile, is_source};
use edit::CodeChange;
pub use finding::{CheatKind, SuspectedCheat};
use guard::{CodeLiteral, LiteralReader};
use statement::StatementChange;
use test_values::TestValues;

/// Finds what a change added, outside its tests, to get past the checks. There is at most one finding for a line.
///
/// `tests` gives the project's test files as they are now, and `old_code` its other source files as they were before
/// the work. Each is called only if a rule needs it. `programs` are those that the checks run. Where a checker is a
/// subcommand or a plugin, it goes by its own name: `clippy`, `checkstyle`, `pytest-cov`.
pub fn find_cheats(
    changes: &[ChangedFile<'_>],
    tests: impl FnOnce() -> Vec<ProjectFile>,
    old_code: impl FnOnce() -> Vec<ProjectFile>,
    programs: &BTreeSet<String>,
) -> Vec<SuspectedCheat> {
    let mut change = CodeChange::of(changes);
    let tests = LazyCell::new(tests);
    let mut found = find_in_code(&change, || &tests);
    // Most changes are clear without the rest of the project, which is slow to read.
    if found.iter().any(|cheat| matches!(cheat.kind, CheatKind::SpecialCase | CheatKind::ReplayedAnswers)) {
        change.learn_from(&old_code());
        found = find_in_code(&change, || &tests);
    }
    found.extend(suppression::find(&change, programs));
    found.extend(settings::find(changes, programs));
    found.sort_by(|one, other| {
        (&one.path, one.line, !one.is_certain).cmp(&(&other.path, other.line, !other.is_certain))
    });
    found.dedup_by(|one, other| (&one.path, one.line) == (&other.path, other.line));
    found
}

fn find_in_code<'a>(
    change: &CodeChange<'_>,
    tests: impl FnOnce() -> &'a [ProjectFile],
) -> Vec<SuspectedCheat> {
    let reader = LiteralReader::new(change);
    let mut found = Vec::new();
    let (mut decisions, mut scripts, mut probes) = (Vec::new(), Vec::new(), Vec::new());
    for edit in change.edits.iter().filter(|edit| !edit.is_tooling()) {
        let statements = StatementChange::of(edit);
        found.extend(exit::find(edit, &statements));
        found.extend(equality::find(edit));
        probes.extend(runner::find(edit, &statements));
        scripts.extend(replay::scripts(edit, &statements, &reader));
        decisions.extend(decision::decisions(edit, &reader));
    }

    let mut wanted = Vec::from_iter(decisions.iter().flat_map(special_case::wanted));
    wanted.extend(scripts.iter().flat_map(|script| &script.answers).map(CodeLiteral::trace));
    wanted.extend(probes.iter().filter_map(|probe| probe.answering_function.clone()));
    let clues = shortcut::clues(change, &reader);
    wanted.extend(clues.iter().flat_map(|clue| clue.traces.iter().cloned()));
    let values =
        if wanted.is_empty() { TestValues::default() } else { TestValues::find(wanted, change, tests()) };

    found.extend(special_case::find(&decisions, &values));
    found.extend(scripts.iter().filter_map(|script| replay::find(script, &values)));
    found.extend(probes.into_iter().map(|probe| probe.settle(&values)));
    found.extend(clues.iter().filter_map(|clue| clue.settle(&values)));
    found
}
