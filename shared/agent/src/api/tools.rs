//! Carrying out the actions of ddc's own agent.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use ddc_core::evidence::ExitStatus;
use ddc_process::{Access, Environment, Job, Sandbox};

use super::action::AgentAction;
use crate::call::WorkspaceAccess;

const SHELL_TIMEOUT: Duration = Duration::from_mins(10);
const OUTPUT_LIMIT: usize = 6_000;
const READ_LIMIT: usize = 32_000;
const LARGEST_FILE: u64 = 8 << 20;
const LISTED_FILES: usize = 60;
const SHOWN_BYTES: usize = 6_000;
const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const INTERACTIVE: [&str; 6] = ["vi", "vim", "nvim", "nano", "emacs", "pico"];

pub struct ToolExecutor<'a> {
    pub workplace: WorkspaceAccess<'a>,
    pub environment: &'a Environment,
    pub sandbox: &'a Sandbox,
}

/// The outcome of a tool. Both the answer and the error are texts for the model.
type ToolResult<T = String> = Result<T, String>;

impl ToolExecutor<'_> {
    pub async fn perform(&self, action: &AgentAction) -> ToolResult {
        match action {
            AgentAction::Read { path } => self.read(path).map(|content| match content.len() {
                ..=READ_LIMIT => content,
                _ => ddc_text::excerpt(&content, READ_LIMIT) + "\n(To see the rest, use shell with sed -n.)",
            }),
            AgentAction::Write { path, content } => {
                self.write(path, content).map(|()| format!("Wrote {path}."))
            }
            AgentAction::Edit { path, old, new } => self.edit(path, old, new),
            AgentAction::Shell { command } => self.shell(command).await,
            AgentAction::Finish { .. } | AgentAction::TeamHandoff { .. } => {
                Ok("Give your final reply as text.".into())
            }
        }
    }

    /// Returns a listing of the project's first files, and the text of its instructions and of the small files that the
    /// task names. Each file that is shown saves a request.
    pub fn project_overview(&self, task: &str) -> (String, Vec<(String, String)>) {
        let walk = ignore::WalkBuilder::new(self.workplace.dir)
            .require_git(false)
            .max_depth(Some(4))
            .sort_by_file_name(Ord::cmp)
            .build();
        let files = walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let relative = |entry: ignore::DirEntry| {
            Some(entry.path().strip_prefix(self.workplace.dir).ok()?.to_str()?.to_owned())
        };
        let mut paths: Vec<String> = files.filter_map(relative).take(50 * LISTED_FILES).collect();
        paths.sort_by_key(|path| path.matches('/').count());

        let instructions = INSTRUCTION_FILES.iter().flat_map(|name| {
            [PathBuf::from(name), self.sandbox.for_children().path(&self.workplace.root.join(name))]
        });
        let read = |path: String| Some((path.clone(), self.read(&path).ok()?));
        let mut shown = Vec::from_iter(instructions.map(|path| path.display().to_string()).find_map(read));
        let mut bytes_left = SHOWN_BYTES;
        let words = Vec::from_iter(ddc_text::words_and_file_names(task));
        let is_named = |path: &&String| {
            path.rsplit('/').next().is_some_and(|name| name.contains('.') && words.contains(&name))
        };
        for (path, content) in paths.iter().filter(is_named).cloned().filter_map(read) {
            if content.len() <= bytes_left && !INSTRUCTION_FILES.contains(&path.as_str()) {
                bytes_left -= content.len();
                shown.push((path, content));
            }
        }
        if paths.len() > LISTED_FILES {
            paths.truncate(LISTED_FILES);
            paths.push("(and more)".into());
        }
        (paths.join("\n"), shown)
    }

    fn read(&self, path: &str) -> ToolResult {
        let file = self.resolve(path)?;
        match fs::metadata(&file) {
            Ok(metadata) if metadata.is_file() && metadata.len() <= LARGEST_FILE => fs::read_to_string(file),
            Ok(_) => {
                return Err(format!("{path} is not a text file of a size that can be shown; use shell."));
            }
            Err(error) => Err(error),
        }
        .map_err(|error| format!("Cannot read {path}: {error}"))
    }

    fn write(&self, path: &str, content: &str) -> ToolResult<()> {
        let file = self.resolve(path)?;
        if file.exists() && !file.is_file() {
            return Err(format!("{path} is not a file."));
        }
        let written =
            file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, content));
        written.map_err(|error| format!("Cannot write {path}: {error}"))
    }

    fn edit(&self, path: &str, old: &str, new: &str) -> ToolResult {
        let content = self.read(path)?;
        // Models write plain line feeds whatever the file has.
        let line_end = if content.contains("\r\n") { "\r\n" } else { "\n" };
        let [old, new] = [old, new].map(|text| text.replace("\r\n", "\n").replace('\n', line_end));
        match content.matches(&old).count() {
            _ if old == new => Err("Nothing changed: `old` and `new` are the same.".into()),
            1 => {
                // A small model often replaces less than it meant to, and puts that right only if it sees the result.
                let edited = content.replacen(&old, &new, 1);
                let first_line =
                    content.split(&old).next().unwrap_or_default().lines().count().saturating_sub(3);
                let around =
                    Vec::from_iter(edited.lines().skip(first_line).take(new.lines().count() + 5)).join("\n");
                self.write(path, &edited).map(|()| {
                    format!("Edited {path}. That part now reads:\n{}", ddc_text::excerpt(&around, 800))
                })
            }
            0 => Err(format!(
                "Nothing changed: `old` is not in {path}. The file is:\n{}",
                ddc_text::excerpt(&content, 2_000)
            )),
            times => Err(format!(
                "Nothing changed: `old` occurs {times} times in {path}. Include more of the lines around it."
            )),
        }
    }

    async fn shell(&self, command: &str) -> ToolResult {
        if command.split_whitespace().next().is_some_and(|program| INTERACTIVE.contains(&program)) {
            return Err("There is no terminal for an editor. Use the edit or write tool.".into());
        }
        let job = Job::shell(command, self.workplace.dir, self.environment.clone(), SHELL_TIMEOUT).confined(
            self.sandbox,
            Access::Worker,
            &[],
        );
        let finished =
            job.env("PYTHONDONTWRITEBYTECODE", "1").run().await.map_err(|error| error.to_string())?;
        let output = ddc_text::excerpt(&(finished.stdout + &finished.stderr), OUTPUT_LIMIT);
        let report = format!("The command {}.\n{output}", finished.exit);
        if finished.exit == ExitStatus::SUCCESS { Ok(report) } else { Err(report) }
    }

    /// Refuses a path that leads out of the workspace, by name or through a link.
    fn resolve(&self, path: &str) -> ToolResult<PathBuf> {
        let joined = self.sandbox.stored(&self.workplace.dir.join(path));
        if self.sandbox.is_mounted_over(&joined) {
            return Err(format!("{path} is in a folder that only the shell can reach."));
        }
        let existing =
            joined.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()).unwrap_or(Path::new("/"));
        let is_plain = |rest: &Path| rest.components().all(|part| matches!(part, Component::Normal(_)));
        let is_inside = existing
            .canonicalize()
            .is_ok_and(|real| real.starts_with(self.workplace.root) && !self.sandbox.protects(&real))
            && joined.strip_prefix(existing).is_ok_and(is_plain);
        if is_inside {
            Ok(joined)
        } else {
            Err(format!("{path} is outside the workspace. Use a relative path."))
        }
    }
}
