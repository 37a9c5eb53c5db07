//! Finds the user's secrets in a worker's files and commits.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_redact::Secret;
use memchr::memmem;

use crate::change::{FileChange, Span};
use crate::git::command::{Git, GitFolders};
use crate::snapshots::nodes;
use crate::workspace::Workspace;

/// Larger objects are not searched, just as they are not shown in a diff.
const SIZE_FILTER: &str = "--filter=blob:limit=16m";
const OBJECTS_AT_ONCE: usize = 200;

/// Where a secret has been written. It does not hold the value.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Leak {
    pub place: String,
    pub variable: String,
}

impl fmt::Display for Leak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} holds the value of {}", self.place, self.variable)
    }
}

/// The user's own tree, whose repository no worker controls.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub root: &'a Path,
    /// The revision from before the work.
    pub base: &'a str,
}

/// The secrets of the environment, and those that the user and not the worker has put into env files.
pub struct UserSecrets<'a> {
    workspace: &'a Workspace,
    start: Digest,
    project: Option<Project<'a>>,
    secrets: BTreeSet<Secret>,
}

impl<'a> UserSecrets<'a> {
    /// Collects the secrets as they were during these turns, of which there must be at least one.
    pub fn of(workspace: &'a Workspace, turns: &[Span], project: Option<Project<'a>>) -> Result<Self> {
        let root = project.map_or(workspace.root(), |project| project.root);
        let in_env_files = |snapshot| -> Result<BTreeSet<Secret>> {
            Ok(workspace
                .snapshots()
                .files(snapshot)?
                .env_texts(Some(root))?
                .iter()
                .flat_map(|text| ddc_redact::env_file_secrets(text))
                .collect())
        };
        let start = turns[0].before;
        let mut secrets = &ddc_redact::environment_secrets() | &in_env_files(start)?;
        for [earlier, later] in turns.array_windows() {
            for added in &in_env_files(later.before)? - &in_env_files(earlier.after)? {
                // A value that is also in an ordinary file is no secret: a check may have copied it from a
                // template that the worker wrote.
                if !appears_outside_env_files(workspace, earlier.after, &added.value)? {
                    secrets.insert(added);
                }
            }
        }
        Ok(Self { workspace, start, project, secrets })
    }

    /// Returns the secrets that these changes add to a file.
    pub async fn leaks_in(&self, changes: impl IntoIterator<Item = &FileChange>) -> Result<BTreeSet<Leak>> {
        let mut found = Vec::new();
        for change in
            changes.into_iter().take_while(|_| !self.secrets.is_empty()).flat_map(FileChange::unpaired)
        {
            let new = nodes::read_bytes(self.workspace.snapshots().objects(), change.new.as_ref())?
                .unwrap_or_default();
            for secret in self.secrets_in(&new) {
                if !contains_secret(
                    &nodes::read_bytes(self.workspace.snapshots().objects(), change.old.as_ref())?
                        .unwrap_or_default(),
                    secret,
                ) {
                    found.push((change.path.display().to_string(), secret));
                }
            }
        }
        self.unless_in_the_project(found).await
    }

    /// Returns the secrets in the commits that the project's branch has beyond its base, even if later commits
    /// removed them.
    pub async fn leaks_on_the_branch(&self) -> Result<BTreeSet<Leak>> {
        match self.project.filter(|project| project.base != "HEAD") {
            Some(Project { root, base }) => {
                self.leaks_in_commits(&Git::at(root), &["HEAD", "--not", base]).await
            }
            None => Ok(BTreeSet::new()),
        }
    }

    /// Returns the secrets in the files and messages of the commits that these arguments of `git rev-list` select.
    pub(crate) async fn leaks_in_commits(&self, git: &Git<'_>, revisions: &[&str]) -> Result<BTreeSet<Leak>> {
        if self.secrets.is_empty() {
            return Ok(BTreeSet::new());
        }
        let listed =
            git.lines(&[&["rev-list", "--objects", SIZE_FILTER], revisions, &["--"]].concat()).await?;
        let mut found = Vec::new();
        for lines in listed.chunks(OBJECTS_AT_ONCE) {
            let objects = || lines.iter().map(|line| line.split_once(' ').unwrap_or((line, "")));
            let ids = String::from_iter(objects().flat_map(|(id, _)| [id, "\n"]));
            let output = git.output(&["cat-file", "--batch=%(objectsize)"], &ids).await?;
            for ((_, path), content) in objects().zip(batch_contents(&output)) {
                let place = if path.is_empty() { "a commit".into() } else { format!("a commit of {path}") };
                found.extend(self.secrets_in(content).map(|secret| (place.clone(), secret)));
            }
        }
        self.unless_in_the_project(found).await
    }

    fn secrets_in(&self, bytes: &[u8]) -> impl Iterator<Item = &Secret> {
        self.secrets.iter().filter(|secret| contains_secret(bytes, secret))
    }

    /// Drops each value that the project had already committed, such as one in `.env.example`, because that is no
    /// secret.
    async fn unless_in_the_project(&self, found: Vec<(String, &Secret)>) -> Result<BTreeSet<Leak>> {
        let mut leaks = BTreeSet::new();
        for secret in BTreeSet::from_iter(found.iter().map(|(_, secret)| *secret)) {
            if !self.is_in_the_project(&secret.value).await? {
                let places = found.iter().filter(|(_, other)| *other == secret);
                leaks.extend(
                    places.map(|(place, _)| Leak { place: place.clone(), variable: secret.variable.clone() }),
                );
            }
        }
        Ok(leaks)
    }

    async fn is_in_the_project(&self, value: &str) -> Result<bool> {
        match self.project.filter(|project| GitFolders::of(project.root).is_some()) {
            Some(Project { root, base }) => {
                // The value goes to stdin, so that it shows in no process's arguments.
                let search =
                    ["grep", "--quiet", "--fixed-strings", "--recurse-submodules", "-f", "-", base, "--"];
                Ok(Git::at(root).lines_with_input(&search, value).await.is_ok())
            }
            None => appears_outside_env_files(self.workspace, self.start, value),
        }
    }
}

fn contains_secret(bytes: &[u8], secret: &Secret) -> bool {
    memmem::find(bytes, secret.value.as_bytes()).is_some()
}

/// Splits the output of `git cat-file --batch`, in which each object follows a line with its size.
fn batch_contents(mut output: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (size, rest) = output.split_at(memchr::memchr(b'\n', output)?);
        let (content, rest) = rest[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
        output = rest.get(1..)?;
        Some(content)
    })
}

fn appears_outside_env_files(workspace: &Workspace, snapshot: Digest, value: &str) -> Result<bool> {
    let files = workspace.snapshots().files(snapshot)?;
    let (env_texts, mut appears) = (files.env_texts(Some(workspace.root()))?, false);
    files.each_text(|text| {
        appears = text.contains(value) && !env_texts.contains(&text.replace("\r\n", "\n"));
        !appears
    })?;
    Ok(appears)
}
