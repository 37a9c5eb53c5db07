//! Installed packages in a view. They may change through the project's installer and its manifest, and in no other way.

use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_event::Progress;
use ddc_process::{Access, Overlay, remove_tree};

use super::borrowed::{Borrowed, Kind, holds_packages};
use super::changes::Touch;
use super::repository::changed_after;
use super::{View, virtual_environment};
use crate::{CheckRunner, Span};

/// The file by which an installer is known, and how it installs from that without changing it. `{}` is the environment.
const NODE_INSTALLERS: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "CI=1 pnpm install --frozen-lockfile"),
    ("yarn.lock", "YARN_ENABLE_IMMUTABLE_INSTALLS=1 YARN_PURE_LOCKFILE=1 yarn install"),
    ("bun.lock", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm install --no-save --no-audit --no-fund"),
    ("package.json", "npm install --no-save --no-audit --no-fund"),
];
const PYTHON_INSTALLERS: [(&str, &str); 3] = [
    ("uv.lock", "UV_PROJECT_ENVIRONMENT={} uv sync --frozen --inexact"),
    ("poetry.lock", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"),
    (
        "requirements.txt",
        "{ test -d {} || python3 -m venv {}; } && {}/bin/python -m pip install --requirement requirements.txt",
    ),
];
/// The same with nothing of the project's run, for the installers that have a way.
const WITHOUT_SCRIPTS: [(&str, &str); 3] = [
    ("pnpm-lock.yaml", "CI=1 pnpm fetch --ignore-scripts --ignore-pnpmfile"),
    ("package-lock.json", "npm install --no-save --no-audit --no-fund --ignore-scripts --git=git"),
    ("uv.lock", "uv sync --frozen --inexact --no-build --no-install-workspace"),
];
/// These tools build straight from their caches, which a check that is offline could not fill.
const FETCHERS: [(&str, &str); 2] = [("Cargo.lock", "cargo fetch --locked"), ("go.sum", "go mod download")];
/// What an installer writes whenever it has been at work.
const RECEIPTS: [&str; 5] =
    [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", "RECORD"];
const MOST_NAMED: usize = 5;

/// What test runners and interpreters keep among the packages.
pub fn is_scratch(path: &Path) -> bool {
    let is_cache = |name: &std::ffi::OsStr| {
        ["__pycache__", ".cache", ".tmp", ".lock"].iter().any(|cache| name == *cache)
            || name.as_encoded_bytes().starts_with(b".vite")
    };
    path.iter().skip(1).any(is_cache)
}

impl View {
    /// Runs the contract's `--setup`, unless this view has had it. Returns the snapshot after that, under the rules of `earlier`.
    pub async fn set_up(&mut self, runner: &CheckRunner<'_>, earlier: Digest) -> Result<Option<Digest>> {
        let Some(command) = runner.contract.setup.as_ref().filter(|_| self.record.set_up.is_none()) else {
            return Ok(None);
        };
        self.note_work()?;
        let before = self.workspace.snapshot(earlier)?;
        if let Some(failure) = self.install(runner, command, runner.dir, Access::Download).await? {
            let advice = runner.advice_on_withheld(&failure).map(|advice| format!("\nIt may need {advice}"));
            return Err(Error::system(format!("the setup failed. {failure}{}", advice.unwrap_or_default())));
        }
        let after = self.workspace.snapshot(before)?;
        self.record.set_up = Some(self.workspace.deltas(Span { before, after })?);
        self.begin_turn().map(|()| Some(after))
    }

    /// After a worker's turn, leaves only such packages as follow from the manifest. Returns what the worker must be
    /// told, which is nothing exactly if nothing was done.
    pub async fn vet_packages(&mut self, runner: &CheckRunner<'_>, turn: Span) -> Result<Vec<String>> {
        let (mut remarks, mut spoilt, mut uninstalled) = (Vec::new(), Vec::new(), Vec::new());
        if let Some(caches) = self.sandbox.edited_caches() {
            remove_tree(&caches).context("cannot clear a view's caches")?;
            self.discard_builds(turn.after, |_| true)?;
            remarks.push("A package in cargo's cache was edited by hand. ddc has undone that, and what was built from it.".to_owned());
        }
        self.discard_used_environments(turn.after)?;
        let lent = self.record.borrowed.iter().filter(|it| it.kind == Kind::Packages).cloned();
        for folder in Vec::from_iter(lent.chain(self.own_packages(turn.after)?)) {
            let touches = self.touches(&folder, self.record.turn_began.max(folder.lent_at));
            let is_node = folder.path.ends_with("node_modules");
            if is_node && folder.path.parent().is_some_and(|project| !self.folder(project).exists()) {
                // Its project has been moved or removed.
                self.needs_install.set(true);
                continue;
            }
            let unexplained = if is_node {
                Vec::from_iter(touches.iter().map(|touch| touch.path.clone()))
            } else {
                virtual_environment::unexplained(self.root(), &folder, &touches)
            };
            if self.needs_install.get() {
                uninstalled.push(folder.path.clone());
            }
            if unexplained.is_empty() {
                self.record.has_installed |= !touches.is_empty();
                continue;
            }
            let is_receipt = |touch: &Touch| RECEIPTS.iter().any(|name| touch.path.ends_with(name));
            let has_had_installer = self.touches(&folder, folder.lent_at).iter().any(is_receipt)
                || is_node && self.has_changed(turn, "package.json")?.is_some();
            if !is_node || !has_had_installer {
                let names =
                    ddc_text::some_of(unexplained.iter().map(|path| path.display()), MOST_NAMED, ", ");
                remarks.push(format!(
                    "Changes to installed packages count only if they come from the project's installer and its manifest. ddc has undone: {names}. What a generator must write there needs an install script, or the operator's --setup."
                ));
            }
            uninstalled.extend(has_had_installer.then(|| folder.path.clone()));
            spoilt.push(folder);
        }
        if self.needs_install.take() {
            uninstalled
                .extend(self.has_changed(turn, "package.json")?.map(|folder| folder.join("node_modules")));
        }
        for own in spoilt.iter().filter(|folder| folder.sources.is_empty()) {
            remove_tree(&self.root().join(&own.path)).context("cannot remove packages from a view")?;
        }
        if !spoilt.is_empty() {
            self.take_back(|borrowed| spoilt.iter().any(|it| it.path == borrowed.path));
            self.confine_again()?;
        }
        let mut commands = match &runner.contract.setup {
            Some(setup) if !spoilt.is_empty() || !uninstalled.is_empty() => {
                vec![(runner.dir.to_owned(), setup.clone())]
            }
            _ => Vec::from_iter(uninstalled.iter().filter_map(|folder| self.installer_of(folder))),
        };
        self.record.has_installed |= !uninstalled.is_empty();
        for (lock, command) in FETCHERS.iter().filter(|_| self.sandbox.is_strict()) {
            commands.extend(self.has_changed(turn, lock)?.map(|folder| (folder, command.to_string())));
        }
        commands.sort();
        commands.dedup();
        for (dir, command) in &commands {
            let done = || format!("The checks see the packages that `{command}` installs.");
            let mut failure = self.install(runner, command, dir, Access::Setup).await?;
            if failure.is_some() && self.download_with_logins(runner, dir).await? {
                let rebuild = if command.starts_with("npm ") { " && npm rebuild" } else { "" };
                failure = self.install(runner, &format!("{command}{rebuild}"), dir, Access::Setup).await?;
            }
            remarks.push(failure.unwrap_or_else(done));
        }
        if self.record.has_installed {
            self.save()?;
        }
        Ok(remarks)
    }

    /// Another view's packages are not merged. Its manifest is, and this view installs from that.
    pub(super) fn note_packages_of(&self, fork: &Self, now: Digest) -> Result<()> {
        let is_touched = |it: &Borrowed| {
            it.kind == Kind::Packages
                && fork.touches(it, it.lent_at).iter().any(|touch| touch.stored.is_some())
        };
        let has_installed =
            fork.record.borrowed.iter().any(is_touched) || !fork.own_packages(now)?.is_empty();
        self.needs_install.set(self.needs_install.get() || has_installed);
        Ok(())
    }

    /// For work that came here without its packages.
    pub async fn install_for(&mut self, runner: &CheckRunner<'_>, work: Span) -> Result<()> {
        for (manifest, _) in NODE_INSTALLERS.iter().chain(&PYTHON_INSTALLERS) {
            self.needs_install.set(self.needs_install.get() || self.has_changed(work, manifest)?.is_some());
        }
        self.vet_packages(runner, work).await.map(drop)
    }

    /// The snapshot, with the packages and build caches that were made in this view. `now` is the view's.
    pub fn with_own_folders(&self, snapshot: Digest, now: Digest) -> Result<Digest> {
        let deltas = self.workspace.deltas(Span { before: snapshot, after: now })?;
        self.workspace.edited(
            snapshot,
            deltas.into_iter().filter(|delta| delta.is_tool_folder() && delta.old.is_none()).collect(),
        )
    }

    /// Returns how it failed.
    async fn install(
        &self,
        runner: &CheckRunner<'_>,
        command: &str,
        dir: &Path,
        access: Access,
    ) -> Result<Option<String>> {
        runner.observer.progress(Progress::Action(&format!("setting up: {command}")));
        let result = runner.run(self, command, dir, access, false).await?;
        Ok((!result.passed()).then(|| format!("`{}` {}:\n{}", result.command, result.exit, result.output)))
    }

    /// Private packages need the user's logins, which a script that the worker may have written must not see.
    /// Returns whether anything was downloaded.
    async fn download_with_logins(&self, runner: &CheckRunner<'_>, dir: &Path) -> Result<bool> {
        let is_wanted = |(file, _): &&(&str, _)| {
            self.sandbox.hides_registry_logins() && self.folder(dir).join(file).exists()
        };
        let mut has_downloaded = false;
        for (_, command) in WITHOUT_SCRIPTS.iter().chain(&FETCHERS).filter(is_wanted) {
            has_downloaded |= self.install(runner, command, dir, Access::Download).await?.is_none();
        }
        Ok(has_downloaded)
    }

    /// The nearest lock file names it. A `package.json` alone does only where there is none.
    fn installer_of(&self, packages: &Path) -> Option<(PathBuf, String)> {
        let installers =
            if packages.ends_with("node_modules") { &NODE_INSTALLERS[..] } else { &PYTHON_INSTALLERS };
        let (last_resort, locked) = installers.split_last()?;
        let folders = || packages.ancestors().skip(1);
        let candidates = folders()
            .flat_map(|folder| locked.iter().map(move |it| (folder, it)))
            .chain(folders().map(|folder| (folder, last_resort)));
        let (folder, (_, command)) = candidates
            .into_iter()
            .find(|(folder, (file, _))| self.root().join(folder).join(file).exists())?;
        let environment =
            format!("'{}'", packages.strip_prefix(folder).ok()?.to_str()?.replace('\'', r"'\''"));
        Some((folder.to_owned(), command.replace("{}", &environment)))
    }

    /// The folder of the first file of this name that changed.
    fn has_changed(&self, span: Span, name: &str) -> Result<Option<PathBuf>> {
        let deltas = self.workspace.deltas(span)?;
        let found = deltas.iter().find(|delta| delta.path.ends_with(name) && delta.new.is_some());
        Ok(found.and_then(|delta| delta.path.parent()).map(Path::to_owned))
    }

    pub(super) fn own_packages(&self, now: Digest) -> Result<Vec<Borrowed>> {
        Ok(self.own_folders(now, Kind::Packages)?.into_iter().map(Borrowed::own_packages).collect())
    }

    /// The tools' folders of a kind that were made here.
    fn own_folders(&self, now: Digest, kind: Kind) -> Result<Vec<PathBuf>> {
        let deltas = self.workspace.deltas(Span { before: self.record.base.unwrap_or(now), after: now })?;
        let made = deltas
            .into_iter()
            .filter(|delta| delta.is_tool_folder() && delta.new.is_some() && !self.is_borrowed(&delta.path));
        Ok(made
            .map(|delta| delta.path)
            .filter(|path| Kind::of(&self.root().join(path)) == Some(kind))
            .collect())
    }

    /// Tools such as tox make their environments anew, so the checks need none that the worker has had its hands in.
    fn discard_used_environments(&mut self, now: Digest) -> Result<()> {
        let is_used = |path: &PathBuf| {
            let stored = [self.place(path), Some(Overlay::upper(&self.slot.layer(path)))];
            holds_packages(path)
                && stored.iter().flatten().any(|folder| changed_after(folder, self.record.turn_began))
        };
        let used = Vec::from_iter(self.build_caches(now)?.into_iter().filter(is_used));
        if used.is_empty() {
            Ok(())
        } else {
            self.discard_builds(now, |path| used.iter().any(|it| it == path))
        }
    }

    fn discard_builds(&mut self, now: Digest, is_chosen: impl Fn(&Path) -> bool) -> Result<()> {
        let chosen = Vec::from_iter(self.build_caches(now)?.into_iter().filter(|path| is_chosen(path)));
        chosen
            .iter()
            .filter_map(|path| self.place(path))
            .try_for_each(|folder| remove_tree(&folder))
            .context("cannot clear a view's caches")?;
        self.take_back(|borrowed| chosen.contains(&borrowed.path));
        self.confine_again()
    }

    fn build_caches(&self, now: Digest) -> Result<Vec<PathBuf>> {
        let lent =
            self.record.borrowed.iter().filter(|it| it.kind == Kind::BuildCache).map(|it| it.path.clone());
        Ok(lent.chain(self.own_folders(now, Kind::BuildCache)?).collect())
    }

    /// For a view of nothing else: the snapshot against which its own packages are new.
    pub fn starts_from(&mut self, start: Digest) {
        self.record.base.get_or_insert(start);
    }
}
