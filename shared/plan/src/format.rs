//! Telling the formats apart, and handing a file to the reader of its format.

use std::path::Path;

use ddc_text::pattern;

use crate::model::{LARGEST_PLAN_BYTES, Plan, PlanError};
use crate::{markdown, prd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanFormat {
    Markdown,
    Prd,
}

impl PlanFormat {
    /// `None` if the file is no plan, as a goal file is not.
    pub fn of(path: &Path, text: &str) -> Option<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (_, text) = split_byte_order_mark(text);
        let looks_like_json = pattern!(r"^\s*(?:\[\s*)?\{").is_match(text);
        match name.rsplit_once('.').map(|(_, extension)| extension) {
            Some("md" | "markdown" | "mdx") => Some(Self::Markdown),
            Some("toml" | "jsonl" | "ndjson") => None,
            extension if extension == Some("json") || looks_like_json => {
                prd::is_prd(&name, text).then_some(Self::Prd)
            }
            // The text of a goal in TOML may well hold a checklist.
            _ if pattern!(r"(?m)^\s*goal\s*=").is_match(text) => None,
            _ => markdown::has_tasks(text).then_some(Self::Markdown),
        }
    }
}

/// `sibling` gives the text of a file beside the plan. It is asked only for `requirements.md` and `spec.md`.
pub fn read_plan(
    format: PlanFormat,
    text: &str,
    sibling: &dyn Fn(&str) -> Option<String>,
) -> Result<Plan, PlanError> {
    if text.len() > LARGEST_PLAN_BYTES {
        return Err(PlanError::TooLarge { bytes: text.len() });
    }
    let (_, text) = split_byte_order_mark(text);
    let sibling = |name: &str| {
        let text = sibling(name).filter(|text| text.len() <= LARGEST_PLAN_BYTES)?;
        Some(split_byte_order_mark(&text).1.to_owned())
    };
    match format {
        PlanFormat::Markdown => markdown::read(text, &sibling),
        PlanFormat::Prd => prd::read(text),
    }
}

/// The same text with one task marked as done. `None` if no task has the key.
pub fn tick(format: PlanFormat, text: &str, key: &str) -> Option<String> {
    if text.len() > LARGEST_PLAN_BYTES {
        return None;
    }
    let (mark, text) = split_byte_order_mark(text);
    let ticked = match format {
        PlanFormat::Markdown => markdown::tick(text, key),
        PlanFormat::Prd => prd::tick(text, key),
    };
    Some([mark, &ticked?].concat())
}

fn split_byte_order_mark(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.trim_start_matches('\u{feff}').len())
}
