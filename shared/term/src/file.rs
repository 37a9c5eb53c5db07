//! A file that the operator named for a result, or stdout for `-`.

use std::fs;
use std::path::{Path, PathBuf};

use ddc_core::{Context, Error, Result};
use rustix::fs::Access;

use crate::output::{note, write_stdout};

pub struct OutputFile(PathBuf);

impl OutputFile {
    /// Finds out before any work whether it could be written, and creates nothing.
    pub fn check(path: &Path) -> Result<Self> {
        let full = std::path::absolute(path).map_err(Error::input)?;
        let nearest = full.ancestors().find(|known| known.exists()).unwrap_or(&full);
        if path != "-"
            && (nearest.is_dir() == (nearest == full)
                || rustix::fs::access(nearest, Access::WRITE_OK).is_err())
        {
            return Err(Error::input(format!("cannot write {}", path.display()))
                .hint("name a file in a folder that you may write"));
        }
        Ok(Self(path.to_owned()))
    }

    pub fn if_named(path: &Option<PathBuf>) -> Result<Option<Self>> {
        path.as_deref().map(Self::check).transpose()
    }

    pub fn is_stdout(&self) -> bool {
        self.0 == Path::new("-")
    }

    pub fn beside(&self, name: &str) -> Self {
        Self(self.0.with_file_name(name))
    }

    /// If the file exists, renames it to NAME.old1, or the next number that is free.
    pub fn keep_former(&self) -> Result<()> {
        let mut backups = (1..).map(|number| self.0.with_added_extension(format!("old{number}")));
        let Some(backup) = backups.find(|backup| !backup.exists()).filter(|_| self.0.exists()) else {
            return Ok(());
        };
        fs::rename(&self.0, &backup).with_context(|| format!("cannot rename {self}"))?;
        note(&format!("The former {self} is now {}", backup.display()));
        Ok(())
    }

    pub fn write(&self, text: &str) -> Result<()> {
        if self.is_stdout() {
            write_stdout(text);
            return Ok(());
        }
        let folder = self.0.parent().unwrap_or(&self.0);
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&self.0, text))
            .with_context(|| format!("cannot write {self}"))
    }
}

impl std::fmt::Display for OutputFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.display().fmt(f)
    }
}
