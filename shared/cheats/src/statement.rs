//! Statements written in one spelling, so that a pattern need not care for layout, quotes or comments.

use std::collections::HashMap;

use regex::bytes::{Regex, RegexBuilder};

use crate::edit::{CodeEdit, CodeVersion};
use crate::grammar::NodeRole;
use crate::tree::TreeNode;

pub struct PlainStatement<'a> {
    pub node: TreeNode<'a>,
    /// Its tokens, with a space only between words. Each statement inside it is one `@`. Strings are in
    /// double quotes, and are empty if they are prose.
    pub text: String,
}

impl PlainStatement<'_> {
    pub fn matches(&self, pattern: &Regex) -> bool {
        pattern.is_match(self.text.as_bytes())
    }

    pub fn quoted(&self) -> String {
        format!("`{}`", ddc_text::one_line(self.node.text().lines().next().unwrap_or_default(), 100))
    }
}

/// Without Unicode classes a pattern compiles much faster.
pub fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .ignore_whitespace(true)
        .build()
        .expect("the patterns are fixed and tested")
}

/// The statements of a file, before and after a change.
pub struct StatementChange<'a> {
    pub added: Vec<PlainStatement<'a>>,
    pub old: Vec<PlainStatement<'a>>,
}

impl<'a> StatementChange<'a> {
    pub fn of(edit: &'a CodeEdit<'a>) -> Self {
        let old = edit.old.as_ref().map(statements).unwrap_or_default();
        let mut added = statements(&edit.new);
        let mut growth: HashMap<String, isize> = HashMap::new();
        for (version, step) in [(&old, -1), (&added, 1)] {
            for statement in version {
                *growth.entry(statement.text.clone()).or_default() += step;
            }
        }
        added.retain(|statement| edit.is_added(statement.node) && growth[&statement.text] > 0);
        Self { added, old }
    }
}

fn statements<'a>(version: &'a CodeVersion<'a>) -> Vec<PlainStatement<'a>> {
    let mut found: Vec<PlainStatement<'a>> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for node in version.code().filter(|node| !node.is(NodeRole::Comment)) {
        while open.pop_if(|last| !found[*last].node.span().contains(&node.index)).is_some() {}
        if node.is_statement() {
            if let Some(outer) =
                open.last().map(|outer| &mut found[*outer].text).filter(|text| !text.ends_with('@'))
            {
                outer.push('@');
            }
            open.push(found.len());
            found.push(PlainStatement { node, text: String::new() });
        }
        if let Some(current) = open.last().filter(|_| node.span().len() == 1) {
            append(&mut found[*current].text, node);
        }
    }
    found
}

fn append(text: &mut String, token: TreeNode<'_>) {
    let is_in_words = |character: char| character.is_alphanumeric() || character == '_';
    match token.value() {
        Some(value) if token.is(NodeRole::Text) => {
            let is_prose = value.contains(['"', '\n']) || value.matches(' ').count() > 1;
            text.extend(["\"", if is_prose { "" } else { value }, "\""]);
        }
        _ => {
            if text.ends_with(is_in_words) && token.text().starts_with(is_in_words) {
                text.push(' ');
            }
            text.push_str(token.text().trim());
        }
    }
}
