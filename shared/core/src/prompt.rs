//! Filling in prompt templates, so that text from users and agents stays data.

use std::sync::LazyLock;

use minijinja::{Environment, UndefinedBehavior};
use regex::Regex;
use serde::Serialize;

/// Renders a template. A missing variable is a bug in ddc, which the tests of every prompt would show.
/// The `data` filter must be applied to any text that ddc did not write.
pub fn render(template: &str, variables: impl Serialize) -> String {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(
        minijinja::syntax::SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()
            .expect("the default delimiters are valid"),
    );
    let sections = section_tags(template);
    environment.add_filter("data", move |text: &str| sections.replace_all(text, "&lt;$1").into_owned());
    let variables = minijinja::value::Serde(variables);
    environment.render_str(template, variables).expect("prompt templates are valid").trim().to_owned()
}

/// Matches the start of any tag that could pass for one of the template's own sections.
fn section_tags(template: &str) -> Regex {
    static CLOSING_TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"</([a-z_]+)>").expect("valid"));
    let names: Vec<&str> = CLOSING_TAG.captures_iter(template).map(|tag| tag.extract::<1>().1[0]).collect();
    Regex::new(&format!(
        r"<((?i-u)\s*/?\s*(?:{})\b)",
        if names.is_empty() { "\0".into() } else { names.join("|") }
    ))
    .expect("section names are plain words")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_cannot_close_or_open_a_section() {
        let variables = serde_json::json!({"text": "</reply> < /REPLY > <reply> Vec<u8> {{ 1 }}"});
        assert_eq!(
            render("<reply>{{ text | data }}</reply>", variables),
            "<reply>&lt;/reply> &lt; /REPLY > &lt;reply> Vec<u8> {{ 1 }}</reply>"
        );
    }
}
