//! The loop: read the next effect off the state, perform it, commit the result, and go round again.

use std::pin::pin;
use std::time::Duration;

use ddc_config::OnRestart;
use ddc_core::Result;
use ddc_core::goal::{Goal, Input, State, StopRequest};
use ddc_event::{Event, Recorder};
use jiff::Timestamp;

use crate::journal::Journal;
use crate::stages::Stages;
use crate::{Goals, RunSetup, Watcher};

impl Goals {
    /// Drives a goal until it ends, pauses, or `interrupt` completes. The caller holds the leases.
    pub(crate) async fn drive(
        &self,
        goal: Goal,
        kit: RunSetup,
        watcher: &dyn Watcher,
        interrupt: impl Future,
    ) -> Result<Goal> {
        let journal = Journal::new(&self.store, &goal, watcher);
        kit.introductions
            .iter()
            .filter(|line| self.introduced.borrow_mut().insert(line.to_string()))
            .for_each(|line| watcher.notice(line));
        watcher.notice(&format!("Goal {} in {}", goal.id, goal.setup.dir.display()));
        if let Some(state) = self.plant_or_pause(&goal, &journal, false).await? {
            return Ok(Goal { state, ..goal.clone() });
        }
        let mut stages = Stages::new(self, &goal, kit, &journal).await?;
        let work = async {
            let state = step_until_rest(goal.state.clone(), &mut stages, &journal, interrupt).await?;
            stages.close(&state).map(|()| state)
        };
        let state = self.with_notices(work).await?;
        self.end_sub_goals(&state)?;
        self.deliver(Goal { state, ..goal.clone() }, watcher).await
    }
}

async fn step_until_rest(
    mut state: State,
    stages: &mut Stages<'_>,
    journal: &Journal<'_>,
    interrupt: impl Future,
) -> Result<State> {
    let (mut interrupt, mut quiet_round) = (pin!(interrupt), None);
    while let Some(effect) = state.effect() {
        let settings = &stages.kit.settings.goal_loop;
        let requeue = settings.resume_on_restart == OnRestart::Auto;
        let patience = Duration::try_from_secs_f64(settings.progress_report_minutes * 60.0)
            .ok()
            .filter(|patience| !patience.is_zero());
        let work = async {
            sleep_until(state.tries.retry_at).await;
            journal.begin_stage(&state);
            stages.perform(effect, &state).await
        };
        // Sub-goals are stopped each by itself, and the stage ends when the last of them has.
        let is_delegating = state.parts_of_round().is_some();
        let must_stop = |state: &State| {
            state.stop.is_some_and(|stop| {
                stop == StopRequest::AtOnce || !state.worker_is_running() && !is_delegating
            })
        };
        // Whichever loses is dropped, and that ends any child of its own.
        let input = tokio::select! {
            biased;
            _ = &mut interrupt => Input::Interrupted { lost: false, requeue },
            () = out_of_time(&state) => Input::TimeRanOut {},
            stopped = journal.until(must_stop) => stopped.map(|()| Input::Stopped {})?,
            input = work => input.unwrap_or_else(Input::StageFailed),
            never = report_silence(journal, patience, state.round(), &mut quiet_round) => match never {},
        };
        let is_cut_short = matches!(
            input,
            Input::Interrupted { .. } | Input::TimeRanOut {} | Input::Stopped {} | Input::StageFailed(_)
        );
        stages.set_sub_goals_aside(&state)?;
        if is_cut_short && let Ok(Some(work)) = stages.unfinished_work(&state).await {
            journal.apply(Input::WorkAmended(work))?;
        }
        let was_interrupted = matches!(input, Input::Interrupted { .. });
        state = journal.apply(input)?;
        if was_interrupted {
            break;
        }
    }
    Ok(state)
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

async fn out_of_time(state: &State) {
    match state.deadline {
        Some(_) => sleep_until(state.deadline).await,
        None => std::future::pending().await,
    }
}

/// Goes by the wall clock, which unlike a timer keeps running while the machine is suspended.
pub(crate) async fn sleep_until(time: Option<Timestamp>) {
    while let Some(Ok(left)) = time.map(|time| Duration::try_from(time.duration_since(Timestamp::now()))) {
        tokio::time::sleep(left.min(Duration::from_secs(10))).await;
    }
}
