//! Making a view like a snapshot of its source, by writing only what differs.

use std::fs::File;
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_process::remove_tree;
use rayon::prelude::*;

use super::borrowed::{Kind, holds_packages};
use super::pool::{Slot, replace_link};
use super::{Record, View};
use crate::objects::lock;
use crate::restore::OWNER;
use crate::tree::Node;
use crate::{FileChange, Span, Workspace, rules};

impl View {
    /// Nothing of its last use is left but the build caches that it made for itself.
    pub(super) fn fill(&mut self, original: &Path, parent: Option<&Self>, snapshot: Digest) -> Result<()> {
        let (former, source) = (std::mem::take(&mut self.record), parent.map_or(original, Self::root));
        let cleared =
            self.slot.clear().and_then(|()| replace_link(source, &Slot::source_link(self.slot.path())));
        cleared.context("cannot clear a view")?;
        self.record = Record {
            original: original.to_owned(),
            source: source.to_owned(),
            base: Some(snapshot),
            borrowed: former.borrowed,
            relocation: former.relocation,
            is_mounted: former.is_mounted,
            windows: parent.map(|parent| parent.record.windows.clone()).unwrap_or_default(),
            ..Record::default()
        };
        self.workspace.become_view(self.root().to_owned(), &self.record);
        self.take_back(|_| true);
        self.list_borrowed(snapshot, parent)?;
        let now = self.workspace.snapshot(snapshot)?;
        self.workspace.remove_bytecode();
        lock(&self.workspace.sockets).iter().for_each(|socket| _ = std::fs::remove_file(self.folder(socket)));
        let is_build_cache = |path: &Path| {
            Kind::of(&self.root().join(path)) == Some(Kind::BuildCache) && !holds_packages(path)
        };
        let mut deltas = self.workspace.deltas(Span { before: now, after: snapshot })?;
        let has_own_caches = self
            .record
            .borrowed
            .iter()
            .map(|it| &it.path)
            .chain(deltas.iter().map(|it| &it.path))
            .any(|path| rules::has_cache_name(path) && is_build_cache(path));
        deltas.retain(|delta| !(delta.is_tool_folder() && is_build_cache(&delta.path)));
        self.write_differences(deltas, snapshot)?;
        let mut files = Vec::new();
        self.workspace.walk(snapshot, &mut |path, entry| {
            let is_copied = !entry.ignored || !self.is_borrowed(&path);
            files.extend(entry.node.content().filter(|_| is_copied).map(|_| (path, entry.ignored)));
            Ok(is_copied)
        })?;
        self.copy_times(files, has_own_caches);
        self.copy_repositories()
    }

    /// A project's database may listen in the project's own folder. A hard link to its socket reaches it too.
    pub(super) fn share_sockets(&self, source: &Workspace) {
        for (socket, place) in
            lock(&source.sockets).iter().filter_map(|socket| Some((socket, self.place(socket)?)))
        {
            let _ = std::fs::hard_link(source.root.join(socket), place);
        }
    }

    /// Takes in what has changed in the original, and keeps what `--setup` made. `now` is the view's snapshot, and so is the result.
    pub fn catch_up(&mut self, snapshot: Digest, mut now: Digest) -> Result<Digest> {
        let moved =
            self.workspace.deltas(Span { before: self.record.base.unwrap_or(now), after: snapshot })?;
        self.record.base = Some(snapshot);
        let may_borrow = |delta: &FileChange| delta.ignored || delta.involves_unkept();
        if moved.iter().any(may_borrow) && self.list_borrowed(snapshot, None)? {
            self.confine_again()?;
            now = self.workspace.snapshot(now)?;
        }
        let mut deltas = self.workspace.deltas(Span { before: now, after: snapshot })?;
        deltas.retain(|delta| !delta.is_tool_folder() && !self.takes_back_setup(delta));
        let written = self.write_differences(deltas, snapshot)?;
        let is_git_behind = self.is_git_behind();
        if is_git_behind {
            self.copy_repositories()?;
        }
        if is_git_behind || self.record.borrowed.iter().any(|borrowed| borrowed.means.is_none()) {
            self.confine_again()?;
        }
        if written.is_empty() {
            return Ok(now);
        }
        self.copy_times(written.into_iter().map(|change| (change.path, change.ignored)).collect(), true);
        self.workspace.snapshot(now)
    }

    /// Whether a difference from the view to its original is only that the original has not had `--setup`.
    pub fn takes_back_setup(&self, delta: &FileChange) -> bool {
        let mut made = self.record.set_up.iter().flatten();
        made.any(|made| made.path == delta.path && (made.old == delta.new || made.is_folder()))
    }

    /// Takes the files from `now`, which is the view's snapshot, to another.
    pub fn bring(&self, now: Digest, other: Digest) -> Result<()> {
        let mut deltas = self.workspace.deltas(Span { before: now, after: other })?;
        deltas.retain(|delta| !delta.involves_unkept() && !self.is_borrowed(&delta.path));
        self.workspace.write(&deltas).map(drop)
    }

    /// Returns what was written, less the folders that only had something else written in them.
    fn write_differences(&self, mut deltas: Vec<FileChange>, target: Digest) -> Result<Vec<FileChange>> {
        let is_same_folder = |it: &FileChange| {
            Node::folder_mode(&it.old).is_some_and(|mode| mode & OWNER == OWNER)
                && Node::folder_mode(&it.old) == Node::folder_mode(&it.new)
        };
        deltas.retain(|delta| !self.is_borrowed(&delta.path) && !is_same_folder(delta));
        let mut changes = Vec::new();
        for delta in deltas
            .into_iter()
            .filter(|delta| !(delta.new.as_ref().is_some_and(Node::is_unkept) && delta.old.is_none()))
        {
            if !delta.involves_unkept() {
                changes.push(delta);
                continue;
            }
            remove_tree(&self.root().join(&delta.path))
                .with_context(|| format!("cannot clear {} from a view", delta.path.display()))?;
            changes.push(FileChange { old: None, ..delta.clone() });
            // No snapshot has looked into what was there, so the comparison did not go into this folder either.
            if let Some(Node::Folder { id, .. }) = self.workspace.files(target)?.node(&delta.path)? {
                self.workspace.walk_below(&delta.path, id, &mut |path, entry| {
                    let is_wanted = !self.is_borrowed(&path);
                    changes.extend(
                        is_wanted
                            .then(|| FileChange::of(path, None, Some(entry.node.clone()), entry.ignored)),
                    );
                    Ok(is_wanted)
                })?;
            }
        }
        self.workspace.write(&changes).map(|_| changes)
    }

    /// Build tools go by files' times, so with the source's own they find its products as fresh, or as stale, as they are.
    /// Where the view has built something itself, no time of a source file may go back. Each file comes with whether it is ignored.
    fn copy_times(&self, files: Vec<(PathBuf, bool)>, only_forward: bool) {
        let (source, tree) = (&self.record.source, self.root());
        let time = |file: &Path| file.symlink_metadata().ok().filter(|it| it.is_file())?.modified().ok();
        files.into_par_iter().with_min_len(64).for_each(|(path, ignored)| {
            let copy = tree.join(&path);
            if let Some((wanted, present)) = time(&source.join(path)).zip(time(&copy))
                && (wanted > present || wanted < present && (ignored || !only_forward))
            {
                let _ = File::open(copy).and_then(|file| file.set_modified(wanted));
            }
        });
    }
}
