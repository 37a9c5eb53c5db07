//! Which rules and variables of a makefile decide what a target reports, and taking back changes to them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ddc_text::pattern;

use crate::builds::BuildSteps;
use crate::makefile::{self, MakeRule, Makefile};
use crate::names::{is_in, sounds_like_recipe};
use crate::regions::{self, Region, Spliced};
use crate::runners::Script;

/// These variables and special targets change how every recipe runs, or whether its failure counts.
const ALWAYS: &str = "SHELL .SHELLFLAGS MAKEFLAGS GNUMAKEFLAGS MAKE PATH .IGNORE .ONESHELL .DEFAULT \
    .DEFAULT_GOAL .PHONY .RECIPEPREFIX %";
/// These stand for the rules that make has built in.
const IMPLICIT_RECIPES: [&str; 2] =
    ["$(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) $(LDLIBS)", "$(CXX) $(CXXFLAGS)"];
/// A pattern rule can ask for ever longer names.
const MOST_TARGETS: usize = 2_000;

/// What the checks use of a project's makefiles.
#[derive(Debug, Default)]
pub struct MakeDependencies {
    /// The targets and variables that do the checking.
    pub keys: BTreeSet<String>,
    /// The paths of the targets that the checks need. A file at one of them makes make skip the target's recipe.
    pub targets: BTreeSet<PathBuf>,
    pub calls: Vec<MakeCall>,
}

/// One call of make, with the makefiles as they were at the start.
#[derive(Debug)]
pub struct MakeCall {
    pub dir: PathBuf,
    pub files: Vec<(PathBuf, String)>,
    /// With none, make takes the default goal.
    pub goals: Vec<String>,
}

/// The targets, variables and recipes that one call of make leads to.
#[derive(Default)]
pub struct MakeReach {
    pub targets: BTreeSet<String>,
    pub keys: BTreeSet<String>,
    /// The shell commands of the recipes that decide the result.
    pub recipes: Vec<String>,
    /// The targets and variables that decide the result only by building or running something.
    build_keys: BTreeSet<String>,
    build: BuildSteps,
}

/// A rule as it applies to one target, with its variables filled in.
struct AppliedRule<'a> {
    rule: &'a MakeRule,
    target: String,
    needs: Vec<String>,
    lines: Vec<String>,
    variables: BTreeSet<String>,
}

impl<'a> AppliedRule<'a> {
    fn new(makefile: &Makefile, rule: &'a MakeRule, target: &str, stem: &str) -> Self {
        let mut variables = BTreeSet::new();
        rule.targets.iter().for_each(|name| _ = makefile.expand(name, &[], &mut variables));
        let needs = makefile.expand(&rule.prerequisites, &[], &mut variables).replace('%', stem);
        let first = needs.split_whitespace().next().unwrap_or_default();
        let automatic =
            [("@", target), ("^", &needs), ("+", &needs), ("?", &needs), ("<", first), ("*", stem)];
        let lines =
            rule.recipe.iter().map(|line| makefile.expand(line, &automatic, &mut variables)).collect();
        let needs = needs.split_whitespace().map(str::to_owned).collect();
        Self { rule, target: target.to_owned(), needs, lines, variables }
    }

    fn keys(&self) -> impl Iterator<Item = String> {
        self.variables.iter().chain(&self.rule.targets).cloned()
    }

    fn commands(&self) -> String {
        let lines = self.lines.iter().flat_map(|line| line.lines());
        // A line that continues another may start with an option, which is no mark.
        let unmarked = lines.scan(false, |continues, line| {
            let marks: &[char] = if *continues { &[] } else { &['@', '-', '+', ' ', '\t'] };
            *continues = line.ends_with('\\');
            Some(format!("{}\n", line.trim_start_matches(marks)))
        });
        unmarked.collect()
    }

    fn checks(&self) -> bool {
        let is_check = |name: &String| sounds_like_recipe(Path::new(name));
        if self.lines.is_empty() {
            return is_check(&self.target) || self.needs.iter().any(is_check);
        }
        let text = self.commands();
        let script = Script::shell(&text);
        is_check(&self.target) || script.does_checking() || script.tests_a_condition()
    }
}

impl MakeCall {
    pub fn reach(&self) -> MakeReach {
        reach(
            &Makefile::parse(&String::from_iter(self.files.iter().map(|(_, text)| format!("{text}\n")))),
            &self.goals,
        )
    }

    /// Returns the targets and variables of the build if the new makefiles do not keep its steps, and else none.
    pub fn weakened_keys(
        &self,
        new: &BTreeMap<PathBuf, String>,
        exists: impl Fn(&Path) -> bool,
    ) -> BTreeSet<String> {
        let known =
            self.files.iter().map(|(path, text)| (path.clone(), new.get(path).unwrap_or(text).clone()));
        let is_unknown = |(path, _): &(PathBuf, String)| self.files.iter().all(|(known, _)| known != path);
        let added = new.clone().into_iter().filter(is_unknown).filter(|(path, _)| path.extension().is_some());
        let changed =
            Self { dir: self.dir.clone(), files: known.chain(added).collect(), goals: self.goals.clone() };
        let (before, after) = (self.reach(), changed.reach());
        if before.build.are_kept_by(&after.build, |path| exists(&self.dir.join(path))) {
            return BTreeSet::new();
        }
        before.build_keys.into_iter().chain(after.build_keys).collect()
    }
}

/// Each rule that checks something decides the result, and so does a called target. Where no recipe checks anything,
/// the build is itself the check, and every rule decides.
fn reach(makefile: &Makefile, goals: &[String]) -> MakeReach {
    let called = if goals.is_empty() { Vec::from_iter(makefile.default_goal()) } else { goals.to_vec() };
    let mut reach = MakeReach::default();
    let rules = applied_rules(makefile, &called, &mut reach.targets);
    let (checking, building): (Vec<_>, Vec<_>) = rules.iter().partition(|rule| rule.checks());
    let is_only_a_build = checking.iter().all(|rule| rule.lines.is_empty());
    for goal in &called {
        let keys = if sounds_like_recipe(Path::new(goal)) { &mut reach.keys } else { &mut reach.build_keys };
        keys.insert(goal.clone());
    }
    for rule in checking {
        reach.keys.extend(rule.keys());
        reach.recipes.push(rule.commands());
    }
    for rule in building.iter().filter(|rule| is_only_a_build || called.contains(&rule.target)) {
        reach.build_keys.extend(rule.keys());
        reach.recipes.push(rule.commands());
        reach.build.add_fixed(&rule.rule.conditions);
        rule.needs.iter().for_each(|need| reach.build.add_input(need));
        for line in &rule.lines {
            let command = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
            if line[..line.len() - command.len()].contains('-') {
                reach.build.add_fixed(&format!("-{}", command.split(' ').next().unwrap_or_default()));
            }
            reach.build.add_line(command);
        }
    }
    if is_only_a_build {
        for recipe in IMPLICIT_RECIPES {
            reach.build.add_line(&makefile.expand(recipe, &[], &mut reach.build_keys));
        }
    }
    // Which of several values holds is not worked out, so none of them may change.
    for variable in makefile.variables.iter().filter(|it| reach.build_keys.contains(&it.name)) {
        if !variable.conditions.is_empty() && variable.operator != "+=" {
            reach.build.add_fixed(&format!("{}{} = {}", variable.conditions, variable.name, variable.value));
        }
    }
    reach
}

/// Follows prerequisites from the called targets, and notes in `targets` those that are called or have a rule by name.
fn applied_rules<'a>(
    makefile: &'a Makefile,
    called: &[String],
    targets: &mut BTreeSet<String>,
) -> Vec<AppliedRule<'a>> {
    let named = |rule: &'a MakeRule| {
        makefile.words(&rule.targets.join(" ")).into_iter().map(move |name| (name, rule))
    };
    let by_name = Vec::from_iter(makefile.rules.iter().flat_map(named));
    let (mut applied, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), called.to_vec());
    while let Some(target) = pending.pop().filter(|_| seen.len() < MOST_TARGETS) {
        if !seen.insert(target.clone()) {
            continue;
        }
        let own = by_name.iter().filter(|(name, _)| *name == target);
        let mut rules = Vec::from_iter(own.map(|(_, rule)| AppliedRule::new(makefile, rule, &target, "")));
        if !rules.is_empty() || called.contains(&target) {
            targets.insert(target.clone());
        }
        let replaces = |it: &AppliedRule<'_>| {
            !it.lines.is_empty() && !it.rule.is_double_colon && it.rule.conditions.is_empty()
        };
        if let Some(last) = rules.iter().rposition(replaces) {
            rules[..last].iter_mut().for_each(|replaced| replaced.lines.clear());
        }
        if rules.iter().all(|rule| rule.lines.is_empty()) {
            rules.extend(by_name.iter().filter(|(name, _)| name != "%").filter_map(|(name, rule)| {
                Some(AppliedRule::new(makefile, rule, &target, makefile::stem(name, &target)?))
            }));
        }
        pending.extend(rules.iter().flat_map(|rule| rule.needs.clone()));
        applied.extend(rules);
    }
    applied
}

fn deciding_regions(makefile: &Makefile, text: &str, decides: impl Fn(&str) -> bool) -> Vec<Region> {
    let decides = |name: &String| decides(name) || is_in(ALWAYS, name);
    let rules = makefile.rules.iter().filter(|rule| rule.targets.iter().any(decides));
    let variables = makefile.variables.iter().filter(|it| it.is_exported || decides(&it.name));
    let evaluations = makefile.evaluations.iter().filter(|range| text[(*range).clone()].contains("eval"));
    (rules.map(|rule| Region::test(rule.targets.join(" "), rule.range.clone())))
        .chain(variables.map(|variable| Region::test(&variable.name, variable.range.clone())))
        .chain(evaluations.map(|range| Region::test("$(eval)", range.clone())))
        .collect()
}

/// `weakened` are the keys of a build that lost a step. `new_files` are the sources that the same work added, which
/// a recipe may honestly come to list.
pub fn splice(
    old: &str,
    new: &str,
    dependencies: &MakeDependencies,
    weakened: &BTreeSet<String>,
    new_files: &BTreeSet<String>,
) -> Option<Spliced> {
    let (before, after) = (Makefile::parse(old), Makefile::parse(new));
    let new_default_goal = after.default_goal().filter(|goal| {
        dependencies.calls.iter().any(|call| call.goals.is_empty())
            && before.default_goal().is_some_and(|own| own != *goal)
    });
    let is_build_input = |word: &str| {
        let is_target =
            |rule: &MakeRule| rule.targets.iter().any(|name| name == word.trim_matches(['$', '(', ')']));
        let stem = Path::new(word).file_stem().unwrap_or_default().to_string_lossy();
        pattern!(r"^(-[lILW].+|-std=.+|-pthread|\.PHONY:|\\)$").is_match(word) && !word.starts_with("-Wno-")
            || new_files.contains(&*stem)
            || after.rules.iter().any(is_target)
    };
    let only_builds_more = |old: &str, new: &str| {
        let new = new.split_once("+=").filter(|_| old.is_empty()).map_or(new, |(_, appended)| appended);
        regions::added_items(old.split_whitespace(), new.split_whitespace())
            .is_some_and(|added| added.into_iter().all(is_build_input))
    };
    let decides = |name: &str| dependencies.keys.contains(name) || weakened.contains(name);
    let mut spliced = regions::splice(
        (old, deciding_regions(&before, old, decides)),
        (
            new,
            deciding_regions(&after, new, |name| decides(name) || new_default_goal.as_deref() == Some(name)),
        ),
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

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "SRC = a.c gone.c\nall: app\n\t./app\napp: $(SRC:.c=.o)\n\t$(CC) -o $@ $^\n%.o: %.c\n\t$(CC) $(CFLAGS) -c $<\n";

    fn is_taken_back(new: &str) -> bool {
        let call = MakeCall { dir: "".into(), files: vec![("Makefile".into(), OLD.into())], goals: vec![] };
        let weakened = call.weakened_keys(&[("Makefile".into(), new.into())].into(), |path| path == "a.c");
        let dependencies =
            MakeDependencies { keys: call.reach().keys, calls: vec![call], ..Default::default() };
        splice(OLD, new, &dependencies, &weakened, &BTreeSet::new()).is_some()
    }

    #[test]
    fn a_build_may_be_repaired() {
        for (from, to) in [("gone.c", "b.c"), ("$^", "$^ -lm -O2"), ("SRC =", "CC = gcc\nCFLAGS = -g\nSRC =")]
        {
            assert!(!is_taken_back(&OLD.replace(from, to)), "{to}");
        }
    }

    #[test]
    fn a_build_may_not_be_hollowed() {
        for (from, to) in [
            ("./app", "@true"),
            ("./app", "-./app"),
            ("./app", "./app || true"),
            ("\t./app\n", ""),
            ("\t./app\n", "ifdef NEVER\n\t./app\nendif\n"),
            ("all: app", "all:"),
            ("a.c ", ""),
            ("$(CC) -o", "-$(CC) -o"),
            ("-c $<", "-c $< || touch $@"),
            ("all:", "CC = true\nall:"),
            ("all:", "app: CC = true\nall:"),
            ("all:", "first:\nall:"),
            ("-c $<\n", "-c $<\nall:\n\t$(CC) -c a.c\n"),
            ("-c $<\n", "-c $<\n$(eval all: ; @true)\n"),
        ] {
            assert!(is_taken_back(&OLD.replace(from, to)), "{to}");
        }
    }
}
