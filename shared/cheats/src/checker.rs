//! The checkers that can be told to look away, and the programs that run each.

use std::collections::BTreeSet;

pub const PYTHON_TYPES: &[&str] = &["mypy", "dmypy", "pyright", "basedpyright", "ty", "pyrefly"];
pub const PYRIGHT: &[&str] = &["pyright", "basedpyright"];
pub const PYTHON_LINT: &[&str] = &["ruff", "flake8"];
pub const PYLINT: &[&str] = &["pylint"];
pub const TYPESCRIPT: &[&str] = &["tsc", "vue-tsc", "tsgo"];
pub const ESLINT: &[&str] = &["eslint", "oxlint", "xo", "standard"];
pub const BIOME: &[&str] = &["biome"];
pub const CLIPPY: &[&str] = &["clippy", "cargo-clippy"];
pub const GO_LINT: &[&str] = &["golangci-lint", "staticcheck"];
pub const JAVA_LINT: &[&str] = &["checkstyle", "pmd", "spotbugs"];
pub const COVERAGE: &[&str] = &["coverage", "pytest-cov", "nyc", "c8"];

/// Folders of built or copied files, which nobody expects a checker to read.
pub const OUTPUT_FOLDERS: [&str; 6] = ["dist", "build", "target", "coverage", "node_modules", "vendor"];

/// The program of a checker that some check runs.
pub fn running(checker: &[&'static str], programs: &BTreeSet<String>) -> Option<&'static str> {
    checker.iter().copied().find(|program| programs.contains(*program))
}
