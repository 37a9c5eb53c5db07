//! One definition of a command, from which come its parser, help, man pages and completions.

use clap::{Command, Parser};
use clap_complete::CompleteEnv;

use crate::shells::{COMPLETION_VARIABLE, SHELLS, with_values};

pub trait CommandLine: Parser {
    /// The command's help ends with the first paragraph, and a subcommand's with every example that runs it.
    /// An indented line continues the one before.
    const EXAMPLES: &str;

    fn definition() -> Command {
        let command = Self::command();
        let name = command.get_name().to_owned();
        let overview = Self::EXAMPLES.split("\n\n").next().unwrap_or_default();
        command.after_help(help(examples(overview))).mut_subcommands(|subcommand| {
            let call = [&*name, subcommand.get_name()];
            let runs_it = |example: &&str| {
                example
                    .split_whitespace()
                    .zip(example.split_whitespace().skip(1))
                    .any(|words| words == call.into())
            };
            let own = help(examples(Self::EXAMPLES).filter(runs_it));
            subcommand.after_help(own)
        })
    }

    /// Exits after help, a usage error or a shell's request for completions.
    fn read() -> Self {
        CompleteEnv::with_factory(|| with_values(Self::definition()))
            .var(COMPLETION_VARIABLE)
            .shells(SHELLS)
            .complete();
        let matches = Self::definition().get_matches();
        if matches.get_flag("verbose") {
            crate::logging::log_to_stderr();
        }
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

fn examples(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let mut ends = text.match_indices('\n').map(|(end, _)| end);
        let end = ends.find(|end| !text[end + 1..].starts_with(' ')).unwrap_or(text.len());
        let example;
        (example, text) = text.split_at(end);
        (!example.is_empty()).then_some(example)
    })
}

fn help<'a>(examples: impl Iterator<Item = &'a str>) -> String {
    examples.flat_map(str::lines).fold("Examples:".to_owned(), |help, line| help + "\n  " + line)
}
