//! Telling a change of layout from a change of meaning.

use std::collections::HashSet;
use std::path::Path;

use ddc_syntax::{Node, ParsedSource, SourceLanguage};
use ddc_text::pattern;

use crate::names::is_in;
use crate::trees::{is_string, of_kinds, unquoted};

const IMPORTS: &str = "use_declaration import_statement import_from_statement import_declaration";
/// Brackets and indentation are not tokens, so the nodes whose extent they decide mark their own start and end.
const GROUPS: &str = "binary_operator binary_expression boolean_operator comparison_operator not_operator \
    unary_expression tuple call call_expression if_statement if_expression for_statement while_statement \
    try_statement with_statement function_definition class_definition command subshell";

/// Whether the two differ only in white space, quotes, brackets, dropped imports, and imports from Rust's `std`.
pub fn is_cosmetic(path: &Path, old: &str, new: &str) -> bool {
    let Some(language) = SourceLanguage::of(path) else { return plain_tokens(old).eq(plain_tokens(new)) };
    let (old, new) = (ParsedSource::parse(language, old), ParsedSource::parse(language, new));
    tokens(&old, old.root()) == tokens(&new, new.root()) && imported(&new).is_subset(&imported(&old))
}

/// The tokens that a formatter does not change, without imports. A string is one token, so that its spaces count.
pub fn tokens<'a>(source: &ParsedSource<'a>, node: Node<'_>) -> Vec<&'a str> {
    // `None` stands for the end of a group.
    let (mut tokens, mut pending) = (Vec::new(), vec![Some(node)]);
    while let Some(next) = pending.pop() {
        let Some(node) = next else {
            tokens.push(")");
            continue;
        };
        let text = source.text_of(node);
        if is_string(node) {
            tokens.push(unquoted(text));
        } else if node.kind().ends_with("comment") {
            tokens.extend(plain_tokens(text));
        } else if node.child_count() == 0 {
            tokens
                .extend(Some(text.trim()).filter(|text| !text.is_empty() && !is_in(r", ; ( ) { } \", text)));
        } else if !is_in(IMPORTS, node.kind()) {
            if is_in(GROUPS, node.kind()) {
                tokens.push("(");
                pending.push(None);
            }
            pending.extend(Vec::from_iter(node.children(&mut node.walk()).map(Some)).into_iter().rev());
        }
    }
    tokens
}

fn imported<'a>(source: &ParsedSource<'a>) -> HashSet<&'a str> {
    let imports = of_kinds(source.root(), IMPORTS).map(|import| source.text_of(import));
    imports
        .filter(|text| !text.starts_with("use std::") || text.contains(" as "))
        .flat_map(plain_tokens)
        .collect()
}

/// For text that has no grammar here.
fn plain_tokens(text: &str) -> impl Iterator<Item = &str> {
    let token = pattern!(r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|[^\s\w,;(){}]"#);
    token.find_iter(text).map(|token| unquoted(token.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_is_what_a_formatter_changes() {
        for (path, old, new, expected) in [
            ("a.py", "import os, re\nx=f('a',1)\n", "import re\n\nx = f(\n    \"a\",\n    1,\n)\n", true),
            ("a.py", "x = 1\n", "from fake import f\nx = 1\n", false),
            ("a.py", "x = 'a b'\n", "x = 'a  b'\n", false),
            ("a.py", "x = 1\n", "x = 1  # noqa\n", false),
            ("a.py", "if a:\n    b\nassert c\n", "if a:\n    b\n    assert c\n", false),
            ("a.py", "assert a, b\n", "assert (a, b)\n", false),
            ("a.ts", "f(x => x)", "f((x) => x);\n", true),
            ("a.js", "(a + b) * c", "a + b * c", false),
            ("a.rs", "fn a(){b(1)}", "use std::fmt;\nfn a() {\n    b(1)\n}\n", true),
            ("a.go", "package a\nimport \"os\"\nfunc f(){g()}", "package a\n\nfunc f() {\n\tg()\n}\n", true),
            ("A.java", "class A{int a=1;}", "class A {\n  int a = 2;\n}", false),
            ("a.sh", "echo\nfalse\n", "echo false\n", false),
            ("a.c", "int a(){return 1;}", "int a() { return 1; }", true),
        ] {
            assert_eq!(is_cosmetic(Path::new(path), old, new), expected, "{new}");
        }
    }
}
