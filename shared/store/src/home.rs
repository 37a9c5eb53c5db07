//! Where things are kept, and reading the settings from there.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path, PathBuf};

use ddc_config::matrix::Matrix;
use ddc_config::price::Prices;
use ddc_config::{FileScope, Settings, SettingsLayer};
use ddc_core::goal::Goal;
use ddc_core::{Context, Error, Result};
use ddc_document::read_optional;

use crate::connection::{Store, StoreReader};

const STORE_FILE: &str = "ddc.db";
const RESERVE: &str = "reserve";
const LARGEST_RESERVE: u64 = 16 << 20;

/// Naming a home creates nothing, so that a refused command leaves no trace.
#[derive(Debug, Clone)]
pub struct Home {
    dir: PathBuf,
    named_config: Option<PathBuf>,
}

impl Home {
    /// The folder with a link to the view of each goal that works for the operator's tree.
    pub const HELD_VIEWS: &str = "held";

    pub fn locate(dir: Option<&Path>, config: Option<&Path>) -> Result<Self> {
        let from_variable = || std::env::var_os("DDC_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let dir = dir
            .map(Path::to_owned)
            .or_else(from_variable)
            .or_else(|| Some(std::env::home_dir()?.join(".ddc")));
        let dir =
            dir.ok_or_else(|| Error::input("there is no home folder").hint("set DDC_HOME or pass --home"))?;
        if dir.exists() && !dir.is_dir() {
            return Err(
                Error::input(format!("{} is not a folder", dir.display())).hint("name a folder with --home")
            );
        }
        let absolute = |path: &Path| path::absolute(path).context("cannot find the current directory");
        Ok(Self { dir: absolute(&dir)?, named_config: config.map(absolute).transpose()? })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn config_file(&self) -> PathBuf {
        self.named_config.clone().unwrap_or_else(|| self.dir.join("config.toml"))
    }

    /// A folder of the home, which is created now, private to the user, if this is its first use.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.dir.join(name);
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        created.with_context(|| format!("cannot create {}", folder.display())).map(|()| folder)
    }

    pub fn open_store(&self) -> Result<Store> {
        self.folder("")?;
        Store::open(&self.store_file()?)
    }

    fn store_file(&self) -> Result<PathBuf> {
        let file = self.dir.join(STORE_FILE);
        // SQLite takes an empty file for a new one, but snapshots show that there were goals.
        if self.dir.join("snapshots.db").exists() && file.metadata().is_ok_and(|file| file.len() == 0) {
            return Err(Error::system(format!("{} has been emptied", file.display()))
                .hint("restore it from a backup, or delete it to start afresh"));
        }
        Ok(file)
    }

    /// Opens the store with no right to change it.
    pub fn open_reader(&self) -> Result<StoreReader> {
        StoreReader::open(&self.store_file()?)
    }

    /// False for a store on a read-only mount, or of another user. It can still be read.
    pub fn is_writable(&self) -> bool {
        let is_denied =
            |path: &Path| path.exists() && rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_err();
        !is_denied(&self.dir) && !is_denied(&self.dir.join(STORE_FILE))
    }

    /// Whether this folder is one of ddc's worktrees, or a goal's folder on a Temporal worker.
    pub fn is_a_worktree(&self, root: &Path) -> bool {
        root.parent() == self.dir.join(ddc_process::WORKTREES).canonicalize().ok().as_deref()
    }

    /// Whether the goal's root belongs to it alone, and is not the operator's tree.
    pub fn has_own_root(&self, goal: &Goal) -> bool {
        goal.setup.origin.is_some() || self.is_a_worktree(&goal.setup.root)
    }

    /// The link that keeps the goal's view from being reused, while it has one.
    pub fn view_link(&self, goal: &Goal) -> PathBuf {
        if self.has_own_root(goal) {
            goal.setup.root.clone()
        } else {
            self.dir.join(Self::HELD_VIEWS).join(&goal.id)
        }
    }

    /// Where the worker's latest files are: in the goal's view or, if it has none, in its root.
    pub fn latest_files(&self, goal: &Goal) -> PathBuf {
        Some(self.view_link(goal)).filter(|link| link.exists()).unwrap_or_else(|| goal.setup.root.clone())
    }

    /// Sets a little of the disk aside, since even deleting from a database needs some.
    pub fn reserve_room(&self) {
        let (file, free) = (
            self.dir.join(RESERVE),
            rustix::fs::statvfs(&self.dir).map_or(0, |disk| disk.f_bavail * disk.f_frsize),
        );
        if let Ok(reserve) = fs::File::create_new(&file)
            && rustix::fs::fallocate(
                reserve,
                rustix::fs::FallocateFlags::empty(),
                0,
                LARGEST_RESERVE.min(free / 16),
            )
            .is_err()
        {
            self.free_reserve();
        }
    }

    pub fn free_reserve(&self) {
        let _ = fs::remove_file(self.dir.join(RESERVE));
    }

    /// Opens the store only if it exists, so that a new home is left empty.
    pub fn existing_store(&self) -> Result<Option<Store>> {
        self.has_store().then(|| self.open_store()).transpose()
    }

    pub fn has_store(&self) -> bool {
        self.dir.join(STORE_FILE).exists()
    }

    pub fn matrix(&self, is_runtime: impl Fn(&str) -> bool) -> Result<Option<Matrix>> {
        let file = self.dir.join(Matrix::FILE);
        read_optional(&file)?
            .map(|source| Matrix::parse(&source, is_runtime))
            .transpose()
            .map_err(|error| error.within(file.display()))
    }

    pub fn settings(&self, agent: Option<&str>) -> Result<Settings> {
        if let Some(file) = self.named_config.as_ref().filter(|file| !file.exists()) {
            return Err(Error::input(format!("there is no settings file {}", file.display()))
                .hint("correct --config, or write the file with `ddc-goal init`"));
        }
        let global = read_layer(&self.config_file(), FileScope::Global)?;
        let own = agent.map(|name| read_layer(&self.agent_dir(name)?.join("agent.toml"), FileScope::Agent));
        let prices_file = self.dir.join("models.toml");
        let prices = Prices::parse(&read_optional(&prices_file)?.unwrap_or_default())
            .map_err(|error| error.within(prices_file.display()))?;
        let settings =
            Settings { prices, ..Settings::cascade(global, own.transpose()?.unwrap_or_default())? };
        let keys = settings.runtimes.values().flat_map(|runtime| &runtime.api_key_env);
        for name in keys.chain(&settings.notify.webhook_env) {
            ddc_redact::register_name(name);
            ddc_redact::register_variable(name, &std::env::var(name).unwrap_or_default());
        }
        Ok(settings)
    }

    /// The agent's standing instructions.
    pub fn soul(&self, agent: &str) -> Result<Option<String>> {
        read_optional(&self.agent_dir(agent)?.join("SOUL.md"))
    }

    /// Where the artifacts of an accepted goal are kept.
    pub fn attachments(&self, agent: Option<&str>, goal_id: &str) -> PathBuf {
        agent
            .into_iter()
            .fold(self.dir.clone(), |home, agent| home.join("agents").join(agent))
            .join("attachments")
            .join(goal_id)
    }

    pub fn agents(&self) -> Vec<String> {
        let entries = fs::read_dir(self.dir.join("agents")).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.path().is_dir());
        let mut names: Vec<_> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        names
    }

    fn agent_dir(&self, name: &str) -> Result<PathBuf> {
        let (agents, folder) = (self.agents(), self.dir.join("agents").join(name));
        if agents.iter().any(|agent| agent == name) {
            return Ok(folder);
        }
        let hint = match &agents[..] {
            [] => format!("create the folder {}", folder.display()),
            _ => ddc_text::suggestion(name, &Vec::from_iter(agents.iter().map(String::as_str))),
        };
        Err(Error::input(format!("there is no agent `{name}`")).hint(hint))
    }
}

fn read_layer(file: &Path, scope: FileScope) -> Result<SettingsLayer> {
    SettingsLayer::parse(&read_optional(file)?.unwrap_or_default(), scope)
        .map_err(|error| error.within(file.display()))
}
