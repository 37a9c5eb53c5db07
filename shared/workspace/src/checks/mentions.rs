//! Finds the variables that a project's tests and scripts mention.

use std::path::Path;

use ddc_check_output::attempt::names;
use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::snapshots::Snapshots;
use crate::snapshots::tree::Node;

/// The search stops at either limit, so that it stays quick in a large tree.
const MOST_FILES: usize = 2_000;
const MOST_BYTES: u64 = 8 << 20;
/// A larger file is data.
const LARGEST_FILE: u64 = 256 << 10;

const SCRIPT_NAMES: &str = "makefile gnumakefile justfile rakefile taskfile.yml taskfile.yaml package.json \
    pyproject.toml setup.cfg tox.ini noxfile.py pom.xml build.gradle build.gradle.kts";
const SCRIPT_ENDINGS: &str = ".sh .bash .zsh .mk .config.js .config.mjs .config.cjs .config.ts";
const SCRIPT_FOLDERS: [&str; 2] = ["script", "scripts"];
const TEST_WORDS: &str = "test tests testing spec specs e2e conftest pytest phpunit";

/// Why a file is searched. Files are read in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SearchReason {
    NamedByCommand,
    Script,
    Test,
    /// Rust keeps unit tests at the end of the source file.
    InlineTests,
}

impl SearchReason {
    fn of(path: &Path, mode: u32, commands: &[&str]) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let (lower_name, lower_path) = (name.to_lowercase(), path.to_str()?.to_lowercase());
        let is_script = || {
            mode & 0o100 != 0
                || SCRIPT_NAMES.split(' ').any(|listed| listed == lower_name)
                || SCRIPT_ENDINGS.split(' ').any(|ending| lower_name.ends_with(ending))
                || SCRIPT_FOLDERS.iter().any(|folder| path.starts_with(folder))
        };
        let is_test_word = |word: &str| TEST_WORDS.split(' ').any(|listed| listed == word);
        if commands.iter().any(|command| names(command, name)) {
            Some(Self::NamedByCommand)
        } else if is_script() {
            Some(Self::Script)
        } else if name.contains("Test") || lower_path.split(['/', '.', '_', '-']).any(is_test_word) {
            Some(Self::Test)
        } else {
            name.ends_with(".rs").then_some(Self::InlineTests)
        }
    }
}

/// Returns the variables that the commands mention, or the snapshot's test and script files do.
pub fn mentioned_variables<'a>(
    snapshots: &Snapshots,
    snapshot: Digest,
    commands: &[&str],
    variables: &[&'a str],
) -> Result<Vec<&'a str>> {
    let mut unmentioned = variables.to_vec();
    unmentioned.retain(|variable| !commands.iter().any(|command| names(command, variable)));
    let mut files = Vec::new();
    snapshots.files(snapshot)?.walk(&mut |path, entry| {
        if let Node::File { content, mode } = entry.node
            && !entry.ignored
            && content.size <= LARGEST_FILE
            && let Some(reason) = SearchReason::of(&path, mode, commands)
        {
            files.push((reason, path.iter().count(), content));
        }
        Ok(!entry.ignored && !unmentioned.is_empty())
    })?;
    files.sort_by_key(|(reason, depth, _)| (*reason, *depth));

    let mut bytes_read = 0;
    for (reason, _, content) in files.into_iter().take(MOST_FILES) {
        if unmentioned.is_empty() || bytes_read > MOST_BYTES {
            break;
        }
        bytes_read += content.size;
        let text = String::from_utf8_lossy_owned(snapshots.objects().get_file(content)?);
        let searched = match reason {
            SearchReason::InlineTests => text.split_once("#[cfg(test)]").map_or("", |(_, tests)| tests),
            _ => &text,
        };
        unmentioned.retain(|variable| !(searched.contains(variable) && names(searched, variable)));
    }
    Ok(variables.iter().copied().filter(|variable| !unmentioned.contains(variable)).collect())
}
