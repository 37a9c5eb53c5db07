//! Trying the workspace with some of its changes taken back.
//!
//! A trial happens in place, because a copy would lack the ignored files that a build needs and would
//! not be where installed packages point. Both states are saved before a file is touched, so whoever
//! next holds the workspace can end a trial whose process was killed.

use std::path::PathBuf;

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::tree::Node;
use crate::{FileChange, Span, Workspace};

const DUTY: &str = "trial";

/// How to take back a change.
#[derive(Debug, Clone)]
pub enum Reversal {
    /// A new file goes, and any other is as it was.
    Whole(FileChange),
    /// The file gets this text, which has only some of its parts as they were.
    Partial(FileChange, String),
}

impl Reversal {
    pub fn change(&self) -> &FileChange {
        let (Self::Whole(change) | Self::Partial(change, _)) = self;
        change
    }
}

/// Puts the files back when it is ended or dropped.
pub struct Trial<'a>(&'a Workspace);

impl Workspace {
    /// The snapshot that these reversals would make of `now`.
    pub fn reversed<'a>(
        &self,
        now: Digest,
        reversals: impl IntoIterator<Item = &'a Reversal>,
    ) -> Result<Digest> {
        let mut edits = Vec::new();
        for reversal in reversals {
            let change = reversal.change();
            let new = match (reversal, change.new.iter().chain(&change.old).next()) {
                (Reversal::Partial(_, text), Some(&Node::File { mode, .. })) => {
                    let content = self.objects.put_file(text.as_bytes(), text.len() as u64)?.ok();
                    content.map(|content| Node::File { content, mode })
                }
                _ => change.old.clone(),
            };
            edits.push(FileChange { new, ..change.clone() });
        }
        self.edited(now, edits)
    }

    /// Takes the workspace from `span.before`, which must be a snapshot of it as it is now, to `span.after`.
    pub fn try_out(&self, span: Span) -> Result<Trial<'_>> {
        self.objects.put_duty(&self.root, DUTY, Some(&(span.before.0, span.after.0)))?;
        let trial = Trial(self);
        self.restore(span).map(|_| trial)
    }

    /// Ends any trial that is on record, such as one that a killed process left. A file that was edited
    /// meanwhile is set aside under a new name, and those names are returned. The caller must hold the folder's lease.
    pub(crate) fn end_trial(&self) -> Result<Vec<PathBuf>> {
        let Some((own, tried)) = self.objects.get_duty(&self.root, DUTY)? else { return Ok(vec![]) };
        let (view, mut deltas, mut set_aside) =
            (self.view(self.snapshot(Digest(own))?)?, Vec::new(), Vec::new());
        for delta in self.deltas(Span { before: Digest(tried), after: Digest(own) })? {
            let found = view.node(&delta.path)?;
            if found == delta.new || found.iter().chain(&delta.new).any(Node::is_unkept) {
                continue;
            } else if found != delta.old
                && !delta.ignored
                && found.as_ref().is_some_and(|node| !node.is_folder())
            {
                let mut names =
                    (1..).map(|number| delta.path.with_added_extension(format!("ddc-kept{number}")));
                let path =
                    names.find(|name| self.root.join(name).symlink_metadata().is_err()).unwrap_or_default();
                set_aside.push(path.clone());
                deltas.push(FileChange { path, old: None, new: found.clone(), ..delta.clone() });
            }
            deltas.push(FileChange { old: found, ..delta });
        }
        self.apply(&deltas)?;
        self.objects.put_duty(&self.root, DUTY, None::<&()>).map(|()| set_aside)
    }

    /// Undoes the changes to the project's files since a snapshot, for the paths that are chosen, and returns them.
    pub fn undo_since(
        &self,
        snapshot: Digest,
        is_chosen: impl Fn(&FileChange) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let mut deltas = self.deltas(Span { before: self.snapshot(snapshot)?, after: snapshot })?;
        deltas.retain(|delta| !delta.ignored && !delta.involves_unkept() && is_chosen(delta));
        self.apply(&deltas)?;
        let is_file = |delta: &FileChange| !delta.old.iter().chain(&delta.new).all(Node::is_folder);
        Ok(deltas.into_iter().filter(is_file).map(|delta| delta.path).collect())
    }
}

impl Trial<'_> {
    pub fn end(self) -> Result<Vec<PathBuf>> {
        self.0.end_trial()
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        // If this fails the trial stays on record, and the next recovery reports why.
        let _ = self.0.end_trial();
    }
}
