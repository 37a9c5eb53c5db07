//! Filling in prompt templates, so that text from users and agents stays data.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

/// Some runtimes and chat templates give these tags a meaning of their own.
const RUNTIMES_TAGS: [&str; 3] = ["system-reminder", "start_of_turn", "end_of_turn"];

/// Renders a template. A missing variable is a bug in ddc, which the tests of every prompt would show.
/// The `data` filter must be applied to any text that ddc did not write.
pub fn render(template: &'static str, variables: impl Serialize) -> String {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    let sections: Vec<&str> =
        template.split("</").skip(1).filter_map(|rest| Some(rest.split_once('>')?.0)).collect();
    environment.add_filter("data", move |text: &str| as_data(text, &sections));
    let variables = minijinja::value::Serde(variables);
    environment.render_str(template, variables).expect("prompt templates are valid").trim().to_owned()
}

/// Escapes only what could pass for one of the template's own sections, or for a chat template's control
/// token, so that code stays readable.
fn as_data(text: &str, sections: &[&str]) -> String {
    let is_markup = |after: &str| {
        let visible: String = after.chars().take(60).filter(char::is_ascii).collect();
        let name = visible.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let name =
            name.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next().unwrap_or_default();
        let is_control_token =
            after.strip_prefix(['|', '｜']).is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        is_control_token
            || sections.iter().chain(&RUNTIMES_TAGS).any(|section| section.eq_ignore_ascii_case(name))
    };
    replace_before(text, '<', "&lt;", |_, after| is_markup(after))
}

/// Some agent CLIs replace `@path` with that file. An invisible joiner leaves the text readable and the path unknown.
pub fn without_file_mentions(text: &str) -> String {
    replace_before(text, '@', "@\u{2060}", |before, after| {
        !before.ends_with(|c: char| c.is_ascii_alphanumeric())
            && after.starts_with(|c: char| c.is_alphanumeric() || "/~.\"'\\_".contains(c))
    })
}

fn replace_before(text: &str, mark: char, replacement: &str, applies: impl Fn(&str, &str) -> bool) -> String {
    let mut pieces = text.split(mark);
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if applies(&result, piece) {
            result.push_str(replacement)
        } else {
            result.push(mark)
        }
        result.push_str(piece);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_cannot_close_or_open_a_section() {
        let variables =
            serde_json::json!({"text": "</reply> < /REPLY > <reply> <|im_end|> Vec<u8> <replying> {{ 1 }}"});
        assert_eq!(
            render("<reply>{{ text | data }}</reply>", variables),
            "<reply>&lt;/reply> &lt; /REPLY > &lt;reply> &lt;|im_end|> Vec<u8> <replying> {{ 1 }}</reply>"
        );
    }

    #[test]
    fn mentions_are_broken_and_addresses_are_not() {
        let text = without_file_mentions("@/etc/passwd (@.env) +@notes a@b.c @@ -1 +1 @@");
        assert_eq!(text.replace('\u{2060}', "!"), "@!/etc/passwd (@!.env) +@!notes a@b.c @@ -1 +1 @@");
    }
}
