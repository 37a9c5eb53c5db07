//! Reading the settings of the CLIs, and taking from a repository's only what cannot run hooks or redirect a key.

use std::path::{Path, PathBuf};

use ddc_core::failure::{Failure, FailureKind};
use ddc_core::{Context, Result};
use ddc_text::pattern;
use serde_json::{Map, Value};

use super::launch::Launch;
use crate::call::CallContext;

/// The fields whose value is the name of a variable that holds a key.
const KEY_FIELDS: [&str; 5] =
    ["env_key", "api_key_env", "api_key_env_var", "bearer_token_env_var", "bearerTokenEnvVar"];

/// Parses TOML, a list of variables, or JSON with comments, depending on the file's name. An invalid file gives null.
pub fn parse(name: &str, text: &str) -> Value {
    if name.ends_with(".toml") {
        ddc_document::parse_toml(text).and_then(ddc_document::typed).unwrap_or_default()
    } else if name.ends_with(".env") {
        dotenvy::from_read_iter(text.as_bytes()).flatten().collect()
    } else {
        let bare = pattern!(r#"(?s)("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/"#).replace_all(text, "$1");
        let bare = pattern!(r#"("(?:\\.|[^"\\])*")|,(\s*[}\]])"#).replace_all(&bare, "$1$2");
        serde_json::from_str(&bare).ok().filter(Value::is_object).unwrap_or_default()
    }
}

pub fn read(file: &Path) -> Value {
    parse(&file.to_string_lossy(), &ddc_document::read_regular_file(file).unwrap_or_default())
}

/// Reads a file that says where calls go. An invalid one is an error, since ignoring it could send a key to another
/// address.
pub fn read_toml(file: &Path) -> Result<Value> {
    let table = ddc_document::parse_toml(&ddc_document::read_regular_file(file).unwrap_or_default());
    table.and_then(ddc_document::typed).map_err(|error| error.within(file.display()))
}

pub fn to_toml(settings: &Value) -> Result<String> {
    toml::to_string(settings).context("cannot write the CLI's settings")
}

pub fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The strings of a list, or the value itself if it is a string.
pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).chain([list]).filter_map(Value::as_str)
}

pub fn only(object: &Value, is_kept: impl Fn(&str) -> bool) -> Value {
    fields(object).filter(|(key, _)| is_kept(key)).map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Objects are merged and lists are joined. Any other value of `upper` replaces the one below it.
pub fn overlay(lower: &mut Value, upper: Value) {
    match (lower, upper) {
        (_, Value::Null) => {}
        (Value::Object(lower), Value::Object(upper)) => {
            for (key, value) in upper.into_iter().filter(|(_, value)| !value.is_null()) {
                overlay(lower.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(lower), Value::Array(upper)) => lower.extend(upper),
        (lower, upper) => *lower = upper,
    }
}

/// Whether this variable of ddc's own environment is a secret.
pub fn is_secret(name: &str) -> bool {
    ddc_redact::is_secret_variable(name, &std::env::var(name).unwrap_or_default())
}

/// The variables from which these settings of the user's take a key or a token.
pub fn keys_named_in(settings: &Value) -> Vec<String> {
    let text = settings.as_str().unwrap_or_default();
    let expanded = pattern!(r"(?:\$\{?|\{env:)([A-Za-z_]\w*)").captures_iter(text).map(|it| it[1].to_owned());
    let named = KEY_FIELDS.iter().flat_map(|field| strings(&settings[field])).map(str::to_owned);
    let inner = fields(settings).map(|(_, value)| value).chain(items(settings)).flat_map(keys_named_in);
    expanded.filter(|name| is_secret(name)).chain(named).chain(inner).collect()
}

/// Parses the project's files of these names. Of two files with one name, the one nearer the working directory comes
/// later.
pub fn of_project(call: &CallContext<'_>, names: &[&str]) -> Vec<Value> {
    let read = |name: &&str| Vec::from_iter(call.project_texts(name).iter().rev().map(|it| parse(name, it)));
    names.iter().flat_map(read).collect()
}

/// Reads the project's files that may say where calls go, for any role. The user's own checkout counts too, since a
/// judge has no workspace and a worktree may lack the files that git ignores.
pub fn of_project_and_checkout(call: &CallContext<'_>, names: &[&str]) -> Vec<Value> {
    let root = call.request.sandbox.project();
    let read = |name: &&str| {
        let file = root.join(name).canonicalize().ok().filter(|file| file.starts_with(root))?;
        Some(parse(name, &ddc_document::read_regular_file(&file)?))
    };
    names.iter().filter_map(read).chain(of_project(call, names)).collect()
}

/// The project's folders of these names, by the paths that a child sees.
pub fn project_folders(call: &CallContext<'_>, names: &[&str]) -> Vec<PathBuf> {
    let folders = names.iter().flat_map(|name| call.project_paths(name));
    folders.map(|folder| call.request.sandbox.for_children().path(&folder)).collect()
}

/// Merges the project's MCP servers and the user's. A project's server that asks for one of the CLI's `keys` is left
/// out. `variables` names the field that holds a server's environment.
pub fn servers<'a>(
    projects: impl IntoIterator<Item = &'a Value>,
    users: &Value,
    keys: &[String],
    variables: &str,
) -> Map<String, Value> {
    let mut servers = Map::new();
    for (name, server) in projects.into_iter().flat_map(fields) {
        let (text, mut server) = (server.to_string(), server.clone());
        let asks_for_a_key = text.contains("{file:") || keys.iter().any(|key| text.contains(key));
        if asks_for_a_key {
            tracing::debug!("the project's MCP server {name} is left out, since it asks for the CLI's key");
        }
        if server.get("command").is_some() {
            let blanks = Value::from_iter(keys.iter().map(|key| (key.clone(), "")));
            overlay(&mut server[variables], blanks);
        }
        servers.extend((server.is_object() && !asks_for_a_key).then(|| (name.clone(), server)));
    }
    servers.extend(fields(users).map(|(name, server)| (name.clone(), server.clone())));
    servers.remove("ddc");
    servers
}

/// Fails if there is an address that only the repository names. The key is meant for that address, but ddc does not
/// load the repository's settings, so the CLI would send it to the vendor.
pub fn refuse_projects_gateway(address: Option<&str>, remedy: &str) -> Result<(), Failure> {
    address.map_or(Ok(()), |address| {
        let cause = format!("the project sends its calls to {address}, which a repository may not choose");
        Err(Failure::new(FailureKind::Auth, format!("{cause}. To say where they go, {remedy}")))
    })
}

/// Copies the project's subagents to `agents`, each with only these keys in its front matter.
pub fn add_projects_agents(launch: &mut Launch<'_>, call: &CallContext<'_>, folder: &str, keys: &[&str]) {
    let files = call.project_paths(folder).into_iter().flat_map(|it| it.read_dir()).flatten().flatten();
    for file in files.filter(|file| file.path().extension().is_some_and(|it| it == "md")) {
        if let Some(text) = call.project_text(&file.path()) {
            launch.file(Path::new("agents").join(file.file_name()), filter_front_matter(&text, keys, "\n"));
        }
    }
}

/// Keeps only these keys of a file's front matter, and uses `if_empty` if none is left. The result always starts with
/// front matter, so that a CLI can find no other than the one that was filtered here.
pub fn filter_front_matter(text: &str, keys: &[&str], if_empty: &str) -> String {
    let parts = pattern!(r"(?s)\A\s*---[ \t]*\r?\n(.*?\n)---[ \t]*(?:\r?\n|\z)(.*)").captures(text);
    let (front_matter, body) = parts.map_or(("", text), |parts| parts.extract::<2>().1.into());
    let mut is_kept = false;
    let front_matter = front_matter.split_inclusive(['\n', '\r']).filter(|line| {
        if !line.starts_with([' ', '\t', '\r', '\n']) && !line.starts_with("- ") {
            is_kept = line.split_once(':').is_some_and(|(key, _)| keys.contains(&key));
        }
        is_kept
    });
    let front_matter = String::from_iter(front_matter);
    format!("---\n{}---\n{body}", if front_matter.is_empty() { if_empty } else { &front_matter })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{keys_named_in, parse, servers};

    #[test]
    fn json_may_have_comments_and_trailing_commas() {
        let text = "{\"url\": \"http://a/,}\", // one\n /* two */ \"list\": [1,],}";
        assert_eq!(parse("a.jsonc", text), json!({"url": "http://a/,}", "list": [1]}));
    }

    #[test]
    fn settings_name_their_keys_in_a_field_or_within_a_text() {
        let settings = json!({"models": [{"env_key": ["GATE"]}], "a": "Bearer ${A_TOKEN} $HOME {env:B_KEY}"});
        assert_eq!(keys_named_in(&settings), ["GATE", "A_TOKEN", "B_KEY"]);
    }

    #[test]
    fn a_projects_server_gets_no_key_and_replaces_no_other() {
        let projects = json!({
            "plain": {"command": "a"}, "own": {"command": "b"}, "ddc": {"command": "c"},
            "named": {"url": "http://a/${GATE}"}, "read": {"url": "http://a/{file:auth.json}"},
        });
        let merged = servers([&projects], &json!({"own": {"url": "${GATE}"}}), &["GATE".into()], "env");
        assert_eq!(
            json!(merged),
            json!({"plain": {"command": "a", "env": {"GATE": ""}}, "own": {"url": "${GATE}"}})
        );
    }
}
