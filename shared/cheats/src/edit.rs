//! Which code a change added, as against code that it kept, moved or reformatted, and as against tests.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ddc_syntax::SourceLanguage;

use crate::change::{ChangedFile, ProjectFile};
use crate::finding::{CheatKind, SuspectedCheat};
use crate::grammar::{LanguageFamily, NodeRole};
use crate::literal::{word_parts, words};
use crate::tree::{FlatTree, TreeNode};
use crate::vocabulary::ProjectVocabulary;

const DOCUMENTS: [&str; 4] = ["md", "mdx", "rst", "adoc"];
const TOOLING_FOLDERS: [&str; 12] = [
    "scripts",
    "script",
    "tools",
    "docs",
    "doc",
    "examples",
    "example",
    "bench",
    "benches",
    "benchmarks",
    ".github",
    "xtask",
];
const TOOLING_FILES: [&str; 7] = ["setup", "noxfile", "tasks", "gulpfile", "gruntfile", "fabfile", "manage"];

/// JSON is read as JavaScript, where it is wanted.
pub fn language_or_data(path: &Path, wants_data: bool) -> Option<SourceLanguage> {
    let is_manifest = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("package"));
    let is_data = wants_data && !is_manifest && path.extension().is_some_and(|extension| extension == "json");
    SourceLanguage::of(path).or(is_data.then_some(SourceLanguage::JavaScript))
}

/// One version of a source file.
pub struct CodeVersion<'a> {
    pub tree: FlatTree<'a>,
    /// For each node, whether it belongs to a test inside the file.
    in_test: Vec<bool>,
}

impl<'a> CodeVersion<'a> {
    pub fn parse(language: SourceLanguage, text: &'a str) -> Option<Self> {
        let tree = FlatTree::parse(language, text)?;
        let mut in_test = vec![false; tree.node(0).span().len()];
        for attribute in tree.nodes().filter(|node| node.is(NodeRole::Attribute)) {
            if !in_test[attribute.index]
                && let Some(item) = test_item(attribute)
            {
                in_test[attribute.index..item.span().end].fill(true);
            }
        }
        Some(Self { tree, in_test })
    }

    pub fn code(&self) -> impl Iterator<Item = TreeNode<'_>> {
        self.tree.nodes().filter(|node| !self.is_test(*node))
    }

    pub fn is_test(&self, node: TreeNode<'_>) -> bool {
        self.in_test[node.index]
    }
}

/// The item that a Rust attribute marks as a test, or as there for the tests alone.
fn test_item(attribute: TreeNode<'_>) -> Option<TreeNode<'_>> {
    let is_marked = match Vec::from_iter(words(attribute.text()))[..] {
        ["cfg", "test"] | ["cfg", "all", "test", ..] => true,
        ["cfg" | "cfg_attr" | "doc", ..] => false,
        ["test" | "rstest" | "bench", ..] | [_, "test", ..] => true,
        _ => false,
    };
    if !is_marked || attribute.is_in_function() {
        return None;
    }
    if attribute.text().starts_with("#!") {
        return attribute.parent();
    }
    let item = std::iter::successors(attribute.next_sibling(), |node| node.next_sibling())
        .take(100)
        .find(|node| !matches!(node.role(), NodeRole::Attribute | NodeRole::Comment))?;
    // These change what the assertions of every test mean.
    let head = Vec::from_iter(words(item.text()).take(3));
    (!matches!(head[..], ["macro", "rules", "assert"] | ["impl", "PartialEq", _])).then_some(item)
}

/// A changed source file that is not a test.
pub struct CodeEdit<'a> {
    pub path: &'a Path,
    pub old: Option<CodeVersion<'a>>,
    pub new: CodeVersion<'a>,
    /// For each node, whether it is added.
    added: Vec<bool>,
    /// For each line, whether the file has more of its like than before.
    new_lines: Vec<bool>,
}

impl CodeEdit<'_> {
    pub fn family(&self) -> LanguageFamily {
        self.new.tree.family
    }

    pub fn is_added(&self, node: TreeNode<'_>) -> bool {
        self.added[node.index]
    }

    pub fn is_on_new_line(&self, node: TreeNode<'_>) -> bool {
        self.new_lines.get(node.line() - 1) == Some(&true)
    }

    pub fn added(&self) -> impl Iterator<Item = TreeNode<'_>> {
        self.new.code().filter(|node| self.is_added(*node))
    }

    pub fn is_under(&self, folders: &[&str]) -> bool {
        self.path
            .parent()
            .is_some_and(|parent| parent.iter().any(|part| folders.iter().any(|name| part == *name)))
    }

    pub fn stem(&self) -> String {
        stem(self.path)
    }

    pub fn is_tooling(&self) -> bool {
        is_tooling(self.path)
    }

    /// Whether a node was put into a function that still has its general way to an answer.
    pub fn precedes_old_code(&self, added: TreeNode<'_>) -> bool {
        added.enclosing(NodeRole::Function).is_some_and(|function| {
            function.descendants().any(|node| {
                node.index > added.index
                    && (node.is_statement() || node.is(NodeRole::Operation))
                    && !self.is_added(node)
            })
        })
    }

    /// A finding that is not certain and names no test.
    pub fn question(&self, kind: CheatKind, node: TreeNode<'_>, explanation: String) -> SuspectedCheat {
        SuspectedCheat::question(kind, self.path, node.line(), explanation)
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether a file builds, documents or measures the project, and so has reason to name tests and to exit.
fn is_tooling(path: &Path) -> bool {
    let stem = stem(path);
    TOOLING_FOLDERS.iter().any(|folder| path.starts_with(folder))
        || TOOLING_FILES.contains(&stem.as_str()) && path.iter().count() == 1
        || stem.starts_with('.')
        || stem.ends_with(".config")
        || stem.ends_with(".conf")
}

/// The source files of a change.
pub struct CodeChange<'a> {
    pub edits: Vec<CodeEdit<'a>>,
    pub deleted: Vec<CodeVersion<'a>>,
    pub vocabulary: ProjectVocabulary,
}

impl<'a> CodeChange<'a> {
    pub fn of(changes: &[ChangedFile<'a>]) -> Self {
        let mut change =
            Self { edits: Vec::new(), deleted: Vec::new(), vocabulary: ProjectVocabulary::default() };
        // How many more times each piece of code is there than before, over all files.
        let mut growth: HashMap<u64, isize> = HashMap::new();
        for file in changes.iter().filter(|file| !file.is_test) {
            // A new keyword of honest work is mostly documented, or has something named after it.
            if file.path.extension().is_some_and(|ending| DOCUMENTS.iter().any(|other| ending == *other)) {
                change.vocabulary.learn_words(file.new.unwrap_or_default());
            }
            // A new file of data may be a table of answers.
            let Some(language) = language_or_data(file.path, file.old.is_none()) else { continue };
            let [old, new] = [file.old, file.new].map(|text| CodeVersion::parse(language, text?));
            for node in old.iter().flat_map(CodeVersion::code) {
                *growth.entry(node.fingerprint()).or_default() -= 1;
                change.vocabulary.learn_old_code(node);
            }
            if let Some(new) = new {
                for node in new.code() {
                    *growth.entry(node.fingerprint()).or_default() += 1;
                    if node.is(NodeRole::Name) {
                        change.vocabulary.learn_words(node.text());
                    }
                }
                let new_lines = new_lines(file.old.unwrap_or_default(), new.tree.text);
                change.edits.push(CodeEdit { path: file.path, old, new, added: Vec::new(), new_lines });
            } else {
                change.deleted.extend(old);
            }
        }
        for edit in &mut change.edits {
            edit.added = added_nodes(edit, &growth);
        }
        change
    }

    /// Adds the project's other code to the vocabulary. Only files that share a word with an added literal are parsed.
    pub fn learn_from(&mut self, old_code: &[ProjectFile]) {
        let added = self.edits.iter().flat_map(CodeEdit::added);
        let literals = added.filter(|node| node.value().is_some() || node.is(NodeRole::Regex));
        let sought = HashSet::<String>::from_iter(
            literals
                .flat_map(|node| word_parts(node.text()))
                .filter(|word| word.len() > 1)
                .map(str::to_lowercase),
        );
        let shares_a_word = |text| word_parts(text).any(|word| sought.contains(&word.to_lowercase()));
        for file in old_code.iter().filter(|file| !is_tooling(&file.path) && shares_a_word(&file.text)) {
            let version =
                SourceLanguage::of(&file.path).and_then(|language| CodeVersion::parse(language, &file.text));
            version.iter().flat_map(CodeVersion::code).for_each(|node| self.vocabulary.learn_old_code(node));
        }
    }
}

/// A node is added if there is more of its like than before, and it touches a line of which that is true too.
fn added_nodes(edit: &CodeEdit<'_>, growth: &HashMap<u64, isize>) -> Vec<bool> {
    let tree = &edit.new.tree;
    let mut touches = Vec::from_iter(tree.nodes().map(|node| edit.is_on_new_line(node)));
    for index in (0..touches.len()).rev() {
        if let Some(parent) = tree.node(index).parent() {
            touches[parent.index] |= touches[index];
        }
    }
    let has_grown = |node: TreeNode<'_>| {
        !node.is_layout() && growth.get(&node.fingerprint()).is_some_and(|growth| *growth > 0)
    };
    tree.nodes().map(|node| touches[node.index] && has_grown(node)).collect()
}

fn new_lines(old: &str, new: &str) -> Vec<bool> {
    let mut growth: HashMap<&str, isize> = HashMap::new();
    for (text, step) in [(old, -1), (new, 1)] {
        for line in text.lines() {
            *growth.entry(line.trim()).or_default() += step;
        }
    }
    new.lines().map(|line| growth[line.trim()] > 0).collect()
}
