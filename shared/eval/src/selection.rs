//! Finds the case files, and selects those that the options ask for.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ddc_config::matrix::Matrix;
use ddc_core::{Error, Result};
use ddc_process::Sandbox;
use ddc_store::Home;
use rayon::prelude::*;

use crate::case::EvalCase;
use crate::monitor::Monitor;
use crate::options::Options;
use crate::stats::shuffle;

const MOST_ERRORS_SHOWN: usize = 20;

/// Returns the cases that the options ask for, in the order in which they are taken.
pub fn select_cases(options: &Options, home: &Home, monitor: &dyn Monitor) -> Result<Vec<EvalCase>> {
    options.validate()?;
    if Sandbox::is_inside_run(home.dir()) {
        return Err(
            Error::input("ddc takes no commands from inside one of its own runs").hint("name another --home")
        );
    }
    let mut cases = load(options)?;
    if (options.no_judge || options.matrix.matrix) && !options.probe.team_2x2 {
        let left_out =
            Vec::from_iter(cases.extract_if(.., |case| case.expect.is_empty()).map(|case| case.id));
        if cases.is_empty() {
            return Err(Error::input("every case has only a rubric, and no judge is to be asked")
                .hint("give them assertions or checks"));
        } else if !left_out.is_empty() {
            monitor.notice(&format!(
                "Left out, for having only a rubric: {}",
                ddc_text::some_of(left_out, 10, ", ")
            ));
        }
    }
    if options.matrix.matrix {
        shuffle(&mut cases, options.analysis.seed, |case| &case.id);
        cases.truncate(options.matrix.max_cases.map_or(usize::MAX, usize::from));
    }
    Ok(cases)
}

/// Reads every suite, and reports all the malformed cases in one error.
fn load(options: &Options) -> Result<Vec<EvalCase>> {
    let mut found = Vec::new();
    for suite in options.suites() {
        let absolute = suite.canonicalize().map_err(|error| {
            Error::input(format!("cannot read {}: {error}", suite.display()))
                .hint("name a folder of .toml cases")
        })?;
        let folder = if absolute.is_dir() { &absolute } else { absolute.parent().unwrap_or(&absolute) };
        let domain = folder.file_name().unwrap_or_default().display().to_string();
        found.par_extend(case_files(&suite, &options.exclude_dir)?.into_par_iter().map(|path| {
            let absolute = absolute.join(path.strip_prefix(&suite).unwrap_or(&path));
            (EvalCase::load(&path, &absolute, &domain), absolute)
        }));
    }
    // The TOML files inside a fixture are not cases.
    let fixtures = HashSet::<PathBuf>::from_iter(
        found.iter().filter_map(|(case, _)| case.as_ref().ok()?.workspace()?.canonicalize().ok()),
    );
    let mut seen = HashSet::new();
    found.retain(|(case, absolute)| {
        let names_its_own_folder = case.as_ref().is_ok_and(|case| case.workspace().is_some());
        (names_its_own_folder || !absolute.ancestors().any(|folder| fixtures.contains(folder)))
            && seen.insert(absolute.clone())
    });
    let errors = Vec::from_iter(found.iter().filter_map(|(case, _)| case.as_ref().err()));
    match errors[..] {
        [] => apply_filters(found.into_iter().filter_map(|(case, _)| case.ok()).collect(), options),
        [only] => Err(only.clone()),
        _ => Err(Error::input(format!(
            "{} cases are malformed:\n{}",
            errors.len(),
            ddc_text::some_of(errors, MOST_ERRORS_SHOWN, "\n")
        ))),
    }
}

fn case_files(suite: &Path, excluded: &[String]) -> Result<Vec<PathBuf>> {
    let excluded = Vec::from_iter(excluded.iter().map(|name| name.trim_end_matches('/').to_owned()));
    let mut walk = ignore::WalkBuilder::new(suite);
    walk.standard_filters(false).hidden(true).follow_links(true);
    walk.filter_entry(move |entry| !excluded.iter().any(|name| entry.path().ends_with(name)));
    let mut files = Vec::new();
    for entry in walk.build() {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                files.push(entry.into_path())
            }
            // A fixture may hold a link that leads nowhere, or into a cycle.
            Err(error)
                if error.io_error().is_some_and(|error| error.kind() != std::io::ErrorKind::NotFound) =>
            {
                return Err(Error::input(error));
            }
            _ => {}
        }
    }
    files.retain(|file| {
        file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) && !file.ends_with(Matrix::FILE)
    });
    files.par_sort();
    Ok(files)
}

fn apply_filters(mut cases: Vec<EvalCase>, options: &Options) -> Result<Vec<EvalCase>> {
    let mut paths = HashMap::new();
    for case in &cases {
        if let Some(other) = paths.insert(case.id.as_str(), &case.path) {
            let message =
                format!("{} and {} have the same id, `{}`", other.display(), case.path.display(), case.id);
            return Err(Error::input(message).hint("a case's id is its file's stem; rename one"));
        }
    }
    if let Some(unknown) = options.case.iter().find(|id| !paths.contains_key(id.trim())) {
        let hint = ddc_text::nearest(unknown, paths.into_keys())
            .map_or("a case's id is its file's stem".into(), |id| format!("did you mean `{id}`?"));
        return Err(Error::input(format!("no case has the id `{unknown}`")).hint(hint));
    }
    let found = cases.len();
    cases.retain(|case| {
        (options.case.is_empty() || options.case.iter().any(|id| id.trim() == case.id))
            && options.filter.as_ref().is_none_or(|part| case.name().contains(part))
    });
    tracing::debug!("{} of the {found} cases that were found match --case and --filter", cases.len());
    if cases.is_empty() {
        return Err(Error::input(format!("no case is selected, of the {found} that were found"))
            .hint("check the path and the filters"));
    }
    Ok(cases)
}
