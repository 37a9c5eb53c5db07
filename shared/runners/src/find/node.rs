//! The `test` script of package.json.

use super::found::{FoundCommand, SearchedFolder};
use serde_json::Value;

const MANAGER_OF_LOCK_FILE: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];

pub fn find(folder: &SearchedFolder<'_>) -> Option<FoundCommand> {
    let manifest: Value = serde_json::from_str(&folder.text("package.json")?).ok()?;
    let declared = manifest["packageManager"].as_str().and_then(|manager| manager.split('@').next());
    let locked =
        MANAGER_OF_LOCK_FILE.into_iter().find(|(file, _)| folder.has(file)).map(|(_, manager)| manager);
    let is_known = |name: &&str| MANAGER_OF_LOCK_FILE.iter().any(|(_, manager)| manager == name);
    let manager = declared.filter(is_known).or(locked).unwrap_or("npm");

    let usable = |name: &&str| manifest["scripts"][name].as_str().is_some_and(runs_tests_once);
    let name = ["test", "test:ci", "test:run", "test:unit"].into_iter().find(usable)?;
    // `bun test` is Bun's own runner, not the script.
    let verb = if name == "test" && manager != "bun" { "" } else { "run " };
    // These watch for changes unless they are told that nobody is there.
    let script = manifest["scripts"][name].as_str()?;
    let may_watch = script.contains("-scripts test")
        || script.contains("craco test")
        || script.contains("vitest") && !script.contains("run");
    let command = format!("{}{manager} {verb}{name}", if may_watch { "CI=true " } else { "" });
    folder
        .can_run(manager)
        .then(|| FoundCommand::new(command, format!("the `{name}` script of package.json")))
}

fn runs_tests_once(script: &str) -> bool {
    let words = shlex::split(script).unwrap_or_default();
    let watches = words.iter().any(|word| {
        matches!(
            word.as_str(),
            "--watch" | "--watchAll" | "--watch=true" | "--watchAll=true" | "watch" | "nodemon"
        )
    });
    let is_placeholder =
        |step: &str| matches!(step.split_whitespace().next(), None | Some("echo" | "exit" | "true"));
    !watches && !script.split(['&', ';']).all(is_placeholder)
}
