//! The driver, which takes a goal from its contract to a verdict, and what an operator can do to a goal.

mod applying;
mod briefing;
mod cap_args;
mod checkup;
mod committing;
mod completion;
mod crew;
mod delivery;
mod draft;
mod driver;
mod forecasting;
mod foresight;
mod goal_file;
mod guards;
mod history;
mod inline_contract;
mod intake;
mod journal;
mod kit;
mod notices;
mod operator;
mod pruning;
mod queue;
mod rechecking;
mod record;
mod roster;
mod stages;
mod teaming;
mod tool_host;
mod travel;
mod tree;
mod upstream;
mod worktrees;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use ddc_core::goal::Goal;
use ddc_core::{Error, Result};
use ddc_event::Watcher;
use ddc_process::Sandbox;
use ddc_store::{Home, Store};
use ddc_workspace::Workspace;

use notices::Channel;

pub use applying::{ApplyOptions, Undone};
pub use cap_args::CapArgs;
pub use checkup::{Diagnosis, check_up};
pub use completion::goal_ids;
pub use crew::GoalModels;
pub use draft::{GoalArgs, NewGoal};
pub use forecasting::Precedent;
pub use goal_file::schema as goal_file_schema;
pub use history::{HistoryPoint, Restored, RoleTurn, SecondOpinion};
pub use intake::ResumeOptions;
pub use kit::RunSetup;
pub use pruning::Pruned;
pub use queue::QueueRun;
pub use record::GoalRecord;
pub use teaming::{TeamResolution, resolve_team};
pub use travel::{ARRIVED, PackedGoal, RemoteExecutor};

/// Has a link for each goal that works for the operator's tree and needs its view to be kept.
const HELD_VIEWS: &str = "held";

/// The goals of one home.
pub struct Goals {
    home: Home,
    store: Store,
    channels: Vec<Channel>,
    /// The notices that this process has failed to send, and when.
    put_off: RefCell<HashMap<(i64, &'static str), Instant>>,
    /// For what a person should hear of and that belongs to no run.
    tell: fn(&str),
    /// The goals that this process is at work on.
    in_flight: Cell<isize>,
    /// What the operator has been told already, for an earlier goal.
    introduced: RefCell<HashSet<String>>,
    courier: Option<Rc<dyn RemoteExecutor>>,
    /// The Temporal server to which this process sends every goal that it creates or takes up.
    address: Option<String>,
}

impl Goals {
    /// Mistaken settings do not keep anybody from looking at a goal or stopping it; they are refused when one is run.
    pub fn open(home: &Home, tell: fn(&str)) -> Result<Self> {
        Self::refuse_insiders(home)?;
        let notify = home.settings(None).map(|settings| settings.notify).unwrap_or_default();
        let channels = Channel::all(&notify).unwrap_or_default();
        let mut store = home.open_store()?;
        store.set_channels(Channel::names(&notify));
        Ok(Self {
            store,
            home: home.clone(),
            channels,
            put_off: RefCell::default(),
            tell,
            in_flight: Cell::new(0),
            introduced: RefCell::default(),
            courier: None,
            address: None,
        })
    }

    pub fn with_courier(self, courier: Rc<dyn RemoteExecutor>, address: Option<String>) -> Self {
        Self { courier: Some(courier), address, ..self }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn refuse_insiders(home: &Home) -> Result<()> {
        let refusal = Error::input("ddc takes no commands from inside one of its own runs")
            .hint("give your account in your reply");
        if Sandbox::encloses_us(home.dir()) { Err(refusal) } else { Ok(()) }
    }

    fn workspace(&self, root: &Path) -> Result<Workspace> {
        Workspace::open(root, self.home.dir())
    }

    /// For a command that is about to write there. The caller holds the folder's lease.
    fn recovered(&self, root: &Path) -> Result<Workspace> {
        let workspace = self.workspace(root)?;
        workspace.finish_interrupted_rerun().map(|()| workspace)
    }

    /// Whether its root is nobody's but its own: a worktree, or its folder on another host.
    fn has_own_root(&self, goal: &Goal) -> bool {
        goal.setup.origin.is_some() || self.is_a_worktree(&goal.setup.root)
    }

    fn is_a_worktree(&self, root: &Path) -> bool {
        root.parent() == self.home.dir().join(ddc_process::WORKTREES).canonicalize().ok().as_deref()
    }

    /// What holds its view, while it has one.
    fn view_link(&self, goal: &Goal) -> PathBuf {
        if self.has_own_root(goal) {
            goal.setup.root.clone()
        } else {
            self.home.dir().join(HELD_VIEWS).join(&goal.id)
        }
    }

    /// Where the worker's latest files are: in the goal's view or, if it has none, in its root.
    fn files_of(&self, goal: &Goal) -> Result<Workspace> {
        let link = self.view_link(goal);
        self.workspace(if link.exists() { &link } else { &goal.setup.root })
    }
}
