//! The worker's turn.

use ddc_agent::{Answer, CallScope, Model, ModelRequest, Registry, WorkspaceAccess};
use ddc_config::LedgerMode;
use ddc_core::account::WorkerAccount;
use ddc_core::evidence::Digest;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Direction, Input, State, Work};
use ddc_core::model::{Effort, Role};
use ddc_core::{Context, Result};
use ddc_event::{Event, Recorder};
use ddc_team::TeamRoundOutcome;
use ddc_workspace::Span;

use crate::admission::{AgentKind, admit_agent};
use crate::forecasts::forecast_round;
use crate::measuring::{landed_until, measure};
use crate::models::GoalModels;
use crate::plans::progress::earlier_work;
use crate::stages::approvals::OperatorApprovals;
use crate::stages::briefing::Briefing;
use crate::stages::context::StageContext;
use crate::stages::goal_view::{GoalView, Landing};
use crate::stages::sub_goal_round::{SubGoalResults, run_sub_goals};
use crate::stages::team_round::run_team_round;

pub async fn run_turn(
    context: &StageContext<'_>,
    files: &mut GoalView<'_>,
    state: &State,

    before: Digest,
) -> Result<Input, Failure> {
    let (setup, mut left_over) = (&context.goal.setup, None);
    if let Some(parts) = state.parts_of_round() {
        match run_sub_goals(context, &files.view, state, parts).await? {
            SubGoalResults::All(accounts) => {
                let work = end_turn(
                    context,
                    files,
                    state,
                    before,
                    Work {
                        account: WorkerAccount { reply: accounts, ..WorkerAccount::default() },
                        ..Work::default()
                    },
                )
                .await?;
                return Ok(Input::WorkFinished { work, directions_shown: 0 });
            }
            SubGoalResults::AllBut(parts) => left_over = Some(parts),
        }
    }
    start_from_earlier_attempt(files, state)?;
    let forecast = context
        .run
        .settings
        .task_forward_model
        .enabled
        .then(|| forecast_round(&context.home.store, context.goal, state, context.journal));
    let advice = forecast.transpose()?.map(|forecast| forecast.advice()).unwrap_or_default();
    let soul = setup.agent.as_deref().map(|agent| context.home.home.soul(agent)).transpose()?.flatten();
    let earlier = match &state.worktree_base {
        Some(base) => base.earlier_work.clone(),
        None => earlier_work(context.home, context.goal)?,
    };
    let briefing = Briefing {
        goal: context.goal,
        contract: &context.contract,
        settings: &context.run.settings,
        state,
        history: &context.history(state)?,
        soul: soul.as_deref(),
        directions: &directions(files, state)?,
        advice: &advice,
        earlier_work: earlier.as_deref(),
    };
    let tool_host = OperatorApprovals {
        journal: context.journal,
        capabilities: &context.run.settings.capabilities,
        policy: &state.policy,
        turn_to_ask: Default::default(),
    };
    let outcome = match &setup.team {
        Some(spec) => run_team_round(context, &files.view, spec, &briefing, &tool_host, before).await?,
        None => TeamRoundOutcome::Solo { effort_hint: None, plan: left_over },
    };
    let directions_shown = if matches!(outcome, TeamRoundOutcome::Team { was_briefed: false, .. }) {
        0
    } else {
        state.directions.len()
    };
    let (reply, receipts) = match outcome {
        TeamRoundOutcome::Team { account, receipts, .. } => (account, receipts),
        TeamRoundOutcome::Solo { effort_hint, plan } => {
            (work_alone(context, files, &briefing, &tool_host, plan.as_deref(), effort_hint).await?, vec![])
        }
    };
    let account = read_account(context, &reply, state)?;
    let work = end_turn(context, files, state, before, Work { account, receipts, ..Work::default() }).await?;
    Ok(Input::WorkFinished { work, directions_shown })
}

/// The first turn of a goal that replaces another begins with that one's changes, which so count as its own.
fn start_from_earlier_attempt(files: &GoalView<'_>, state: &State) -> Result<()> {
    let attempt = state.worktree_base.as_ref().and_then(|base| base.earlier_attempt.as_ref());
    let Some(((after, _), before)) = attempt.zip(state.start()).filter(|_| state.works().next().is_none())
    else {
        return Ok(());
    };
    let mut changes = files.view.snapshots().deltas(Span { before, after: *after })?;
    changes.retain(|change| !change.is_ignored() && !change.involves_unstored());
    files.view.workspace().write(&files.view.workspace().merge(&changes)?.changes()).map(drop)
}

/// Puts the plan back as it was before the turn. Returns what the worker is told, if that was needed.
fn undo_edits_to_plan(
    context: &StageContext<'_>,
    files: &GoalView<'_>,
    turn: Span,
) -> Result<Option<String>> {
    let Some(task) = &context.goal.setup.task else { return Ok(None) };
    let mut undone = files.view.snapshots().deltas(Span { before: turn.after, after: turn.before })?;
    undone.retain(|undo| task.file.starts_with(&undo.path) && (undo.path == task.file || undo.is_addition()));
    files.view.workspace().write(&undone)?;
    Ok((!undone.is_empty())
        .then(|| format!("Only ddc edits the plan, so {} is as it was.", task.file.display())))
}

/// The directions with their secrets. Those are masked from now on, since the worker may repeat them.
fn directions(files: &GoalView<'_>, state: &State) -> Result<Vec<String>> {
    let true_text = |direction: &Direction| {
        let Some(id) = direction.unmasked() else { return Ok(direction.text().to_owned()) };
        let text =
            String::from_utf8(files.view.snapshots().read_private(id)?).context("a direction is damaged")?;
        ddc_redact::register_secrets_in(&text);
        Ok(text)
    };
    state.directions.iter().map(true_text).collect()
}

async fn work_alone(
    context: &StageContext<'_>,
    files: &GoalView<'_>,
    briefing: &Briefing<'_>,
    tool_host: &OperatorApprovals<'_>,
    plan: Option<&str>,
    effort_hint: Option<Effort>,
) -> Result<String, Failure> {
    let (view, settings) = (&files.view, &context.run.settings);
    let request = ModelRequest {
        role: Role::Worker,
        system: &briefing.system(),
        prompt: &briefing.for_one_worker(plan),
        workplace: Some(WorkspaceAccess {
            root: view.root(),
            dir: &view.folder(context.goal.setup.relative_dir()),
            tool_host,
        }),
        sandbox: view.sandbox(),
        schema: None,
        timeout: settings.runtime.timeout_secs.0,
        max_turns: None,
        scope: CallScope::of_round(&context.goal.id, briefing.state.round()),
    };
    let _slot = admit_agent(context.home, AgentKind::Worker, context.goal, settings, context.journal).await?;
    Ok(ask_worker(context, request, briefing.state, effort_hint).await?.text)
}

/// Also records an invalid status report, and a reply that sounds like giving up.
fn read_account(context: &StageContext<'_>, reply: &str, state: &State) -> Result<WorkerAccount> {
    let criteria = (context.run.settings.goal_loop.criteria_ledger != LedgerMode::Off)
        .then(|| context.contract.numbered_criteria());
    let account =
        ddc_judge::account::read(reply, criteria.as_deref(), &context.events().tool_calls(state.round())?);
    let invalid_report = account.invalid_report.clone().map(Event::CriteriaStatusInvalid);
    let bail = account.bail.map(|pattern| Event::PrematureStopSuspected { pattern });
    invalid_report.into_iter().chain(bail).for_each(|event| context.journal.record(event));
    Ok(account)
}

/// Measures what the turn did, and lands it. `told` has what the worker said.
async fn end_turn(
    context: &StageContext<'_>,
    files: &mut GoalView<'_>,
    state: &State,
    before: Digest,
    told: Work,
) -> Result<Work> {
    let mut turn = Span { before, after: files.view.workspace().snapshot(before)? };
    let runner = context.check_runner();
    let mut remarks = files.view.packages(&runner).verify(turn).await?;
    remarks.extend(undo_edits_to_plan(context, files, turn)?);
    if !remarks.is_empty() {
        turn.after = files.view.workspace().snapshot(before)?;
    }
    let told = Work { remarks, pending_since: Some(landed_until(state, before)), ..told };
    let work = measure(files.view.workspace(), state, turn, told)?;
    files.land(state, work).await.map(Landing::work)
}

/// Work goes to another runtime only if the settings name one, and that is put on record.
async fn ask_worker(
    context: &StageContext<'_>,
    request: ModelRequest<'_>,
    state: &State,
    effort_hint: Option<Effort>,
) -> Result<Answer, Failure> {
    let GoalModels { worker, fallback, .. } = &context.run.models;
    let hinted = effort_hint.filter(|_| worker.binding().effort.is_none());
    let hinted = hinted
        .map(|effort| Registry::new(&context.run.settings)?.model(&worker.name, Some(effort)))
        .transpose()?;
    let worker = hinted.as_ref().unwrap_or(worker);
    let has_answered = |model: &&Model| state.answers.iter().any(|call| call.requested == model.name);
    match (
        fallback.as_ref().filter(has_answered).unwrap_or(worker).ask(request, context.calls.caller()).await,
        fallback,
    ) {
        (Err(failure), Some(fallback))
            if !matches!(
                failure.kind,
                FailureKind::OverBudget | FailureKind::System | FailureKind::Blocked
            ) =>
        {
            let (from, to) = (worker.name.clone(), fallback.name.clone());
            context.journal.record(Event::WorkerFailover { from, to, detail: failure.to_string() });
            fallback.ask(request, context.calls.caller()).await
        }
        (answer, _) => answer,
    }
}
