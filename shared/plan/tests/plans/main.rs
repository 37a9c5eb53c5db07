mod commands;
mod markdown;
mod order;
mod prd;
mod properties;

use ddc_plan::{Plan, PlanFormat, PlanTask, read_plan, tick};

fn format_of(text: &str) -> PlanFormat {
    if text.trim_start_matches('\u{feff}').starts_with(['{', '[']) {
        PlanFormat::Prd
    } else {
        PlanFormat::Markdown
    }
}

fn read(text: &str) -> Plan {
    read_plan(format_of(text), text, &|_| None).unwrap()
}

fn error(text: &str) -> String {
    read_plan(format_of(text), text, &|_| None).unwrap_err().to_string()
}

/// One field of each task.
fn each<T>(text: &str, field: impl Fn(PlanTask) -> T) -> Vec<T> {
    read(text).tasks.into_iter().map(field).collect()
}

fn titles(text: &str) -> Vec<String> {
    each(text, |task| task.title)
}

fn ticked(text: &str, index: usize) -> String {
    tick(format_of(text), text, &read(text).tasks[index].key).unwrap()
}
