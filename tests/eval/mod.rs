mod bad_input;
mod coding;
mod matrix;
mod prior;
mod recordings;
mod stats;
mod suites;
mod team_probe;

use crate::support::{Output, World};

/// Passes the cases whose numbers, counted in tens, are below the number in its model's name. A call costs that many cents.
pub const GRADED_EXECUTOR: &str = r#"skill=${DDC_MODEL#m}; costs "0.0$skill"; [ $((${DDC_CASE_ID#c} % 10)) -lt "$skill" ] && echo right || echo wrong"#;

impl World {
    pub fn case(&self, path: &str, more: &str) -> &Self {
        self.write(&format!("evals/{path}.toml"), format!("[case]\nprompt = 'Answer.'\n{more}"))
    }

    /// `c0`, `c1` and so on, over seven folders. Each wants the answer `right`.
    pub fn cases(&self, count: usize) -> &Self {
        (0..count).for_each(|number| {
            _ = self.case(
                &format!("d{}/c{number}", number % 7),
                "team_acceptance = 'It is right.'\n[expect]\noutput_contains = ['right']",
            )
        });
        self
    }

    pub fn eval_command(&self, args: &str) -> std::process::Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_ddc-eval"));
        command.args(args.split_whitespace());
        command
    }

    pub fn eval(&self, args: &str) -> Output {
        Output::of(&mut self.eval_command(args))
    }
}
