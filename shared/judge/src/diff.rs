//! Fitting a diff into a judge's prompt, and saying what did not fit.

use ddc_core::{Result, text};
use ddc_workspace::{FileChange, Workspace};

/// A share smaller than this shows too little of a file to be of use.
const SMALLEST_SHARE: usize = 400;
const MOST_NAMED: usize = 50;

pub fn fit(workspace: &Workspace, files: &[FileChange], budget: usize) -> Result<String> {
    let (shown, left_out) = files.split_at(files.len().min(budget / SMALLEST_SHARE));
    let mut patches = Vec::new();
    for file in shown {
        let patch = workspace.patch(file)?;
        patches.push(Patch { size: patch.len(), share: 0, ends: text::Ends::of(&patch, budget), file });
    }
    // Small patches are shown whole, and the large ones share what is left equally.
    let mut by_size = Vec::from_iter(&mut patches);
    by_size.sort_by_key(|patch| patch.size);
    let mut room = budget;
    for (patch, waiting) in by_size.into_iter().zip((1..=shown.len()).rev()) {
        patch.share = patch.size.min(room / waiting);
        room -= patch.share;
    }

    let mut diff: String = patches.iter().map(|patch| patch.ends.excerpt(patch.share)).collect();
    let cut = Vec::from_iter(patches.iter().filter(|patch| patch.share < patch.size).map(|patch| patch.file));
    diff += &list("The diff was cut to fit. Shown only in part", &cut);
    diff += &list("The diff was cut to fit. Left out", &Vec::from_iter(left_out));
    Ok(diff)
}

struct Patch<'a> {
    file: &'a FileChange,
    ends: text::Ends,
    size: usize,
    share: usize,
}

fn list(title: &str, files: &[&FileChange]) -> String {
    if files.is_empty() {
        return String::new();
    }
    let names = text::some_of(files.iter().map(|file| file.summary()), MOST_NAMED, "\n");
    format!("\n[{title}:\n{names}]\n")
}
