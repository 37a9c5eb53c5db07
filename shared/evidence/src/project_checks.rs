//! What a project says about its own checks: its `ddc.toml`, or else the tests that can be found in it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use ddc_core::contract::Contract;
use ddc_core::evidence::ChangeKind;
use ddc_core::{Context, Result};
use ddc_process::{Environment, Scratch};
use ddc_runners::FoundCommand;
use ddc_workspace::{ChangeSet, ProjectPath, Snapshots};
use serde::Deserialize;
use serde_with::{OneOrMany, serde_as};

const PROJECT_FILE: &str = "ddc.toml";

/// Whether to take the project's own checks, and who judges their results.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestSearch {
    Off,
    ForAModel,
    ForRules,
}

/// What the operator is told of a check that ddc found.
pub fn found_check_notice(contract: &Contract) -> Option<String> {
    let (source, command) = contract.check_source.as_ref().zip(contract.checks.first())?;
    Some(format!(
        "Found the tests: `{command}`, from {source}. Name others with --check, or none with --no-check."
    ))
}

/// The keys of `ddc.toml`. A repository may be a stranger's, so each either runs confined or narrows what a worker may do.
#[serde_as]
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectChecks {
    #[serde_as(as = "OneOrMany<_>")]
    #[serde(alias = "checks")]
    check: Vec<String>,
    setup: Option<String>,
    #[serde_as(as = "OneOrMany<_>")]
    protect: Vec<String>,
    /// The project's own test command, if the file names no check.
    #[serde(skip)]
    found: Option<FoundCommand>,
}

impl ProjectChecks {
    pub fn read(project: &ProjectPath) -> Result<Self> {
        Self::in_folders(project, &project.root, &[&project.dir])
    }

    /// Reads the project as it was before this work, so that the work cannot choose how it is checked. Only where it had
    /// no tests then are they looked for in the present files.
    pub fn read_before(project: &ProjectPath, snapshots: &Snapshots, work: &ChangeSet) -> Result<Self> {
        let scratch = Scratch::create()?;
        let [root, dir] = [("root", &project.root), ("dir", &project.dir)].map(|(name, folder)| {
            let copy = scratch.folder(name)?;
            link_old_top_level(project, folder, &copy, snapshots, work).map(|()| copy)
        });
        Self::in_folders(project, &root?, &[&dir?, &project.dir])
    }

    /// Fills in what the contract leaves open. Old failures are excused only in tests that ddc found, and only if a model
    /// will say whether the goal is about them.
    pub fn add_to(self, mut contract: Contract, search: TestSearch) -> Contract {
        contract.protect.extend(self.protect);
        contract.setup = contract.setup.or(self.setup);
        if search != TestSearch::Off && contract.checks.is_empty() {
            contract.checks = self.check;
            if let Some(FoundCommand { command, source }) = self.found {
                (contract.checks, contract.check_source) = (vec![command], Some(source));
                contract.known_failures |= search == TestSearch::ForAModel;
            }
        }
        contract
    }

    fn in_folders(project: &ProjectPath, root: &Path, dirs: &[&Path]) -> Result<Self> {
        let text = ddc_document::read_optional(&root.join(PROJECT_FILE))?.unwrap_or_default();
        let checks: Result<Self> = ddc_document::parse_toml(&text).and_then(ddc_document::typed);
        let mut checks = checks.map_err(|error| error.within(project.root.join(PROJECT_FILE).display()))?;
        // The file's commands are written for the root, and a goal's run in its own folder.
        let up = "../".repeat(project.dir.iter().count() - project.root.iter().count());
        for command in checks.check.iter_mut().chain(&mut checks.setup).filter(|_| !up.is_empty()) {
            *command = format!("cd {up} && {command}");
        }
        if checks.check.is_empty() {
            let environment = Environment::inherit(&[] as &[&str]);
            let has_program = |name: &str| environment.find_program(name).is_some();
            checks.found = dirs.iter().find_map(|dir| ddc_runners::find_test_command(dir, &has_program));
        }
        Ok(checks)
    }
}

/// Fills `copy` with links to what is in `folder`. Entries that the work added are left out, and those that it changed or
/// removed are written as they were.
fn link_old_top_level(
    project: &ProjectPath,
    folder: &Path,
    copy: &Path,
    snapshots: &Snapshots,
    work: &ChangeSet,
) -> Result<()> {
    let failed = "cannot look at the project as it was";
    let mut former = BTreeMap::new();
    for change in work.files.iter().flat_map(|change| change.unpaired()) {
        let path = project.root.join(&change.path);
        let Ok(inner) = path.strip_prefix(folder) else { continue };
        let top = inner.iter().next().unwrap_or(OsStr::new(""));
        if inner == top || change.kind() == ChangeKind::Deleted && !folder.join(top).exists() {
            let [old, _] = snapshots.texts(&change)?;
            former.insert(inner.to_owned(), old);
        }
    }
    for entry in fs::read_dir(folder).context(failed)?.flatten() {
        if !former.contains_key(Path::new(&entry.file_name())) {
            symlink(entry.path(), copy.join(entry.file_name())).context(failed)?;
        }
    }
    for (path, text) in former.into_iter().filter_map(|(path, text)| Some((copy.join(path), text?))) {
        fs::create_dir_all(path.parent().unwrap_or(copy))
            .and_then(|()| fs::write(path, text))
            .context(failed)?;
    }
    Ok(())
}
