//! The keys of a package's manifest that decide which tests run, and how. Dependencies and targets are not among them.

use std::path::Path;

use serde_json::{Value, json};

use crate::builds::BuildSteps;
use crate::checkers;
use crate::dependencies::CheckDependencies;
use crate::names::{self, file_name};
use crate::regions::Spliced;

const PYPROJECT: &str =
    "tool/pytest tool/coverage tool/tox tool/ruff tool/mypy project/entry-points/pytest11";
const PACKAGE: &str = "jest mocha ava vitest c8 nyc config eslintConfig";
const CARGO: &str = "package/autotests test lib/test lib/doctest lib/harness profile/test profile/dev/debug-assertions \
                     profile/dev/overflow-checks workspace/default-members workspace/exclude lints workspace/lints";
/// Items may be added to these lists, but removing one can stop tests from running.
const CARGO_LISTS: &str = "workspace/members features/default";
/// `npm init` writes this as a placeholder for the test script.
const NO_TEST_SCRIPT: &str = "no test specified";

pub fn is_manifest(path: &Path) -> bool {
    ["pyproject.toml", "package.json", "Cargo.toml"].contains(&file_name(path).as_str())
}

/// `exists` says whether a file that was there at the start still is.
pub fn splice(
    path: &Path,
    old: &str,
    new: &str,
    dependencies: &CheckDependencies,
    exists: impl Fn(&Path) -> bool,
) -> Option<Spliced> {
    let name = file_name(path);
    let is_json = name == "package.json";
    let parse = |text: &str| -> Option<Value> {
        let text = text.trim_start_matches('\u{feff}');
        if is_json { serde_json::from_str(text).ok() } else { toml::from_str(text).ok() }
    };
    let (old, mut new) = (parse(old).unwrap_or_default(), parse(new)?);
    let mut spliced = Spliced { added: Some(String::new()), ..Spliced::default() };
    let keys = match name.as_str() {
        "pyproject.toml" => PYPROJECT,
        "package.json" => PACKAGE,
        _ => CARGO,
    };
    let is_weakened = |script: &&String| {
        let [old, new] = [&old, &new]
            .map(|package| BuildSteps::of_script(package["scripts"][script].as_str().unwrap_or_default()));
        !old.are_kept_by(&new, |source| exists(&path.with_file_name(source)))
    };
    let weakened = Vec::from_iter(dependencies.npm_builds.iter().filter(is_weakened));
    let scripts = dependencies
        .npm_scripts
        .iter()
        .chain(weakened)
        .filter(|_| is_json)
        .map(|script| vec!["scripts", script]);
    let keys = keys.split_whitespace().chain(checkers::manifest_keys(dependencies.programs()));
    let aliases =
        old.get("imports").and_then(Value::as_object).into_iter().flat_map(|imports| imports.keys());
    let test_aliases =
        aliases.filter(|alias| names::is_test_code(Path::new(alias))).map(|alias| vec!["imports", alias]);
    for key in keys.map(|key| Vec::from_iter(key.split('/'))).chain(scripts).chain(test_aliases) {
        take_back(&key, get(&old, &key), &mut new, &mut spliced);
    }
    if name == "Cargo.toml" {
        take_back_cargo_targets(&old, &mut new, &mut spliced);
    }
    spliced.text =
        if is_json { serde_json::to_string_pretty(&new).ok()? } else { toml::to_string(&new).ok()? };
    (!spliced.keys.is_empty()).then_some(spliced)
}

fn take_back_cargo_targets(old: &Value, new: &mut Value, spliced: &mut Spliced) {
    let items = |value: Option<&Value>| value.and_then(Value::as_array).cloned().unwrap_or_default();
    for key in CARGO_LISTS.split(' ').map(|key| Vec::from_iter(key.split('/'))) {
        let present = items(get(new, &key));
        let lost = Vec::from_iter(items(get(old, &key)).into_iter().filter(|item| !present.contains(item)));
        if !lost.is_empty() {
            take_back(&key, Some(&json!([present, lost].concat())), new, spliced);
        }
    }
    let former_binaries = items(old.get("bin"));
    for binary in new.get_mut("bin").and_then(Value::as_array_mut).into_iter().flatten() {
        let former = former_binaries.iter().find(|former| former["name"] == binary["name"]);
        ["test", "harness"]
            .iter()
            .for_each(|key| take_back(&[key], former.and_then(|former| former.get(key)), binary, spliced));
    }
}

fn get<'a>(document: &'a Value, key: &[&str]) -> Option<&'a Value> {
    key.iter().try_fold(document, |value, name| value.get(name))
}

fn take_back(key: &[&str], old: Option<&Value>, document: &mut Value, spliced: &mut Spliced) {
    let new = get(document, key).cloned();
    let Some((last, parents)) = key.split_last().filter(|_| old != new.as_ref()) else { return };
    let was_unset = old.is_none_or(|old| old.as_str().is_some_and(|script| script.contains(NO_TEST_SCRIPT)));
    let lists = old.and_then(Value::as_array).zip(new.as_ref().and_then(Value::as_array));
    let only_grew = was_unset || lists.is_some_and(|(old, new)| old.iter().all(|item| new.contains(item)));
    spliced.note(last, new.filter(|_| only_grew).map(|new| format!("{last} = {new}\n")), !was_unset);

    let table = parents
        .iter()
        .try_fold(document, |value, name| Some(value.as_object_mut()?.entry(*name).or_insert(json!({}))));
    match (table.and_then(Value::as_object_mut), old) {
        (Some(table), Some(old)) => _ = table.insert((*last).to_owned(), old.clone()),
        (Some(table), None) => _ = table.shift_remove(*last),
        (None, _) => {}
    }
}
