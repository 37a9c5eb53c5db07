//! Reading the workspace into a tree. A file is read again only when its inode says that it was written.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ignore::gitignore::Gitignore;
use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, Stat};

use crate::objects::{encode, lock};
use crate::rules::{self, RuleSource, is_tool_folder};
use crate::seen::{self, Listing, Seen, SeenFolder, Stamp};
use crate::tree::{Content, Entry, Id, Node};
use crate::{Workspace, env_files};

const LARGEST_FILE: u64 = 256 << 20;
const LARGEST_IGNORED_FILE: u64 = 256 << 10;
/// An ignored folder's small files are kept up to the first number of entries, and its names up to the second.
pub const IGNORED_ENTRIES: (usize, usize) = (256, 20_000);
const DEEPEST: usize = 200;

/// By folder, the entries that are taken as given, whatever is on the disk.
pub type Grafts = HashMap<PathBuf, Vec<Entry>>;

/// What this process has seen of a workspace, and under which rules.
pub struct Memory {
    seen: Seen,
    rules: Option<Id>,
}

#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Everything,
    SmallFiles,
    NamesOnly,
}

/// A folder on the way down, with the rules that apply in it, outermost first.
struct Folder<'a> {
    path: &'a Path,
    matchers: &'a [&'a Gitignore],
    /// Under an ignored folder, only what git tracks is part of the project.
    ignored: bool,
    keep_ignored: Option<Keep>,
}

pub struct Scan<'a> {
    workspace: &'a Workspace,
    rules: &'a RuleSource<'a>,
    seen: &'a Seen,
    /// The listings in `seen` were made under the same rules.
    has_listings: bool,
    news: Mutex<Seen>,
    env_files: Mutex<BTreeSet<Vec<u8>>>,
    started: Duration,
}

/// A name in a folder, and what was found there. There is no entry for what is not kept at all.
struct Found {
    name: OsString,
    stat: Stat,
    entry: Option<Entry>,
}

impl Scan<'_> {
    /// The tree, and the paths of the env files in it. The rules have no id while they are being learnt.
    pub fn run(
        workspace: &Workspace,
        rules: &RuleSource<'_>,
        known_rules: Option<Id>,
    ) -> Result<(Id, BTreeSet<Vec<u8>>)> {
        let remembered = lock(&workspace.memory).take();
        let Memory { mut seen, rules: former_rules } =
            remembered.map_or_else(|| seen::load(workspace).map(|seen| Memory { seen, rules: None }), Ok)?;
        let scan = Scan {
            workspace,
            rules,
            seen: &seen,
            has_listings: known_rules.is_some() && known_rules == former_rules,
            news: Mutex::default(),
            env_files: Mutex::default(),
            started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
        };
        let failed = || format!("cannot read {}", workspace.root.display());
        let top =
            Folder { path: Path::new(""), matchers: &[&rules.base], ignored: false, keep_ignored: None };
        let stamp = Stamp::of(&rustix::fs::stat(&workspace.root).with_context(failed)?);
        let id = scan.folder(top, stamp)?.ok_or_else(|| ddc_core::Error::system(failed()))?;

        let (has_listings, news) = (scan.has_listings, std::mem::take(&mut *lock(&scan.news)));
        let env_files = std::mem::take(&mut *lock(&scan.env_files));
        let is_news = |(folder, found): &(&PathBuf, &SeenFolder)| {
            seen.get(*folder).is_none_or(|known| (known.id, &known.files) != (found.id, &found.files))
        };
        let row = |(folder, found): (&PathBuf, _)| {
            [
                workspace.root.as_os_str().as_bytes().into(),
                folder.as_os_str().as_bytes().into(),
                encode(found),
            ]
        };
        workspace.objects.put_seen(news.iter().filter(is_news).map(row));
        workspace.objects.flush_lazily()?;
        seen.values_mut().filter(|_| !has_listings).for_each(|folder| folder.listing = None);
        seen.extend(news);
        *lock(&workspace.memory) = Some(Memory { seen, rules: known_rules });
        Ok((id, env_files))
    }

    /// `None` if it cannot be read.
    fn folder(&self, folder: Folder<'_>, stamp: Stamp) -> Result<Option<Id>> {
        let own_rules = (!folder.ignored).then(|| self.rules.of_folder(folder.path)).flatten();
        let matchers: Vec<&Gitignore> = folder.matchers.iter().copied().chain(&own_rules).collect();
        let folder = Folder { matchers: &matchers, ..folder };
        let (seen, full) = (self.seen.get(folder.path), self.workspace.root.join(folder.path));
        let grafts = self.workspace.grafts.get(folder.path).map_or(&[][..], Vec::as_slice);
        let listing = seen
            .and_then(|seen| seen.listing.as_ref())
            .filter(|_| self.has_listings && !folder.ignored && grafts.is_empty());
        if let Some((seen, listing)) = seen.zip(listing).filter(|(_, listing)| listing.holds(&full, stamp)) {
            return self.unchanged_folder(&folder, seen, listing);
        }
        let opened = seen::open_folder(&full)
            .map_err(io::Error::from)
            .and_then(|handle| Ok((handle, fs::read_dir(&full)?.collect::<io::Result<Vec<_>>>()?)));
        let Some((handle, mut names)) = readable(opened, &full)? else { return Ok(None) };
        names.retain(|entry| grafts.iter().all(|graft| graft.name() != entry.file_name()));
        // Where no file is likely to be read and no folder entered, sharing the work out costs more than it saves.
        let is_light =
            seen.is_some() && !names.iter().any(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        let found = names
            .par_iter()
            .with_min_len(if is_light { 256 } else { 1 })
            .map(|entry| self.look_at(&folder, &handle, entry.file_name(), seen));
        let found = Vec::from_iter(found.collect::<Result<Vec<_>>>()?.into_iter().flatten());

        let settled =
            |found: &Found| Some(Stamp::of(&found.stat)).filter(|stamp| stamp.is_settled(self.started));
        let mut files = Vec::from_iter(
            found.iter().filter_map(|it| Some((settled(it)?, it.entry.as_ref()?.node.content()?.id))),
        );
        files.sort_unstable();
        let (folders, others): (Vec<_>, Vec<_>) =
            found.iter().partition(|it| FileType::from_raw_mode(it.stat.st_mode).is_dir());
        // Each scan must come upon the env files, to name them.
        let is_env_file = |it: &Found| env_files::leads_to_secrets(&folder.path.join(&it.name), true);
        let stamps = others.iter().map(|it| {
            Some((CString::new(it.name.as_bytes()).ok()?, settled(it).filter(|_| !is_env_file(it))?))
        });
        let listing = stamps
            .collect::<Option<_>>()
            .filter(|_| stamp.is_settled(self.started) && !folder.ignored && grafts.is_empty());
        let listing = listing.map(|files| Listing {
            stamp,
            files,
            folders: folders.iter().map(|it| (it.name.clone(), it.entry.clone())).collect(),
        });
        let entries = found.into_iter().filter_map(|it| it.entry).chain(grafts.iter().cloned());
        self.keep_folder(folder.path, entries.collect(), files, listing).map(Some)
    }

    /// Its names and its files are as they were, so only the folders in it are looked at.
    fn unchanged_folder(
        &self,
        folder: &Folder<'_>,
        seen: &SeenFolder,
        listing: &Listing,
    ) -> Result<Option<Id>> {
        if listing.folders.is_empty() {
            return Ok(Some(seen.id));
        }
        let Ok(handle) = seen::open_folder(&self.workspace.root.join(folder.path)) else { return Ok(None) };
        let look = |(name, _): &(OsString, _)| {
            Ok((name.clone(), self.look_at(folder, &handle, name.clone(), None)?.and_then(|it| it.entry)))
        };
        let folders: Vec<_> = listing.folders.par_iter().map(look).collect::<Result<_>>()?;
        if folders == listing.folders {
            return Ok(Some(seen.id));
        }
        let mut entries: Vec<Entry> = self.workspace.objects.get_value(&seen.id)?;
        let names = BTreeSet::from_iter(folders.iter().map(|(name, _)| name.as_os_str()));
        entries.retain(|entry| !names.contains(entry.name()));
        entries.extend(folders.iter().filter_map(|(_, entry)| entry.clone()));
        self.keep_folder(
            folder.path,
            entries,
            seen.files.clone(),
            Some(Listing { folders, ..listing.clone() }),
        )
        .map(Some)
    }

    fn keep_folder(
        &self,
        path: &Path,
        mut entries: Vec<Entry>,
        files: Vec<(Stamp, Id)>,
        listing: Option<Listing>,
    ) -> Result<Id> {
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let bytes = encode(&entries);
        let id = Digest::of(&bytes).0;
        lock(&self.news).insert(path.to_owned(), SeenFolder { id, files, listing });
        if self.seen.get(path).is_some_and(|seen| seen.id == id) {
            Ok(id)
        } else {
            self.workspace.objects.put(bytes)
        }
    }

    /// `None` for a name that vanishes while we look.
    fn look_at(
        &self,
        folder: &Folder<'_>,
        handle: &OwnedFd,
        name: OsString,
        seen: Option<&SeenFolder>,
    ) -> Result<Option<Found>> {
        let mut path = PathBuf::with_capacity(folder.path.as_os_str().len() + 1 + name.len());
        path.extend([folder.path, name.as_ref()]);
        let stat = rustix::fs::statat(handle, &name, AtFlags::SYMLINK_NOFOLLOW).map_err(io::Error::from);
        let Some(stat) = readable(stat, &path)? else { return Ok(None) };
        Ok(Some(Found { entry: self.entry(folder, &name, &path, &stat, seen)?, name, stat }))
    }

    fn entry(
        &self,
        folder: &Folder<'_>,
        name: &OsStr,
        path: &Path,
        stat: &Stat,
        seen: Option<&SeenFolder>,
    ) -> Result<Option<Entry>> {
        let (kind, stamp, full) =
            (FileType::from_raw_mode(stat.st_mode), Stamp::of(stat), || self.workspace.root.join(path));
        #[allow(clippy::useless_conversion, reason = "a mode's type differs between systems")]
        let (is_dir, mode) = (kind.is_dir(), u32::from(stat.st_mode) & 0o7777);
        let entry = |ignored, node| Ok(Some(Entry { name: name.as_bytes().to_vec(), ignored, node }));
        if is_dir && full() == self.workspace.left_out {
            return Ok(None);
        } else if name.as_bytes().starts_with(b".") && rules::is_version_control(path) {
            return entry(true, Node::Unkept { size: 0, stamp: 0 });
        }
        let is_tool_folder = is_dir && is_tool_folder(&full());
        let private = rules::may_be_private(name).then_some(&self.rules.private);
        let mut matchers = folder.matchers.iter().rev().copied().chain(private);
        let rule =
            matchers.find_map(|rules| Some(rules.matched(path, is_dir)).filter(|rule| !rule.is_none()));
        let excluded = folder.ignored || is_tool_folder || rule.is_some_and(|rule| rule.is_ignore());
        let ignored = excluded && !self.rules.is_tracked(path);
        let keep = if ignored { folder.keep_ignored } else { Some(Keep::Everything) };
        if !is_dir && env_files::leads_to_secrets(path, ignored) {
            env_files::learn(&self.workspace.root, path);
            lock(&self.env_files).insert(path.as_os_str().as_bytes().to_vec());
        }

        let node = if is_dir {
            let keep = if ignored && is_tool_folder { None } else { keep.or_else(|| weigh_ignored(&full())) };
            let inner = Folder {
                path,
                matchers: folder.matchers,
                ignored: excluded,
                keep_ignored: keep.filter(|_| ignored),
            };
            let id = if keep.is_some() && path.iter().count() < DEEPEST {
                self.folder(inner, stamp)?
            } else {
                None
            };
            id.map(|id| Node::Folder { id, mode })
        } else if kind.is_symlink() {
            fs::read_link(full()).ok().map(|target| Node::Link { target: target.into_os_string().into_vec() })
        } else if kind.is_file() {
            self.content(full, stamp, keep.unwrap_or(Keep::SmallFiles), seen)?
                .map(|content| Node::File { content, mode })
        } else {
            lock(&self.workspace.sockets).extend(kind.is_socket().then(|| path.to_owned()));
            return Ok(None);
        };
        let (size, stamp) = if is_dir { (0, 0) } else { (stamp.size, stamp.nanoseconds()) };
        entry(ignored, node.unwrap_or(Node::Unkept { size, stamp }))
    }

    fn content(
        &self,
        file: impl Fn() -> PathBuf,
        stamp: Stamp,
        keep: Keep,
        seen: Option<&SeenFolder>,
    ) -> Result<Option<Content>> {
        if keep == Keep::NamesOnly
            || stamp.size > if keep == Keep::Everything { LARGEST_FILE } else { LARGEST_IGNORED_FILE }
        {
            return Ok(None);
        }
        let known = seen.and_then(|seen| {
            Some(seen.files[seen.files.binary_search_by_key(&stamp, |file| file.0).ok()?].1)
        });
        match known {
            Some(id) => Ok(Some(Content { id, size: stamp.size })),
            None => match File::open(file()) {
                Ok(opened) => readable(self.workspace.objects.put_file(opened, stamp.size)?, &file()),
                Err(error) => readable(Err(error), &file()),
            },
        }
    }
}

/// In nanoseconds.
pub fn change_time(metadata: &Metadata) -> i64 {
    metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec())
}

/// A path that is gone or forbidden is a fact about the workspace. Any other error spoils the snapshot.
fn readable<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => Ok(None),
        result => result.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn weigh_ignored(folder: &Path) -> Option<Keep> {
    let (mut pending, mut count) = (vec![folder.to_owned()], 0);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            count += 1;
            if count > IGNORED_ENTRIES.1 {
                return None;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !is_tool_folder(&entry.path()) {
                pending.push(entry.path());
            }
        }
    }
    Some(if count <= IGNORED_ENTRIES.0 { Keep::SmallFiles } else { Keep::NamesOnly })
}

impl Workspace {
    /// Call this once the rules that the last scan has learnt are stored.
    pub(crate) fn name_learnt_rules(&self, rules: Id) {
        lock(&self.memory).iter_mut().for_each(|memory| memory.rules = Some(rules));
    }

    /// Python runs cached bytecode in place of source that has the same size and time, and no snapshot shows it.
    pub fn remove_bytecode(&self) {
        if let Some(Memory { seen, .. }) = &*lock(&self.memory) {
            let caches = seen
                .keys()
                .map(|folder| folder.join("__pycache__"))
                .filter(|cache| !seen.contains_key(cache));
            let is_inside =
                |cache: &PathBuf| cache.exists() && cache.canonicalize().is_ok_and(|real| real == *cache);
            caches
                .map(|cache| self.root.join(cache))
                .filter(is_inside)
                .for_each(|cache| _ = fs::remove_dir_all(cache));
        }
    }
}
