//! The caches that tools share among projects. A child in a view reads the user's and writes its own, so that
//! nothing it does to one reaches another project.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::paths::mount_points;

struct CacheSpec {
    program: &'static str,
    /// Each of these variables can name the tool's folder.
    variables: &'static [&'static str],
    /// The folder's usual place. It is a variable for the base folder, that base's default in the user's home, and the
    /// path below the base.
    usual: (&'static str, &'static str, &'static str),
    /// The caches inside the folder. If none is listed, the whole folder is one. A cache must hold no settings.
    inside: &'static [&'static str],
    /// The depth at which the tool keeps downloads that it afterwards only reads. Without mounts, a view's copy of the
    /// cache has links to the user's downloads at this depth.
    linked_depth: Option<u8>,
}

/// This variable names the folder in which most tools keep their caches, those that ddc does not know included.
pub const CACHE_HOME: &str = "XDG_CACHE_HOME";
/// Go tries the proxies that this variable lists, in order.
pub const GO_PROXIES: &str = "GOPROXY";
const CACHE: &str = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
const GRADLE_CACHES: &[&str] = &["caches", GRADLE_DAEMONS, "notifications", "workers", ".tmp"];
/// A daemon that the user started would build the user's tree in place of the view.
const GRADLE_DAEMONS: &str = "daemon";
const TOOLS: &[CacheSpec] = &[
    CacheSpec { linked_depth: Some(1), ..tool("sh", &[CACHE_HOME], ("", ".cache", ""), &[]) },
    tool("cargo", &["CARGO_HOME"], ("", ".cargo", ""), &["registry", "git"]),
    tool("npm", &["npm_config_cache"], ("", ".npm", ""), &[]),
    tool("gradle", &["GRADLE_USER_HOME"], ("", ".gradle", ""), GRADLE_CACHES),
    tool("python3", &["PIP_CACHE_DIR"], (CACHE_HOME, CACHE, "pip"), &[]),
    tool("uv", &["UV_CACHE_DIR"], (CACHE_HOME, CACHE, "uv"), &[]),
    // Yarn goes to the temporary folder by itself when it cannot write its cache.
    tool("yarn", &[], (CACHE_HOME, CACHE, "yarn"), &[]),
    tool("pnpm", &["pnpm_config_cache_dir"], (CACHE_HOME, CACHE, "pnpm"), &[]),
    tool("pnpm", PNPM_STORE, ("XDG_DATA_HOME", ".local/share", "pnpm/store"), &[]),
    tool("bun", &["BUN_INSTALL_CACHE_DIR"], ("BUN_INSTALL", ".bun", "install/cache"), &[]),
    tool("go", &["GOMODCACHE"], ("GOPATH", "go", "pkg/mod"), &[]),
    tool("mvn", &[], ("MAVEN_USER_HOME", ".m2", "repository"), &[]),
    tool("pre-commit", &["PRE_COMMIT_HOME"], (CACHE_HOME, ".cache", "pre-commit"), &[]),
    tool("poetry", &["POETRY_CACHE_DIR"], (CACHE_HOME, CACHE, "pypoetry"), &[]),
    tool("golangci-lint", &["GOLANGCI_LINT_CACHE"], (CACHE_HOME, CACHE, "golangci-lint"), &[]),
    tool("deno", &["DENO_DIR"], (CACHE_HOME, CACHE, "deno"), &[]),
    tool("composer", &["COMPOSER_CACHE_DIR"], (CACHE_HOME, CACHE, "composer"), &[]),
    CacheSpec {
        linked_depth: Some(3),
        ..tool("corepack", &["COREPACK_HOME"], (CACHE_HOME, ".cache", "node/corepack"), &[])
    },
    CacheSpec {
        linked_depth: Some(1),
        ..tool("playwright", &["PLAYWRIGHT_BROWSERS_PATH"], (CACHE_HOME, CACHE, "ms-playwright"), &[])
    },
    CacheSpec {
        linked_depth: Some(1),
        ..tool("cypress", &["CYPRESS_CACHE_FOLDER"], (CACHE_HOME, CACHE, "Cypress"), &[])
    },
    CacheSpec {
        linked_depth: Some(2),
        ..tool("puppeteer", &["PUPPETEER_CACHE_DIR"], ("", ".cache", "puppeteer"), &[])
    },
    CacheSpec {
        linked_depth: Some(2),
        ..tool("dotnet", &["NUGET_PACKAGES"], ("", ".nuget", "packages"), &[])
    },
];
const PNPM_STORE: &[&str] = &["pnpm_config_store_dir", "npm_config_store_dir"];
/// Cargo's build folder is a shared cache only when this variable moves it out of the project.
const CARGO_TARGET: CacheSpec = tool("cargo", &["CARGO_TARGET_DIR"], ("", "", ""), &[]);
/// These are addressed by hash or signed, and hold no source to edit, so they are shared as they are.
const VERIFIED: [CacheSpec; 3] = [
    tool("go", &["GOCACHE"], (CACHE_HOME, CACHE, "go-build"), &[]),
    tool("go", &[], ("GOPATH", "go", "pkg/sumdb"), &[]),
    tool("ccache", &[], (CACHE_HOME, CACHE, "ccache"), &[]),
];
const CARGO_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];
/// Cargo unpacks each package two folders below these, and then writes its `.cargo-ok`.
const CARGO_SOURCES: [&str; 2] = ["registry/src", "git/checkouts"];
const LARGEST_COPIED: u64 = 4 << 10;

const fn tool(
    program: &'static str,
    variables: &'static [&'static str],
    usual: (&'static str, &'static str, &'static str),
    inside: &'static [&'static str],
) -> CacheSpec {
    CacheSpec { program, variables, usual, inside, linked_depth: None }
}

/// One tool's folder on this host.
#[derive(Clone)]
pub struct ToolCache {
    tool: &'static CacheSpec,
    pub folder: PathBuf,
}

impl CacheSpec {
    /// A confined tool could not create its own cache, so that of an installed tool is created here.
    fn find(&'static self, user_home: &Path) -> Option<ToolCache> {
        let named_by =
            |variable: &str| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let (base, default, rest) = self.usual;
        let named = self.variables.iter().find_map(|variable| named_by(variable));
        let is_wanted = named.is_some();
        let usual =
            || (!default.is_empty()).then(|| named_by(base).unwrap_or(user_home.join(default)).join(rest));
        let cache = ToolCache { tool: self, folder: named.or_else(usual)? };
        if cache.parts().any(|(_, part)| !part.exists()) && (is_wanted || which::which(self.program).is_ok())
        {
            cache.parts().for_each(|(_, part)| _ = fs::create_dir_all(part));
        }
        Some(ToolCache { folder: cache.folder.canonicalize().ok()?, ..cache })
    }
}

pub fn find(user_home: &Path) -> Vec<ToolCache> {
    TOOLS.iter().chain([&CARGO_TARGET]).filter_map(|tool| tool.find(user_home)).collect()
}

/// Returns the caches and lock files that every child may write directly.
pub fn always_shared(user_home: &Path, caches: &[ToolCache]) -> Vec<PathBuf> {
    let cargo_homes = caches.iter().filter(|cache| cache.is_cargo_home());
    let locks = cargo_homes.flat_map(|cache| CARGO_LOCKS.map(|name| cache.folder.join(name)));
    let locks = locks.inspect(|lock| _ = OpenOptions::new().append(true).create(true).open(lock));
    VERIFIED.iter().filter_map(|tool| tool.find(user_home)).map(|cache| cache.folder).chain(locks).collect()
}

impl ToolCache {
    /// The folders that the tool writes, each with its path from the tool's folder.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        let names = if self.tool.inside.is_empty() { &[""][..] } else { self.tool.inside };
        names.iter().map(|name| (*name, self.folder.join(name).components().collect()))
    }

    /// A name that no other cache has.
    pub fn name(&self) -> &'static str {
        self.tool.variables.first().unwrap_or(&self.tool.program)
    }

    pub fn is_cache_home(&self) -> bool {
        self.name() == CACHE_HOME
    }

    /// Whether the cache holds none of these folders and no mount point.
    /// An overlay can neither hold its own layer nor, without privileges, lie over a mount.
    pub fn is_apart_from(&self, folders: &[&Path]) -> bool {
        let table = fs::read("/proc/self/mounts").unwrap_or_default();
        !folders.iter().any(|folder| folder.starts_with(&self.folder))
            && !mount_points(&table).any(|point| point.starts_with(&self.folder) && point != self.folder)
    }

    pub fn starts_empty(&self, part: &str) -> bool {
        part == GRADLE_DAEMONS
    }

    fn is_cargo_home(&self) -> bool {
        self.name() == "CARGO_HOME"
    }

    /// Returns the variables that send the tool to `folder`, and make it look in the user's cache first where it can.
    pub fn variables(&self, folder: &Path, project: &Path) -> Vec<(&'static str, OsString)> {
        if self.tool.program == "pnpm" && !has_near_the_top(project, "pnpm-lock.yaml") {
            // npm warns of settings that it does not know.
            return vec![];
        }
        let mut variables = Vec::from_iter(self.tool.variables.iter().map(|name| (*name, folder.into())));
        let (shared, set) =
            (self.folder.display(), |name| env::var(name).ok().filter(|value| !value.is_empty()));
        let fallback = match self.tool.program {
            _ if folder == self.folder => None,
            "gradle" => Some(("GRADLE_RO_DEP_CACHE", format!("{shared}/caches"))),
            "go" => {
                let proxies = go_proxies().unwrap_or_else(|| "direct".into());
                Some((GO_PROXIES, format!("file://{shared}/cache/download,{proxies}")))
            }
            "mvn" => {
                let (others, own) = (set("MAVEN_OPTS").unwrap_or_default(), folder.display());
                Some((
                    "MAVEN_OPTS",
                    format!("{others} -Dmaven.repo.local={own} -Dmaven.repo.local.tail={shared}"),
                ))
            }
            _ => None,
        };
        variables.extend(fallback.map(|(name, value)| (name, value.into())));
        variables
    }

    /// pnpm keeps its store on the project's own mount unless it is told where that is.
    pub fn must_be_named(&self) -> bool {
        self.tool.variables == PNPM_STORE
    }

    /// Makes a folder that takes the place of the user's where nothing can be mounted. Links lead to the user's
    /// settings and, since cargo can look nowhere else, to the packages that it has.
    pub fn create_private_copy(&self, folder: &Path, project: &Path) -> io::Result<()> {
        if folder.exists() {
            return Ok(());
        }
        fs::create_dir_all(folder)?;
        if self.tool.inside.is_empty() {
            let Some(depth) = self.tool.linked_depth else { return Ok(()) };
            // A tool keeps its locks and its notes under names that start with a dot.
            let names = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.file_name());
            return names
                .filter(|name| !name.as_encoded_bytes().starts_with(b"."))
                .try_for_each(|name| link_below(&self.folder.join(&name), &folder.join(&name), depth - 1));
        }
        for name in fs::read_dir(&self.folder)?.flatten().map(|entry| entry.file_name()) {
            let is_written = self.tool.inside.iter().any(|cache| name == *cache)
                || name.as_encoded_bytes().starts_with(b".");
            if !is_written {
                symlink(self.folder.join(&name), folder.join(&name))?;
            }
        }
        if self.is_cargo_home() && has_near_the_top(project, "Cargo.toml") {
            let packages = CARGO_SOURCES.into_iter().chain(["registry/cache"]).map(|part| (part, 2));
            for (part, depth) in packages.chain([("registry/index", u8::MAX), ("git/db", u8::MAX)]) {
                link_below(&self.folder.join(part), &folder.join(part), depth)?;
            }
        }
        Ok(())
    }

    /// Whether a package in a child's own part of this cache was written after cargo had unpacked it. Cargo assumes
    /// that packages never change, so what it has built from an edited one outlasts the edit.
    pub fn was_edited(&self, part_at: impl Fn(&str) -> PathBuf) -> bool {
        let sources =
            CARGO_SOURCES.iter().filter(|_| self.is_cargo_home()).filter_map(|path| path.split_once('/'));
        let packages = sources
            .flat_map(|(part, rest)| folders_in(&part_at(part).join(rest)))
            .flat_map(|it| folders_in(&it));
        packages.into_iter().any(|package| changed_since(&package, change_time(&package.join(".cargo-ok"))))
    }
}

/// Returns the proxies that Go uses when the variable is not set. The variable can hold a password, so a child's own
/// value is put in when it starts.
fn go_proxies() -> Option<String> {
    let mut go = std::process::Command::new("go");
    let output = go.args(["env", GO_PROXIES]).env_remove(GO_PROXIES).current_dir("/").output().ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned()).filter(|proxies| !proxies.is_empty())
}

fn has_near_the_top(project: &Path, name: &str) -> bool {
    project.join(name).exists() || folders_in(project).iter().any(|folder| folder.join(name).exists())
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .collect()
}

fn change_time(path: &Path) -> Option<(i64, i64)> {
    path.symlink_metadata().ok().map(|found| (found.ctime(), found.ctime_nsec()))
}

fn changed_since(folder: &Path, time: Option<(i64, i64)>) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => entry.file_name() != ".git" && changed_since(&entry.path(), time),
        _ => change_time(&entry.path()) > time,
    })
}

/// Recreates the folders down to `depth`, and links to what is below. Small files are copied, since tools rewrite those.
fn link_below(from: &Path, to: &Path, depth: u8) -> io::Result<()> {
    match from.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if found.is_dir() && depth > 0 => {
            fs::create_dir_all(to)?;
            fs::read_dir(from)?
                .flatten()
                .try_for_each(|entry| link_below(&entry.path(), &to.join(entry.file_name()), depth - 1))
        }
        Ok(found) if found.is_file() && found.len() <= LARGEST_COPIED => fs::copy(from, to).map(drop),
        Ok(_) => symlink(from, to),
    }
}
