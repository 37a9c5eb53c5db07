//! `ddc-goal`: arguments in, text or JSON out.

mod cli;
mod decide;
mod doctor;
mod drive;
mod init;
mod inspect;
mod menu;
mod queue;
mod session;
mod temporal;

use std::process::ExitCode;

use ddc_core::goal::Decision;
use ddc_core::{Error, Result};
use ddc_goal::{ApplyOptions, RestoreTarget, ResumeOptions};
use ddc_term::Exit;

use cli::{Cli, Command, GoalIdArg, ServerArgs, TextArgs};
use session::Session;
use temporal::TemporalClient;

fn main() -> ExitCode {
    ddc_term::main(async |Cli { command, common }| {
        let home = common.home()?;
        let session = Session { home, common, temporal: TemporalClient::new(command.address())? };
        if !matches!(command, Command::Mcp) {
            ddc_goal::refuse_inside_a_run(&session.home)?;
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
            session.temporal.catch_up(&session.home, &session.narrator(false)).await?;
        }
        dispatch(&session, command).await
    })
}

async fn dispatch(session: &Session, command: Command) -> Result<Exit> {
    let decide = async |target: GoalIdArg, decision| decide::decide(session, &target.id, decision).await;
    match command {
        Command::Mcp => ddc_agent::bridge().await.map(|()| Exit::Yes),
        Command::Run { args, stream, watch, .. } if args.is_blank() => {
            queue::run(
                session,
                ResumeOptions { no_sandbox: args.terms.no_sandbox, ..ResumeOptions::default() },
                watch,
                &stream,
            )
            .await
        }
        Command::Run { watch: true, .. } => {
            Err(Error::input("--watch takes no goal").hint("queue it with `ddc-goal add`"))
        }
        Command::Run { args, stream, server: ServerArgs { temporal: Some(_) }, .. } => {
            drive::run_remote(session, args, &stream).await
        }
        Command::Run { args, stream, .. } => drive::run(session, args, &stream).await,
        Command::Apply { target, undo: true, .. } => decide::undo_apply(session, &target.id),
        Command::Apply { target, commit, overwrite, .. } => {
            decide::apply(session, &target.id, ApplyOptions { commits: commit, overwrites: overwrite }).await
        }
        Command::Add { args, stream, server: ServerArgs { temporal: Some(_) } } => {
            drive::add_remote(session, args, &stream).await
        }
        Command::Add { args, stream, .. } => drive::add(session, args, &stream).await,
        Command::Resume { target, cap, no_sandbox, stream, .. } => {
            drive::resume(session, &target.id, ResumeOptions { cap: cap.into(), no_sandbox }, &stream).await
        }
        Command::Retry { target, cap } => decide(target, Decision::Retry { cap: cap.into() }).await,
        Command::Approve(target) => decide(target, Decision::Approve).await,
        Command::Deny(target) => decide(target, Decision::Deny).await,
        Command::Done(target) => decide(target, Decision::Done).await,
        Command::Cancel(target) => decide(target, Decision::Cancel).await,
        Command::Takeover(target) => decide(target, decide::takeover()).await,
        Command::Steer(TextArgs { target, text }) => {
            decide(target, Decision::Steer { text, unmasked: None }).await
        }
        Command::Stop { target, now } => decide(target, Decision::Stop { now }).await,
        Command::Note(TextArgs { target, text }) => decide::note(session, &target.id, text),
        Command::Preview(target) => decide::preview(session, &target.id).await,
        Command::Case { target, round } => inspect::case(session, &target.id, round),
        Command::List { status, tag } => inspect::list(session, &status, tag.as_ref()),
        Command::Show(target) => inspect::show(session, &target.id),
        Command::Diff { target, round, from, exact: true } => {
            inspect::exact_diff(session, &target.id, from, round)
        }
        Command::Diff { target, round, from, exact: false } => {
            inspect::diff(session, &target.id, from, round)
        }
        Command::Restore { target, round, undo } => decide::restore(
            session,
            &target.id,
            round.map_or(RestoreTarget::BeforeRestore(undo.flatten()), RestoreTarget::Point),
        ),
        Command::Worker { temporal, jobs, no_sandbox } => {
            temporal::serve(&session.home, &temporal, jobs, no_sandbox).await
        }
        Command::Init(choices) => init::init(session, choices),
        Command::Doctor { live } => doctor::doctor(session, live).await,
    }
}
