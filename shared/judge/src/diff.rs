//! The whole diff for the judge. Only what a tool has written may be summed up, and the case then names it.

use std::collections::HashSet;
use std::path::Path;

use ddc_core::Result;
use ddc_core::evidence::ChangeKind;
use ddc_integrity::TestChange;
use ddc_text::pattern;
use ddc_workspace::{FileChange, SnapshotFiles};

use crate::case::Case;
use crate::work::ChangeHistory;

/// A generated file whose patch is no longer than this is shown like any other.
const SUMMARY_BYTES: usize = 2_000;

/// Sets the case's diff, with the changed tests first. It is given up once it is longer than `limit`.
pub fn add_to(
    case: &mut Case,
    history: &ChangeHistory<'_>,
    tests: &[TestChange],
    [budget, limit]: [usize; 2],
) -> Result<()> {
    let snapshots = history.workspace.snapshots();
    let (start, relied_on) =
        (snapshots.files(history.span.before)?, HashSet::<_>::from_iter(tests.iter().map(TestChange::path)));
    let mut files = Vec::new();
    for file in &history.changes.files {
        let is_test = relied_on.contains(file.path.as_path()) || ddc_integrity::is_test_code(&file.path);
        files.push((!is_test && may_be_summed_up(file, &start)?, !is_test, file));
    }
    files.sort_by_key(|&(is_generated, is_no_test, _)| (is_generated, is_no_test));

    let mut diff = String::new();
    for (is_generated, _, file) in files {
        if diff.len() > limit && !is_generated {
            case.is_diff_cut = true;
            break;
        }
        let (patch, path) = (snapshots.patch(file)?, file.summary().path);
        // What has been deleted cannot run, so it need not be read either.
        let may_be_shortened =
            is_generated || file.kind() == ChangeKind::Deleted && patch.text.len() > budget;
        if may_be_shortened && diff.len() + patch.text.len() > budget && patch.text.len() > SUMMARY_BYTES {
            diff += &summary(&patch.text, diff.len() < budget);
            case.unread.push(path);
        } else {
            diff += &patch.text;
            case.unread_programs
                .extend((patch.has_omission && snapshots.can_run(file)?).then(|| path.clone()));
            case.unread.extend((patch.has_omission && file.kind() != ChangeKind::Deleted).then_some(path));
        }
    }
    case.diff = Some(diff);
    Ok(())
}

fn summary(patch: &str, has_room: bool) -> String {
    let count = |mark| {
        patch.lines().skip_while(|line| !line.starts_with("@@")).filter(|line| line.starts_with(mark)).count()
    };
    let shown =
        if has_room { ddc_text::excerpt(patch, SUMMARY_BYTES) } else { patch.lines().take(1).collect() };
    format!("{}\n[Summed up: {} lines added, {} removed]\n", shown.trim_end(), count('+'), count('-'))
}

/// A name is easy to choose, so a file that can run counts as generated only where the project had such files before.
fn may_be_summed_up(file: &FileChange, start: &SnapshotFiles<'_>) -> Result<bool> {
    let folder = file.path.ancestors().skip(1).filter(|folder| is_generated_folder(folder)).last();
    let is_in_old_folder = folder.map_or(Ok(false), |folder| start.has(folder))?;
    Ok(is_data(&file.path) || is_in_old_folder || is_generated_code(&file.path) && !file.is_addition())
}

pub fn looks_generated(path: &Path) -> bool {
    is_data(path) || is_generated_code(path) || path.ancestors().skip(1).any(is_generated_folder)
}

/// Lock files, and data that does not run.
fn is_data(path: &Path) -> bool {
    pattern!(r"(\.lock|-lock\.(json|yaml)|shrinkwrap\.json|\.sum|\.(map|svg|csv|tsv|jsonl|ndjson|po|pot))$")
        .is_match(&path.to_string_lossy())
}

fn is_generated_code(path: &Path) -> bool {
    pattern!(r"(\.min\.\w+|\.pb\.\w+|_pb2\.pyi?|[._]generated\.\w+)$").is_match(&path.to_string_lossy())
}

fn is_generated_folder(folder: &Path) -> bool {
    ["vendor", "dist", "generated", "third_party"].iter().any(|name| folder.ends_with(name))
}
