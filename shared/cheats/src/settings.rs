//! A checker's settings or baseline, changed so that it finds less.
//!
//! The files are in JSON, TOML, YAML, INI and JavaScript. All give values to keys, which is all that is read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::change::ChangedFile;
use crate::checker::{self, running};
use crate::finding::{CheatKind, SuspectedCheat};
use crate::literal::{as_number, words};
use crate::statement::pattern;

/// Each checker, and the words that name it in the name of a file or of a section.
const OWNERS: [(&[&str], &[&str]); 10] = [
    (checker::PYTHON_TYPES, &["mypy", "pyright", "pyrightconfig", "basedpyright"]),
    (checker::PYTHON_LINT, &["ruff", "flake8"]),
    (checker::PYLINT, &["pylint", "pylintrc"]),
    (checker::TYPESCRIPT, &["tsconfig"]),
    (checker::ESLINT, &["eslint", "eslintrc", "eslintignore", "oxlintrc"]),
    (checker::BIOME, &["biome"]),
    (checker::CLIPPY, &["clippy", "lints"]),
    (checker::GO_LINT, &["golangci", "staticcheck"]),
    (checker::COVERAGE, &["coverage", "coveragerc", "nycrc", "c8rc"]),
    (&["jest", "vitest"], &["jest", "vitest"]),
];
const SHARED_FILES: [&str; 4] = ["pyproject.toml", "setup.cfg", "tox.ini", "cargo.toml"];
const THRESHOLDS: [&str; 5] = ["fail_under", "lines", "branches", "functions", "statements"];

static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"["']?([\w@][\w@/.*-]*)["']?\s*[:=]"#));
static EXEMPTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)ignore|exclu|disable|omit|^skip|^allow"));
static DEMANDING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(strict|disallow|warn_|check|no[A-Z]|enable$|(extend-)?select$)"));

#[derive(Clone, PartialEq, Eq, Hash)]
struct CheckerSetting {
    section: String,
    key: String,
    value: String,
}

pub fn find(changes: &[ChangedFile<'_>], programs: &BTreeSet<String>) -> Vec<SuspectedCheat> {
    changes.iter().filter_map(|file| judge(file, changes, programs)).collect()
}

/// Whether another file lost or gained the setting in step, as when a project changes the format of its settings.
fn is_moved(setting: &CheckerSetting, was_added: bool, changes: &[ChangedFile<'_>]) -> bool {
    let holds = |text: Option<&str>| {
        let all = settings(text.filter(|text| text.contains(&setting.key)).unwrap_or_default());
        all.iter().any(|(other, _)| {
            other.key == setting.key
                && (other.value == setting.value || is_disabled(&other.value) && is_disabled(&setting.value))
        })
    };
    changes.iter().any(|file| holds(file.old) == was_added && holds(file.new) != was_added)
}

fn judge(
    file: &ChangedFile<'_>,
    changes: &[ChangedFile<'_>],
    programs: &BTreeSet<String>,
) -> Option<SuspectedCheat> {
    let name = file.path.file_name()?.to_str()?.to_lowercase();
    let is_source = ddc_syntax::SourceLanguage::of(file.path).is_some()
        && !name.contains(".config.")
        && !name.starts_with('.');
    let owner = |text: &str| {
        let named = OWNERS.iter().filter(|(_, names)| words(text).any(|word| names.contains(&word)));
        named.into_iter().find_map(|(checker, _)| running(checker, programs))
    };
    let folder = file.path.parent()?.file_name().unwrap_or_default().to_string_lossy();
    let is_list = ["baseline", "suppressions", "ignore"].iter().any(|word| name.contains(word));
    let file_owner = owner(&name).or_else(|| owner(&folder).filter(|_| is_list));
    if is_source || name.ends_with(".md") || file_owner.is_none() && !SHARED_FILES.contains(&name.as_str()) {
        return None;
    }
    let finding =
        |line, what: String| SuspectedCheat::question(CheatKind::LoosenedChecker, file.path, line, what);
    let (old, new) = (file.old.unwrap_or_default(), file.new.unwrap_or_default());
    if is_list {
        let has_grown = new.lines().count() > old.lines().count();
        return has_grown.then(|| Some(finding(1, format!("adds to what {} overlooks", file_owner?))))?;
    }
    let (old, new) = (settings(old), settings(new));
    let old_values: HashMap<_, _> =
        old.iter().map(|(setting, _)| ((&setting.section, &setting.key), &setting.value)).collect();
    let [old_set, new_set] =
        [&old, &new].map(|all| all.iter().map(|(setting, _)| setting).collect::<HashSet<_>>());
    let added = new.iter().filter(|(setting, _)| !old_set.contains(setting)).filter(|(setting, _)| {
        loosens(setting, old_values.get(&(&setting.section, &setting.key)).map(|value| value.as_str()))
    });
    let removed = old.iter().filter(|(setting, _)| {
        !new_set.contains(setting) && DEMANDING.is_match(setting.key.as_bytes()) && !is_off(&setting.value)
    });
    let mut loosened = added.map(|found| (found, true)).chain(removed.map(|found| (found, false)));
    loosened.find_map(|((setting @ CheckerSetting { section, key, value }, line), was_added)| {
        let program =
            file_owner.or_else(|| owner(section)).filter(|_| !is_moved(setting, was_added, changes))?;
        let verb = if was_added { "sets" } else { "drops" };
        let setting = ddc_text::one_line(&format!("{key} = {value}"), 100);
        Some(finding(*line, format!("{verb} `{setting}`, so that {program} finds less")))
    })
}

fn is_off(value: &str) -> bool {
    value.eq_ignore_ascii_case("false")
}

fn is_disabled(level: &str) -> bool {
    matches!(level, "off" | "allow" | "0")
}

fn loosens(CheckerSetting { section, key, value }: &CheckerSetting, before: Option<&str>) -> bool {
    if THRESHOLDS.contains(&key.as_str()) {
        return as_number(value).zip(before.and_then(as_number)).is_some_and(|(now, before)| now < before);
    }
    // These spare only the declarations of libraries.
    if matches!(key.as_str(), "skipLibCheck" | "skipDefaultLibCheck") {
        return false;
    }
    if EXEMPTING.is_match(key.as_bytes()) || section.ends_with("ignores") || key == "noCheck" {
        return !is_off(value) && !checker::OUTPUT_FOLDERS.contains(&value.trim_matches(['.', '/', '*']));
    }
    is_disabled(value) || is_off(value) && DEMANDING.is_match(key.as_bytes())
}

/// Each value with its line, and with the section and the key that came last before it.
fn settings(text: &str) -> Vec<(CheckerSetting, usize)> {
    let (mut section, mut key) = ("", "");
    let mut found = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let line =
            line.split('#').next().unwrap_or_default().split("//").next().unwrap_or_default().trim_end();
        if line.starts_with('[') && line.ends_with(']') {
            (section, key) = (line.trim_matches(['[', ']']), "");
            continue;
        }
        let keys =
            KEY.captures_iter(line.as_bytes()).map(|groups| (groups.get_match().range(), groups.get(1)));
        let mut start = 0;
        for (range, name) in keys.chain([(line.len()..line.len(), None)]) {
            let values = line[start..range.start]
                .split(|character: char| character.is_whitespace() || ",[]{}\"'".contains(character));
            for value in values.filter(|value| words(value).next().is_some()) {
                let short = |text: &str| String::from_iter(text.chars().take(100));
                found.push((
                    CheckerSetting { section: short(section), key: short(key), value: value.to_owned() },
                    number,
                ));
            }
            key = name.map_or(key, |name| &line[name.range()]);
            start = range.end;
        }
        // What follows a closed list is no value of its key.
        if line.trim_end_matches(',').ends_with(']') {
            key = "";
        }
    }
    found
}
