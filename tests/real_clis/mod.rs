//! The real agent CLIs, driven through ddc against a scripted server. `.ci/real-clis` installs
//! pinned versions in a scratch folder and runs these; no CLI that the machine already has is ever used.

mod claude_and_codex;
mod logins;
mod others;
mod plans;
mod set_up;

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::model_server::{ModelServer, Step};
use crate::support::{Output, World, secluded_folder};

const HOOKS: &str =
    r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hook-ran"}]}]}}"#;

pub struct Rig {
    pub world: World,
    pub claude: ModelServer,
    pub codex: ModelServer,
}

impl Rig {
    pub fn new(claude: impl Into<Vec<Step>>, codex: impl Into<Vec<Step>>) -> Self {
        let rig = Self {
            world: World::bare_in(&secluded_folder()),
            claude: ModelServer::start(claude),
            codex: ModelServer::start(codex),
        };
        ["claude", "codex"].iter().for_each(|name| link(&rig.world, name));
        rig.configure("dummy-anthropic-key", "");
        rig.world.write("CLAUDE.md", "Claude's house rule.").write("AGENTS.md", "Every agent's house rule.");
        rig.world.write(".claude/settings.json", HOOKS).commit_all();
        rig
    }

    pub fn configure(&self, anthropic_key: &str, more: &str) {
        let (claude, codex) = (&self.claude.url, &self.codex.url);
        let settings = format!(
            r#"{more}
            [runtimes.claude.env]
            ANTHROPIC_BASE_URL = "{claude}"
            ANTHROPIC_API_KEY = "{anthropic_key}"
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1"
            CLAUDE_CODE_MAX_RETRIES = "0"
            [runtimes.codex]
            env = {{ MOCK_KEY = "dummy-openai-key" }}
            args = ['-c', 'analytics.enabled=false', '-c', 'model_provider="mock"', '-c',
                    'model_providers.mock={{name="mock",base_url="{codex}/v1",env_key="MOCK_KEY",wire_api="responses"}}']
            "#
        );
        self.world.put("home/config.toml", settings);
    }

    pub fn run(&self, more: &[&str]) -> Output {
        self.world.run(&[&["Write hello.txt", "--check", "grep -qx hello hello.txt"], more].concat())
    }
}

pub fn bash(command: &str) -> Step {
    Step::Tool("Bash", json!({"command": command}))
}

/// Codex's models call their tools from JavaScript.
pub fn exec(command: &str) -> Step {
    Step::Tool("exec", json!(format!("text(await tools.exec_command({}))", json!({"cmd": command}))))
}

pub fn structured(reply: Value) -> Step {
    Step::Tool("StructuredOutput", reply)
}

/// Puts a pinned CLI, and the Node that runs it, on the world's PATH.
fn link(world: &World, name: &str) {
    let installed = PathBuf::from(std::env::var_os("DDC_TEST_CLIS").expect("run this through .ci/real-clis"));
    symlink(installed.join(name), world.path("bin").join(name)).unwrap();
    let _ = symlink(which::which("node").unwrap(), world.path("bin/node"));
}
