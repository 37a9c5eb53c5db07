mod bundles;
mod figures;
mod log;
mod masking;
mod pruning;
mod read_side;
mod reports;
mod store;

use crate::support::{Output, World};

impl World {
    pub fn audit_command(&self, args: &str) -> std::process::Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_ddc-audit"));
        command.args(args.split_whitespace());
        command
    }

    pub fn audit(&self, args: &str) -> Output {
        Output::of(&mut self.audit_command(args))
    }

    pub fn audit_with(&self, args: &str, stdin: impl Into<Vec<u8>>) -> Output {
        Output::with_stdin(self.audit_command(args), stdin)
    }

    /// An accepted goal whose worker writes the word to a file of that name, and says it. Returns its id.
    pub fn accepted(&self, word: &str) -> String {
        self.worker(&format!("costs 0.1; echo {word} >{word}; echo I wrote {word}."));
        self.run(&[&format!("Write {word}"), "--check", &format!("test -f {word}")]).exits(0);
        self.latest_id()
    }
}
