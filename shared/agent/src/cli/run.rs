//! Running an agent CLI for one call.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use ddc_core::failure::{Failure, FailureKind};
use ddc_core::{Context, Result};
use ddc_process::Job;
use futures_util::future::OptionFuture;

use super::Cli;
use super::launch::Launch;
use super::login::Renewals;
use super::output::OutputParser;
use super::renewal_lock::RenewalLock;
use super::state::StateFolder;
use crate::call::{CallContext, Meter, ModelRequest};

/// Runs the CLI for one call, keeps its login valid meanwhile, and parses its output.
pub async fn run_call(
    cli: &Cli,
    call: &CallContext<'_>,
    mut launch: Launch<'_>,
    mut parser: impl OutputParser,
    meter: &mut Meter,
) -> Result<String, Failure> {
    // The lock is taken before the login is copied, and is dropped only after the copy's last sync.
    let mut renewal_lock =
        OptionFuture::from(launch.synced_login.take().map(RenewalLock::acquire_if_due)).await.flatten();
    let (states, linked) = create_state_folders(cli, call, &launch)?;
    let renewals = match launch.login {
        Some(login) => Some(Renewals::begin(login, cli.users_file("")).await?),
        None => None,
    };
    let sandbox = call.request.sandbox.showing(linked.into_iter().chain(cli.readable.clone()));
    let call = &CallContext { request: ModelRequest { sandbox: &sandbox, ..call.request }, ..*call };
    let mut usage_log = launch.usage_log.take();
    let job = job(cli, call, launch, &states)?;
    let finished = tokio::select! {
        finished = job.stream(|line| parser.read_text(line, call.observer)) => finished.map_err(Failure::from),
        Some(failure) = OptionFuture::from(usage_log.as_mut().map(|log| log.until_overspent(call))) => Err(failure),
        Some(Err(error)) = OptionFuture::from(renewals.as_ref().map(Renewals::renew_during_call)) => Err(error.into()),
        never = RenewalLock::release_when_renewed(&mut renewal_lock) => match never {},
    };
    let reply =
        finished.and_then(|finished| call.explain_denial(&finished.stderr, parser.finish(&finished, meter)));
    if let Some(mut log) = usage_log {
        log.read_new_replies(call);
        if log.meter.usage.total_tokens() >= meter.usage.total_tokens() {
            *meter = log.meter;
        }
    }
    let is_refused = reply.as_ref().is_err_and(|failure| failure.kind == FailureKind::Auth);
    match (reply, renewals, cli.was_refused.replace(is_refused)) {
        (Err(failure), Some(renewals), false) if is_refused => Err(renewals.after_refusal(failure).await),
        (reply, ..) => reply,
    }
}

/// The arguments are those of `launch`, then the flags for the model and the effort, then the user's own.
fn job<'a>(cli: &Cli, call: &CallContext<'_>, launch: Launch<'a>, states: &[StateFolder]) -> Result<Job<'a>> {
    let mut environment = cli.environment.clone();
    for (name, value) in &launch.env {
        environment = environment.with(name, value);
    }
    for state in states {
        environment = environment.with(state.variable, &state.value);
    }
    let logins = states.iter().flat_map(|state| state.shared.clone());
    let filled = |args: &'static [&'static str], value: Option<String>| {
        value.into_iter().flat_map(move |value| args.iter().map(move |arg| arg.replace("{}", &value)))
    };
    Ok(call
        .agent_job(&cli.program, environment, &Vec::from_iter(logins.chain(cli.writable.clone())))?
        .args(launch.args)
        .args(filled(cli.built_in.model_args, call.model.map(str::to_owned)))
        .args(filled(cli.built_in.effort_args, call.effort.map(|effort| effort.to_string())))
        .args(cli.args.iter().chain(&launch.last_args))
        .stdin(launch.prompt))
}

/// Creates the call's state folders. Also returns the user's files that links in those folders point to.
fn create_state_folders(
    cli: &Cli,
    call: &CallContext<'_>,
    launch: &Launch<'_>,
) -> Result<(Vec<StateFolder>, Vec<PathBuf>)> {
    let failed = "cannot write the CLI's settings";
    let (mut folders, mut linked) = (Vec::new(), Vec::new());
    for state in cli.built_in.states {
        let folder = StateFolder::create(state, &cli.environment, call.scratch)?;
        if folders.is_empty() {
            for (name, text) in &launch.files {
                folder.add(name, |path| std::fs::write(path, text)).context(failed)?;
            }
            for (name, target) in &launch.links {
                folder.add(name, |path| symlink(target, path)).context(failed)?;
            }
        }
        let set_up = if call.request.workplace.is_some() { state.set_up } else { &[] };
        for (file, name) in state.users_files(set_up, &cli.environment) {
            folder.add(&name, |path| symlink(&file, path)).context(failed)?;
            linked.push(file);
        }
        let read = state.users_files(state.read, &cli.environment);
        linked.extend(read.into_iter().map(|(file, _)| file).filter(|file| file.is_dir()));
        folders.push(folder);
    }
    Ok((folders, linked))
}
