//! `ddc-goal`: arguments in, text or JSON out.

#[cfg_attr(not(feature = "temporal"), path = "abroad_missing.rs")]
mod abroad;
mod cli;
mod decide;
mod doctor;
mod drive;
mod init;
mod inspect;
mod menu;
mod queue;
mod summary;

use std::process::ExitCode;

use ddc_core::goal::Decision;
use ddc_core::{Error, Result};
use ddc_goal::{ApplyOptions, Goals, HistoryPoint, ResumeOptions};
use ddc_store::Home;
use ddc_term::{Common, Exit};

use abroad::Abroad;
use cli::{Cli, Command, Remark, Server, Target};

/// What every subcommand needs.
struct App {
    common: Common,
    home: Home,
    abroad: Abroad,
}

impl App {
    fn goals(&self) -> Result<Goals> {
        Goals::open(&self.home, ddc_term::note).map(|goals| self.abroad.equip(goals))
    }
}

fn main() -> ExitCode {
    ddc_term::main(async |Cli { command, common }| {
        let home = Home::locate(common.home.as_deref(), common.config.as_deref())?;
        let app = App { home, common, abroad: Abroad::new(command.address())? };
        if !matches!(command, Command::Mcp) {
            Goals::refuse_insiders(&app.home)?;
        }
        if !matches!(
            command,
            Command::Mcp
                | Command::Run { .. }
                | Command::Add { .. }
                | Command::Resume { .. }
                | Command::Worker { .. }
                | Command::Init(_)
                | Command::Doctor { .. }
        ) {
            app.abroad.catch_up(&app).await?;
        }
        dispatch(&app, command).await
    })
}

async fn dispatch(app: &App, command: Command) -> Result<Exit> {
    let decide = async |target: Target, decision| decide::decide(app, &target.id, decision).await;
    match command {
        Command::Mcp => ddc_agent::bridge().await.map(|()| Exit::Yes),
        Command::Run { draft, stream, watch, .. } if draft.is_blank() => {
            queue::run(
                app,
                ResumeOptions { no_sandbox: draft.terms.no_sandbox, ..ResumeOptions::default() },
                watch,
                &stream,
            )
            .await
        }
        Command::Run { watch: true, .. } => {
            Err(Error::input("--watch takes no goal").hint("queue it with `ddc-goal add`"))
        }
        Command::Run { draft, stream, server: Server { temporal: Some(_) }, .. } => {
            drive::run_abroad(app, draft, &stream).await
        }
        Command::Run { draft, stream, .. } => drive::run(app, draft, &stream).await,
        Command::Apply { target, undo: true, .. } => decide::undo_apply(app, &target.id),
        Command::Apply { target, commit, overwrite, .. } => {
            decide::apply(app, &target.id, ApplyOptions { commits: commit, overwrites: overwrite }).await
        }
        Command::Add { draft, stream, server: Server { temporal: Some(_) } } => {
            drive::add_abroad(app, draft, &stream).await
        }
        Command::Add { draft, stream, .. } => drive::add(app, draft, &stream).await,
        Command::Resume { target, cap, no_sandbox, stream, .. } => {
            drive::resume(app, &target.id, ResumeOptions { cap: cap.into(), no_sandbox }, &stream).await
        }
        Command::Retry { target, cap } => decide(target, Decision::Retry { cap: cap.into() }).await,
        Command::Approve(target) => decide(target, Decision::Approve).await,
        Command::Deny(target) => decide(target, Decision::Deny).await,
        Command::Done(target) => decide(target, Decision::Done).await,
        Command::Cancel(target) => decide(target, Decision::Cancel).await,
        Command::Takeover(target) => decide(target, decide::takeover()).await,
        Command::Steer(Remark { target, text }) => {
            decide(target, Decision::Steer { text, unmasked: None }).await
        }
        Command::Stop { target, now } => decide(target, Decision::Stop { now }).await,
        Command::Note(Remark { target, text }) => decide::note(app, &target.id, text),
        Command::Preview(target) => decide::preview(app, &target.id).await,
        Command::Case { target, round } => inspect::case(app, &target.id, round),
        Command::List { status, tag } => inspect::list(app, &status, tag.as_ref()),
        Command::Show(target) => inspect::show(app, &target.id),
        Command::Diff { target, round, from, exact: true } => {
            inspect::exact_diff(app, &target.id, from, round)
        }
        Command::Diff { target, round, from, exact: false } => inspect::diff(app, &target.id, from, round),
        Command::Restore { target, round, undo } => {
            inspect::restore(app, &target.id, round.unwrap_or(HistoryPoint::BeforeRestore(undo.flatten())))
        }
        Command::Worker { temporal, jobs, no_sandbox } => {
            abroad::serve(app, &temporal, jobs, no_sandbox).await
        }
        Command::Init(choices) => init::init(app, choices),
        Command::Doctor { live } => doctor::doctor(app, live).await,
    }
}
