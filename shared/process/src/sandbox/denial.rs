//! Telling, from what a child printed, that confinement stood in its way.

use std::path::{Path, PathBuf};

use rustix::fs::Access as Permission;

use crate::paths::resolve;
use crate::policy::Policy;
use crate::relocation::Relocation;

const TO_WRITABLE: &str = "to `writable` under [container] in config.toml";
const TO_READABLE: &str = "to `readable` under [container] in config.toml";
/// npm, pnpm, yarn, pip, uv and git print these when a host wants a login.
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
/// Programs print these about a socket that a mount hides.
const REFUSED: [&str; 4] = ["Connection refused", "connection refused", "ECONNREFUSED", "Cannot connect to"];
const DENIED: [&str; 6] = [
    "Permission denied",
    "permission denied",
    "Read-only file system",
    "EACCES",
    "EROFS",
    "Operation not permitted",
];

/// Explains a registry's refusal, if the output has one. `hidden_logins` returns the files that the child could not read.
pub fn missing_login(output: &str, hidden_logins: impl FnOnce() -> Vec<PathBuf>) -> Option<String> {
    let said = NO_LOGIN.iter().find(|words| output.contains(**words))?;
    let logins = Some(hidden_logins()).filter(|files| !files.is_empty())?;
    let files = logins.iter().map(|path| path.display());
    Some(format!(
        "confinement hides your logins for registries and git hosts ({said}); download with --setup, which has them, or add one of {} {TO_READABLE}",
        ddc_text::some_of(files, 8, ", ")
    ))
}

/// Explains the denial of a path, if the output of a child that ran in `dir` has one. `to_view` maps the user's own
/// tree to the view.
pub fn denied_path(
    output: &str,
    dir: &Path,
    policy: &Policy,
    ddc_home: &Path,
    to_view: &Relocation,
) -> Option<String> {
    let says = |complaints: &[&str], line: &str| complaints.iter().any(|complaint| line.contains(complaint));
    let lines = Vec::from_iter(output.lines());
    let at = (0..lines.len()).filter(|&at| says(&DENIED, lines[at]) || says(&REFUSED, lines[at])).take(20);
    // The path comes last, after any script that complains. Cargo names it a few lines above the cause.
    let words = at
        .flat_map(|at| lines[at.saturating_sub(4)..=at].iter().rev())
        .map(|line| ddc_text::pattern!(r"^\S+: (line )?\d+: ").splitn(line, 2).last().unwrap_or(line))
        .flat_map(|line| line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c)).rev());
    let paths = Vec::from_iter(
        words
            .filter(|word| word.starts_with('/') || word.starts_with("../"))
            .map(|word| resolve(&dir.join(word.trim_end_matches('.')))),
    );
    let is_a_store = |path: &&PathBuf| {
        policy.hides(path) && path.exists() && !path.is_dir() && !path.starts_with(ddc_home)
    };
    if let Some(path) = paths.iter().find(is_a_store) {
        return Some(format!("confinement hides {}; to show it, add {path:?} {TO_READABLE}", path.display()));
    }
    lines.iter().find(|line| says(&DENIED, line))?;
    let is_denied_by_policy = |path: &Path| {
        // The policy is not to blame for a path that the user could not write either, or for a program that names itself.
        let nearest = path.ancestors().find(|path| path.exists()).unwrap_or(path);
        let is_program = nearest.is_file() && rustix::fs::access(nearest, Permission::EXEC_OK).is_ok();
        !policy.may_write(path) && !is_program && rustix::fs::access(nearest, Permission::WRITE_OK).is_ok()
    };
    let Some(path) = paths.into_iter().find(|path| is_denied_by_policy(path)) else {
        let line = lines.iter().find(|line| line.contains("Read-only file system"))?;
        return Some(format!(
            "confinement denied a write ({}); to allow it, add its folder {TO_WRITABLE}",
            ddc_text::one_line(line, 200)
        ));
    };
    if path.starts_with(ddc_home) {
        return Some(format!("confinement denied access to {}, which is ddc's own", path.display()));
    }
    if to_view.path(&path) != path {
        let advice = "in a view on this host, name the project's files by relative paths";
        return Some(format!(
            "confinement denied access to {}, which is in your own tree; {advice}",
            path.display()
        ));
    }
    let folder = path.ancestors().find(|path| path.is_dir()).unwrap_or(&path);
    Some(format!(
        "confinement denied access to {}; to allow it, add {folder:?} {TO_WRITABLE}",
        path.display()
    ))
}
