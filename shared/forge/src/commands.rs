//! Runs git and the forges' CLIs with the operator's credentials, and with no hook and no prompt.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddc_core::evidence::ExitStatus;
use ddc_core::{Context, Error, Result};
use ddc_process::{Environment, Finished, Job};
use ddc_text::both_ends;
use serde::de::DeserializeOwned;

use crate::editable::EditableFiles;
use crate::git_settings::GitSettings;

/// The secrets with which git, its credential helpers, ssh, gh and glab log in.
const CREDENTIALS: [&str; 11] = [
    "GIT_*",
    "GCM_*",
    "SSH_*",
    "GH_*",
    "GITHUB_*",
    "GL_*",
    "GLAB_*",
    "GITLAB_*",
    "OAUTH_TOKEN",
    "CI_JOB_TOKEN",
    "DBUS_SESSION_BUS_ADDRESS",
];
const UNATTENDED: [(&str, &str); 7] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GLAB_NO_PROMPT", "true"),
    ("GLAB_CHECK_UPDATE", "false"),
    ("NO_COLOR", "1"),
];
/// The first would override ddc's settings, and the second would hide the repository's from `git config`. The others
/// would colour JSON.
const UNSET: [&str; 4] = ["GIT_CONFIG_PARAMETERS", "GIT_CONFIG", "GH_FORCE_TTY", "CLICOLOR_FORCE"];
const GIT_TIMEOUT: Duration = Duration::from_mins(30);
const CLI_TIMEOUT: Duration = Duration::from_mins(2);
const LONGEST_CAUSE: usize = 800;

pub struct OperatorCommands {
    root: PathBuf,
    environment: Environment,
    pub editable: EditableFiles,
    pub settings: GitSettings,
}

impl OperatorCommands {
    pub async fn at(root: &Path) -> Result<Self> {
        ddc_process::register_secrets();
        let root = std::path::absolute(root).context("cannot find the repository")?;
        let editable = EditableFiles::under(&root);
        let inherited = Environment::inherit(&CREDENTIALS);
        let path = env::join_paths(editable.trusted_folders(inherited.get("PATH").unwrap_or_default()))
            .context("cannot read the PATH")?;
        let environment = UNSET.into_iter().fold(inherited.with("PATH", path), Environment::without);
        let environment =
            UNATTENDED.into_iter().fold(environment, |all, (name, value)| all.with(name, value));
        let mut commands = Self { root, environment, editable, settings: GitSettings::default() };
        let listing = commands.git(&["config", "--list", "--show-origin", "--null"]).await?;
        commands.settings = GitSettings::parse(&output_of("git config", listing)?);
        commands.editable.ensure_unused(&commands.settings, &commands.environment)?;
        commands.environment = with_overrides(commands.environment, &commands.settings);
        Ok(commands)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name)
    }

    pub fn find(&self, program: &str) -> Result<PathBuf> {
        let found = self.variable("PATH").and_then(|_| self.environment.find_program(program));
        found.filter(|path| !self.editable.contains(path)).ok_or_else(|| {
            Error::input(format!("cannot find {program}"))
                .hint("install it on the PATH, outside the project, where no worker can edit it")
        })
    }

    /// The program starts outside the project, since a version manager's shim lets files there choose what it runs.
    fn job<'a>(&self, program: &str, timeout: Duration) -> Result<Job<'a>> {
        Ok(Job::new(self.find(program)?, Path::new("/"), self.environment.clone(), timeout))
    }

    pub async fn git(&self, args: &[&str]) -> Result<Finished> {
        finish(self.job("git", GIT_TIMEOUT)?.args(["-C"]).args([&self.root]).args(args)).await
    }

    /// Returns the first line that git prints, unless it fails.
    pub async fn git_line(&self, args: &[&str]) -> Result<Option<String>> {
        let Finished { exit, stdout, .. } = self.git(args).await?;
        Ok(stdout.lines().next().filter(|_| exit == ExitStatus::SUCCESS).map(Into::into))
    }

    /// Returns what the program prints. A git that it starts finds the repository.
    pub async fn run(&self, program: &str, args: &[&str], input: &str) -> Result<String> {
        let job = self.job(program, CLI_TIMEOUT)?.args(args).stdin(input);
        let job = job.env("GIT_DIR", self.root.join(".git")).env("GIT_WORK_TREE", &self.root);
        output_of(&command_name(program, args), finish(job).await?)
    }

    pub async fn json<T: DeserializeOwned>(&self, program: &str, args: &[&str], input: &str) -> Result<T> {
        let output = self.run(program, args, input).await?;
        serde_json::from_str(&output).map_err(|error| {
            let cause = both_ends(&format!("{error}: {output}"), LONGEST_CAUSE);
            Error::system(format!("cannot read the answer of {}: {cause}", command_name(program, args)))
        })
    }
}

/// The settings go in the environment, so that they also hold for a git that gh, glab or Git LFS starts.
fn with_overrides(environment: Environment, settings: &GitSettings) -> Environment {
    // A hook that is declared in the settings runs whatever `core.hooksPath` says.
    let hooks = settings.subsections("hook", "event").into_iter().map(|name| format!("hook.{name}.enabled"));
    let mirrors =
        settings.subsections("remote", "mirror").into_iter().map(|name| format!("remote.{name}.mirror"));
    let switched_off = hooks.chain(mirrors).chain(["core.fsmonitor".into()]).map(|key| (key, "false"));
    let overrides = switched_off.chain([("core.hooksPath".into(), "/dev/null")]);
    let count = environment.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0_usize);
    overrides.zip(count..).fold(environment, |environment, ((key, value), number)| {
        environment
            .with(&format!("GIT_CONFIG_KEY_{number}"), key)
            .with(&format!("GIT_CONFIG_VALUE_{number}"), value)
            .with("GIT_CONFIG_COUNT", (number + 1).to_string())
    })
}

async fn finish(job: Job<'_>) -> Result<Finished> {
    let (finished, stdout) = job.capture().await?;
    Ok(Finished { stdout: String::from_utf8_lossy(&stdout).into_owned(), ..finished })
}

fn command_name(program: &str, args: &[&str]) -> String {
    let subcommands = args.iter().copied().take(2).take_while(|arg| !arg.starts_with('-'));
    Vec::from_iter([program].into_iter().chain(subcommands)).join(" ")
}

/// Returns the output of a command that succeeded, or else an error with all that it said.
pub fn output_of(command: &str, Finished { exit, stdout, stderr }: Finished) -> Result<String> {
    if exit == ExitStatus::SUCCESS {
        return Ok(stdout);
    }
    let cause = both_ends(&ddc_redact::without_url_logins(&format!("{stderr}\n{stdout}")), LONGEST_CAUSE);
    Err(Error::system(format!("{command} {exit}: {cause}")))
}
