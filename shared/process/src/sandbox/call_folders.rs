//! The folders of model calls. One can hold an agent CLI's login, so only that runtime's children may read it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use ddc_core::Result;

use crate::scratch::Scratch;

/// Each runtime has one private folder, which holds the folders of its calls. Its children are shown that whole
/// folder, so their policy stays the same from call to call and their supervisor can be reused.
#[derive(Default)]
pub struct CallFolders(RefCell<BTreeMap<String, Scratch>>);

impl CallFolders {
    pub fn create(&self, runtime: &str) -> Result<Scratch> {
        let mut by_runtime = self.0.borrow_mut();
        let parent = match by_runtime.entry(runtime.to_owned()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Scratch::create_private()?),
        };
        Scratch::create_in(parent.path())
    }

    /// Returns the runtime's folder, if the path is the folder of one of its calls.
    pub fn runtime_folder_of(&self, path: &Path) -> Option<PathBuf> {
        let parent = path.parent()?;
        self.0.borrow().values().any(|folder| folder.path() == parent).then(|| parent.to_owned())
    }
}
