//! Tells whether git would run something that a worker could have edited.

use std::path::{Path, PathBuf};

use ddc_core::{Error, Result};
use ddc_process::Environment;
use ddc_text::pattern;

use crate::git_settings::{GitSetting, GitSettings};

const COMMAND_VARIABLES: [&str; 6] =
    ["GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "SSH_ASKPASS", "GIT_PROXY_COMMAND", "GIT_EXEC_PATH"];
/// These options of ssh and of git's credential store are followed by a file that is only read.
const DATA_OPTIONS: [&str; 2] = ["-i", "--file"];

/// The project's files. Git's own folder is not among them.
pub struct EditableFiles {
    root: PathBuf,
}

impl EditableFiles {
    pub fn under(root: &Path) -> Self {
        Self { root: root.canonicalize().unwrap_or_else(|_| root.into()) }
    }

    /// A link counts if it lies in the project or leads into it. A relative path starts from the root.
    pub fn contains(&self, path: impl AsRef<Path>) -> bool {
        let path = self.root.join(path);
        let is_inside =
            |path: &Path| path.starts_with(&self.root) && !path.starts_with(self.root.join(".git"));
        let mut steps = path.ancestors().filter_map(|step| Some((step, step.canonicalize().ok()?)));
        // `../origin.git` and `.git/config` pass through the root, and use nothing in it.
        steps.any(|(step, real)| {
            let place = step.parent().zip(step.file_name());
            let place = place.and_then(|(folder, name)| Some(folder.canonicalize().ok()?.join(name)));
            place.iter().chain([&real]).any(|it| is_inside(it) && (step == path || *it != self.root))
        })
    }

    /// Returns the folders of a PATH from which programs may be run.
    pub fn trusted_folders(&self, path: &str) -> impl Iterator<Item = PathBuf> {
        std::env::split_paths(path).filter(|folder| folder.is_absolute() && !self.contains(folder))
    }

    /// Fails if the project's files decide what a push runs, or where it sends the credentials.
    pub fn ensure_unused(&self, settings: &GitSettings, environment: &Environment) -> Result<()> {
        let of_variable = |name: &&'static str| Some((*name, self.named_in(environment.get(name)?)?));
        let of_settings = settings.0.iter().find_map(|it| Some((it.key.as_str(), self.used_by(it)?)));
        match of_settings.or_else(|| COMMAND_VARIABLES.iter().find_map(of_variable)) {
            None => Ok(()),
            Some((name, file)) => Err(Error::input(ddc_redact::mask(&format!(
                "{name} depends on {file}, which a worker could have edited, so ddc will not use your credentials"
            )))
            .hint("move that file out of the project")),
        }
    }

    fn used_by<'a>(&self, GitSetting { file, key, value }: &'a GitSetting) -> Option<&'a str> {
        let is_a_command = pattern!(
            r"^(?:core\.(?:sshcommand|askpass|gitproxy)|credential\.(?:.*\.)?helper|gpg\.(?:.*\.)?program",
            r"|remote\..*\.(?:receivepack|uploadpack)|lfs\.customtransfer\..*\.(?:path|args))$",
        )
        .is_match(key);
        let directs_a_push = is_a_command || pattern!(r"^(?:remote|url|http|lfs|protocol)\.").is_match(key);
        let included_file = file.as_deref().filter(|file| directs_a_push && self.contains(file));
        included_file.or_else(|| self.named_in(value).filter(|_| is_a_command))
    }

    /// Returns the first of the project's files that a shell command names.
    fn named_in<'a>(&self, command: &'a str) -> Option<&'a str> {
        let words = command.split(|it: char| it.is_whitespace() || "!;&|()='\"".contains(it));
        let words = Vec::from_iter([""].into_iter().chain(words.filter(|word| !word.is_empty())));
        let run = words.array_windows().filter(|[before, _]| !DATA_OPTIONS.contains(before));
        run.map(|[_, word]| *word).chain([command]).find(|word| {
            let path = self.root.join(word);
            (path.is_file() || word.contains('/') && path.exists()) && self.contains(word)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn project() -> (tempfile::TempDir, EditableFiles) {
        let base = tempfile::tempdir().unwrap();
        let at = |path| base.path().join(path);
        for folder in ["work/.git", "work/.venv/bin", "work/store", "bin"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        for file in ["work/.git/config", "work/.gitconfig", "work/login.sh", "work/key", "bin/login.sh"] {
            fs::write(at(file), "").unwrap();
        }
        symlink(at("work/.venv/bin"), at("inward")).unwrap();
        symlink(at("bin"), at("work/outward")).unwrap();
        let files = EditableFiles::under(&at("work"));
        (base, files)
    }

    #[test]
    fn the_path_keeps_only_absolute_folders_outside_the_project() {
        let (base, files) = project();
        let folders = ["work", "work/.venv/bin", "work/store/absent", "inward", "work/outward", "bin"];
        let path = std::env::join_paths(folders.map(|folder| base.path().join(folder))).unwrap();
        let path = format!(":.:node_modules/.bin:{}", path.display());
        assert_eq!(Vec::from_iter(files.trusted_folders(&path)), [base.path().join("bin")]);
    }

    #[test]
    fn a_push_may_not_depend_on_the_projects_files() {
        let (_base, files) = project();
        for (file, setting, is_allowed) in [
            (".git/config", "credential.helper=store --file=key", true),
            (".git/config", "credential.helper=!../bin/login.sh", true),
            (".git/config", "core.sshcommand=ssh -i ./key", true),
            (".git/config", "commit.template=login.sh", true),
            (".git/../.gitconfig", "alias.co=checkout", true),
            (".git/config", "credential.https://example.com.helper=!sh login.sh", false),
            (".git/config", "core.sshcommand=./login.sh", false),
            (".git/../.gitconfig", "credential.helper=cache", false),
            (".git/../.gitconfig", "url.https://example.com/.insteadof=https://github.com/", false),
        ] {
            let result = files.ensure_unused(&GitSettings::in_file(file, setting), &Environment::default());
            assert_eq!(result.is_ok(), is_allowed, "{setting}");
        }
        let environment = Environment::default().with("GIT_ASKPASS", "./login.sh");
        assert!(files.ensure_unused(&GitSettings::default(), &environment).is_err());
    }
}
