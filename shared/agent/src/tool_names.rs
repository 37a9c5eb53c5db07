//! Mapping every runtime's tools to one set of names, so that permissions, evidence and evals mean the same for all.

use ddc_config::Capabilities;
use ddc_core::evidence::{ToolCall, ToolStatus};
use serde_json::Value;

const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("Bash", &["run_terminal_command", "run_shell_command", "file_system.bash"]),
    ("Read", &["read_file"]),
    ("Write", &["write_file"]),
    ("Edit", &["search_replace", "replace"]),
    ("Grep", &["grep_search"]),
    ("Glob", &[]),
    ("WebFetch", &["web_fetch"]),
    ("WebSearch", &["google_web_search"]),
];

/// A CLI's own tools, each with the standard tools whose work it can do.
pub type ToolMap = [(&'static str, &'static [&'static str])];

/// Describes a tool call that has begun, under its standard name. Its input is the command or the path, if it has one.
pub fn call(name: &str, input: &Value) -> ToolCall {
    let is_it = |(ours, others): &&(&str, &[&str])| ours.eq_ignore_ascii_case(name) || others.contains(&name);
    let run_tool = Capabilities::RUN_TOOLS
        .iter()
        .find(|tool| name.strip_suffix(**tool).is_some_and(|server| server.contains("ddc_")));
    let name = match (OTHER_NAMES.iter().find(is_it), run_tool) {
        (Some((ours, _)), _) => (*ours).to_owned(),
        (None, Some(tool)) => format!("mcp__ddc__{tool}"),
        (None, None) => name.to_owned(),
    };
    let subject =
        ["command", "file_path", "filePath", "pattern"].iter().find_map(|field| input[field].as_str());
    ToolCall::new(&name, &subject.map_or_else(|| input.to_string(), str::to_owned), "", ToolStatus::Ok)
}

/// Returns the tools to offer and the tools to withhold. A tool is withheld if it could do anything that is not
/// allowed.
pub fn partition(tool_map: &ToolMap, capabilities: &Capabilities) -> (Vec<&'static str>, Vec<&'static str>) {
    let allowed = Vec::from_iter(capabilities.offered());
    let (mut offered, mut withheld) = (Vec::new(), Vec::new());
    for (tool, equivalents) in tool_map {
        if equivalents.iter().all(|standard| allowed.contains(standard)) {
            &mut offered
        } else {
            &mut withheld
        }
        .push(*tool);
    }
    (offered, withheld)
}
