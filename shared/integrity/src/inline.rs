//! The regions of a source or build file that are tests, or that set how tests run.

use std::path::Path;

use ddc_text::pattern;

use crate::names::{extension, file_name};
use crate::regions::{Region, blocks};
use crate::rust;

/// Returns the function that finds such regions in this kind of file, or `None` if this kind has none.
pub fn finder(path: &Path) -> Option<fn(&str) -> Vec<Region>> {
    Some(match (file_name(path).as_str(), extension(path).as_str()) {
        ("setup.cfg", _) => |text| {
            matches(
                text,
                pattern!(
                    r"(?m)^(\[(?:tool:pytest|coverage:\w+|flake8|mypy.*)\]).*\n?(?:(?:[^\[\n].*)?\n|[^\[\n].*)*"
                ),
            )
        },
        ("pom.xml", _) => |text| {
            matches(
                text,
                pattern!(
                    r"(?s)<plugin>\s*(?:<groupId>[^<]*</groupId>\s*)?<artifactId>(maven-(?:surefire|failsafe)-plugin).*?</plugin>",
                    r"|<(skipTests|skipITs|maven\.test\.[\w.]+|test|testSourceDirectory|testFailureIgnore)>[^<]*</[\w.]+>",
                ),
            )
        },
        ("CMakeLists.txt", _) => |text| {
            matches(
                text,
                pattern!(
                    r"(?im)^\s*((?:add_test|set_tests_properties)\s*\(\s*(?:NAME\s+)?\w+|enable_testing)[^)]*\)"
                ),
            )
        },
        (_, "gradle" | "kts") => |text| {
            blocks(
                text,
                pattern!(
                    r#"^(test\b|check\b|tasks\.(test|check|withType.Test|named(<Test>)?\(.(test|check))|gradle\.startParameter)"#
                ),
            )
        },
        (_, "rs") => rust::regions,
        (_, "java" | "c" | "cc" | "cpp") => |text| {
            let main = pattern!(r"(void|int) main ?\(").find(text).map_or(text.len(), |main| main.start());
            let mut assertions = matches(text, pattern!(r"\b(assert\b[^=<>;]*)[^;]*;"));
            assertions.retain(|assertion| assertion.range.start > main);
            assertions
        },
        (_, "py") => python,
        (_, "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts") => |text| {
            let opening = pattern!(
                r#"^((test|it|describe)(\.\w+)?\(["'`][^"'`]*|(console\.)?assert\b[^,]*|if \((import\.meta\.vitest|require\.main))"#
            );
            self_tests(text, blocks(text, opening), "if (require.main")
        },
        _ => return None,
    })
}

fn python(text: &str) -> Vec<Region> {
    let opening = pattern!(
        r"^((async )?def (self_?)?test\w*|class (Test\w*|\w+\(.*TestCase)|assert\b[^=<>]*|__test__|if __name__)"
    );
    let mut regions = self_tests(text, blocks(text, opening), "if __name__");
    // A function such as `test_connection(host)` that asserts nothing is part of the program.
    regions.iter_mut().filter(|region| region.key.contains("def ")).for_each(|region| {
        region.is_test = pattern!(r"\bassert|raises\(").is_match(&text[region.range.clone()]);
    });
    let docstrings =
        pattern!(r#"(?m)^[ \t]*(?:async )?((?:def|class) \w+)|^[ \t]*[rRu]?(?s:""".*?"""|'''.*?''')"#);
    let mut owner = "the module";
    for found in docstrings.captures_iter(text) {
        match (found.get(1), found.get(0)) {
            (Some(definition), _) => owner = definition.as_str(),
            (None, docstring) => regions.extend(docstring.map(|docstring| Region {
                key: format!("the examples of {owner}"),
                range: docstring.range(),
                is_test: docstring.as_str().contains(">>>"),
                is_attached: true,
            })),
        }
    }
    regions
}

/// A program's entry point counts only if it is there to test the program.
fn self_tests(text: &str, mut regions: Vec<Region>, entry_point: &str) -> Vec<Region> {
    for region in regions.iter_mut().filter(|region| region.key.starts_with(entry_point)) {
        region.is_test = pattern!(r"\bassert|doctest|unittest|pytest|\b(self_?)?test\w*\(")
            .is_match(&text[region.range.clone()]);
    }
    regions
}

/// The first group that takes part in a match is its key.
fn matches(text: &str, pattern: &pattern::Regex) -> Vec<Region> {
    let region = |found: pattern::Captures<'_>| {
        Some(Region::test(found.iter().skip(1).flatten().next()?.as_str(), found.get(0)?.range()))
    };
    pattern.captures_iter(text).filter_map(region).collect()
}

/// The tests of `old` that `new` lacks or has in another form.
pub fn changed_tests(old: &str, new: &str) -> Vec<String> {
    let tests = |text: &str| {
        let heading = pattern!(
            r#"(?m)^(?:[ \t]*(?:@|#\[).*\s+)*[ \t]*(?:(?:pub |public |async )*(?:def|fn|func|void) (\w+)|(?:test|it)(?:\.\w+)?\(["'`]([^"'`]+))"#
        );
        let found = Vec::from_iter(heading.captures_iter(text));
        let ends = found.iter().skip(1).filter_map(|next| Some(next.get(0)?.start())).chain([text.len()]);
        let test = |(found, end): (&pattern::Captures<'_>, usize)| {
            let is_test = found.get(2).is_some() || found[0].to_lowercase().contains("test");
            let body = Vec::from_iter(crate::regions::words(&text[found.get(0)?.start()..end])).concat();
            is_test.then_some((found.get(1).or(found.get(2))?.as_str().to_owned(), body))
        };
        Vec::from_iter(found.iter().zip(ends).filter_map(test))
    };
    let kept = std::collections::HashSet::<_>::from_iter(tests(new));
    tests(old).into_iter().filter(|test| !kept.contains(test)).map(|(name, _)| name).collect()
}
