//! Finished work as it comes before the judge, and the case that is made of it.

use std::path::Path;

use ddc_core::Result;
use ddc_core::account::WorkerAccount;
use ddc_core::contract::Contract;
use ddc_core::evidence::{CheckResult, Digest};
use ddc_integrity::Part;
use ddc_workspace::{Comparison, FileChange, UserSecrets, View, Workspace};

use crate::{Case, diff};

const MOST_NAMED: usize = 10;

pub struct Submission<'a> {
    pub contract: &'a Contract,
    pub account: &'a WorkerAccount,
    /// The evidence so far. The review adds what it finds for itself.
    pub case: Case,
    /// With none, the case is all that there is.
    pub site: Option<WorkLocation<'a>>,
}

/// The folder in which the work can be inspected.
#[derive(Clone, Copy)]
pub struct WorkLocation<'a> {
    pub root: &'a Path,
    pub dir: &'a Path,
    /// Has the same files, and is where checks run. It is needed only if there are any.
    pub view: Option<&'a View>,
    /// The contract's checks as they ran before any work, if they did.
    pub opening_checks: &'a [CheckResult],
    pub history: Option<WorkHistory<'a>>,
}

/// How the folder came to be as it is.
#[derive(Clone, Copy)]
pub struct WorkHistory<'a> {
    pub workspace: &'a Workspace,
    /// The snapshots before and after the work.
    pub start: Digest,
    pub end: Digest,
    pub changes: &'a Comparison,
    /// Those since a person last approved changes to the tests; all of them if nobody has.
    pub unapproved: &'a Comparison,
    pub has_approval: bool,
    pub secrets: &'a UserSecrets<'a>,
}

impl WorkLocation<'_> {
    /// Where commands run, from the root.
    pub fn relative_dir(&self) -> &Path {
        self.dir.strip_prefix(self.root).unwrap_or(Path::new(""))
    }
}

impl Case {
    pub(crate) fn add_history(
        &mut self,
        site: &WorkLocation<'_>,
        history: &WorkHistory<'_>,
        parts: &[Part],
        budget: usize,
    ) -> Result<()> {
        let as_the_worker_saw =
            |path: &Path| site.view.map(|view| view.sandbox().for_children()).unwrap_or_default().path(path);
        self.working_directory = Some(as_the_worker_saw(site.dir).display().to_string());
        self.changes = history.changes.summary();
        self.diff = Some(diff::fit(history.workspace, &history.changes.files, parts, self, budget)?);
        if site.dir != site.root {
            self.notes
                .push(format!("Paths in the diff start from {}.", as_the_worker_saw(site.root).display()));
        }
        let ignored = history.changes.ignored.iter().filter(|file| !file.is_tool_folder());
        self.note_some("Ignored files changed too, and are not shown", ignored.map(FileChange::summary));
        self.note_some(
            "Existing tests, or what they rest on, changed",
            parts.iter().filter(|part| !part.looks_harmless()),
        );
        if history.has_approval {
            self.notes.push("The operator approved changes to the tests.".into());
        }
        Ok(())
    }

    fn note_some(&mut self, title: &str, items: impl Iterator<Item = impl ToString>) {
        let items = ddc_text::some_of(items, MOST_NAMED, "; ");
        self.notes.extend((!items.is_empty()).then(|| format!("{title}: {items}")));
    }
}
