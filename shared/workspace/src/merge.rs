//! Bringing in work that was done elsewhere, three-way: all of it, or on a conflict none.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use similar::TextMerge;

use crate::tree::Node;
use crate::{FileChange, Span, Workspace};

enum Resolution {
    KeepOurs,
    Become(Option<Node>),
    Conflict,
}

impl Workspace {
    /// `theirs` was done in the folder `elsewhere`. Returns the paths that conflict, and if there are any, changes nothing.
    pub fn merge(&self, theirs: Span, elsewhere: &Path) -> Result<Vec<PathBuf>> {
        let now = self.view(self.snapshot(theirs.before)?)?;
        let (mut changes, mut conflicts, mut whole_folders) = (Vec::new(), Vec::new(), Vec::new());
        for mut delta in self.deltas(theirs)? {
            let ours = now.node(&delta.path)?;
            if delta.is_tool_folder() {
                continue;
            } else if matches!((&ours, &delta.new), (None, Some(Node::Unkept { stamp: 0, .. })))
                && elsewhere.join(&delta.path).is_dir()
            {
                whole_folders.push(delta.path);
                continue;
            } else if matches!(delta.new, Some(Node::Unkept { stamp, .. }) if stamp != 0) {
                delta.new = self.keep_whatever_its_size(&elsewhere.join(&delta.path))?;
            }
            // Such a link may be a copy of one that only stood in for a file, or lead into a folder that is about to go.
            let is_misplaced =
                |target: &Path| target.starts_with(&self.root) || target.starts_with(elsewhere);
            let leads_astray = matches!(&delta.new, Some(Node::Link { target }) if is_misplaced(OsStr::from_bytes(target).as_ref()));
            match if leads_astray { Resolution::Conflict } else { self.resolve(&delta, &ours)? } {
                Resolution::KeepOurs => {}
                Resolution::Become(new) => changes.push(FileChange { old: ours, new, ..delta }),
                Resolution::Conflict => conflicts.push(delta.path),
            }
        }
        if conflicts.is_empty() {
            self.objects.flush()?;
            self.apply(&changes)?;
            for path in whole_folders {
                copy_whole(&elsewhere.join(&path), &self.root.join(&path))
                    .with_context(|| format!("cannot copy {}", path.display()))?;
            }
        }
        Ok(conflicts)
    }

    pub(crate) fn keep_whatever_its_size(&self, path: &Path) -> Result<Option<Node>> {
        let failed = || format!("cannot read {}", path.display());
        let file = fs::File::open(path).with_context(failed)?;
        let metadata = file.metadata().with_context(failed)?;
        let content = self.objects.put_file(file, metadata.len())?.with_context(failed)?;
        self.objects
            .flush()
            .map(|()| Some(Node::File { content, mode: metadata.permissions().mode() & 0o7777 }))
    }

    fn resolve(&self, delta: &FileChange, ours: &Option<Node>) -> Result<Resolution> {
        let (base, theirs) = (&delta.old, &delta.new);
        let is_folder = |node: &Option<Node>| node.as_ref().is_some_and(Node::is_folder);
        let is_unkept = |node: &Option<Node>| node.as_ref().is_some_and(Node::is_unkept);
        Ok(match (base, ours, theirs) {
            _ if is_unkept(ours) || is_unkept(theirs) => Resolution::Conflict,
            _ if ours == theirs || is_folder(ours) && is_folder(theirs) => Resolution::KeepOurs,
            // What is inside a folder is resolved by itself, and a folder that is not empty is not removed.
            _ if ours == base || is_folder(base) && is_folder(ours) && theirs.is_none() => {
                Resolution::Become(theirs.clone())
            }
            (_, None, _) if is_folder(theirs) => Resolution::Become(theirs.clone()),
            _ if delta.ignored && is_by_product(&delta.path) && !is_folder(ours) && !is_folder(theirs) => {
                Resolution::Become(theirs.clone())
            }
            (
                Some(Node::File { mode: old, .. }),
                Some(Node::File { mode: our, .. }),
                Some(Node::File { mode: their, .. }),
            ) => self.merge_text([base, ours, theirs], if their == old { *our } else { *their })?,
            _ => Resolution::Conflict,
        })
    }

    fn merge_text(&self, sides: [&Option<Node>; 3], mode: u32) -> Result<Resolution> {
        let [base, ours, theirs] = sides.map(|side| self.bytes(side.as_ref()));
        let is_text = |bytes: &Vec<u8>| !bytes.contains(&0);
        let [Some(base), Some(ours), Some(theirs)] =
            [base?, ours?, theirs?].map(|bytes| bytes.filter(is_text))
        else {
            return Ok(Resolution::Conflict);
        };
        let (merge, mut merged) = (TextMerge::from_lines(&base[..], &ours[..], &theirs[..]), Vec::new());
        if merge.is_conflicted() {
            return Ok(Resolution::Conflict);
        }
        merge.to_writer(&mut merged).context("cannot merge")?;
        let content = self.objects.put_file(&merged[..], merged.len() as u64)?.context("cannot merge")?;
        Ok(Resolution::Become(Some(Node::File { content, mode })))
    }
}

/// For a new folder that no snapshot keeps, such as a repository or a large build.
fn copy_whole(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let entry = entry?;
        match (entry.file_type()?, entry.path(), to.join(entry.file_name())) {
            (kind, from, to) if kind.is_dir() => copy_whole(&from, &to),
            (kind, from, to) if kind.is_file() => fs::copy(from, to).map(drop),
            (kind, from, to) if kind.is_symlink() => std::os::unix::fs::symlink(fs::read_link(from)?, to),
            _ => Ok(()),
        }
    })
}

/// What every build or test run writes anew, so that the later version is as good as the earlier.
fn is_by_product(ignored: &Path) -> bool {
    const ENDINGS: [&str; 9] =
        [".log", ".o", ".d", ".a", ".so", ".class", ".pyc", ".coverage", ".tsbuildinfo"];
    let folders = ["build", "dist", "coverage", "obj", ".next", ".cache"];
    ENDINGS.iter().any(|ending| ignored.as_os_str().as_bytes().ends_with(ending.as_bytes()))
        || ignored.iter().any(|name| folders.iter().any(|folder| name == *folder))
}
