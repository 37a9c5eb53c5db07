//! A view's own git repositories. Each has a copy of the source's refs, index, settings and hooks, and reads the
//! source's objects, so nothing that git does in a view reaches the source.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use ddc_process::{Relocation, remove_tree};

use crate::git::command::GitFolders;
use crate::view::folder_sync::FolderSync;
use crate::view::git_credentials::{is_credential_file, scrub_config, scrub_reflog};
use crate::view::storage::ViewStorage;
use crate::working_tree::scan_cache::change_time;

/// These hold content or other repositories, and are not copied.
const NOT_COPIED: [&str; 8] =
    ["objects", "lfs", "annex", "modules", "worktrees", "commondir", "gitdir", "filter-repo"];
const LARGE_FILES: &str = "lfs/objects";
pub const REFS: [&str; 5] = ["HEAD", "refs", "packed-refs", "reftable", "logs/refs/stash"];
pub const SETTINGS: [&str; 3] = ["config", "config.worktree", "hooks"];
/// The copied index has the source's inode numbers, so git must go by times and sizes alone. Git must also start
/// nothing in the background.
const OWN_SETTINGS: &str = "\n[core]\n\tbare = false\n\tcheckStat = minimal\n\ttrustCTime = false\n\tfsmonitor = false\n\
                            \tuntrackedCache = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

/// Returns the paths of the files below a folder, relative to it. Links are left out.
pub fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let (entries, folder) =
        (ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten(), folder.to_owned());
    entries
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .filter_map(move |entry| Some(entry.path().strip_prefix(&folder).ok()?.to_owned()))
}

pub fn changed_after(path: &Path, time: i64) -> bool {
    path.symlink_metadata().is_ok_and(|found| {
        change_time(&found) > time
            || found.is_dir()
                && fs::read_dir(path)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .any(|entry| changed_after(&entry.path(), time))
    })
}

fn copy_repository(source: &GitFolders, copy: &Path, objects: &Path) -> io::Result<()> {
    let is_transient = |path: &Path| {
        path.extension().is_some_and(|ending| ["lock", "sample", "pid"].iter().any(|it| ending == *it))
    };
    let is_copied = |path: &Path| {
        !NOT_COPIED.iter().any(|name| path.ends_with(name))
            && !is_transient(path)
            && !is_credential_file(path)
    };
    fs::create_dir_all(copy.join("objects/info"))?;
    let is_linked = source.own != source.common;
    // A linked worktree keeps these in the common folder, and everything else in its own.
    let is_shared = |path: &Path| {
        ["config", "hooks", "info", "logs", "refs", "reftable", "packed-refs", "shallow"]
            .iter()
            .any(|name| path.ends_with(name))
    };
    for (folder, takes_shared, takes_own) in
        [(&source.common, true, !is_linked), (&source.own, false, is_linked)]
    {
        for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(|path| is_copied(path)) {
            if if is_shared(&path) { takes_shared } else { takes_own } {
                plain_copy(&path, &copy.join(path.file_name().unwrap_or_default()), &is_transient)?;
            }
        }
    }
    for (file, more) in [("config", OWN_SETTINGS), ("config.worktree", "")] {
        if let Ok(settings) = fs::read(copy.join(file)) {
            let is_kept = |line: &&[u8]| !line.trim_ascii_start().starts_with(b"worktree =");
            let kept =
                Vec::from_iter(settings.split_inclusive(|byte| *byte == b'\n').filter(is_kept)).concat();
            fs::remove_file(copy.join(file)).and_then(|()| {
                fs::write(copy.join(file), [&scrub_config(&kept), more.as_bytes()].concat())
            })?;
        }
    }
    let branch_logs = copy.join("logs/refs/heads");
    for log in files_below(&branch_logs).map(|name| branch_logs.join(name)).chain([copy.join("logs/HEAD")]) {
        if let Ok(entries) = fs::read(&log)
            && let scrubbed = scrub_reflog(&entries)
            && scrubbed != entries
            // A link may lead to the source's own log, which must not change.
            && log.canonicalize()?.starts_with(copy.canonicalize()?)
        {
            fs::write(log, scrubbed)?;
        }
    }
    fs::write(copy.join("objects/info/alternates"), format!("{}\n", objects.display()))
}

pub fn plain_copy(from: &Path, to: &Path, is_left_out: &(dyn Fn(&Path) -> bool + Sync)) -> io::Result<()> {
    FolderSync { relocation: &Relocation::default(), complete_at: 0, is_left_out }.copy(from, to)
}

fn append(file: &Path, text: &str) -> io::Result<()> {
    let former = fs::read_to_string(file).unwrap_or_default();
    remove_tree(file).and_then(|()| fs::write(file, former + text))
}

/// Replaces each of the view's repositories with a fresh copy of the source's.
pub fn copy_repositories(storage: &mut ViewStorage) -> Result<()> {
    if storage.record.repositories.is_empty() {
        return Ok(());
    }
    let copied_at = storage.slot.mark_time()?;
    for folder in storage.record.repositories.clone() {
        let Some(copy) = storage.safe_path(&folder.join(".git")) else { continue };
        let failed = || format!("cannot copy the repository in {}", Path::new(".").join(&folder).display());
        remove_tree(&copy).with_context(failed)?;
        let Some(source) = GitFolders::of(&storage.record.source.join(&folder)) else { continue };
        let mut objects = source.common.join("objects");
        if let Ok(inside) = objects.strip_prefix(storage.record.source.clone()) {
            objects = storage.expose_source_path(inside);
        }
        copy_repository(&source, &copy, &objects).with_context(failed)?;
        let store = source.common.join(LARGE_FILES);
        if store.is_dir() {
            let shown = store
                .strip_prefix(storage.record.source.clone())
                .map_or(store.clone(), |inside| storage.expose_source_path(inside));
            let link = |file: PathBuf| {
                let link = copy.join(LARGE_FILES).join(&file);
                fs::create_dir_all(link.parent().unwrap_or(&copy))
                    .and_then(|()| std::os::unix::fs::symlink(shown.join(file), link))
            };
            files_below(&store).try_for_each(link).with_context(failed)?;
        }
    }
    storage.record.source_git_copied_at = copied_at;
    save_refs(storage)
}

/// Saves a copy of the view's refs. Comparing with it later shows what the worker did to them.
pub fn save_refs(storage: &mut ViewStorage) -> Result<()> {
    for (number, folder) in storage.record.repositories.iter().enumerate() {
        let Some((git, former)) = copy_and_saved_refs(storage, number, folder) else { continue };
        let remember = || {
            remove_tree(&former)?;
            fs::create_dir_all(former.join("logs/refs"))?;
            let names = REFS.into_iter().chain(["config", "shallow", "objects/info/alternates"]);
            fs::create_dir_all(former.join("objects/info"))?;
            names
                .into_iter()
                .try_for_each(|name| plain_copy(&git.join(name), &former.join(name), &|_| false))?;
            // The refs may point to the worker's commits, which only the view's objects have.
            append(&former.join("objects/info/alternates"), &format!("{}\n", git.join("objects").display()))
        };
        remember().context("cannot copy a repository's refs")?;
    }
    storage.record.refs_saved_at = storage.slot.mark_time()?;
    storage.save()
}

/// Copies new Git LFS objects to the source, because commits hold only pointers to them.
pub fn copy_large_files_back(storage: &ViewStorage, folder: &Path) -> Result<()> {
    let own = storage.safe_path(&folder.join(".git").join(LARGE_FILES)).filter(|store| !store.is_symlink());
    let Some((own, source)) = own.zip(GitFolders::of(&storage.record.source.join(folder))) else {
        return Ok(());
    };
    let store = source.common.join(LARGE_FILES);
    let copy = |file: PathBuf| {
        let (target, draft) = (store.join(&file), store.with_file_name("ddc-new"));
        fs::create_dir_all(target.parent().unwrap_or(&store))?;
        fs::copy(own.join(file), &draft).and_then(|_| fs::rename(draft, target))
    };
    files_below(&own)
        .filter(|file| !store.join(file).exists())
        .try_for_each(copy)
        .context("cannot copy what Git LFS stores")
}

/// Returns a repository's `.git` in the view, and the folder of its saved refs.
pub fn copy_and_saved_refs(
    storage: &ViewStorage,
    number: usize,
    folder: &Path,
) -> Option<(PathBuf, PathBuf)> {
    let git = storage.safe_path(&folder.join(".git")).filter(|git| !git.is_symlink())?;
    Some((git, storage.slot.saved_refs(number)))
}

pub fn discard_changes(storage: &mut ViewStorage) -> Result<()> {
    let copies = storage.record.repositories.iter().map(|folder| storage.root.join(folder).join(".git"));
    let has_changed = |git: PathBuf| {
        !git.exists()
            || REFS
                .iter()
                .chain(&SETTINGS)
                .any(|name| changed_after(&git.join(name), storage.record.refs_saved_at))
    };
    if copies.into_iter().any(has_changed) {
        tracing::debug!("copying the repositories again, to discard what the checks did with git");
        copy_repositories(storage)
    } else {
        Ok(())
    }
}

pub fn is_behind_source(storage: &ViewStorage) -> bool {
    let has_moved = |GitFolders { own, common }| {
        own.join("HEAD")
            .symlink_metadata()
            .is_ok_and(|it| change_time(&it) > storage.record.source_git_copied_at)
            || REFS
                .iter()
                .chain(&SETTINGS)
                .any(|name| changed_after(&common.join(name), storage.record.source_git_copied_at))
    };
    storage
        .record
        .repositories
        .iter()
        .filter_map(|folder| GitFolders::of(&storage.record.source.join(folder)))
        .any(has_moved)
}
