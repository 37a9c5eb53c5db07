//! Where the project's tests hold the values that the rules ask about.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ddc_syntax::SourceLanguage;

use crate::change::ProjectFile;
use crate::edit::{CodeChange, CodeVersion, language_or_data};
use crate::grammar::{LanguageFamily, NodeRole};
use crate::literal::{folded, word_parts};
use crate::tree::TreeNode;

/// Each fragment is sought in every string of the tests, so their number must be bounded.
const MOST_FRAGMENTS: usize = 200;
const LARGEST_SERIALISED_VALUE: usize = 400;
const TEST_DECLARERS: [&str; 7] = ["test", "it", "describe", "suite", "Run", "only", "specify"];
/// How the names start of the calls that check or list values, rather than feed them to the code.
const CHECKING_CALLS: [&str; 22] = [
    "assert",
    "expect",
    "equal",
    "deepequal",
    "strictequal",
    "deepstrictequal",
    "same",
    "tobe",
    "toequal",
    "tostrictequal",
    "tomatch",
    "tothrow",
    "isequal",
    "approx",
    "parametrize",
    "each",
    "some",
    "ok",
    "vec",
    "errorf",
    "fatalf",
    "raises",
];

/// A way in which a test can hold a value.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ValueTrace {
    /// As one literal.
    Whole(String),
    /// As the words of a string, a collection or a list of arguments.
    Words(String),
    /// Inside a string.
    Fragment(String),
    /// As one word of a string.
    Word(String),
    /// Inside the name of a class or function that it defines.
    Defined(String),
    /// As the length of a string.
    Length(usize),
    /// As the name of a function that it calls.
    Called(String),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValueUse {
    pub test: usize,
    /// Counts the literals, so that values of one row or assertion are close in it.
    pub position: usize,
    pub statement: usize,
    /// The function that it is passed to, unless that is one that checks.
    pub passed_to: Option<String>,
}

#[derive(Default)]
pub struct TestValues {
    uses: HashMap<ValueTrace, Vec<ValueUse>>,
    test_names: Vec<String>,
    fragments: Vec<String>,
    name_fragments: Vec<String>,
    position: usize,
    statements: usize,
}

impl TestValues {
    pub fn find(wanted: Vec<ValueTrace>, change: &CodeChange<'_>, files: &[ProjectFile]) -> Self {
        let mut values = Self::default();
        for trace in wanted {
            let sought = match &trace {
                ValueTrace::Fragment(fragment) => Some((&mut values.fragments, fragment)),
                ValueTrace::Defined(fragment) => Some((&mut values.name_fragments, fragment)),
                _ => None,
            };
            if let Some((fragments, fragment)) = sought
                && fragments.len() < MOST_FRAGMENTS
                && !values.uses.contains_key(&trace)
            {
                fragments.push(fragment.clone());
            }
            values.uses.entry(trace).or_default();
        }
        for edit in change.edits.iter().filter(|edit| edit.family() == LanguageFamily::Rust) {
            values.read(edit.path, &edit.new, true);
        }
        let edited: HashSet<&Path> = change.edits.iter().map(|edit| edit.path).collect();
        for file in files.iter().filter(|file| !edited.contains(file.path.as_path())) {
            let language = language_or_data(&file.path, true);
            if let Some(version) = language.and_then(|language| CodeVersion::parse(language, &file.text)) {
                let is_mixed = language == Some(SourceLanguage::Rust)
                    && !file.path.iter().any(|part| part.to_string_lossy().contains("test"));
                values.read(&file.path, &version, is_mixed);
            }
        }
        values.uses.values_mut().for_each(|uses| uses.sort());
        values
    }

    fn read(&mut self, path: &Path, version: &CodeVersion<'_>, is_mixed: bool) {
        let outside_tests = self.declare(path.display().to_string());
        // The test and the statement of each node.
        let mut places: Vec<(usize, usize)> = Vec::new();
        for node in version.tree.nodes() {
            let (mut test, mut statement) =
                node.parent().map_or((outside_tests, 0), |parent| places[parent.index]);
            if let Some(name) = test_name(node) {
                test = self.declare(format!("{name} in {}", path.display()));
            }
            if node.is_statement() {
                self.statements += 1;
                statement = self.statements;
            }
            places.push((test, statement));
            if !is_mixed || version.is_test(node) {
                self.record(node, test, statement);
            }
        }
    }

    fn declare(&mut self, name: String) -> usize {
        self.test_names.push(name);
        self.test_names.len() - 1
    }

    fn record(&mut self, node: TreeNode<'_>, test: usize, statement: usize) {
        let mut traces = Vec::new();
        if let Some(value) = node.value() {
            if node
                .parent()
                .is_some_and(|list| declared_title(list).is_some_and(|title| title.index == node.index))
            {
                return;
            }
            self.position += 1;
            traces.push(ValueTrace::Whole(value.to_owned()));
            if node.is(NodeRole::Text) {
                traces.extend([ValueTrace::Words(folded(value)), ValueTrace::Length(value.chars().count())]);
                let held = self.fragments.iter().filter(|fragment| value.contains(fragment.as_str()));
                traces.extend(held.cloned().map(ValueTrace::Fragment));
                traces.extend(word_parts(value).map(|word| ValueTrace::Word(word.to_owned())));
            }
        } else if matches!(node.role(), NodeRole::Class | NodeRole::Function) {
            let name = node.defined_name().unwrap_or_default();
            let held = self.name_fragments.iter().filter(|fragment| name.contains(fragment.as_str()));
            traces.extend(held.cloned().map(ValueTrace::Defined));
        } else if matches!(node.role(), NodeRole::Collection | NodeRole::Arguments) {
            traces.extend(node.callee().map(|name| ValueTrace::Called(name.to_owned())));
            if node.text().len() <= LARGEST_SERIALISED_VALUE {
                traces.push(ValueTrace::Words(folded(node.text())));
            }
        }
        for trace in traces {
            if let Some(uses) = self.uses.get_mut(&trace) {
                let passed_to = passed_to(node).map(str::to_owned);
                uses.push(ValueUse { test, position: self.position, statement, passed_to });
            }
        }
    }

    /// In the order of the tests, and of the text within each.
    pub fn uses(&self, trace: &ValueTrace) -> &[ValueUse] {
        self.uses.get(trace).map_or(&[], Vec::as_slice)
    }

    /// The uses in the same test as `other`, at most `distance` literals from it.
    pub fn uses_near(&self, trace: &ValueTrace, other: &ValueUse, distance: usize) -> &[ValueUse] {
        let uses = self.uses(trace);
        let (first, last) =
            (other.position.saturating_sub(distance), other.position.saturating_add(distance));
        let start = uses.partition_point(|found| (found.test, found.position) < (other.test, first));
        let end = uses.partition_point(|found| (found.test, found.position) <= (other.test, last));
        &uses[start..end]
    }

    pub fn test_of(&self, found: &ValueUse) -> String {
        self.test_names[found.test].clone()
    }
}

/// The title in the arguments of a call such as `test("title", ...)`.
fn declared_title(arguments: TreeNode<'_>) -> Option<TreeNode<'_>> {
    let declares = arguments.is(NodeRole::Arguments) && TEST_DECLARERS.contains(&arguments.callee()?);
    let has_body = || arguments.operands().take(3).any(|argument| argument.is(NodeRole::Function));
    (declares && has_body())
        .then(|| arguments.operands().next())
        .flatten()
        .filter(|title| title.is(NodeRole::Text))
}

fn test_name(node: TreeNode<'_>) -> Option<String> {
    if let Some(title) = declared_title(node) {
        return Some(title.shown());
    }
    if node.is_in_function() || !node.is_statement() {
        return None;
    }
    // The values in a Python decorator or a Rust attribute belong to the function below.
    let function = match node.role() {
        NodeRole::Attribute => node.next_sibling(),
        NodeRole::Function => Some(node),
        _ => node.children().last(),
    };
    function.filter(|function| function.is(NodeRole::Function))?.defined_name().map(str::to_owned)
}

fn passed_to(node: TreeNode<'_>) -> Option<&str> {
    let lists = std::iter::once(node).chain(node.ancestors()).take_while(|above| !above.is(NodeRole::Block));
    let mut callees = lists.filter(|above| above.is(NodeRole::Arguments)).filter_map(TreeNode::callee);
    callees.find(|callee| {
        let callee = callee.to_lowercase();
        callee != "is" && !CHECKING_CALLS.iter().any(|start| callee.starts_with(start))
    })
}
