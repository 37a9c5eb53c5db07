//! Parsing source files into syntax trees.

use std::path::Path;

pub use tree_sitter::Node;
use tree_sitter::{Parser, Tree};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SourceLanguage {
    Go,
    Java,
    JavaScript,
    Python,
    Rust,
    Shell,
    Tsx,
    TypeScript,
}

impl SourceLanguage {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()? {
            "go" => Self::Go,
            "java" => Self::Java,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "py" => Self::Python,
            "rs" => Self::Rust,
            "sh" | "bash" => Self::Shell,
            "tsx" => Self::Tsx,
            "ts" | "mts" | "cts" => Self::TypeScript,
            _ => return None,
        })
    }

    fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Shell => tree_sitter_bash::LANGUAGE,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        }
        .into()
    }
}

/// A text with its syntax tree. Text that is not valid still has a tree, with error nodes in it.
pub struct ParsedSource<'a> {
    pub language: SourceLanguage,
    pub text: &'a str,
    tree: Tree,
}

impl<'a> ParsedSource<'a> {
    pub fn parse(language: SourceLanguage, text: &'a str) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&language.grammar()).expect("each grammar fits the library's version");
        let tree = parser.parse(text, None).expect("a parser with a language always gives a tree");
        Self { language, text, tree }
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text_of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }
}

/// Walks a node and all below it in the order of the text. It does not recurse, so deep nesting is safe.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = node.walk();
    std::iter::successors(Some(node), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}
