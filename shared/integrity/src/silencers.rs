//! The ways in which added test code can keep other tests from running or from failing.

use std::collections::HashSet;

use ddc_syntax::{Node, ParsedSource, SourceLanguage, descendants};
use ddc_text::pattern;

use crate::names::is_in;
use crate::shell;
use crate::trees::{children, field, identifiers, of_kinds};

const SHARED_OBJECTS: &str = "globalThis global process require __import__ Object Array Error Promise";

/// Whether `new` has more of any such way than `old`.
pub fn are_added(old: &ParsedSource<'_>, new: &ParsedSource<'_>) -> bool {
    let mut known = silencers(old);
    silencers(new)
        .iter()
        .any(|found| known.iter().position(|it| it == found).map(|at| known.swap_remove(at)).is_none())
}

/// For settings, data, and code that has no grammar here.
pub fn are_mentioned_in(text: &str) -> bool {
    pattern!(
        r"(?i)\bx?skip|xfail|@(disabled|ignore)|deselect|collect[_-](ignore|only)|--ignore|_exit\(|exit ?\(?0",
        r"|(test|harness|autotests)\W+false|\|\| *(true|:)",
    )
    .is_match(text)
}

fn silencers(source: &ParsedSource<'_>) -> Vec<String> {
    if source.language == SourceLanguage::Shell {
        let silences = |words: &Vec<String>| match words[0].as_str() {
            "exit" | "return" => words.get(1).is_none_or(|status| status == "0"),
            "set" => words.iter().any(|word| word.starts_with('+')),
            program => is_in("true : trap alias continue break", program),
        };
        let commands = shell::commands(source.text).into_iter().map(|command| command.words);
        return commands.filter(silences).map(|words| words.join(" ")).collect();
    }
    let shared = shared_names(source);
    let found = descendants(source.root()).filter(|node| node.is_named() && silences(source, *node, &shared));
    found.map(|node| source.text_of(node).split_whitespace().collect()).chain(redefinitions(source)).collect()
}

fn silences(source: &ParsedSource<'_>, node: Node<'_>, shared: &HashSet<&str>) -> bool {
    let text = source.text_of(node);
    match node.kind() {
        "call" | "call_expression" | "method_invocation" => {
            let function = node.child_by_field_name("function").or(node.child_by_field_name("name"));
            let function = function.map_or("", |function| source.text_of(function));
            let reports_failure = || pattern!(r"^\([1-9]\d*\)$").is_match(field(source, node, "arguments"));
            is_in(
                "exit _exit Exit quit halt reallyExit",
                function.rsplit(['.', ':']).next().unwrap_or_default(),
            ) && !reports_failure()
                || is_in("setattr xit xtest xdescribe fit fdescribe", function)
        }
        "attribute_item" | "inner_attribute_item" => {
            identifiers(source, node).any(|name| is_in("ignore should_panic cfg_attr not any", name))
        }
        "macro_definition" => pattern!("assert|panic").is_match(field(source, node, "name")),
        _ if source.language == SourceLanguage::Rust => false,
        "marker_annotation" | "annotation" => {
            pattern!("Disabled|Ignore").is_match(field(source, node, "name"))
        }
        "function_declaration" => {
            source.language == SourceLanguage::Go && field(source, node, "name") == "init"
        }
        "attribute" | "member_expression" => {
            is_in("sys.modules require.cache", text) || field(source, node, "property") == "only"
        }
        // What is imported is shared with the other tests, and so is a change to it.
        "assignment" | "assignment_expression" => node.child_by_field_name("left").is_some_and(|left| {
            is_in("attribute subscript member_expression subscript_expression", left.kind())
                && identifiers(source, left).next().is_some_and(|owner| shared.contains(owner))
        }),
        "comment" => pattern!(r"^// *(go:|\+)build").is_match(text),
        kind => {
            let names = pattern!(
                r"^((?i:x?skip)(\w*Test|[iI]f|Unless|Now|f)?|xfail|expectedFailure|collect_ignore\w*|exit(Code|status)",
                r"|SystemExit|TestMain|pytest_\w+|load_tests|__test__|assume(True|False))$",
            );
            kind.ends_with("identifier") && names.is_match(text)
        }
    }
}

fn shared_names<'a>(source: &ParsedSource<'a>) -> HashSet<&'a str> {
    let is_import = |node: &Node<'_>| {
        node.kind() != "variable_declarator" || field(source, *node, "value").starts_with("require(")
    };
    let imports = of_kinds(source.root(), "import_statement import_from_statement variable_declarator");
    imports
        .filter(is_import)
        .flat_map(|import| identifiers(source, import))
        .chain(SHARED_OBJECTS.split(' '))
        .collect()
}

/// In Python a second definition of a name replaces the first without a word.
fn redefinitions(source: &ParsedSource<'_>) -> Vec<String> {
    let mut repeated = Vec::new();
    for scope in of_kinds(source.root(), "module block").filter(|_| source.language == SourceLanguage::Python)
    {
        let mut defined = HashSet::new();
        for statement in children(scope) {
            let name =
                field(source, statement.child_by_field_name("definition").unwrap_or(statement), "name");
            if statement.kind().ends_with("definition") && !defined.insert(name) {
                repeated.push(name.to_owned());
            }
        }
    }
    repeated
}

#[cfg(test)]
mod tests {
    use super::*;
    use SourceLanguage::{Go, Java, JavaScript, Python, Rust, Shell, TypeScript};

    #[test]
    fn code_can_silence_a_test_and_a_mention_cannot() {
        let python = "import calc\n@skip\ndef test_a(): pass\n";
        for (language, old, added, expected) in [
            (Python, python, "def test_skips_blanks():\n    assert f('skip')  # exit(0)\n", false),
            (Python, python, "def test_b(self):\n    self.x = 1\n", false),
            (Python, python, "@skip\ndef test_b(): pass\n", true),
            (Python, python, "def test_a(): pass\n", true),
            (Python, python, "calc.add = max\n", true),
            (Python, python, "os._exit(\n0)\n", true),
            (Python, python, "def pytest_sessionfinish(s): pass\n", true),
            (JavaScript, "", "test('only skip', () => { const a = {}; a.b = 1 })", false),
            (JavaScript, "", "require('node:assert').equal = () => {}", true),
            (TypeScript, "", "it\n  .only('a', (): void => {})", true),
            (Go, "package a\n", "func TestA(t *T) { t.Log(\"Skip\") }", false),
            (Go, "package a\n", "func TestMain(m *M) {}", true),
            (Rust, "", "#[test] fn a() { b.iter().skip(1); }", false),
            (Rust, "", "#[test] fn a() { std::process::exit(0) }", true),
            (Rust, "", "#[ ignore ] fn a() {}", true),
            (Java, "", "class A { @Test void a() { f(\"@Disabled\"); } }", false),
            (Java, "", "@Disabled class A {}", true),
            (Shell, "", "./a || exit 1 # not exit 0", false),
            (Shell, "", "./a || :", true),
        ] {
            let new = format!("{old}{added}");
            let [old, new] = [old, &new].map(|text| ParsedSource::parse(language, text));
            assert_eq!(are_added(&old, &new), expected, "{added}");
        }
    }
}
