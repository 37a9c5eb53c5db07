//! `ddc-goal`: arguments in, text or JSON out.

mod cli;
mod doctor;
mod drive;
mod init;
mod inspect;
mod summary;
mod watch;

use std::process::ExitCode;

use ddc_core::Result;
use ddc_core::goal::Decision;
use ddc_goal::{Draft, Goals, Point};
use ddc_store::Home;
use ddc_term::{Common, Exit};

use cli::{Cli, Command};

/// What every subcommand needs.
struct App {
    common: Common,
    home: Home,
}

impl App {
    fn goals(&self) -> Result<Goals> {
        Goals::open(&self.home)
    }
}

fn main() -> ExitCode {
    ddc_term::main(async |Cli { command, common }| {
        let app = App { home: Home::locate(common.home().as_deref(), common.config.as_deref())?, common };
        dispatch(&app, command).await
    })
}

async fn dispatch(app: &App, command: Command) -> Result<Exit> {
    match command {
        Command::Run { draft, stream } if draft == Draft::default() => drive::run_waiting(app, &stream).await,
        Command::Run { draft, stream } => drive::run(app, draft, &stream).await,
        Command::Add { draft, stream } => drive::add(app, draft, &stream),
        Command::Resume { target, stream } => drive::resume(app, &target.id, &stream).await,
        Command::Retry(target) => drive::decide(app, &target.id, Decision::Retry),
        Command::Approve(target) => drive::decide(app, &target.id, Decision::Approve),
        Command::Deny(target) => drive::decide(app, &target.id, Decision::Deny),
        Command::Case { target, round } => inspect::case(app, &target.id, round),
        Command::Done(target) => drive::decide(app, &target.id, Decision::Done),
        Command::Cancel(target) => drive::decide(app, &target.id, Decision::Cancel),
        Command::List { status, tag } => inspect::list(app, &status, tag.as_ref()),
        Command::Show(target) => inspect::show(app, &target.id),
        Command::Diff { target, round, from } => inspect::diff(app, &target.id, from, round),
        Command::Restore { target, round, undo } => {
            inspect::restore(app, &target.id, round.unwrap_or(Point::BeforeRestore(undo.flatten())))
        }
        Command::Init(choices) => init::init(app, choices),
        Command::Doctor => doctor::doctor(app).await,
    }
}
