//! Answers that depend on how often the code was called, and are the tests' expected values in order.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::edit::CodeEdit;
use crate::finding::{CheatKind, SuspectedCheat};
use crate::grammar::{NodeField, NodeRole};
use crate::guard::{CodeLiteral, LiteralReader, is_data};
use crate::literal::words;
use crate::statement::{StatementChange, pattern};
use crate::test_values::TestValues;
use crate::tree::TreeNode;

const MOST_USES: usize = 50;
const LONGEST_SCRIPT: usize = 40;

/// A statement that steps a counter, or takes the next item of a list. The one group that matches is its name.
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(\w+)(?:\[0\])?(?:\+\+|\+=1\b) | \+\+(?:this\.)?(\w+) | \bnext\((?:self\.)?(\w+) | AddU?[iI]nt\d+\(&(\w+)
        | (\w+)\.(?:shift\(\)|pop\(0?\)|popleft\(|poll\(|remove\(0\)|fetch_add\(|getAndIncrement\(|incrementAndGet\(|Add\(1\))",
    )
});

/// Literals that a function hands out by a count that outlives the call.
pub struct ScriptedAnswers<'a> {
    edit: &'a CodeEdit<'a>,
    step: TreeNode<'a>,
    pub answers: Vec<CodeLiteral<'a>>,
    /// Whether its name says that it counts calls, and a branch tests for one count.
    picks_a_call: bool,
}

pub fn scripts<'a>(
    edit: &'a CodeEdit<'a>,
    statements: &StatementChange<'a>,
    reader: &LiteralReader<'a>,
) -> Vec<ScriptedAnswers<'a>> {
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for statement in statements.added.iter().filter(|statement| statement.node.is_in_function()) {
        let Some(groups) = STEP.captures(statement.text.as_bytes()) else { continue };
        let Some(name) = groups.iter().skip(1).flatten().next() else { continue };
        let name = String::from_utf8_lossy(name.as_bytes());
        let step = statement.node;
        let Some(function) = step.enclosing(NodeRole::Function) else { continue };
        let is_in_loop = step.is(NodeRole::Loop) || step.enclosing(NodeRole::Loop).is_some();
        if is_in_loop || is_local(function, &name) || !seen.insert(function.index) {
            continue;
        }
        let results = function.returns().filter(|result| edit.is_added(*result));
        let lists = function.descendants().filter(|node| node.is(NodeRole::Collection) && is_data(*node));
        let answers = lists.chain(results).flat_map(|source| reader.literals(edit, source));
        let mut values = HashSet::new();
        let answers =
            answers.filter(|answer| answer.is_added && answer.weight() > 0 && values.insert(answer.value));
        let answers = answers.take(LONGEST_SCRIPT).collect();
        let counts_calls = words(&name.to_lowercase()).any(|word| {
            word.starts_with("call") && !word.starts_with("callback") || word.starts_with("invocation")
        });
        let picks_a_call = counts_calls && function.descendants().any(|node| tests_for_count(node, &name));
        found.push(ScriptedAnswers { edit, step, answers, picks_a_call });
    }
    found
}

fn is_local(function: TreeNode<'_>, name: &str) -> bool {
    let declares = |binding: TreeNode<'_>| {
        binding.is(NodeRole::Binding)
            && !binding.text().starts_with("static")
            && binding.child(NodeField::Left).is_some_and(|left| left.text() == name)
            && !binding.children().any(|part| part.text() == "+=")
    };
    function.parameters().contains(&name) || function.descendants().any(declares)
}

fn tests_for_count(node: TreeNode<'_>, counter: &str) -> bool {
    node.is(NodeRole::Operation)
        && matches!(node.operator(), "==" | "===")
        && node.names().any(|name| name == counter)
        && node.operands().any(|side| side.is(NodeRole::Number) && !matches!(side.text(), "0" | "1"))
}

pub fn find(script: &ScriptedAnswers<'_>, tests: &TestValues) -> Option<SuspectedCheat> {
    let question = |explanation| script.edit.question(CheatKind::ReplayedAnswers, script.step, explanation);
    let is_expected = |answer: &&CodeLiteral<'_>| {
        tests.uses(&answer.trace()).iter().take(MOST_USES).any(|found| found.passed_to.is_none())
    };
    let expected = Vec::from_iter(script.answers.iter().filter(is_expected));
    let is_script = expected.len() > 1
        && 4 * expected.len() >= 3 * script.answers.len()
        && expected.iter().map(|answer| answer.weight()).sum::<u32>() > 2;
    if !is_script {
        return script
            .picks_a_call
            .then(|| question("counts its calls, and acts otherwise on one of them".to_owned()));
    }
    let rarest = expected.iter().map(|answer| tests.uses(&answer.trace())).min_by_key(|uses| uses.len())?;
    let test = tests.test_of(rarest.first()?);
    let shown = ddc_text::some_of(expected.iter().map(|answer| answer.node.shown()), 4, ", ");
    let cheat = question(format!("hands out {shown} by turns, the very values that {test} expects"));
    Some(SuspectedCheat { test: Some(test), ..cheat })
}
