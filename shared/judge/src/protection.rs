//! Files that must not change, and tests that may.

use std::path::Path;

use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::ChangeKind;
use ddc_workspace::{Glob, Span};

use crate::{Submission, WorkLocation};

const MOST_NAMED: usize = 20;

/// Patterns that may be written from the working directory or from the root of the workspace.
pub struct Scope<'a> {
    globs: Vec<Glob>,
    dir: &'a Path,
}

impl<'a> Scope<'a> {
    pub fn new(patterns: &[String], dir: &'a Path) -> Result<Self> {
        Ok(Self { globs: patterns.iter().map(|pattern| Glob::new(pattern)).collect::<Result<_>>()?, dir })
    }

    pub fn covers(&self, path: impl AsRef<Path>) -> bool {
        let spellings = [Some(path.as_ref()), path.as_ref().strip_prefix(self.dir).ok()];
        spellings.into_iter().flatten().any(|path| self.globs.iter().any(|glob| glob.covers(path)))
    }
}

pub fn changed_by_worker(submission: &Submission<'_>) -> Result<Option<String>> {
    let site = submission.site.as_ref();
    let protected =
        Scope::new(&submission.contract.protect, site.map_or(Path::new(""), WorkLocation::relative_dir))?;
    let ignored = site.and_then(|site| site.history).into_iter().flat_map(|history| &history.changes.ignored);
    let ignored = ignored.filter(|file| !file.is_tool_folder()).map(|file| file.path.as_path());
    let mut forbidden = Vec::from_iter(
        submission.case.changed_paths().map(Path::new).chain(ignored).filter(|path| protected.covers(path)),
    );
    forbidden.dedup();
    let names = ddc_text::some_of(forbidden.into_iter().map(Path::display), MOST_NAMED, "\n");
    Ok((!names.is_empty())
        .then(|| format!("These files are protected and must be put back as they were:\n{names}")))
}

/// The checks run the worker's code. What they change is credited to nobody, so it is undone here.
pub fn undo_changes_by_checks(contract: &Contract, site: &WorkLocation<'_>) -> Result<Option<String>> {
    let Some((history, view)) = site.history.zip(site.view).filter(|_| !contract.protect.is_empty()) else {
        return Ok(None);
    };
    let (protected, workspace) = (Scope::new(&contract.protect, site.relative_dir())?, view.workspace());
    let mut undone =
        workspace.deltas(Span { before: workspace.snapshot(history.end)?, after: history.end })?;
    // Seen from the way back, a by-product of the checks is a deletion.
    undone.retain(|undo| {
        !undo.is_ignored()
            && !undo.involves_unkept()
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
