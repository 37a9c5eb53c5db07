//! Fitting a diff into a judge's prompt, and saying what did not fit.

use std::collections::HashSet;

use ddc_core::Result;
use ddc_integrity::Part;
use ddc_text::pattern;
use ddc_workspace::{FileChange, Workspace};

use crate::Case;

/// A share smaller than this shows too little of a file to be of use.
const SMALLEST_SHARE: usize = 400;
/// Tests have room of their own, this many times that of the rest.
const TEST_ROOM: usize = 4;
const MOST_NAMED: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relevance {
    /// The contract or the reply speaks of it.
    Named,
    Ordinary,
    Generated,
}

struct Patch<'a> {
    file: &'a FileChange,
    ends: ddc_text::TextEnds,
    share: usize,
}

pub fn fit(
    workspace: &Workspace,
    files: &[FileChange],
    parts: &[Part],
    case: &Case,
    budget: usize,
) -> Result<String> {
    let relied_on = HashSet::<_>::from_iter(parts.iter().map(|part| &part.reversal.change().path));
    let is_test = |file: &&FileChange| {
        file.from
            .iter()
            .chain([&file.path])
            .any(|path| relied_on.contains(path) || ddc_integrity::is_test_code(path))
    };
    let (tests, others): (Vec<_>, Vec<_>) = files.iter().partition(is_test);
    let mut patches =
        share_out(workspace, &tests, &mut (TEST_ROOM * budget).max(tests.len() * SMALLEST_SHARE))?;

    let mut gists = String::new();
    for patch in patches.iter().filter(|patch| patch.share < patch.ends.length) {
        let gist = ddc_text::excerpt(&beyond_layout(&workspace.patch(patch.file)?.text), patch.share / 2);
        gists += &format!("\n[Leaving layout aside, what changed in {}:\n{gist}]\n", patch.file.summary());
    }

    let spoken = format!("{} {} {}", case.task, case.acceptance_criteria, case.result);
    let words = HashSet::<_>::from_iter(ddc_text::words_and_file_names(&spoken));
    let relevance = |file: &FileChange| match file.path.file_name().unwrap_or_default().to_string_lossy() {
        name if words.contains(&*name) => Relevance::Named,
        _ if is_generated(&file.path.to_string_lossy()) => Relevance::Generated,
        _ => Relevance::Ordinary,
    };
    let mut ranked = Vec::from_iter(others.into_iter().map(|file| (relevance(file), file)));
    ranked.sort_by_key(|(relevance, file)| (*relevance, file.size()));
    let (mut room, mut left_out, mut waiting) = (budget, Vec::new(), ranked.len());
    for class in ranked.chunk_by(|a, b| a.0 == b.0) {
        // A more relevant class goes first, but leaves the others at least a glimpse.
        waiting -= class.len();
        let reserved = (waiting * SMALLEST_SHARE * 4).min(room / 4);
        room -= reserved;
        let files = Vec::from_iter(class.iter().map(|(_, file)| *file));
        let (shown, rest) = files.split_at(files.len().min(room / SMALLEST_SHARE));
        patches.extend(share_out(workspace, shown, &mut room)?);
        left_out.extend(rest);
        room += reserved;
    }

    let mut diff: String =
        patches.iter().map(|patch| patch.ends.excerpt(patch.share)).chain([gists]).collect();
    let cut = patches.iter().filter(|patch| patch.share < patch.ends.length).map(|patch| patch.file);
    for (title, files) in [("Shown only in part", Vec::from_iter(cut)), ("Left out", left_out)] {
        if !files.is_empty() {
            let names = ddc_text::some_of(files.iter().map(|file| file.summary()), MOST_NAMED, "\n");
            diff += &format!("\n[The diff was cut to fit. {title}:\n{names}]\n");
        }
    }
    Ok(diff)
}

/// Small patches are shown whole, and the large ones share what is left equally.
fn share_out<'a>(
    workspace: &Workspace,
    files: &[&'a FileChange],
    room: &mut usize,
) -> Result<Vec<Patch<'a>>> {
    let patch = |&file: &&'a FileChange| {
        Ok(Patch { file, ends: ddc_text::TextEnds::of(&workspace.patch(file)?.text, *room), share: 0 })
    };
    let mut patches = files.iter().map(patch).collect::<Result<Vec<_>>>()?;
    let mut by_size = Vec::from_iter(&mut patches);
    by_size.sort_by_key(|patch| patch.ends.length);
    for (patch, waiting) in by_size.into_iter().zip((1..=files.len()).rev()) {
        patch.share = patch.ends.length.min(*room / waiting);
        *room -= patch.share;
    }
    Ok(patches)
}

/// The removed and added lines that are not merely each other laid out anew.
fn beyond_layout(patch: &str) -> String {
    let essence = |line: &str| {
        line[1..].chars().filter(|c| !c.is_whitespace() && !"\"',".contains(*c)).collect::<String>()
    };
    let side = |mark: char| patch.lines().filter(move |line| line.starts_with(mark));
    let [removed, added] = ['-', '+'].map(|mark| HashSet::<_>::from_iter(side(mark).map(essence)));
    let lines = side('-')
        .filter(|line| !added.contains(&essence(line)))
        .chain(side('+').filter(|line| !removed.contains(&essence(line))));
    lines.map(|line| format!("{line}\n")).collect()
}

fn is_generated(path: &str) -> bool {
    pattern!(
        r"(\.lock|-lock\.(json|yaml)|\.sum|\.min\.\w+|\.map|\.svg)$|(^|/)(vendor|dist|generated|third_party)/"
    )
    .is_match(path)
}
