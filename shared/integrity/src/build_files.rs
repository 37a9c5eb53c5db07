//! The regions of a build file that set how tests run. Only XML has a parser here; the rest are read by patterns.

use ddc_text::pattern;

use crate::names::is_in;
use crate::regions::Region;

const MAVEN_PLUGINS: &str = "maven-surefire-plugin maven-failsafe-plugin maven-checkstyle-plugin";
const MAVEN_SETTINGS: &str = "skipTests skipITs test testSourceDirectory testFailureIgnore checkstyle.skip";

pub fn maven(text: &str) -> Vec<Region> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let Ok(document) = roxmltree::Document::parse_with_options(text, options) else { return Vec::new() };
    let region = |element: roxmltree::Node<'_, '_>| {
        let key = match element.tag_name().name() {
            "plugin" => {
                let artifact = element.children().find(|child| child.tag_name().name() == "artifactId")?;
                Some(artifact.text()?.trim()).filter(|name| is_in(MAVEN_PLUGINS, name))?
            }
            name => (is_in(MAVEN_SETTINGS, name) || name.starts_with("maven.test.")).then_some(name)?,
        };
        Some(Region::test(key, element.range()))
    };
    document.descendants().filter_map(region).collect()
}

pub fn setup_cfg(text: &str) -> Vec<Region> {
    let section = pattern!(
        r"(?m)^(\[(?:tool:pytest|coverage:\w+|flake8|mypy.*)\]).*\n?(?:(?:[^\[\n].*)?\n|[^\[\n].*)*"
    );
    matches(text, section)
}

pub fn cmake(text: &str) -> Vec<Region> {
    matches(
        text,
        pattern!(
            r"(?im)^\s*((?:add_test|set_tests_properties)\s*\(\s*(?:NAME\s+)?\w+|enable_testing)[^)]*\)"
        ),
    )
}

/// A block is its first line, with the indented and closing lines below.
pub fn gradle(text: &str) -> Vec<Region> {
    let block = pattern!(
        r"(?m)^(test\b|check\b|tasks\.(?:test|check|withType.Test|named(?:<Test>)?\(.(?:test|check))|gradle\.startParameter)",
        r".*(?:(?:\r?\n(?:[#/].*|\r)?)*\n[ \t})\]].*)*\n?",
    );
    matches(text, block)
}

/// The first group of a match is its key.
pub fn matches(text: &str, pattern: &pattern::Regex) -> Vec<Region> {
    let region =
        |found: pattern::Captures<'_>| Some(Region::test(found.get(1)?.as_str(), found.get(0)?.range()));
    pattern.captures_iter(text).filter_map(region).collect()
}
