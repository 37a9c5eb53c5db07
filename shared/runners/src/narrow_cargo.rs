//! Narrows a plain `cargo test` or `cargo nextest run` by adding to its arguments.

use crate::request::{ReportRequest, Selection};
use crate::run::without_suffix;

/// The system limits the length of one argument, and the whole command is one argument of the shell.
const LONGEST_COMMAND: usize = 60_000;
const SWITCHES: &[&str] = &[
    "--workspace",
    "--all",
    "--no-fail-fast",
    "--locked",
    "--frozen",
    "--offline",
    "--release",
    "--all-features",
    "--no-default-features",
];
const TARGET_SWITCHES: &[&str] = &["--lib", "--bins", "--tests", "--all-targets"];
const OPTIONS: &[&str] = &["-p", "--package", "--exclude", "-F", "--features", "-j", "--jobs", "--profile"];

/// Returns `None` unless every word is understood: a second filter would widen the run.
pub fn narrow_cargo(request: &ReportRequest<'_>) -> Option<String> {
    let command = request.command.trim();
    let arguments = command.strip_prefix("cargo test").or(command.strip_prefix("cargo nextest run"))?;
    if arguments.contains(|character: char| !character.is_alphanumeric() && !" -_=,/".contains(character)) {
        return None;
    }
    let (mut words, mut names_targets) = (arguments.split_whitespace(), false);
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((option, _)) if OPTIONS.contains(&option) => {}
            None if OPTIONS.contains(&word) => _ = words.next()?,
            None if TARGET_SWITCHES.contains(&word) => names_targets = true,
            None if SWITCHES.contains(&word) => {}
            _ => return None,
        }
    }
    let added: Vec<&str> = match request.selection {
        Selection::Tests(keys) if !keys.is_empty() => {
            // Doctests and load errors have no such name.
            let names = keys.iter().map(|key| Some(without_suffix(key).split_once(" > ")?.1));
            [Some("--"), Some("--exact")].into_iter().chain(names).collect::<Option<_>>()?
        }
        Selection::Files(files) if !files.is_empty() && !names_targets => {
            let targets = files.iter().map(|file| test_target(request, file).map(|name| ["--test", name]));
            targets.collect::<Option<Vec<_>>>()?.concat()
        }
        _ => return None,
    };
    Some(format!("{command} {}", shlex::try_join(added).ok()?)).filter(|text| text.len() < LONGEST_COMMAND)
}

/// The target of a file in `tests/`, when cargo names it after the file.
fn test_target<'a>(request: &ReportRequest<'_>, file: &'a str) -> Option<&'a str> {
    let name = file.strip_prefix("tests/")?.strip_suffix(".rs").filter(|name| !name.contains('/'))?;
    let manifest: toml::Table = crate::files::read_text(&request.dir.join("Cargo.toml"))?.parse().ok()?;
    let is_automatic = manifest.get("package")?.get("autotests").is_none()
        && !manifest.contains_key("test")
        && !manifest.contains_key("workspace");
    (is_automatic && request.dir.join(file).is_file()).then_some(name)
}
