//! Short ways to read a syntax tree.

use ddc_syntax::{Node, ParsedSource, descendants};

use crate::names::is_in;

/// The named children of a node, comments included.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// The text of a node's field, or nothing if the node lacks that field.
pub fn field<'a>(source: &ParsedSource<'a>, node: Node<'_>, name: &str) -> &'a str {
    node.child_by_field_name(name).map_or("", |child| source.text_of(child))
}

/// The nodes of these kinds, from this node down.
pub fn of_kinds<'t>(node: Node<'t>, kinds: &str) -> impl Iterator<Item = Node<'t>> {
    descendants(node).filter(move |node| node.is_named() && is_in(kinds, node.kind()))
}

/// The names of variables, functions, types and members, from this node down.
pub fn identifiers<'a>(source: &ParsedSource<'a>, node: Node<'_>) -> impl Iterator<Item = &'a str> {
    descendants(node)
        .filter(|node| node.kind().ends_with("identifier") && node.child_count() == 0)
        .map(|node| source.text_of(node))
}

pub fn is_string(node: Node<'_>) -> bool {
    let kinds =
        "string raw_string template_string string_literal raw_string_literal interpreted_string_literal";
    node.is_named() && is_in(kinds, node.kind())
}

pub fn unquoted(literal: &str) -> &str {
    literal.trim_matches(['"', '\'', '`'])
}
