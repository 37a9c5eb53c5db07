//! The driver, which takes a goal from its contract to a verdict, and what an operator can do to a goal.

mod briefing;
mod crew;
mod draft;
mod driver;
mod goal_file;
mod history;
mod journal;
mod operator;
mod record;
mod stages;

use ddc_core::Result;
use ddc_store::{Home, Store};
use ddc_workspace::Workspace;

pub use crew::Crew;
pub use draft::{Draft, Plan};
pub use history::{Point, Restored};
pub use journal::Watcher;
pub use record::Record;

/// The goals of one home.
pub struct Goals {
    home: Home,
    store: Store,
}

impl Goals {
    pub fn open(home: &Home) -> Result<Self> {
        Ok(Self { store: home.open_store()?, home: home.clone() })
    }

    fn workspace(&self, root: &std::path::Path) -> Result<Workspace> {
        Workspace::open(root, self.home.dir())
    }
}
