//! The protected stage rejects changes to the files that `--protect` names.

use std::path::Path;

use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::ChangeKind;
use ddc_workspace::{Glob, Span};

use crate::case::Case;
use crate::work::JudgedWork;

const MOST_NAMED: usize = 20;

/// Patterns that may be written from the working directory or from the root of the workspace.
pub struct PathPatterns<'a> {
    globs: Vec<Glob>,
    dir: &'a Path,
}

impl<'a> PathPatterns<'a> {
    pub fn new(patterns: &[String], dir: &'a Path) -> Result<Self> {
        Ok(Self { globs: patterns.iter().map(|pattern| Glob::new(pattern)).collect::<Result<_>>()?, dir })
    }

    pub fn covers(&self, path: impl AsRef<Path>) -> bool {
        let spellings = [Some(path.as_ref()), path.as_ref().strip_prefix(self.dir).ok()];
        spellings.into_iter().flatten().any(|path| self.globs.iter().any(|glob| glob.covers(path)))
    }
}

pub fn changed_by_worker(
    contract: &Contract,
    case: &Case,
    work: Option<&JudgedWork<'_>>,
) -> Result<Option<String>> {
    let protected =
        PathPatterns::new(&contract.protect, work.map_or(Path::new(""), |work| work.relative_dir))?;
    let ignored = work.and_then(JudgedWork::changes).into_iter().flat_map(|changes| &changes.ignored);
    let ignored = ignored.filter(|file| !file.is_tool_folder()).map(|file| file.path.as_path());
    let mut forbidden = Vec::from_iter(
        case.changed_paths().map(Path::new).chain(ignored).filter(|path| protected.covers(path)),
    );
    forbidden.dedup();
    let names = ddc_text::some_of(forbidden.into_iter().map(Path::display), MOST_NAMED, "\n");
    Ok((!names.is_empty())
        .then(|| format!("These files are protected and must be put back as they were:\n{names}")))
}

/// The checks run the worker's code, and what they change is part of no turn. So their changes to protected files
/// are undone here, and reported.
pub fn undo_changes_by_checks(contract: &Contract, work: &JudgedWork<'_>) -> Result<Option<String>> {
    let Some((history, view)) = work.history.as_ref().zip(work.view).filter(|_| !contract.protect.is_empty())
    else {
        return Ok(None);
    };
    let (protected, workspace) = (PathPatterns::new(&contract.protect, work.relative_dir)?, view.workspace());
    let end = history.span.after;
    let mut undone = workspace.snapshots().deltas(Span { before: workspace.snapshot(end)?, after: end })?;
    // These changes lead back to the end of the turn, so a deletion is a new file of the checks, which may stay.
    undone.retain(|undo| {
        !undo.is_ignored()
            && !undo.involves_unstored()
            && undo.kind() != ChangeKind::Deleted
            && protected.covers(&undo.path)
    });
    workspace.write(&undone)?;
    undone.retain(|undo| !undo.is_folder());
    let names = ddc_text::some_of(undone.iter().map(|undo| undo.path.display()), MOST_NAMED, "\n");
    Ok((!names.is_empty()).then(|| {
        format!("Running the checks changed these protected files, which ddc has put back:\n{names}")
    }))
}
