//! What every binary's `main` does before and after its command.

use std::process::ExitCode;

use ddc_core::{Context, Result};

use crate::command_line::CommandLine;
use crate::exit::{Exit, report};
use crate::output::confirm_written;

/// Parses the command line, runs the command, and turns its result into an exit code.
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
    let exit = runtime.and_then(finish).and_then(confirm_written);
    ExitCode::from(exit.unwrap_or_else(|error| report(&error)).code())
}
