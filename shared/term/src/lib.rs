//! What the ddc commands share: their common flags, output, errors, exit codes and progress.

mod ask;
mod command_line;
mod common;
mod exit;
mod file;
mod gauge;
mod goal_ids;
mod live;
mod logging;
mod narrator;
mod output;
mod past_time;
mod run;
mod shells;
mod signals;
pub mod story;

pub use ask::{can_ask, confirm};
pub use command_line::CommandLine;
pub use common::Common;
pub use exit::{Exit, report};
pub use file::OutputFile;
pub use gauge::Gauge;
pub use goal_ids::goal_ids;
pub use live::{Live, above_live_lines};
pub use narrator::Narrator;
pub use output::{
    Page, Tone, clock, has_reader, note, print, print_bytes, print_exactly, print_json, print_patch,
    print_row, print_table,
};
pub use past_time::PastTime;
pub use run::main;
pub use shells::{COMPLETION_VARIABLE, SHELLS};
pub use signals::Interrupt;
