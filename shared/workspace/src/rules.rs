//! Which paths are ignored. The rules are read once, at the start of a goal, so a worker cannot hide a
//! file by adding one.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ddc_document::read_if_sound;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use serde::{Deserialize, Serialize};

use crate::git::Git;
use crate::objects::lock;

/// Ignored in any project, unless git tracks them or a rule of the project's takes them back.
const PRIVATE_FILES: [&str; 5] = [".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template"];

/// Folders that tools fill by themselves, and build anew when they are missing. Cargo's `target` is one too.
const CACHES: [&str; 7] =
    ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".gradle"];
const OTHER_TOOL_FOLDERS: [&str; 3] = ["node_modules", "target", "*[eE][nN][vV]*"];

#[derive(Default, Serialize, Deserialize)]
pub struct Rules {
    /// The user's global excludes and the repository's `info/exclude`.
    excludes: String,
    /// The text of each `.gitignore`, by folder.
    files: BTreeMap<String, String>,
    /// Files that git tracks although a rule matches them.
    tracked: BTreeSet<PathBuf>,
}

/// What a scan needs to know of the rules, whether they are being learnt or were stored.
pub struct RuleSource<'a> {
    pub private: Gitignore,
    pub base: Gitignore,
    pub tracked: BTreeSet<PathBuf>,
    text_in: Box<IgnoreFileIn<'a>>,
}

type IgnoreFileIn<'a> = dyn Fn(&Path) -> Option<String> + Sync + 'a;

impl Rules {
    /// All but the `.gitignore` files, which the first scan picks up on its way.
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
            Vec::from_iter(exclude_files.filter_map(|file| read_if_sound(&root.join(file)))).join("\n");
        let mut listing = vec!["ls-files", "--cached", "--ignored", "--exclude-standard"];
        let built_in = PRIVATE_FILES.into_iter().chain(CACHES).chain(OTHER_TOOL_FOLDERS);
        listing.extend(built_in.flat_map(|pattern| ["--exclude", pattern]));
        Self {
            excludes,
            files: BTreeMap::new(),
            tracked: git_paths(root, &listing).await.into_iter().collect(),
        }
    }

    pub fn learner<'a>(
        rules: &'a Mutex<Self>,
        read: &'a (dyn Fn(&Path) -> Option<String> + Sync),
    ) -> RuleSource<'a> {
        lock(rules).source(move |folder| {
            let text = read(&folder.join(".gitignore"))?;
            lock(rules).files.insert(folder.to_string_lossy().into_owned(), text.clone());
            Some(text)
        })
    }

    /// Whether git would ignore this file, were the `.gitignore` files those that `read` gives.
    pub fn would_ignore(&self, file: &Path, read: impl Fn(&Path) -> Option<String>) -> bool {
        let (mut matchers, mut path) = (vec![self.reader().base], PathBuf::new());
        file.iter().any(|name| {
            matchers.extend(read(&path.join(".gitignore")).map(|text| matcher(&path, text.lines())));
            path.push(name);
            let mut rules = matchers.iter().rev().map(|rules| rules.matched(&path, path != file));
            rules.find(|rule| !rule.is_none()).is_some_and(|rule| rule.is_ignore())
        })
    }

    pub fn reader(&self) -> RuleSource<'_> {
        self.source(|folder| self.files.get(&*folder.to_string_lossy()).cloned())
    }

    fn source<'a>(&self, text_in: impl Fn(&Path) -> Option<String> + Sync + 'a) -> RuleSource<'a> {
        let private = matcher(Path::new(""), PRIVATE_FILES.into_iter());
        let base = matcher(Path::new(""), self.excludes.lines());
        RuleSource { private, base, tracked: self.tracked.clone(), text_in: Box::new(text_in) }
    }
}

impl RuleSource<'_> {
    pub fn of_folder(&self, folder: &Path) -> Option<Gitignore> {
        (self.text_in)(folder).map(|text| matcher(folder, text.lines()))
    }

    /// Whether git tracks this file, or one inside this folder, in spite of a rule.
    pub fn is_tracked(&self, path: &Path) -> bool {
        self.tracked.range(path.to_owned()..).next().is_some_and(|tracked| tracked.starts_with(path))
    }
}

/// Where the name is not proof enough, the tool's own file must be in it.
pub fn is_tool_folder(folder: &Path) -> bool {
    match () {
        () if folder.ends_with("target") => folder.join("CACHEDIR.TAG").exists(),
        () if may_be_an_environment(folder) => folder.join("pyvenv.cfg").exists(),
        () => has_tool_folder_name(folder),
    }
}

pub fn has_tool_folder_name(path: &Path) -> bool {
    has_cache_name(path) || path.ends_with("node_modules") || may_be_an_environment(path)
}

pub fn has_cache_name(path: &Path) -> bool {
    CACHES.iter().chain(&["target"]).any(|name| path.ends_with(name))
}

/// Such as `.venv`, `venv312` or `myenv`.
fn may_be_an_environment(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        name.as_encoded_bytes().array_windows::<3>().any(|part| part.eq_ignore_ascii_case(b"env"))
    })
}

pub fn is_version_control(path: &Path) -> bool {
    [".git", ".hg", ".jj", ".svn"].iter().any(|name| path.ends_with(name))
}

/// An ignored file that installers, builds and test runs write anew, so that a later version is as good as an earlier.
pub fn is_by_product(ignored: &Path) -> bool {
    const FOLDERS: &str = "node_modules site-packages _build _site .dart_tool .angular .astro .docusaurus .vite \
 build dist target obj coverage htmlcov test-results .cache .next .nuxt .svelte-kit .turbo .parcel-cache .hypothesis";
    let is_for_builds = |name: &OsStr| {
        FOLDERS.split(' ').any(|folder| name == folder) || name.as_encoded_bytes().ends_with(b".egg-info")
    };
    is_machine_made(ignored) || ignored.iter().any(is_for_builds)
}

/// Such a file is a by-product wherever it lies.
pub fn is_machine_made(ignored: &Path) -> bool {
    const ENDINGS: &str = ".log .o .d .a .so .class .pyc .map .gcda .gcno .coverage .tsbuildinfo .eslintcache .testmondata .DS_Store junit.xml coverage.xml coverage.json lcov.info";
    ENDINGS.split(' ').any(|ending| ignored.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes()))
}

/// Spares most names a regular expression.
pub fn may_be_private(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".env")
}

fn matcher<'a>(folder: &Path, lines: impl Iterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in lines {
        // Git too passes over a pattern that it cannot read.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// None if git is absent or cannot read the repository.
async fn git_paths(root: &Path, args: &[&str]) -> Vec<PathBuf> {
    Git::at(root).lines(args).await.unwrap_or_default().into_iter().map(PathBuf::from).collect()
}
