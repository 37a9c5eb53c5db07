//! The values and words that a project has of its own, and so did not take from a test.

use std::collections::HashSet;

use crate::grammar::NodeRole;
use crate::literal::word_parts;
use crate::tree::TreeNode;

#[derive(Default)]
pub struct ProjectVocabulary {
    values: HashSet<String>,
    words: HashSet<String>,
}

impl ProjectVocabulary {
    /// Takes in a node of the code as it was before the work. Comments and docstrings are left out, since their
    /// examples are often those of the tests.
    pub fn learn_old_code(&mut self, node: TreeNode<'_>) {
        self.values.extend(node.value().map(str::to_owned));
        if matches!(node.role(), NodeRole::Name | NodeRole::Text | NodeRole::Regex) && !node.is_docstring() {
            self.learn_words(node.text());
        }
    }

    pub fn learn_words(&mut self, text: &str) {
        self.words.extend(word_parts(text).map(str::to_lowercase));
    }

    pub fn has_value(&self, value: &str) -> bool {
        self.values.contains(value)
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words.contains(&word.to_lowercase())
    }
}
