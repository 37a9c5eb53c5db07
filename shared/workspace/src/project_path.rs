//! Finds the project around the folder that a command was started in.

use std::path::{Path, PathBuf};

use ddc_core::{Error, Result};

/// The folder that the operator named, and the root of the project that contains it.
#[derive(Debug, Clone)]
pub struct ProjectPath {
    /// The nearest repository around `dir` that lies below the user's home folder. Without one, it is `dir` itself.
    pub root: PathBuf,
    pub dir: PathBuf,
}

impl ProjectPath {
    pub fn relative_dir(&self) -> &Path {
        self.dir.strip_prefix(&self.root).unwrap_or(Path::new(""))
    }

    pub fn around(dir: &Path) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::input(format!("cannot work in {}: {cause}", dir.display()))
                .hint("name an existing folder with -C")
        };
        let dir = dir.canonicalize().map_err(|error| refuse(&error))?;
        if !dir.is_dir() || dir.parent().is_none() || dir.to_str().is_none() {
            return Err(refuse(&"it is not a project folder with a UTF-8 path"));
        }
        let user_home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let mut candidates = dir.ancestors().take_while(|folder| Some(*folder) != user_home.as_deref());
        let root = candidates.find(|folder| folder.parent().is_some() && folder.join(".git").exists());
        Ok(Self { root: root.unwrap_or(&dir).to_owned(), dir })
    }
}
