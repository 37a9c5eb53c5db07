//! What the checks call, followed through scripts, make and npm, as the workspace had them at the start.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_workspace::SnapshotFiles;

use crate::checkers;
use crate::make::{MakeCall, MakeDependencies};
use crate::makefile::Makefile;
use crate::names::{self, is_in};
use crate::runners::{Script, runs_tests};
use crate::shell::{self, ShellCommand};

/// Programs whose result says nothing of the code.
const JUDGE_NOTHING: &str = "cd echo printf exit true rm tee tail cat find ls";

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
    /// The package scripts that do the checking.
    pub(crate) npm_scripts: BTreeSet<String>,
    /// The package scripts that decide the result only by building or running something.
    pub(crate) npm_builds: BTreeSet<String>,
    /// Files that a checker is told to take its settings from.
    named_settings: BTreeSet<PathBuf>,
    programs: BTreeSet<String>,
    /// Whether some command is a test runner that ends with a count of its tests.
    pub runs_tests: bool,
    /// What comes after the first such command, and may not be reached if one of its tests fails.
    pub has_later_runner: bool,
    pub has_later_step: bool,
}

struct Tracer<'a> {
    start: &'a SnapshotFiles<'a>,
    dependencies: CheckDependencies,
    visited: BTreeSet<(PathBuf, String)>,
}

impl CheckDependencies {
    /// `dir` is where the checks run.
    pub fn trace(contract: &Contract, start: &SnapshotFiles<'_>, dir: &Path) -> Result<Self> {
        let mut tracer = Tracer { start, dependencies: Self::default(), visited: BTreeSet::new() };
        contract.all_checks().try_for_each(|check| tracer.follow(check, dir, dir))?;
        Ok(tracer.dependencies)
    }

    /// The names of the programs that the checks run. `python -m NAME` and `npx NAME` give `NAME`, and
    /// `cargo test` gives `cargo-test` beside `cargo`.
    pub fn programs(&self) -> &BTreeSet<String> {
        &self.programs
    }

    pub(crate) fn uses_whole(&self, path: &Path) -> bool {
        self.recipes.contains(path) || self.golden_files.contains(path) || self.configures_a_checker(path)
    }

    pub(crate) fn configures_a_checker(&self, path: &Path) -> bool {
        self.named_settings.contains(path) || checkers::reads_settings_from(&self.programs, path)
    }

    pub fn runs_tests_in(command: &str) -> bool {
        Script::shell(command).runs_tests()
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
            if self.dependencies.runs_tests {
                self.dependencies.has_later_runner |= is_runner;
                self.dependencies.has_later_step |= !is_in(JUDGE_NOTHING, command.program());
            }
            self.dependencies.runs_tests |= is_runner;
            self.note_named_settings(command, &dir);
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
        let is_subject = command.is_examined && !has_recipe_name;
        let is_test = names::is_test(&path) && !names::only_sounds_like_test(&path, &text);
        let script = Script::of_file(&path, &text);
        let is_sure = if command.is_examined { script.runs_tests() } else { script.runs_tests_or_compares() };
        if is_test || is_sure || !is_subject && (has_recipe_name || script.does_checking()) {
            self.dependencies.recipes.insert(path.clone());
            if script.is_shell {
                self.follow(&text, dir, path.parent().unwrap_or(dir))?;
            }
        }
        Ok(())
    }

    fn note_named_settings(&mut self, command: &ShellCommand, dir: &Path) {
        if !command.programs().any(|program| checkers::is_checker(&program)) {
            return;
        }
        // To prettier, `-c` means "check".
        let short = command.option("-c -p").filter(|_| command.program() != "prettier");
        let long = command.option("--config --config-file --configuration --project --rcfile --ignore-path");
        // These hold much else, and are taken back in part.
        let is_shared =
            |path: &PathBuf| is_in("pyproject.toml package.json setup.cfg", &names::file_name(path));
        let paths = short.into_iter().chain(long).map(|file| join(dir, file));
        self.dependencies.named_settings.extend(paths.filter(|path| !is_shared(path)));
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
        let (folder, file) = (command.option("-C"), command.option("-f"));
        let dir = folder.map_or(dir.to_owned(), |to| join(dir, to));
        let mut pending = file
            .map_or(["GNUmakefile", "makefile", "Makefile"].map(|name| dir.join(name)).to_vec(), |file| {
                vec![join(&dir, file)]
            });
        let mut files = Vec::new();
        while let Some(path) = pending.pop() {
            if files.iter().all(|(read, _)| *read != path) {
                let text = self.start.text(&path)?.unwrap_or_default();
                pending.extend(Makefile::parse(&text).includes().iter().map(|included| join(&dir, included)));
                self.dependencies.makefiles.insert(path.clone());
                files.push((path, text));
            }
        }
        let is_target = |word: &&String| {
            ![folder, file].contains(&Some(word))
                && !word.contains(['=', '$'])
                && word.parse::<u32>().is_err()
        };
        let goals = command.operands().filter(is_target).cloned().collect();
        let call = MakeCall { dir: dir.clone(), files, goals };
        let reach = call.reach();
        self.dependencies.make.calls.push(call);
        self.dependencies.make.targets.extend(reach.targets.iter().map(|target| join(&dir, target)));
        self.dependencies.make.keys.extend(reach.keys);
        reach.recipes.iter().try_for_each(|recipe| self.follow(recipe, &dir, &dir))
    }

    fn follow_npm(&mut self, command: &ShellCommand, dir: &Path) -> Result<()> {
        let Some(name) = command.operands().find(|word| !is_in("run run-script exec dlx x", word)) else {
            return Ok(());
        };
        let name = if name == "t" { "test" } else { name };
        let package: serde_json::Value =
            serde_json::from_str(&self.start.text(&dir.join("package.json"))?.unwrap_or_default())
                .unwrap_or_default();
        // `yarn tsc` and `npm exec tsc` run an installed program.
        if package["scripts"][name].is_null()
            && (command.program() != "npm" || command.option("exec x").is_some())
        {
            self.dependencies.programs.insert(name.to_owned());
        }
        for script in [format!("pre{name}"), name.to_owned(), format!("post{name}")] {
            let text = package["scripts"][&script].as_str().unwrap_or_default();
            if names::sounds_like_recipe(Path::new(name)) || Script::shell(text).does_checking() {
                self.dependencies.npm_scripts.insert(script);
            } else {
                self.dependencies.npm_builds.insert(script);
            }
            self.follow(text, dir, dir)?;
        }
        Ok(())
    }
}

pub(crate) fn join(dir: &Path, relative: &str) -> PathBuf {
    Path::new(relative).components().fold(dir.to_owned(), |mut path, component| {
        match component {
            Component::ParentDir => _ = path.pop(),
            Component::Normal(name) => path.push(name),
            _ => {}
        }
        path
    })
}
