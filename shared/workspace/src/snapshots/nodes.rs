//! Reads, stores and merges the content of single files.

use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, io};

use ddc_core::{Context, Result};
use similar::TextMerge;

use crate::change::FileChange;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::Node;

const LARGEST_READ: u64 = 16 << 20;

/// Returns a file's content or a link's target. An absent path is empty. A folder, or a file that is too large, is
/// `None`.
pub fn read_bytes(objects: &ObjectStore, node: Option<&Node>) -> Result<Option<Vec<u8>>> {
    match node {
        None => Ok(Some(vec![])),
        Some(Node::Link { target }) => Ok(Some(target.clone())),
        Some(Node::File { content, .. }) if content.size <= LARGEST_READ => {
            objects.get_file(*content).map(Some)
        }
        Some(_) => Ok(None),
    }
}

/// Returns `None` unless the node is a stored text file.
pub fn read_text(objects: &ObjectStore, node: Option<&Node>) -> Result<Option<String>> {
    let Some(file) = node.filter(|node| node.content().is_some()) else { return Ok(None) };
    let bytes = read_bytes(objects, Some(file))?.filter(|bytes| !bytes.contains(&0));
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

pub fn store_bytes(objects: &ObjectStore, bytes: &[u8], mode: u32) -> Result<Node> {
    let content = objects.put_file(bytes, bytes.len() as u64)?.context("cannot save a file")?;
    objects.flush_lazily().map(|()| Node::File { content, mode })
}

/// Returns the change that an edit makes to a file of UTF-8 text, or `None` if it is no such file or the edit declines.
pub fn edit_text(
    objects: &ObjectStore,
    path: &Path,
    old: Option<Node>,
    edit: &dyn Fn(&str) -> Option<String>,
) -> Result<Option<FileChange>> {
    let Some(Node::File { mode, .. }) = old else { return Ok(None) };
    let text = read_bytes(objects, old.as_ref())?.and_then(|bytes| edit(str::from_utf8(&bytes).ok()?));
    let new = text.map(|text| store_bytes(objects, text.as_bytes(), mode)).transpose()?;
    Ok(new.map(|new| FileChange::of(path.to_owned(), old, Some(new), false)))
}

/// Stores what is on the disk at this absolute path. A file is stored whatever its size, and of a folder only the mode.
pub fn store_path(objects: &ObjectStore, path: &Path) -> Result<Option<Node>> {
    let read = || {
        let metadata = path.symlink_metadata()?;
        let mode = metadata.permissions().mode() & 0o7777;
        Ok(Ok(if metadata.is_dir() {
            Node::Folder { id: Default::default(), mode }
        } else if metadata.is_symlink() {
            Node::Link { target: fs::read_link(path)?.into_os_string().into_vec() }
        } else if metadata.is_file() {
            match objects.put_file(fs::File::open(path)?, metadata.len()) {
                Ok(content) => Node::File { content: content?, mode },
                Err(error) => return Ok(Err(error)),
            }
        } else {
            Node::Unstored { size: 0, stamp: 0 }
        }))
    };
    match read() {
        Err::<_, io::Error>(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        node => node.with_context(|| format!("cannot read {}", path.display()))?.map(Some),
    }
}

/// Merges three-way. The sides are the base, ours and theirs. Returns `None` if one is not a file, or if they conflict.
pub fn merge_files(objects: &ObjectStore, sides: [&Option<Node>; 3]) -> Result<Option<Node>> {
    let [
        Some(Node::File { content: base, mode: old }),
        Some(Node::File { content: ours, mode: our }),
        Some(Node::File { content: theirs, mode: their }),
    ] = sides
    else {
        return Ok(None);
    };
    let mode = if their == old { *our } else { *their };
    if base == ours || base == theirs || ours == theirs {
        return Ok(Some(Node::File { content: if base == ours { *theirs } else { *ours }, mode }));
    }
    objects.flush_lazily()?;
    let [base, ours, theirs] = sides.map(|side| read_bytes(objects, side.as_ref()));
    let is_text = |bytes: &Vec<u8>| !bytes.contains(&0);
    let [Some(base), Some(ours), Some(theirs)] = [base?, ours?, theirs?].map(|bytes| bytes.filter(is_text))
    else {
        return Ok(None);
    };
    let (merge, mut merged) = (TextMerge::from_lines(&base[..], &ours[..], &theirs[..]), Vec::new());
    if merge.is_conflicted() {
        return Ok(None);
    }
    merge.to_writer(&mut merged).context("cannot merge")?;
    store_bytes(objects, &merged, mode).map(Some)
}
