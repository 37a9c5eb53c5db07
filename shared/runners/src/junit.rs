//! Finds and reads the JUnit XML files that a check wrote.

use crate::files::{entries, name_of, read_text, source_folders};
use crate::run::{PartialRun, TestOutcome, TestResult};
use roxmltree::{Document, Node};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const MOST_FOLDERS: usize = 400;
const MOST_BYTES: usize = 256 << 20;
const BUILD_FILES: &[&str] =
    &["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

/// The reports of Maven and Gradle, in the project and its modules.
pub fn of_java_builds(dir: &Path) -> Vec<PathBuf> {
    let is_module = |folder: &Path| BUILD_FILES.iter().any(|name| folder.join(name).exists());
    // The command may change into a folder just below.
    let roots =
        if is_module(dir) { vec![dir.to_owned()] } else { entries(dir).into_iter().take(100).collect() };
    let modules =
        roots.iter().filter(|root| is_module(root)).flat_map(|root| source_folders(root, MOST_FOLDERS));
    let folders = modules.flat_map(|module| {
        let maven = ["target/surefire-reports", "target/failsafe-reports"].map(|name| module.join(name));
        entries(&module.join("build/test-results")).into_iter().chain(maven)
    });
    folders.flat_map(|folder| entries(&folder)).filter(|file| name_of(file).starts_with("TEST-")).collect()
}

/// The files that the command names, and those in the usual places.
pub fn of_other_runners(command: &str, dir: &Path, child_dir: &Path) -> Vec<PathBuf> {
    let words = shlex::split(command).unwrap_or_default();
    let named = words.iter().filter_map(|word| word.trim_end_matches(';').rsplit(['=', '>']).next());
    let named = named.map(Path::new).map(|path| dir.join(path.strip_prefix(child_dir).unwrap_or(path)));
    let folders = ["", "test-results", "test-reports", "reports"].map(|name| dir.join(name));
    let folders = folders.into_iter().chain(entries(&dir.join("target/nextest")));
    let mut files = Vec::from_iter(named.chain(folders.flat_map(|folder| entries(&folder))));
    files.sort();
    files.dedup();
    files
}

pub fn read_files(files: Vec<PathBuf>, started: SystemTime) -> PartialRun {
    let is_fresh = |file: &&PathBuf| {
        name_of(file).ends_with(".xml")
            && file.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|time| time > started)
    };
    let (mut run, mut bytes) = (PartialRun::default(), 0);
    for text in files.iter().filter(is_fresh).filter_map(|file| read_text(file)) {
        bytes += text.len();
        if bytes > MOST_BYTES {
            run.is_cut_short = true;
            break;
        }
        run.merge(read_junit(&text));
    }
    run
}

pub fn read_junit(text: &str) -> PartialRun {
    let mut run = PartialRun { has_seen_runner: text.contains("<testsuite"), ..PartialRun::default() };
    if !run.has_seen_runner {
        return run;
    }
    let Ok(document) = Document::parse(text) else {
        return PartialRun { is_cut_short: true, ..run };
    };
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let class = case.attribute("classname").or_else(|| case.parent()?.attribute("name"));
        let parts = [class, case.attribute("name")].into_iter().flatten().filter(|part| !part.is_empty());
        run.add(Vec::from_iter(parts).join("."), result_of(case).in_file(case.attribute("file")));
    }
    run
}

fn result_of(case: Node<'_, '_>) -> TestResult {
    let child = |tag: &str| case.children().find(|node| node.has_tag_name(tag));
    let Some(failure) = child("failure").or_else(|| child("error")) else {
        return TestResult::new(child("skipped").map_or(TestOutcome::Passed, |_| TestOutcome::Skipped));
    };
    let (message, trace) =
        (failure.attribute("message").unwrap_or_default(), failure.text().unwrap_or_default());
    let is_framework = |line: &&str| {
        let packages = ["at org.junit.", "at java.", "at jdk.", "at org.apache.maven.", "at org.gradle."];
        packages.iter().any(|package| line.trim_start().starts_with(package))
    };
    let heading = Some(message).filter(|message| !trace.contains(message));
    let lines = heading.into_iter().chain(trace.lines().filter(|line| !is_framework(line)));
    let detail = Vec::from_iter(lines).join("\n");
    TestResult { is_load_error: message == "collection failure", ..TestResult::failure(detail) }
}
