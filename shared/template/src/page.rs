//! One self-contained HTML page. Every value is escaped, and the page's own policy forbids scripts and requests.

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;

/// Renders the template `body` as a whole page. An unknown value is left out of the variables, so the template may
/// test for it.
pub fn render(title: &str, body: &'static str, variables: &impl Serialize) -> String {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    let syntax = SyntaxConfig::builder().trim_blocks(true).build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    let mut variables = ddc_redact::masked_json(variables);
    variables["title"] = ddc_redact::mask(title).into();
    let template = include_str!("page.html").replace("BODY", body);
    ddc_text::visible(
        &environment
            .render_str(&template, minijinja::value::Serde(variables))
            .expect("page templates are valid"),
    )
}
