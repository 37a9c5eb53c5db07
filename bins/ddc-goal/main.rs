//! `ddc-goal`: arguments in, text or JSON out.

mod cli;
mod decide;
mod doctor;
mod drive;
mod dry_run;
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

use cli::{Cli, Command, GoalIdArg, TextArgs};
use ddc_core::usage::Cap;
use drive::Start;
use queue::QueueOrder;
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
        Box::pin(dispatch(&session, command)).await
    })
}

async fn dispatch(session: &Session, command: Command) -> Result<Exit> {
    let decide = async |target: GoalIdArg, decision| decide::decide(session, &target.id, decision).await;
    match command {
        Command::Mcp => ddc_agent::bridge().await.map(|()| Exit::Yes),
        Command::Run { args, stream, watch, .. } if args.is_blank() => {
            queue::run(session, &QueueOrder { flags: &args, plan: None, stays: watch }, &stream).await
        }
        Command::Run { watch: true, .. } => {
            Err(Error::input("--watch takes no goal").hint("queue it with `ddc-goal add`"))
        }
        Command::Run { args, stream, server, .. } => {
            drive::start(session, args, &server, &stream, Start::Now).await
        }
        Command::Add { args, stream, server } => {
            drive::start(session, args, &server, &stream, Start::Later).await
        }
        Command::Revise { target, text, pr, cap, stream, server } => {
            let mut plan = ddc_goal::revise(
                &session.writable_home()?,
                &target.id,
                text.as_deref(),
                &session.narrator(false),
            )?;
            plan.limits.cap = Cap::from(cap).or(plan.limits.cap);
            plan.setup.pull_request |= pr && plan.setup.branch.is_some();
            drive::run(session, plan, &server, &stream).await
        }
        Command::Apply { target, undo: true, .. } => decide::undo_apply(session, &target.id),
        Command::Apply { target, commit, overwrite, .. } => {
            decide::apply(session, &target.id, ApplyOptions { commits: commit, overwrites: overwrite }).await
        }
        Command::Resume { target, cap, no_sandbox, stream, .. } => {
            drive::resume(
                session,
                &target.id,
                ResumeOptions { cap: cap.into(), no_sandbox, run_cap: None },
                &stream,
            )
            .await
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
