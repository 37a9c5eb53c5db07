//! Finds a project's own test command.

mod builds;
mod found;
mod node;
mod python;
#[cfg(test)]
mod tests;

pub use found::FoundCommand;
use found::SearchedFolder;
use std::path::Path;

/// Looks at `dir`. `has_program` says whether a program is on PATH.
///
/// A Makefile's `test` comes first, since it is the project's own word and may run several languages' tests.
/// Its `check` comes last, since that is often only a linter.
pub fn find_test_command(dir: &Path, has_program: &dyn Fn(&str) -> bool) -> Option<FoundCommand> {
    let folder = SearchedFolder { dir, has_program };
    let finders: [fn(&SearchedFolder<'_>) -> Option<FoundCommand>; _] = [
        |folder| builds::make(folder, "test"),
        builds::cargo,
        builds::go,
        builds::maven,
        builds::gradle,
        |folder| python::find(folder).filter(|_| python::has_manifest(folder)),
        node::find,
        python::find,
        |folder| builds::make(folder, "check"),
    ];
    finders.iter().find_map(|find| find(&folder))
}
