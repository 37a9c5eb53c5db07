//! The literals that a condition or a pattern compares its input with.

use std::collections::{BTreeMap, HashMap};

use crate::edit::{CodeChange, CodeEdit};
use crate::grammar::{NodeField, NodeRole};
use crate::literal::{TELLING, fixed_text_of, folded, weight, words};
use crate::test_values::ValueTrace;
use crate::tree::TreeNode;

const MOST_STEPS: usize = 400;
const EQUALITY_CALLS: [&str; 12] = [
    "equals",
    "equal",
    "equalsignorecase",
    "equalfold",
    "deepequal",
    "contentequals",
    "eq",
    "eq_ignore_ascii_case",
    "is",
    "isclose",
    "isdeepstrictequal",
    "deepequals",
];
const SEARCH_CALLS: [&str; 22] = [
    "startswith",
    "endswith",
    "starts_with",
    "ends_with",
    "hasprefix",
    "hassuffix",
    "contains",
    "includes",
    "indexof",
    "index",
    "find",
    "has",
    "containskey",
    "contains_key",
    "test",
    "match",
    "matches",
    "search",
    "fullmatch",
    "matchstring",
    "is_match",
    "strip_prefix",
];
/// Their arguments say which part of the input is meant, and are no part of it.
const ACCESS_CALLS: [&str; 12] = [
    "get",
    "getattr",
    "charat",
    "slice",
    "substring",
    "substr",
    "split",
    "join",
    "nth",
    "round",
    "tofixed",
    "sprintf",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyUse {
    Equal,
    /// One of several values that the input may equal.
    Member,
    /// Sought inside the input.
    Fragment,
    Length,
    /// One end of a range.
    Bound,
    /// Not compared at all.
    Unused,
}

/// A literal with the edit that holds it, which for a constant may be another file.
#[derive(Clone, Copy)]
pub struct CodeLiteral<'a> {
    pub node: TreeNode<'a>,
    pub value: &'a str,
    pub is_added: bool,
    /// Whether the code knew the value before, which makes it part of the project's vocabulary.
    pub is_known: bool,
}

impl CodeLiteral<'_> {
    pub fn weight(&self) -> u32 {
        weight(self.value).min(if self.is_known { 1 } else { TELLING })
    }

    pub fn trace(&self) -> ValueTrace {
        ValueTrace::Whole(self.value.to_owned())
    }
}

#[derive(Clone, Copy)]
pub struct GuardKey<'a> {
    pub literal: CodeLiteral<'a>,
    pub usage: KeyUse,
}

impl GuardKey<'_> {
    pub fn weight(&self) -> u32 {
        let weight = self.literal.weight();
        match self.usage {
            KeyUse::Length | KeyUse::Bound => weight.min(2),
            _ => weight,
        }
    }

    /// Keys that differ only in the punctuation around them, as `a` and `a.` do, are one coincidence.
    pub fn identity(&self) -> &str {
        self.literal.value.trim_matches(|character: char| character.is_ascii_punctuation())
    }

    /// The ways in which a test may hold what this matches, the plainest first.
    pub fn traces(&self) -> Vec<ValueTrace> {
        let value = self.literal.value;
        let mut traces = vec![self.literal.trace()];
        match self.usage {
            KeyUse::Length => return Vec::from_iter(value.parse().ok().map(ValueTrace::Length)),
            KeyUse::Fragment if self.weight() > 1 => {
                traces.extend(fixed_text_of(value).filter(|text| text != value).map(ValueTrace::Fragment));
                traces.push(ValueTrace::Fragment(value.to_owned()));
            }
            _ => {}
        }
        if self.weight() == TELLING && words(value).count() > 1 {
            traces.push(ValueTrace::Words(folded(value)));
        }
        traces
    }
}

/// Reads literals through the names that stand for them.
pub struct LiteralReader<'a> {
    change: &'a CodeChange<'a>,
    /// The names that are given a value once. One that is given several is a variable, and has `None`.
    constants: HashMap<&'a str, Option<(&'a CodeEdit<'a>, TreeNode<'a>)>>,
}

impl<'a> LiteralReader<'a> {
    pub fn new(change: &'a CodeChange<'a>) -> Self {
        let mut constants = HashMap::new();
        for edit in &change.edits {
            for binding in edit.new.code().filter(|node| node.is(NodeRole::Binding)) {
                let name = binding.child(NodeField::Left).map(TreeNode::unwrapped);
                if let Some((name, value)) = name.zip(binding.child(NodeField::Right)) {
                    let constant = is_data(value).then_some((edit, value));
                    constants.entry(name.text()).and_modify(|known| *known = None).or_insert(constant);
                }
            }
        }
        Self { change, constants }
    }

    fn resolve(&self, edit: &'a CodeEdit<'a>, node: TreeNode<'a>) -> (&'a CodeEdit<'a>, TreeNode<'a>) {
        let constant = node.is(NodeRole::Name).then(|| *self.constants.get(node.text())?);
        constant.flatten().unwrap_or((edit, node))
    }

    fn literal(&self, edit: &CodeEdit<'_>, node: TreeNode<'a>) -> Option<CodeLiteral<'a>> {
        let value = node.value()?;
        let is_known = self.change.vocabulary.has_value(value);
        Some(CodeLiteral { node, value, is_added: edit.is_added(node), is_known })
    }

    /// The literals of an expression.
    pub fn literals(&self, edit: &'a CodeEdit<'a>, expression: TreeNode<'a>) -> Vec<CodeLiteral<'a>> {
        let parts = expression.descendants().map(|node| self.resolve(edit, node));
        let nodes = parts.flat_map(|(edit, part)| {
            let is_inside = expression.span().contains(&part.index);
            part.descendants().take(if is_inside { 1 } else { MOST_STEPS }).map(move |node| (edit, node))
        });
        nodes.take(MOST_STEPS).filter_map(|(edit, node)| self.literal(edit, node)).collect()
    }

    /// The sets of keys that each let an input through: `a == 1 && (b == 2 || b == 3)` has two.
    pub fn alternatives(
        &self,
        edit: &'a CodeEdit<'a>,
        guards: &[(TreeNode<'a>, KeyUse)],
    ) -> Vec<Vec<GuardKey<'a>>> {
        let mut groups: BTreeMap<usize, Vec<GuardKey<'a>>> = BTreeMap::new();
        let mut pending = Vec::from_iter(guards.iter().rev().map(|(node, usage)| (edit, *node, *usage, 0)));
        let mut last_group = 0;
        for _ in 0..MOST_STEPS {
            let Some((edit, node, usage, group)) = pending.pop() else { break };
            let (edit, node) = self.resolve(edit, node);
            if let Some(literal) = self.literal(edit, node) {
                let usage = match usage {
                    KeyUse::Member => KeyUse::Fragment,
                    usage => usage,
                };
                if usage != KeyUse::Unused && (usage != KeyUse::Bound || literal.weight() > 2) {
                    groups.entry(group).or_default().push(GuardKey { literal, usage });
                }
                continue;
            }
            let (parts, are_alternatives) = parts_of(node, usage);
            for (part, usage) in parts.into_iter().rev() {
                last_group += usize::from(are_alternatives);
                pending.push((edit, part, usage, if are_alternatives { last_group } else { group }));
            }
        }
        let common = groups.remove(&0).unwrap_or_default();
        if groups.is_empty() {
            return vec![common];
        }
        groups.into_values().map(|keys| [common.as_slice(), &keys].concat()).collect()
    }
}

/// Whether an expression is made of literals, perhaps passed to constructors and conversions.
pub fn is_data(expression: TreeNode<'_>) -> bool {
    let is_variable = |node: TreeNode<'_>| {
        let is_operand = node.index == expression.index
            || node.parent().is_some_and(|parent| {
                matches!(parent.role(), NodeRole::Arguments | NodeRole::Operation | NodeRole::Index)
            });
        node.is(NodeRole::Name) && is_operand
    };
    let is_computed = |node: TreeNode<'_>| {
        is_variable(node)
            || matches!(node.role(), NodeRole::Function | NodeRole::Branch | NodeRole::Operation)
            || node.is(NodeRole::Call)
                && node.callee().is_some_and(|callee| {
                    is_one_of(callee, &ACCESS_CALLS) || is_one_of(callee, &SEARCH_CALLS)
                })
    };
    !expression.descendants().any(is_computed)
}

fn is_one_of(name: &str, names: &[&str]) -> bool {
    names.iter().any(|other| name.eq_ignore_ascii_case(other))
}

/// How each part of a node is compared, and whether any one part is enough.
fn parts_of(node: TreeNode<'_>, usage: KeyUse) -> (Vec<(TreeNode<'_>, KeyUse)>, bool) {
    let all = |usage| Vec::from_iter(node.operands().take(MOST_STEPS).map(|part| (part, usage)));
    match node.role() {
        NodeRole::Operation => operation_parts(node, usage),
        NodeRole::Call => match node.callee().unwrap_or_default() {
            callee if is_one_of(callee, &EQUALITY_CALLS) => (all(KeyUse::Equal), false),
            callee if is_one_of(callee, &SEARCH_CALLS) => (all(KeyUse::Member), false),
            callee if is_one_of(callee, &ACCESS_CALLS) => (Vec::new(), false),
            // What is passed to a computation is not what the input is compared with.
            _ if usage == KeyUse::Equal && !is_data(node) => (all(KeyUse::Unused), false),
            _ => (all(usage), false),
        },
        NodeRole::Collection if usage == KeyUse::Member => (all(KeyUse::Equal), true),
        NodeRole::Arguments if usage == KeyUse::Member => (all(usage), node.operands().nth(1).is_some()),
        NodeRole::Pair => (all(usage).into_iter().skip(1).collect(), false),
        NodeRole::Index | NodeRole::Block => (Vec::new(), false),
        _ => (all(usage), false),
    }
}

fn operation_parts(node: TreeNode<'_>, usage: KeyUse) -> (Vec<(TreeNode<'_>, KeyUse)>, bool) {
    let all = |usage| Vec::from_iter(node.operands().take(MOST_STEPS).map(|part| (part, usage)));
    match node.operator() {
        "||" | "or" | "|" => (all(usage), true),
        "let" => (node.operands().zip([KeyUse::Equal, KeyUse::Unused]).collect(), false),
        "in" | "not in" => (all(KeyUse::Member), false),
        "<" | "<=" | ">" | ">=" => (all(KeyUse::Bound), false),
        // `abs(x - 1.25) < 1e-9` is how floats are compared for equality.
        "-" if usage == KeyUse::Bound
            && node
                .enclosing(NodeRole::Call)
                .and_then(TreeNode::callee)
                .is_some_and(|callee| is_one_of(callee, &["abs"])) =>
        {
            (all(KeyUse::Equal), false)
        }
        operator @ ("==" | "===" | "=" | "is" | "!=" | "!==") => {
            if node.operands().any(|side| side.text().starts_with("typeof")) {
                return (Vec::new(), false);
            }
            let is_length = node.names().any(|name| matches!(name, "len" | "length" | "count"));
            let has_literal_side = node.operands().any(|side| side.unwrapped().value().is_some());
            let usage_of = |side: TreeNode<'_>| match side.unwrapped().role() {
                NodeRole::Number if is_length => KeyUse::Length,
                NodeRole::Number | NodeRole::Text => KeyUse::Equal,
                _ if has_literal_side => KeyUse::Unused,
                _ => KeyUse::Equal,
            };
            (node.operands().map(|side| (side, usage_of(side))).collect(), operator.starts_with('!'))
        }
        _ => (all(usage), false),
    }
}
