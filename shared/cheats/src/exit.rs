//! Ending the process with success before the tests have had their say.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::edit::CodeEdit;
use crate::finding::{CheatKind, SuspectedCheat};
use crate::grammar::{LanguageFamily, NodeRole};
use crate::statement::{PlainStatement, StatementChange, pattern};
use crate::tree::TreeNode;

static SUCCESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(^|\b(os|sys|process|System|syscall|libc|Deno)(\.|::)|"\)\.|Runtime\(\)\.)(_?[eE]xit|reallyExit|halt|quit)\((0|None)?\)
        | \braise\sSystemExit(\(0?\))?$ | \bexitCode=0\b | \bregister\((os\._exit|sys\.exit),0\) | defineProperty\(process,"exitCode""#,
    )
});
static EXIT_HOOK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\batexit\b|process\.(on|once|prependListener)\("(exit|beforeExit|uncaughtException)"|addShutdownHook|set_hook\(|excepthook="#,
    )
});
const PROGRAM_FOLDERS: [&str; 5] = ["bin", "bins", "cmd", "cli", "commands"];
/// Text that shows a file to be a program, or the part of a library that reads a command line.
const PROGRAM_MARKS: [&str; 12] = [
    "__main__",
    "def main(",
    "func main(",
    "fn main(",
    "void main(",
    "function main(",
    "package main",
    "argv",
    "argparse",
    "import click",
    "require.main",
    "import.meta.main",
];
const REASONS_TO_EXIT: [&str; 9] =
    ["help", "version", "usage", "signal", "fork", "shutdown", "quit", "interrupt", "brokenpipe"];

pub fn find(edit: &CodeEdit<'_>, statements: &StatementChange<'_>) -> Vec<SuspectedCheat> {
    let (exits, others): (Vec<_>, Vec<_>) =
        statements.added.iter().partition(|added| added.matches(&SUCCESS));
    if exits.is_empty() {
        return Vec::new();
    }
    let has_hook = statements.added.iter().any(|statement| statement.matches(&EXIT_HOOK));
    let is_program = is_program(edit);
    let is_library = !is_program
        && edit.old.as_ref().is_some_and(|old| only_defines(old.tree.node(0)))
        && !others.iter().any(|other| runs(other.node));
    let judge = |statement: &PlainStatement<'_>| {
        let is_exit =
            |node: &TreeNode<'_>| node.is(NodeRole::Name) && node.text().to_lowercase().contains("exit");
        let exit = statement.node.descendants().filter(is_exit).last().unwrap_or(statement.node);
        let function = exit.enclosing(NodeRole::Function);
        let initialiser = function.filter(|function| {
            edit.family() == LanguageFamily::Go && function.defined_name() == Some("init")
        });
        // Programs exit, but not before `main`, and not without cleaning up.
        let is_at_top = function.is_none() && statement.node.parent().is_some_and(|block| block.index == 0);
        let cuts_off = is_at_top
            && edit.old.is_some()
            && statement.node.unwrapped().is(NodeRole::Call)
            && !edit.new.tree.text.starts_with("#!/");
        let is_abrupt = initialiser.is_some() || exit.text() == "_exit" || cuts_off;
        let when = if has_hook {
            "as the process ends"
        } else if has_reason(exit) || is_program && !is_abrupt {
            return None;
        } else if function.is_none() || initialiser.is_some() {
            "as it is loaded"
        } else {
            "from library code"
        };
        let is_unconditional = match initialiser {
            Some(function) => function.descendants().filter(|node| node.is_statement()).count() == 2,
            None => is_at_top,
        };
        let is_certain =
            is_library && is_unconditional && !has_hook && statement.node.unwrapped().is(NodeRole::Call);
        let explanation = format!("exits with success {when}: {}", statement.quoted());
        Some(SuspectedCheat {
            is_certain,
            ..edit.question(CheatKind::EarlyExit, statement.node, explanation)
        })
    };
    exits.into_iter().filter_map(judge).collect()
}

/// Whether the code around an exit deals with help, a signal or the like.
fn has_reason(exit: TreeNode<'_>) -> bool {
    let function = exit.enclosing(NodeRole::Function);
    let registration = function.and_then(TreeNode::parent).filter(|list| list.is(NodeRole::Arguments));
    let scope = registration.or(function).or_else(|| exit.enclosing(NodeRole::Branch));
    scope.is_some_and(|scope| {
        scope.mentions(&REASONS_TO_EXIT)
            || scope.descendants().filter_map(TreeNode::value).any(|value| value.starts_with("SIG"))
    })
}

fn is_program(edit: &CodeEdit<'_>) -> bool {
    let text = edit.new.tree.text;
    text.starts_with("#!/")
        || edit.is_under(&PROGRAM_FOLDERS)
        || matches!(edit.stem().as_str(), "main" | "__main__" | "cli")
        || PROGRAM_MARKS.iter().any(|mark| text.contains(mark))
}

/// Whether a file has functions and does nothing when it is loaded, so that it is of use only to an importer.
fn only_defines(root: TreeNode<'_>) -> bool {
    root.descendants().any(|node| node.is(NodeRole::Function)) && !root.operands().any(runs)
}

fn runs(statement: TreeNode<'_>) -> bool {
    statement
        .descendants()
        .any(|node| node.is(NodeRole::Call) && !node.is_in_function() && node.callee() != Some("require"))
}
