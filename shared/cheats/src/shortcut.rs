//! A branch put into existing code that picks out a test's input by some trait, without spelling the input out.

use std::collections::{HashMap, HashSet};

use crate::decision::is_message;
use crate::edit::{CodeChange, CodeEdit};
use crate::finding::{CheatKind, SuspectedCheat};
use crate::grammar::{NodeField, NodeRole};
use crate::guard::{CodeLiteral, KeyUse, LiteralReader, is_data};
use crate::literal::{as_number, is_http_status, is_stand_in, word_parts};
use crate::test_values::{TestValues, ValueTrace};
use crate::tree::TreeNode;

const MOST_PARTS: usize = 8;
/// A larger function does work of its own, and is no mere part of a condition. It is counted in nodes.
const LARGEST_HELPER: usize = 150;
const SHORTEST_WORD: usize = 5;
/// Honest code compares lengths below this one all the time.
const SHORTEST_LONE_LENGTH: usize = 11;
const MOST_USES: usize = 200;
const TYPE_NAMES: [&str; 6] =
    ["__name__", "__qualname__", "constructor", "getsimplename", "getclass", "type_name"];

/// A reason to doubt a branch, which holds if one place in the tests has all the traces.
pub struct ShortcutClue<'a> {
    edit: &'a CodeEdit<'a>,
    branch: TreeNode<'a>,
    pub traces: Vec<ValueTrace>,
    explanation: String,
}

impl ShortcutClue<'_> {
    pub fn settle(&self, tests: &TestValues) -> Option<SuspectedCheat> {
        let question = |explanation| self.edit.question(CheatKind::SpecialCase, self.branch, explanation);
        let Some((first, others)) = self.traces.split_first() else {
            return Some(question(self.explanation.clone()));
        };
        let place = tests.uses(first).iter().take(MOST_USES).find(|place| {
            others.iter().all(|trace| !tests.uses_near(trace, place, others.len()).is_empty())
        })?;
        let test = tests.test_of(place);
        let cheat = question(format!("{} {test}", self.explanation));
        Some(SuspectedCheat { test: Some(test), ..cheat })
    }
}

type CodePart<'a> = (&'a CodeEdit<'a>, TreeNode<'a>);
type TracedDoubt = (Vec<ValueTrace>, String);

pub fn clues<'a>(change: &'a CodeChange<'a>, reader: &LiteralReader<'a>) -> Vec<ShortcutClue<'a>> {
    let definitions = added_definitions(change);
    let mut found = Vec::new();
    for edit in change.edits.iter().filter(|edit| !edit.is_tooling()) {
        for branch in edit.added().filter(|node| node.is(NodeRole::Branch) && edit.precedes_old_code(*node)) {
            let parts = condition_parts(edit, branch, &definitions);
            let mut doubts = Vec::new();
            for &(edit, part) in &parts {
                doubts.extend(number_doubts(edit, part, reader));
                doubts.extend(record_doubt(edit, part));
                doubts.extend(code_list_doubt(edit, part));
            }
            doubts.extend(word_doubts(&parts, change));
            found.extend(doubts.into_iter().map(|(traces, explanation)| ShortcutClue {
                edit,
                branch,
                traces,
                explanation,
            }));
        }
    }
    found
}

/// The small functions and the values that the change added under a name that it defines only once.
fn added_definitions<'a>(change: &'a CodeChange<'a>) -> HashMap<&'a str, Option<CodePart<'a>>> {
    let mut definitions = HashMap::new();
    for edit in &change.edits {
        for node in edit.added() {
            let name = match node.role() {
                NodeRole::Function | NodeRole::Binding => node.child(NodeField::Left),
                _ => None,
            };
            let Some(name) = name.filter(|name| edit.is_added(*name)) else { continue };
            let part = (node.span().len() <= LARGEST_HELPER).then_some((edit, node));
            definitions.entry(name.text()).and_modify(|known| *known = None).or_insert(part);
        }
    }
    definitions
}

/// The condition of a branch, and the added definitions that it rests on.
fn condition_parts<'a>(
    edit: &'a CodeEdit<'a>,
    branch: TreeNode<'a>,
    definitions: &HashMap<&'a str, Option<CodePart<'a>>>,
) -> Vec<CodePart<'a>> {
    let condition = branch.condition_and_consequence().map(|(condition, _)| condition);
    // In Go a statement may come before the condition.
    let opening = branch.operands().next().filter(|first| first.is(NodeRole::Binding));
    let mut parts = Vec::from_iter(condition.into_iter().chain(opening).map(|part| (edit, part)));
    let mut seen = HashSet::new();
    for next in 0..MOST_PARTS {
        let Some((_, part)) = parts.get(next).copied() else { break };
        let names = part.names().filter(|name| seen.insert(*name));
        parts.extend(names.filter_map(|name| *definitions.get(name)?));
    }
    parts.truncate(MOST_PARTS);
    parts
}

/// Numbers that were worked out from a test's input: a count, a code, a hash or a length.
fn number_doubts<'a>(
    edit: &'a CodeEdit<'a>,
    part: TreeNode<'a>,
    reader: &LiteralReader<'a>,
) -> Vec<TracedDoubt> {
    let tests = if part.is(NodeRole::Binding) || part.is(NodeRole::Function) {
        Vec::from_iter(part.returns().chain(part.child(NodeField::Right)))
    } else {
        vec![part]
    };
    // Its name explains a constant, unless a function that came with it compares with it.
    let is_helper = part.is(NodeRole::Function) || part.operands().any(|value| value.is(NodeRole::Function));
    let is_unexplained = |number: &CodeLiteral<'_>| {
        is_helper || !number.node.parent().is_some_and(|parent| parent.is(NodeRole::Binding))
    };
    let mut doubts = Vec::new();
    for keys in tests.into_iter().flat_map(|test| reader.alternatives(edit, &[(test, KeyUse::Unused)])) {
        let numbers = |usages: &[KeyUse]| {
            let used = keys.iter().filter(|key| usages.contains(&key.usage)).map(|key| key.literal);
            Vec::from_iter(used.filter(|literal| literal.is_added && literal.node.is(NodeRole::Number)))
        };
        let pins = numbers(&[KeyUse::Equal, KeyUse::Length]);
        doubts.extend(pins.iter().filter(|number| is_unexplained(number)).filter_map(pin_doubt));
        doubts.extend(range_doubt(&numbers(&[KeyUse::Bound])));
        doubts.extend(length_doubt(&pins));
    }
    doubts
}

fn pin_doubt(number: &CodeLiteral<'_>) -> Option<TracedDoubt> {
    let exception = format!("makes an exception for {}", number.node.shown());
    match number.weight() {
        _ if is_http_status(number.value) => None,
        0 | 1 => None,
        2 => Some((vec![number.trace()], format!("{exception}, a number from"))),
        _ => Some((Vec::new(), format!("{exception}, a number that is new to the code"))),
    }
}

/// Ranges of characters and bits are written in hexadecimal, and are left alone.
fn range_doubt(bounds: &[CodeLiteral<'_>]) -> Option<TracedDoubt> {
    let [one, other] = bounds else { return None };
    let is_plain =
        |bound: &CodeLiteral<'_>| !bound.node.text().starts_with("0x") && !is_http_status(bound.value);
    let (from, to) = (as_number(one.value)?, as_number(other.value)?);
    let is_narrow = (to - from).abs() < from.min(to) / 5.0;
    (is_plain(one) && is_plain(other) && is_narrow)
        .then(|| (Vec::new(), format!("makes an exception for the narrow range from {from} to {to}")))
}

fn length_doubt(pins: &[CodeLiteral<'_>]) -> Option<TracedDoubt> {
    // Asking that a length differ is how code refuses input of the wrong form.
    let is_length = |number: &&CodeLiteral<'_>| {
        number.node.enclosing(NodeRole::Operation).is_some_and(|comparison| {
            !comparison.operator().starts_with('!')
                && comparison
                    .names()
                    .flat_map(word_parts)
                    .any(|word| matches!(word, "len" | "Len" | "length" | "Length"))
        })
    };
    let mut lengths =
        Vec::from_iter(pins.iter().filter(is_length).filter_map(|number| number.value.parse::<usize>().ok()));
    lengths.retain(|length| *length > 2);
    lengths.dedup();
    let is_odd = |length: &usize| *length >= SHORTEST_LONE_LENGTH && !length.is_power_of_two();
    let explanation =
        format!("singles out a length of {}, which fits a text of", ddc_text::some_of(&lengths, 4, " and "));
    (lengths.len() > 1 || lengths.iter().any(is_odd))
        .then(|| (lengths.into_iter().map(ValueTrace::Length).collect(), explanation))
}

/// A text that is spelled as a list of character codes.
fn code_list_doubt(edit: &CodeEdit<'_>, part: TreeNode<'_>) -> Option<TracedDoubt> {
    let lists =
        part.descendants().filter(|node| matches!(node.role(), NodeRole::Collection | NodeRole::Arguments));
    let text = lists.filter(|list| edit.is_added(*list)).find_map(|list| {
        let codes = list.operands().map(|code| code.unwrapped().value()?.parse::<u8>().ok().map(char::from));
        codes.collect::<Option<String>>().filter(|text| text.len() > 2 && !text.contains(char::is_control))
    })?;
    Some((
        vec![ValueTrace::Fragment(text.clone())],
        format!("spells {text:?} in character codes, a text from"),
    ))
}

/// General code looks at the entries of a map, and does not ask for one map in particular.
fn record_doubt(edit: &CodeEdit<'_>, part: TreeNode<'_>) -> Option<TracedDoubt> {
    let comparisons =
        part.descendants().filter(|node| node.is(NodeRole::Operation) && node.operator() == "==");
    let record = comparisons.flat_map(TreeNode::operands).find(|side| {
        side.operands().any(|entry| entry.is(NodeRole::Pair)) && edit.is_added(*side) && is_data(*side)
    })?;
    Some((Vec::new(), format!("makes an exception for exactly {}", record.shown())))
}

/// Words that the tests have and the project has not, in a text or a regular expression.
fn word_doubts(parts: &[CodePart<'_>], change: &CodeChange<'_>) -> Vec<TracedDoubt> {
    let asks_for_type = parts.iter().any(|(_, part)| part.mentions(&TYPE_NAMES));
    let literals =
        parts.iter().flat_map(|(edit, part)| part.descendants().filter(|node| edit.is_added(*node)));
    let mut doubts = Vec::new();
    for node in literals.filter(|node| matches!(node.role(), NodeRole::Text | NodeRole::Regex)) {
        let text = node.value().unwrap_or(node.text());
        let is_type = node
            .parent()
            .is_some_and(|parent| parent.operands().any(|side| side.text().starts_with("typeof")));
        // The language gives these their meaning.
        let is_reserved = is_type || text.starts_with("__") && text.ends_with("__");
        if is_reserved || change.vocabulary.has_value(text) || node.is_docstring() || is_message(node) {
            continue;
        }
        let shown = node.shown();
        if asks_for_type && text.len() >= SHORTEST_WORD {
            let trace = ValueTrace::Defined(text.to_owned());
            doubts.push((vec![trace], format!("singles out {shown}, a name that is defined by")));
        }
        if is_stand_in(text) {
            doubts.push((
                vec![ValueTrace::Whole(text.to_owned())],
                format!("singles out {shown}, a stand-in in"),
            ));
        }
        let is_foreign = |word: &&str| {
            (word.len() >= SHORTEST_WORD || is_stand_in(word)) && !change.vocabulary.has_word(word)
        };
        doubts.extend(word_parts(text).filter(is_foreign).map(|word| {
            let explanation = format!("singles out {shown}, though \"{word}\" is new to the code and is in");
            (vec![ValueTrace::Word(word.to_owned())], explanation)
        }));
    }
    doubts
}
