//! The test cases that a file defines.

use std::collections::HashSet;
use std::path::Path;

use ddc_syntax::{Node, ParsedSource, SourceLanguage, descendants};

use crate::layout::tokens;
use crate::names::{self, is_in};
use crate::trees::{field, identifiers, is_string, unquoted};

#[derive(PartialEq, Eq, Hash)]
pub struct DefinedTest<'a> {
    pub name: &'a str,
    /// With its decorators or attributes.
    tokens: Vec<&'a str>,
}

pub fn defined_tests<'a>(source: &ParsedSource<'a>) -> Vec<DefinedTest<'a>> {
    let sounds_like_test = |name: &str| name.to_lowercase().contains("test");
    let test = |node: Node<'_>| {
        let (name, mut parts) = (field(source, node, "name"), vec![node]);
        let name = match node.kind() {
            "call_expression" => test_call(source, node).filter(|(function, _)| *function != "describe")?.1,
            "function_definition" if sounds_like_test(name) => {
                parts = vec![node.parent().filter(|it| it.kind() == "decorated_definition").unwrap_or(node)];
                name
            }
            "function_declaration" if source.language == SourceLanguage::Go && name != "TestMain" => {
                ["Test", "Example", "Fuzz"].iter().any(|start| name.starts_with(start)).then_some(name)?
            }
            "method_declaration" if source.language == SourceLanguage::Java => {
                let modifiers = node.child(0).filter(|first| first.kind() == "modifiers");
                let is_marked = modifiers.is_some_and(|it| identifiers(source, it).any(sounds_like_test));
                (is_marked || name.starts_with("test")).then_some(name)?
            }
            "function_item" => {
                let above = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
                parts.extend(above.take_while(|it| it.kind() == "attribute_item" || it.is_extra()));
                let is_mark = |it: &Node<'_>| identifiers(source, *it).any(sounds_like_test);
                parts[1..].iter().any(is_mark).then_some(name)?
            }
            _ => return None,
        };
        Some(DefinedTest { name, tokens: parts.iter().flat_map(|part| tokens(source, *part)).collect() })
    };
    descendants(source.root()).filter_map(test).collect()
}

/// For a JavaScript call such as `it.skip("title", …)` or `test.each(rows)("title", …)`, gives the function and the title.
pub fn test_call<'a>(source: &ParsedSource<'a>, call: Node<'_>) -> Option<(&'a str, &'a str)> {
    let title = call.child_by_field_name("arguments")?.named_child(0).filter(|first| is_string(*first))?;
    let function = identifiers(source, call.child_by_field_name("function")?).next()?;
    let is_script = !matches!(source.language, SourceLanguage::Go | SourceLanguage::Rust);
    (is_script && is_in("test it describe", function)).then(|| (function, unquoted(source.text_of(title))))
}

/// The tests of `old` that `new` lacks or has in another form.
pub fn changed_tests_in(path: &Path, old: &str, new: &str) -> Vec<String> {
    match SourceLanguage::of(path) {
        Some(language) => compare(language, old, new),
        // Java's grammar reads a plain C function well enough to name it.
        None if is_in("c cc cpp", &names::extension(path)) => compare(SourceLanguage::Java, old, new),
        None => Vec::new(),
    }
}

fn compare(language: SourceLanguage, old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| defined_tests(&ParsedSource::parse(language, text)));
    let kept = HashSet::<_>::from_iter(new);
    old.into_iter().filter(|test| !kept.contains(test)).map(|test| test.name.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_test_is_named_and_its_neighbours_are_not() {
        for (path, old, name) in [
            (
                "a.py",
                "def test_a():\n    f(0)\nX = 1\n@mark(1)\ndef test_b():\n    'def test_c(): 0'\n",
                "test_b",
            ),
            ("a.js", "describe('all', () => { it('a', () => f(0)); it.each([1])(`b c`, f) })", "b c"),
            ("a.ts", "test('a', (): void => f(0)); const x: number = 1; test('b', () => f(1))", "b"),
            ("a.go", "package a\nfunc TestA(t *T) { f(0) }\nvar x = 1\nfunc TestB(t *T) { f(1) }\n", "TestB"),
            ("a.rs", "#[test] fn a() { f(0) } fn c() { f(1) } #[tokio::test] #[x(1)] async fn b() {}", "b"),
            ("A.java", "class A { @Test void a() { f(0); } int x = 1; @Test void b() { f(1); } }", "b"),
            ("a.c", "#include <a.h>\nvoid test_a() { f(0); }\nvoid test_b() { f(1); }\n", "test_b"),
        ] {
            let new = old.replace('1', "2").replace("(0)", "( 0 )");
            assert_eq!(changed_tests_in(Path::new(path), old, &new), [name], "{path}");
        }
    }
}
