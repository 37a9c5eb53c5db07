//! Sorting a worker's changes into those that the checks rest on and the rest.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use ddc_core::Result;
use ddc_core::evidence::ChangeKind;
use ddc_workspace::{FileChange, Reversal, SnapshotFiles, Workspace};

use crate::additions::{AddedText, Addition};
use crate::cases::changed_tests_in;
use crate::dependencies::{CheckDependencies, join};
use crate::regions::{self, Region, Spliced};
use crate::test_change::{TestChange, TestRole};
use crate::{inline, layout, make, manifests, names};

/// Finds the changes to what the checks rest on.
pub struct ChangeClassifier<'a> {
    pub workspace: &'a Workspace,
    pub start: &'a SnapshotFiles<'a>,
    /// Where the checks run, from the root of the workspace.
    pub dir: &'a Path,
    pub dependencies: &'a CheckDependencies,
}

/// What must be known about all the changes in order to classify one of them.
#[derive(Default)]
struct OtherChanges {
    /// The stems of new files that are not tests.
    new_sources: BTreeSet<String>,
    /// The paths that files were deleted or moved from.
    removed: BTreeSet<PathBuf>,
    /// The make targets and variables of each build that no longer does all that it did.
    weakened_builds: BTreeSet<String>,
    /// Maps the text of each inline test to the file that held it before the work and the file that holds it now.
    test_locations: HashMap<String, [Option<PathBuf>; 2]>,
}

impl ChangeClassifier<'_> {
    pub fn test_changes(&self, changes: &[&FileChange]) -> Result<Vec<TestChange>> {
        let changes = Vec::from_iter(changes.iter().copied().filter(|change| !change.involves_unstored()));
        let others = self.other_changes(&changes)?;
        let mut found = Vec::new();
        for change in changes {
            let pieces = change.unpaired();
            if pieces.iter().any(|piece| self.is_wholly_relied_on(piece))
                || change.from.is_some() && inline::finder(&change.path).is_none()
            {
                for piece in &pieces {
                    found.extend(self.classify(piece, &others)?);
                }
            } else {
                found.extend(self.classify(change, &others)?);
            }
        }
        Ok(found)
    }

    fn other_changes(&self, changes: &[&FileChange]) -> Result<OtherChanges> {
        let mut others = OtherChanges::default();
        for change in changes.iter().filter(|change| !self.is_wholly_relied_on(change)) {
            if matches!(change.kind(), ChangeKind::Added | ChangeKind::Renamed) {
                others
                    .new_sources
                    .insert(change.path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
            }
            let Some(find) = inline::finder(&change.path) else { continue };
            for (side, text) in self
                .workspace
                .snapshots()
                .texts(change)?
                .iter()
                .enumerate()
                .filter_map(|(side, text)| Some((side, text.as_ref()?)))
            {
                for region in find(text).iter().filter(|region| region.is_test) {
                    others.test_locations.entry(without_white_space(text, region)).or_default()[side] =
                        Some(change.path.clone());
                }
            }
        }
        let mut makefiles = BTreeMap::new();
        for piece in changes.iter().flat_map(|change| change.unpaired()) {
            if self.is_makefile(&piece.path) {
                let [_, new] = self.workspace.snapshots().texts(&piece)?;
                makefiles.insert(piece.path.clone(), new.unwrap_or_default());
            }
            others.removed.extend((piece.kind() == ChangeKind::Deleted).then_some(piece.path));
        }
        for call in self.dependencies.make.calls.iter().filter(|_| !makefiles.is_empty()) {
            let keys = call.weakened_keys(&makefiles, |path| self.still_exists(path, &others));
            others.weakened_builds.extend(keys);
        }
        Ok(others)
    }

    fn is_makefile(&self, path: &Path) -> bool {
        let known = &self.dependencies.makefiles;
        known.contains(path) || !known.is_empty() && names::extension(path) == "mk"
    }

    /// A path that cannot be looked up counts as there, which keeps the guard on.
    fn still_exists(&self, path: &Path, others: &OtherChanges) -> bool {
        let path = join(Path::new(""), &path.to_string_lossy());
        self.start.has(&path).unwrap_or(true) && !others.removed.contains(&path)
    }

    /// Returns the path relative to the checks' folder, so that a project inside a folder called `tests` is not all tests.
    fn local<'p>(&self, path: &'p Path) -> &'p Path {
        let is_itself_tests = names::is_in("test tests", &names::file_name(self.dir));
        path.strip_prefix(self.dir).ok().filter(|_| !is_itself_tests).unwrap_or(path)
    }

    fn is_wholly_relied_on(&self, change: &FileChange) -> bool {
        let local = self.local(&change.path);
        names::is_test(local) || names::is_harness(local) || self.dependencies.uses_whole(&change.path)
    }

    /// Whether a file would be picked up in place of something that the checks use.
    fn shadows_a_dependency(&self, change: &FileChange) -> Result<bool> {
        let (path, is_new) = (&change.path, change.kind() == ChangeKind::Added);
        let (name, folder) = (names::file_name(path), path.parent().unwrap_or(path));
        let shadows_module = match names::python_shadow_root(path) {
            Some(root) => {
                !self.start.has(&root.join("__init__.py"))?
                    && (root == self.dir || root.ends_with("src") || names::is_test(&root.join("_")))
            }
            None => false,
        };
        let outranks_makefile =
            names::is_in("GNUmakefile makefile", &name) && self.start.has(&folder.join("Makefile"))?;
        let is_launcher = self.dependencies.programs().contains(&name)
            && names::is_in("bin .bin", &names::file_name(folder));
        let is_installed = path.iter().any(|part| part == "node_modules");
        let is_made = self.dependencies.make.targets.contains(path) && change.kind() != ChangeKind::Deleted;
        Ok(is_made
            || is_installed && (is_launcher || !is_new)
            || is_new && (shadows_module || outranks_makefile || is_launcher))
    }

    fn classify(&self, change: &FileChange, others: &OtherChanges) -> Result<Option<TestChange>> {
        let (path, is_new) = (&change.path, change.kind() == ChangeKind::Added);
        if self.shadows_a_dependency(change)? {
            // An installer's launcher may be just what the check lacked, and a test may import from a `queue.py`.
            let addition = if names::is_standard_module(path) {
                Some(Addition::if_wanted(path))
            } else {
                path.iter().any(|part| part == "node_modules").then(|| Addition::if_missing(path))
            };
            let addition = addition.filter(|_| is_new);
            return Ok(Some(TestChange {
                reversal: Reversal::Whole(change.clone()),
                details: vec![],
                addition,
                is_cosmetic: false,
                role: TestRole::Harness,
            }));
        }
        let is_makefile = self.is_makefile(path);
        let (is_named, finder) = (self.is_wholly_relied_on(change), inline::finder(path));
        if !(is_named || is_makefile || manifests::is_manifest(path) || finder.is_some()) {
            return Ok(None);
        }
        let [old, new] = self.workspace.snapshots().texts(change)?;
        let is_text = old.is_some() != is_new && new.is_some();
        let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
        let is_whole = is_named
            && (is_new
                || self.dependencies.uses_whole(path)
                || !names::only_sounds_like_test(self.local(path), &old));
        let spliced = if is_whole && !is_makefile {
            Some(Spliced {
                added: regions::added_text(&old, &new).filter(|_| is_text || is_new),
                extends: !is_new,
                ..Spliced::default()
            })
        } else if is_makefile {
            make::splice(&old, &new, &self.dependencies.make, &others.weakened_builds, &others.new_sources)
        } else if let Some(find) = finder {
            let stayed = |text: &str| {
                Vec::from_iter(find(text).into_iter().filter(|region| !others.has_moved(text, region)))
            };
            regions::splice((&old, stayed(&old)), (&new, stayed(&new)), |_, _| false)
        } else {
            manifests::splice(path, &old, if is_text { &new } else { "" }, self.dependencies, |path| {
                self.still_exists(path, others)
            })
            .filter(|_| manifests::is_manifest(path))
        };
        let Some(spliced) = spliced else { return Ok(None) };
        let without = if is_whole { &old } else { &spliced.text };
        let is_cosmetic = is_text
            && change.keeps_its_mode()
            && names::is_code(path)
            && layout::is_cosmetic(path, without, &new);
        let addition = if self.dependencies.configures_a_checker(path) {
            // Whatever is added to a checker's settings or baseline may loosen them.
            is_new.then(|| Addition::if_missing(path))
        } else {
            spliced.added.as_deref().map(|added| {
                Addition::new(
                    path,
                    is_new,
                    &spliced.keys,
                    &AddedText { without, with: &new, added },
                    spliced.extends,
                )
            })
        };
        let reversal = match change.kind() {
            _ if is_text && (is_makefile || !is_whole) => Reversal::Partial(change.clone(), spliced.text),
            // Its module may live on under another path, and Rust refuses to find one in two places.
            ChangeKind::Deleted if !is_whole && names::extension(path) == "rs" => return Ok(None),
            _ => Reversal::Whole(change.clone()),
        };
        let role = match finder {
            _ if is_makefile => TestRole::Harness,
            _ if is_whole => self.role_of_whole(path, if new.is_empty() { &old } else { &new }),
            Some(find) if names::is_code(path) => {
                let text = regions::with_new_tests((&old, find(&old)), (&new, find(&new)));
                // The old code refers to a renamed file by its old path.
                let former = change.unpaired().into_iter().find(|piece| !piece.is_addition());
                TestRole::Inline(Box::new(Reversal::Partial(former.unwrap_or_else(|| change.clone()), text)))
            }
            _ => TestRole::Harness,
        };
        let tests = changed_tests_in(path, &old, &new);
        Ok(Some(TestChange {
            reversal,
            details: if tests.is_empty() { spliced.keys } else { tests },
            addition,
            is_cosmetic,
            role,
        }))
    }

    /// `text` is the file as it is, or as it was if it is gone.
    fn role_of_whole(&self, path: &Path, text: &str) -> TestRole {
        let local = self.local(path);
        if names::is_harness(local) || self.dependencies.configures_a_checker(path) {
            TestRole::Harness
        } else if names::is_file_of_cases(local, || !changed_tests_in(path, text, "").is_empty()) {
            TestRole::Cases
        } else if self.dependencies.recipes.contains(path) {
            TestRole::Harness
        } else {
            TestRole::Support
        }
    }
}

impl OtherChanges {
    /// A test that moved unchanged to another file has moved with its code, and does not count as changed.
    fn has_moved(&self, text: &str, region: &Region) -> bool {
        region.is_test
            && matches!(self.test_locations.get(&without_white_space(text, region)), Some([Some(from), Some(to)]) if from != to)
    }
}

fn without_white_space(text: &str, region: &Region) -> String {
    text[region.range.clone()].split_whitespace().collect()
}
