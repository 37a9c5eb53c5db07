//! Where the usual tools keep what they download and build, and where they are installed.

use std::env;
use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};

/// A program, the variable that moves its folder, that folder's usual place, and the caches inside it.
/// Never a folder whose contents are later run as programs or read as settings.
const CACHES: &[(&str, &str, &str, &[&str])] = &[
    ("cargo", "CARGO_HOME", ".cargo", &["registry", "git"]),
    ("npm", "npm_config_cache", ".npm", &["_cacache", "_logs"]),
    ("python3", "XDG_CACHE_HOME", CACHE, &["pip"]),
    ("uv", "XDG_CACHE_HOME", CACHE, &["uv"]),
    ("yarn", "XDG_CACHE_HOME", CACHE, &["yarn"]),
    ("pnpm", "XDG_CACHE_HOME", CACHE, &["pnpm"]),
    ("pnpm", "XDG_DATA_HOME", ".local/share", &["pnpm/store"]),
    ("bun", "BUN_INSTALL", ".bun", &["install/cache"]),
    ("go", "XDG_CACHE_HOME", CACHE, &["go-build"]),
    ("go", "GOPATH", "go", &["pkg/mod", "pkg/sumdb"]),
    ("ccache", "XDG_CACHE_HOME", CACHE, &["ccache"]),
    ("mvn", "MAVEN_USER_HOME", ".m2", &["repository"]),
    ("gradle", "GRADLE_USER_HOME", ".gradle", &["caches", "daemon", "notifications", "workers", ".tmp"]),
];
const CACHE: &str = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
const CARGO_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];
const CACHE_VARIABLES: [&str; 5] =
    ["CARGO_TARGET_DIR", "PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE", "GOMODCACHE"];
const TOOLCHAINS: [&str; 13] = [
    ".local/share/claude",
    ".rustup",
    ".nvm",
    ".volta",
    ".pyenv",
    ".rbenv",
    ".sdkman",
    ".asdf",
    ".local/lib",
    ".local/share/mise",
    ".local/share/uv",
    ".cargo/config.toml",
    ".gitconfig",
];

fn named_by(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// A confined tool could not create its own cache, so those of the installed tools are created here.
pub fn caches(user_home: &Path) -> Vec<PathBuf> {
    let mut caches = Vec::from_iter(CACHE_VARIABLES.into_iter().filter_map(named_by));
    caches.iter().for_each(|cache| _ = fs::create_dir_all(cache));
    for (program, variable, usual, inside) in CACHES {
        let folder = named_by(variable).unwrap_or(user_home.join(usual));
        for cache in inside.iter().map(|name| folder.join(name)) {
            if !cache.exists() && which::which(program).is_ok() {
                let _ = fs::create_dir_all(&cache);
            }
            caches.push(cache);
        }
        let locks = CARGO_LOCKS.iter().filter(|_| *program == "cargo").map(|name| folder.join(name));
        caches.extend(locks.inspect(|lock| _ = OpenOptions::new().append(true).create(true).open(lock)));
    }
    caches
}

/// For a linked git worktree, its own folder inside the main repository, and that repository.
pub fn linked_worktree(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let read = |file: PathBuf| ddc_core::document::read_if_sound(&file);
    let own = root.join(read(root.join(".git"))?.strip_prefix("gitdir:")?.trim());
    let points_back = own.join(read(own.join("gitdir"))?.trim()).canonicalize().ok()? == root.join(".git");
    let common = own.join(read(own.join("commondir"))?.trim());
    points_back.then_some((own, common))
}

/// What stays readable in a hidden home: programs, and what they are installed with.
pub fn toolchains(user_home: &Path) -> Vec<PathBuf> {
    let on_path =
        Vec::from_iter(env::var_os("PATH").iter().flat_map(env::split_paths).chain(env::current_exe()));
    let beside = on_path
        .iter()
        .filter(|folder| folder.ends_with("bin"))
        .flat_map(|bin| ["lib", "libexec", "pyvenv.cfg"].map(|name| bin.with_file_name(name)));
    let known = TOOLCHAINS.iter().map(|name| user_home.join(name));
    beside
        .chain(on_path.clone())
        .chain(known)
        .filter(|path| path.starts_with(user_home) && path != user_home)
        .collect()
}
