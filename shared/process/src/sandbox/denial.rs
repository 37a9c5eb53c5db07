//! Telling, from what a child printed, that confinement stood in its way.

use std::path::{Path, PathBuf};

use rustix::fs::Access as Permission;

use super::{Access, Sandbox, real};

const SETTING: &str = "to `writable` under [container] in config.toml";
const TO_SHOW: &str = "to `readable` under [container] in config.toml";
/// What npm, pnpm, yarn, pip, uv and git say when a host wants a login.
const NO_LOGIN: [&str; 8] = [
    "code E401",
    "code ENEEDAUTH",
    "ERR_PNPM_FETCH_401",
    "YN0041",
    "401 Error, Credentials not correct",
    "lack of valid authentication credentials",
    "could not read Username for",
    "Permission denied (publickey",
];
/// What is said of a socket that a mount hides.
const REFUSED: [&str; 4] = ["Connection refused", "connection refused", "ECONNREFUSED", "Cannot connect to"];
const DENIED: [&str; 6] = [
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
        self.denied_path(output, dir).or_else(|| self.missing_login(output))
    }

    fn missing_login(&self, output: &str) -> Option<String> {
        let said = NO_LOGIN
            .iter()
            .find(|words| output.contains(**words))
            .filter(|_| self.hides_registry_logins())?;
        let files = self.hidden.for_installers.iter().map(|path| path.display());
        Some(format!(
            "confinement hides your logins for registries and git hosts ({said}); download with --setup, which has them, or add one of {} {TO_SHOW}",
            ddc_text::some_of(files, 8, ", ")
        ))
    }

    fn denied_path(&self, output: &str, dir: &Path) -> Option<String> {
        let says =
            |complaints: &[&str], line: &str| complaints.iter().any(|complaint| line.contains(complaint));
        let lines = Vec::from_iter(output.lines());
        let at =
            (0..lines.len()).filter(|&at| says(&DENIED, lines[at]) || says(&REFUSED, lines[at])).take(20);
        // The path comes last, after any script that complains. Cargo names it a few lines above the cause.
        let words = at
            .flat_map(|at| lines[at.saturating_sub(4)..=at].iter().rev())
            .map(|line| ddc_text::pattern!(r"^\S+: (line )?\d+: ").splitn(line, 2).last().unwrap_or(line))
            .flat_map(|line| line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c)).rev());
        let paths = Vec::from_iter(
            words
                .filter(|word| word.starts_with('/') || word.starts_with("../"))
                .map(|word| real(&self.for_children().path(dir).join(word.trim_end_matches('.')))),
        );
        let policy = self.policy(Access::Worker, &[])?;
        let is_a_store = |path: &&PathBuf| {
            policy.hides(path) && path.exists() && !path.is_dir() && !path.starts_with(&self.home)
        };
        if let Some(path) = paths.iter().find(is_a_store) {
            return Some(format!("confinement hides {}; to show it, add {path:?} {TO_SHOW}", path.display()));
        }
        lines.iter().find(|line| says(&DENIED, line))?;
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
                ddc_text::one_line(line, 200)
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
