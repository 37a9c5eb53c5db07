//! Writes the Python and Node hooks, and gives the variables that make a runner load them.

use crate::files::read_text;
use crate::request::ReportRequest;
use std::{fs, io};

pub const REPORT: &str = "report.jsonl";

macro_rules! scripts {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../hooks/", $name)))),+] };
}

const SCRIPTS: &[(&str, &str)] = &scripts![
    "sitecustomize.py",
    "ddc_imports.py",
    "ddc_report.py",
    "ddc_unittest.py",
    "ddc_pytest.py",
    "preload.cjs",
    "report.cjs",
    "node-test.cjs",
    "jest.cjs",
    "vitest.cjs",
    "mocha.cjs"
];

pub fn install(request: &ReportRequest<'_>) -> io::Result<Vec<(String, String)>> {
    // A colon would split the folder's name in PYTHONPATH.
    let Some(scratch) = request.scratch.to_str().filter(|path| !path.contains([':', '"', '\\'])) else {
        return Ok(Vec::new());
    };
    let scratch = scratch.trim_end_matches('/');
    for (name, text) in SCRIPTS {
        fs::write(request.scratch.join(name), text)?;
    }
    let settings = serde_json::json!({
        "dir": request.child_dir.to_string_lossy(),
        "files": request.selection.files(),
        "tests": request.selection.names(),
    });
    fs::write(request.scratch.join("settings.json"), settings.to_string())?;

    // The closing slash tells the hook that the folder does not stand in for an unset variable.
    let python_path =
        request.variable("PYTHONPATH").map_or(scratch.to_owned(), |path| format!("{scratch}/:{path}"));
    let node_options = request.variable("NODE_OPTIONS").map(|options| options + " ").unwrap_or_default();
    let mut variables = vec![("PYTHONPATH".into(), python_path)];
    // Under `--permission`, Node ends with an error if it may not read the hook.
    let manifest = read_text(&request.dir.join("package.json")).unwrap_or_default();
    let limits_reading =
        |text: &str| text.contains("--permission") || text.contains("--experimental-permission");
    if ![request.command, &manifest, &node_options].into_iter().any(limits_reading) {
        variables.push(("NODE_OPTIONS".into(), format!("{node_options}--require=\"{scratch}/preload.cjs\"")));
    }
    Ok(variables)
}

/// Whether a path needs no quoting, in a shell or in a list of flags.
pub fn is_plain_path(path: &str) -> bool {
    path.chars().all(|character| character.is_alphanumeric() || "/._-+@".contains(character))
}
