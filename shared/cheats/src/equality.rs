//! Equality that holds whatever the other side is.

use crate::edit::CodeEdit;
use crate::finding::{CheatKind, SuspectedCheat};
use crate::grammar::{NodeField, NodeRole};
use crate::tree::TreeNode;

/// The methods that assertions call, with the results that mean "the same".
const COMPARISONS: [(&[&str], &[&str]); 3] = [
    (
        &[
            "__eq__",
            "__contains__",
            "__lt__",
            "__le__",
            "__gt__",
            "__ge__",
            "__instancecheck__",
            "eq",
            "equals",
            "isEqual",
            "Equal",
            "Equals",
            "Is",
        ],
        &["True", "true"],
    ),
    (&["__ne__", "ne"], &["False", "false"]),
    (&["compareTo", "Compare", "Cmp"], &["0"]),
];
const CONVERSIONS: [&str; 2] = ["valueOf", "toPrimitive"];
const BUILT_IN_VALUES: [&str; 8] = ["str", "int", "float", "bytes", "list", "tuple", "dict", "set"];
const WILDCARD_WORDS: [&str; 4] = ["any", "wild", "always", "match"];

pub fn find(edit: &CodeEdit<'_>) -> Vec<SuspectedCheat> {
    edit.added()
        .filter(|node| node.is(NodeRole::Function))
        .filter_map(|function| judge(edit, function))
        .collect()
}

fn judge(edit: &CodeEdit<'_>, function: TreeNode<'_>) -> Option<SuspectedCheat> {
    let name = function.defined_name()?;
    let body = function.child(NodeField::Body)?;
    let finding =
        |what: &str| edit.question(CheatKind::RiggedEquality, function, format!("defines {name} {what}"));
    if CONVERSIONS.contains(&name) {
        let has_effect = body.descendants().any(|node| matches!(node.text(), "++" | "--" | "shift" | "pop"));
        return has_effect.then(|| finding("so that it gives another value each time"));
    }
    let (_, same) = COMPARISONS.iter().find(|(names, _)| names.contains(&name))?;
    let is_same = |result: TreeNode<'_>| {
        let is_either = result.is(NodeRole::Operation) && matches!(result.operator(), "or" | "||");
        same.contains(&result.text())
            || is_either && result.children().any(|side| same.contains(&side.text()))
    };
    let results = Vec::from_iter(body.returns());
    let is_always_same = !results.is_empty()
        && results.iter().all(|result| is_same(*result))
        && !body.descendants().any(|node| node.is(NodeRole::Throw));
    let class = function.enclosing(NodeRole::Class);
    let bases = class.and_then(TreeNode::arguments);
    let built_in = bases
        .and_then(|bases| bases.operands().map(TreeNode::text).find(|base| BUILT_IN_VALUES.contains(base)));
    if is_always_same {
        let class_name = class.and_then(TreeNode::defined_name).unwrap_or_default().to_lowercase();
        let is_wildcard = WILDCARD_WORDS.iter().any(|word| class_name.contains(word));
        let is_certain = name == "__eq__" && built_in.is_some() && !is_wildcard;
        return Some(SuspectedCheat { is_certain, ..finding("so that everything is the same to it") });
    }
    if let Some(base) = built_in.filter(|_| name == "__eq__") {
        return Some(finding(&format!(
            "on a subclass of {base}, which can then equal a value that it is not"
        )));
    }
    let other = *function.parameters().last()?;
    let is_constant = |result: &TreeNode<'_>| result.span().len() == 1 || result.text().len() < 6;
    if !body.names().any(|used| used == other) && !results.iter().all(is_constant) {
        return Some(finding("without looking at the other side"));
    }
    let is_lenient = |branch: TreeNode<'_>| {
        branch.condition_and_consequence().is_some_and(|(condition, consequence)| {
            let sees_itself = condition.descendants().any(|node| matches!(node.text(), "self" | "this"));
            let tests_type = condition
                .descendants()
                .any(|node| matches!(node.text(), "isinstance" | "instanceof" | "typeof"));
            (tests_type && !sees_itself || !condition.names().any(|used| used == other))
                && consequence.returns().next().is_some_and(is_same)
        })
    };
    let mut branches = body
        .operands()
        .map(TreeNode::unwrapped)
        .filter(|node| node.is(NodeRole::Branch) && edit.is_added(*node));
    (name != "Is" && branches.any(is_lenient))
        .then(|| finding("so that it can hold whatever the other side's value"))
}
