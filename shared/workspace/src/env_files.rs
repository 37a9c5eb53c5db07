//! The files in which a project keeps its variables, and so its secrets.

use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};

use ddc_core::Result;
use ddc_document::read_regular_file;
use ddc_text::pattern;

const NAMES: [&str; 8] = ["env", "envrc", "flaskenv", "dotenv", "setenv", "Renviron", "secrets", "dev.vars"];
const ENDINGS: [&str; 3] = [".env", ".tfvars", ".secrets"];
const FOLDERS: [&str; 8] = ["env", "envs", ".env", ".envs", "env.d", ".env.d", "secrets", ".secrets"];
/// The extensions that an env file may have. Those of source code are absent, so that `env.py` is no env file.
const EXTENSIONS: &str = "local dev development test testing stage staging prod production ci docker bak old \
    list txt conf cfg ini vars properties sh";
const TEMPLATES: [&str; 6] = ["example", "sample", "template", "tmpl", "dist", "defaults"];

/// Whether this path names an env file. A template, such as `.env.example`, counts only if git ignores it.
pub fn is_env_file(path: &Path, ignored: bool) -> bool {
    let Some(name) = path.file_name().and_then(OsStr::to_str) else { return false };
    let is_extension = |word: &str| EXTENSIONS.split(' ').any(|listed| listed == word);
    let stem = || name.rsplit_once('.').filter(|(_, last)| is_extension(last)).map_or(name, |(stem, _)| stem);
    let is_so_named = || {
        let stem = stem();
        [".env.", ".env-", ".env_", ".envrc.", ".dev.vars."].iter().any(|start| name.starts_with(start))
            || [name, stem].iter().any(|name| NAMES.contains(&name.trim_start_matches('.')))
            || ENDINGS.iter().any(|ending| stem.ends_with(ending))
    };
    let is_in_a_folder_of_them = || {
        let mut folders = path.iter().rev().skip(1).take(2).filter_map(OsStr::to_str);
        let is_there = folders.next().is_some_and(|folder| FOLDERS.contains(&folder))
            || folders.next().is_some_and(|outer| outer.starts_with('.') && FOLDERS.contains(&outer));
        is_there && !stem().trim_start_matches('.').contains('.')
    };
    // Every file of a scan is tested here, so most must be ruled out quickly.
    let has_a_cue =
        path.to_str().is_some_and(|path| ["env", "secrets", "vars"].iter().any(|cue| path.contains(cue)));
    has_a_cue
        && (is_so_named() || is_in_a_folder_of_them())
        && (ignored || !name.split(['.', '-', '_']).any(|word| TEMPLATES.contains(&word)))
}

fn is_compose_file(path: &Path) -> bool {
    path.file_name()
        .and_then(OsStr::to_str)
        .is_some_and(|name| (name.ends_with(".yml") || name.ends_with(".yaml")) && name.contains("compose"))
}

/// Whether this is an env file, or a Compose file, which may name env files.
pub fn may_lead_to_secrets(path: &Path, ignored: bool) -> bool {
    is_env_file(path, ignored) || is_compose_file(path)
}

/// Returns the text of an env file and of the env files that it loads. For a Compose file, returns only those that
/// it names.
pub fn texts(path: &Path, read: impl Fn(&Path) -> Result<Option<String>>) -> Result<Vec<String>> {
    let Some(text) = read(path)? else { return Ok(vec![]) };
    let folder = path.parent().unwrap_or(path);
    let named = if is_compose_file(path) { named_by_compose(&text) } else { named_by_direnv(&text) };
    let mut texts: Vec<_> = named
        .into_iter()
        .filter_map(|name| read(&normalized(&folder.join(name))).transpose())
        .collect::<Result<_>>()?;
    texts.extend((!is_compose_file(path)).then_some(text));
    Ok(texts)
}

/// `env_file` takes a path, or a list of paths or of tables with a `path`.
fn named_by_compose(text: &str) -> Vec<&str> {
    let (mut named, mut is_in_list) = (Vec::new(), false);
    for line in text.lines().filter_map(|line| line.split(" #").next()).map(str::trim) {
        let item = line.trim_start_matches(['-', ' ']);
        if let Some(value) = line.strip_prefix("env_file:") {
            is_in_list = value.trim().is_empty();
            named.extend(value.split(['[', ']', ',']));
        } else if is_in_list && (line.starts_with('-') || item.starts_with("path:")) {
            named.push(item.trim_start_matches("path:"));
        } else {
            is_in_list &=
                ["#", "required:", "format:"].iter().any(|start| line.starts_with(start)) || line.is_empty();
        }
    }
    named
        .into_iter()
        .map(|name| name.trim().trim_matches(['"', '\'']))
        .filter(|name| !name.is_empty())
        .collect()
}

fn named_by_direnv(text: &str) -> Vec<&str> {
    let loads = |line: &&str| ["dotenv", "source", ". "].iter().any(|start| line.starts_with(start));
    let path = |line| Some(pattern!(r#"^\S+ +["']?([^\s"']+)"#).captures(line)?.get(1)?.as_str());
    text.lines().map(str::trim).filter(loads).filter_map(path).collect()
}

/// Resolves `.` and `..` without looking at the disk. A leading `..` stays.
fn normalized(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normalized.file_name().is_some() => _ = normalized.pop(),
            other => normalized.push(other),
        }
    }
    normalized
}

/// Registers for masking the secrets in this file of the tree, and in the env files that it names.
pub fn register_secrets(root: &Path, path: &Path) {
    texts(path, |file| Ok(read_regular_file(&root.join(file))))
        .iter()
        .flatten()
        .for_each(|text| ddc_redact::register_env_file(text));
}

/// Registers for masking the secrets of the env files at the top of a folder. It is for commands that take no snapshot.
pub fn register_secrets_in(root: &Path) {
    for folder in FOLDERS.into_iter().chain([""]) {
        let entries = fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
        let paths = entries.map(|entry| Path::new(folder).join(entry.file_name()));
        paths.filter(|path| may_lead_to_secrets(path, false)).for_each(|path| register_secrets(root, &path));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_env_files_from_code_and_templates() {
        let env_files = ".env a/.env.local .env-prod prod.env .envrc .flaskenv .dev.vars .dev.vars.staging env/prod \
            env/db.conf .envs/.production/.django secrets.env app.env.local env.list prod.tfvars .secrets";
        for path in env_files.split(' ') {
            assert!(is_env_file(path.as_ref(), false), "{path}");
        }
        for path in ".env.example sample.env env.py jest.env.js envs/grid.py env/bin/python environment.txt"
            .split(' ')
        {
            assert!(!is_env_file(path.as_ref(), false), "{path}");
        }
    }

    #[test]
    fn finds_each_form_of_env_file_in_a_compose_file() {
        let text = "a:\n  env_file: one # x\nb:\n  env_file: ['two', \"three\"]\nc:\n  env_file:\n    - four\n    \
            - path: five\n      required: false\n    - six\n  ports:\n    - 80\n";
        assert_eq!(named_by_compose(text), ["one", "two", "three", "four", "five", "six"]);
    }
}
