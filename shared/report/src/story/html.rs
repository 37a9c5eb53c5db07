//! A story as one self-contained page.

use ddc_template::page;
use serde_json::json;

use crate::story::full::FullStory;

impl FullStory<'_> {
    pub fn to_html(&self) -> String {
        let mut variables = json!(self);
        variables["spend"] = self.story.record.usage.to_string().into();
        page::render(&self.story.title(), include_str!("page.html.jinja"), &variables)
    }
}
