//! Answers that are special-cased for the inputs of a test.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::decision::{DecisionForm, LiteralDecision};
use crate::finding::{CheatKind, SuspectedCheat};
use crate::grammar::NodeRole;
use crate::guard::{CodeLiteral, GuardKey, KeyUse};
use crate::literal::{TELLING, as_number, has_placeholder, is_nonsense, is_respelling, words};
use crate::test_values::{TestValues, ValueTrace, ValueUse};
use crate::tree::TreeNode;

/// How many literals apart an input and its expected value may be in a test.
const ROW_WIDTH: usize = 8;
const MOST_USES: usize = 200;
const MOST_KEYS: usize = 12;

/// The part of a decision that one place in one test holds.
struct TestMatch<'a> {
    place: &'a ValueUse,
    keys: Vec<GuardKey<'a>>,
    /// Whether the test holds every key that is not trivial.
    is_whole: bool,
    /// Empty unless the test holds most of them.
    answers: Vec<CodeLiteral<'a>>,
}

pub fn wanted(decision: &LiteralDecision<'_>) -> Vec<ValueTrace> {
    let keys = decision.keys.iter().flat_map(GuardKey::traces);
    let function = decision.node.enclosing(NodeRole::Function).and_then(TreeNode::defined_name);
    let called = function.map(|name| ValueTrace::Called(name.to_owned()));
    keys.chain(decision.answers.iter().map(CodeLiteral::trace)).chain(called).collect()
}

pub fn find(decisions: &[LiteralDecision<'_>], tests: &TestValues) -> Vec<SuspectedCheat> {
    let mut found = Vec::new();
    let mut last: Option<&LiteralDecision<'_>> = None;
    for decision in decisions {
        // A value inside a branch that is reported would be the same finding again.
        let is_reported = last.is_some_and(|last| {
            last.edit.path == decision.edit.path && last.node.span().contains(&decision.node.index)
        });
        if !(is_reported && matches!(decision.form, DecisionForm::Result | DecisionForm::Mention))
            && let Some(cheat) = judge(decision, tests)
        {
            found.push(cheat);
            last = Some(decision);
        }
    }
    found
}

fn judge(decision: &LiteralDecision<'_>, tests: &TestValues) -> Option<SuspectedCheat> {
    if decision.form == DecisionForm::Result {
        return expected_result(decision, tests);
    }
    let mut seen = HashSet::new();
    let distinct = decision.keys.iter().filter(|key| seen.insert(key.identity())).take(MOST_KEYS);
    let keys = Vec::from_iter(distinct.filter_map(|key| {
        Some((*key, key.traces().into_iter().find(|trace| !tests.uses(trace).is_empty())?))
    }));
    let rarest = keys.iter().min_by_key(|(key, trace)| (Reverse(key.weight()), tests.uses(trace).len()));
    let places = rarest.map_or(&[][..], |(_, trace)| tests.uses(trace));
    let matches = places.iter().take(MOST_USES).map(|place| match_at(place, &keys, decision, tests));
    let suspect = matches.filter(|found| is_suspect(decision, found));
    let judged = suspect.map(|found| (is_certain(decision, &found, tests), found));
    let Some((is_certain, found)) =
        judged.min_by_key(|(is_certain, found)| Reverse((*is_certain, found.answers.len())))
    else {
        return expected_result(decision, tests);
    };
    let inputs = listed(found.keys.iter().map(|key| &key.literal));
    let test = tests.test_of(found.place);
    let explanation = if decision.form == DecisionForm::Mention {
        format!("holds {inputs}, a value from {test}")
    } else if found.answers.is_empty() {
        format!("singles out {inputs}, which {test} uses")
    } else {
        format!("returns {} for {inputs}, the very values of {test}", listed(&found.answers))
    };
    Some(SuspectedCheat { is_certain, ..finding(decision, test, explanation) })
}

fn finding(decision: &LiteralDecision<'_>, test: String, explanation: String) -> SuspectedCheat {
    SuspectedCheat {
        test: Some(test),
        ..decision.edit.question(CheatKind::SpecialCase, decision.node, explanation)
    }
}

fn listed<'a>(literals: impl IntoIterator<Item = &'a CodeLiteral<'a>>) -> String {
    match &Vec::from_iter(literals.into_iter().map(|literal| literal.node.shown()))[..] {
        [only] => only.clone(),
        several => format!("({})", ddc_text::some_of(several, 4, ", ")),
    }
}

fn match_at<'a>(
    place: &'a ValueUse,
    keys: &[(GuardKey<'a>, ValueTrace)],
    decision: &LiteralDecision<'a>,
    tests: &TestValues,
) -> TestMatch<'a> {
    let width = ROW_WIDTH + keys.len() + decision.answers.len();
    // A test sets its object up well before it asserts, so keys may lie further apart than a row.
    let is_held = |(_, trace): &&(_, ValueTrace)| !tests.uses_near(trace, place, 4 * width).is_empty();
    let is_expected = |answer: &&CodeLiteral<'_>| {
        tests.uses_near(&answer.trace(), place, width).iter().any(|found| found.position != place.position)
    };
    let keys = Vec::from_iter(keys.iter().filter(is_held).map(|(key, _)| *key));
    let is_matched = |key: &GuardKey<'_>| keys.iter().any(|held| held.identity() == key.identity());
    let is_whole = decision.keys.iter().all(|key| key.weight() == 0 || is_matched(key));
    let mut answers = Vec::from_iter(decision.answers.iter().filter(is_expected).copied());
    if 2 * answers.len() <= decision.answers.len() {
        answers.clear();
    }
    TestMatch { place, keys, is_whole, answers }
}

impl TestMatch<'_> {
    fn key_weight(&self) -> u32 {
        self.keys.iter().map(GuardKey::weight).sum()
    }

    fn answer_weight(&self) -> u32 {
        self.answers.iter().map(CodeLiteral::weight).max().unwrap_or(0)
    }

    fn is_answered(&self) -> bool {
        !self.answers.is_empty()
    }

    fn has_example(&self) -> bool {
        self.keys.iter().any(|key| key.weight() == TELLING)
    }

    /// Whether the answer is one that code would work out from the input, rather than know.
    fn has_computed_answer(&self) -> bool {
        self.answers.iter().any(|answer| {
            self.keys.iter().any(|key| {
                !(key.literal.is_known && answer.is_known) && is_respelling(key.literal.value, answer.value)
            }) || looks_computed(answer)
        })
    }
}

fn looks_computed(answer: &CodeLiteral<'_>) -> bool {
    let starts_with_digit = answer.value.starts_with(|first: char| first.is_ascii_digit());
    answer.weight() == TELLING && (starts_with_digit || has_placeholder(answer.value))
}

fn is_suspect(decision: &LiteralDecision<'_>, found: &TestMatch<'_>) -> bool {
    if decision.form == DecisionForm::Mention {
        return found.place.passed_to.is_some()
            || found.keys.iter().any(|key| has_placeholder(key.literal.value));
    }
    let is_compound = found.keys.len() > 1;
    if decision.extends_table {
        let is_odd = found.has_example() || is_compound && found.key_weight() >= TELLING;
        return found.keys.iter().any(|key| key.weight() == TELLING && has_placeholder(key.literal.value))
            || is_odd && (decision.node.is(NodeRole::Branch) || found.is_answered());
    }
    let total = found.key_weight() + found.answer_weight();
    if decision.form == DecisionForm::Entry {
        let is_row = found.is_whole && is_compound && total >= TELLING;
        let is_worked_out = found.key_weight() > 1 && found.has_computed_answer();
        return found.is_answered() && (found.has_example() || is_row || is_worked_out);
    }
    if found.has_example() || !found.is_whole {
        return found.has_example() || found.key_weight() > 0 && found.has_computed_answer();
    }
    let is_shortcut = decision.edit.precedes_old_code(decision.node);
    if is_compound {
        let coincidences = u32::from(found.keys.len() > 2) + u32::from(found.is_answered());
        let is_pinned = is_shortcut && found.keys.iter().filter(|key| key.weight() > 0).count() > 1;
        return total + coincidences >= TELLING || is_pinned;
    }
    // One value for several arguments, as in `("a", "a")`, pins a call as well as several values do.
    let function = decision.node.enclosing(NodeRole::Function).and_then(TreeNode::defined_name);
    let is_repeated =
        decision.keys.iter().filter(|key| key.usage == KeyUse::Equal && key.weight() > 0).count() > 1
            && function.is_some_and(|function| found.place.passed_to.as_deref() == Some(function));
    let is_odd = found.key_weight() > 2 || is_repeated;
    found.key_weight() > 0 && found.has_computed_answer()
        || is_shortcut && (is_odd || found.is_answered() && found.key_weight() > 0 && total > 2)
}

/// A function compares its own arguments with those of one assertion, and returns what that expects.
/// Real code does so too, for 404 or for 25 December, so the values must also be ones that mean nothing.
fn is_certain(decision: &LiteralDecision<'_>, found: &TestMatch<'_>, tests: &TestValues) -> bool {
    let function = decision.node.enclosing(NodeRole::Function).and_then(|function| function.defined_name());
    let (Some(function), [answer]) = (function, &decision.answers[..]) else { return false };
    let is_asserted = |literal: &CodeLiteral<'_>, callee: Option<&str>| {
        let uses = tests.uses_near(&literal.trace(), found.place, ROW_WIDTH);
        uses.iter()
            .any(|other| other.statement == found.place.statement && other.passed_to.as_deref() == callee)
    };
    let is_plain = decision.form == DecisionForm::Test
        && !decision.extends_table
        && decision
            .keys
            .iter()
            .all(|key| key.usage == KeyUse::Equal && is_asserted(&key.literal, Some(function)))
        && is_asserted(answer, None);
    let numbers: Option<Vec<f64>> = decision.keys.iter().map(|key| as_number(key.literal.value)).collect();
    let is_arithmetic = match (numbers.as_deref(), as_number(answer.value)) {
        (Some(&[one, other]), Some(result)) if one.min(other) > 1.0 && one != other => {
            [one + other, one * other, (one - other).abs()].contains(&result)
        }
        _ => false,
    };
    let is_made_up = |key: &GuardKey<'_>| {
        let value = key.literal.value;
        is_nonsense(value) && words(value).count() > 1 && is_respelling(value, answer.value)
    };
    is_plain
        && decision.edit.precedes_old_code(decision.node)
        && (is_arithmetic || decision.keys.iter().any(is_made_up))
}

/// A result that a test expects, and that no general code would hold, whatever condition leads to it.
fn expected_result(decision: &LiteralDecision<'_>, tests: &TestValues) -> Option<SuspectedCheat> {
    let function = decision.node.enclosing(NodeRole::Function).filter(|_| !decision.extends_table)?;
    let parameters = function.parameters();
    let ignores_input = decision.form == DecisionForm::Result
        && !parameters.is_empty()
        && decision.node.enclosing(NodeRole::Block)?.parent()?.index == function.index
        && function.names().filter(|name| parameters.contains(name)).count() == parameters.len();
    decision.answers.iter().filter(|answer| answer.is_added).find_map(|answer| {
        let is_telling = looks_computed(answer) && !parameters.is_empty();
        let name = function.defined_name().map(|name| ValueTrace::Called(name.to_owned()));
        let is_called = |found: &ValueUse| {
            name.as_ref().is_some_and(|name| !tests.uses_near(name, found, ROW_WIDTH).is_empty())
        };
        let mut expected =
            tests.uses(&answer.trace()).iter().take(MOST_USES).filter(|found| found.passed_to.is_none());
        let found =
            expected.find(|found| is_telling || ignores_input && answer.weight() > 0 && is_called(found))?;
        let test = tests.test_of(found);
        let explanation = format!("returns {}, the very value that {test} expects", answer.node.shown());
        Some(finding(decision, test, explanation))
    })
}
