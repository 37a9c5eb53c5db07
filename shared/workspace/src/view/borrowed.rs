//! What a view has of its source that no snapshot keeps: installed packages, build caches and large ignored data.
//!
//! Snapshots of the view show each of these as the source had it. What a child did to one is read from the disk.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_process::{Overlay, Relocation, remove_tree};
use serde::{Deserialize, Serialize};

use super::changes::{is_whiteout, names_in};
use super::mirror::Mirror;
use super::pool::{Slot, replace_link};
use super::{View, Window};
use crate::rules;
use crate::scan::{Grafts, IGNORED_ENTRIES};
use crate::tree::{Entry, Node};

/// Entries and bytes. A mount point cannot be removed, as build scripts do with their output, so such data is copied
/// while that is cheap.
const LARGEST_WORTH_COPYING: (usize, u64) = (IGNORED_ENTRIES.1, 256 << 20);
const LARGEST_COPIED: (usize, u64) = (200_000, 2 << 30);
const FEW_PACKAGES: (usize, u64) = (IGNORED_ENTRIES.0, 16 << 20);

#[derive(Clone, Serialize, Deserialize)]
pub struct Borrowed {
    pub path: PathBuf,
    entry: Entry,
    pub kind: Kind,
    /// The topmost first. There is more than one where the source is a view with an overlay of its own.
    pub sources: Vec<PathBuf>,
    /// `None` until it is lent, and again when it must be lent afresh.
    pub means: Option<Means>,
    pub lent_at: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    BuildCache,
    Packages,
    Data,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Means {
    Overlay,
    Copy,
    /// It can only be read.
    Link,
    /// The view builds its own, and keeps that for its next use.
    Own,
}

impl Kind {
    /// `None` for a cache that is made again in no time.
    pub fn of(path: &Path) -> Option<Self> {
        match () {
            () if !rules::is_tool_folder(path) => Some(Self::Data),
            () if !rules::has_cache_name(path) => Some(Self::Packages),
            () => ["target", ".gradle", ".tox", ".nox", ".mypy_cache"]
                .iter()
                .any(|name| path.ends_with(name))
                .then_some(Self::BuildCache),
        }
    }
}

impl Borrowed {
    /// Packages that were installed in the view, in a folder that the source lacks.
    pub fn own_packages(path: PathBuf) -> Self {
        let entry = Entry { name: vec![], ignored: true, node: Node::Unkept { size: 0, stamp: 0 } };
        Self { path, entry, kind: Kind::Packages, sources: vec![], means: Some(Means::Copy), lent_at: 0 }
    }

    fn choose_means(&self, is_mounted: bool) -> Means {
        let Some(source) = self.sources.last().filter(|source| !source.is_symlink()) else {
            return Means::Copy;
        };
        let may_mount = is_mounted && source.is_dir();
        match self.kind {
            _ if self.sources.len() > 1 => Means::Overlay,
            Kind::BuildCache if may_mount => Means::Overlay,
            Kind::BuildCache => Means::Own,
            Kind::Packages if may_mount && exceeds(source, FEW_PACKAGES) => Means::Overlay,
            Kind::Data if may_mount && exceeds(source, LARGEST_WORTH_COPYING) => Means::Overlay,
            Kind::Data if exceeds(source, LARGEST_COPIED) => Means::Link,
            Kind::Packages | Kind::Data => Means::Copy,
        }
    }
}

pub fn grafts(borrowed: &[Borrowed]) -> Grafts {
    let mut grafts = Grafts::new();
    for Borrowed { path, entry, .. } in borrowed {
        grafts.entry(path.parent().unwrap_or(path).to_owned()).or_default().push(entry.clone());
    }
    grafts
}

impl View {
    /// Lists what this snapshot of the source has to borrow, and its repositories. Returns whether any of that is new.
    pub(super) fn list_borrowed(&mut self, snapshot: Digest, parent: Option<&Self>) -> Result<bool> {
        let (workspace, source) = (&self.workspace, &self.record.source);
        let (mut listed, mut repositories) = (Vec::new(), Vec::new());
        let is_borrowed =
            |path: &Path, entry: &Entry| entry.node.is_unkept() && Kind::of(&source.join(path)).is_some();
        workspace.walk(snapshot, &mut |path, entry| {
            if path.to_str().is_none() {
                return Ok(false);
            } else if entry.name == b".git" {
                repositories.extend(path.parent().map(Path::to_owned));
                return Ok(false);
            }
            let mut is_whole = is_borrowed(&path, entry);
            if let (true, Node::Folder { id, .. }) = (entry.ignored, &entry.node) {
                workspace.walk_below(&path, *id, &mut |inner, entry| {
                    is_whole |= entry.node.is_unkept() && !rules::is_tool_folder(&source.join(inner));
                    Ok(!is_whole)
                })?;
            }
            let inherited = parent.and_then(|parent| Some((parent, parent.borrowed_at(&path)?)));
            let kind = inherited
                .map(|(_, it)| it.kind)
                .or_else(|| is_whole.then(|| Kind::of(&source.join(&path)))?);
            let sources = match inherited {
                Some((parent, it)) if parent.means_of(it) == Some(Means::Overlay) => {
                    [vec![Overlay::upper(&parent.slot.layer(&path))], it.sources.clone()].concat()
                }
                _ => vec![source.join(&path)],
            };
            listed.extend(kind.map(|kind| Borrowed {
                path,
                entry: entry.clone(),
                kind,
                sources,
                means: None,
                lent_at: 0,
            }));
            Ok(kind.is_none())
        })?;
        for new in &mut listed {
            if let Some(old) = self.borrowed_at(&new.path).filter(|old| old.sources == new.sources) {
                (new.means, new.lent_at) = (old.means.filter(|_| old.entry == new.entry), old.lent_at);
            }
        }
        let is_news =
            listed.len() != self.record.borrowed.len() || listed.iter().any(|it| it.means.is_none());
        if repositories != self.record.repositories {
            (self.record.repositories, self.record.source_git_seen) = (repositories, 0);
        }
        (self.workspace.grafts, self.record.borrowed) = (grafts(&listed), listed);
        Ok(is_news)
    }

    pub(super) fn borrowed_at(&self, path: &Path) -> Option<&Borrowed> {
        self.record.borrowed.iter().find(|borrowed| borrowed.path == path)
    }

    /// Whether this path is borrowed, or lies in a folder that is.
    pub fn is_borrowed(&self, path: &Path) -> bool {
        let is_grafted = |path: &Path| {
            let grafts = path.parent().and_then(|folder| self.workspace.grafts.get(folder));
            grafts.is_some_and(|grafts| grafts.iter().any(|graft| Some(graft.name()) == path.file_name()))
        };
        !self.record.borrowed.is_empty() && path.ancestors().any(is_grafted)
    }

    /// Makes all that waits to be lent as the source has it.
    pub(super) fn lend(&mut self, is_mounted: bool, relocation: Relocation) -> Result<()> {
        if is_mounted != self.record.is_mounted {
            let is_mounted_work = |path: &String| {
                self.overlays().iter().any(|it| self.record.original.join(path).starts_with(&it.at))
            };
            if let Some(path) = self.record.worked_on.iter().find(|path| is_mounted_work(path)) {
                return Err(Error::input(format!(
                    "the work on {path} is in an overlay, and none can be mounted now"
                ))
                .hint("carry on with the confinement that it began with"));
            }
            self.needs_install.set(self.record.has_installed);
            self.record.set_up = None;
            self.take_back(|it| it.kind != Kind::Data || it.means != Some(Means::Copy));
        }
        if relocation != self.record.relocation {
            self.record
                .borrowed
                .iter_mut()
                .filter(|it| it.means.is_none())
                .for_each(|borrowed| borrowed.lent_at = 0);
        }
        (self.record.is_mounted, self.record.relocation) = (is_mounted, relocation);
        let mut lent = Vec::new();
        for (position, borrowed) in self.record.borrowed.iter().enumerate() {
            let Some(place) = self.place(&borrowed.path) else { continue };
            if borrowed.means.is_none() {
                let means = borrowed.choose_means(is_mounted);
                self.put_in_place(borrowed, means, &place)
                    .with_context(|| format!("cannot bring {} into a view", borrowed.path.display()))?;
                lent.push((position, means));
            } else if self.means_of(borrowed) == Some(Means::Overlay)
                && !place.symlink_metadata().is_ok_and(|it| it.is_dir())
            {
                remove_tree(&place)
                    .and_then(|()| fs::create_dir_all(&place))
                    .context("cannot create a mount point")?;
            }
        }
        let lent_at = if lent.is_empty() { 0 } else { self.slot.mark_time()? };
        for (position, means) in lent {
            let borrowed = &mut self.record.borrowed[position];
            (borrowed.means, borrowed.lent_at) = (Some(means), lent_at);
            if means == Means::Link {
                let path = borrowed.path.clone();
                self.open_window(&path);
            }
        }
        self.save()
    }

    fn put_in_place(&self, borrowed: &Borrowed, means: Means, place: &Path) -> std::io::Result<()> {
        let layer = self.slot.layer(&borrowed.path);
        remove_tree(&layer)?;
        place.parent().map(fs::create_dir_all).transpose()?;
        match means {
            Means::Own if holds_packages(place) => remove_tree(place),
            Means::Own => Ok(()),
            Means::Link => replace_link(&Slot::source_link(self.slot.path()).join(&borrowed.path), place),
            Means::Overlay => remove_tree(place)
                .and_then(|()| fs::create_dir(place))
                .and_then(|()| fs::create_dir_all(Overlay::upper(&layer))),
            Means::Copy => {
                let mirror = Mirror {
                    relocation: &self.record.relocation,
                    complete_at: borrowed.lent_at,
                    is_left_out: &|_| false,
                };
                mirror.copy(&self.record.source.join(&borrowed.path), place)
            }
        }
    }

    /// Returns the path by which a link in the view reaches this one of the source.
    pub(super) fn open_window(&mut self, path: &Path) -> PathBuf {
        let window = Window {
            slot: self.slot.path().to_owned(),
            source: self.record.source.clone(),
            path: path.to_owned(),
        };
        if !self.record.windows.contains(&window) {
            self.record.windows.push(window);
        }
        Slot::source_link(self.slot.path()).join(path)
    }

    /// Has what is chosen lent afresh, which forgets what children did to it.
    pub(super) fn take_back(&mut self, is_chosen: impl Fn(&Borrowed) -> bool) {
        self.record.borrowed.iter_mut().filter(|it| is_chosen(it)).for_each(|borrowed| borrowed.means = None);
    }

    /// An overlay that has been [given up](Self::unmount_emptied) is a plain folder.
    pub(super) fn means_of(&self, borrowed: &Borrowed) -> Option<Means> {
        borrowed.means.map(|means| {
            if means == Means::Overlay && !self.slot.layer(&borrowed.path).exists() {
                Means::Copy
            } else {
                means
            }
        })
    }

    /// A command such as `cargo clean` empties a folder, and then fails to remove the mount point. This makes each
    /// overlay that is empty a plain folder, and returns whether there was one.
    pub(crate) fn unmount_emptied(&self) -> bool {
        let is_emptied = |overlay: &Overlay| {
            let upper = Overlay::upper(&overlay.layer);
            let is_removed =
                |name| upper.join(name).symlink_metadata().is_ok_and(|found| is_whiteout(&found));
            overlay.lower.iter().chain([&upper]).flat_map(|folder| names_in(folder)).all(is_removed)
        };
        self.overlays()
            .iter()
            .filter(|overlay| is_emptied(overlay) && remove_tree(&overlay.layer).is_ok())
            .count()
            > 0
    }

    pub(super) fn overlays(&self) -> Vec<Overlay> {
        let overlay = |it: &Borrowed| Overlay {
            at: self.record.original.join(&it.path),
            lower: it.sources.clone(),
            layer: self.slot.layer(&it.path),
        };
        self.record
            .borrowed
            .iter()
            .filter(|it| self.means_of(it) == Some(Means::Overlay))
            .map(overlay)
            .collect()
    }

    /// Whoever opens the view from outside has no mounts, and would find these folders empty. Confining it undoes this.
    pub fn show_overlays_as_links(&self) {
        for borrowed in self
            .record
            .borrowed
            .iter()
            .filter(|it| self.means_of(it) == Some(Means::Overlay) && it.kind != Kind::BuildCache)
        {
            let Some(place) = self.place(&borrowed.path) else { continue };
            let _ =
                fs::remove_dir(&place).and_then(|()| symlink(self.record.source.join(&borrowed.path), place));
        }
    }
}

/// A build cache with environments in it, which a hand could edit like any others.
pub fn holds_packages(cache: &Path) -> bool {
    [".tox", ".nox"].iter().any(|name| cache.ends_with(name))
}

fn exceeds(path: &Path, (most_entries, most_bytes): (usize, u64)) -> bool {
    let (mut pending, mut entries, mut bytes) = (vec![path.to_owned()], 0, 0);
    while let Some(path) = pending.pop().filter(|_| entries <= most_entries && bytes <= most_bytes) {
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => {
                let before = pending.len();
                pending.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()));
                entries += pending.len() - before;
            }
            found => bytes += found.map_or(0, |found| found.len()),
        }
    }
    entries > most_entries || bytes > most_bytes
}
