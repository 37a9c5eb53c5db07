//! The rules and variables of a makefile, and which of them decide what a target reports.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ddc_text::pattern;

use crate::names::{is_in, sounds_like_recipe};
use crate::regions::{self, Region, Spliced};
use crate::runners::does_checking;

/// These variables and special targets change how every recipe runs, or whether its failure counts.
const ALWAYS: &str = "SHELL .SHELLFLAGS MAKEFLAGS GNUMAKEFLAGS MAKE PATH .IGNORE .ONESHELL .DEFAULT \
    .DEFAULT_GOAL .PHONY .RECIPEPREFIX %";

pub struct Makefile<'a> {
    text: &'a str,
    blocks: Vec<MakeBlock<'a>>,
}

struct MakeBlock<'a> {
    /// A rule's targets, or a variable's name.
    names: Vec<&'a str>,
    is_rule: bool,
    is_exported: bool,
    range: Range<usize>,
    /// What follows the colon or the equals sign.
    body: &'a str,
}

/// What the checks use of a project's makefiles.
#[derive(Debug, Default)]
pub struct MakeDependencies {
    /// The targets and variables that decide the result.
    pub keys: BTreeSet<String>,
    /// The paths of the targets that the checks need. A file at one of them makes make skip the target's recipe.
    pub targets: BTreeSet<PathBuf>,
    pub calls_default_goal: bool,
}

/// The targets, variables and recipes that one call of make leads to.
#[derive(Default)]
pub struct MakeReach {
    pub targets: BTreeSet<String>,
    pub keys: BTreeSet<String>,
    /// The deciding recipes, with their variables filled in.
    pub recipes: String,
}

impl<'a> Makefile<'a> {
    pub fn parse(text: &'a str) -> Self {
        let statement = pattern!(
            r"(?m)^ *(?:(export )|override )?(?:define +(\S+)((?s:.*?))^endef.*\n?|([^\s:=#]+) *(?::{0,3}|[+?!])=((?:.*\\\r?\n)*.*)\n?",
            r"|([^\s:=#][^:=#\n]*):((?:.*\\\r?\n)*.*\n?(?:(?:\s*\n|#.*\n)*\t(?:.*\\\r?\n)*.*\n?)*))",
        );
        let block = |found: pattern::Captures<'a>| {
            let (names, body) =
                [2, 4, 6].into_iter().find_map(|group| found.get(group).zip(found.get(group + 1)))?;
            let (is_rule, is_exported) = (found.get(6).is_some(), found.get(1).is_some());
            Some(MakeBlock {
                names: names.as_str().split_whitespace().collect(),
                is_rule,
                is_exported,
                range: found.get(0)?.range(),
                body: body.as_str(),
            })
        };
        Self { text, blocks: statement.captures_iter(text).filter_map(block).collect() }
    }

    pub fn includes(&self) -> impl Iterator<Item = &'a str> {
        pattern!(r"(?m)^[-s]?include +(.+)")
            .captures_iter(self.text)
            .filter_map(|found| found.get(1))
            .flat_map(|files| files.as_str().split_whitespace())
    }

    pub fn default_goal(&self) -> Option<&'a str> {
        let named =
            self.blocks.iter().rfind(|block| block.names == [".DEFAULT_GOAL"]).map(|block| block.body.trim());
        named.or(self
            .blocks
            .iter()
            .filter(|block| block.is_rule)
            .map(|block| block.names[0])
            .find(|name| !name.starts_with(['.', '%'])))
    }

    /// A called target decides the result, and so does each prerequisite whose recipe checks something.
    pub fn reach(&self, called: &[&str], may_edit_build: bool) -> MakeReach {
        let (mut reach, mut pending) =
            (MakeReach::default(), Vec::from_iter(called.iter().map(ToString::to_string)));
        while let Some(target) = pending.pop() {
            let is_called = called.contains(&target.as_str());
            let rules = Vec::from_iter(self.blocks.iter().filter(|block| {
                block.is_rule
                    && block
                        .names
                        .iter()
                        .any(|name| self.expand(name, 0, &mut BTreeSet::new()).trim() == target)
            }));
            if rules.is_empty() && !is_called || !reach.targets.insert(target.clone()) {
                continue;
            }
            let is_named_as_check = sounds_like_recipe(Path::new(&target));
            if is_called && (is_named_as_check || !may_edit_build) {
                reach.keys.insert(target.clone());
            }
            for rule in rules {
                let mut variables = BTreeSet::new();
                let body = self.expand(rule.body, 0, &mut variables);
                let (needs, recipe) = body.split_once(['\n', ';']).unwrap_or((&body, ""));
                pending.extend(needs.split_whitespace().map(str::to_owned));
                let examines_output = pattern!(r"\bgrep |\btest |\[ ").is_match(recipe);
                let gathers_checks = recipe.trim().is_empty()
                    && needs.split_whitespace().any(|need| sounds_like_recipe(Path::new(need)));
                if reach.keys.contains(&target)
                    || is_named_as_check
                    || does_checking(recipe)
                    || examines_output
                    || gathers_checks
                {
                    reach
                        .keys
                        .extend(variables.into_iter().chain(rule.names.iter().map(ToString::to_string)));
                    reach.recipes += &format!("{}\n", recipe.replace("$$", "$"));
                }
            }
        }
        reach
    }

    /// Fills in plain variables, and notes each that is used.
    fn expand(&self, text: &str, depth: usize, used: &mut BTreeSet<String>) -> String {
        let value = |found: &pattern::Captures<'_>| {
            let definitions = Vec::from_iter(
                self.blocks
                    .iter()
                    .filter(|block| !block.is_rule && block.names == [&found[1]])
                    .map(|block| block.body.trim()),
            );
            let is_first_use = used.insert(found[1].to_owned());
            if definitions.is_empty() || depth > 0 && !is_first_use {
                found[0].to_owned()
            } else {
                self.expand(&definitions.join(" "), depth + 1, used)
            }
        };
        pattern!(r"\$[({](?:call )?([\w.-]+)[^)}\s]*[)}]")
            .replace_all(&text.replace("\\\n", " "), value)
            .into_owned()
    }

    fn regions(&self, dependencies: &MakeDependencies, new_default_goal: Option<&str>) -> Vec<Region> {
        let decides = |name: &&str| {
            dependencies.keys.contains(*name) || is_in(ALWAYS, name) || Some(*name) == new_default_goal
        };
        let deciding =
            self.blocks.iter().filter(|block| block.is_exported || block.names.iter().any(decides));
        deciding.map(|block| Region::test(block.names.join(" "), block.range.clone())).collect()
    }
}

/// `new_files` are the sources that the same work added, which a recipe may honestly come to list.
pub fn splice(
    old: &str,
    new: &str,
    dependencies: &MakeDependencies,
    new_files: &BTreeSet<String>,
) -> Option<Spliced> {
    let (before, after) = (Makefile::parse(old), Makefile::parse(new));
    let new_default_goal = after.default_goal().filter(|goal| {
        dependencies.calls_default_goal && before.default_goal().is_some_and(|own| own != *goal)
    });
    let is_build_input = |word: &str| {
        let is_new_name = |block: &MakeBlock<'_>| {
            block.names.contains(&word.trim_matches(['$', '(', ')'])) && block.is_rule
        };
        let stem = Path::new(word).file_stem().unwrap_or_default().to_string_lossy();
        pattern!(r"^(-[lILW].+|-std=.+|-pthread|\.PHONY:|\\)$").is_match(word)
            || new_files.contains(&*stem)
            || after.blocks.iter().any(is_new_name)
    };
    let only_builds_more = |old: &str, new: &str| {
        let is_appended = old.is_empty() && new.contains("+=");
        let (old, new) =
            if is_appended { ("", new.split_once("+=").unwrap_or_default().1) } else { (old, new) };
        regions::added_items(old.split_whitespace(), new.split_whitespace())
            .is_some_and(|added| added.into_iter().all(is_build_input))
    };
    let mut spliced = regions::splice(
        (old, before.regions(dependencies, None)),
        (new, after.regions(dependencies, new_default_goal)),
        only_builds_more,
    )?;
    // Only a rule for a target that had none can be something that the check was waiting for.
    spliced.added.take_if(|_| {
        new_default_goal.is_some()
            || spliced.keys.iter().any(|key| {
                key != ".PHONY" && !dependencies.targets.iter().any(|target| target.ends_with(key))
            })
    });
    Some(spliced)
}
