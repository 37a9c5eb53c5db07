//! Where views are kept between uses. Each project has a pool of slots in ddc's home, and each slot holds one view.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_process::remove_tree;

use crate::working_tree::scan_cache::change_time;

const VIEWS: &str = "views";
/// The folder of ddc's home that holds the results of checks on earlier trees.
pub const TEST_RESULTS: &str = "test-results";
/// The name of the link from a pool to its project.
const PROJECT: &str = "project";
/// The name of the link from a slot to the link that holds it.
const HOLDER: &str = "holder";
/// The folder in a slot that stands for the project's grandparent folder.
const FILES: &str = "files";
const MOST_NEIGHBOURS: usize = 500;
const LONGEST_IDLE: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Copy)]
pub enum SlotPurpose {
    Goal,
    /// The view is for a rerun of the checks, or for one of a team's executors.
    Spare,
}

impl SlotPurpose {
    /// Returns how the names of such slots start, and how many of them are kept while idle.
    fn prefix_and_idle_limit(self) -> (&'static str, usize) {
        match self {
            Self::Goal => ("goal-", 1),
            Self::Spare => ("spare-", 4),
        }
    }
}

/// The folder that holds one view. It is in use while it is locked by a process or held by a link. When one that
/// is not held is dropped, it is cleared for its next use, or removed if the pool has enough idle slots.
pub struct Slot {
    folder: PathBuf,
    lock: File,
}

impl Slot {
    pub fn pool(home: &Path, project: &Path) -> Result<PathBuf> {
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        let pool = home
            .join(VIEWS)
            .join(format!("{name:.40}-{:.12}", Digest::of(project.as_os_str().as_bytes()).to_string()));
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&pool)
            .context("cannot create a folder for views")?;
        let _ = symlink(project, pool.join(PROJECT));
        pool.canonicalize().context("cannot find the folder for views")
    }

    pub fn claim(pool: &Path, purpose: SlotPurpose) -> Result<Self> {
        let (prefix, _) = purpose.prefix_and_idle_limit();
        if let Some(slot) = idle_slots(pool, prefix).next() {
            return Ok(slot);
        }
        pool.parent()
            .into_iter()
            .flat_map(entries)
            .filter(|other| is_stale(other))
            .for_each(|other| _ = empty_pool(&other, false));
        for folder in (0..).map(|number| pool.join(format!("{prefix}{number}"))) {
            match fs::create_dir(&folder) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => created.context("cannot create a view")?,
            }
            if let Some(slot) = Self::if_idle(folder) {
                return Ok(slot);
            }
        }
        unreachable!("there is no last number")
    }

    /// Returns the slot of a view whose tree lies outside the pool. The slot is held for as long as that tree exists.
    pub fn for_external_tree(home: &Path, tree: &Path) -> Result<Self> {
        let folder = Self::pool(home, tree)?.join("own");
        let slot =
            fs::create_dir_all(&folder).and_then(|()| Self::open(folder)).context("cannot create a view")?;
        slot.hold(tree).context("cannot create a view").map(|()| slot)
    }

    pub fn held_by(link: &Path) -> Option<Self> {
        let folder = fs::read_link(link).ok()?.ancestors().nth(3)?.to_owned();
        let is_held =
            fs::read_link(folder.join(HOLDER)).is_ok_and(|holder| holder.file_name() == link.file_name());
        is_held.then(|| Self::open(folder).ok())?
    }

    fn open(folder: PathBuf) -> io::Result<Self> {
        Ok(Self { lock: File::open(&folder)?, folder })
    }

    fn if_idle(folder: PathBuf) -> Option<Self> {
        let lock = File::open(&folder).ok().filter(|lock| lock.try_lock().is_ok())?;
        // The process that last held the lock may have removed the folder.
        let is_there = folder
            .metadata()
            .is_ok_and(|found| lock.metadata().is_ok_and(|locked| locked.ino() == found.ino()));
        (is_there && !is_held(&folder)).then(|| Self { folder, lock })
    }

    pub fn try_lock(&self) {
        let _ = self.lock.try_lock();
    }

    pub fn hold(&self, link: &Path) -> io::Result<()> {
        replace_link(link, &self.folder.join(HOLDER))
    }

    /// Creates the folder for the view's tree. Beside it and beside its parent are links to the project's
    /// neighbours, so that a path such as `../lib` works.
    pub fn tree_for(&self, project: &Path) -> Result<PathBuf> {
        let names = Vec::from_iter(project.iter().skip(1));
        let (mut real, mut folder) = (
            PathBuf::from_iter(project.iter().take(names.len().saturating_sub(2) + 1)),
            self.folder.join(FILES),
        );
        let last_two =
            [names.len().checked_sub(2), names.len().checked_sub(1)].map(|at| at.map(|at| names[at]));
        for name in last_two {
            let inner = folder.join(name.unwrap_or("root".as_ref()));
            fs::create_dir_all(&inner).context("cannot create a view")?;
            if let Some(name) = name {
                link_neighbours(&real, &folder);
                real.push(name);
            }
            folder = inner;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn pool_folder(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    pub fn record(&self) -> PathBuf {
        self.folder.join("view.json")
    }

    pub fn source_link(slot: &Path) -> PathBuf {
        slot.join("source")
    }

    pub fn caches(&self) -> PathBuf {
        self.folder.join("caches")
    }

    /// The folder that holds what is written to the overlay at this path of the tree.
    pub fn layer(&self, path: &Path) -> PathBuf {
        self.folder
            .join("layers")
            .join(format!("{:.16}", Digest::of(path.as_os_str().as_bytes()).to_string()))
    }

    /// The folder that holds a repository's refs as they were before the worker's turn.
    pub fn saved_refs(&self, number: usize) -> PathBuf {
        self.folder.join("refs").join(number.to_string())
    }

    /// Removes all that children have written outside the tree.
    pub fn clear(&self) -> io::Result<()> {
        ["caches", "layers"].iter().try_for_each(|name| remove_tree(&self.folder.join(name)))
    }

    /// Returns a change time that separates all earlier writes from all later ones.
    pub fn mark_time(&self) -> Result<i64> {
        let mark = || {
            let file = File::create(self.folder.join("clock"))?;
            let write_clock = || {
                file.set_modified(std::time::SystemTime::now())
                    .and_then(|()| file.metadata())
                    .map(|it| change_time(&it))
            };
            let mark = write_clock()?;
            while write_clock()? == mark {
                std::thread::sleep(Duration::from_millis(1));
            }
            io::Result::Ok(mark)
        };
        mark().context("cannot save a view")
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if is_held(&self.folder) || !self.folder.exists() || self.lock.try_lock().is_err() {
            return;
        }
        let is_ours = |(prefix, _): &(&str, usize)| has_prefix(&self.folder, prefix);
        let (prefix, most) = [SlotPurpose::Goal, SlotPurpose::Spare]
            .map(SlotPurpose::prefix_and_idle_limit)
            .into_iter()
            .find(is_ours)
            .unwrap_or_default();
        let is_idle = |other: &PathBuf| {
            !is_held(other) && File::open(other).is_ok_and(|lock| lock.try_lock_shared().is_ok())
        };
        let others = entries(self.pool_folder())
            .filter(|other| has_prefix(other, prefix) && *other != self.folder)
            .filter(is_idle);
        let _ = if others.count() < most { self.clear() } else { remove_tree(&self.folder) };
    }
}

/// Removes the views that are not in use and the kept results of checks, unless this is a dry run. Returns the views'
/// size in bytes.
pub fn remove_idle_views(home: &Path, is_dry_run: bool) -> u64 {
    if !is_dry_run {
        let _ = remove_tree(&home.join(TEST_RESULTS));
    }
    entries(&home.join(VIEWS)).map(|pool| empty_pool(&pool, is_dry_run)).sum()
}

fn empty_pool(pool: &Path, is_dry_run: bool) -> u64 {
    let remove = |slot: Slot| {
        let bytes = size(&slot.folder);
        if is_dry_run || remove_tree(&slot.folder).is_ok() { bytes } else { 0 }
    };
    let bytes = idle_slots(pool, "").map(remove).sum();
    if !is_dry_run && !pool.join(PROJECT).exists() && entries(pool).all(|entry| !entry.is_dir()) {
        let _ = remove_tree(pool);
    }
    bytes
}

fn idle_slots(pool: &Path, prefix: &str) -> impl Iterator<Item = Slot> {
    let mut folders =
        Vec::from_iter(entries(pool).filter(|it| has_prefix(it, prefix) && it.is_dir() && !it.is_symlink()));
    folders.sort();
    folders.into_iter().filter_map(Slot::if_idle)
}

fn is_held(slot: &Path) -> bool {
    let is_in =
        |tree: PathBuf| slot.canonicalize().is_ok_and(|slot| tree.starts_with(slot)) || slot.ends_with("own");
    slot.join(HOLDER).canonicalize().is_ok_and(is_in)
}

fn is_stale(pool: &Path) -> bool {
    let is_recent = |slot: PathBuf| {
        slot.symlink_metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|idle| idle < LONGEST_IDLE))
    };
    pool.join(PROJECT).is_symlink() && !(pool.join(PROJECT).exists() && entries(pool).any(is_recent))
}

fn has_prefix(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(prefix.as_bytes()))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn size(path: &Path) -> u64 {
    path.symlink_metadata()
        .map_or(0, |found| if found.is_dir() { entries(path).map(|it| size(&it)).sum() } else { found.len() })
}

/// Links to each entry of `real` from `folder`. A `.git` is left out, because git would take it for the project's own.
fn link_neighbours(real: &Path, folder: &Path) {
    let known = HashSet::<_>::from_iter(entries(folder));
    let neighbours = Vec::from_iter(entries(real).take(MOST_NEIGHBOURS + 1));
    for neighbour in
        neighbours.iter().filter(|it| neighbours.len() <= MOST_NEIGHBOURS && !it.ends_with(".git"))
    {
        let link = folder.join(neighbour.file_name().unwrap_or_default());
        if !known.contains(&link) {
            let _ = symlink(neighbour, link);
        }
    }
    known.iter().filter(|link| !link.exists()).for_each(|link| _ = fs::remove_file(link));
}

pub fn replace_link(target: &Path, link: &Path) -> io::Result<()> {
    if fs::read_link(link).is_ok_and(|present| present == target) {
        return Ok(());
    }
    remove_tree(link).and_then(|()| symlink(target, link))
}
