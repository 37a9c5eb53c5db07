//! The test commands of make, cargo, Go, Maven and Gradle.

use super::found::{FoundCommand, SearchedFolder};
use crate::files::read_text;
use makefile_lossless::Makefile;
use std::os::unix::fs::PermissionsExt;

pub fn make(folder: &SearchedFolder<'_>, target: &str) -> Option<FoundCommand> {
    let names = ["GNUmakefile", "makefile", "Makefile"];
    let listed = crate::files::entries(folder.dir);
    // By the listing, since a file system may ignore case.
    let name = names.into_iter().find(|name| listed.iter().any(|path| path.ends_with(name)))?;
    let (makefile, _) = Makefile::from_str_relaxed(&folder.text(name)?);
    let is_phony = makefile.rules_by_target(".PHONY").any(|rule| rule.prerequisites().any(|it| it == target));
    // Make takes a folder of the target's name for its finished product.
    let is_up_to_date = !is_phony && folder.dir.join(target).exists();
    let does_something = |rule: makefile_lossless::Rule| {
        rule.recipes().next().is_some() && !is_up_to_date || rule.prerequisites().next().is_some()
    };
    (makefile.rules_by_target(target).any(does_something) && folder.can_run("make"))
        .then(|| FoundCommand::new(format!("make {target}"), format!("the `{target}` target of {name}")))
}

pub fn cargo(folder: &SearchedFolder<'_>) -> Option<FoundCommand> {
    let manifest: toml::Table = folder.text("Cargo.toml")?.parse().ok()?;
    let holds_tests = |source: String| {
        ["#[test]", "::test", "#[cfg(test)]", "test_case", "rstest", "/// ```", "//! ```"]
            .iter()
            .any(|sign| source.contains(sign))
    };
    let mut sources = folder.files(|name| name.ends_with(".rs")).filter_map(|file| read_text(&file));
    let has_tests = manifest.contains_key("test") || sources.any(holds_tests);
    // Default members are the project's own choice of what to test.
    let is_workspace = manifest.get("workspace").is_some_and(|table| table.get("default-members").is_none());
    let command =
        if is_workspace { "cargo test --workspace --no-fail-fast" } else { "cargo test --no-fail-fast" };
    (has_tests && folder.can_run("cargo")).then(|| FoundCommand::new(command, "Cargo.toml"))
}

pub fn go(folder: &SearchedFolder<'_>) -> Option<FoundCommand> {
    (folder.has("go.mod")
        && folder.can_run("go")
        && folder.files(|name| name.ends_with("_test.go")).next().is_some())
    .then(|| FoundCommand::new("go test ./...", "go.mod"))
}

pub fn maven(folder: &SearchedFolder<'_>) -> Option<FoundCommand> {
    java(folder, &["pom.xml"], "mvnw", "mvn", "--batch-mode --fail-at-end test")
}

/// Without `cleanTest`, Gradle runs no test whose inputs are unchanged.
pub fn gradle(folder: &SearchedFolder<'_>) -> Option<FoundCommand> {
    let manifests = ["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"];
    java(folder, &manifests, "gradlew", "gradle", "--no-daemon --no-build-cache --continue cleanTest test")
}

fn java(
    folder: &SearchedFolder<'_>,
    manifests: &[&str],
    wrapper: &str,
    program: &str,
    arguments: &str,
) -> Option<FoundCommand> {
    let manifest = manifests.iter().find(|name| folder.has(name))?;
    folder.files(|name| name == "test" || name.ends_with("Test") || name.ends_with("Test.java")).next()?;
    let program = match folder.dir.join(wrapper).metadata() {
        Ok(_) if !folder.can_run("java") => return None,
        Ok(metadata) if metadata.permissions().mode() & 0o100 != 0 => format!("./{wrapper}"),
        Ok(_) => format!("sh {wrapper}"),
        Err(_) => folder.can_run(program).then(|| program.to_owned())?,
    };
    Some(FoundCommand::new(format!("{program} {arguments}"), *manifest))
}
