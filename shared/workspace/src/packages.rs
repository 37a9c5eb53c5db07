//! Installed packages in a copy of the workspace. Where they lead back into the project, as npm's workspaces
//! and Python's editable installs do, a plain link to them would have the checks test the original's code.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

const LARGEST_POINTER: u64 = 256 << 10;

pub struct Mirror<'a> {
    pub original: &'a Path,
    pub copy: &'a Path,
    /// Such as `node_modules`. In the copy it is a link, to begin with.
    pub packages: &'a Path,
}

impl Mirror<'_> {
    /// Only the folders on the way to what leads back become real ones. All else stays linked.
    pub fn build(&self) -> io::Result<()> {
        self.mirror(self.packages)
    }

    fn mirror(&self, path: &Path) -> io::Result<()> {
        let (from, to) = (self.original.join(path), self.copy.join(path));
        if !self.leads_back(&from) {
            return Ok(());
        }
        fs::remove_file(&to)?;
        if let Some(text) = self.pointer(&from) {
            fs::write(&to, text.replace(&*self.original.to_string_lossy(), &self.copy.to_string_lossy()))?;
            return fs::set_permissions(to, from.metadata()?.permissions());
        }
        fs::create_dir(&to)?;
        for entry in fs::read_dir(&from)? {
            let name = entry?.file_name();
            match fs::read_link(from.join(&name)) {
                Ok(target) => symlink(
                    target
                        .strip_prefix(self.original)
                        .map_or(target.clone(), |inside| self.copy.join(inside)),
                    to.join(&name),
                )?,
                Err(_) => {
                    symlink(from.join(&name), to.join(&name)).and_then(|()| self.mirror(&path.join(&name)))?
                }
            }
        }
        Ok(())
    }

    fn leads_back(&self, path: &Path) -> bool {
        let is_the_projects = |target: &Path| {
            target.starts_with(self.original) && !target.starts_with(self.original.join(self.packages))
        };
        let inner = |entry: fs::DirEntry| match entry.file_type() {
            Ok(kind) if kind.is_symlink() => {
                entry.path().canonicalize().is_ok_and(|target| is_the_projects(&target))
            }
            Ok(kind) if kind.is_dir() => self.leads_back(&entry.path()),
            _ => self.pointer(&entry.path()).is_some(),
        };
        fs::read_dir(path)
            .map_or_else(|_| self.pointer(path).is_some(), |entries| entries.flatten().any(inner))
    }

    /// The text of a launcher or a search path that names the original.
    fn pointer(&self, file: &Path) -> Option<String> {
        let name = file.file_name()?.to_str()?;
        let may_point = name.ends_with(".pth")
            || name.ends_with(".egg-link")
            || name.starts_with("__editable__")
            || ["bin", ".bin"]
                .iter()
                .any(|folder| file.parent().is_some_and(|parent| parent.ends_with(folder)));
        let is_small =
            may_point && file.metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST_POINTER);
        is_small
            .then(|| fs::read_to_string(file).ok())?
            .filter(|text| text.contains(&*self.original.to_string_lossy()))
    }
}
