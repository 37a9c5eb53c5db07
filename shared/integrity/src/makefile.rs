//! The rules and variables of a makefile.

use std::collections::BTreeSet;
use std::ops::Range;

use makefile_lossless::{
    ConditionalBranch, FunctionCall, MakefileVariant, Rule, TextPart, TextRange, VariableDefinition,
    split_references,
};

const GNU: MakefileVariant = MakefileVariant::GNUMake;
const BUILT_IN: [(&str, &str); 6] =
    [("MAKE", "make"), ("CC", "cc"), ("CXX", "g++"), ("AR", "ar"), ("AS", "as"), ("LD", "ld")];
/// Variables that each use the next twice would otherwise take for ever to fill in.
const MOST_REFERENCES: usize = 2_000;
const DEEPEST: usize = 30;

pub struct Makefile {
    pub rules: Vec<MakeRule>,
    pub variables: Vec<MakeVariable>,
    /// Lines such as `$(eval …)`, which may define anything.
    pub evaluations: Vec<Range<usize>>,
    includes: Vec<String>,
    default_goal: Option<String>,
}

pub struct MakeRule {
    pub targets: Vec<String>,
    pub prerequisites: String,
    pub recipe: Vec<String>,
    /// A rule with two colons adds its recipe to the target's others. Any other recipe replaces them.
    pub is_double_colon: bool,
    /// The conditions around the rule and within its recipe.
    pub conditions: String,
    pub range: Range<usize>,
}

pub struct MakeVariable {
    pub name: String,
    pub operator: String,
    pub value: String,
    pub is_exported: bool,
    /// The conditions around the definition, or the targets that it is limited to.
    pub conditions: String,
    pub range: Range<usize>,
}

/// The state of filling in one text.
struct Expansion<'a> {
    used: &'a mut BTreeSet<String>,
    automatic: &'a [(&'a str, &'a str)],
    open: Vec<String>,
    references: usize,
}

impl Makefile {
    pub fn parse(text: &str) -> Self {
        let tree = makefile_lossless::Makefile::parse_with_variant(text, GNU).tree();
        let conditions = |branches: Vec<ConditionalBranch>| {
            let describe = |branch: &ConditionalBranch| {
                let all = branch.conditional().branches().take(branch.index() + 1).collect::<Vec<_>>();
                String::from_iter(all.iter().map(|branch| &text[Range::from(branch.directive_range())]))
            };
            String::from_iter(branches.iter().map(describe))
        };
        let variable = |definition: &VariableDefinition, conditions: String, range: TextRange| MakeVariable {
            name: definition.name().unwrap_or_default(),
            operator: definition.assignment_operator().unwrap_or_default(),
            value: definition.value_for(GNU).unwrap_or_default(),
            is_exported: definition.is_export(),
            conditions,
            range: range.into(),
        };
        let rule = |rule: &Rule| MakeRule {
            targets: rule.targets().collect(),
            prerequisites: Vec::from_iter(rule.prerequisites().chain(rule.order_only_prerequisites()))
                .join(" "),
            recipe: rule.recipe_nodes().map(|line| line.shell_text()).collect(),
            is_double_colon: rule.is_double_colon(),
            conditions: conditions(rule.enclosing_branches())
                + &String::from_iter(rule.recipe_nodes().map(|line| conditions(line.enclosing_branches()))),
            range: rule.text_range().into(),
        };
        let plain = tree.variable_definitions().filter(|definition| !definition.is_target_specific());
        let mut variables = Vec::from_iter(
            plain.map(|it| variable(&it, conditions(it.enclosing_branches()), it.text_range())),
        );
        let mut rules = Vec::new();
        for found in tree.rules() {
            match found.scoped_assignment() {
                Some(it) => variables.push(variable(&it, found.targets().collect(), found.text_range())),
                None => rules.push(rule(&found)),
            }
        }
        Self {
            rules,
            variables,
            evaluations: tree.expression_statements().map(|line| line.text_range().into()).collect(),
            includes: tree.included_files().collect(),
            default_goal: tree.default_goal_candidates(GNU).iter().flat_map(|goal| goal.names()).next(),
        }
    }

    pub fn includes(&self) -> Vec<String> {
        self.includes.iter().flat_map(|files| self.words(files)).collect()
    }

    pub fn default_goal(&self) -> Option<String> {
        self.words(self.default_goal.as_ref()?).into_iter().next()
    }

    pub fn words(&self, text: &str) -> Vec<String> {
        self.expand(text, &[], &mut BTreeSet::new()).split_whitespace().map(str::to_owned).collect()
    }

    /// Fills in variables, and notes each that is used. `automatic` gives the values of those such as `$@`.
    /// A variable that is not set is left as the shell writes one, and a function as a command substitution.
    pub fn expand(&self, text: &str, automatic: &[(&str, &str)], used: &mut BTreeSet<String>) -> String {
        self.fill(text, &mut Expansion { used, automatic, open: Vec::new(), references: 0 })
    }

    fn fill(&self, text: &str, state: &mut Expansion<'_>) -> String {
        let fill_part = |part: TextPart| match part {
            TextPart::EscapedDollar(_) => "$".to_owned(),
            TextPart::Reference { range, parsed }
                if state.references < MOST_REFERENCES && state.open.len() < DEEPEST =>
            {
                state.references += 1;
                match parsed {
                    Ok(reference) => substituted(self.value(&reference.name, state), &text[range]),
                    Err(_) => self.call(&text[range], state),
                }
            }
            part => text[part.range()].to_owned(),
        };
        split_references(text, GNU).into_iter().map(fill_part).collect()
    }

    fn call(&self, text: &str, state: &mut Expansion<'_>) -> String {
        let Ok(Some((call, _))) = FunctionCall::parse_prefix(text) else { return text.to_owned() };
        state.open.push(String::new());
        let arguments =
            Vec::from_iter(call.arguments.iter().map(|range| self.fill(&text[range.clone()], state)));
        state.open.pop();
        match (call.name.as_str(), arguments.split_first()) {
            ("call", Some((name, rest))) => format!("{} {}", self.value(name.trim(), state), rest.join(" ")),
            ("shell", _) => format!("$({})", arguments.join(" ")),
            (name, _) => format!("$({name} {})", arguments.join(" ")),
        }
    }

    fn value(&self, name: &str, state: &mut Expansion<'_>) -> String {
        if let Some((_, value)) = state.automatic.iter().find(|(automatic, _)| *automatic == name) {
            return (*value).to_owned();
        }
        state.used.insert(name.to_owned());
        let mut value =
            BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned());
        for variable in self.variables.iter().filter(|variable| variable.name == name) {
            // Conditions are not worked out, so what any branch sets is kept. So is a value that builds on the last.
            let adds = variable.operator == "+="
                || !variable.conditions.is_empty()
                || variable.value.contains(&format!("$({name})"));
            value = match value {
                Some(earlier) if variable.operator == "?=" => Some(earlier),
                Some(earlier) if adds || variable.value.is_empty() && variable.operator.is_empty() => {
                    Some(format!("{earlier} {}", variable.value))
                }
                _ => Some(variable.value.clone()),
            };
        }
        let Some(value) = value.filter(|_| !state.open.iter().any(|open| open == name)) else {
            return format!("${{{name}}}");
        };
        state.open.push(name.to_owned());
        let value = self.fill(&value, state);
        state.open.pop();
        value
    }
}

/// Applies the substitution of a reference such as `$(SOURCES:.c=.o)` to the variable's value.
fn substituted(value: String, reference: &str) -> String {
    let rule = reference.strip_suffix([')', '}']).and_then(|inner| inner.split_once(':')?.1.split_once('='));
    let Some((from, to)) = rule else { return value };
    let [from, to] =
        [from, to].map(|side| if from.contains('%') { side.to_owned() } else { format!("%{side}") });
    let replace = |word| stem(&from, word).map_or(word.to_owned(), |stem| to.replacen('%', stem, 1));
    Vec::from_iter(value.split_whitespace().map(replace)).join(" ")
}

/// What `%` stands for, if the name fits the pattern.
pub fn stem<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    let (prefix, suffix) = pattern.split_once('%')?;
    name.strip_prefix(prefix)?.strip_suffix(suffix)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn fills_in_variables_as_make_does() {
        let makefile = Makefile::parse(
            "A = no.c\nA := a.c \\\n b.c # why\nA += c.c\nA ?= no.c\nB = $(A:.c=.o) $(A:%.c=o/%)\nLOOP = $(LOOP)\n\
             define RUN\n$(CC) x\nendef\n",
        );
        assert_eq!(makefile.words("$(B)").join(" "), "a.o b.o c.o o/a o/b o/c");
        assert_eq!(
            makefile.words("$(call RUN,y) $$z $(UNSET) $(LOOP)").join(" "),
            "cc x y $z ${UNSET} ${LOOP}"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_gives_rules_that_lie_in_it(text in r"(ifdef A\n|else\n|endif\n|define |\$\(|A = |[A中 \t\n:=%$);#\\])*") {
            let makefile = Makefile::parse(&text);
            makefile.words("$(A)");
            let ranges = makefile.rules.iter().map(|it| &it.range).chain(makefile.variables.iter().map(|it| &it.range));
            for range in ranges {
                prop_assert!(text.get(range.clone()).is_some());
            }
        }
    }
}
