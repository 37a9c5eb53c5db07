//! Whether work that is to be committed can be. It is asked before the judge is, while the worker can still mend it.

use ddc_core::Result;
use ddc_core::goal::{Goal, State, Work};
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_event::{Event, Recorder};
use ddc_evidence::Versions;
use ddc_store::GoalHistory;
use ddc_workspace::{ChangeSet, CommitHooks, FileChange, HooksOutcome, TrialCommit};

use crate::checks::check_runner;
use crate::delivery::commit_message::{commit_message, own_branch, start_commit};
use crate::paths::listed;
use crate::stages::context::StageContext;
use crate::stages::goal_view::GoalView;

/// The rejection, if there is one.
pub async fn commit_finding(
    context: &StageContext<'_>,
    files: &GoalView<'_>,
    changes: &ChangeSet,
    history: &GoalHistory,
    state: &State,
) -> Result<Option<Verdict>> {
    let work = history.unjudged_work.as_ref().expect("a goal in review has work");
    let feedback = match needs_ignored_files(context, files, changes, work).await? {
        None => objection_of_hooks(context, files, changes, history, state).await?,
        feedback => feedback,
    };
    Ok(feedback.map(|feedback| Verdict::mechanical(JudgeStage::Commit, false, feedback)))
}

/// Says so if the checks pass only with files of the worker's that the commit would lack.
async fn needs_ignored_files(
    context: &StageContext<'_>,
    files: &GoalView<'_>,
    changes: &ChangeSet,
    work: &Work,
) -> Result<Option<String>> {
    let workspace = files.view.workspace();
    let (_, left_out) = workspace.snapshots().ignored_work(changes, work.after)?;
    if left_out.is_empty() || context.contract.all_checks().next().is_none() {
        return Ok(None);
    }
    let now = workspace.snapshot(work.after)?;
    let without =
        workspace.snapshots().with_changes(now, left_out.iter().map(FileChange::reversed).collect())?;
    // Whoever gets the commit runs the setup, which may well build those files.
    let mut contract = context.contract.clone();
    contract.checks.splice(..0, contract.setup.clone());
    let runner =
        check_runner(&contract, context.goal.setup.relative_dir(), &context.run.settings, context.journal);
    let versions = Versions { old: work.after, new: without };
    let failure = files
        .view
        .with_files(versions.old, without, async |view| {
            ddc_evidence::first_failure(&runner, view, versions).await
        })
        .await?;
    let names = listed(&Vec::from_iter(left_out.into_iter().map(|change| change.path)));
    Ok(failure.map(|failure| {
        let advice = "If they are sources, move them or take them out of .gitignore. If they are built, have the tests build them.";
        format!("The checks need files that git ignores, which the commit would lack: {names}\n{advice}\nWithout them: {failure}")
    }))
}

async fn objection_of_hooks(
    context: &StageContext<'_>,
    files: &GoalView<'_>,
    changes: &ChangeSet,
    history: &GoalHistory,
    state: &State,
) -> Result<Option<String>> {
    let Some(hooks) = CommitHooks::of(context.goal.setup.target_root()).await else { return Ok(None) };
    let Some((start, work)) = state.start().zip(history.unjudged_work.as_ref()) else { return Ok(None) };
    let goal = &Goal { state: state.clone(), ..context.goal.clone() };
    let checked_out = state.head.as_ref().and_then(|head| head.branch.clone());
    let commit = TrialCommit {
        files: work.after,
        start,
        paths: &Vec::from_iter(changes.files.iter().flat_map(FileChange::unpaired).map(|change| change.path)),
        parent: start_commit(goal),
        branch: &goal.setup.branch.clone().or(checked_out).unwrap_or_else(|| own_branch(goal)),
        message: &commit_message(goal, history).await,
    };
    match Box::pin(hooks.run(&context.check_runner(), &files.view, &commit)).await? {
        HooksOutcome::Objected(objection) => Ok(Some(objection)),
        HooksOutcome::Passed(message) => {
            context.journal.record(Event::CommitHooksPassed { files: work.after, message });
            Ok(None)
        }
    }
}
