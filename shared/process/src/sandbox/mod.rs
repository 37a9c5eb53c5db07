//! Deciding which paths each child of a run may read and write. The supervisor enforces the decision.

mod caches;
mod call_folders;
mod denial;
mod toolchains;
mod view;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use ddc_config::ContainerSettings;
use ddc_core::evidence::ExitStatus;
use ddc_core::{Error, Result};
use tracing::debug;

use self::caches::ToolCache;
use self::call_folders::CallFolders;
use self::view::ViewMapping;
use crate::credentials::hidden::HiddenCredentials;
use crate::credentials::variables::registry_logins;
use crate::environment::{Environment, INSIDE};
use crate::handle::SupervisorPool;
use crate::job::{Job, Supervision};
use crate::layout::{Overlay, ViewLayout};
use crate::paths::{existing, full_paths, resolve};
use crate::policy::{Access, Policy};
use crate::relocation::Relocation;
use crate::scratch::{self, Scratch};

/// This variable says how many more times ddc may be started from within what ddc has started.
const HOPS_LEFT: &str = "DDC_HOPS_LEFT";
/// The one folder of ddc's home that can hold a workspace.
pub const WORKTREES: &str = "worktrees";
const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];
const NO_SANDBOX: &str = "pass --no-sandbox to go without confinement";

/// `root` is the workspace's root, and `home` is ddc's home.
pub struct SandboxOptions<'a> {
    pub root: &'a Path,
    pub home: &'a Path,
    pub config_file: &'a Path,
    /// The files in which agent CLIs keep their logins. Each is hidden from all but its own CLI.
    pub logins: Vec<PathBuf>,
    pub settings: &'a ContainerSettings,
}

/// The confinement of one run's children. It makes a policy for each child as that child starts.
#[derive(Clone)]
pub struct Sandbox {
    /// The workspace, as children see it.
    root: PathBuf,
    home: PathBuf,
    /// The part of the policy that all children share. It is `None` when confinement is off.
    policy: Option<Policy>,
    caches: Vec<ToolCache>,
    credentials: Option<Rc<HiddenCredentials>>,
    /// Children may read these paths even if they hold credentials.
    shown: Vec<PathBuf>,
    call_folders: Rc<CallFolders>,
    has_overlays: bool,
    view: Option<ViewMapping>,
    pool: Option<Rc<SupervisorPool>>,
    hops_left: u16,
}

impl Sandbox {
    /// Returns a sandbox that confines nothing. Its children are still supervised, and still get no secret variables.
    pub fn off(root: &Path, home: &Path) -> Self {
        Self {
            root: root.to_owned(),
            home: resolve(home),
            policy: None,
            caches: vec![],
            credentials: None,
            shown: vec![],
            call_folders: Rc::default(),
            has_overlays: false,
            view: None,
            pool: None,
            hops_left: 0,
        }
    }

    /// Fails if this process is nested in more runs of ddc than `most`, or than any of those runs allows.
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

    /// Builds the sandbox and tries it. It fails on a host that cannot confine a child.
    pub async fn prepare(options: SandboxOptions<'_>) -> Result<Self> {
        let user_home = std::env::home_dir().map(|home| resolve(&home));
        let writable_by_settings = full_paths("container.writable", &options.settings.writable)?;
        let temporary = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
        let mut caches = user_home.as_deref().map(caches::find).unwrap_or_default();
        let usual =
            DEVICES.map(PathBuf::from).into_iter().chain(temporary).chain(
                user_home.as_deref().map(|home| caches::always_shared(home, &caches)).unwrap_or_default(),
            );
        // A cache that the settings make writable is shared as it is, so a view gets no copy of it.
        caches.retain(|cache| {
            !writable_by_settings
                .iter()
                .any(|opened| cache.parts().any(|(_, part)| part == *opened) || cache.folder == *opened)
        });
        let mut policy = Policy {
            writable: existing(usual.chain(writable_by_settings.clone())),
            read_only: existing([options.config_file.to_owned()]),
            hidden: existing(options.logins),
            strict: options.settings.sandbox_enabled,
            ..Policy::default()
        };
        let mut sandbox = Self::off(options.root, options.home);
        policy.read_only.retain(|file| !file.starts_with(&sandbox.home));
        let readable = full_paths("container.readable", &options.settings.readable)?;
        policy.show(writable_by_settings.clone(), &sandbox.home);
        if let Some(user_home) =
            user_home.clone().filter(|home| policy.strict && home != options.root && home.parent().is_some())
        {
            policy.read_only.extend(existing(toolchains::find(&user_home)));
            policy.hidden.push(user_home);
        }
        policy.hidden.extend(full_paths("container.hidden", &options.settings.hidden)?);
        policy.show(readable.clone(), &sandbox.home);
        policy.hidden.extend(scratch::private_parent().filter(|folder| !folder.starts_with(&sandbox.root)));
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
            !cache.is_cache_home() || !policy.strict && cache.is_apart_from(&[&sandbox.home, &sandbox.root])
        });
        let user_home = user_home.as_deref().unwrap_or(Path::new("/"));
        let opened = [writable_by_settings, readable].concat();
        sandbox.credentials =
            Some(HiddenCredentials::find(user_home, &sandbox.root, &sandbox.home, opened)?.into());
        (sandbox.policy, sandbox.caches) = (Some(policy), caches);
        sandbox.choose_enforcement().await.map(|()| sandbox)
    }

    /// Uses mounts if the host allows them, and otherwise Landlock alone.
    /// Mounts are the only way to protect a path inside a writable
    /// folder and leave that folder whole.
    async fn choose_enforcement(&mut self) -> Result<()> {
        let Err(why_no_mounts) = self.try_enforcement(true).await else { return Ok(()) };
        debug!(
            "This host gives a child no mounts of its own, so confinement does without them: {why_no_mounts}"
        );
        let policy = self.policy(Access::Worker, &[]).unwrap_or_default();
        if let Some(path) = policy.protected().find(|path| path.starts_with(&self.root)) {
            let message =
                format!("this host cannot protect {} inside the workspace: {why_no_mounts}", path.display());
            return Err(Error::input(message).hint(format!("move it elsewhere, or {NO_SANDBOX}")));
        }
        let refuse =
            |cause| Error::input(format!("this host cannot confine a worker: {cause}")).hint(NO_SANDBOX);
        self.try_enforcement(false).await.map_err(refuse)
    }

    /// Lets children with the same policy reuse a supervisor, which pays when there are many short ones.
    pub fn with_supervisor_pool(self) -> Self {
        Self { pool: Some(Rc::default()), ..self }
    }

    /// Starts a child that does nothing, under a policy that asks of the host everything that any role will.
    async fn try_enforcement(&mut self, may_mount: bool) -> Result<(), String> {
        self.policy.iter_mut().for_each(|policy| policy.may_mount = may_mount);
        let mut policy = self.policy(Access::Check, &[]).unwrap_or_default();
        policy.read_only.push(self.root.clone());
        Self::probe(policy).await
    }

    async fn probe(policy: Policy) -> Result<(), String> {
        let job = Job::shell(":", Path::new("/"), Environment::default(), Duration::from_secs(30));
        let finished = job
            .unlogged()
            .supervised(Supervision { policy: Some(policy), ..Supervision::default() })
            .run()
            .await
            .map_err(|error| error.message)?;
        if finished.exit == ExitStatus::SUCCESS { Ok(()) } else { Err(finished.stderr) }
    }

    /// Whether this process was started by a run whose home is this one.
    pub fn is_inside_run(home: &Path) -> bool {
        std::env::var_os(INSIDE).is_some_and(|inside| resolve(home) == inside)
    }

    pub fn is_on(&self) -> bool {
        self.policy.is_some()
    }

    /// Whether children may not touch this stored path of the workspace. A tool that ddc runs in its own process on
    /// a worker's behalf must ask this, since no policy binds it.
    pub fn protects(&self, stored: &Path) -> bool {
        let path = self.for_children().path(stored);
        let in_workspace =
            |protected: &&PathBuf| protected.starts_with(&self.root) && **protected != self.root;
        let others = self.policy.iter().flat_map(|policy| policy.hidden.iter().chain(&policy.read_only));
        others.chain([&self.home]).filter(in_workspace).any(|protected| path.starts_with(protected))
    }

    /// Finds out whether views can be mounted whose files lie in this folder.
    pub async fn trying_overlays_in(mut self, folder: &Path) -> Self {
        if self.policy.as_ref().is_some_and(|policy| policy.may_mount)
            && let Ok(scratch) = Scratch::create_in(folder)
            && let Ok(lower) = scratch.folder("lower")
        {
            let overlay = Overlay { at: lower.clone(), lower: vec![lower], layer: scratch.path().to_owned() };
            let view = Some(ViewLayout { overlays: vec![overlay], ..ViewLayout::default() });
            self.has_overlays = Self::probe(Policy { may_mount: true, view, ..Policy::default() })
                .await
                .inspect_err(|why| debug!("No overlay can be mounted, so views are copies: {why}"))
                .is_ok();
        }
        self
    }

    /// Without overlays a view has a path of its own, and copies of what would have been mounted in it.
    pub fn has_overlays(&self) -> bool {
        self.has_overlays
    }

    /// Whether checks are kept offline.
    pub fn is_strict(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.strict)
    }

    /// Returns a sandbox for the children that work in a view. They cannot write this sandbox's own workspace.
    pub fn for_view(&self, layout: ViewLayout) -> Result<Self> {
        let is_mounted_in_place = self.has_overlays && layout.original.is_some();
        // ddc itself writes the layers of a project's overlays, which it may not do while they are mounted.
        let pool = (layout.overlays.is_empty() && layout.borrowed.is_empty()).then(Rc::default);
        let mut sandbox = Self { pool, ..self.clone() };
        sandbox.caches.retain(|cache| !cache.folder.starts_with(&self.root));
        let view = ViewMapping::prepare(layout, sandbox.caches.clone(), self.has_overlays)?;
        if let Some(policy) = sandbox.policy.as_mut().filter(|_| !is_mounted_in_place) {
            // What is protected in the workspace must also be protected at its path in the view.
            for paths in [&mut policy.hidden, &mut policy.read_only] {
                let in_workspace =
                    paths.iter().filter(|path| path.starts_with(&self.root) && **path != self.home);
                let in_view = Vec::from_iter(in_workspace.map(|path| view.relocation.path(path)));
                paths.extend(in_view);
            }
            policy.read_only.extend((self.root != view.root).then(|| self.root.clone()));
        }
        Ok(Self { root: view.root.clone(), view: Some(view), ..sandbox })
    }

    /// Maps the paths that ddc or the user gives to the paths that a child in the view must use.
    pub fn for_children(&self) -> Relocation {
        self.view.as_ref().map(|view| view.relocation.clone()).unwrap_or_default()
    }

    /// The workspace's root, as the user's own settings name it.
    pub fn project(&self) -> &Path {
        self.view.as_ref().and_then(|view| view.layout.original.as_deref()).unwrap_or(&self.root)
    }

    /// Returns where the view stores the file that a child, or the user, knows by this path.
    pub fn stored(&self, path: &Path) -> PathBuf {
        self.to_stored().path(path)
    }

    fn to_stored(&self) -> Relocation {
        match self.view.as_ref().map(|view| &view.layout) {
            Some(ViewLayout { original: Some(original), tree, .. }) => {
                Relocation::default().and(original, tree)
            }
            _ => Relocation::default(),
        }
    }

    /// Whether an overlay lies over this stored path, so that only a child can see what is there.
    pub fn is_mounted_over(&self, path: &Path) -> bool {
        let path = self.for_children().path(path);
        self.view.iter().flat_map(|view| &view.layout.overlays).any(|overlay| path.starts_with(&overlay.at))
    }

    /// Maps the user's caches to a view's copies of them. Installers write their cache's path into what they install.
    pub fn cache_relocation(&self, own_caches: &Path) -> Relocation {
        if self.has_overlays {
            Relocation::default()
        } else {
            view::cache_relocation(&self.caches, own_caches)
        }
    }

    /// Returns the folder with the worker's caches, if the worker edited a package there.
    pub fn edited_caches(&self) -> Option<PathBuf> {
        self.view.as_ref()?.edited_caches()
    }

    /// Returns a sandbox whose children may also read these paths. ddc's home stays hidden.
    pub fn showing(&self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let (mut sandbox, paths) = (self.clone(), existing(paths));
        sandbox.policy.iter_mut().for_each(|policy| policy.show(paths.clone(), &self.home));
        sandbox.shown.extend(paths);
        sandbox
    }

    /// Creates the scratch folder of one call to this runtime. A confined child can read it only if
    /// [`Job::confined`] is given its path, or that of another call to the same runtime in this run.
    pub fn call_folder(&self, runtime: &str) -> Result<Scratch> {
        self.call_folders.create(runtime)
    }

    /// Whether an installer may have failed for want of a login that [`Access::Download`] would give it.
    pub fn hides_registry_logins(&self) -> bool {
        !self.hidden_registry_logins().is_empty() || registry_logins().next().is_some()
    }

    fn hidden_registry_logins(&self) -> Vec<PathBuf> {
        self.credentials.as_ref().map(|credentials| credentials.for_installers()).unwrap_or_default()
    }

    /// If the output of a child that ran in `dir` shows a denial, returns a message that names the path and the
    /// setting that would allow it.
    pub fn denial(&self, output: &str, dir: &Path) -> Option<String> {
        let (policy, dir) = (self.policy(Access::Worker, &[])?, self.for_children().path(dir));
        denial::denied_path(output, &dir, &policy, &self.home, &self.to_stored())
            .or_else(|| denial::missing_login(output, || self.hidden_registry_logins()))
    }

    /// `own` are the paths that this child alone may write.
    fn policy(&self, access: Access, own: &[PathBuf]) -> Option<Policy> {
        let (mut policy, mut own) = (self.policy.clone()?, existing(own.iter().cloned()));
        own.retain(|path| !path.starts_with(&self.home));
        policy.writable.extend(own.clone());
        self.credentials.iter().for_each(|credentials| credentials.hide(&mut policy, &self.shown));
        policy.show(own, &self.home);
        policy.offline = policy.strict && access == Access::Check;
        if access == Access::ReadOnly { &mut policy.read_only } else { &mut policy.writable }
            .push(self.root.clone());
        match &self.view {
            Some(view) => view.add_to(&mut policy, access),
            None => {
                let caches = self.caches.iter().filter(|cache| !cache.is_cache_home());
                let parts = caches.flat_map(|cache| cache.parts()).map(|(_, path)| path);
                policy.writable.extend(parts.filter(|path| path.exists()));
            }
        }
        if access == Access::Download {
            policy.show(self.hidden_registry_logins(), &self.home);
        }
        Some(policy)
    }

    /// Without mounts a copy cannot take the place of a tool's settings, so a variable sends the tool to the copy.
    fn redirect_settings(&self, policy: &Policy, mut environment: Environment) -> Environment {
        for (variable, file) in self.credentials.iter().flat_map(|credentials| credentials.redirections()) {
            if environment.get(variable).is_none_or(|named| resolve(named.as_ref()) == file)
                && let Some((_, copy)) = policy.replaced.iter().find(|(replaced, _)| *replaced == file)
            {
                environment = environment.with(variable, copy);
            }
        }
        environment
    }
}

// This is here and not beside `Job`, because a sandbox runs jobs itself to try the host.
impl Job<'_> {
    /// Runs the child in the sandbox. `own` are the paths that this child alone may write.
    pub fn confined(self, sandbox: &Sandbox, access: Access, own: &[PathBuf]) -> Self {
        let runtime_folder_of = |path: &PathBuf| sandbox.call_folders.runtime_folder_of(path);
        let private_folder = own.iter().find_map(runtime_folder_of);
        let own =
            Vec::from_iter(own.iter().map(|path| runtime_folder_of(path).unwrap_or_else(|| path.clone())));
        let mut policy = sandbox.policy(access, &own);
        let job = self.map_environment(|mut environment| {
            if access == Access::Download {
                environment = environment.with_registry_logins();
            }
            if let Some(policy) = &mut policy {
                // A child that is handed a secret variable may use the file or the socket that it names.
                policy.show(environment.secret_paths(), &sandbox.home);
                if !policy.may_mount {
                    environment = sandbox.redirect_settings(policy, environment);
                }
            }
            if let Some(view) = &sandbox.view {
                environment = view.select_caches(access, environment);
            }
            environment.with(INSIDE, &sandbox.home).with(HOPS_LEFT, sandbox.hops_left.to_string())
        });
        let (pool, relocation) = (sandbox.pool.clone(), sandbox.for_children());
        job.supervised(Supervision { policy, pool, relocation, private_folder })
    }
}
