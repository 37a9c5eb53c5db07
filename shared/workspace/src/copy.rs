//! A private copy of the workspace, in which an agent can work while others do.

use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};

use crate::packages::Mirror;
use crate::tree::{Entry, Id, Node, Snapshot};
use crate::{FileChange, Span, Workspace, rules};

pub struct Copy {
    workspace: Workspace,
    /// The snapshot that it was last brought to.
    base: Digest,
    /// Its latest snapshot.
    now: Digest,
}

impl Workspace {
    /// A copy with nothing in it yet, in a new or empty folder.
    pub fn copy_at(&self, root: &Path, snapshot: Digest) -> Result<Copy> {
        std::fs::create_dir_all(root).with_context(|| format!("cannot create {}", root.display()))?;
        let workspace = Self { is_temporary: true, ..Self::open(root, &self.home)? };
        let now = workspace.snapshot(snapshot)?;
        Ok(Copy { workspace, base: now, now })
    }

    /// Calls `each` for every entry below a folder, and goes into those for which it answers true.
    pub(crate) fn walk(
        &self,
        path: &Path,
        folder: Id,
        each: &mut impl FnMut(PathBuf, &Entry) -> Result<bool>,
    ) -> Result<()> {
        for entry in self.objects.get_value::<Vec<Entry>>(&folder)? {
            if each(path.join(entry.name()), &entry)?
                && let Node::Folder { id, .. } = entry.node
            {
                self.walk(&path.join(entry.name()), id, each)?;
            }
        }
        Ok(())
    }

    /// The size of the project's text files below a folder. Only the larger files are opened to see if they are text.
    pub fn text_bytes(&self, snapshot: Digest, below: &Path) -> Result<u64> {
        const TAKEN_ON_TRUST: u64 = 16 << 10;
        let Some(Node::Folder { id, .. }) = self.view(snapshot)?.node(below)? else { return Ok(0) };
        let mut total = 0;
        self.walk(below, id, &mut |_, entry| {
            if let Some(content) = entry.node.content().filter(|_| !entry.ignored)
                && (content.size <= TAKEN_ON_TRUST || !self.objects.first_piece(content)?.contains(&0))
            {
                total += content.size;
            }
            Ok(!entry.ignored)
        })?;
        Ok(total)
    }
}

impl Copy {
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn root(&self) -> &Path {
        &self.workspace.root
    }

    /// Makes it like the original, and keeps the caches that tools have built in it. What snapshots do not keep,
    /// such as `.git` and installed packages, is a link to the original's.
    pub fn catch_up_with(&mut self, original: &Workspace, snapshot: Digest) -> Result<()> {
        self.fill(original, snapshot)?;
        self.base = self.workspace.snapshot(snapshot)?;
        Ok(())
    }

    pub(crate) fn fill(&self, original: &Workspace, snapshot: Digest) -> Result<()> {
        let (Snapshot { root, .. }, mut links) = (original.objects.get_value(&snapshot.0)?, Vec::new());
        original.walk(Path::new(""), root, &mut |path, entry| {
            if entry.node.is_unkept() && !rules::has_cache_name(&path) {
                let new = Some(Node::Link { target: original.root.join(&path).into_os_string().into_vec() });
                links.push(FileChange { path, from: None, old: None, new, ignored: entry.ignored });
            }
            Ok(true)
        })?;
        let packages = Vec::from_iter(
            links.iter().map(|link| link.path.clone()).filter(|path| rules::has_tool_folder_name(path)),
        );
        self.workspace.restore(Span { before: self.now, after: original.edited(snapshot, links)? })?;
        packages.iter().filter(|folder| self.root().join(folder).is_symlink()).try_for_each(|folder| {
            let mirror = Mirror { original: &original.root, copy: self.root(), packages: folder };
            mirror.build().with_context(|| format!("cannot bring {} into the copy", folder.display()))
        })
    }

    /// What has been done in it since it caught up.
    pub fn work(&mut self) -> Result<Span> {
        self.now = self.workspace.snapshot(self.base)?;
        Ok(Span { before: self.base, after: self.now })
    }
}
