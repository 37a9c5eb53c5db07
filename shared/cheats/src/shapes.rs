//! Functions, calls and returns, read the same way in every language.

use crate::grammar::{LanguageFamily, NodeField, NodeRole};
use crate::tree::TreeNode;

impl<'a> TreeNode<'a> {
    pub fn is_statement(self) -> bool {
        self.parent().is_some_and(|parent| parent.is(NodeRole::Block))
            && !matches!(self.role(), NodeRole::Token | NodeRole::Comment | NodeRole::Block)
    }

    /// Whether a literal is a statement all by itself.
    pub fn is_docstring(self) -> bool {
        self.parent().is_some_and(|parent| parent.is_statement() && parent.span().len() == 2)
    }

    pub fn enclosing(self, role: NodeRole) -> Option<Self> {
        self.ancestors().find(|ancestor| ancestor.is(role))
    }

    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.descendants().filter(|node| node.is(NodeRole::Name)).map(Self::text)
    }

    /// Whether one of the names in it contains one of these words, which are in lower case.
    pub fn mentions(self, words: &[&str]) -> bool {
        self.names().map(str::to_lowercase).any(|name| words.iter().any(|word| name.contains(word)))
    }

    /// The expression inside brackets, a sign, a reference or a statement.
    pub fn unwrapped(self) -> Self {
        let inner = |node: &Self| {
            let mut operands = node.operands();
            let is_wrapper = matches!(node.role(), NodeRole::Other | NodeRole::Label);
            operands.next().filter(|_| is_wrapper && operands.next().is_none())
        };
        std::iter::successors(Some(self), inner).take(8).last().unwrap_or(self)
    }

    /// The name of a function or class: its own, or the one that it is assigned to.
    pub fn defined_name(self) -> Option<&'a str> {
        let holder =
            self.parent().filter(|parent| matches!(parent.role(), NodeRole::Binding | NodeRole::Pair));
        let name = self.child(NodeField::Left).or_else(|| holder?.child(NodeField::Left))?;
        name.value().or_else(|| name.names().last())
    }

    /// The names of a function's parameters, without the receiver.
    pub fn parameters(self) -> Vec<&'a str> {
        let Some(list) = self.child(NodeField::Parameters) else { return Vec::new() };
        if list.is(NodeRole::Name) {
            return vec![list.text()];
        }
        let names_of = |parameter: Self| {
            let named = parameter.children().filter(|child| child.field() == NodeField::Left);
            let named = Vec::from_iter(named.map(Self::text));
            if named.is_empty() { Vec::from_iter(parameter.names().take(1)) } else { named }
        };
        list.operands().flat_map(names_of).filter(|name| !matches!(*name, "self" | "cls")).collect()
    }

    /// The last name of what a call, or a list of arguments, calls.
    pub fn callee(self) -> Option<&'a str> {
        let arguments = if self.is(NodeRole::Arguments) { self } else { self.arguments()? };
        let before = arguments.preceding().take(2).find(|node| node.text() != "!")?;
        before.is(NodeRole::Name).then(|| before.text())
    }

    pub fn arguments(self) -> Option<Self> {
        self.children().find(|child| child.is(NodeRole::Arguments))
    }

    /// The condition of a branch, and what it leads to.
    pub fn condition_and_consequence(self) -> Option<(Self, Self)> {
        match self.child(NodeField::Condition) {
            Some(condition) => Some((condition, self.child(NodeField::Consequence)?)),
            // Python's `a if b else c` has no fields.
            None => self.operands().nth(1).zip(self.operands().next()),
        }
    }

    /// The value that a node gives back: by `return`, or as the last expression of a Rust block.
    pub fn returned(self) -> Option<Self> {
        if self.is(NodeRole::Return) {
            return self.children().nth(1).filter(|value| value.text() != ";");
        }
        let is_last = self.next_sibling().is_some_and(|next| next.text() == "}");
        let is_tail = self.family() == LanguageFamily::Rust && self.is_statement() && is_last;
        let is_body = self.field() == NodeField::Body
            && !self.is(NodeRole::Block)
            && self.parent().is_some_and(|parent| parent.is(NodeRole::Function));
        (is_body || is_tail && self.is_in_function() && !self.text().ends_with(';')).then_some(self)
    }

    pub fn returns(self) -> impl Iterator<Item = Self> {
        self.descendants().filter_map(Self::returned)
    }

    /// A literal as it is written, with its sign.
    pub fn shown(self) -> String {
        let signed = self.parent().filter(|parent| parent.text().strip_prefix('-') == Some(self.text()));
        ddc_text::one_line(signed.unwrap_or(self).text(), 60)
    }
}
