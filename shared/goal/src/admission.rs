//! What an agent must pass before it starts: the rate limit on starts and, if it is short-lived, a free slot.

use std::time::{Duration, Instant};

use ddc_config::{Admission, Settings};
use ddc_core::Result;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::Goal;
use ddc_event::{AdmissionRefusal, Event, Recorder};
use ddc_store::Lease;

use crate::writable_home::WritableHome;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AgentKind {
    Worker,
    /// A team's member. Members have a bucket of their own, so that a team cannot shut out its agent's other goals.
    Member,
}

/// Waits until the agent may start. The caller holds the lease, if there is one, for the agent's turn.
pub(crate) async fn admit_agent(
    home: &WritableHome,
    kind: AgentKind,
    goal: &Goal,
    settings: &Settings,
    recorder: &dyn Recorder,
) -> Result<Option<Lease>, Failure> {
    let guard = &settings.dispatch_guard;
    let (path, most) = match kind {
        AgentKind::Worker => ("goal", guard.max_in_window),
        AgentKind::Member => ("role_team", guard.role_team_max_in_window),
    };
    let bucket = goal.setup.agent.as_ref().map_or(path.to_owned(), |agent| format!("{path}:{agent}"));
    while let Some(until) = home.store.count_dispatch(&bucket, most, guard)? {
        recorder.record(Event::DispatchGuardTripped { bucket: bucket.clone(), until });
        ddc_schedule::sleep_until(until).await;
    }
    if kind == AgentKind::Worker && goal.state.policy.parent.is_none() {
        return Ok(None);
    }
    wait_for_a_slot(home, settings, recorder).await.map(Some)
}

async fn wait_for_a_slot(
    home: &WritableHome,
    settings: &Settings,
    recorder: &dyn Recorder,
) -> Result<Lease, Failure> {
    let (dispatch, ticket, drawn) = (&settings.dispatch, home.home.join_admission_queue()?, Instant::now());
    let (slots, mut is_queued) = (dispatch.max_active_agents(), false);
    let (reason, cause) = loop {
        if let Some(place) = home.home.admit(&ticket, slots)? {
            return Ok(place);
        } else if dispatch.admission == Admission::Fail {
            break (AdmissionRefusal::AtCapacity, "`dispatch.admission` is \"fail\"");
        } else if ticket.ahead >= dispatch.queue_max_depth {
            break (AdmissionRefusal::QueueFull, "the line is at `dispatch.queue_max_depth`");
        } else if drawn.elapsed() >= dispatch.queue_item_ttl_secs.0 {
            break (AdmissionRefusal::Expired, "none came free within `dispatch.queue_item_ttl_secs`");
        } else if !std::mem::replace(&mut is_queued, true) {
            recorder.record(Event::AdmissionQueued { ahead: ticket.ahead });
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    };
    recorder.record(Event::AdmissionRefused { reason });
    Err(Failure::new(
        FailureKind::System,
        format!("every place of `dispatch.ephemeral_max_active` ({slots}) is taken, and {cause}"),
    ))
}

/// What the operator should know of the room for short-lived agents, given how many a goal can have at once.
pub fn capacity_warnings(settings: &Settings, members_at_once: Option<usize>) -> Vec<String> {
    let dispatch = &settings.dispatch;
    let need = members_at_once.unwrap_or(0) * usize::from(settings.goal_loop.max_concurrent.get());
    let clamped = (dispatch.ephemeral_max_active == 0)
        .then(|| "`dispatch.ephemeral_max_active` cannot be 0, and is taken as 1.".to_owned());
    let short = (need > dispatch.max_active_agents() as usize).then(|| {
        format!("Teams may need {need} members at once. Raise `dispatch.ephemeral_max_active` to {need}, or some will wait and may be refused.")
    });
    clamped.into_iter().chain(short).collect()
}
