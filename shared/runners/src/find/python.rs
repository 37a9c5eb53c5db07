//! pytest or unittest, in the project's own environment.

use super::found::{FoundCommand, SearchedFolder};
use crate::files::{name_of, read_text};
use std::path::{Path, PathBuf};

/// The files that may configure pytest or depend on it.
const MANIFESTS: [&str; 9] = [
    "pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "setup.py",
    "requirements-dev.txt",
    "requirements.txt",
];
const FILES_TO_READ: usize = 20;

pub fn has_manifest(folder: &SearchedFolder<'_>) -> bool {
    MANIFESTS.iter().any(|name| folder.has(name))
}

pub fn find(folder: &SearchedFolder<'_>) -> Option<FoundCommand> {
    let is_test =
        |name: &str| name.ends_with("_test.py") || name.starts_with("test") && name.ends_with(".py");
    let files = folder.files(is_test).filter_map(|file| Some((read_text(&file)?, file)));
    let files = Vec::from_iter(files.filter(|(source, _)| source.contains("def test")).take(FILES_TO_READ));
    let needs_pytest = |source: &str| {
        source.lines().any(|line| {
            ["import pytest", "from pytest", "def test", "async def test"]
                .iter()
                .any(|start| line.starts_with(start))
        })
    };
    let relative = |file: &PathBuf| file.strip_prefix(folder.dir).unwrap_or(file).display().to_string();
    let first = &files.first()?.1;

    let mentions_pytest = |name: &&str| {
        folder.text(name).is_some_and(|text| name.contains("pytest") || text.contains("pytest"))
    };
    let declared = MANIFESTS.into_iter().chain(["conftest.py", "tests/conftest.py"]).find(mentions_pytest);
    let written_for_pytest =
        files.iter().find(|(source, _)| needs_pytest(source)).map(|(_, file)| relative(file));
    if let Some(source) = declared.map(str::to_owned).or(written_for_pytest.clone())
        && let Some(command) = pytest(folder)
    {
        return Some(FoundCommand::new(command, source));
    }
    // unittest would pass over the tests that are written for pytest, and say that all is well.
    if written_for_pytest.is_some() || !files.iter().any(|(source, _)| source.contains("TestCase")) {
        return None;
    }
    let python = environment(folder)
        .or_else(|| ["python3", "python"].into_iter().find(|name| folder.can_run(name)).map(str::to_owned))?;
    let arguments = if folder.has("manage.py") {
        "manage.py test".to_owned()
    } else {
        format!("-m unittest{}", discovery(folder.dir, first)?)
    };
    Some(FoundCommand::new(format!("{python} -B {arguments}"), relative(first)))
}

/// How to start the project's own Python, if it has one.
fn environment(folder: &SearchedFolder<'_>) -> Option<String> {
    if folder.has("uv.lock") && folder.can_run("uv") {
        Some("uv run --frozen python".into())
    } else if folder.has("poetry.lock") && folder.can_run("poetry") {
        Some("poetry run python".into())
    } else {
        [".venv", "venv", "env"]
            .map(|name| format!("{name}/bin/python"))
            .into_iter()
            .find(|path| folder.has(path))
    }
}

fn pytest(folder: &SearchedFolder<'_>) -> Option<String> {
    let is_installed = |python: &String| match python.strip_suffix("python").filter(|bin| bin.ends_with('/'))
    {
        Some(bin) => folder.has(&format!("{bin}pytest")),
        None => ["uv.lock", "poetry.lock"]
            .iter()
            .filter_map(|name| folder.text(name))
            .any(|lock| lock.contains("name = \"pytest\"")),
    };
    let program = match environment(folder).filter(is_installed) {
        Some(python) => {
            format!("{}{} -B -m pytest", python.strip_suffix("python")?, uv_extra(folder, &python) + "python")
        }
        // As `python -m pytest` does, this lets tests import from the project's folder.
        None => folder
            .can_run("pytest")
            .then(|| "PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=.:$PYTHONPATH pytest".to_owned())?,
    };
    let cache_options = [
        "cache_dir",
        "--cache",
        "--lf",
        "--ff",
        "--nf",
        "--sw",
        "-failed",
        "--failed-",
        "--new-first",
        "--stepwise",
    ];
    let mut settings = MANIFESTS.iter().filter_map(|name| folder.text(name));
    let needs_cache = settings.any(|text| cache_options.iter().any(|option| text.contains(option)));
    let cache = if needs_cache { "" } else { " -p no:cacheprovider" };
    Some(format!("{program} --continue-on-collection-errors{cache}"))
}

/// uv installs the `dev` group by itself, but not another group or an extra that holds pytest.
fn uv_extra(folder: &SearchedFolder<'_>, python: &str) -> String {
    let flag = || {
        let manifest: toml::Table =
            folder.text("pyproject.toml").filter(|_| python.starts_with("uv "))?.parse().ok()?;
        let extras = manifest.get("project").and_then(|project| project.get("optional-dependencies"));
        [("--group", manifest.get("dependency-groups")), ("--extra", extras)].into_iter().find_map(
            |(flag, lists)| {
                let holds_pytest = |list: &toml::Value| {
                    list.as_array()
                        .into_iter()
                        .flatten()
                        .filter_map(toml::Value::as_str)
                        .any(|item| item.starts_with("pytest"))
                };
                let (name, _) = lists?.as_table()?.iter().find(|(_, list)| holds_pytest(list))?;
                Some(format!("{flag} {} ", shlex::try_quote(name).ok()?))
            },
        )
    };
    flag().unwrap_or_default()
}

/// Discovery goes down only into packages, so it must start at the last folder that is none.
fn discovery(dir: &Path, test: &Path) -> Option<String> {
    let start =
        test.ancestors().skip(1).find(|folder| *folder == dir || !folder.join("__init__.py").exists())?;
    let mut arguments = String::new();
    if start != dir {
        arguments += &format!(" -s {}", shlex::try_quote(start.strip_prefix(dir).ok()?.to_str()?).ok()?);
    }
    if !name_of(test).starts_with("test") {
        arguments += " -p '*_test.py'";
    }
    Some(if arguments.is_empty() { arguments } else { format!(" discover{arguments}") })
}
