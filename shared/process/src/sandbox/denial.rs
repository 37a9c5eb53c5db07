//! Telling, from what a child printed, that confinement stood in its way.

use std::path::Path;

use rustix::fs::Access as Permission;

use super::{Access, Sandbox, real};

const SETTING: &str = "to `writable` under [container] in config.toml";
const COMPLAINTS: [&str; 6] = [
    "Permission denied",
    "permission denied",
    "Read-only file system",
    "EACCES",
    "EROFS",
    "Operation not permitted",
];

impl Sandbox {
    /// A message that names the path and the setting that would allow it.
    pub fn denial(&self, output: &str, dir: &Path) -> Option<String> {
        let complains = |line: &&str| COMPLAINTS.iter().any(|complaint| line.contains(complaint));
        let lines = Vec::from_iter(output.lines());
        let at = (0..lines.len()).filter(|&at| complains(&lines[at])).take(20);
        // The path comes last, after any script that complains. Cargo names it a few lines above the cause.
        let words = at
            .flat_map(|at| lines[at.saturating_sub(4)..=at].iter().rev())
            .map(|line| ddc_core::pattern!(r"^\S+: (line )?\d+: ").splitn(line, 2).last().unwrap_or(line))
            .flat_map(|line| line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c)).rev());
        let paths = words
            .filter(|word| word.starts_with('/') || word.starts_with("../"))
            .map(|word| real(&self.for_children().path(dir).join(word)));
        let policy = self.policy(Access::Worker, &[])?;
        let is_ours = |path: &Path| {
            // What the operator could not write either is no doing of ddc's, and a program that is running was only named.
            let nearest = path.ancestors().find(|path| path.exists()).unwrap_or(path);
            let is_program = nearest.is_file() && rustix::fs::access(nearest, Permission::EXEC_OK).is_ok();
            !policy.may_write(path)
                && !is_program
                && rustix::fs::access(nearest, Permission::WRITE_OK).is_ok()
        };
        let Some(path) = paths.into_iter().find(|path| is_ours(path)) else {
            let line = lines.iter().find(|line| line.contains("Read-only file system"))?;
            return Some(format!(
                "confinement denied a write ({}); to allow it, add its folder {SETTING}",
                ddc_core::text::one_line(line, 200)
            ));
        };
        if path.starts_with(&self.home) {
            return Some(format!("confinement denied access to {}, which is ddc's own", path.display()));
        }
        if self.stored(&path) != path {
            let advice = "in a view on this host, name the project's files by relative paths";
            return Some(format!(
                "confinement denied access to {}, which is in your own tree; {advice}",
                path.display()
            ));
        }
        let folder = path.ancestors().find(|path| path.is_dir()).unwrap_or(&path);
        Some(format!(
            "confinement denied access to {}; to allow it, add {folder:?} {SETTING}",
            path.display()
        ))
    }
}
