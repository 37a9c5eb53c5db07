//! What claude takes from a repository. Its own way of loading that would also let the repository run hooks,
//! approve tools and send the key elsewhere, so ddc brings in each part that is wanted.

use std::fs;
use std::path::{Path, PathBuf};

use ddc_text::pattern;
use serde_json::{Map, Value};

use crate::call::CallContext;
use crate::cli::launch::Launch;
use crate::cli::settings::{filter_front_matter, strings};

pub const SETTINGS_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
/// The keys that the front matter of a skill, a subagent or a command may have. Others can run programs or approve
/// tools.
const FRONT_MATTER_KEYS: [&str; 17] = [
    "name",
    "description",
    "when_to_use",
    "argument-hint",
    "arguments",
    "paths",
    "disable-model-invocation",
    "user-invocable",
    "context",
    "agent",
    "model",
    "effort",
    "tools",
    "disallowedTools",
    "disallowed-tools",
    "maxTurns",
    "skills",
];

fn settings(call: &CallContext<'_>) -> Vec<(PathBuf, Value)> {
    let files = SETTINGS_FILES.map(|name| call.project_paths(name));
    let read = |file: PathBuf| {
        Some((file.parent()?.parent()?.to_owned(), serde_json::from_str(&call.project_text(&file)?).ok()?))
    };
    files.concat().into_iter().filter_map(read).collect()
}

/// The project's deny rules. A path that starts with one slash is relative to the project's folder, which claude is not
/// told, so it is made absolute.
pub fn deny_rules(call: &CallContext<'_>) -> Vec<String> {
    let mut rules = Vec::new();
    for (folder, settings) in settings(call) {
        let folder = call.request.sandbox.for_children().path(&folder);
        // Nobody is there to answer an `ask` rule, so claude by itself refuses those too when it runs headlessly.
        let listed = ["deny", "ask"].into_iter().flat_map(|list| strings(&settings["permissions"][list]));
        rules.extend(listed.map(|rule| {
            let anchored = pattern!(r"^(Read|Edit|Write)\((/[^/].*)").captures(rule);
            anchored
                .map_or(rule.to_owned(), |found| format!("{}(/{}{}", &found[1], folder.display(), &found[2]))
        }));
    }
    rules
}

/// The servers of `.mcp.json` that nobody has turned off. None of them gets one of claude's `keys`.
pub fn servers(call: &CallContext<'_>, keys: &[String], turned_off: &[&str]) -> Map<String, Value> {
    let settings = settings(call);
    let off = Vec::from_iter(settings.iter().flat_map(|(_, it)| strings(&it["disabledMcpjsonServers"])));
    let files =
        call.project_texts(".mcp.json").into_iter().rev().filter_map(|text| serde_json::from_str(&text).ok());
    let mut servers =
        Map::from_iter(files.flat_map(|file: Value| file["mcpServers"].as_object().cloned()).flatten());
    servers.retain(|name, server| {
        let names_a_key = keys.iter().any(|key| server.to_string().contains(&format!("${{{key}")));
        if names_a_key {
            tracing::debug!("the project's MCP server {name} is left out, since it asks for the CLI's key");
        }
        server.is_object() && !names_a_key && !off.contains(&&**name) && !turned_off.contains(&&**name)
    });
    for server in servers.values_mut().filter_map(Value::as_object_mut) {
        server.remove("headersHelper");
        if server.contains_key("command")
            && let Some(variables) = server.entry("env").or_insert(Map::new().into()).as_object_mut()
        {
            keys.iter().for_each(|key| _ = variables.entry(key).or_insert("".into()));
        }
    }
    servers
}

/// Adds the project's skills, subagents and commands. As in claude itself, the user's skill wins over the project's,
/// and the project's subagent wins over the user's.
pub fn add_skills_and_agents(launch: &mut Launch<'_>, call: &CallContext<'_>, users_folder: &Path) {
    for kind in ["skills", "agents", "commands"] {
        for folder in call.project_paths(&format!(".claude/{kind}")) {
            for (source, name) in entries(&folder, Path::new(kind)) {
                if kind != "skills" {
                    add_definitions(launch, call, &source, name);
                } else if !users_folder.join(&name).exists() {
                    add_definitions(launch, call, &source.join("SKILL.md"), name.join("SKILL.md"));
                    // A hidden folder could make a plugin of the skill.
                    let others = entries(&source, &name).filter(|(file, _)| !file.ends_with("SKILL.md"));
                    launch.links.extend(
                        others.map(|(file, name)| (name, call.request.sandbox.for_children().path(&file))),
                    );
                }
            }
        }
    }
}

fn entries(folder: &Path, name: &Path) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    visible.map(move |entry| (entry.path(), name.join(entry.file_name())))
}

fn add_definitions(launch: &mut Launch<'_>, call: &CallContext<'_>, source: &Path, name: PathBuf) {
    if source.is_dir() && !source.is_symlink() {
        entries(source, &name).for_each(|(inner, name)| add_definitions(launch, call, &inner, name));
    } else if let Some(text) =
        call.project_text(source).filter(|_| name.extension().is_some_and(|it| it == "md"))
    {
        launch.file(name, with_harmless_front_matter(&text));
    }
}

fn with_harmless_front_matter(text: &str) -> String {
    filter_front_matter(text, &FRONT_MATTER_KEYS, "user-invocable: true\n")
}

#[cfg(test)]
mod tests {
    use super::with_harmless_front_matter;

    #[test]
    fn front_matter_keeps_what_describes_and_loses_what_runs() {
        let skill = "---\nname: a\nhooks:\n  Stop:\n    - command: x\ndescription: >\n  Long\nallowed-tools:\n- Bash\n---\nhooks: y\n";
        assert_eq!(
            with_harmless_front_matter(skill),
            "---\nname: a\ndescription: >\n  Long\n---\nhooks: y\n"
        );
        for hidden in ["{hooks: x}", "  hooks: x", "\"hooks\": x"] {
            assert!(
                !with_harmless_front_matter(&format!("---\n{hidden}\n---\nBody")).contains("hooks"),
                "{hidden}"
            );
        }
    }
}
