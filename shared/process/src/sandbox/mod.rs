//! Confinement: which paths a child may write and read. This module decides, and the supervisor enforces.

mod caches;
mod credentials;
mod denial;
mod hiding;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod network;
mod reuse;
mod seatbelt;
mod tools;
mod view;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::rc::Rc;
use std::time::Duration;

use ddc_config::ContainerSettings;
use ddc_core::evidence::ExitStatus;
use ddc_core::{Error, Result};
use serde::{Deserialize, Serialize};

use self::caches::Cache;
use self::credentials::Credentials;
use self::hiding::Hidden;
use self::view::Viewing;
use crate::handle::Pool;
use crate::{Environment, Job};

pub(crate) use self::reuse::FileStamps;
pub use self::view::{Layout, Overlay};

/// Set for every child of a run, to the home whose goals it may not command.
pub(crate) const INSIDE: &str = "DDC_INSIDE";
/// How many more times ddc may be started from within what ddc has started.
const HOPS_LEFT: &str = "DDC_HOPS_LEFT";
/// The one folder of ddc's home that can hold a workspace.
pub const WORKTREES: &str = "worktrees";
const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];
const NO_SANDBOX: &str = "pass --no-sandbox to go without confinement";

/// What a sandbox is built around.
pub struct SandboxOptions<'a> {
    pub root: &'a Path,
    pub home: &'a Path,
    pub config_file: &'a Path,
    /// The files in which agent CLIs keep their logins. Each is hidden from all but its own CLI.
    pub logins: Vec<PathBuf>,
    pub settings: &'a ContainerSettings,
}

#[derive(Clone)]
pub struct Sandbox {
    /// The workspace, as children see it.
    root: PathBuf,
    home: PathBuf,
    /// For a role that may not write the workspace. `None` when confinement is off.
    policy: Option<Policy>,
    caches: Vec<Cache>,
    hidden: Hidden,
    has_overlays: bool,
    view: Option<Viewing>,
    pool: Option<Rc<Pool>>,
    hops_left: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Worker,
    /// As a worker, but offline in the strict form.
    Check,
    /// As a check, but always online.
    Setup,
    /// The same, with the logins of registries and git hosts. It must run no code of a worker's.
    Download,
    ReadOnly,
}

/// Of two entries that cover a path, the longer one holds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Policy {
    writable: Vec<PathBuf>,
    read_only: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    /// Hidden files, each with the one that is mounted in its place.
    replaced: Vec<(PathBuf, PathBuf)>,
    /// What cannot be connected to.
    sockets: Vec<PathBuf>,
    /// What is mounted before all else.
    view: Option<Layout>,
    strict: bool,
    offline: bool,
    /// This host lets a child have mounts of its own.
    may_mount: bool,
}

impl Sandbox {
    pub fn off(root: &Path, home: &Path) -> Self {
        Self {
            root: root.to_owned(),
            home: real(home),
            policy: None,
            caches: vec![],
            hidden: Hidden::default(),
            has_overlays: false,
            view: None,
            pool: None,
            hops_left: 0,
        }
    }

    /// Refuses if the runs that enclose this process, in whatever homes, are as many as any of them allows.
    pub fn within_hops(self, most: u16) -> Result<Self> {
        let hops_left = match std::env::var(HOPS_LEFT) {
            Ok(left) => {
                left.parse::<u16>().ok().map(|left| left.min(most)).and_then(|left| left.checked_sub(1))
            }
            Err(_) => Some(most),
        };
        let too_deep = || {
            Error::input("ddc has been started from inside too many of its own runs")
                .hint("the limit is `dispatch_guard.max_hop_depth`")
        };
        Ok(Self { hops_left: hops_left.ok_or_else(too_deep)?, ..self })
    }

    /// Refuses a host that cannot confine a child.
    pub async fn prepare(grounds: SandboxOptions<'_>) -> Result<Self> {
        let user_home = std::env::home_dir().map(|home| real(&home));
        let extra = full_paths("container.writable", &grounds.settings.writable)?;
        let temporary = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
        let mut caches = user_home.as_deref().map(caches::find).unwrap_or_default();
        let usual =
            DEVICES.map(PathBuf::from).into_iter().chain(temporary).chain(
                user_home.as_deref().map(|home| caches::always_shared(home, &caches)).unwrap_or_default(),
            );
        // What the settings open is shared as it is.
        caches.retain(|cache| {
            !extra
                .iter()
                .any(|opened| cache.parts().any(|(_, part)| part == *opened) || cache.folder == *opened)
        });
        let mut policy = Policy {
            writable: existing(usual.chain(extra.clone())),
            read_only: existing([grounds.config_file.to_owned()]),
            hidden: existing(grounds.logins),
            strict: grounds.settings.sandbox_enabled,
            ..Policy::default()
        };
        let mut sandbox = Self::off(grounds.root, grounds.home);
        policy.read_only.retain(|file| !file.starts_with(&sandbox.home));
        sandbox.hide(&mut policy, Credentials::find(user_home.as_deref().unwrap_or(Path::new("/"))))?;
        policy.show(extra, &sandbox.home);
        if let Some(user_home) =
            user_home.filter(|home| policy.strict && home != grounds.root && home.parent().is_some())
        {
            policy.read_only.extend(existing(tools::toolchains(&user_home)));
            policy.hidden.push(user_home);
        }
        policy.hidden.extend(full_paths("container.hidden", &grounds.settings.hidden)?);
        policy.show(full_paths("container.readable", &grounds.settings.readable)?, &sandbox.home);
        policy.hidden.push(sandbox.home.clone());
        policy.writable.retain(|path| !path.starts_with(&sandbox.home));
        if sandbox.root.starts_with(&sandbox.home)
            && sandbox.root.parent() != Some(&sandbox.home.join(WORKTREES))
        {
            return Err(Error::input("the workspace lies inside ddc's home")
                .hint("work elsewhere, or name another --home"));
        }
        caches.retain(|cache| !cache.folder.starts_with(&sandbox.home));
        caches.retain(|cache| {
            !cache.holds_all() || !policy.strict && cache.is_apart_from(&[&sandbox.home, &sandbox.root])
        });
        (sandbox.policy, sandbox.caches) = (Some(policy), caches);
        sandbox.try_on_this_host().await.map(|()| sandbox)
    }

    /// With no mounts Landlock works alone. Mounts are the only way to protect a path inside a writable
    /// folder and leave that folder whole.
    async fn try_on_this_host(&mut self) -> Result<()> {
        let Err(why_no_mounts) = self.trial(true).await else { return Ok(()) };
        let policy = self.policy(Access::Worker, &[]).unwrap_or_default();
        if let Some(path) = policy.shielded().find(|path| path.starts_with(&self.root)) {
            let message =
                format!("this host cannot protect {} inside the workspace: {why_no_mounts}", path.display());
            return Err(Error::input(message).hint(format!("move it elsewhere, or {NO_SANDBOX}")));
        }
        let refuse =
            |cause| Error::input(format!("this host cannot confine a worker: {cause}")).hint(NO_SANDBOX);
        self.trial(false).await.map_err(refuse)
    }

    /// For many short children, which then share a supervisor for as long as its confinement holds.
    pub fn with_lasting_supervisors(self) -> Self {
        Self { pool: Some(Rc::default()), ..self }
    }

    /// Starts a child that does nothing, under a policy that asks all that any role's will.
    async fn trial(&mut self, may_mount: bool) -> Result<(), String> {
        self.policy.iter_mut().for_each(|policy| policy.may_mount = may_mount);
        let mut policy = self.policy(Access::Check, &[]).unwrap_or_default();
        policy.read_only.push(self.root.clone());
        Self::run_nothing(policy).await
    }

    async fn run_nothing(policy: Policy) -> Result<(), String> {
        let job = Job::shell(":", Path::new("/"), Environment::default(), Duration::from_secs(30));
        let finished = job.under(Some(policy), None).run().await.map_err(|error| error.message)?;
        if finished.exit == ExitStatus::SUCCESS { Ok(()) } else { Err(finished.stderr) }
    }

    /// Whether this process was started by a run whose home is this one.
    pub fn encloses_us(home: &Path) -> bool {
        std::env::var_os(INSIDE).is_some_and(|inside| real(home) == inside)
    }

    pub fn is_on(&self) -> bool {
        self.policy.is_some()
    }

    /// For tools that ddc carries out itself on a worker's behalf, inside the workspace.
    pub fn shields(&self, stored: &Path) -> bool {
        let path = self.for_children().path(stored);
        let in_workspace = |shielded: &&PathBuf| shielded.starts_with(&self.root) && **shielded != self.root;
        let others = self.policy.iter().flat_map(|policy| policy.hidden.iter().chain(&policy.read_only));
        others.chain([&self.home]).filter(in_workspace).any(|shielded| path.starts_with(shielded))
    }

    /// `own` are paths that this child alone may write.
    pub(crate) fn confine<'a>(&self, job: Job<'a>, access: Access, own: &[PathBuf]) -> Job<'a> {
        self.turn_caches_to(access);
        let mut policy = self.policy(access, own);
        let job = policy.iter_mut().fold(job, |job, policy| self.lend_credentials(job, access, policy));
        // A variable that was set for this child in particular stays.
        let is_inherited =
            |name: &str| job.environment().0.get(OsStr::new(name)) == std::env::var_os(name).as_ref();
        let variables = self.view.iter().flat_map(|view| &view.variables);
        Vec::from_iter(variables.filter(|(name, _)| *name != caches::ALL || is_inherited(name)))
            .into_iter()
            .fold(job.relocated(self.for_children()), |job, (name, value)| job.env(name, value))
            .env(INSIDE, &self.home)
            .env(HOPS_LEFT, self.hops_left.to_string())
            .under(policy, self.pool.clone())
    }

    fn policy(&self, access: Access, own: &[PathBuf]) -> Option<Policy> {
        let (mut policy, mut own) = (self.policy.clone()?, existing(own.iter().cloned()));
        own.retain(|path| !path.starts_with(&self.home));
        policy.writable.extend(own.clone());
        policy.show(own, &self.home);
        policy.offline = policy.strict && access == Access::Check;
        if access == Access::ReadOnly { &mut policy.read_only } else { &mut policy.writable }
            .push(self.root.clone());
        self.add_caches_and_view(&mut policy, access);
        Some(policy)
    }
}

impl Policy {
    /// The protected paths that lie inside a writable folder.
    fn shielded(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        let is_exposed =
            |path: &&PathBuf| self.writable.iter().any(|folder| path.starts_with(folder) && *path != folder);
        self.hidden.iter().chain(&self.read_only).filter(is_exposed).chain(self.covered())
    }

    fn covered(&self) -> &[PathBuf] {
        self.view.as_ref().map_or(&[], |view| &view.covered)
    }

    fn may_write(&self, path: &Path) -> bool {
        let longest = |entries| longest_around(path, entries);
        longest(&self.writable) > longest(&self.read_only).max(longest(&self.hidden))
    }
}

/// The length of the longest entry that covers the path.
fn longest_around(path: &Path, entries: &[PathBuf]) -> Option<usize> {
    entries.iter().filter(|entry| path.starts_with(entry)).map(|entry| entry.as_os_str().len()).max()
}

/// Where a supervisor puts its children. It stays outside itself, where they cannot signal it.
pub(crate) struct Enclosure {
    policy: Option<Policy>,
    #[cfg(target_os = "linux")]
    rules: Option<landlock::Rules>,
}

impl Enclosure {
    pub(crate) fn enter(policy: Option<Policy>) -> io::Result<Self> {
        Ok(Self {
            #[cfg(target_os = "linux")]
            rules: policy.as_ref().map(landlock::enter).transpose()?,
            policy,
        })
    }

    pub(crate) fn spawn(&self, program: &OsStr, prepare: impl FnOnce(&mut Command)) -> io::Result<Child> {
        // The condition at run time keeps Seatbelt's arm compiled, and so checked, on Linux too.
        let seatbelt = self.policy.as_ref().filter(|_| !cfg!(target_os = "linux"));
        let mut command =
            seatbelt.map_or_else(|| Command::new(program), |policy| seatbelt::command(policy, program));
        prepare(&mut command);
        #[cfg(target_os = "linux")]
        if let Some(rules) = &self.rules {
            return landlock::spawn(rules, command);
        }
        command.spawn()
    }
}

/// From the text of `/proc/self/mounts`.
fn mount_points(table: &[u8]) -> impl Iterator<Item = PathBuf> {
    let points =
        table.split(|byte| *byte == b'\n').filter_map(|line| str::from_utf8(line).ok()?.split(' ').nth(1));
    points.map(|point| point.replace("\\040", " ").into())
}

fn real(path: &Path) -> PathBuf {
    let resolve = |ancestor: &Path| {
        Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?).components().collect())
    };
    path.ancestors().find_map(resolve).unwrap_or(path.to_owned())
}

fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(
        paths.into_iter().filter_map(|path| path.canonicalize().ok()).filter(|path| path.to_str().is_some()),
    );
    paths.sort();
    paths.dedup();
    paths
}

/// The paths of a setting, which must exist and may start with `~`.
pub fn full_paths(key: &str, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let expand = |path: &PathBuf| {
        let in_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
        let path = in_home.map_or(path.clone(), |(rest, home)| home.join(rest));
        path.canonicalize().ok().filter(|_| path.is_absolute()).ok_or_else(|| {
            Error::input(format!("`{key}` names {}, which is not the full path of anything", path.display()))
                .hint("create it first, and write it from / or ~")
        })
    };
    paths.iter().map(expand).collect()
}
