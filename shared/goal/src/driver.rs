//! The loop: read the next effect off the state, perform it, commit the result, and go round again.

use std::pin::pin;
use std::time::Duration;

use ddc_config::OnRestart;
use ddc_core::Result;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Goal, Input, State, StopRequest};
use ddc_event::{Event, Recorder, Watcher};
use jiff::Timestamp;
use tracing::Instrument;

use crate::delivery::finish::deliver;
use crate::delivery::worktrees::Worktrees;
use crate::journal::Journal;
use crate::run_setup::RunSetup;
use crate::stages::context::SubGoalQueue;
use crate::stages::performer::Performer;
use crate::sub_goals::{end_sub_goals, requeue_sub_goals};
use crate::writable_home::WritableHome;

/// Drives a goal until it ends or pauses, or `interrupt` completes, and then delivers it. The caller holds the leases.
pub async fn drive(
    home: &WritableHome,
    goal: Goal,
    run: RunSetup,
    sub_goal_queue: &dyn SubGoalQueue,
    watcher: &dyn Watcher,
    interrupt: impl Future,
) -> Result<Goal> {
    let span = tracing::debug_span!("goal", id = %goal.id);
    let work = async {
        let journal = Journal::new(&home.store, &goal, watcher);
        watcher.notice(&format!("Goal {} in {}", goal.id, goal.setup.dir.display()));
        if let Some(state) = Worktrees(home).create_or_pause(&goal, &journal, false).await? {
            return Ok(Goal { state, ..goal.clone() });
        }
        let mut performer = Performer::new(home, &goal, run, &journal, sub_goal_queue).await?;
        let state = step_until_stopped(goal.state.clone(), &mut performer, &journal, interrupt).await?;
        performer.close(&state)?;
        end_sub_goals(home, &state)?;
        deliver(home, Goal { state, ..goal.clone() }, watcher).await
    };
    Box::pin(work).instrument(span).await
}

async fn step_until_stopped(
    mut state: State,
    performer: &mut Performer<'_>,
    journal: &Journal<'_>,
    interrupt: impl Future,
) -> Result<State> {
    let (mut interrupt, mut quiet_round) = (pin!(interrupt), None);
    while let Some(effect) = state.effect() {
        tracing::debug!("round {}: the next step is to {effect}", state.round());
        let settings = &performer.context.run.settings.goal_loop;
        let requeue = settings.resume_on_restart == OnRestart::Auto;
        let patience = Duration::try_from_secs_f64(settings.progress_report_minutes * 60.0)
            .ok()
            .filter(|patience| !patience.is_zero());
        let stage = async {
            if let Some(time) = state.retries.retry_at {
                ddc_schedule::sleep_until(time).await;
            }
            performer.perform(effect, &state).await.unwrap_or_else(Input::StageFailed)
        };
        // Each sub-goal is stopped by itself, and the stage ends when the last of them has.
        let is_delegating = state.parts_of_round().is_some();
        let must_stop = |state: &State| {
            state.stop.is_some_and(|stop| {
                stop == StopRequest::AtOnce || !state.worker_is_running() && !is_delegating
            })
        };
        // The branches that lose are dropped, and that ends their children.
        let input = tokio::select! {
            biased;
            _ = &mut interrupt => Input::Interrupted { lost: false, requeue },
            stopped = journal.until(must_stop) => stopped.map(|()| Input::Stopped {})?,
            input = before_deadline(state.deadline, Box::pin(stage)) => input.unwrap_or(Input::TimeRanOut {}),
            never = report_silence(journal, patience, state.round(), &mut quiet_round) => match never {},
        };
        // A goal that has met only its run's cap has done nothing wrong, and waits for the next run.
        let input = match (input, performer.context.run.run_cap) {
            (Input::StageFailed(Failure { kind: FailureKind::OverBudget, .. }), Some(_))
                if journal.stored()?.spent_flag().is_none() =>
            {
                Input::Interrupted { lost: false, requeue: true }
            }
            (input, _) => input,
        };
        let was_interrupted = matches!(input, Input::Interrupted { .. });
        let is_cut_short = was_interrupted
            || matches!(input, Input::TimeRanOut {} | Input::Stopped {} | Input::StageFailed(_));
        requeue_sub_goals(journal.store, &state)?;
        if is_cut_short && let Ok(Some(work)) = performer.land_unfinished_work(&state).await {
            journal.apply(Input::WorkAmended(work))?;
        }
        state = journal.apply(input)?;
        if was_interrupted {
            break;
        }
    }
    Ok(state)
}

/// `None` if the deadline comes first. The children's supervisors keep it too, so it holds while this thread is blocked.
pub async fn before_deadline<T>(deadline: Option<Timestamp>, work: impl Future<Output = T>) -> Option<T> {
    // A time that the system's clock cannot represent never comes.
    match deadline.and_then(|deadline| deadline.try_into().ok()) {
        Some(deadline) => ddc_process::until_deadline(deadline, work).await,
        None => Some(work.await),
    }
}

/// A quiet worker may be thinking, so it is reported once a round and left alone.
async fn report_silence(
    journal: &Journal<'_>,
    patience: Option<Duration>,
    round: u32,
    reported: &mut Option<u32>,
) -> ! {
    while let Some(patience) = patience.filter(|_| *reported != Some(round)) {
        let left = patience.saturating_sub(journal.last_sign_of_life.get().elapsed());
        if left.is_zero() && journal.worker_is_running() {
            journal.record(Event::WorkerQuiet { minutes: patience.as_secs_f64() / 60.0 });
            *reported = Some(round);
        }
        tokio::time::sleep(if left.is_zero() { patience } else { left }).await;
    }
    std::future::pending().await
}
