//! `ddc-audit`: arguments in, text or JSON out.

mod chain;
mod cli;
mod figures;
mod opening;
mod reading;

use std::process::ExitCode;

use ddc_core::Result;
use ddc_term::{Common, Exit};

use cli::{Cli, Command};

fn main() -> ExitCode {
    ddc_term::main(async |Cli { command, common }| {
        let common = &common;
        match command {
            Command::Verify { file, pins } => return chain::verify(common, file.as_deref(), pins),
            Command::Log(log) => reading::log(common, &log),
            Command::Export(of) => chain::export(common, &of),
            Command::Key => chain::key(common),
            Command::Append(of) => chain::append(common, &of),
            Command::Cost { by, range } => figures::cost(common, &by, &range),
            Command::Changes { id } => reading::changes(common, &id),
            Command::Calibration => figures::calibration(common),
            Command::Metrics => ddc_report::metrics(&opening::open(common, None)?.0)
                .map(|text| _ = ddc_term::print_exactly(&text)),
            Command::Report(report) => reading::report(common, &report),
            Command::Prune { older_than, dry_run } => prune(common, older_than.0, dry_run),
        }
        .map(|()| Exit::Yes)
    })
}

fn prune(common: &Common, before: jiff::Timestamp, is_dry_run: bool) -> Result<()> {
    if before > jiff::Timestamp::now() {
        return Err(ddc_core::Error::input("--older-than is in the future")
            .hint("to prune every goal that has ended, write 0s"));
    }
    let pruned = ddc_goal::prune(&common.home()?, before, is_dry_run)?;
    if common.json {
        ddc_term::print_json(&pruned);
    } else {
        let [snapshots, transcripts, views] =
            [pruned.snapshot_bytes, pruned.transcript_bytes, pruned.view_bytes]
                .map(|bytes| bytes as f64 / 1e6);
        let (verb, goals) =
            (if is_dry_run { "Would prune" } else { "Pruned" }, ddc_text::count(pruned.goals.len(), "goal"));
        ddc_term::print(&format!(
            "{verb} {goals}: {snapshots:.1} MB of snapshots, {transcripts:.1} MB of transcripts and {views:.1} MB of idle views."
        ));
    }
    Ok(())
}
