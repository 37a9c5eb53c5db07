//! Recognising commands and scripts that run tests or compare results.

use std::path::Path;

use ddc_syntax::{ParsedSource, SourceLanguage, descendants};
use ddc_text::pattern;

use crate::names::{self, is_in};
use crate::shell::{self, ShellCommand};
use crate::trees;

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

/// A file or a recipe that a check runs.
pub struct Script<'a> {
    text: &'a str,
    /// Those of a shell script. For another language, those of its strings that would start a test runner.
    commands: Vec<ShellCommand>,
    pub is_shell: bool,
}

impl<'a> Script<'a> {
    pub fn shell(text: &'a str) -> Self {
        Self { text, commands: shell::commands(text), is_shell: true }
    }

    pub fn of_file(path: &Path, text: &'a str) -> Self {
        let interpreter = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or("sh");
        let language = match SourceLanguage::of(path) {
            None if interpreter.contains("python") => Some(SourceLanguage::Python),
            None if interpreter.contains("node") => Some(SourceLanguage::JavaScript),
            None if path.extension().is_none() || is_in("zsh ksh bats", &names::extension(path)) => {
                Some(SourceLanguage::Shell)
            }
            known => known,
        };
        let commands = match language {
            Some(SourceLanguage::Shell) => return Self::shell(text),
            Some(language) => {
                let source = ParsedSource::parse(language, text);
                let strings = descendants(source.root()).filter(|node| trees::is_string(*node));
                let texts = strings.map(|node| trees::unquoted(source.text_of(node)));
                let candidates = texts.filter(|text| text.contains(' ') && text.contains("test"));
                candidates.flat_map(shell::commands).filter(runs_tests).collect()
            }
            None => Vec::new(),
        };
        Self { text, commands, is_shell: false }
    }

    pub fn runs_tests(&self) -> bool {
        self.commands.iter().any(runs_tests)
    }

    /// Whether it certainly does the checking, as opposed to being the program that is checked.
    pub fn runs_tests_or_compares(&self) -> bool {
        let judges = |command: &ShellCommand| {
            let is_test =
                |script: String| script.contains(['.', '/']) && names::is_test_code(Path::new(&script));
            command.script().is_some_and(is_test) || is_in("diff cmp", command.program())
        };
        let launches_runner =
            pattern!(r#"["'](--test|pytest|jest|mocha|vitest)["']|pytest\.main|TextTestRunner"#);
        self.runs_tests() || self.commands.iter().any(judges) || launches_runner.is_match(self.text)
    }

    /// Whether it probably does the checking: it runs tests, asserts, mentions results, or examines a script's output.
    pub fn does_checking(&self) -> bool {
        let speaks_of_results = pattern!(
            r"\b(FAIL|PASS)(ED)?\b|not ok|\btests?/|\bgot\b.*\b(want|expected)\b|\b(want|expected)\b.*\bgot \$"
        );
        let runs_script = |command: &ShellCommand| {
            command.is_examined
                && command.script().is_some_and(|script| pattern!(r"^\./|\.(sh|py|js)$").is_match(&script))
        };
        self.runs_tests_or_compares()
            || speaks_of_results.is_match(self.text)
            || self.commands.iter().filter_map(ShellCommand::inline_code).any(|code| code.contains("assert"))
            || self.commands.iter().any(runs_script) && self.tests_a_condition()
    }

    pub fn tests_a_condition(&self) -> bool {
        self.commands.iter().any(|command| is_in("[ [[ test grep", command.program()))
    }
}
