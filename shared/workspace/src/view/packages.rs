//! Installed packages in a view. They may change through the project's installer and its manifest, and in no other way.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};
use ddc_event::Progress;
use ddc_process::{Access, Overlay, remove_tree};

use crate::change::Span;
use crate::checks::runner::{CheckRunner, CommandCall};
use crate::checks::withheld;
use crate::view::borrowed_changes::{BorrowedChange, changes_in_turn, changes_since};
use crate::view::git_copy::changed_after;
use crate::view::record::{BorrowKind, BorrowedPath, contains_environments};
use crate::view::tool_folders::{new_folders, new_packages};
use crate::view::{View, virtual_environment};

/// The file that identifies each installer, and the command that installs from that file without changing it. In a
/// command, `{}` stands for the environment's folder.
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
/// The commands that download packages and run none of the project's scripts, for the installers that have one.
const WITHOUT_SCRIPTS: [(&str, &str); 3] = [
    ("pnpm-lock.yaml", "CI=1 pnpm fetch --ignore-scripts --ignore-pnpmfile"),
    ("package-lock.json", "npm install --no-save --no-audit --no-fund --ignore-scripts --git=git"),
    ("uv.lock", "uv sync --frozen --inexact --no-build --no-install-workspace"),
];
/// These tools build straight from their caches, which a check cannot fill when it is offline.
const FETCHERS: [(&str, &str); 2] = [("Cargo.lock", "cargo fetch --locked"), ("go.sum", "go mod download")];
/// An installer writes one of these files whenever it has run.
const INSTALLER_MARKERS: [&str; 5] =
    [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", "RECORD"];
const MOST_NAMED: usize = 5;

/// Installs and verifies the packages of one view.
pub struct PackageInstaller<'a> {
    view: &'a mut View,
    runner: &'a CheckRunner<'a>,
}

#[derive(Default)]
struct PackageInspection {
    to_reset: Vec<BorrowedPath>,
    to_install: Vec<PathBuf>,
    /// What the worker must be told.
    remarks: Vec<String>,
}

impl View {
    pub fn packages<'a>(&'a mut self, runner: &'a CheckRunner<'a>) -> PackageInstaller<'a> {
        PackageInstaller { view: self, runner }
    }
}

impl PackageInstaller<'_> {
    /// Runs the contract's `--setup`, unless it has run in this view. If it runs, returns the snapshot after it,
    /// under the ignore rules of `earlier`.
    pub async fn run_setup(&mut self, earlier: Digest) -> Result<Option<Digest>> {
        let Some(command) =
            self.runner.contract.setup.as_ref().filter(|_| self.view.storage.record.setup_changes.is_none())
        else {
            return Ok(None);
        };
        self.view.note_work()?;
        let before = self.view.workspace.snapshot(earlier)?;
        if let Some(failure) = self.install(command, self.runner.dir, Access::Download).await? {
            let advice = withheld::advice_on_failure(self.runner, &failure)
                .map(|advice| format!("\nIt may need {advice}"));
            return Err(Error::system(format!("the setup failed. {failure}{}", advice.unwrap_or_default())));
        }
        let after = self.view.workspace.snapshot(before)?;
        self.view.storage.record.setup_changes = Some(self.view.snapshots().deltas(Span { before, after })?);
        self.view.begin_turn().map(|()| Some(after))
    }

    /// Undoes each change that a worker's turn made to packages and that does not follow from the manifest, and
    /// installs what does. Returns what the worker must be told, which is empty if nothing was done.
    pub async fn verify(&mut self, turn: Span) -> Result<Vec<String>> {
        let mut remarks = Vec::new();
        if let Some(caches) = self.view.sandbox.edited_caches() {
            remove_tree(&caches).context("cannot clear a view's caches")?;
            self.discard_builds(turn.after, |_| true)?;
            remarks.push("A package in cargo's cache was edited by hand. ddc has undone that, and what was built from it.".to_owned());
        }
        self.discard_used_environments(turn.after)?;
        let mut inspection = self.inspect_packages(turn)?;
        remarks.append(&mut inspection.remarks);
        self.reset_packages(&inspection.to_reset)?;
        self.view.storage.record.has_installed |= !inspection.to_install.is_empty();
        for (dir, command) in self.install_commands(&inspection, turn)? {
            let mut failure = self.install(&command, &dir, Access::Setup).await?;
            if failure.is_some() && self.download_with_logins(&dir).await? {
                let rebuild = if command.starts_with("npm ") { " && npm rebuild" } else { "" };
                failure = self.install(&format!("{command}{rebuild}"), &dir, Access::Setup).await?;
            }
            remarks.push(
                failure.unwrap_or_else(|| format!("The checks see the packages that `{command}` installs.")),
            );
        }
        if self.view.storage.record.has_installed {
            self.view.storage.save()?;
        }
        Ok(remarks)
    }

    /// Decides for each folder of packages whether the turn's changes to it can stay.
    fn inspect_packages(&mut self, turn: Span) -> Result<PackageInspection> {
        let mut found = PackageInspection::default();
        let mut folders = self.view.storage.record.borrowed.clone();
        folders.retain(|folder| folder.kind == BorrowKind::Packages);
        folders.extend(new_packages(&self.view.storage, self.view.snapshots(), turn.after)?);
        for folder in folders {
            let changes = changes_in_turn(&self.view.storage, &folder);
            let is_node = folder.path.ends_with("node_modules");
            if is_node && folder.path.parent().is_some_and(|project| !self.view.folder(project).exists()) {
                // The project that these packages belong to has been moved or removed.
                self.view.needs_install.set(true);
                continue;
            }
            let unexplained = if is_node {
                Vec::from_iter(changes.iter().map(|change| change.path.clone()))
            } else {
                virtual_environment::unexplained(self.view.root(), &folder, &changes)
            };
            if self.view.needs_install.get() {
                found.to_install.push(folder.path.clone());
            }
            if unexplained.is_empty() {
                self.view.storage.record.has_installed |= !changes.is_empty();
                continue;
            }
            let is_marker =
                |change: &BorrowedChange| INSTALLER_MARKERS.iter().any(|name| change.path.ends_with(name));
            let has_had_installer =
                changes_since(&self.view.storage, &folder, folder.provided_at).iter().any(is_marker)
                    || is_node && self.folder_of_changed(turn, "package.json")?.is_some();
            if !is_node || !has_had_installer {
                let names =
                    ddc_text::some_of(unexplained.iter().map(|path| path.display()), MOST_NAMED, ", ");
                found.remarks.push(format!(
                    "Changes to installed packages count only if they come from the project's installer and its manifest. ddc has undone: {names}. What a generator must write there needs an install script, or the operator's --setup."
                ));
            }
            tracing::debug!(
                "resetting {}, since ddc cannot tell that only an installer changed it",
                folder.path.display()
            );
            found.to_install.extend(has_had_installer.then(|| folder.path.clone()));
            found.to_reset.push(folder);
        }
        if self.view.needs_install.take() {
            let project = self.folder_of_changed(turn, "package.json")?;
            found.to_install.extend(project.map(|folder| folder.join("node_modules")));
        }
        Ok(found)
    }

    /// Makes these folders as the source has them. One that the source lacks is removed.
    fn reset_packages(&mut self, folders: &[BorrowedPath]) -> Result<()> {
        if folders.is_empty() {
            return Ok(());
        }
        for new in folders.iter().filter(|folder| folder.sources.is_empty()) {
            remove_tree(&self.view.root().join(&new.path)).context("cannot remove packages from a view")?;
        }
        let record = &mut self.view.storage.record;
        record.reset_borrowed(|borrowed| folders.iter().any(|folder| folder.path == borrowed.path));
        self.view.reconfine()
    }

    /// Returns the commands to run, each with its folder. The operator's `--setup` takes the place of the installers.
    fn install_commands(
        &self,
        inspection: &PackageInspection,
        turn: Span,
    ) -> Result<BTreeSet<(PathBuf, String)>> {
        let PackageInspection { to_reset, to_install, .. } = inspection;
        let mut commands = match &self.runner.contract.setup {
            Some(setup) if !to_reset.is_empty() || !to_install.is_empty() => {
                BTreeSet::from([(self.runner.dir.to_owned(), setup.clone())])
            }
            _ => to_install.iter().filter_map(|folder| self.installer_of(folder)).collect(),
        };
        for (lock, command) in FETCHERS.iter().filter(|_| self.view.sandbox.is_strict()) {
            commands.extend(self.folder_of_changed(turn, lock)?.map(|folder| (folder, command.to_string())));
        }
        Ok(commands)
    }

    /// Installs the packages for work whose files reached this view without them.
    pub async fn install_for(&mut self, work: Span) -> Result<()> {
        for (manifest, _) in NODE_INSTALLERS.iter().chain(&PYTHON_INSTALLERS) {
            self.view
                .needs_install
                .set(self.view.needs_install.get() || self.folder_of_changed(work, manifest)?.is_some());
        }
        self.verify(work).await.map(drop)
    }

    /// Runs an installer's command, and describes its failure if it fails.
    async fn install(&self, command: &str, dir: &Path, access: Access) -> Result<Option<String>> {
        self.runner.observer.progress(Progress::Action(&format!("setting up: {command}")));
        tracing::debug!("installing with `{command}`");
        let call = CommandCall { command, dir, access, selection: None };
        let result = self.runner.run(self.view, call, false).await?.result;
        Ok((!result.passed()).then(|| format!("`{}` {}:\n{}", result.command, result.exit, result.output)))
    }

    /// Downloads private packages with the user's logins, and runs no script, since the worker may have written
    /// one. Returns whether anything was downloaded.
    async fn download_with_logins(&self, dir: &Path) -> Result<bool> {
        let is_wanted = |(file, _): &&(&str, _)| {
            self.view.sandbox.hides_registry_logins() && self.view.folder(dir).join(file).exists()
        };
        let mut has_downloaded = false;
        for (_, command) in WITHOUT_SCRIPTS.iter().chain(&FETCHERS).filter(is_wanted) {
            has_downloaded |= self.install(command, dir, Access::Download).await?.is_none();
        }
        Ok(has_downloaded)
    }

    /// Returns the folder and the command that install these packages. The nearest lock file decides, and a bare
    /// manifest is used only if there is none.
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
            .find(|(folder, (file, _))| self.view.root().join(folder).join(file).exists())?;
        let environment =
            format!("'{}'", packages.strip_prefix(folder).ok()?.to_str()?.replace('\'', r"'\''"));
        Some((folder.to_owned(), command.replace("{}", &environment)))
    }

    /// Returns the folder of the first file with this name that was added or changed in the span.
    fn folder_of_changed(&self, span: Span, name: &str) -> Result<Option<PathBuf>> {
        let deltas = self.view.snapshots().deltas(span)?;
        let found = deltas.iter().find(|delta| delta.path.ends_with(name) && delta.new.is_some());
        Ok(found.and_then(|delta| delta.path.parent()).map(Path::to_owned))
    }

    /// Discards the environments of tox and nox that changed in the turn. Those tools create them again.
    fn discard_used_environments(&mut self, now: Digest) -> Result<()> {
        let is_used = |path: &PathBuf| {
            let stored = [
                self.view.storage.safe_path(path),
                Some(Overlay::upper(&self.view.storage.slot.layer(path))),
            ];
            contains_environments(path)
                && stored
                    .iter()
                    .flatten()
                    .any(|folder| changed_after(folder, self.view.storage.record.turn_started_at))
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
            .filter_map(|path| self.view.storage.safe_path(path))
            .try_for_each(|folder| remove_tree(&folder))
            .context("cannot clear a view's caches")?;
        self.view.storage.record.reset_borrowed(|borrowed| chosen.contains(&borrowed.path));
        self.view.reconfine()
    }

    fn build_caches(&self, now: Digest) -> Result<Vec<PathBuf>> {
        let borrowed = self
            .view
            .storage
            .record
            .borrowed
            .iter()
            .filter(|it| it.kind == BorrowKind::BuildCache)
            .map(|it| it.path.clone());
        Ok(borrowed
            .chain(new_folders(&self.view.storage, self.view.snapshots(), now, BorrowKind::BuildCache)?)
            .collect())
    }
}
