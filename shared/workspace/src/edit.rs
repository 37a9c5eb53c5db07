//! Reading a snapshot by path, and making one snapshot from another.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::tree::{Entry, Id, Node, Snapshot};
use crate::{FileChange, Workspace, env_files};

/// The files of one snapshot.
pub struct Files<'a> {
    workspace: &'a Workspace,
    root: Id,
    folders: RefCell<HashMap<Id, Rc<Vec<Entry>>>>,
}

impl Files<'_> {
    pub fn has(&self, path: &Path) -> Result<bool> {
        Ok(self.node(path)?.is_some())
    }

    /// `None` unless it is a file that is kept and is text.
    pub fn text(&self, path: &Path) -> Result<Option<String>> {
        self.workspace.text(self.node(path)?.as_ref())
    }

    pub(crate) fn node(&self, path: &Path) -> Result<Option<Node>> {
        let mut node = Node::Folder { id: self.root, mode: 0 };
        for name in path {
            let Node::Folder { id, .. } = node else { return Ok(None) };
            let entries = self.folder(id)?;
            let Ok(position) = entries.binary_search_by(|entry| entry.name().cmp(name)) else {
                return Ok(None);
            };
            node = entries[position].node.clone();
        }
        Ok(Some(node))
    }

    fn folder(&self, id: Id) -> Result<Rc<Vec<Entry>>> {
        if let Some(entries) = self.folders.borrow().get(&id) {
            return Ok(Rc::clone(entries));
        }
        let entries: Rc<Vec<Entry>> = Rc::new(self.workspace.objects.get_value(&id)?);
        self.folders.borrow_mut().insert(id, Rc::clone(&entries));
        Ok(entries)
    }
}

impl Workspace {
    pub fn files(&self, snapshot: Digest) -> Result<Files<'_>> {
        let Snapshot { root, .. } = self.objects.get_value(&snapshot.0)?;
        Ok(Files { workspace: self, root, folders: RefCell::default() })
    }

    /// Calls `each` for every entry of a snapshot, and goes into the folders for which it answers true.
    pub(crate) fn walk(
        &self,
        snapshot: Digest,
        each: &mut impl FnMut(PathBuf, &Entry) -> Result<bool>,
    ) -> Result<()> {
        self.walk_below(Path::new(""), self.objects.get_value::<Snapshot>(&snapshot.0)?.root, each)
    }

    pub(crate) fn walk_below(
        &self,
        path: &Path,
        folder: Id,
        each: &mut impl FnMut(PathBuf, &Entry) -> Result<bool>,
    ) -> Result<()> {
        for entry in self.objects.get_value::<Vec<Entry>>(&folder)? {
            if each(path.join(entry.name()), &entry)?
                && let Node::Folder { id, .. } = entry.node
            {
                self.walk_below(&path.join(entry.name()), id, each)?;
            }
        }
        Ok(())
    }

    /// The size of the project's text files below a folder. Only the larger files are opened to see if they are text.
    pub fn text_bytes(&self, snapshot: Digest, below: &Path) -> Result<u64> {
        const TAKEN_ON_TRUST: u64 = 16 << 10;
        let Some(Node::Folder { id, .. }) = self.files(snapshot)?.node(below)? else { return Ok(0) };
        let mut total = 0;
        self.walk_below(below, id, &mut |_, entry| {
            if let Some(content) = entry.node.content().filter(|_| !entry.ignored)
                && (content.size <= TAKEN_ON_TRUST || !self.objects.first_piece(content)?.contains(&0))
            {
                total += content.size;
            }
            Ok(!entry.ignored)
        })?;
        Ok(total)
    }

    /// Calls `each` for the text of the project's files, until it answers false. Large ones are data, and are left out.
    pub(crate) fn each_text(&self, snapshot: Digest, mut each: impl FnMut(&str) -> bool) -> Result<()> {
        const LARGEST: u64 = 256 << 10;
        let mut goes_on = true;
        self.walk(snapshot, &mut |_, entry| {
            if goes_on && !entry.ignored && entry.node.size() <= LARGEST {
                goes_on = self.text(Some(&entry.node))?.is_none_or(|text| each(&text));
            }
            Ok(goes_on && !entry.ignored)
        })
    }

    /// The tree of a snapshot that is about to be shown.
    pub(crate) fn root_to_show(&self, snapshot: Digest) -> Result<Id> {
        self.learn_secrets_of(snapshot)?;
        self.files(snapshot).map(|files| files.root)
    }

    /// Has the secrets of a snapshot's env files masked from now on.
    pub fn learn_secrets_of(&self, snapshot: Digest) -> Result<()> {
        self.env_texts(snapshot, &self.root)?.iter().for_each(|text| ddc_redact::register_env_file(text));
        Ok(())
    }

    /// The texts of a snapshot's env files. One that it does not keep, such as a link's target, is read from `tree`.
    pub(crate) fn env_texts(&self, snapshot: Digest, tree: &Path) -> Result<Vec<String>> {
        let Snapshot { root, env_files, .. } = self.objects.get_value(&snapshot.0)?;
        let (files, mut texts) = (Files { workspace: self, root, folders: RefCell::default() }, Vec::new());
        let read = |path: &Path| {
            Ok(match files.node(path)? {
                Some(file @ Node::File { .. }) => {
                    self.bytes(Some(&file))?.map(|bytes| ddc_document::decode(&bytes))
                }
                None if path.is_relative() && !path.starts_with("..") => None,
                _ => ddc_document::read_if_sound(&tree.join(path)),
            })
        };
        for path in env_files {
            texts.extend(env_files::texts(Path::new(OsStr::from_bytes(&path)), read)?);
        }
        Ok(texts)
    }

    /// The file before and after, each `None` unless it is text.
    pub fn texts(&self, change: &FileChange) -> Result<[Option<String>; 2]> {
        Ok([self.text(change.old.as_ref())?, self.text(change.new.as_ref())?])
    }

    pub(crate) fn text(&self, node: Option<&Node>) -> Result<Option<String>> {
        let Some(file) = node.filter(|node| node.content().is_some()) else { return Ok(None) };
        let bytes = self.bytes(Some(file))?.filter(|bytes| !bytes.contains(&0));
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// A snapshot like the given one, but with each of these paths as the change leaves it.
    pub fn edited(&self, snapshot: Digest, changes: Vec<FileChange>) -> Result<Digest> {
        if changes.is_empty() {
            return Ok(snapshot);
        }
        let Snapshot { rules, root, mut env_files } = self.objects.get_value(&snapshot.0)?;
        let root = self.edit_folder(Some(root), Vec::from_iter(&changes), 0)?;
        for change in
            changes.iter().filter(|change| env_files::leads_to_secrets(&change.path, change.ignored))
        {
            let path = change.path.as_os_str().as_bytes();
            if change.new.is_some() {
                env_files.insert(path.to_vec())
            } else {
                env_files.remove(path)
            };
        }
        self.commit(&Snapshot { rules, root, env_files })
    }

    fn edit_folder(&self, id: Option<Id>, changes: Vec<&FileChange>, depth: usize) -> Result<Id> {
        let entries = id.map_or(Ok(vec![]), |id| self.objects.get_value::<Vec<Entry>>(&id))?;
        let mut entries: BTreeMap<Vec<u8>, Entry> =
            entries.into_iter().map(|entry| (entry.name.clone(), entry)).collect();
        let mut by_name: BTreeMap<&OsStr, Vec<&FileChange>> = BTreeMap::new();
        for change in changes {
            by_name.entry(change.path.iter().nth(depth).unwrap_or_default()).or_default().push(change);
        }
        for (name, changes) in by_name {
            let (name, ignored) = (name.as_bytes().to_vec(), changes.iter().all(|change| change.ignored));
            let (own, mut inner): (Vec<_>, Vec<_>) =
                changes.into_iter().partition(|change| change.path.iter().count() == depth + 1);
            let existing = entries.remove(&name);
            let ignored = existing.as_ref().map_or(ignored, |entry| entry.ignored);
            let existing = existing.map(|entry| entry.node);
            let node = match (own.last().map(|change| change.new.clone()), existing) {
                // A change says that there is a folder. What is in it has changes of its own.
                (Some(Some(Node::Folder { mode, .. })), Some(Node::Folder { id, .. })) => {
                    Some(Node::Folder { id, mode })
                }
                (Some(Some(Node::Folder { mode, .. })), _) => {
                    let id = self.edit_folder(None, std::mem::take(&mut inner), depth + 1)?;
                    Some(Node::Folder { id, mode })
                }
                (changed, existing) => changed.unwrap_or(existing),
            };
            let node = match (node, inner) {
                (Some(Node::Folder { id, mode }), inner) if !inner.is_empty() => {
                    Some(Node::Folder { id: self.edit_folder(Some(id), inner, depth + 1)?, mode })
                }
                (_, inner) if inner.iter().any(|change| change.new.is_some()) => {
                    Some(Node::Folder { id: self.edit_folder(None, inner, depth + 1)?, mode: 0o755 })
                }
                (node, _) => node,
            };
            entries.extend(node.map(|node| (name.clone(), Entry { name, ignored, node })));
        }
        self.objects.put_value(&Vec::from_iter(entries.into_values()))
    }
}
