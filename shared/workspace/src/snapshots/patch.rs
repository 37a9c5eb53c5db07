//! A changed file as a unified diff, in the form that `git apply` reads.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use ddc_core::{Error, Result};
use similar::TextDiff;

use crate::change::FileChange;
use crate::snapshots::file_kinds::as_text;
use crate::snapshots::nodes;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::Node;

/// After this time the search for the shortest diff ends. The diff is still right, but may be longer than it has to be.
const SEARCH_TIME: Duration = Duration::from_millis(500);
const LINK_MODE: u32 = 0o120_000;

/// A diff for people and models to read. It is valid UTF-8, and its secrets are masked.
pub struct FilePatch {
    pub text: String,
    /// Whether applying it would give the very same file.
    pub is_faithful: bool,
    /// The file is binary, unreadable or too large, so its content is not shown.
    pub has_omission: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum BinaryFormat {
    Described,
    Included,
}

#[derive(Default)]
struct RawPatch {
    bytes: Vec<u8>,
    has_omission: bool,
    /// Text with NUL bytes in it has been made readable.
    is_inexact: bool,
}

impl RawPatch {
    fn omit(&mut self, description: String) {
        self.bytes.extend(description.into_bytes());
        self.has_omission = true;
    }
}

pub fn patch(objects: &ObjectStore, change: &FileChange) -> Result<FilePatch> {
    let mut raw = RawPatch::default();
    write_patch(objects, &mut raw, change, BinaryFormat::Described)?;
    let text = ddc_redact::mask_diff(&String::from_utf8_lossy(&raw.bytes));
    Ok(FilePatch {
        has_omission: raw.has_omission,
        is_faithful: !raw.has_omission && !raw.is_inexact && text.as_bytes() == raw.bytes,
        text,
    })
}

pub fn exact_patch(objects: &ObjectStore, change: &FileChange) -> Result<Vec<u8>> {
    let (mut raw, file) = (RawPatch::default(), change.path.display());
    write_patch(objects, &mut raw, change, BinaryFormat::Included)?;
    if raw.has_omission {
        return Err(Error::input(format!("{file} is unreadable, or too large for a patch")));
    } else if ddc_redact::contains_known_secret(&String::from_utf8_lossy(&raw.bytes)) {
        return Err(Error::input(format!(
            "the patch of {file} holds a secret of the environment or of an env file"
        ))
        .hint("without --exact, it is shown masked"));
    }
    Ok(raw.bytes)
}

fn write_patch(
    objects: &ObjectStore,
    raw: &mut RawPatch,
    change: &FileChange,
    binary: BinaryFormat,
) -> Result<()> {
    let (old_mode, new_mode) = (change.old.as_ref().map(git_mode), change.new.as_ref().map(git_mode));
    if old_mode.zip(new_mode).is_some_and(|(old, new)| (old == LINK_MODE) != (new == LINK_MODE)) {
        write_patch(objects, raw, &FileChange { new: None, ..change.clone() }, binary)?;
        return write_patch(objects, raw, &FileChange { old: None, ..change.clone() }, binary);
    }
    let old_path = change.from.as_ref().unwrap_or(&change.path);
    let (a, b) = (quote("a/", old_path), quote("b/", &change.path));
    let mut patch = format!("diff --git {a} {b}\n");
    match (old_mode, new_mode) {
        (None, Some(mode)) => patch += &format!("new file mode {:o}\n", canonical(mode)),
        (Some(mode), None) => patch += &format!("deleted file mode {:o}\n", canonical(mode)),
        (Some(old), Some(new)) if old != new => patch += &format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => {}
    }
    if change.from.is_some() {
        patch += &format!("rename from {}\nrename to {}\n", quote("", old_path), quote("", &change.path));
    }
    let label = |side: &Option<Node>, name| if side.is_some() { name } else { "/dev/null".to_owned() };
    raw.bytes.extend(patch.into_bytes());
    write_hunks(objects, raw, change, binary, [label(&change.old, a), label(&change.new, b)])
}

fn write_hunks(
    objects: &ObjectStore,
    raw: &mut RawPatch,
    change: &FileChange,
    binary: BinaryFormat,
    [a, b]: [String; 2],
) -> Result<()> {
    let content = |node: &Option<Node>| node.as_ref()?.content();
    if content(&change.old).is_some() && content(&change.old) == content(&change.new) {
        return Ok(());
    }
    let (Some(old), Some(new)) =
        (nodes::read_bytes(objects, change.old.as_ref())?, nodes::read_bytes(objects, change.new.as_ref())?)
    else {
        raw.omit(format!("Files {a} and {b} differ, and are unreadable or too large to show\n"));
        return Ok(());
    };
    let sizes = format!("{} and {} bytes", old.len(), new.len());
    let (old, new) = match binary {
        BinaryFormat::Described if old.contains(&0) || new.contains(&0) => {
            raw.is_inexact = true;
            // The old side need not be read, so it may be anything.
            let Some(new) = as_text(&change.path, &new)
                .filter(|it| !it.is_empty() || as_text(&change.path, &old).is_some())
            else {
                raw.omit(format!("Binary files {a} and {b} differ ({sizes})\n"));
                return Ok(());
            };
            (as_text(&change.path, &old).unwrap_or_default().into_bytes(), new.into_bytes())
        }
        _ => (old, new),
    };
    // Only a line feed ends a line, as for git; the library would end one at a lone carriage return too.
    let [old, new] = [&old, &new].map(|bytes| Vec::from_iter(bytes.split_inclusive(|&byte| byte == b'\n')));
    let diff = TextDiff::configure().timeout(SEARCH_TIME).diff_slices(&old, &new);
    // A tab ends a name that has spaces in it.
    let [a, b] = [a, b].map(|name| if name.contains(' ') { format!("{name}\t") } else { name });
    let mut names = Some(format!("--- {a}\n+++ {b}\n"));
    // The library's own writer replaces what is not UTF-8, and takes a last carriage return for a line's end.
    for hunk in diff.unified_diff().iter_hunks() {
        raw.bytes.extend(format!("{}{}\n", names.take().unwrap_or_default(), hunk.header()).into_bytes());
        for line in hunk.iter_changes() {
            raw.bytes.extend(line.tag().to_string().bytes());
            raw.bytes.extend_from_slice(line.value());
            if !line.value().ends_with(b"\n") {
                raw.bytes.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    Ok(())
}

fn git_mode(node: &Node) -> u32 {
    match node {
        Node::Link { .. } => LINK_MODE,
        Node::File { mode, .. } => 0o100_000 | mode,
        _ => 0o100_644,
    }
}

/// Reduces a mode to what git records, which is only whether the file is executable.
fn canonical(mode: u32) -> u32 {
    match mode {
        LINK_MODE => mode,
        _ if mode & 0o100 == 0 => 0o100_644,
        _ => 0o100_755,
    }
}

/// A name that could be mistaken for a line of the diff, or that is not UTF-8, is quoted with octal escapes.
fn quote(prefix: &str, path: &Path) -> String {
    let is_awkward = |character: char| character.is_control() || matches!(character, '"' | '\\');
    if let Some(name) = path.to_str().filter(|name| !name.contains(is_awkward)) {
        return format!("{prefix}{name}");
    }
    let escape = |&byte: &u8| match char::from(byte) {
        plain if plain.is_ascii() && !is_awkward(plain) => plain.to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{prefix}{}\"", path.as_os_str().as_bytes().iter().map(escape).collect::<String>())
}
