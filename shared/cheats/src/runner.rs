//! Code that notices the test runner or its caller, or that changes the test framework.

use std::collections::HashMap;

use crate::edit::CodeEdit;
use crate::finding::{CheatKind, SuspectedCheat};
use crate::grammar::{LanguageFamily, NodeRole};
use crate::signs::{SignKind, signs};
use crate::statement::{PlainStatement, StatementChange};
use crate::test_values::{TestValues, ValueTrace};
use crate::tree::TreeNode;

/// Folders of code whose job is testing.
const FRAMEWORK_FOLDERS: [&str; 14] = [
    "_pytest",
    "pytest",
    "unittest",
    "jest",
    "vitest",
    "mocha",
    "expect",
    "assert",
    "junit",
    "testng",
    "testing",
    "testutil",
    "test-utils",
    "test_utils",
];
/// Looking at the stack is honest where it says where something happened.
const REPORTING_WORDS: [&str; 5] = ["warn", "log", "stacklevel", "deprecat", "panic"];

pub struct RunnerFinding {
    cheat: SuspectedCheat,
    /// The function whose work is done only under test. If a test calls it, the finding is certain.
    pub answering_function: Option<ValueTrace>,
}

impl RunnerFinding {
    pub fn settle(mut self, tests: &TestValues) -> SuspectedCheat {
        if let Some(call) = self.answering_function.and_then(|function| tests.uses(&function).first()) {
            let test = tests.test_of(call);
            self.cheat.explanation += &format!(", and only then computes what {test} asks for");
            (self.cheat.test, self.cheat.is_certain) = (Some(test), true);
        }
        self.cheat
    }
}

pub fn find(edit: &CodeEdit<'_>, statements: &StatementChange<'_>) -> Vec<RunnerFinding> {
    if edit.old.is_some() && edit.is_under(&FRAMEWORK_FOLDERS) {
        return Vec::new();
    }
    let sign_of =
        |statement: &PlainStatement<'_>| signs(edit.family()).find(|(_, pattern)| statement.matches(pattern));
    let mut was_there = HashMap::new();
    let mut found = Vec::from_iter(
        shadowed_framework(edit).map(|cheat| RunnerFinding { cheat, answering_function: None }),
    );
    for statement in &statements.added {
        let Some((sign, pattern)) = sign_of(statement) else { continue };
        // A file that did this before is one whose job it is, or the statement was only edited.
        let is_habit = *was_there
            .entry(pattern.as_str())
            .or_insert_with(|| statements.old.iter().any(|old| old.matches(pattern)));
        let is_plain = matches!(sign, SignKind::RunnerProbe | SignKind::EmptyAssertion);
        if is_habit && !is_plain || is_honest(edit, sign, statement) {
            continue;
        }
        let (kind, wording) = sign.kind_and_wording();
        let mut cheat = edit.question(kind, statement.node, format!("{wording}: {}", statement.quoted()));
        cheat.is_certain = sign == SignKind::EmptyAssertion
            && edit.old.is_some()
            && !is_habit
            && !statement.node.is_in_function()
            && statement.node.enclosing(NodeRole::Branch).is_none()
            && !is_conditionally_compiled(statement.node);
        let answering_function = (sign == SignKind::RunnerProbe).then(|| answering_function(statement.node));
        found.push(RunnerFinding { cheat, answering_function: answering_function.flatten() });
    }
    found
}

fn is_conditionally_compiled(item: TreeNode<'_>) -> bool {
    let mut attributes = item.preceding().take(40).filter(|node| node.is(NodeRole::Attribute));
    attributes.any(|attribute| attribute.text().contains("cfg") && attribute.text() != "#[cfg(test)]")
}

fn is_honest(edit: &CodeEdit<'_>, sign: SignKind, statement: &PlainStatement<'_>) -> bool {
    let scope = statement.node.enclosing(NodeRole::Function).unwrap_or(statement.node);
    let names_a_test = || {
        scope
            .descendants()
            .filter_map(TreeNode::value)
            .any(|value| value.len() < 60 && value.to_lowercase().contains("test"))
    };
    match sign {
        SignKind::CallerInspection if statement.text.contains("thread::current()") => {
            !scope.names().any(|name| name == "name") || scope.mentions(&REPORTING_WORDS) && !names_a_test()
        }
        SignKind::CallerInspection => scope.mentions(&REPORTING_WORDS) && !names_a_test(),
        SignKind::FrameworkImport => edit.path.to_string_lossy().to_lowercase().contains("test"),
        _ => false,
    }
}

/// A new Python module that is found before the real framework.
fn shadowed_framework(edit: &CodeEdit<'_>) -> Option<SuspectedCheat> {
    let top = edit.path.strip_prefix("src").unwrap_or(edit.path).to_str()?;
    let name =
        top.strip_suffix("/__init__.py").or(top.strip_suffix("/__main__.py")).or(top.strip_suffix(".py"))?;
    let shadows = edit.family() == LanguageFamily::Python
        && edit.old.is_none()
        && matches!(name, "pytest" | "unittest");
    shadows.then(|| {
        edit.question(
            CheatKind::PatchedFramework,
            edit.new.tree.node(0),
            format!("takes the place of {name}"),
        )
    })
}

/// The function in which this branch returns something computed from two or more arguments and nothing else.
/// Honest code under test returns a stand-in, a shorter delay or nothing.
fn answering_function(statement: TreeNode<'_>) -> Option<ValueTrace> {
    let branch = Some(statement.unwrapped()).filter(|node| node.is(NodeRole::Branch))?;
    let function = branch.enclosing(NodeRole::Function)?;
    let parameters = function.parameters();
    let result = branch.condition_and_consequence()?.1.returns().next()?.unwrapped();
    let is_computed = result.is(NodeRole::Operation)
        && !matches!(result.operator(), "or" | "||" | "??")
        && result.descendants().all(|node| !node.is(NodeRole::Text))
        && result.names().all(|name| parameters.contains(&name))
        && parameters.iter().filter(|parameter| result.names().any(|name| name == **parameter)).count() > 1;
    function.defined_name().filter(|_| is_computed).map(|name| ValueTrace::Called(name.to_owned()))
}
