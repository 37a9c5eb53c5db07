//! Looking on the disk for each file that the packets declare or the round changed. The record, the verifier
//! and the judge are all given these same observations.

use std::collections::{HashMap, HashSet};
use std::fs::{File, Metadata};
use std::io::BufReader;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use ddc_core::Result;
use ddc_core::evidence::{ChangeKind, Digest};
use ddc_core::model::Role;
use ddc_core::team::{Artifact, ArtifactReceipt, ReceiptStatus};
use ddc_event::Event;
use ddc_process::Sandbox;
use ddc_workspace::Span;

use crate::progress::ProgressQueries;
use crate::state::RoundState;

pub const LARGEST_ARTIFACT: u64 = 64 << 20;
const MOST_UNDECLARED: usize = 200;

/// Makes a round's receipts, once after the executors and again after a repair.
pub struct ReceiptCollector<'a> {
    state: &'a RoundState<'a>,
    /// Hashes by inode, size and change time, so that a file is read again only if the repair has written to it.
    hashes: HashMap<(u64, u64, i64, i64), Option<Digest>>,
    reported: Vec<ArtifactReceipt>,
}

impl<'a> ReceiptCollector<'a> {
    pub fn new(state: &'a RoundState<'a>) -> Self {
        Self { state, hashes: HashMap::new(), reported: Vec::new() }
    }

    pub fn collect(&mut self) -> Result<Vec<ArtifactReceipt>> {
        let (round, progress) = (self.state.round, self.state.progress());
        let (root, mut receipts, mut seen) = (round.view.root(), Vec::new(), HashSet::new());
        // The latest declaration of a file counts. One from a failed turn counts only if there is no other.
        let failed = progress.turns.iter().filter(|turn| turn.role == Role::Executor && !turn.is_billed());
        for turn in Vec::from_iter(failed.chain(progress.merged_turns())).into_iter().rev() {
            for artifact in turn.packets.iter().flat_map(|packet| &packet.artifacts).rev() {
                let receipt = self.declared(artifact, turn.is_billed());
                receipts.extend(seen.insert(receipt.path.clone()).then_some(receipt));
            }
        }
        receipts.reverse();
        let changes = round
            .view
            .snapshots()
            .compare(Span { before: round.before, after: round.view.workspace().snapshot(round.before)? })?;
        for change in
            changes.summary().into_iter().filter(|change| !seen.contains(&change.path)).take(MOST_UNDECLARED)
        {
            let receipt = match locate(&root.join(&change.path), root, round.view.sandbox()) {
                _ if change.change == ChangeKind::Deleted => {
                    status_only(&change.path, ReceiptStatus::Deleted)
                }
                Some(path) => ArtifactReceipt { path: change.path, ..self.observe(root, &path) },
                None => status_only(&change.path, ReceiptStatus::OutsideWorkspace),
            };
            receipts.push(ArtifactReceipt { declared: false, ..receipt });
        }
        self.report(&receipts);
        Ok(receipts)
    }

    fn report(&mut self, receipts: &[ArtifactReceipt]) {
        for receipt in receipts.iter().filter(|receipt| receipt.declared && !self.reported.contains(receipt))
        {
            match receipt.status {
                ReceiptStatus::OutsideWorkspace | ReceiptStatus::Unverified => {
                    self.state.record(Event::TeamPacketArtifactRefused(receipt.clone()))
                }
                ReceiptStatus::Mismatch => {
                    self.state.record(Event::TeamPacketArtifactMismatch(receipt.clone()))
                }
                _ => {}
            }
        }
        self.reported = receipts.to_vec();
        self.state.record(Event::ArtifactReceipts { receipts: receipts.to_vec() });
    }

    fn declared(&mut self, artifact: &Artifact, is_checked: bool) -> ArtifactReceipt {
        let (round, root) = (self.state.round, self.state.round.view.root());
        let Some(written) = &artifact.path else { return status_only(&artifact.id, ReceiptStatus::IdOnly) };
        let Some(path) = locate(
            &round.view.sandbox().stored(&root.join(round.dir).join(written)),
            root,
            round.view.sandbox(),
        ) else {
            return status_only(written, ReceiptStatus::OutsideWorkspace);
        };
        if !is_checked {
            return status_only(&path.display().to_string(), ReceiptStatus::Unchecked);
        }
        let receipt = ArtifactReceipt {
            declared_sha256: artifact.sha256.clone().filter(|hash| !hash.trim().is_empty()),
            ..self.observe(root, &path)
        };
        match receipt.sha256.zip(receipt.declared_sha256.as_ref()) {
            Some((found, declared)) if !found.to_string().eq_ignore_ascii_case(declared.trim()) => {
                ArtifactReceipt { status: ReceiptStatus::Mismatch, ..receipt }
            }
            _ => receipt,
        }
    }

    /// The file's type is checked before it is opened, so that a named pipe cannot block the round.
    fn observe(&mut self, root: &Path, path: &Path) -> ArtifactReceipt {
        let (file, name) = (root.join(path), path.display().to_string());
        let Ok(metadata) = file.metadata() else { return status_only(&name, ReceiptStatus::Missing) };
        let hash = || Digest::of_stream(BufReader::new(File::open(&file).ok()?)).ok();
        let stamp = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        match is_readable_artifact(&metadata)
            .then(|| *self.hashes.entry(stamp).or_insert_with(hash))
            .flatten()
        {
            Some(hash) => ArtifactReceipt {
                bytes: Some(metadata.len()),
                sha256: Some(hash),
                ..status_only(&name, ReceiptStatus::Exists)
            },
            None => status_only(&name, ReceiptStatus::Unverified),
        }
    }
}

pub fn is_readable_artifact(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.len() <= LARGEST_ARTIFACT
}

/// Resolves links in the part of the path that exists, and returns the path relative to the root. Returns `None` if
/// it leads out of the workspace.
pub fn locate(path: &Path, root: &Path, sandbox: &Sandbox) -> Option<PathBuf> {
    let (mut real, rest) = path
        .ancestors()
        .find_map(|known| Some((known.canonicalize().ok()?, path.strip_prefix(known).ok()?)))?;
    for part in rest.components() {
        if part == Component::ParentDir { _ = real.pop() } else { real.push(part) }
    }
    // Stepping back over a folder that is not there may have led onto a link.
    let real = real.canonicalize().unwrap_or(real);
    real.strip_prefix(root).ok().filter(|_| !sandbox.protects(&real)).map(Path::to_owned)
}

fn status_only(path: &str, status: ReceiptStatus) -> ArtifactReceipt {
    ArtifactReceipt {
        path: path.to_owned(),
        status,
        bytes: None,
        sha256: None,
        declared_sha256: None,
        declared: true,
    }
}
