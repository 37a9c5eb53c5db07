//! Snapshots with some of their changes taken back.

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::tree::{Node, Snapshot};
use crate::{Comparison, FileChange, Workspace, rules};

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
                    Some(self.file_of(text.as_bytes(), mode)?)
                }
                _ => change.old.clone(),
            };
            edits.push(FileChange { new, ..change.clone() });
        }
        self.edited(now, edits)
    }

    /// The worker's ignored files in two lists: those that the snapshot's own rules have ceased to ignore, and those
    /// that a commit would lack. Neither has local settings, nor what only a tool writes.
    pub fn ignored_work(&self, work: &Comparison, now: Digest) -> Result<(Vec<FileChange>, Vec<FileChange>)> {
        let rules: rules::Rules =
            self.objects.get_value(&self.objects.get_value::<Snapshot>(&now.0)?.rules)?;
        let files = self.files(now)?;
        let may_be_needed = |change: &&FileChange| {
            let path = &change.path;
            change.new.is_some()
                && !(change.is_tool_folder()
                    || rules::is_machine_made(path)
                    || crate::is_env_file(path, true)
                    || rules::is_version_control(path))
        };
        let is_wanted =
            |change: &FileChange| !rules.would_ignore(&change.path, |file| files.text(file).ok()?);
        Ok(work.ignored.iter().filter(may_be_needed).cloned().partition(is_wanted))
    }
}
