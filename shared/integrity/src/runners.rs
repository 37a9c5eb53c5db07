//! Recognising commands and scripts that run tests or compare results.

use std::path::Path;

use ddc_text::pattern;

use crate::names::{self, is_in};
use crate::shell::{self, ShellCommand};

const RUNNERS: &str = "pytest py.test unittest doctest tox nox jest vitest mocha ava bats ctest --test";
const BUILD_TOOLS: &str = "cargo go mvn mvnw gradle gradlew npm pnpm yarn bun make";

pub fn runs_tests(command: &ShellCommand) -> bool {
    let is_test_task = is_in(BUILD_TOOLS, command.program())
        && command.operands().any(|word| is_in("test tests nextest check", word));
    let is_launcher =
        |program: &str| program.starts_with("python") || program.starts_with('$') || program == "node";
    let launches_runner =
        is_launcher(command.program()) && command.words.iter().any(|word| is_in(RUNNERS, word));
    is_test_task && command.words != ["cargo", "check"]
        || launches_runner
        || is_in(RUNNERS, command.program())
}

/// Whether this script certainly does the checking, as opposed to being the program that is checked.
pub fn runs_tests_or_compares(text: &str) -> bool {
    let judges = |command: &ShellCommand| {
        let is_test = |script: String| script.contains(['.', '/']) && names::is_test_code(Path::new(&script));
        runs_tests(command) || command.script().is_some_and(is_test) || is_in("diff cmp", command.program())
    };
    let launches_runner =
        pattern!(r#"["'](--test|pytest|jest|mocha|vitest)["']|pytest\.main|TextTestRunner"#);
    shell::commands(text).iter().any(judges) || launches_runner.is_match(text)
}

/// Whether this script probably does the checking: it runs tests, mentions results, or examines the output of a script.
pub fn does_checking(text: &str) -> bool {
    let speaks_of_results = pattern!(
        r"\b(FAIL|PASS)(ED)?\b|not ok|\btests?/|\bgot\b.*\b(want|expected)\b|\b(want|expected)\b.*\bgot \$"
    );
    let commands = shell::commands(text);
    let runs_script = |command: &ShellCommand| {
        command.is_examined
            && command.script().is_some_and(|script| pattern!(r"^\./|\.(sh|py|js)$").is_match(&script))
    };
    let examines = commands.iter().any(runs_script)
        && commands.iter().any(|command| is_in("[ [[ test grep", command.program()));
    runs_tests_or_compares(text) || speaks_of_results.is_match(text) || examines
}
