//! The results of checks on earlier trees, kept so that the same files are not tested twice.

use std::fs::{self, DirBuilder, DirEntry};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ddc_check_output::CheckRun;
use ddc_core::evidence::Digest;
use serde::{Deserialize, Serialize};

use crate::change::{FileChange, Span};
use crate::checks::runner::CheckRunner;
use crate::view::View;
use crate::view::pool::TEST_RESULTS;

const MOST_ENTRIES: usize = 64;
/// Results also depend on what is installed outside the project, which ddc cannot see change.
const LONGEST_KEPT: Duration = Duration::from_hours(24);
/// These differ from one terminal to the next, and decide no test.
const SESSION_VARIABLES: &str =
    "PWD OLDPWD SHLVL _ COLUMNS LINES WINDOWID TERM TMUX STY SSH_ XDG_SESSION DDC_";

#[derive(Serialize, Deserialize)]
pub struct KeptRun {
    pub run: CheckRun,
    /// The checks were seen to write nothing but caches, so a goal learns nothing more by running them again.
    pub changes_no_file: bool,
    /// Its failures were seen twice.
    pub is_confirmed: bool,
}

/// A missing or damaged entry only costs a run, so nothing here fails.
pub struct ResultsCache<'a> {
    runner: &'a CheckRunner<'a>,
    view: &'a View,
    folder: PathBuf,
    /// A file whose changes decide no test.
    ignored: Option<&'a Path>,
}

impl<'a> ResultsCache<'a> {
    pub fn new(runner: &'a CheckRunner<'a>, view: &'a View) -> Self {
        Self { runner, view, folder: view.workspace().home().join(TEST_RESULTS), ignored: None }
    }

    pub fn ignoring(self, ignored: Option<&'a Path>) -> Self {
        Self { ignored, ..self }
    }

    /// The latest whole run of the check at this position, on these files.
    pub fn get(&self, position: usize, files: Digest) -> Option<KeptRun> {
        let prefix = self.prefix(position);
        let is_for_these_files = |(written, entry): &(SystemTime, DirEntry)| {
            let snapshot =
                entry.file_name().to_str().and_then(|name| name.strip_prefix(&prefix)?.parse().ok());
            written.elapsed().is_ok_and(|age| age < LONGEST_KEPT)
                && snapshot.is_some_and(|before| self.has_the_same_sources(Span { before, after: files }))
        };
        let (_, entry) = self.newest_first().into_iter().find(is_for_these_files)?;
        tracing::debug!("the results of check {} on these files are known from an earlier run", position + 1);
        serde_json::from_slice(&fs::read(entry.path()).ok()?).ok()
    }

    pub fn put(&self, position: usize, files: Digest, kept: &KeptRun) {
        let write = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            let file = self.folder.join(format!("{}{files}", self.prefix(position)));
            fs::write(file, serde_json::to_vec(kept)?)
        };
        if let Err(error) = write() {
            tracing::debug!("the results of a check are not kept: {error}");
        }
        self.newest_first().iter().skip(MOST_ENTRIES).for_each(|(_, old)| _ = fs::remove_file(old.path()));
    }

    /// Whether two snapshots differ only in what tools write anew.
    pub fn has_the_same_sources(&self, span: Span) -> bool {
        let is_immaterial = |delta: &FileChange| {
            delta.is_folder() || delta.is_by_product() || Some(delta.path.as_path()) == self.ignored
        };
        self.view.snapshots().deltas(span).is_ok_and(|deltas| deltas.iter().all(is_immaterial))
    }

    /// Stands for all but the files that decides the result.
    fn prefix(&self, position: usize) -> String {
        let CheckRunner { contract, dir, settings, .. } = self.runner;
        let environment = self.runner.environment();
        let variables = environment.iter().map(|(name, value)| [name, value].map(|it| it.to_string_lossy()));
        let is_of_the_session = |name: &str| SESSION_VARIABLES.split(' ').any(|it| name.starts_with(it));
        let key = serde_json::json!([
            env!("CARGO_PKG_VERSION"),
            contract.all_checks().nth(position),
            position >= contract.checks.len(),
            contract.setup,
            dir.to_string_lossy(),
            settings.check_timeout_secs.0,
            self.view.sandbox().is_on(),
            Vec::from_iter(variables.filter(|[name, _]| !is_of_the_session(name))),
        ]);
        format!("{:.32}-", Digest::of(key.to_string()).to_string())
    }

    fn newest_first(&self) -> Vec<(SystemTime, DirEntry)> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut dated =
            Vec::from_iter(entries.filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it))));
        dated.sort_by_key(|(written, _)| std::cmp::Reverse(*written));
        dated
    }
}
