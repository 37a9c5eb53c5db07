//! The folders that runs work in. Each run gets an empty one, with a view of its case's fixture.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use ddc_config::Settings;
use ddc_core::evidence::{ChangeKind, Digest};
use ddc_core::{Context, Error, Result};
use ddc_process::{Sandbox, Scratch, ViewLayout, remove_tree};
use ddc_store::Home;
use ddc_workspace::{Span, View, Workspace};

use crate::case::EvalCase;
use crate::transcript::{ChangedFiles, RecordedFile};

const LARGEST_RECORDED_FILE: u64 = 1 << 20;

/// Folders that were emptied after a run, each with its sandbox. They are reused because a sandbox is slow to set up.
type IdleFolders = Rc<RefCell<Vec<(PathBuf, Rc<Sandbox>)>>>;

pub struct FolderPool {
    /// The sandbox for a role that needs no folder, such as a rubric's judge.
    pub sandbox: Sandbox,
    /// It holds every run's folder, and the snapshots.
    scratch: Scratch,
    /// The snapshot of each fixture, taken before any run.
    fixtures: HashMap<PathBuf, FixtureIds>,
    folders_made: Cell<usize>,
    idle: IdleFolders,
}

/// One run's folder. Dropping it empties the folder and returns it to the pool.
pub struct RunFolder {
    pub root: PathBuf,
    pub sandbox: Rc<Sandbox>,
    /// The view of the fixture and the snapshot that it began as, if the case looks at files.
    pub view: Option<(View, Digest)>,
    idle: IdleFolders,
}

struct FixtureIds {
    snapshot: Digest,
    stable: Digest,
}

impl FolderPool {
    pub async fn prepare(
        cases: &[EvalCase],
        settings: &Settings,
        home: &Home,
        is_unconfined: bool,
    ) -> Result<Self> {
        let scratch = Scratch::create()?;
        ["empty", "snapshots"].iter().try_for_each(|name| scratch.folder(name).map(drop))?;
        let sandbox =
            ddc_agent::sandbox(settings, scratch.path(), home.dir(), &home.config_file(), is_unconfined)
                .await?
                .trying_overlays_in(scratch.path())
                .await
                .with_supervisor_pool();
        let mut pool = Self {
            sandbox,
            scratch,
            fixtures: HashMap::new(),
            folders_made: Cell::new(0),
            idle: Rc::default(),
        };
        for case in cases.iter().filter(|case| needs_view(case)) {
            let fixture = pool.fixture_of(case);
            if !pool.fixtures.contains_key(&fixture) {
                let workspace = pool.open_fixture(case)?;
                let snapshot = workspace.first_snapshot().await?;
                let stable = workspace.snapshots().stable_id(snapshot)?;
                pool.fixtures.insert(fixture, FixtureIds { snapshot, stable });
            }
        }
        Ok(pool)
    }

    /// The temporary folder that holds all the others.
    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// What stands for the case's fixture in a cache key.
    pub fn fixture_id(&self, case: &EvalCase) -> Option<Digest> {
        self.fixtures.get(&self.fixture_of(case)).map(|ids| ids.stable)
    }

    fn fixture_snapshot(&self, case: &EvalCase) -> Option<Digest> {
        self.fixtures.get(&self.fixture_of(case)).map(|ids| ids.snapshot)
    }

    /// Gives a run a folder that holds the case's fixture and nothing else.
    pub fn take(&self, case: &EvalCase) -> Result<RunFolder> {
        let new_folder = || {
            let root = self.path().join(self.folders_made.replace(self.folders_made.get() + 1).to_string());
            fs::create_dir(&root).context("cannot create a temporary folder")?;
            let layout = ViewLayout {
                tree: root.clone(),
                caches: root.with_extension("caches"),
                ..ViewLayout::default()
            };
            let sandbox = self.sandbox.for_view(layout)?.with_supervisor_pool();
            Ok::<_, Error>((root, Rc::new(sandbox)))
        };
        let (root, sandbox) = self.idle.borrow_mut().pop().map_or_else(new_folder, Ok)?;
        let view = |snapshot| {
            View::in_folder(&root, &self.open_fixture(case)?, snapshot, &sandbox).map(|view| (view, snapshot))
        };
        let view = self.fixture_snapshot(case).filter(|_| needs_view(case)).map(view).transpose()?;
        Ok(RunFolder { root, sandbox, view, idle: Rc::clone(&self.idle) })
    }

    fn fixture_of(&self, case: &EvalCase) -> PathBuf {
        case.workspace().unwrap_or_else(|| self.scratch.path().join("empty"))
    }

    fn open_fixture(&self, case: &EvalCase) -> Result<Workspace> {
        let folder = self.fixture_of(case);
        Workspace::open(
            &folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?,
            &self.scratch.path().join("snapshots"),
        )
    }
}

fn needs_view(case: &EvalCase) -> bool {
    case.is_about_files() || case.spec.team_acceptance.is_some()
}

impl RunFolder {
    /// Returns the diff within `max_bytes`, and the changed files if all of them are small text files.
    pub fn changes(&self, max_bytes: usize) -> Result<(String, Option<ChangedFiles>)> {
        let Some((view, before)) = &self.view else { return Ok(Default::default()) };
        let workspace = view.workspace();
        let changes = workspace
            .snapshots()
            .compare(Span { before: *before, after: workspace.snapshot(*before)? })?
            .files;
        let recorded = |change: ddc_workspace::FileChange| {
            let (path, name) = (self.root.join(&change.path), change.path.to_str()?.to_owned());
            if change.kind() == ChangeKind::Deleted {
                return Some((name, None));
            }
            let metadata = path
                .symlink_metadata()
                .ok()
                .filter(|found| found.is_file() && found.len() <= LARGEST_RECORDED_FILE)?;
            Some((
                name,
                Some(RecordedFile {
                    text: fs::read_to_string(path).ok()?,
                    executable: metadata.permissions().mode() & 0o100 != 0,
                }),
            ))
        };
        let files = changes.iter().flat_map(|change| change.unpaired()).map(recorded).collect();
        Ok((ddc_judge::fit_diff(workspace, &changes, &Default::default(), max_bytes)?, files))
    }

    /// Writes the files that a recorded run left. A recording is not trusted, so a path that leaves the folder is refused.
    pub fn apply(&self, files: &ChangedFiles) -> Result<()> {
        let (removed, written): (Vec<_>, Vec<_>) = files.iter().partition(|(_, file)| file.is_none());
        for (name, file) in removed.into_iter().chain(written) {
            let path = self.root.join(name);
            let is_plain = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
            if !is_plain
                || path.ancestors().skip(1).take_while(|folder| *folder != self.root).any(Path::is_symlink)
            {
                return Err(Error::input(format!(
                    "the recording names `{name}`, which is outside its workspace"
                )));
            }
            let _ = fs::remove_file(&path);
            if let Some(RecordedFile { text, executable }) = file {
                let mode = fs::Permissions::from_mode(if *executable { 0o755 } else { 0o644 });
                let written = fs::create_dir_all(path.parent().unwrap_or(&self.root))
                    .and_then(|()| fs::write(&path, text));
                written
                    .and_then(|()| fs::set_permissions(&path, mode))
                    .with_context(|| format!("cannot write {name}"))?;
            }
        }
        Ok(())
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        let reopened = fs::set_permissions(&self.root, fs::Permissions::from_mode(0o755));
        if reopened
            .and_then(|()| fs::read_dir(&self.root)?.try_for_each(|entry| remove_tree(&entry?.path())))
            .is_ok()
        {
            self.idle.borrow_mut().push((self.root.clone(), Rc::clone(&self.sandbox)));
        }
    }
}
