//! The earlier names of this crate's items, for the callers that still use them.

use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_core::evidence::{CheckResult, Digest};
use ddc_core::goal::GitHead;

use crate::change::{ChangeSet, FileChange, Reversal, Span};
use crate::checks::diagnosis::CheckDiagnosis;
use crate::checks::runner::CheckRunner;
use crate::git::commit::{CommitRequest, CommitTarget, PreparedCommit};
use crate::git::repository::Repository;
use crate::leaks::UserSecrets;
use crate::snapshots::files::SnapshotFiles;
use crate::snapshots::object_set::ObjectSet;
use crate::snapshots::patch::FilePatch;
use crate::snapshots::prune::SnapshotPruner;
use crate::view::View;
use crate::view::export::ViewChanges;
use crate::view::git_work::GitWork;
use crate::workspace::Workspace;

pub use crate::change::ChangeSet as Comparison;
pub use crate::env_files::register_secrets_in as learn_secrets_in;
pub use crate::git::commit::{
    CommitRequest as Contribution, CommitTarget as Onto, PreparedCommit as Prepared,
};
pub use crate::snapshots::files::SnapshotFiles as Files;
pub use crate::snapshots::object_set::ObjectSet as Reach;
pub use crate::snapshots::patch::FilePatch as Patch;
pub use crate::snapshots::prune::SnapshotPruner as Sweeper;
pub use crate::working_tree::merge::MergePlan as Merge;

impl Workspace {
    pub fn compare(&self, span: Span) -> Result<ChangeSet> {
        self.snapshots().compare(span)
    }

    pub fn compare_work(&self, turns: &[Span]) -> Result<ChangeSet> {
        self.snapshots().compare_work(turns)
    }

    pub fn deltas(&self, span: Span) -> Result<Vec<FileChange>> {
        self.snapshots().deltas(span)
    }

    pub fn rebase(&self, turn: Span, now: Digest) -> Result<Span> {
        self.snapshots().rebase(turn, now)
    }

    pub fn files(&self, snapshot: Digest) -> Result<SnapshotFiles<'_>> {
        self.snapshots().files(snapshot)
    }

    pub fn texts(&self, change: &FileChange) -> Result<[Option<String>; 2]> {
        self.snapshots().texts(change)
    }

    pub fn patch(&self, change: &FileChange) -> Result<FilePatch> {
        self.snapshots().patch(change)
    }

    pub fn exact_patch(&self, change: &FileChange) -> Result<Vec<u8>> {
        self.snapshots().exact_patch(change)
    }

    pub fn ignored_work(&self, work: &ChangeSet, now: Digest) -> Result<(Vec<FileChange>, Vec<FileChange>)> {
        self.snapshots().ignored_work(work, now)
    }

    pub fn replaces_more_than(&self, snapshots: &[Digest], changes: &[FileChange]) -> Result<bool> {
        self.snapshots().overwrites_unsaved(snapshots, changes)
    }

    pub fn edited(&self, snapshot: Digest, changes: Vec<FileChange>) -> Result<Digest> {
        self.snapshots().with_changes(snapshot, changes)
    }

    pub fn reversed<'a>(
        &self,
        now: Digest,
        reversals: impl IntoIterator<Item = &'a Reversal>,
    ) -> Result<Digest> {
        self.snapshots().with_reversals(now, reversals)
    }

    pub fn without_ignored(&self, snapshot: Digest) -> Result<(Digest, Vec<PathBuf>)> {
        self.snapshots().without_ignored(snapshot)
    }

    pub fn learn_secrets_of(&self, snapshot: Digest) -> Result<()> {
        self.snapshots().register_secrets_of(snapshot)
    }

    pub fn keep_private(&self, bytes: Vec<u8>) -> Result<Digest> {
        self.snapshots().save_private(bytes)
    }

    pub fn read_private(&self, id: Digest) -> Result<Vec<u8>> {
        self.snapshots().read_private(id)
    }

    pub fn keep_changes(&self, changes: &[FileChange]) -> Result<Digest> {
        self.snapshots().save_changes(changes)
    }

    pub fn read_changes(&self, id: Digest) -> Result<Vec<FileChange>> {
        self.snapshots().read_changes(id)
    }

    pub fn pack(
        &self,
        snapshots: &[Digest],
        private: &[Digest],
        sent: &mut ObjectSet,
        to: &mut impl Write,
    ) -> Result<bool> {
        self.snapshots().pack(snapshots, private, sent, to)
    }

    pub fn unpack(&self, pack: impl BufRead) -> Result<()> {
        self.snapshots().unpack(pack)
    }

    pub fn inspect(&self, snapshots: &[Digest], private: &[Digest]) -> Result<ObjectSet> {
        self.snapshots().verify(snapshots, private)
    }

    pub fn text_bytes(&self, snapshot: Digest, below: &Path) -> Result<u64> {
        self.snapshots().files(snapshot)?.text_bytes(below)
    }

    pub fn bring_to(&self, snapshot: Digest) -> Result<Vec<PathBuf>> {
        self.check_out(snapshot)
    }

    pub fn git_operation(&self) -> Option<&'static str> {
        self.repository().operation_in_progress()
    }

    pub async fn head(&self) -> Option<GitHead> {
        self.repository().head().await
    }

    pub async fn start_repository(&self) -> Result<()> {
        self.repository().init().await
    }

    pub async fn find_commit(&self, branch: &str, line: &str) -> Option<String> {
        self.repository().find_commit(branch, line).await
    }

    pub async fn tip_of_idle_branch(&self, name: &str) -> Option<String> {
        self.repository().tip_of_idle_branch(name).await
    }

    pub async fn has_commits(root: &Path) -> bool {
        Repository::at(root).has_commits().await
    }

    pub async fn has_uncommitted_work(root: &Path) -> bool {
        Repository::at(root).has_uncommitted_work().await
    }

    pub async fn can_commit(root: &Path) -> Result<()> {
        Repository::at(root).ensure_can_commit().await
    }

    pub async fn prepare_commit(
        &self,
        work: &CommitRequest<'_>,
        target: CommitTarget<'_>,
    ) -> Result<PreparedCommit<'_>> {
        PreparedCommit::new(self.repository(), self.snapshots(), work, target).await
    }

    pub async fn work_since(&self, revision: &str) -> Result<(Span, ChangeSet)> {
        crate::branch::work_since(self, revision).await
    }
}

impl View {
    pub fn changes(&self, span: Span, source: &Workspace) -> Result<ViewChanges> {
        self.export().changes(span, source)
    }

    pub fn left_by_checks(&self, span: Span) -> Result<Vec<FileChange>> {
        self.export().written_by_checks(span)
    }

    pub fn copy_new_packages(&self, now: Digest, source: &Workspace) -> Result<()> {
        self.export().copy_new_packages(now, source)
    }

    pub fn is_git_behind(&self) -> bool {
        self.repositories().is_behind_source()
    }

    pub fn has_refs_of_its_own(&self) -> bool {
        self.repositories().has_new_refs()
    }

    pub async fn git_work(&self, original: &Workspace, secrets: &UserSecrets<'_>) -> Result<GitWork> {
        self.repositories().fetch_work(original, secrets).await
    }

    pub fn absorb(&self, other: &Self, span: Span) -> Result<Vec<PathBuf>> {
        self.merge_from(other, span)
    }

    pub fn bring(&self, now: Digest, other: Digest) -> Result<()> {
        self.switch_files(now, other)
    }

    pub fn takes_back_setup(&self, delta: &FileChange) -> bool {
        self.undoes_setup(delta)
    }

    pub fn confine_after_others(&mut self) -> Result<()> {
        self.restore_overlays()
    }

    pub async fn set_up(&mut self, runner: &CheckRunner<'_>, earlier: Digest) -> Result<Option<Digest>> {
        self.packages(runner).run_setup(earlier).await
    }

    pub async fn vet_packages(&mut self, runner: &CheckRunner<'_>, turn: Span) -> Result<Vec<String>> {
        self.packages(runner).verify(turn).await
    }

    pub async fn install_for(&mut self, runner: &CheckRunner<'_>, work: Span) -> Result<()> {
        self.packages(runner).install_for(work).await
    }
}

impl CheckRunner<'_> {
    pub fn defect(&self, view: &View, result: &CheckResult) -> Option<String> {
        CheckDiagnosis::new(self, view).defect(result)
    }

    pub async fn opening_defect(
        &self,
        view: &View,
        start: Digest,
        results: &[CheckResult],
    ) -> Result<Option<String>> {
        CheckDiagnosis::new(self, view).opening_defect(start, results).await
    }

    pub async fn unmet_need(
        &self,
        view: &View,
        earlier: Digest,
        results: &[CheckResult],
    ) -> Result<Option<String>> {
        CheckDiagnosis::new(self, view).missing_variables(earlier, results).await
    }
}

impl SnapshotPruner {
    pub fn sweep(self, is_dry_run: bool) -> Result<u64> {
        self.prune(is_dry_run)
    }
}

impl FileChange {
    pub fn involves_unkept(&self) -> bool {
        self.involves_unstored()
    }

    pub fn is_written_by_hand(&self) -> bool {
        self.is_hand_written()
    }
}
