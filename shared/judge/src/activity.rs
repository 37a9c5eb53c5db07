//! A digest of the worker's tool calls that fits in a prompt.

use std::collections::BTreeMap;

use ddc_core::evidence::{ToolCall, ToolStatus};

const MOST_LINES: usize = 20;
const OUTPUT_CHARACTERS: usize = 70;

/// Lists a count for each tool, and then the latest calls. When not all fit, commands are kept before reads and
/// edits, because the diff shows an edit and nothing else shows a command.
pub fn digest(calls: &[ToolCall]) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    calls.iter().for_each(|call| *counts.entry(&call.tool).or_default() += 1);
    let totals =
        Vec::from_iter(counts.iter().take(MOST_LINES).map(|(tool, count)| format!("{tool} x{count}")));

    let mut chosen = Vec::from_iter(calls.iter().enumerate().rev());
    chosen.sort_by_key(|(_, call)| !call.is_command() && call.status != ToolStatus::Denied);
    chosen.truncate(MOST_LINES);
    chosen.sort_by_key(|(position, _)| *position);

    let mut lines = vec![totals.join(", ")];
    lines.extend(chosen.iter().map(|(_, call)| describe(call)));
    if calls.len() > chosen.len() {
        lines.push(format!("({} not listed)", ddc_text::count(calls.len() - chosen.len(), "other call")));
    }
    lines.join("\n")
}

fn describe(call: &ToolCall) -> String {
    let line = format!("[{}] {}", call.status, call.summary());
    match call.output.lines().rfind(|line| !line.trim().is_empty()) {
        Some(last) if call.is_command() || call.status != ToolStatus::Ok => {
            format!("{line} => {}", ddc_text::one_line(last, OUTPUT_CHARACTERS))
        }
        _ => line,
    }
}
