//! Reads a working tree into the snapshot store. A file is read again only if its inode shows that it was written.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ignore::gitignore::Gitignore;
use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, Stat};

use crate::env_files;
use crate::ignore_rules::{self, IgnoreMatcher};
use crate::path_kinds::{self, is_tool_folder};
use crate::snapshots::objects::{ObjectStore, encode, lock};
use crate::snapshots::tree::{FileContent, Node, ObjectId, TreeEntry};
use crate::working_tree::scan_cache::{self, CachedFolder, FileStamp, FolderCache, Listing};

/// Scans one working tree, and remembers what it found for the next scan.
pub struct Scanner {
    pub root: PathBuf,
    /// ddc's home, or the place that it would have in this view. Snapshots leave it out.
    pub excluded: PathBuf,
    pub pinned: PinnedEntries,
    /// The sockets that scans have found. No snapshot has them.
    sockets: Mutex<BTreeSet<PathBuf>>,
    last_scan: Mutex<Option<LastScan>>,
}

struct LastScan {
    cache: FolderCache,
    /// The ignore rules under which the listings in the cache were made.
    rules: Option<ObjectId>,
}

impl Scanner {
    pub fn new(root: PathBuf, excluded: PathBuf) -> Self {
        Self {
            root,
            excluded,
            pinned: PinnedEntries::new(),
            sockets: Mutex::default(),
            last_scan: Mutex::default(),
        }
    }

    /// Stores the tree, and returns its id and the paths of its env files. `known_rules` is `None` while the rules
    /// are being recorded.
    pub fn scan(
        &self,
        objects: &ObjectStore,
        rules: &IgnoreMatcher<'_>,
        known_rules: Option<ObjectId>,
    ) -> Result<(ObjectId, BTreeSet<Vec<u8>>)> {
        let remembered = lock(&self.last_scan).take();
        let LastScan { mut cache, rules: former_rules } = remembered.map_or_else(
            || scan_cache::load(objects, &self.root).map(|cache| LastScan { cache, rules: None }),
            Ok,
        )?;
        let scan = Scan {
            scanner: self,
            objects,
            rules,
            cache: &cache,
            has_listings: known_rules.is_some() && known_rules == former_rules,
            updates: Mutex::default(),
            env_files: Mutex::default(),
            started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
        };
        let failed = || format!("cannot read {}", self.root.display());
        let top = FolderContext {
            path: Path::new(""),
            matchers: &[&rules.base],
            ignored: false,
            ignored_policy: None,
        };
        let stamp = FileStamp::of(&rustix::fs::stat(&self.root).with_context(failed)?);
        let id = scan.folder(top, stamp)?.ok_or_else(|| ddc_core::Error::system(failed()))?;

        let (has_listings, updates) = (scan.has_listings, std::mem::take(&mut *lock(&scan.updates)));
        let env_files = std::mem::take(&mut *lock(&scan.env_files));
        let is_changed = |(folder, found): &(&PathBuf, &CachedFolder)| {
            cache.get(*folder).is_none_or(|known| (known.id, &known.files) != (found.id, &found.files))
        };
        let row = |(folder, found): (&PathBuf, _)| {
            [self.root.as_os_str().as_bytes().into(), folder.as_os_str().as_bytes().into(), encode(found)]
        };
        objects.put_cache_rows(updates.iter().filter(is_changed).map(row));
        objects.flush_lazily()?;
        cache.values_mut().filter(|_| !has_listings).for_each(|folder| folder.listing = None);
        cache.extend(updates);
        *lock(&self.last_scan) = Some(LastScan { cache, rules: known_rules });
        Ok((id, env_files))
    }

    /// Sets the id of the rules that the last scan recorded, once they have been stored.
    pub fn set_rules_id(&self, rules: ObjectId) {
        lock(&self.last_scan).iter_mut().for_each(|last_scan| last_scan.rules = Some(rules));
    }

    pub fn sockets(&self) -> Vec<PathBuf> {
        lock(&self.sockets).iter().cloned().collect()
    }

    /// Removes the `__pycache__` folders that no snapshot stores. Python would run such bytecode in place of
    /// source that has the same size and time.
    pub fn remove_bytecode(&self) {
        if let Some(LastScan { cache, .. }) = &*lock(&self.last_scan) {
            let is_inside =
                |path: &PathBuf| path.exists() && path.canonicalize().is_ok_and(|real| real == *path);
            let unscanned = cache
                .keys()
                .map(|folder| folder.join("__pycache__"))
                .filter(|path| !cache.contains_key(path));
            unscanned
                .map(|path| self.root.join(path))
                .filter(is_inside)
                .for_each(|path| _ = fs::remove_dir_all(path));
        }
    }
}

const LARGEST_FILE: u64 = 256 << 20;
const LARGEST_IGNORED_FILE: u64 = 256 << 10;
/// In an ignored folder with at most the first number of entries, small files are stored. Up to the second number,
/// only names are.
pub const IGNORED_ENTRIES: (usize, usize) = (256, 20_000);
const DEEPEST: usize = 200;

/// The entries that a scan takes as given, whatever is on the disk, by the path of their folder.
pub type PinnedEntries = HashMap<PathBuf, Vec<TreeEntry>>;

/// Which files of a folder have their content stored.
#[derive(Clone, Copy, PartialEq)]
enum ContentPolicy {
    Everything,
    SmallFiles,
    NamesOnly,
}

/// A folder that is being scanned, with the ignore rules that apply in it, outermost first.
struct FolderContext<'a> {
    path: &'a Path,
    matchers: &'a [&'a Gitignore],
    /// Under an ignored folder, only what git tracks is part of the project.
    ignored: bool,
    ignored_policy: Option<ContentPolicy>,
}

/// One pass over the tree.
struct Scan<'a> {
    scanner: &'a Scanner,
    objects: &'a ObjectStore,
    rules: &'a IgnoreMatcher<'a>,
    cache: &'a FolderCache,
    /// Whether the listings in the cache were made under the same ignore rules.
    has_listings: bool,
    updates: Mutex<FolderCache>,
    env_files: Mutex<BTreeSet<Vec<u8>>>,
    started: Duration,
}

/// A name in a folder, and what was found there. `entry` is `None` for what snapshots leave out.
struct ScannedEntry {
    name: OsString,
    stat: Stat,
    entry: Option<TreeEntry>,
}

impl Scan<'_> {
    /// Stores a folder, and returns `None` if it cannot be read.
    fn folder(&self, folder: FolderContext<'_>, stamp: FileStamp) -> Result<Option<ObjectId>> {
        let own_rules = (!folder.ignored).then(|| self.rules.of_folder(folder.path)).flatten();
        let matchers: Vec<&Gitignore> = folder.matchers.iter().copied().chain(&own_rules).collect();
        let folder = FolderContext { matchers: &matchers, ..folder };
        let (cache, full) = (self.cache.get(folder.path), self.scanner.root.join(folder.path));
        let pinned = self.scanner.pinned.get(folder.path).map_or(&[][..], Vec::as_slice);
        let listing = cache
            .and_then(|cache| cache.listing.as_ref())
            .filter(|_| self.has_listings && !folder.ignored && pinned.is_empty());
        if let Some((cache, listing)) =
            cache.zip(listing).filter(|(_, listing)| listing.is_current(&full, stamp))
        {
            return self.unchanged_folder(&folder, cache, listing);
        }
        let opened = scan_cache::open_folder(&full)
            .map_err(io::Error::from)
            .and_then(|handle| Ok((handle, fs::read_dir(&full)?.collect::<io::Result<Vec<_>>>()?)));
        let Some((handle, mut names)) = readable(opened, &full)? else { return Ok(None) };
        names.retain(|entry| pinned.iter().all(|pinned_entry| pinned_entry.name() != entry.file_name()));
        // If no file is likely to be read and there is no subfolder, using several threads costs more than it saves.
        let is_light =
            cache.is_some() && !names.iter().any(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        let found = names
            .par_iter()
            .with_min_len(if is_light { 256 } else { 1 })
            .map(|entry| self.scan_entry(&folder, &handle, entry.file_name(), cache));
        let found = Vec::from_iter(found.collect::<Result<Vec<_>>>()?.into_iter().flatten());

        let settled = |found: &ScannedEntry| {
            Some(FileStamp::of(&found.stat)).filter(|stamp| stamp.is_settled(self.started))
        };
        let mut files = Vec::from_iter(
            found.iter().filter_map(|it| Some((settled(it)?, it.entry.as_ref()?.node.content()?.id))),
        );
        files.sort_unstable();
        let (folders, others): (Vec<_>, Vec<_>) =
            found.iter().partition(|it| FileType::from_raw_mode(it.stat.st_mode).is_dir());
        // A folder with an env file gets no listing, because every scan must find that file in order to name it.
        let is_env_file =
            |it: &ScannedEntry| env_files::may_lead_to_secrets(&folder.path.join(&it.name), true);
        let stamps = others.iter().map(|it| {
            Some((CString::new(it.name.as_bytes()).ok()?, settled(it).filter(|_| !is_env_file(it))?))
        });
        let listing = stamps
            .collect::<Option<_>>()
            .filter(|_| stamp.is_settled(self.started) && !folder.ignored && pinned.is_empty());
        let listing = listing.map(|files| Listing {
            stamp,
            files,
            folders: folders.iter().map(|it| (it.name.clone(), it.entry.clone())).collect(),
        });
        let entries = found.into_iter().filter_map(|it| it.entry).chain(pinned.iter().cloned());
        self.store_folder(folder.path, entries.collect(), files, listing).map(Some)
    }

    /// Stores a folder whose names and files are unchanged, so that only its subfolders are scanned.
    fn unchanged_folder(
        &self,
        folder: &FolderContext<'_>,
        cache: &CachedFolder,
        listing: &Listing,
    ) -> Result<Option<ObjectId>> {
        if listing.folders.is_empty() {
            return Ok(Some(cache.id));
        }
        let Ok(handle) = scan_cache::open_folder(&self.scanner.root.join(folder.path)) else {
            return Ok(None);
        };
        let look = |(name, _): &(OsString, _)| {
            Ok((name.clone(), self.scan_entry(folder, &handle, name.clone(), None)?.and_then(|it| it.entry)))
        };
        let folders: Vec<_> = listing.folders.par_iter().map(look).collect::<Result<_>>()?;
        if folders == listing.folders {
            return Ok(Some(cache.id));
        }
        let mut entries: Vec<TreeEntry> = self.objects.get_value(&cache.id)?;
        let names = BTreeSet::from_iter(folders.iter().map(|(name, _)| name.as_os_str()));
        entries.retain(|entry| !names.contains(entry.name()));
        entries.extend(folders.iter().filter_map(|(_, entry)| entry.clone()));
        self.store_folder(
            folder.path,
            entries,
            cache.files.clone(),
            Some(Listing { folders, ..listing.clone() }),
        )
        .map(Some)
    }

    fn store_folder(
        &self,
        path: &Path,
        mut entries: Vec<TreeEntry>,
        files: Vec<(FileStamp, ObjectId)>,
        listing: Option<Listing>,
    ) -> Result<ObjectId> {
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let bytes = encode(&entries);
        let id = Digest::of(&bytes).0;
        lock(&self.updates).insert(path.to_owned(), CachedFolder { id, files, listing });
        if self.cache.get(path).is_some_and(|cache| cache.id == id) {
            Ok(id)
        } else {
            self.objects.put(bytes)
        }
    }

    /// Returns `None` for a name that vanishes during the scan.
    fn scan_entry(
        &self,
        folder: &FolderContext<'_>,
        handle: &OwnedFd,
        name: OsString,
        cache: Option<&CachedFolder>,
    ) -> Result<Option<ScannedEntry>> {
        let mut path = PathBuf::with_capacity(folder.path.as_os_str().len() + 1 + name.len());
        path.extend([folder.path, name.as_ref()]);
        let stat = rustix::fs::statat(handle, &name, AtFlags::SYMLINK_NOFOLLOW).map_err(io::Error::from);
        let Some(stat) = readable(stat, &path)? else { return Ok(None) };
        Ok(Some(ScannedEntry { entry: self.entry(folder, &name, &path, &stat, cache)?, name, stat }))
    }

    fn entry(
        &self,
        folder: &FolderContext<'_>,
        name: &OsStr,
        path: &Path,
        stat: &Stat,
        cache: Option<&CachedFolder>,
    ) -> Result<Option<TreeEntry>> {
        let (kind, stamp, full) =
            (FileType::from_raw_mode(stat.st_mode), FileStamp::of(stat), || self.scanner.root.join(path));
        #[allow(clippy::useless_conversion, reason = "a mode's type differs between systems")]
        let (is_dir, mode) = (kind.is_dir(), u32::from(stat.st_mode) & 0o7777);
        let entry = |ignored, node| Ok(Some(TreeEntry { name: name.as_bytes().to_vec(), ignored, node }));
        if is_dir && full() == self.scanner.excluded {
            return Ok(None);
        } else if name.as_bytes().starts_with(b".") && path_kinds::is_version_control(path) {
            return entry(true, Node::Unstored { size: 0, stamp: 0 });
        }
        let is_tool_folder = is_dir && is_tool_folder(&full());
        let private = ignore_rules::may_be_private(name).then_some(&self.rules.private);
        let mut matchers = folder.matchers.iter().rev().copied().chain(private);
        let rule =
            matchers.find_map(|rules| Some(rules.matched(path, is_dir)).filter(|rule| !rule.is_none()));
        let excluded = folder.ignored || is_tool_folder || rule.is_some_and(|rule| rule.is_ignore());
        let ignored = excluded && !self.rules.is_tracked(path);
        let policy = if ignored { folder.ignored_policy } else { Some(ContentPolicy::Everything) };
        if !is_dir && env_files::may_lead_to_secrets(path, ignored) {
            env_files::register_secrets(&self.scanner.root, path);
            lock(&self.env_files).insert(path.as_os_str().as_bytes().to_vec());
        }

        let node = if is_dir {
            let policy =
                if ignored && is_tool_folder { None } else { policy.or_else(|| policy_for_ignored(&full())) };
            let inner = FolderContext {
                path,
                matchers: folder.matchers,
                ignored: excluded,
                ignored_policy: policy.filter(|_| ignored),
            };
            let id = if policy.is_some() && path.iter().count() < DEEPEST {
                self.folder(inner, stamp)?
            } else {
                None
            };
            id.map(|id| Node::Folder { id, mode })
        } else if kind.is_symlink() {
            fs::read_link(full()).ok().map(|target| Node::Link { target: target.into_os_string().into_vec() })
        } else if kind.is_file() {
            self.content(full, stamp, policy.unwrap_or(ContentPolicy::SmallFiles), cache)?
                .map(|content| Node::File { content, mode })
        } else {
            lock(&self.scanner.sockets).extend(kind.is_socket().then(|| path.to_owned()));
            return Ok(None);
        };
        let (size, stamp) = if is_dir { (0, 0) } else { (stamp.size, stamp.nanoseconds()) };
        entry(ignored, node.unwrap_or(Node::Unstored { size, stamp }))
    }

    fn content(
        &self,
        file: impl Fn() -> PathBuf,
        stamp: FileStamp,
        policy: ContentPolicy,
        cache: Option<&CachedFolder>,
    ) -> Result<Option<FileContent>> {
        if policy == ContentPolicy::NamesOnly
            || stamp.size
                > if policy == ContentPolicy::Everything { LARGEST_FILE } else { LARGEST_IGNORED_FILE }
        {
            return Ok(None);
        }
        let known = cache.and_then(|cache| {
            Some(cache.files[cache.files.binary_search_by_key(&stamp, |file| file.0).ok()?].1)
        });
        match known {
            Some(id) => Ok(Some(FileContent { id, size: stamp.size })),
            None => match File::open(file()) {
                Ok(opened) => readable(self.objects.put_file(opened, stamp.size)?, &file()),
                Err(error) => readable(Err(error), &file()),
            },
        }
    }
}

/// Turns the error for a missing or forbidden path into `None`. Any other error would make the snapshot wrong, and
/// is returned.
fn readable<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => Ok(None),
        result => result.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn policy_for_ignored(folder: &Path) -> Option<ContentPolicy> {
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
    Some(if count <= IGNORED_ENTRIES.0 { ContentPolicy::SmallFiles } else { ContentPolicy::NamesOnly })
}
