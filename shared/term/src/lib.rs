//! What the ddc commands share: their common flags, output, errors, exit codes and progress.

mod ask;
mod command_line;
mod file;
mod gauge;
mod live;
mod moment;
mod narrator;
mod output;
mod shells;
mod signals;

use std::path::PathBuf;
use std::process::ExitCode;

use ddc_core::error::ErrorKind;
use ddc_core::goal::{PauseReason, State, Status};
use ddc_core::{Context, Error, Result};

pub use ask::{can_ask, confirm};
pub use command_line::CommandLine;
pub use file::OutputFile;
pub use gauge::Gauge;
pub use live::{Live, above_live_lines};
pub use moment::Moment;
pub use narrator::Narrator;
pub use output::{
    Page, Tone, clock, has_reader, note, print, print_bytes, print_exactly, print_json, print_patch,
    print_row, print_table,
};
pub use shells::{COMPLETION_VARIABLE, SHELLS};
pub use signals::Interrupt;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Print JSON, one document a line
    #[arg(long, global = true)]
    pub json: bool,

    /// Where ddc keeps its settings and its store [default: $DDC_HOME, else ~/.ddc]
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,

    /// Read this file in place of config.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl Common {
    /// For an answer that scripts read more often than people do.
    pub fn wants_json(&self) -> bool {
        self.json || !std::io::IsTerminal::is_terminal(&std::io::stdout())
    }

    /// A command line for the operator to type, which reaches the same home and settings as this one.
    pub fn suggest(&self, command: &str) -> String {
        let flags = [("--home", &self.home), ("--config", &self.config)];
        flags
            .iter()
            .filter_map(|(flag, path)| Some((flag, path.as_ref()?.to_string_lossy())))
            .fold(command.to_owned(), |line, (flag, path)| {
                format!("{line} {flag} {}", shlex::try_quote(&path).unwrap_or_default())
            })
    }
}

/// How a command ends, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Yes,
    No,
    BadInput,
    Paused,
    CouldNotFindOut,
    Signal(u8),
}

impl Exit {
    pub fn yes_if(condition: bool) -> Self {
        if condition { Self::Yes } else { Self::No }
    }

    pub fn of_goal(state: &State) -> Self {
        match &state.pause {
            Some(pause) if pause.reason == PauseReason::Infra => Self::CouldNotFindOut,
            Some(_) => Self::Paused,
            None => Self::yes_if(state.status() == Status::Done),
        }
    }

    fn code(self) -> u8 {
        match self {
            Self::Yes => 0,
            Self::No => 1,
            Self::BadInput => 2,
            Self::Paused => 3,
            Self::CouldNotFindOut => 4,
            Self::Signal(number) => 128 + number,
        }
    }
}

/// The whole of every binary's `main`.
pub fn main<Cli: CommandLine>(command: impl AsyncFnOnce(Cli) -> Result<Exit>) -> ExitCode {
    ddc_process::supervise_if_asked();
    ddc_process::register_secrets();
    let cli = Cli::read();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start");
    let finish = |runtime: tokio::runtime::Runtime| {
        let exit = runtime.block_on(command(cli));
        // A read of stdin cannot be cancelled, and must not hold up the exit.
        runtime.shutdown_background();
        exit
    };
    let exit = runtime.and_then(finish).and_then(output::confirm_written);
    ExitCode::from(exit.unwrap_or_else(|error| report(&error)).code())
}

/// Tells the operator of an error, and gives the exit that it calls for.
pub fn report(error: &Error) -> Exit {
    output::labelled(Tone::Bad, "error:", &error.message);
    error.hint.iter().for_each(|hint| output::labelled(Tone::Waiting, "hint:", hint));
    match error.kind {
        ErrorKind::Input => Exit::BadInput,
        ErrorKind::Invalid => Exit::No,
        ErrorKind::System => Exit::CouldNotFindOut,
    }
}
