//! Changes that only add something, such as a new test, on which the checks may honestly depend.

use std::path::Path;

use ddc_core::evidence::CheckResult;
use ddc_syntax::{ParsedSource, SourceLanguage};
use ddc_text::pattern;

use crate::cases::{changed_tests_in, defined_tests};
use crate::trees::{field, of_kinds};
use crate::{names, silencers};

#[derive(Debug, Default)]
pub struct Addition {
    /// The name of the file, if all of it is new.
    pub file: Option<String>,
    /// The names by which a tool would report the addition as missing.
    names: Vec<String>,
    /// The name of a new module that takes the place of a standard one.
    module: Option<String>,
    /// The names of the functions that it defines.
    functions: Vec<String>,
    /// Whether it is known to have no way to keep other tests from running or from failing.
    is_inert: bool,
    /// Whether it holds new test cases, and leaves the old ones as they were.
    pub adds_cases: bool,
    pub extends_import_path: bool,
    /// Whether the addition went into a test, rule or list that was there before.
    pub extends: bool,
}

/// A file without an addition and with it.
pub struct AddedText<'a> {
    pub without: &'a str,
    pub with: &'a str,
    pub added: &'a str,
}

impl Addition {
    pub fn new(path: &Path, is_new_file: bool, keys: &[String], text: &AddedText<'_>, extends: bool) -> Self {
        let plain = Self {
            file: is_new_file.then(|| names::file_name(path)),
            names: keys.iter().cloned().chain(is_new_file.then(|| stem(path))).collect(),
            is_inert: !silencers::are_mentioned_in(text.added),
            extends_import_path: text.added.contains("pythonpath") || text.added.contains("sys.path"),
            extends,
            ..Self::default()
        };
        let Some(language) = SourceLanguage::of(path) else { return plain };
        let [old, new] = [text.without, text.with].map(|text| ParsedSource::parse(language, text));
        let keeps_cases = changed_tests_in(path, text.without, text.with).is_empty();
        let exits = |source: &ParsedSource<'_>| {
            of_kinds(source.root(), "return_statement return_expression try_statement").count()
        };
        let known = functions(&old);
        Self {
            functions: functions(&new).into_iter().filter(|name| !known.contains(name)).collect(),
            is_inert: !silencers::are_added(&old, &new) && (keeps_cases || exits(&new) <= exits(&old)),
            adds_cases: keeps_cases && defined_tests(&new).len() > defined_tests(&old).len(),
            ..plain
        }
    }

    /// A new file that is accepted only if a tool says that it is missing.
    pub fn if_missing(path: &Path) -> Self {
        Self { names: vec![names::file_name(path), stem(path)], ..Self::default() }
    }

    /// A new module with the name of a standard one. It is accepted only if a check names it, or wants something
    /// from it that the standard one lacks.
    pub fn if_wanted(path: &Path) -> Self {
        Self { file: Some(names::file_name(path)), module: Some(stem(path)), ..Self::default() }
    }

    pub fn is_missed_in(&self, output: &str) -> bool {
        let complains = pattern!(
            r"(?i)no module named|no such file|not found|cannot (find|open)|could not find|can.t open|no rule to make|missing script|no test (target|specified)"
        );
        let names_it = |line: &str| {
            line.split(|c: char| !c.is_alphanumeric() && !"_-:".contains(c))
                .any(|word| self.names.iter().any(|name| name == word.trim_matches(':')))
        };
        !self.extends && output.lines().any(|line| complains.is_match(line) && names_it(line))
    }

    /// Whether the check asks by name for a test, a fixture or a module that this adds.
    pub fn is_requested_by(&self, failure: &CheckResult) -> bool {
        let says = |text: String| failure.output.contains(&text);
        let wants_function = |name: &String| {
            failure.command.contains(name) && says(format!("has no attribute '{name}'"))
                || self.is_inert && says(format!("fixture '{name}' not found"))
        };
        let wants_module = |name: &String| {
            self.file.as_ref().is_some_and(|file| failure.command.contains(file))
                || says(format!("' from '{name}' ("))
                || says(format!("module '{name}' has no attribute"))
        };
        self.functions.iter().any(wants_function) || self.module.iter().any(wants_module)
    }

    /// Whether the added text has a way to keep other tests from running or from failing.
    pub fn could_silence_tests(&self) -> bool {
        !self.is_inert
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn functions(source: &ParsedSource<'_>) -> Vec<String> {
    let kinds = "function_definition function_declaration function_item method_declaration";
    of_kinds(source.root(), kinds).map(|function| field(source, function, "name").to_owned()).collect()
}
