//! Recognises the folders and files that tools write: caches, installed packages and build products.

use std::ffi::OsStr;
use std::path::Path;

/// Folders that tools fill by themselves, and build anew when they are missing. Cargo's `target` is one too.
pub const CACHES: [&str; 7] =
    ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".gradle"];

/// Whether this folder is a cache or holds installed packages. If its name is ambiguous, the tool's marker file
/// must be in it.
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

/// Whether the name could be that of a Python environment, such as `.venv`, `venv312` or `myenv`.
fn may_be_an_environment(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        name.as_encoded_bytes().array_windows::<3>().any(|part| part.eq_ignore_ascii_case(b"env"))
    })
}

pub fn is_version_control(path: &Path) -> bool {
    [".git", ".hg", ".jj", ".svn"].iter().any(|name| path.ends_with(name))
}

/// Whether installers, builds or test runs write this ignored file anew, so that nothing is lost when it is replaced.
pub fn is_by_product(ignored: &Path) -> bool {
    const FOLDERS: &str = "node_modules site-packages _build _site .dart_tool .angular .astro .docusaurus .vite \
 build dist target obj coverage htmlcov test-results .cache .next .nuxt .svelte-kit .turbo .parcel-cache .hypothesis";
    let is_for_builds = |name: &OsStr| {
        FOLDERS.split(' ').any(|folder| name == folder) || name.as_encoded_bytes().ends_with(b".egg-info")
    };
    is_generated(ignored) || ignored.iter().any(is_for_builds)
}

/// Whether the ending of this ignored file marks it as a by-product, in whichever folder it lies.
pub fn is_generated(ignored: &Path) -> bool {
    const ENDINGS: &str = ".log .o .d .a .so .class .pyc .map .gcda .gcno .coverage .tsbuildinfo .eslintcache .testmondata .DS_Store junit.xml coverage.xml coverage.json lcov.info";
    ENDINGS.split(' ').any(|ending| ignored.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes()))
}
