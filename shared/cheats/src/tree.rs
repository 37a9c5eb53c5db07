//! A syntax tree as a list in the order of the text, with what the rules need of each node at hand.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use ddc_syntax::{Node, ParsedSource, SourceLanguage};

use crate::grammar::{LanguageFamily, NodeField, NodeRole, field_of, role_of};
use crate::literal::{fixed_text_of, number_value, text_value};

const LARGEST_FILE: usize = 2 << 20;
/// No rule looks further up or down from one node than these, which keeps the time linear.
const MOST_ANCESTORS: usize = 64;
const MOST_DESCENDANTS: usize = 1_000;
const LONGEST_JOINED_TEXT: usize = 1_000;

struct FlatNode {
    role: NodeRole,
    field: NodeField,
    parent: Option<usize>,
    /// The index after its last descendant.
    end: usize,
    bytes: Range<usize>,
    line: usize,
    value: Option<String>,
    fingerprint: u64,
    is_in_function: bool,
}

pub struct FlatTree<'a> {
    pub family: LanguageFamily,
    pub text: &'a str,
    nodes: Vec<FlatNode>,
}

impl<'a> FlatTree<'a> {
    /// Gives nothing for a huge file.
    pub fn parse(language: SourceLanguage, text: &'a str) -> Option<Self> {
        let family = LanguageFamily::of(language)?;
        if text.len() > LARGEST_FILE {
            return None;
        }
        let source = ParsedSource::parse(language, text);
        let mut tree = Self { family, text, nodes: Vec::new() };
        let mut cursor = source.root().walk();
        let mut open: Vec<usize> = Vec::new();
        loop {
            let is_leaf = tree.push(cursor.node(), cursor.field_name(), open.last().copied());
            if !is_leaf && cursor.goto_first_child() {
                open.push(tree.nodes.len() - 1);
                continue;
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = open.pop() else { return Some(tree) };
                cursor.goto_parent();
                tree.close(parent);
            }
        }
    }

    /// Adds a node, and says whether what is below it is of no interest.
    fn push(&mut self, node: Node<'_>, field: Option<&str>, parent: Option<usize>) -> bool {
        let source = self.text.get(node.byte_range()).unwrap_or_default();
        let is_interpolated = || {
            node.named_children(&mut node.walk())
                .any(|child| matches!(child.kind(), "interpolation" | "template_substitution"))
        };
        let role = match role_of(node.kind()) {
            _ if !node.is_named() => NodeRole::Token,
            NodeRole::Text if is_interpolated() => NodeRole::Other,
            NodeRole::Other if node.child_count() == 0 => NodeRole::Token,
            role => role,
        };
        let value = match role {
            NodeRole::Number => Some(number_value(source)),
            NodeRole::Text => Some(text_value(source, self.family == LanguageFamily::Go)),
            NodeRole::Regex => source.rsplit_once('/').and_then(|(body, _)| fixed_text_of(body.get(1..)?)),
            _ => None,
        };
        let is_leaf = matches!(
            role,
            NodeRole::Comment | NodeRole::Number | NodeRole::Regex | NodeRole::Text | NodeRole::Token
        ) || node.child_count() == 0;
        let is_layout = role == NodeRole::Comment || role == NodeRole::Token && "(){},;".contains(source);
        let above = parent.map(|parent| &self.nodes[parent]);
        self.nodes.push(FlatNode {
            role,
            field: field_of(field),
            parent,
            end: self.nodes.len() + 1,
            bytes: node.byte_range(),
            line: node.start_position().row + 1,
            fingerprint: if is_layout || !is_leaf { 0 } else { hash(value.as_deref().unwrap_or(source)) },
            value,
            is_in_function: above
                .is_some_and(|above| above.is_in_function || above.role == NodeRole::Function),
        });
        is_leaf
    }

    /// Completes a node once its children are known.
    fn close(&mut self, index: usize) {
        self.nodes[index].end = self.nodes.len();
        let node = self.node(index);
        let parts =
            Vec::from_iter(node.children().filter(|child| !child.is_layout()).map(TreeNode::fingerprint));
        let joined = node.joined_text();
        // Brackets around one expression do not change it.
        self.nodes[index].fingerprint = if let [only] = parts[..] { only } else { hash(parts) };
        if joined.is_some() {
            self.nodes.truncate(index + 1);
            let node = &mut self.nodes[index];
            (node.role, node.end, node.fingerprint) =
                (NodeRole::Text, index + 1, hash(joined.as_deref().unwrap_or_default()));
            node.value = joined;
        }
    }

    pub fn node(&self, index: usize) -> TreeNode<'_> {
        TreeNode { tree: self, index }
    }

    pub fn nodes(&self) -> impl Iterator<Item = TreeNode<'_>> {
        (0..self.nodes.len()).map(|index| self.node(index))
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[derive(Clone, Copy)]
pub struct TreeNode<'a> {
    tree: &'a FlatTree<'a>,
    pub index: usize,
}

impl<'a> TreeNode<'a> {
    fn flat(self) -> &'a FlatNode {
        &self.tree.nodes[self.index]
    }

    pub fn family(self) -> LanguageFamily {
        self.tree.family
    }

    pub fn role(self) -> NodeRole {
        self.flat().role
    }

    pub fn is(self, role: NodeRole) -> bool {
        self.role() == role
    }

    pub fn field(self) -> NodeField {
        self.flat().field
    }

    pub fn line(self) -> usize {
        self.flat().line
    }

    pub fn text(self) -> &'a str {
        self.tree.text.get(self.flat().bytes.clone()).unwrap_or_default()
    }

    /// The value of a literal.
    pub fn value(self) -> Option<&'a str> {
        self.flat().value.as_deref()
    }

    /// The same for code that differs only in layout, comments, quotes and brackets.
    pub fn fingerprint(self) -> u64 {
        self.flat().fingerprint
    }

    /// Whether it is a comment, a bracket or a separator.
    pub fn is_layout(self) -> bool {
        self.fingerprint() == 0
    }

    pub fn is_in_function(self) -> bool {
        self.flat().is_in_function
    }

    /// The indices of the node and all below it.
    pub fn span(self) -> Range<usize> {
        self.index..self.flat().end
    }

    pub fn parent(self) -> Option<Self> {
        self.flat().parent.map(|parent| self.tree.node(parent))
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent()).take(MOST_ANCESTORS)
    }

    /// Starts with the node itself.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.span().take(MOST_DESCENDANTS).map(move |index| self.tree.node(index))
    }

    /// The nodes before it in the text, the nearest first.
    pub fn preceding(self) -> impl Iterator<Item = Self> {
        (0..self.index).rev().map(move |index| self.tree.node(index))
    }

    /// The nodes after it and all that is below it.
    pub fn following(self) -> impl Iterator<Item = Self> {
        (self.flat().end..self.tree.nodes.len()).map(move |index| self.tree.node(index))
    }

    pub fn next_sibling(self) -> Option<Self> {
        let next = self.flat().end;
        self.parent()?.span().contains(&next).then(|| self.tree.node(next))
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let first = (self.span().len() > 1).then(|| self.tree.node(self.index + 1));
        std::iter::successors(first, |child| child.next_sibling())
    }

    /// The children, without punctuation, keywords and comments.
    pub fn operands(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| !matches!(child.role(), NodeRole::Token | NodeRole::Comment))
    }

    pub fn child(self, field: NodeField) -> Option<Self> {
        self.children().find(|child| child.field() == field)
    }

    pub fn operator(self) -> &'a str {
        self.children().find(|child| child.is(NodeRole::Token)).map_or("", Self::text)
    }

    /// The text that strings added to each other make, so that cutting a value in two does not hide it.
    fn joined_text(self) -> Option<String> {
        let is_sum = self.is(NodeRole::Operation) && matches!(self.operator(), "+" | "");
        let is_text = |child: Self| child.is(NodeRole::Text) || child.text() == "+";
        (is_sum && self.text().len() < LONGEST_JOINED_TEXT && self.children().all(is_text))
            .then(|| self.children().filter_map(Self::value).collect())
    }
}
