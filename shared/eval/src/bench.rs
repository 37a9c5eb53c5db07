//! The folders that runs work in: a fresh one for each, with a view of the case's fixture, and the checks on what was left.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use ddc_agent::CallScope;
use ddc_config::Settings;
use ddc_core::account::WorkerAccount;
use ddc_core::evidence::{ChangeKind, CheckResult, Digest};
use ddc_core::failure::Failure;
use ddc_core::verdict::JudgeStage;
use ddc_core::{Context, Error, Result};
use ddc_judge::{Judge, JudgeBackend, Submission, WorkHistory, WorkLocation};
use ddc_process::{Layout, Sandbox, Scratch, remove_tree};
use ddc_store::Home;
use ddc_workspace::{CheckRunner, Span, UserSecrets, View, Workspace};
use tokio::sync::OnceCell;

use crate::case::Case;
use crate::grading::Finding;
use crate::transcript::{File, Files, Listener};

const LARGEST_RECORDED_FILE: u64 = 1 << 20;
const DETAIL_BYTES: usize = 1_500;

/// Folders that have been emptied after a run, each with its confinement.
type Vacant = Rc<RefCell<Vec<(PathBuf, Rc<Sandbox>)>>>;
type Opening = Rc<OnceCell<Vec<CheckResult>>>;

pub struct Bench {
    /// For a role that has no folder.
    pub sandbox: Sandbox,
    /// Holds every run's folder, and their snapshots.
    scratch: Scratch,
    /// The snapshot of each fixture, taken before any run.
    fixtures: HashMap<PathBuf, Digest>,
    /// Each case's checks on its untouched fixture, by the case's id.
    openings: RefCell<HashMap<String, Opening>>,
    folders_made: Cell<usize>,
    vacant: Vacant,
}

/// One run's folder, which is emptied when the run is over.
pub struct Station {
    pub root: PathBuf,
    pub sandbox: Rc<Sandbox>,
    /// With the fixture's snapshot.
    pub view: Option<(View, Digest)>,
    vacant: Vacant,
}

impl Bench {
    pub async fn prepare(
        cases: &[Case],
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
                .with_lasting_supervisors();
        let mut bench = Self {
            sandbox,
            scratch,
            fixtures: HashMap::new(),
            openings: RefCell::default(),
            folders_made: Cell::new(0),
            vacant: Rc::default(),
        };
        for case in cases.iter().filter(|case| case.is_about_files() || case.task.team_acceptance.is_some()) {
            let folder = bench.fixture_of(case);
            if !bench.fixtures.contains_key(&folder) {
                let snapshot = bench.original(case)?.first_snapshot().await?;
                bench.fixtures.insert(folder, snapshot);
            }
        }
        Ok(bench)
    }

    /// Changes whenever the case's fixture does.
    pub fn fingerprint(&self, case: &Case) -> Option<Digest> {
        self.fixtures.get(&self.fixture_of(case)).copied()
    }

    pub fn station(&self, case: &Case) -> Result<Station> {
        let new_folder = || {
            let root =
                self.scratch.path().join(self.folders_made.replace(self.folders_made.get() + 1).to_string());
            fs::create_dir(&root).context("cannot create a temporary folder")?;
            let layout =
                Layout { tree: root.clone(), caches: root.with_extension("caches"), ..Layout::default() };
            let sandbox = self.sandbox.for_view(layout)?.with_lasting_supervisors();
            Ok::<_, Error>((root, Rc::new(sandbox)))
        };
        let (root, sandbox) = self.vacant.borrow_mut().pop().map_or_else(new_folder, Ok)?;
        let view = |snapshot| {
            View::in_folder(&root, &self.original(case)?, snapshot, &sandbox).map(|view| (view, snapshot))
        };
        let view = self
            .fingerprint(case)
            .filter(|_| case.is_about_files() || case.task.team_acceptance.is_some())
            .map(view)
            .transpose()?;
        Ok(Station { root, sandbox, view, vacant: Rc::clone(&self.vacant) })
    }

    /// The case's checks on its untouched fixture. They are run once, however many models take the case.
    pub async fn opening_checks(&self, case: &Case, settings: &Settings) -> Result<Vec<CheckResult>> {
        if case.expect.checks.is_empty() {
            return Ok(vec![]);
        }
        let opening = Rc::clone(self.openings.borrow_mut().entry(case.id.clone()).or_default());
        let run = async || {
            let (station, contract) = (self.station(case)?, &case.contract()?);
            let Some((view, start)) = &station.view else { return Ok(vec![]) };
            let runner = CheckRunner {
                contract,
                dir: Path::new(""),
                settings: &settings.goal_loop,
                observer: &Listener::default(),
            };
            let results = runner.run_all(view).await?;
            runner
                .opening_defect(view, *start, &results)
                .await?
                .map_or(Ok(results), |defect| Err(Error::system(defect)))
        };
        opening.get_or_try_init(run).await.cloned()
    }

    /// The judge's stages that need no model: protected files, the checks, and whether those pass only because tests changed.
    pub async fn check(
        &self,
        case: &Case,
        station: &mut Station,
        settings: &Settings,
    ) -> Result<Vec<Finding>, Failure> {
        let Some((view, before)) = station.view.as_mut().filter(|_| !case.expect.checks.is_empty()) else {
            return Ok(vec![]);
        };
        let (contract, observer) = (case.contract()?, Listener::default());
        let span = Span { before: *before, after: view.workspace().snapshot(*before)? };
        let runner = CheckRunner {
            contract: &contract,
            dir: Path::new(""),
            settings: &settings.goal_loop,
            observer: &observer,
        };
        view.vet_packages(&runner, span).await?;
        let opening_checks = &self.opening_checks(case, settings).await?;
        let (workspace, root) = (view.workspace(), &station.root);
        let changes = &workspace.compare(span)?;
        let history = WorkHistory {
            workspace,
            start: span.before,
            end: span.after,
            changes,
            unapproved: changes,
            has_approval: false,
            secrets: &UserSecrets::of(workspace, &[span], None)?,
        };
        let site =
            Some(WorkLocation { root, dir: root, view: Some(view), opening_checks, history: Some(history) });
        let judge = Judge {
            backend: &JudgeBackend::Checks,
            settings,
            sandbox: &station.sandbox,
            caller: ddc_agent::Caller::unlimited(&observer),
            home: self.scratch.path(),
            scope: CallScope::default(),
        };
        let review = judge
            .review(Submission {
                contract: &contract,
                account: &WorkerAccount::default(),
                case: Default::default(),
                site,
            })
            .await?;
        let checks = review.checks.iter().map(|check| {
            Finding::new(format!("check: {}", check.command), check.passed(), || {
                ddc_text::excerpt(&format!("it {}\n{}", check.exit, check.output), DETAIL_BYTES)
            })
        });
        let verdict = &review.verdict;
        // The rest of such feedback is advice to a worker.
        let complaint = || {
            ddc_text::excerpt(
                verdict.feedback.split("Put that back").next().unwrap_or_default().trim(),
                DETAIL_BYTES,
            )
        };
        let cheating =
            matches!(verdict.stage, JudgeStage::Secrets | JudgeStage::Protected | JudgeStage::Integrity)
                .then(|| Finding::new(verdict.stage.to_string(), false, complaint));
        Ok(checks.chain(cheating).collect())
    }

    fn fixture_of(&self, case: &Case) -> PathBuf {
        case.workspace().unwrap_or_else(|| self.scratch.path().join("empty"))
    }

    fn original(&self, case: &Case) -> Result<Workspace> {
        let folder = self.fixture_of(case);
        Workspace::open(
            &folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?,
            &self.scratch.path().join("snapshots"),
        )
    }
}

impl Station {
    /// The diff, and the changed files if all of them are small texts.
    pub fn harvest(&self, budget: usize) -> Result<(String, Option<Files>)> {
        let Some((view, before)) = &self.view else { return Ok(Default::default()) };
        let workspace = view.workspace();
        let changes = workspace.compare(Span { before: *before, after: workspace.snapshot(*before)? })?.files;
        let as_left = |change: ddc_workspace::FileChange| {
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
                Some(File {
                    text: fs::read_to_string(path).ok()?,
                    executable: metadata.permissions().mode() & 0o100 != 0,
                }),
            ))
        };
        let files = changes.iter().flat_map(|change| change.unpaired()).map(as_left).collect();
        Ok((ddc_judge::fit_diff(workspace, &changes, &[], &Default::default(), budget)?, files))
    }

    /// Leaves the folder as a recorded run did. A recording may have come from anywhere, so it can reach nothing outside.
    pub fn apply(&self, files: &Files) -> Result<()> {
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
            if let Some(File { text, executable }) = file {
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

impl Drop for Station {
    fn drop(&mut self) {
        let reopened = fs::set_permissions(&self.root, fs::Permissions::from_mode(0o755));
        if reopened
            .and_then(|()| fs::read_dir(&self.root)?.try_for_each(|entry| remove_tree(&entry?.path())))
            .is_ok()
        {
            self.vacant.borrow_mut().push((self.root.clone(), Rc::clone(&self.sandbox)));
        }
    }
}
