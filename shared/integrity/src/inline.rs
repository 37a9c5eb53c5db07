//! The regions of a source or build file that are tests, or that set how tests run.

use std::path::Path;

use ddc_syntax::{Node, ParsedSource, SourceLanguage};
use ddc_text::pattern;

use crate::cases::test_call;
use crate::names::{extension, file_name, is_in};
use crate::regions::Region;
use crate::trees::{children, field, identifiers, of_kinds};
use crate::{build_files, rust};

/// Returns the function that finds such regions in this kind of file, or `None` if this kind has none.
pub fn finder(path: &Path) -> Option<fn(&str) -> Vec<Region>> {
    Some(match (file_name(path).as_str(), extension(path).as_str()) {
        ("setup.cfg", _) => build_files::setup_cfg,
        ("pom.xml", _) => build_files::maven,
        ("CMakeLists.txt", _) => build_files::cmake,
        (_, "gradle" | "kts") => build_files::gradle,
        (_, "c" | "cc" | "cpp") => c,
        _ => match SourceLanguage::of(path)? {
            SourceLanguage::Rust => rust::regions,
            SourceLanguage::Java => java,
            SourceLanguage::Python => python,
            SourceLanguage::JavaScript => |text| javascript(SourceLanguage::JavaScript, text),
            SourceLanguage::TypeScript => |text| javascript(SourceLanguage::TypeScript, text),
            SourceLanguage::Tsx => |text| javascript(SourceLanguage::Tsx, text),
            // Go runs tests only from files that are named as tests.
            SourceLanguage::Go | SourceLanguage::Shell => return None,
        },
    })
}

fn c(text: &str) -> Vec<Region> {
    let main = pattern!(r"(void|int) main ?\(").find(text).map_or(text.len(), |main| main.start());
    let mut assertions = build_files::matches(text, pattern!(r"\b(assert\b[^=<>;]*)[^;]*;"));
    assertions.retain(|assertion| assertion.range.start > main);
    assertions
}

fn java(text: &str) -> Vec<Region> {
    let source = ParsedSource::parse(SourceLanguage::Java, text);
    let nodes = of_kinds(source.root(), "method_declaration assert_statement");
    let from_main = nodes.skip_while(|node| field(&source, *node, "name") != "main");
    let assertions = from_main.filter(|node| node.kind() == "assert_statement");
    assertions
        .map(|node| Region::test(assertion_key(&source, node.named_child(0)), node.byte_range()))
        .collect()
}

fn python(text: &str) -> Vec<Region> {
    let source = ParsedSource::parse(SourceLanguage::Python, text);
    let region = |statement: Node<'_>| {
        let node = statement.child_by_field_name("definition").unwrap_or(statement);
        let name = field(&source, node, "name");
        let (key, is_test) = match node.kind() {
            // A function such as `test_connection(host)` that asserts nothing is part of the program.
            "function_definition" if pattern!("^(self_?)?test").is_match(name) => {
                (format!("def {name}"), asserts(&source, node))
            }
            "class_definition"
                if name.starts_with("Test") || field(&source, node, "superclasses").contains("TestCase") =>
            {
                (format!("class {name}"), true)
            }
            "assert_statement" => (assertion_key(&source, node.named_child(0)), true),
            "if_statement" if identifiers(&source, node).next() == Some("__name__") => {
                ("if __name__".into(), tests_the_program(&source, node))
            }
            "expression_statement" if identifiers(&source, node).next() == Some("__test__") => {
                ("__test__".into(), true)
            }
            _ => return None,
        };
        Some(Region { is_test, ..Region::test(key, statement.byte_range()) })
    };
    let mut regions = Vec::from_iter(children(source.root()).into_iter().filter_map(region));
    let mut owner = "the module".to_owned();
    for node in of_kinds(source.root(), "function_definition class_definition expression_statement") {
        match node.kind() {
            "function_definition" => owner = format!("def {}", field(&source, node, "name")),
            "class_definition" => owner = format!("class {}", field(&source, node, "name")),
            _ if node.named_child(0).is_some_and(|only| only.kind() == "string") => {
                let is_test = source.text_of(node).contains(">>>");
                regions.push(Region::attached(
                    format!("the examples of {owner}"),
                    node.byte_range(),
                    is_test,
                ));
            }
            _ => {}
        }
    }
    regions
}

fn javascript(language: SourceLanguage, text: &str) -> Vec<Region> {
    let source = ParsedSource::parse(language, text);
    let region = |statement: Node<'_>| {
        let condition = field(&source, statement, "condition");
        let (key, is_test) = if condition.contains("import.meta.vitest") {
            ("if (import.meta.vitest)".into(), true)
        } else if condition.contains("require.main") || condition.contains("import.meta.main") {
            ("the entry point".into(), tests_the_program(&source, statement))
        } else {
            let expression =
                statement.named_child(0).filter(|_| statement.kind() == "expression_statement")?;
            let call = expression
                .named_child(0)
                .filter(|_| expression.kind() == "await_expression")
                .unwrap_or(expression);
            match test_call(&source, call) {
                Some((function, title)) => (format!("{function} {title}"), true),
                None if pattern!(r"^(console\.)?assert\b").is_match(field(&source, call, "function")) => {
                    (assertion_key(&source, call.child_by_field_name("arguments")?.named_child(0)), true)
                }
                None => return None,
            }
        };
        Some(Region { is_test, ..Region::test(key, statement.byte_range()) })
    };
    children(source.root()).into_iter().filter_map(region).collect()
}

/// An assertion is known by what it examines, so that it stays the same one when it expects something else.
fn assertion_key(source: &ParsedSource<'_>, condition: Option<Node<'_>>) -> String {
    let subject = condition.and_then(|it| {
        if is_in("comparison_operator binary_expression", it.kind()) { it.named_child(0) } else { Some(it) }
    });
    format!("assert {}", subject.map_or("", |subject| source.text_of(subject)))
}

fn asserts(source: &ParsedSource<'_>, node: Node<'_>) -> bool {
    of_kinds(node, "assert_statement").next().is_some()
        || identifiers(source, node).any(|name| name.starts_with("assert") || name == "raises")
}

/// A program's entry point counts only if it is there to test the program.
fn tests_the_program(source: &ParsedSource<'_>, node: Node<'_>) -> bool {
    let calls_test = |call| pattern!(r"(^|\.)_?(self_?)?test\w*$").is_match(field(source, call, "function"));
    asserts(source, node)
        || identifiers(source, node).any(|name| is_in("doctest unittest pytest", name))
        || of_kinds(node, "call call_expression").any(calls_test)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::regions::{splice, with_new_tests};
    use proptest::prelude::*;

    /// In each text, `CODE` is in the program and `WANT` is in a test.
    const FILES: [(&str, &str); 9] = [
        (
            "a.rs",
            "/// ```\n/// WANT\n/// ```\nfn a() { \"#[test]\"; CODE }\n#[cfg(test)]\n// why\nmod t { const A: u8 = WANT; }\n\
            impl A { #[cfg(test)] fn b() { WANT } fn c() { CODE } }",
        ),
        (
            "a.py",
            "def f():\n    '>>> WANT'\n    return '''\ndef test_no():\n    assert CODE\n'''\n\
            @mark(\nWANT)\ndef test_a():\n    assert f(\n) == WANT\nassert f() == WANT\n",
        ),
        (
            "b.py",
            "def test_connection():\n    return CODE\nclass A(unittest.TestCase):\n    x = WANT\n\
            if __name__ == '__main__':\n    print(CODE)\n",
        ),
        (
            "a.js",
            "const a = `\ntest('no', CODE)`;\n  test('a', () => {\nf(WANT)\n}); f(CODE);\nassert.equal(f(), WANT);\n",
        ),
        ("a.ts", "export const a: number = CODE;\nif (import.meta.vitest) { f<A>(WANT) }\n"),
        (
            "A.java",
            "class A { int f() { assert CODE; } static void main() { /* assert CODE; */ assert f() == WANT; } }",
        ),
        ("a.c", "int f() { assert(CODE); }\nint main() { assert(f() == WANT); }"),
        (
            "pom.xml",
            "<project><!-- <test>CODE</test> --><plugin><version>WANT</version>\
            <artifactId>maven-surefire-plugin</artifactId></plugin><skipTests >WANT</skipTests></project>",
        ),
        ("build.gradle", "test {\n  a WANT\n\n// why\n  b WANT\n}\nversion = CODE\n"),
    ];

    #[test]
    fn tests_and_code_are_taken_back_apart() {
        for (path, template) in FILES {
            let find = finder(Path::new(path)).unwrap();
            let text = |code, want| template.replace("CODE", code).replace("WANT", want);
            let (old, new) = (text("c1", "w1"), text("c2", "w2"));
            let old_tests = splice((&old, find(&old)), (&new, find(&new)), |_, _| false).unwrap();
            assert_eq!(old_tests.text, text("c2", "w1"));
            assert_eq!(with_new_tests((&old, find(&old)), (&new, find(&new))), text("c1", "w2"));
        }
    }

    #[test]
    fn a_first_test_module_goes_onto_the_old_code_without_the_examples_of_new_code() {
        let (old, tests) = ("fn a() {\n    if b {\n    }\n}\n", "#[cfg(test)]\nmod tests {}");
        let new = format!("/// ```\n/// c()\n/// ```\nfn c() {{\n}}\n\n{tests}\n{old}");
        let text = with_new_tests((old, rust::regions(old)), (&new, rust::regions(&new)));
        assert_eq!(text, format!("{old}\n{tests}\n"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_file_gives_regions_that_lie_in_it(file in 0..FILES.len(), at in 0..200usize, junk in "[中{}()'\"#/<\n]{1,3}") {
            let (path, template) = FILES[file];
            let mut text = template.to_owned();
            text.insert_str(at % template.len(), &junk);
            for region in finder(Path::new(path)).unwrap()(&text) {
                prop_assert!(text.get(region.range).is_some());
            }
        }
    }
}
