//! Trying the workspace with some of its changes taken back.
//!
//! A trial happens in place, because a copy would lack the ignored files that a build needs and would
//! not be where installed packages point. Both states are saved before a file is touched, so whoever
//! next holds the workspace can end a trial whose process was killed.

use std::os::unix::ffi::OsStrExt;

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::tree::Node;
use crate::{FileChange, Span, Workspace};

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
        self.objects.put_trial(self.root.as_os_str().as_bytes(), Some((span.before.0, span.after.0)))?;
        let trial = Trial(self);
        self.restore(span).map(|_| trial)
    }

    /// Ends a trial that a killed process left. A file that somebody has edited since is left alone.
    /// The caller must hold the folder's lease.
    pub fn recover(&self) -> Result<()> {
        self.end_trial(false)
    }

    fn end_trial(&self, overwrite: bool) -> Result<()> {
        let root = self.root.as_os_str().as_bytes();
        let Some((own, tried)) = self.objects.get_trial(root)? else { return Ok(()) };
        let found = self.snapshot(Digest(own))?;
        let (view, mut deltas) = (self.view(found)?, Vec::new());
        for delta in self.deltas(Span { before: Digest(tried), after: Digest(own) })? {
            let old = view.node(&delta.path)?;
            let is_as_left = old == delta.old || old.as_ref().is_none_or(Node::is_folder);
            let delta = FileChange { old, ..delta };
            if (overwrite || is_as_left) && delta.old != delta.new && !delta.involves_unkept() {
                deltas.push(delta);
            }
        }
        self.apply(&deltas)?;
        self.objects.put_trial(root, None)
    }
}

impl Trial<'_> {
    pub fn end(self) -> Result<()> {
        self.0.end_trial(true)
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        // If this fails the trial stays on record, and the next recovery reports why.
        let _ = self.0.end_trial(true);
    }
}
