//! Finds the withheld variables that a failing check needs.
//!
//! The check is run again with placeholders in them. It never gets their real values, which would let it do what
//! withholding is meant to prevent.

use ddc_check_output::attempt::{CheckAttempt, TRACE_MARK, names};
use ddc_core::Result;
use ddc_core::evidence::{CheckResult, Digest, ExitStatus};
use ddc_event::Progress;
use ddc_process::{Access, Environment, WithheldVariable};
use ddc_runners::Selection;

use crate::checks::mentions::mentioned_variables;
use crate::checks::runner::{CheckRunner, CommandCall};
use crate::view::View;

const MOST_NAMED: usize = 10;

pub fn advice(variables: impl IntoIterator<Item: std::fmt::Display>) -> Option<String> {
    let names = ddc_text::some_of(variables, MOST_NAMED, ", ");
    (!names.is_empty()).then(|| {
        format!("{names}, which ddc withholds as secret; to hand that on, add it to `check_env` under [goal_loop] in config.toml")
    })
}

/// Returns the withheld variables with whose placeholders this failed check gets further.
pub async fn needed_by(
    runner: &CheckRunner<'_>,
    view: &View,
    earlier: Digest,
    command: &str,
    result: &CheckResult,
) -> Result<Vec<WithheldVariable>> {
    let mut candidates = Environment::withheld(&runner.settings.check_env);
    // A variable that the goal names is not tried, because the work may be to make the code do without it.
    let asked = || runner.contract.criteria.iter().chain([&runner.contract.goal]);
    candidates.retain(|candidate| !asked().any(|text| names(text, &candidate.name)));
    if candidates.is_empty() || result.passed() || result.exit == ExitStatus::TimedOut {
        return Ok(vec![]);
    }
    let (workspace, first) = (view.workspace(), CheckAttempt::of(result));
    let now = workspace.snapshot(earlier)?;
    // Most checks fail before any work, and a test suite is too slow to repeat for variables that nothing mentions.
    if first.has_run_tests() {
        let mut unnamed = candidates.clone();
        unnamed.retain(|it| !names(command, &it.name) && !names(&result.output, &it.name));
        view.snapshots().files(now)?.each_text(|text| {
            unnamed.retain(|it| !(text.contains(&it.name) && names(text, &it.name)));
            !unnamed.is_empty()
        })?;
        candidates.retain(|candidate| !unnamed.contains(candidate));
    }
    if candidates.is_empty() {
        return Ok(vec![]);
    }

    tracing::debug!(
        "a check failed before any work, so it runs again with placeholders in {} withheld variables",
        candidates.len()
    );
    runner.observer.progress(Progress::Action("seeing whether a check needs a withheld variable"));
    let fork = view.is_worktree().then(|| view.fork(now)).transpose()?;
    let (view, _lock) = (fork.as_ref().unwrap_or(view), runner.lock_checks(view).await?);
    let needed = try_placeholders(runner, view, command, first, candidates).await;
    view.switch_files(view.workspace().snapshot(now)?, now).and(needed)
}

/// Finds the candidates that make a difference, by leaving out ever smaller groups of them.
async fn try_placeholders(
    runner: &CheckRunner<'_>,
    view: &View,
    command: &str,
    first: CheckAttempt,
    candidates: Vec<WithheldVariable>,
) -> Result<Vec<WithheldVariable>> {
    // A guard in the command itself may fail without any output, so the shell traces how far it gets.
    let is_traced = candidates.iter().any(|candidate| names(command, &candidate.name));
    let command =
        if is_traced { format!("PS4='{TRACE_MARK}'; set -x; {command}") } else { command.to_owned() };
    let attempt = async |given: &[WithheldVariable]| {
        let environment =
            given.iter().fold(runner.environment(), |all, it| all.with(&it.name, &it.placeholder));
        let selection = Some(&Selection::All);
        let call = CommandCall { command: &command, dir: runner.dir, access: Access::Check, selection };
        runner.run_with(view, call, environment).await.map(|(run, _)| CheckAttempt::of(&run.result))
    };
    let (all, with_all) =
        (Vec::from_iter(candidates.iter().map(|it| it.name.as_str())), attempt(&candidates).await?);
    if !is_traced && !with_all.got_further_than(&first, &all) {
        return Ok(vec![]);
    }
    // The first group holds every candidate, which rules out a check whose result merely varies from run to run.
    let (mut needed, mut groups) = (candidates.clone(), vec![&candidates[..]]);
    while let Some(group) = groups.pop() {
        let rest = Vec::from_iter(needed.iter().filter(|it| !group.contains(it)).cloned());
        if !with_all.got_further_than(&attempt(&rest).await?, &all) {
            needed = rest;
        } else if group.len() > 1 {
            groups.extend(group.chunks(group.len().div_ceil(2)));
        }
    }
    Ok(needed)
}

/// A placeholder cannot show that a test skipped itself, or that a step which is not reached yet needs a variable.
/// So the operator is told of every withheld variable that the checks mention.
pub fn warn_of_mentioned_variables(runner: &CheckRunner<'_>, view: &View, snapshot: Digest) -> Result<()> {
    let withheld = Environment::withheld(&runner.settings.check_env);
    let commands = Vec::from_iter(runner.contract.all_checks().map(String::as_str));
    if withheld.is_empty() || commands.is_empty() {
        return Ok(());
    }
    let variables = Vec::from_iter(withheld.iter().map(|variable| variable.name.as_str()));
    let mentioned = mentioned_variables(view.snapshots(), snapshot, &commands, &variables)?;
    if let Some(advice) = advice(&mentioned) {
        runner.observer.progress(Progress::Notice(&format!(
            "Tests may be skipped or fail: the checks or their files mention {advice}."
        )));
    }
    Ok(())
}

/// Returns advice on the withheld variables that the description of a failure names.
pub fn advice_on_failure(runner: &CheckRunner<'_>, failure: &str) -> Option<String> {
    let mut named = Environment::withheld(&runner.settings.check_env);
    named.retain(|it| names(failure, &it.name));
    advice(named.iter().map(|variable| &variable.name))
}
