//! Reusing the results of one goal's files as the opening results of the next.

use std::path::Path;

use ddc_check_output::CheckRun;
use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_event::Progress;
use ddc_runners::Selection;
use ddc_workspace::{CheckRunner, KeptRun, ResultsCache, Span, View};

pub struct OpeningRun {
    pub run: CheckRun,
    /// It has just run, and was not kept from earlier.
    pub is_fresh: bool,
}

/// The results of the checks on `files`, which the view has. Tests that have run on the same files do not run again.
/// A tick in `plan` leaves the files the same.
pub async fn opening_runs(
    runner: &CheckRunner<'_>,
    view: &View,
    files: Digest,
    plan: Option<&Path>,
) -> Result<Vec<OpeningRun>> {
    let (cache, mut runs) = (ResultsCache::new(runner, view).ignoring(plan), Vec::new());
    // What could not be loaded is often mended by installing something, which changes no file of the project.
    let is_reusable = |kept: &KeptRun| {
        kept.changes_no_file
            && kept.run.is_complete()
            && kept.run.each_test().all(|(_, it)| !it.is_load_error)
    };
    for position in 0..runner.contract.all_checks().count() {
        runs.push(match cache.get(position, files).filter(is_reusable) {
            Some(kept) => {
                let notice = format!(
                    "These files were tested before, so {} does not run now.",
                    kept.run.result.name()
                );
                runner.observer.progress(Progress::Notice(&notice));
                OpeningRun { run: kept.run, is_fresh: false }
            }
            None => {
                OpeningRun { run: runner.run_check(view, position, &Selection::All).await?, is_fresh: true }
            }
        });
    }
    Ok(runs)
}

/// Keeps the results of each test for later verdicts and goals. `files` is the snapshot at one end of the runs, under
/// which they are kept, and `other_end` is that at the other.
pub fn keep_results<'a>(
    runner: &CheckRunner<'_>,
    view: &View,
    runs: impl IntoIterator<Item = (usize, &'a CheckRun)>,
    files: Digest,
    other_end: Digest,
) {
    let cache = ResultsCache::new(runner, view);
    for (position, run) in runs.into_iter().filter(|(_, run)| run.tests.is_some()) {
        let changes_no_file = cache.has_the_same_sources(Span { before: files, after: other_end });
        let mut kept = KeptRun { run: run.clone(), changes_no_file, is_confirmed: false };
        // What this verdict has excused, another may not.
        kept.run.result.pass.take_if(|pass| *pass);
        cache.put(position, files, &kept);
    }
}
