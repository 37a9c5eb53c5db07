//! Decides which paths are ignored. The rules are read once, at the start of a goal, so a worker cannot hide a
//! file by adding a rule.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ddc_document::read_regular_file;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use serde::{Deserialize, Serialize};

use crate::git::command::Git;
use crate::path_kinds::CACHES;
use crate::snapshots::objects::lock;

/// These files are ignored in every project, unless git tracks them or one of the project's rules includes them again.
const PRIVATE_FILES: [&str; 5] = [".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template"];

/// Patterns for the tool folders that are not in `CACHES`.
const OTHER_TOOL_FOLDERS: [&str; 3] = ["node_modules", "target", "*[eE][nN][vV]*"];

/// The ignore rules of a tree, in the form in which they are stored with its snapshots.
#[derive(Default, Serialize, Deserialize)]
pub struct IgnoreRules {
    /// The user's global excludes and the repository's `info/exclude`.
    excludes: String,
    /// The text of each `.gitignore`, by folder.
    files: BTreeMap<String, String>,
    /// Files that git tracks although a rule matches them.
    tracked: BTreeSet<PathBuf>,
}

/// The rules in the form that a scan applies.
pub struct IgnoreMatcher<'a> {
    pub private: Gitignore,
    pub base: Gitignore,
    pub tracked: BTreeSet<PathBuf>,
    text_in: Box<IgnoreFileIn<'a>>,
}

type IgnoreFileIn<'a> = dyn Fn(&Path) -> Option<String> + Sync + 'a;

impl IgnoreRules {
    /// Reads every rule but those in `.gitignore` files, which the first scan records as it finds them.
    pub async fn of_repository(root: &Path) -> Self {
        if !root.join(".git").exists() {
            return Self::default();
        }
        let local = if root.join(".git").is_dir() {
            vec![PathBuf::from(".git/info/exclude")]
        } else {
            git_paths(root, &["rev-parse", "--git-path", "info/exclude"]).await
        };
        let exclude_files = gitconfig_excludes_path().into_iter().chain(local);
        let excludes =
            Vec::from_iter(exclude_files.filter_map(|file| read_regular_file(&root.join(file)))).join("\n");
        let mut listing = vec!["ls-files", "--cached", "--ignored", "--exclude-standard"];
        let built_in = PRIVATE_FILES.into_iter().chain(CACHES).chain(OTHER_TOOL_FOLDERS);
        listing.extend(built_in.flat_map(|pattern| ["--exclude", pattern]));
        Self {
            excludes,
            files: BTreeMap::new(),
            tracked: git_paths(root, &listing).await.into_iter().collect(),
        }
    }

    /// Returns a matcher that gets each `.gitignore` from `read`, and adds it to `rules`.
    pub fn recording_matcher<'a>(
        rules: &'a Mutex<Self>,
        read: &'a (dyn Fn(&Path) -> Option<String> + Sync),
    ) -> IgnoreMatcher<'a> {
        lock(rules).source(move |folder| {
            let text = read(&folder.join(".gitignore"))?;
            lock(rules).files.insert(folder.to_string_lossy().into_owned(), text.clone());
            Some(text)
        })
    }

    /// Whether git would ignore this file if `read` gave the text of each `.gitignore`.
    pub fn would_ignore(&self, file: &Path, read: impl Fn(&Path) -> Option<String>) -> bool {
        let (mut matchers, mut path) = (vec![self.stored_matcher().base], PathBuf::new());
        file.iter().any(|name| {
            matchers.extend(read(&path.join(".gitignore")).map(|text| matcher(&path, text.lines())));
            path.push(name);
            let mut rules = matchers.iter().rev().map(|rules| rules.matched(&path, path != file));
            rules.find(|rule| !rule.is_none()).is_some_and(|rule| rule.is_ignore())
        })
    }

    /// Returns a matcher that knows only the `.gitignore` files that were recorded.
    pub fn stored_matcher(&self) -> IgnoreMatcher<'_> {
        self.source(|folder| self.files.get(&*folder.to_string_lossy()).cloned())
    }

    fn source<'a>(&self, text_in: impl Fn(&Path) -> Option<String> + Sync + 'a) -> IgnoreMatcher<'a> {
        let private = matcher(Path::new(""), PRIVATE_FILES.into_iter());
        let base = matcher(Path::new(""), self.excludes.lines());
        IgnoreMatcher { private, base, tracked: self.tracked.clone(), text_in: Box::new(text_in) }
    }
}

impl IgnoreMatcher<'_> {
    pub fn of_folder(&self, folder: &Path) -> Option<Gitignore> {
        (self.text_in)(folder).map(|text| matcher(folder, text.lines()))
    }

    /// Whether git tracks this file, or one inside this folder, in spite of a rule.
    pub fn is_tracked(&self, path: &Path) -> bool {
        self.tracked.range(path.to_owned()..).next().is_some_and(|tracked| tracked.starts_with(path))
    }
}

/// A quick test that saves matching most names against `PRIVATE_FILES`.
pub fn may_be_private(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".env")
}

fn matcher<'a>(folder: &Path, lines: impl Iterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in lines {
        // Git also skips a pattern that it cannot parse.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Returns no paths if git is absent or cannot read the repository.
async fn git_paths(root: &Path, args: &[&str]) -> Vec<PathBuf> {
    Git::at(root).lines(args).await.unwrap_or_default().into_iter().map(PathBuf::from).collect()
}
