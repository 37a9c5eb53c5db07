//! `ddc-audit`: arguments in, text or JSON out.

mod cli;
mod figures;
mod proof;
mod reading;

use std::process::ExitCode;

use ddc_core::Result;
use ddc_goal::Goals;
use ddc_store::Home;
use ddc_term::{Common, Exit};

use cli::{Cli, Command, OneGoal};

/// What every subcommand needs.
struct App {
    common: Common,
}

impl App {
    fn home(&self) -> Result<Home> {
        Home::locate(self.common.home.as_deref(), self.common.config.as_deref())
    }

    fn goals(&self) -> Result<Goals> {
        Goals::open(&self.home()?, ddc_term::note)
    }
}

impl OneGoal {
    fn id(&self, goals: &Goals) -> Result<Option<String>> {
        self.goal.as_deref().map(|prefix| goals.find(prefix).map(|goal| goal.id)).transpose()
    }
}

fn main() -> ExitCode {
    ddc_term::main(async |Cli { command, common }| {
        let app = &App { common };
        match command {
            Command::Verify { file, pins } => return proof::verify(app, file.as_deref(), pins),
            Command::Log(log) => reading::log(app, &log),
            Command::Export(of) => proof::export(app, &of),
            Command::Key => proof::key(app),
            Command::Append(of) => proof::append(app, &of),
            Command::Cost { by, span } => figures::cost(app, &by, &span),
            Command::Changes { id } => reading::changes(app, &id),
            Command::Calibration => figures::calibration(app),
            Command::Metrics => {
                ddc_audit::metrics(app.goals()?.store()).map(|text| _ = ddc_term::print_exactly(&text))
            }
            Command::Report(report) => reading::report(app, &report),
            Command::Prune { older_than, dry_run } => prune(app, older_than.0, dry_run),
        }
        .map(|()| Exit::Yes)
    })
}

fn prune(app: &App, before: jiff::Timestamp, is_dry_run: bool) -> Result<()> {
    if before > jiff::Timestamp::now() {
        return Err(ddc_core::Error::input("--older-than is in the future")
            .hint("to prune every goal that has ended, write 0s"));
    }
    let pruned = Goals::prune(&app.home()?, ddc_term::note, before, is_dry_run)?;
    if app.common.json {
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
