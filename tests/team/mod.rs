mod budget;
mod evidence;
mod fan_out;
mod gate;
mod live_rounds;
mod packets;
mod round;
mod spec;

use serde_json::Value;

use crate::support::{Output, World};

pub const ROLES: &str = "[team.roles]
planner = { runtime = 'bot', model = 'claude-p' }
executor = { runtime = 'bot', model = 'gpt-e' }
verifier = { runtime = 'bot', model = 'claude-v' }";

/// An executor writes a file named after each of its sub-tasks.
const EXECUTOR: &str = r#"for id in $(my_tasks); do echo "$id" >"$id.txt"; hand_off "did-$id" '"artifacts":[{"id":"f","path":"'"$id"'.txt"}]'; done"#;

impl World {
    /// The planner files one sub-task, `a`, and the verifier passes it.
    pub fn with_team(self, settings: &str) -> Self {
        self.configure(&format!("{settings}\n{ROLES}"));
        self.role("planner", "hand_off a").role("executor", EXECUTOR).role("verifier", "opine PASS fine");
        self
    }

    pub fn team(&self, args: &[&str], stdin: impl ToString) -> Output {
        let mut command = self.command(env!("CARGO_BIN_EXE_ddc-team"));
        command.args(args);
        Output::with_stdin(command, stdin.to_string())
    }

    pub fn run_team(&self, more: &[&str]) -> Output {
        self.run(&[&["Write the files", "--team", "--check", "test -f a.txt"], more].concat())
    }
}

/// One field of each event of a kind.
pub fn each(run: &Output, kind: &str, field: &str) -> Value {
    run.events(kind).iter().map(|event| event[field].clone()).collect()
}
