//! Every runtime's tools under one set of names, so that gates, evidence and evals mean the same for all.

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

/// A CLI's own tools, each with those of ours that it can do the work of.
pub type Toolbox = [(&'static str, &'static [&'static str])];

/// A call that has begun. Its input is the command or the path, where it has one.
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

/// The tools to offer and those to withhold. One is withheld if it could do anything that is not allowed.
pub fn sort(toolbox: &Toolbox, capabilities: &Capabilities) -> (Vec<&'static str>, Vec<&'static str>) {
    let allowed = Vec::from_iter(capabilities.offered());
    let (mut offered, mut withheld) = (Vec::new(), Vec::new());
    for (tool, powers) in toolbox {
        if powers.iter().all(|power| allowed.contains(power)) { &mut offered } else { &mut withheld }
            .push(*tool);
    }
    (offered, withheld)
}
