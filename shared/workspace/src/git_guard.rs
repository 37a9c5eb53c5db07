//! Undoing changes to a repository's hooks and configuration, which git would later run unconfined.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::Workspace;
use crate::objects::encode;

const DUTY: &str = "git";
const GUARDED: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];
const LARGEST_FILE: u64 = 16 << 20;

/// By path from the root, so each folder comes ahead of what is in it.
type Setup = BTreeMap<PathBuf, Item>;

#[derive(PartialEq, Serialize, Deserialize)]
enum Item {
    Folder,
    Link(PathBuf),
    File { bytes: Vec<u8>, mode: u32 },
    Other,
}

pub struct Undone {
    pub files: Vec<String>,
    /// The versions that were replaced are kept, in case they were a person's.
    pub kept_in: PathBuf,
}

impl Workspace {
    /// From now until `release_git`, the hooks and the configuration are to stay as they are.
    pub fn guard_git(&self) -> Result<()> {
        let setup = self.git_setup();
        if setup.is_empty() { Ok(()) } else { self.objects.put_duty(&self.root, DUTY, Some(&setup)) }
    }

    pub fn release_git(&self) -> Result<Option<Undone>> {
        let undone = self.enforce_git()?;
        self.objects.put_duty(&self.root, DUTY, None::<&()>).map(|()| undone)
    }

    pub fn enforce_git(&self) -> Result<Option<Undone>> {
        let Some(saved) = self.objects.get_duty::<Setup>(&self.root, DUTY)? else { return Ok(None) };
        let found = self.git_setup();
        if found == saved || found.is_empty() {
            return Ok(None);
        }
        // A submodule that was added meanwhile has no earlier configuration to go back to.
        let is_new_module = |path: &Path| {
            path.ancestors()
                .skip(1)
                .any(|folder| !saved.contains_key(folder) && found.contains_key(&folder.join("config")))
                && !path.iter().any(|part| part == "hooks")
        };
        let strays = Vec::from_iter(found.iter().rev().filter(|(path, item)| {
            saved.get(*path) != Some(item)
                && (saved.contains_key(*path) || **item != Item::Folder && !is_new_module(path))
        }));
        let missing = Vec::from_iter(saved.iter().filter(|(path, item)| found.get(*path) != Some(item)));
        let kept_in = self.home.join("undone").join(&Digest::of(encode(&found)).to_string()[..12]);
        let undo = || {
            strays
                .iter()
                .try_for_each(|(path, item)| set_aside(&self.root.join(path), item, &kept_in.join(path)))?;
            missing.iter().try_for_each(|(path, item)| create(&self.root.join(path), item))
        };
        undo().context("cannot undo the changes to git's hooks and configuration")?;
        let files = std::collections::BTreeSet::from_iter(
            strays.iter().chain(&missing).map(|(path, _)| path.display().to_string()),
        );
        Ok((!files.is_empty()).then(|| Undone { files: files.into_iter().collect(), kept_in }))
    }

    /// No link is followed, so that nothing outside the workspace is read, or later written.
    fn git_setup(&self) -> Setup {
        let (mut setup, mut pending) = (Setup::new(), vec![PathBuf::from(".git")]);
        while let Some(path) = pending.pop() {
            let full = self.root.join(&path);
            let Ok(metadata) = full.symlink_metadata() else { continue };
            let item = if metadata.is_dir() {
                let (in_hooks, is_repository) = (
                    path.iter().any(|part| part == "hooks"),
                    path == Path::new(".git") || full.join("HEAD").exists(),
                );
                let names = full
                    .read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.file_name().to_string_lossy().into_owned());
                let is_guarded = |name: &String| match is_repository && !in_hooks {
                    true => GUARDED.contains(&name.as_str()) || name == "modules",
                    false => !name.ends_with(".sample"),
                };
                pending.extend(names.filter(is_guarded).map(|name| path.join(name)));
                Item::Folder
            } else if let Ok(target) = full.read_link() {
                Item::Link(target)
            } else {
                let bytes = (metadata.is_file() && metadata.len() <= LARGEST_FILE)
                    .then(|| fs::read(&full).ok())
                    .flatten();
                bytes.map_or(Item::Other, |bytes| Item::File { bytes, mode: metadata.permissions().mode() })
            };
            setup.insert(path, item);
        }
        setup
    }
}

fn set_aside(path: &Path, item: &Item, copy: &Path) -> io::Result<()> {
    if let Item::File { bytes, .. } = item {
        copy.parent().map(fs::create_dir_all).transpose()?;
        fs::write(copy, bytes)?;
    }
    if *item == Item::Folder {
        fs::rename(path, path.with_added_extension("ddc-kept"))
    } else {
        fs::remove_file(path)
    }
}

fn create(path: &Path, item: &Item) -> io::Result<()> {
    match item {
        Item::Folder => fs::create_dir(path),
        Item::Link(target) => symlink(target, path),
        Item::File { bytes, mode } => {
            fs::write(path, bytes).and_then(|()| fs::set_permissions(path, Permissions::from_mode(*mode)))
        }
        Item::Other => Ok(()),
    }
}

impl fmt::Display for Undone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Changes to {} were undone. The changed versions are in {}.",
            self.files.join(", "),
            self.kept_in.display()
        )
    }
}
