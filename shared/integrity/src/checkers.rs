//! The settings and baselines of type checkers, linters and formatters. `docs/integrity.md` publishes this list.

use std::collections::BTreeSet;
use std::path::Path;

use crate::names::{file_name, is_in};

struct Checker {
    programs: &'static str,
    /// File names, in which one `*` stands for any text.
    files: &'static str,
    /// Keys of `pyproject.toml` or `package.json`.
    keys: &'static str,
}

const fn checker(programs: &'static str, files: &'static str, keys: &'static str) -> Checker {
    Checker { programs, files, keys }
}

const CHECKERS: [Checker; 23] = [
    checker("tsc tsgo vue-tsc svelte-check", "tsconfig*.json jsconfig*.json", ""),
    checker("eslint", "eslint-suppressions.json", "eslintIgnore"),
    checker("oxlint", ".oxlintrc*", ""),
    checker("biome", "biome.json biome.jsonc", ""),
    checker("prettier", ".prettierignore .prettierrc* prettier.config.* .editorconfig", "prettier"),
    checker("stylelint", ".stylelintignore .stylelintrc* stylelint.config.*", "stylelint"),
    checker("markdownlint markdownlint-cli2", ".markdownlint*", ""),
    checker("pyright basedpyright", "pyrightconfig.json baseline.json", "tool/pyright tool/basedpyright"),
    checker("mypy mypy-baseline", ".mypy.ini mypy-baseline.txt", "tool/mypy-baseline"),
    checker("ty", "ty.toml", "tool/ty"),
    checker("pyrefly", "pyrefly.toml", "tool/pyrefly"),
    checker("pylint", "pylintrc pylintrc.toml .pylintrc.toml", "tool/pylint"),
    checker("black", "", "tool/black"),
    checker("isort", ".isort.cfg", "tool/isort"),
    checker("pre-commit", ".pre-commit-config.yaml", ""),
    checker("rustfmt cargo-fmt", "rustfmt.toml .rustfmt.toml", ""),
    checker("cargo-deny", "deny.toml", ""),
    checker("staticcheck", "staticcheck.conf", ""),
    checker(
        "checkstyle mvn mvnw gradle gradlew",
        "checkstyle*.xml suppressions.xml spotbugs*.xml pmd*.xml",
        "",
    ),
    checker("clang-tidy clang-format", ".clang-tidy .clang-format*", ""),
    checker("phpstan", "phpstan*.neon phpstan*.dist phpstan-baseline.php", ""),
    checker("psalm", "psalm*.xml psalm.xml.dist", ""),
    checker("rubocop", ".rubocop*.yml", ""),
];

fn run_by(programs: &BTreeSet<String>) -> impl Iterator<Item = &'static Checker> {
    CHECKERS.iter().filter(|checker| checker.programs.split(' ').any(|name| programs.contains(name)))
}

pub fn is_checker(program: &str) -> bool {
    CHECKERS.iter().any(|checker| is_in(checker.programs, program))
}

/// Whether one of these programs reads its settings or its baseline from a file of this name.
pub fn reads_settings_from(programs: &BTreeSet<String>, path: &Path) -> bool {
    let name = file_name(path).to_lowercase();
    let fits = |pattern: &str| match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    };
    run_by(programs).flat_map(|checker| checker.files.split_whitespace()).any(fits)
}

/// The keys of a manifest from which these programs read their settings.
pub fn manifest_keys(programs: &BTreeSet<String>) -> impl Iterator<Item = &'static str> {
    run_by(programs).flat_map(|checker| checker.keys.split_whitespace())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_checker() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/integrity.md")).unwrap();
        for name in
            CHECKERS.iter().flat_map(|it| [it.programs, it.files, it.keys]).flat_map(str::split_whitespace)
        {
            assert!(manual.contains(&format!("`{}`", name.replace('/', "."))), "{name}");
        }
    }
}
