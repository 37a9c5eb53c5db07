//! Reading the workspace into a tree. A file is read again only when its inode says that it was written.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, DirEntry, File, Metadata};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ignore::gitignore::Gitignore;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Workspace;
use crate::objects::{encode, lock};
use crate::rules::{self, RuleSource, is_tool_folder};
use crate::tree::{Content, Entry, Id, Node};

const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];
const LARGEST_FILE: u64 = 256 << 20;
const LARGEST_IGNORED_FILE: u64 = 256 << 10;
/// An ignored folder's small files are kept up to the first number of entries, and its names up to the second.
const IGNORED_ENTRIES: (usize, usize) = (256, 20_000);
const DEEPEST: usize = 200;

/// What earlier scans found, by folder.
pub type Seen = HashMap<PathBuf, SeenFolder>;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct SeenFolder {
    id: Id,
    /// Sorted by stamp.
    files: Vec<(Stamp, Id)>,
}

/// The change time is what makes this safe: unlike the modification time, it cannot be set back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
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
    news: Mutex<Seen>,
    env_files: Mutex<BTreeSet<Vec<u8>>>,
    started: Duration,
}

impl Scan<'_> {
    /// The tree, and the paths of the `.env` files in it.
    pub fn run(workspace: &Workspace, rules: &RuleSource<'_>) -> Result<(Id, BTreeSet<Vec<u8>>)> {
        let root = workspace.root.as_os_str().as_bytes();
        let remembered = lock(&workspace.seen).take();
        let mut seen = remembered.map_or_else(|| load_seen(workspace), Ok)?;
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let scan = Scan {
            workspace,
            rules,
            seen: &seen,
            news: Mutex::default(),
            env_files: Mutex::default(),
            started,
        };

        let entries =
            list(&workspace.root).with_context(|| format!("cannot read {}", workspace.root.display()))?;
        let top =
            Folder { path: Path::new(""), matchers: &[&rules.base], ignored: false, keep_ignored: None };
        let id = scan.folder(top, entries)?;

        let news = std::mem::take(&mut *lock(&scan.news));
        let env_files = std::mem::take(&mut *lock(&scan.env_files));
        let row = |(folder, found): (&PathBuf, _)| {
            [root.into(), folder.as_os_str().as_bytes().into(), encode(found)]
        };
        workspace.objects.put_seen(news.iter().filter(|_| !workspace.is_temporary).map(row));
        workspace.objects.flush_lazily()?;
        seen.extend(news);
        *lock(&workspace.seen) = Some(seen);
        Ok((id, env_files))
    }

    fn folder(&self, folder: Folder<'_>, entries: Vec<DirEntry>) -> Result<Id> {
        let own_rules = (!folder.ignored).then(|| self.rules.of_folder(folder.path)).flatten();
        let matchers: Vec<&Gitignore> = folder.matchers.iter().copied().chain(&own_rules).collect();
        let folder = Folder { matchers: &matchers, ..folder };
        let seen = self.seen.get(folder.path);
        // Where no file is likely to be read and no folder entered, sharing the work out costs more than it saves.
        let is_light =
            seen.is_some() && !entries.iter().any(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        let scanned: Vec<_> = entries
            .par_iter()
            .with_min_len(if is_light { 256 } else { 1 })
            .map(|entry| self.entry(&folder, entry, seen))
            .collect::<Result<_>>()?;
        let (mut entries, stamps): (Vec<Entry>, Vec<_>) = scanned.into_iter().flatten().unzip();

        let settled = |(entry, stamp): (&Entry, Option<Stamp>)| Some((stamp?, entry.node.content()?.id));
        let mut files: Vec<_> = entries.iter().zip(stamps).filter_map(settled).collect();
        files.sort_unstable();
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let bytes = encode(&entries);
        let found = SeenFolder { id: Digest::of(&bytes).0, files };
        if seen == Some(&found) {
            return Ok(found.id);
        }
        lock(&self.news).insert(folder.path.to_owned(), found);
        self.workspace.objects.put(bytes)
    }

    /// The entry, with its stamp if that can be trusted next time. `None` for what is not kept at all.
    fn entry(
        &self,
        folder: &Folder<'_>,
        entry: &DirEntry,
        seen: Option<&SeenFolder>,
    ) -> Result<Option<(Entry, Option<Stamp>)>> {
        let name = entry.file_name();
        // An entry that vanishes while we look was not there.
        let Some(metadata) = readable(entry.metadata(), entry)? else { return Ok(None) };
        let mut path = PathBuf::with_capacity(folder.path.as_os_str().len() + 1 + name.len());
        path.extend([folder.path, name.as_ref()]);
        let is_dir = metadata.is_dir();
        if is_dir && entry.path() == self.workspace.home {
            return Ok(None);
        } else if VERSION_CONTROL.iter().any(|own| name == *own) {
            return Ok(Some((
                Entry { name: name.into_vec(), ignored: true, node: Node::Unkept { size: 0, stamp: 0 } },
                None,
            )));
        }
        let is_tool_folder = is_dir && is_tool_folder(&entry.path());
        let private = rules::may_be_private(&name).then_some(&self.rules.private);
        let mut matchers = folder.matchers.iter().rev().copied().chain(private);
        let rule =
            matchers.find_map(|rules| Some(rules.matched(&path, is_dir)).filter(|rule| !rule.is_none()));
        let excluded = folder.ignored || is_tool_folder || rule.is_some_and(|rule| rule.is_ignore());
        let ignored = excluded && !self.rules.is_tracked(&path);
        let keep = if ignored { folder.keep_ignored } else { Some(Keep::Everything) };

        let node = if is_dir {
            let keep = if ignored && is_tool_folder {
                weigh_tool_folder(&entry.path())
            } else {
                keep.or_else(|| weigh_ignored(&entry.path(), IGNORED_ENTRIES.1))
            };
            let keep_ignored = keep.filter(|_| ignored);
            let inner = Folder { path: &path, matchers: folder.matchers, ignored: excluded, keep_ignored };
            if keep.is_some()
                && path.iter().count() < DEEPEST
                && let Some(entries) = readable(list(&entry.path()), entry)?
            {
                Some(Node::Folder { id: self.folder(inner, entries)?, mode: metadata.mode() & 0o7777 })
            } else {
                None
            }
        } else if metadata.is_symlink() {
            fs::read_link(entry.path())
                .ok()
                .map(|target| Node::Link { target: target.into_os_string().into_vec() })
        } else if metadata.is_file() {
            if rules::is_env_file(&path, ignored) {
                rules::learn_secrets(&entry.path());
                lock(&self.env_files).insert(path.as_os_str().as_bytes().to_vec());
            }
            self.file(entry, &metadata, keep.unwrap_or(Keep::SmallFiles), seen)?
        } else {
            return Ok(None);
        };
        let changed = metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec());
        let (size, stamp) = if is_dir { (0, 0) } else { (metadata.len(), changed) };
        let node = node.unwrap_or(Node::Unkept { size, stamp });
        let stamp = Some(Stamp::of(&metadata)).filter(|stamp| stamp.is_settled(self.started));
        Ok(Some((Entry { name: name.into_vec(), ignored, node }, stamp)))
    }

    fn file(
        &self,
        entry: &DirEntry,
        metadata: &Metadata,
        keep: Keep,
        seen: Option<&SeenFolder>,
    ) -> Result<Option<Node>> {
        let (size, stamp) = (metadata.len(), Stamp::of(metadata));
        if keep == Keep::NamesOnly
            || size > if keep == Keep::Everything { LARGEST_FILE } else { LARGEST_IGNORED_FILE }
        {
            return Ok(None);
        }
        let known = seen.and_then(|seen| {
            Some(seen.files[seen.files.binary_search_by_key(&stamp, |file| file.0).ok()?].1)
        });
        let content = match known {
            Some(id) => Some(Content { id, size }),
            None => match File::open(entry.path()) {
                Ok(file) => readable(self.workspace.objects.put_file(file, size)?, entry)?,
                Err(error) => readable(Err(error), entry)?,
            },
        };
        Ok(content.map(|content| Node::File { content, mode: metadata.mode() & 0o7777 }))
    }
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// A file that was written within one tick of the file system's clock could be written again and
    /// keep its stamp. Whole seconds betray a coarse clock.
    fn is_settled(&self, scan_started: Duration) -> bool {
        let tick = if self.changed.1 == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        Duration::new(self.changed.0.unsigned_abs(), self.changed.1 as u32) + tick < scan_started
    }
}

/// A path that is gone or forbidden is a fact about the workspace. Any other error spoils the snapshot.
fn readable<T>(result: io::Result<T>, entry: &DirEntry) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {
            Ok(None)
        }
        result => result.map(Some).with_context(|| format!("cannot read {}", entry.path().display())),
    }
}

fn list(folder: &Path) -> io::Result<Vec<DirEntry>> {
    fs::read_dir(folder)?.collect()
}

/// A small `node_modules` was not made by an installer, and Node loads whatever is put in it.
fn weigh_tool_folder(folder: &Path) -> Option<Keep> {
    folder.ends_with("node_modules").then(|| weigh_ignored(folder, IGNORED_ENTRIES.0))?
}

fn weigh_ignored(folder: &Path, most_entries: usize) -> Option<Keep> {
    let (mut pending, mut count) = (vec![folder.to_owned()], 0);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            count += 1;
            if count > most_entries {
                return None;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !is_tool_folder(&entry.path()) {
                pending.push(entry.path());
            }
        }
    }
    Some(if count <= IGNORED_ENTRIES.0 { Keep::SmallFiles } else { Keep::NamesOnly })
}

fn load_seen(workspace: &Workspace) -> Result<Seen> {
    let rows = workspace.objects.get_seen(workspace.root.as_os_str().as_bytes())?;
    let decode = |(folder, files): (Vec<u8>, Vec<u8>)| {
        Some((OsStr::from_bytes(&folder).into(), postcard::from_bytes(&files).ok()?))
    };
    Ok(rows.into_iter().filter_map(decode).collect())
}

impl Workspace {
    /// Python runs cached bytecode in place of source that has the same size and time, and no snapshot shows it.
    pub fn remove_bytecode(&self) {
        if let Some(seen) = &*lock(&self.seen) {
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
