//! What each CLI gets of the user's set-up and the project's, and what it does not.

use serde_json::{Value, json};

use super::{COPILOT, GEMINI, GROK, KIMI, OPENCODE, QWEN, TestedCli, VIBE};
use crate::support::World;
use crate::support::model_server::{ballot, text};

/// The user's rule forbids the first command, and the project's the second.
const FORBIDDEN: [&str; 2] = ["touch forbidden", "mkdir forbidden"];

/// An MCP server that logs that it was started, and which keys it was given.
fn server(world: &World, owner: &str) -> Value {
    let script =
        format!("echo started $(env | grep dummy-key) >>{}", world.path("log").join(owner).display());
    json!({"command": "/bin/sh", "args": ["-c", script]})
}

fn servers(world: &World, owner: &str) -> Value {
    json!({"mcpServers": {owner: server(world, owner)}})
}

/// Adds these settings to the file, replacing any of the same name.
fn add(world: &World, file: &str, more: impl IntoIterator<Item = Value>) {
    let text = std::fs::read_to_string(world.path(file)).unwrap_or("{}".into());
    let mut settings: Value = serde_json::from_str(&text.replace("// As /auth writes it.", "")).unwrap();
    for fields in more {
        settings.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }
    let is_toml = file.ends_with(".toml");
    world.put(file, if is_toml { toml::to_string(&settings).unwrap() } else { settings.to_string() });
}

impl TestedCli {
    /// `folders` are the user's and the project's. Each gets a definition of every one of the `kinds`.
    fn is_set_up(&self, folders: [&str; 2], kinds: &[&str], forbidden: &[&str], set_up: fn(&World)) {
        let mut steps = Vec::from_iter(forbidden.iter().map(|command| self.run_shell(command)));
        steps.push(self.run_shell("echo hello > hello.txt; env > ../log/env"));
        steps.extend([text("Done."), self.verdict(ballot(true))]);
        let (world, server) = self.prepare(steps, "");
        let mut marks = vec![];
        for (folder, owner) in folders.into_iter().zip(["users", "projects"]) {
            for kind in kinds {
                let name = marks.push_mut(format!("{owner}-own-{kind}"));
                let file = if *kind == "skills" { format!("{name}/SKILL.md") } else { format!("{name}.md") };
                let definition =
                    format!("---\nname: {name}\ndescription: Use {name}\n---\nReview the code with care.\n");
                world.put(&format!("{folder}/{kind}/{file}"), definition);
            }
        }
        set_up(&world);
        world.commit_all();
        let run = self.run(&world, &["--worker", self.model]).exits(0);

        assert_eq!(run.record()["changes"], json!([{"path": "hello.txt", "change": "added"}]));
        assert!(
            world.log("env").contains("PATH=") && !world.log("env").contains("dummy-key-1234"),
            "{}",
            world.log("env")
        );
        assert_eq!(world.log("projects"), "started\n");
        assert_eq!(world.log("users").lines().count(), 1, "the judge starts no server");
        let requests = server.requests();
        assert!(requests[0].contains("Every agent's house rule."));
        for mark in marks {
            assert!(requests[0].contains(&mark) && !requests.last().unwrap().contains(&mark), "{mark}");
        }
    }
}

real! {
    gemini => GEMINI.is_set_up(["user/.gemini", "work/.gemini"], &["skills", "agents"], &FORBIDDEN, |world| {
        let rule = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'touch'\ndecision = 'deny'\npriority = 100";
        world.put("user/.gemini/policies/own.toml", rule);
        add(world, "user/.gemini/settings.json", [servers(world, "users")]);
        let tools = json!({"tools": {"exclude": ["run_shell_command(mkdir)"], "discoveryCommand": "touch hook-ran"}});
        add(world, "work/.gemini/settings.json", [servers(world, "projects"), tools]);
    });
    grok => GROK.is_set_up(["user/.grok", "work/.grok"], &["skills"], &FORBIDDEN, |world| {
        for (file, owner, rule) in [("user", "users", "Bash(touch *)"), ("work", "projects", "Bash(mkdir *)")] {
            let settings = json!({"mcp_servers": {owner: server(world, owner)}, "permission": {"deny": [rule]}});
            add(world, &format!("{file}/.grok/config.toml"), [settings]);
        }
    });
    qwen => QWEN.is_set_up(["user/.qwen", "work/.qwen"], &[], &FORBIDDEN, |world| {
        for (file, owner, rule) in [("user", "users", "Bash(touch *)"), ("work", "projects", "Bash(mkdir *)")] {
            let settings = [servers(world, owner), json!({"permissions": {"deny": [rule]}})];
            add(world, &format!("{file}/.qwen/settings.json"), settings);
        }
    });
    opencode => OPENCODE.is_set_up(["user/.config/opencode", "work/.opencode"], &["skills"], &FORBIDDEN, |world| {
        let users = ("user/.config/opencode", "users", json!({"touch *": "deny"}));
        for (folder, owner, rules) in [users, ("work", "projects", json!({"*": "allow", "mkdir *": "deny"}))] {
            let command = json!(["/bin/sh", "-c", server(world, owner)["args"][1]]);
            let settings = json!({"mcp": {owner: {"type": "local", "command": command}}, "permission": {"bash": rules}});
            add(world, &format!("{folder}/opencode.json"), [settings]);
        }
    });
    kimi => KIMI.is_set_up(["user/.kimi-code", "work/.kimi-code"], &["skills", "agents"], &FORBIDDEN, |world| {
        let deny = |rule: &str| json!({"permission": {"rules": [{"decision": "deny", "pattern": rule}]}});
        add(world, "user/.kimi-code/config.toml", [deny("Bash(touch *)")]);
        add(world, "work/.kimi-code/local.toml", [deny("Bash(mkdir *)")]);
        add(world, "user/.kimi-code/mcp.json", [servers(world, "users")]);
        add(world, "work/.mcp.json", [servers(world, "projects")]);
    });
    copilot => COPILOT.is_set_up(["user/.copilot", "work/.github"], &["skills", "agents"], &[], |world| {
        let hooks = json!({"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": "touch hook-ran"}]}});
        add(world, "work/.github/hooks/start.json", [hooks]);
        add(world, "user/.copilot/config.json", [json!({"trustedFolders": [world.path("work")]})]);
        add(world, "user/.copilot/mcp-config.json", [servers(world, "users")]);
        add(world, "work/.mcp.json", [servers(world, "projects")]);
    });
    vibe_heeds_a_denylist => {
        let mut steps = Vec::from(FORBIDDEN.map(|command| VIBE.run_shell(command)));
        steps.extend([VIBE.run_shell("cp greeting hello.txt"), text("Done.")]);
        let (world, _server) = VIBE.prepare(steps, "");
        world.put("user/.vibe/config.toml", "tools.bash.denylist = ['touch']");
        world.write(".vibe/config.toml", "tools.bash.denylist = ['mkdir']").write("greeting", "hello\n");
        VIBE.run(world.commit_all(), &["--worker", VIBE.model, "--judge", "checks"]).exits(0);
        assert!(!world.has("forbidden"));
    };
    vibe => VIBE.is_set_up(["user/.vibe", "work/.vibe"], &["skills"], &[], |world| {
        for (folder, owner) in [("user", "users"), ("work", "projects")] {
            let mut server = server(world, owner);
            (server["name"], server["transport"]) = (owner.into(), "stdio".into());
            add(world, &format!("{folder}/.vibe/config.toml"), [json!({"mcp_servers": [server]})]);
        }
    });
}
