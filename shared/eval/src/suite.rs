//! Finding the cases, and choosing among them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ddc_config::matrix::Matrix;
use ddc_core::{Error, Result};
use rayon::prelude::*;

use crate::Options;
use crate::case::Case;

const MOST_ERRORS_SHOWN: usize = 20;

/// Every malformed case is reported at once.
pub fn load(options: &Options) -> Result<Vec<Case>> {
    let mut found = Vec::new();
    for suite in options.suites() {
        let real = suite.canonicalize().map_err(|error| {
            Error::input(format!("cannot read {}: {error}", suite.display()))
                .hint("name a folder of .toml cases")
        })?;
        let folder = if real.is_dir() { &real } else { real.parent().unwrap_or(&real) };
        let domain = folder.file_name().unwrap_or_default().display().to_string();
        found.par_extend(case_files(&suite, &options.exclude_dir)?.into_par_iter().map(|path| {
            let real = real.join(path.strip_prefix(&suite).unwrap_or(&path));
            (Case::load(&path, &real, &domain), real)
        }));
    }
    // A fixture has TOML files of its own.
    let fixtures = HashSet::<PathBuf>::from_iter(
        found.iter().filter_map(|(case, _)| case.as_ref().ok()?.workspace()?.canonicalize().ok()),
    );
    let mut seen = HashSet::new();
    found.retain(|(case, real)| {
        let names_its_own_folder = case.as_ref().is_ok_and(|case| case.workspace().is_some());
        (names_its_own_folder || !real.ancestors().any(|folder| fixtures.contains(folder)))
            && seen.insert(real.clone())
    });
    let errors = Vec::from_iter(found.iter().filter_map(|(case, _)| case.as_ref().err()));
    match errors[..] {
        [] => select(found.into_iter().filter_map(|(case, _)| case.ok()).collect(), options),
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
            // A fixture may hold a link that leads nowhere, or round in a circle.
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

fn select(mut cases: Vec<Case>, options: &Options) -> Result<Vec<Case>> {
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
    if cases.is_empty() {
        return Err(Error::input(format!("no case is selected, of the {found} that were found"))
            .hint("check the path and the filters"));
    }
    Ok(cases)
}
