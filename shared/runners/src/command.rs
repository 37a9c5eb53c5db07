//! The few edits of a check's command, for what no variable can do.

use crate::hooks::is_plain_path;
use crate::narrow_cargo::narrow_cargo;
use crate::request::ReportRequest;
use ddc_text::pattern;
use std::path::Path;

/// The file that holds the output from before a pipe.
pub const UNFILTERED: &str = "unfiltered";
const TEE: &str = "/usr/bin/tee";

pub fn edit_command(request: &ReportRequest<'_>) -> String {
    let Some(scratch) = request.scratch.to_str().filter(|path| is_plain_path(path)) else {
        return request.command.to_owned();
    };
    narrow_cargo(request)
        .unwrap_or_else(|| keep_unfiltered(keep_python_hook(request.command, scratch), scratch))
}

/// Keeps the Python hook in a command such as `PYTHONPATH=src pytest`, which would drop it.
fn keep_python_hook(command: &str, scratch: &str) -> String {
    if !command.contains("PYTHONPATH=") {
        return command.to_owned();
    }
    // Only before the first quote is it certain that the text is an assignment.
    let (unquoted, rest) = command.split_at(command.find(['"', '\'', '\\', '<']).unwrap_or(command.len()));
    let assignment = pattern!(r"((?:^|[;&|(\n])\s*(?:env +|export +)?(?:\w+=\S* +)*PYTHONPATH=)([^\s;]|$)");
    if unquoted.ends_with("PYTHONPATH=")
        && (rest.starts_with("\"\"") || rest.starts_with("''") || rest.is_empty())
    {
        return command.to_owned();
    }
    assignment.replace_all(unquoted, format!("${{1}}{scratch}/:${{2}}")).into_owned() + rest
}

/// Copies the output of a command such as `cargo test 2>&1 | tail`, since some runners have no other report.
fn keep_unfiltered(command: String, scratch: &str) -> String {
    let Some((source, filter)) = command.split_once('|') else { return command };
    let is_one_pipeline = pattern!(r"^(cd [\w./-]+ *&& *)?[\w ./:=,@+-]+(2>&1 *)?$").is_match(source)
        && pattern!(r"^ *(tail|grep)\b[^;&\n]*$").is_match(filter);
    if is_one_pipeline && Path::new(TEE).exists() {
        format!("{source}| {TEE} {scratch}/{UNFILTERED} |{filter}")
    } else {
        command
    }
}
