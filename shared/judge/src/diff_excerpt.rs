//! Fitting a diff into one prompt for a reader who does not give the verdict, and saying what did not fit.

use std::collections::HashSet;

use ddc_core::Result;
use ddc_workspace::{FileChange, Workspace};

use crate::case::Case;
use crate::diff::looks_generated;

/// A share smaller than this shows too little of a file to be of use.
const SMALLEST_SHARE: usize = 400;
/// Tests have a budget of their own, which is this many times the budget of all other files.
const TEST_BUDGET_FACTOR: usize = 4;
const MOST_NAMED: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relevance {
    /// The contract or the reply names the file.
    Named,
    Ordinary,
    Generated,
}

struct PatchExcerpt<'a> {
    file: &'a FileChange,
    ends: ddc_text::TextEnds,
    share: usize,
}

/// Returns a diff of these files. Changed tests get the most space, and other files share `budget` bytes.
pub fn fit(workspace: &Workspace, files: &[FileChange], case: &Case, budget: usize) -> Result<String> {
    let is_test = |file: &&FileChange| {
        file.from.iter().chain([&file.path]).any(|path| ddc_integrity::is_test_code(path))
    };
    let (tests, others): (Vec<_>, Vec<_>) = files.iter().partition(is_test);
    let mut patches = divide_budget(
        workspace,
        &tests,
        &mut (TEST_BUDGET_FACTOR * budget).max(tests.len() * SMALLEST_SHARE),
    )?;

    let mut summaries = String::new();
    for patch in patches.iter().filter(|patch| patch.share < patch.ends.length) {
        let summary = ddc_text::excerpt(
            &without_layout_changes(&workspace.snapshots().patch(patch.file)?.text),
            patch.share / 2,
        );
        summaries +=
            &format!("\n[Leaving layout aside, what changed in {}:\n{summary}]\n", patch.file.summary());
    }

    let wording = format!("{} {} {}", case.task, case.acceptance_criteria, case.result);
    let words = HashSet::<_>::from_iter(ddc_text::words_and_file_names(&wording));
    let relevance = |file: &FileChange| match file.path.file_name().unwrap_or_default().to_string_lossy() {
        name if words.contains(&*name) => Relevance::Named,
        _ if looks_generated(&file.path) => Relevance::Generated,
        _ => Relevance::Ordinary,
    };
    let mut ranked = Vec::from_iter(others.into_iter().map(|file| (relevance(file), file)));
    ranked.sort_by_key(|(relevance, file)| (*relevance, file.size()));
    let (mut remaining, mut left_out, mut waiting) = (budget, Vec::new(), ranked.len());
    for class in ranked.chunk_by(|a, b| a.0 == b.0) {
        // A more relevant class goes first, but leaves the others at least a glimpse.
        waiting -= class.len();
        let reserved = (waiting * SMALLEST_SHARE * 4).min(remaining / 4);
        remaining -= reserved;
        let files = Vec::from_iter(class.iter().map(|(_, file)| *file));
        let (shown, rest) = files.split_at(files.len().min(remaining / SMALLEST_SHARE));
        patches.extend(divide_budget(workspace, shown, &mut remaining)?);
        left_out.extend(rest);
        remaining += reserved;
    }

    let mut diff: String =
        patches.iter().map(|patch| patch.ends.excerpt(patch.share)).chain([summaries]).collect();
    let cut = patches.iter().filter(|patch| patch.share < patch.ends.length).map(|patch| patch.file);
    for (title, files) in [("Shown only in part", Vec::from_iter(cut)), ("Left out", left_out)] {
        if !files.is_empty() {
            tracing::debug!(
                "the diff is over `max_diff_bytes`. {title}: {}",
                ddc_text::count(files.len(), "file")
            );
            let names = ddc_text::some_of(files.iter().map(|file| file.summary()), MOST_NAMED, "\n");
            diff += &format!("\n[The diff was cut to fit. {title}:\n{names}]\n");
        }
    }
    Ok(diff)
}

/// Small patches are shown whole, and the large ones share what is left equally.
fn divide_budget<'a>(
    workspace: &Workspace,
    files: &[&'a FileChange],
    remaining: &mut usize,
) -> Result<Vec<PatchExcerpt<'a>>> {
    let patch = |&file: &&'a FileChange| {
        Ok(PatchExcerpt {
            file,
            ends: ddc_text::TextEnds::of(&workspace.snapshots().patch(file)?.text, *remaining),
            share: 0,
        })
    };
    let mut patches = files.iter().map(patch).collect::<Result<Vec<_>>>()?;
    let mut by_size = Vec::from_iter(&mut patches);
    by_size.sort_by_key(|patch| patch.ends.length);
    for (patch, waiting) in by_size.into_iter().zip((1..=files.len()).rev()) {
        patch.share = patch.ends.length.min(*remaining / waiting);
        *remaining -= patch.share;
    }
    Ok(patches)
}

/// Returns the removed and added lines that differ in more than white space, quotes and commas.
fn without_layout_changes(patch: &str) -> String {
    let normalised = |line: &str| {
        line[1..].chars().filter(|c| !c.is_whitespace() && !"\"',".contains(*c)).collect::<String>()
    };
    let side = |mark: char| patch.lines().filter(move |line| line.starts_with(mark));
    let [removed, added] = ['-', '+'].map(|mark| HashSet::<_>::from_iter(side(mark).map(normalised)));
    let lines = side('-')
        .filter(|line| !added.contains(&normalised(line)))
        .chain(side('+').filter(|line| !removed.contains(&normalised(line))));
    lines.map(|line| format!("{line}\n")).collect()
}
