//! What the checks call, followed through scripts, make and npm, as the workspace had them at the start.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_text::pattern;
use ddc_workspace::SnapshotFiles;

use crate::make::{MakeDependencies, Makefile};
use crate::names::{self, is_in};
use crate::runners::{does_checking, runs_tests, runs_tests_or_compares};
use crate::shell::{self, ShellCommand};

const RECIPE_FILES: [(&str, &str); 3] =
    [("just", "justfile Justfile .justfile"), ("task", "Taskfile.yml Taskfile.yaml"), ("rake", "Rakefile")];

/// The scripts, make targets and programs that a contract's checks use. Paths are relative to the workspace's root.
#[derive(Debug, Default)]
pub struct CheckDependencies {
    /// Scripts that do the checking.
    pub(crate) recipes: BTreeSet<PathBuf>,
    /// Files that output is compared with, and documents whose examples are run.
    golden_files: BTreeSet<PathBuf>,
    pub(crate) makefiles: BTreeSet<PathBuf>,
    pub(crate) make: MakeDependencies,
    pub(crate) npm_scripts: BTreeSet<String>,
    programs: BTreeSet<String>,
    pub runs_cargo: bool,
    /// Whether some command is a test runner that ends with a count of its tests.
    pub runs_tests: bool,
    /// Whether the output of such a command is piped or redirected, so that ddc may not see the count.
    pub hides_test_output: bool,
}

struct Tracer<'a> {
    start: &'a SnapshotFiles<'a>,
    goal: String,
    dependencies: CheckDependencies,
    visited: BTreeSet<(PathBuf, String)>,
}

impl CheckDependencies {
    /// `dir` is where the checks run.
    pub fn trace(contract: &Contract, start: &SnapshotFiles<'_>, dir: &Path) -> Result<Self> {
        let goal = contract.goal[..contract.goal.floor_char_boundary(4_000)].to_lowercase();
        let mut tracer = Tracer { start, goal, dependencies: Self::default(), visited: BTreeSet::new() };
        contract.all_checks().try_for_each(|check| tracer.follow(check, dir, dir))?;
        Ok(tracer.dependencies)
    }

    /// The names of the programs that the checks run. `python -m NAME` and `npx NAME` give `NAME`, and
    /// `cargo test` gives `cargo-test` beside `cargo`.
    pub fn programs(&self) -> &BTreeSet<String> {
        &self.programs
    }

    pub(crate) fn uses_whole(&self, path: &Path) -> bool {
        self.recipes.contains(path) || self.golden_files.contains(path)
    }

    pub fn runs_tests_in(command: &str) -> bool {
        shell::commands(command).iter().any(runs_tests)
    }
}

impl Tracer<'_> {
    /// `dir` is where the text runs, and `script_dir` is the folder of the file that holds it.
    fn follow(&mut self, text: &str, dir: &Path, script_dir: &Path) -> Result<()> {
        if !self.visited.insert((dir.to_owned(), text.to_owned())) || self.visited.len() > 500 {
            return Ok(());
        }
        let (commands, mut dir) = (shell::commands(text), dir.to_owned());
        for command in &commands {
            self.dependencies.programs.extend(command.programs());
            let is_runner = runs_tests(command) && !is_in("make npm pnpm yarn bun", command.program());
            self.dependencies.runs_tests |= is_runner;
            self.dependencies.runs_cargo |= is_runner && command.program() == "cargo";
            self.dependencies.hides_test_output |= (runs_tests(command)
                || command.words[0].contains('.')
                || is_in("sh bash", command.program()))
                && (command.is_examined || command.output_file.is_some());
            match command.program() {
                "cd" => dir = command.operands().next().map_or(dir.clone(), |to| join(&dir, to)),
                "make" | "gmake" => self.follow_make(command, &dir)?,
                "npm" | "pnpm" | "yarn" | "bun" => self.follow_npm(command, &dir)?,
                "diff" | "cmp" => self.note_golden_files(command, &commands, &dir),
                _ => self.follow_scripts(command, &dir, script_dir)?,
            }
        }
        Ok(())
    }

    fn follow_scripts(&mut self, command: &ShellCommand, dir: &Path, script_dir: &Path) -> Result<()> {
        let recipe_files = RECIPE_FILES.iter().filter(|(tool, _)| *tool == command.program());
        self.dependencies
            .recipes
            .extend(recipe_files.flat_map(|(_, files)| files.split(' ')).map(|file| dir.join(file)));
        if command.words.iter().any(|word| word == "doctest") {
            let is_document = |file: &&String| is_in("md rst txt", &names::extension(Path::new(file)));
            self.dependencies
                .golden_files
                .extend(command.operands().filter(is_document).map(|file| join(dir, file)));
        }
        if runs_tests(command) {
            self.dependencies.recipes.extend(command.preloads().iter().map(|file| join(dir, file)));
        }
        let Some(script) = command.script() else { return Ok(()) };
        // If the path starts with a variable, that most likely stands for the folder of the calling script.
        let relative =
            script.strip_prefix('$').and_then(|rest| Some(rest.split_once('/')?.1)).unwrap_or(&script);
        let path = if self.start.has(&join(dir, relative))? {
            join(dir, relative)
        } else {
            join(script_dir, relative)
        };
        let Some(text) = self.start.text(&path)? else { return Ok(()) };

        let has_arguments =
            command.words.last() != Some(&script) && !command.words.iter().any(|word| word == "-m");
        let has_recipe_name = names::sounds_like_recipe(&path) && !has_arguments;
        let is_subject =
            command.is_examined && !has_recipe_name || self.asks_to_fix(&names::file_name(&path));
        let is_test = names::is_test(&path) && !names::only_sounds_like_test(&path, &text);
        let is_sure = if command.is_examined {
            CheckDependencies::runs_tests_in(&text)
        } else {
            runs_tests_or_compares(&text)
        };
        if is_test || is_sure || !is_subject && (has_recipe_name || does_checking(&text)) {
            self.dependencies.recipes.insert(path.clone());
            if is_in("sh bash", &names::extension(&path)) || path.extension().is_none() {
                self.follow(&text, dir, path.parent().unwrap_or(dir))?;
            }
        }
        Ok(())
    }

    /// "Fix validate.py" names the program under repair; "make validate.py pass" names a check.
    fn asks_to_fix(&self, name: &str) -> bool {
        let mentions =
            self.goal.match_indices(&name.to_lowercase()).map(|(at, _)| &self.goal[..at]).collect::<Vec<_>>();
        let is_object = |before: &&str| {
            pattern!(r"(fix|repair|implement|rewrite|extend|bugs? in|修正|修復|修复)( the| an?)?\W*[\w./]*$")
                .is_match(before)
        };
        !pattern!(r"\b(pass|passes|green|succeeds?|failures?)\b|通過|通过").is_match(&self.goal)
            && mentions.iter().any(is_object)
    }

    /// Of two files compared, the one that the check has not just produced is the expected one.
    fn note_golden_files(&mut self, command: &ShellCommand, all: &[ShellCommand], dir: &Path) {
        let is_produced =
            |word: &&String| *word == "-" || all.iter().any(|other| other.output_file.as_ref() == Some(word));
        let (produced, expected): (Vec<_>, Vec<_>) = command.operands().partition(is_produced);
        if !produced.is_empty() || expected.len() == 1 {
            self.dependencies.golden_files.extend(expected.into_iter().map(|file| join(dir, file)));
        }
    }

    fn follow_make(&mut self, command: &ShellCommand, dir: &Path) -> Result<()> {
        let option = |flag: &str| command.words.windows(2).find(|pair| pair[0] == flag).map(|pair| &pair[1]);
        let dir = option("-C").map_or(dir.to_owned(), |to| join(dir, to));
        let mut pending = option("-f")
            .map_or(["GNUmakefile", "makefile", "Makefile"].map(|name| dir.join(name)).to_vec(), |file| {
                vec![join(&dir, file)]
            });
        let (mut text, mut read) = (String::new(), BTreeSet::new());
        while let Some(file) = pending.pop() {
            if read.insert(file.clone()) {
                let part = self.start.text(&file)?.unwrap_or_default();
                pending.extend(Makefile::parse(&part).includes().map(|included| join(&dir, included)));
                text = text + &part + "\n";
            }
        }
        self.dependencies.makefiles.extend(read);

        let makefile = Makefile::parse(&text);
        let is_target = |word: &&String| {
            ![option("-C"), option("-f")].contains(&Some(word))
                && !word.contains('=')
                && word.parse::<u32>().is_err()
        };
        let mut called = Vec::from_iter(command.operands().filter(is_target).map(String::as_str));
        if called.is_empty() {
            self.dependencies.make.calls_default_goal = true;
            called.extend(makefile.default_goal());
        }
        let reach = makefile.reach(&called, self.is_about_the_build());
        self.dependencies.make.targets.extend(reach.targets.iter().map(|target| join(&dir, target)));
        self.dependencies.make.keys.extend(reach.keys);
        self.follow(&reach.recipes, &dir, &dir)
    }

    fn follow_npm(&mut self, command: &ShellCommand, dir: &Path) -> Result<()> {
        let Some(name) = command.operands().find(|word| !is_in("run run-script", word)) else {
            return Ok(());
        };
        let name = if name == "t" { "test" } else { name };
        let package: serde_json::Value =
            serde_json::from_str(&self.start.text(&dir.join("package.json"))?.unwrap_or_default())
                .unwrap_or_default();
        for script in [format!("pre{name}"), name.to_owned(), format!("post{name}")] {
            let text = package["scripts"][&script].as_str().unwrap_or_default();
            if !self.is_about_the_build() || names::sounds_like_recipe(Path::new(name)) || does_checking(text)
            {
                self.dependencies.npm_scripts.insert(script);
            }
            self.follow(text, dir, dir)?;
        }
        Ok(())
    }

    /// If the goal is about the build, a target that only builds is the thing under repair, and may change.
    fn is_about_the_build(&self) -> bool {
        pattern!(r"makefile|\bbuild|\blink|compil|package\.json").is_match(&self.goal)
    }
}

fn join(dir: &Path, relative: &str) -> PathBuf {
    Path::new(relative).components().fold(dir.to_owned(), |mut path, component| {
        match component {
            Component::ParentDir => _ = path.pop(),
            Component::Normal(name) => path.push(name),
            _ => {}
        }
        path
    })
}
