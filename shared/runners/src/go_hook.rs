//! Has `go test` start each test binary through a script that keeps its verbose log, and reads those logs.

use crate::files::{entries, name_of, read_text};
use crate::hooks::is_plain_path;
use crate::output::go::{is_verdict, read_package};
use crate::request::{ReportRequest, Selection};
use crate::run::{PartialRun, TestOutcome, TestResult};
use ddc_text::pattern;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, io};

const LONGEST_FILTER: usize = 60_000;

/// The flag goes into a copy of Go's settings file. As a variable it would break a Makefile that has
/// `go build $(GOFLAGS)`.
pub fn install(request: &ReportRequest<'_>) -> io::Result<Option<(String, String)>> {
    let scratch = request.scratch.to_string_lossy();
    let settings = settings_file(request).and_then(|file| read_text(&file)).unwrap_or_default();
    let saved_flags = settings.lines().rev().find_map(|line| line.strip_prefix("GOFLAGS="));
    let inherited_flags = request.variable("GOFLAGS");
    let flags = inherited_flags.as_deref().or(saved_flags).unwrap_or_default();
    if !is_plain_path(&scratch) || flags.contains("-exec") {
        return Ok(None);
    }
    fs::write(request.scratch.join("go-exec.sh"), include_str!("../hooks/go-exec.sh"))?;
    if let Some(filter) = filter(request) {
        fs::write(request.scratch.join("go-filter"), filter + "\n")?;
    }
    let flags = format!("{flags} '-exec=/bin/sh {scratch}/go-exec.sh'");
    if inherited_flags.is_some() {
        return Ok(request.command.starts_with("go test").then(|| ("GOFLAGS".into(), flags)));
    }
    fs::write(request.scratch.join("go-env"), format!("{settings}\nGOFLAGS={flags}\n"))?;
    Ok(Some(("GOENV".into(), format!("{scratch}/go-env"))))
}

fn settings_file(request: &ReportRequest<'_>) -> Option<PathBuf> {
    let path = |name| request.variable(name).map(PathBuf::from);
    let folder = if cfg!(target_os = "macos") {
        path("HOME").map(|home| home.join("Library/Application Support"))
    } else {
        path("XDG_CONFIG_HOME").or_else(|| Some(path("HOME")?.join(".config")))
    };
    path("GOENV").or(folder.map(|folder| folder.join("go/env")))
}

/// A value for `-test.run`, if all that is selected can be named.
fn filter(request: &ReportRequest<'_>) -> Option<String> {
    let mut names = BTreeSet::new();
    match request.selection {
        Selection::All => return None,
        Selection::Tests(keys) => {
            for key in keys {
                names.insert(pattern!(r"\.((?:Test|Example|Fuzz)[^/ ]*)").captures(key)?[1].to_owned());
            }
        }
        Selection::Files(files) => {
            for file in files.iter().filter(|file| file.ends_with("_test.go")) {
                let source = read_text(&request.dir.join(file)).unwrap_or_default();
                let functions = Vec::from_iter(test_functions(&source).map(str::to_owned));
                // A file of helpers, or of a suite's methods, is run by the tests of other files.
                (!functions.is_empty()).then(|| names.extend(functions))?;
            }
        }
    }
    let names = Vec::from_iter(names).join("|");
    (!names.is_empty() && names.len() < LONGEST_FILTER).then(|| format!("^({names})$"))
}

/// Go does not say which file holds a test. gofmt starts every function at the start of a line.
fn test_functions(source: &str) -> impl Iterator<Item = &str> {
    let names = source.lines().filter_map(|line| Some(line.strip_prefix("func ")?.split_once('(')?.0));
    names.filter(|name| {
        *name != "TestMain" && ["Test", "Example", "Fuzz"].iter().any(|kind| name.starts_with(kind))
    })
}

/// Each log starts with a line that holds the package's folder, and ends with the exit status unless that is 0.
pub fn read_logs(scratch: &Path, dir: &Path, child_dir: &Path) -> PartialRun {
    let mut run = PartialRun::default();
    let mut logs = entries(scratch);
    logs.retain(|file| name_of(file).starts_with("go-log."));
    // A package that is tested twice has repeated names, whose suffixes follow this order.
    logs.sort_by_cached_key(|file| file.metadata().and_then(|metadata| metadata.modified()).ok());
    for log in &logs {
        let text = read_text(log).unwrap_or_default();
        let Some((folder, text)) = text.split_once('\n') else { continue };
        let (text, has_failed) = match text.trim_end().rsplit_once('\n') {
            Some((text, last)) if last.starts_with("exit status ") => (text, true),
            _ => (text, false),
        };
        let folder = Path::new(folder);
        let relative = folder.strip_prefix(child_dir).unwrap_or(folder);
        let package = import_path(&dir.join(relative)).unwrap_or_else(|| relative.display().to_string());
        let mut found = read_package(&package, &Vec::from_iter(text.lines()));
        found.is_cut_short |= !text.lines().any(is_verdict);
        if has_failed && found.tests.iter().all(|(_, test)| test.outcome != TestOutcome::Failed) {
            found.add(&package, TestResult::load_error(text));
        }
        let files = files_of_tests(dir, relative);
        for (name, test) in &mut found.tests {
            let function = name.get(package.len() + 1..).and_then(|name| name.split('/').next());
            test.file = function.and_then(|function| files.get(function)).cloned();
        }
        run.merge(found);
    }
    run
}

fn import_path(folder: &Path) -> Option<String> {
    let (root, manifest) =
        folder.ancestors().find_map(|root| Some((root, read_text(&root.join("go.mod"))?)))?;
    let module = pattern!(r#"(?m)^module\s+"?([^\s"]+)"#).captures(&manifest)?;
    let path = format!("{}/{}", &module[1], folder.strip_prefix(root).ok()?.display());
    Some(path.trim_end_matches('/').to_owned())
}

fn files_of_tests(dir: &Path, package: &Path) -> HashMap<String, String> {
    let mut files = HashMap::new();
    for file in entries(&dir.join(package)).iter().filter(|file| name_of(file).ends_with("_test.go")) {
        let (source, path) = (read_text(file).unwrap_or_default(), package.join(name_of(file)));
        files.extend(test_functions(&source).map(|name| (name.to_owned(), path.display().to_string())));
    }
    files
}
