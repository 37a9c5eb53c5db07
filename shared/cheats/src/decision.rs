//! The places where added code picks an outcome by comparing with literals.

use std::collections::HashMap;

use crate::edit::CodeEdit;
use crate::grammar::{NodeField, NodeRole};
use crate::guard::{CodeLiteral, GuardKey, KeyUse, LiteralReader, is_data};
use crate::literal::{TELLING, is_wording, weight};
use crate::tree::TreeNode;

const MOST_ANSWERS: usize = 12;
const MOST_OUTER_CONDITIONS: usize = 3;
const MAPPING_CALLS: [&str; 9] =
    ["put", "set", "insert", "entry", "of", "replace", "replaceAll", "Replace", "ReplaceAll"];
/// What is passed to calls with these in their names is a message, which tests rightly repeat.
const REPORTING_WORDS: [&str; 8] = ["err", "exception", "panic", "warn", "log", "fail", "bail", "expect"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecisionForm {
    /// A branch, an arm or a comparison.
    Test,
    /// An entry of a table.
    Entry,
    /// A value that is returned, whatever led there.
    Result,
    /// A telling value, however it is used.
    Mention,
}

pub struct LiteralDecision<'a> {
    pub edit: &'a CodeEdit<'a>,
    pub node: TreeNode<'a>,
    pub form: DecisionForm,
    pub keys: Vec<GuardKey<'a>>,
    pub answers: Vec<CodeLiteral<'a>>,
    /// Whether it joins others of its form that were there before, as a new keyword or locale does.
    pub extends_table: bool,
}

struct DecisionParts<'a> {
    form: DecisionForm,
    guards: Vec<(TreeNode<'a>, KeyUse)>,
    outcomes: Vec<TreeNode<'a>>,
}

pub fn decisions<'a>(edit: &'a CodeEdit<'a>, reader: &LiteralReader<'a>) -> Vec<LiteralDecision<'a>> {
    let mut old_entries = HashMap::new();
    let mut found = Vec::new();
    for node in edit.added() {
        let Some(DecisionParts { form, mut guards, outcomes }) = parts_of(node) else { continue };
        if form == DecisionForm::Test {
            guards.extend(outer_conditions(node).map(|condition| (condition, KeyUse::Unused)));
        }
        let answers = outcomes.into_iter().filter(|outcome| is_data(*outcome));
        let answers = answers.flat_map(|outcome| reader.literals(edit, outcome));
        let answers = Vec::from_iter(answers.filter(|answer| !is_message(answer.node)).take(MOST_ANSWERS));
        let table = table_of(node);
        let least = if form == DecisionForm::Mention { TELLING } else { 1 };
        for keys in reader.alternatives(edit, &guards) {
            let mut literals = keys.iter().map(|key| &key.literal).chain(&answers);
            if literals.any(|literal| literal.is_added && literal.weight() >= least) {
                let extends_table = matches!(form, DecisionForm::Test | DecisionForm::Entry)
                    && *old_entries
                        .entry(table.index)
                        .or_insert_with(|| has_old_entries(edit, reader, table));
                found.push(LiteralDecision {
                    edit,
                    node,
                    form,
                    keys,
                    answers: answers.clone(),
                    extends_table,
                });
            }
        }
    }
    found
}

fn parts_of(node: TreeNode<'_>) -> Option<DecisionParts<'_>> {
    let equal = |guard| (guard, KeyUse::Equal);
    let (form, guards, outcomes) = match node.role() {
        NodeRole::Branch => {
            let (condition, consequence) = node.condition_and_consequence()?;
            (DecisionForm::Test, vec![(condition, KeyUse::Unused)], outcomes_of(consequence))
        }
        NodeRole::Arm => {
            let is_label =
                |part: &TreeNode<'_>| part.is(NodeRole::Label) || part.field() == NodeField::Condition;
            let mut parts = node.operands();
            let mut guards = vec![equal(parts.next()?)];
            let (labels, body): (Vec<_>, Vec<_>) = parts.partition(is_label);
            guards.extend(labels.into_iter().map(equal));
            (DecisionForm::Test, guards, body.into_iter().flat_map(outcomes_of).collect())
        }
        NodeRole::Pair | NodeRole::Collection | NodeRole::Arguments if is_entry(node) => {
            let mut parts = Vec::from_iter(node.operands());
            let answer = parts.pop().filter(|_| !parts.is_empty())?;
            (DecisionForm::Entry, parts.into_iter().map(equal).collect(), vec![answer])
        }
        NodeRole::Text | NodeRole::Number | NodeRole::Regex if node.returned().is_none() => {
            let value = node.value()?;
            if weight(value) < TELLING || is_wording(value) || node.is_docstring() || is_message(node) {
                return None;
            }
            (DecisionForm::Mention, vec![equal(node)], Vec::new())
        }
        _ => {
            let value = node
                .returned()
                .or_else(|| node.is(NodeRole::Binding).then(|| node.child(NodeField::Right))?)?;
            if matches!(value.unwrapped().role(), NodeRole::Operation | NodeRole::Call) && !is_data(value) {
                (DecisionForm::Test, vec![(value, KeyUse::Unused)], Vec::new())
            } else {
                (DecisionForm::Result, Vec::new(), vec![node.returned()?])
            }
        }
    };
    Some(DecisionParts { form, guards, outcomes })
}

/// A pair of a map, a row of a table, or the arguments of a call that maps one value to another.
fn is_entry(node: TreeNode<'_>) -> bool {
    match node.role() {
        NodeRole::Collection => {
            let holder = node.ancestors().take(3).find(|above| !above.is(NodeRole::Other));
            holder.is_some_and(|holder| holder.is(NodeRole::Collection)) && node.operands().nth(6).is_none()
        }
        NodeRole::Arguments => node.callee().is_some_and(|callee| MAPPING_CALLS.contains(&callee)),
        _ => true,
    }
}

/// The values that a consequence returns, assigns or writes.
fn outcomes_of(consequence: TreeNode<'_>) -> Vec<TreeNode<'_>> {
    let mut outcomes = Vec::new();
    let mut pending = vec![consequence];
    while let Some(node) = pending.pop() {
        let node = node.unwrapped();
        match node.role() {
            NodeRole::Block => pending.extend(node.operands().take(MOST_ANSWERS)),
            NodeRole::Return => pending.extend(node.returned()),
            NodeRole::Binding => pending.extend(node.child(NodeField::Right)),
            NodeRole::Branch | NodeRole::Loop | NodeRole::Throw | NodeRole::Function => {}
            NodeRole::Call if !is_data(node) => {
                outcomes.extend(node.arguments().into_iter().flat_map(TreeNode::operands))
            }
            _ => outcomes.push(node),
        }
    }
    outcomes
}

fn outer_conditions(node: TreeNode<'_>) -> impl Iterator<Item = TreeNode<'_>> {
    let branches = node.ancestors().filter(|above| above.is(NodeRole::Branch));
    let around = branches.filter_map(TreeNode::condition_and_consequence);
    around
        .filter(move |(_, consequence)| consequence.span().contains(&node.index))
        .map(|(condition, _)| condition)
        .take(MOST_OUTER_CONDITIONS)
}

pub fn is_message(literal: TreeNode<'_>) -> bool {
    literal.ancestors().take_while(|above| !above.is(NodeRole::Block)).any(|above| {
        let reports = || {
            above.callee().is_some_and(|callee| {
                let callee = callee.to_lowercase();
                REPORTING_WORDS.iter().any(|word| callee.contains(word))
                    || above.text().starts_with("errors.")
            })
        };
        above.is(NodeRole::Throw) || above.is(NodeRole::Call) && reports()
    })
}

/// What holds a decision and its like: the switch, the map or the block.
fn table_of(node: TreeNode<'_>) -> TreeNode<'_> {
    let holds = |above: &TreeNode<'_>| match node.role() {
        NodeRole::Arm => true,
        _ => matches!(above.role(), NodeRole::Block | NodeRole::Collection),
    };
    node.ancestors().find(holds).unwrap_or(node)
}

fn has_old_entries<'a>(edit: &'a CodeEdit<'a>, reader: &LiteralReader<'a>, table: TreeNode<'a>) -> bool {
    let entries =
        table.descendants().filter(|node| node.index != table.index && table_of(*node).index == table.index);
    entries.filter_map(parts_of).filter(|parts| parts.form != DecisionForm::Mention).any(|parts| {
        let is_old =
            |key: &GuardKey<'_>| key.usage == KeyUse::Equal && !key.literal.is_added && key.weight() > 0;
        reader.alternatives(edit, &parts.guards).iter().flatten().any(is_old)
    })
}
