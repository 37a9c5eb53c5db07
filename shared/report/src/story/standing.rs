//! How a goal stands, in the words of a headline.

use ddc_core::goal::{Ending, GoalStage, PauseReason, State, Status};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Accepted,
    MarkedDone,
    Failed(PauseReason),
    Cancelled,
    Stopped,
    StoppedUncertain,
    Paused(PauseReason),
    Stopping,
    Waiting,
    Running(Status),
}

impl Standing {
    /// Also gives the reason, where there is more to say.
    pub fn of(state: &State) -> (Self, Option<String>) {
        match (&state.stage, &state.pause) {
            (GoalStage::Ended { how, .. }, _) => match how {
                Ending::Accepted => (Self::Accepted, None),
                Ending::MarkedDone => (Self::MarkedDone, None),
                Ending::Failed { reason, detail } => (Self::Failed(*reason), Some(detail.clone())),
                Ending::Cancelled => (Self::Cancelled, None),
                Ending::Denied => (Self::Cancelled, Some("Its start was denied.".into())),
                Ending::Expired => (Self::Cancelled, Some("Its start was not approved in time.".into())),
                Ending::Stopped => (Self::Stopped, None),
                Ending::StoppedUncertain => (
                    Self::StoppedUncertain,
                    Some("Its driver died during the worker's turn, so nobody saw how that ended.".into()),
                ),
            },
            (_, Some(pause)) => (Self::Paused(pause.reason), Some(pause.detail.clone())),
            _ if state.stop.is_some() => (Self::Stopping, None),
            _ if state.queued => (Self::Waiting, None),
            _ => {
                let request = state.permissions.waiting();
                (
                    Self::Running(state.status()),
                    request.map(|it| format!("The worker waits to use {}: {}", it.tool, it.detail)),
                )
            }
        }
    }

    /// For the operator, who knows what they have decided.
    pub fn title(self) -> String {
        match self {
            Self::Accepted => "Accepted".into(),
            Self::MarkedDone => "Marked done".into(),
            Self::Failed(reason) => format!("Failed ({reason})"),
            Self::Cancelled => "Cancelled".into(),
            Self::Stopped => "Stopped".into(),
            Self::StoppedUncertain => "Stopped (uncertain)".into(),
            Self::Paused(reason) => format!("Paused ({reason})"),
            Self::Stopping => "Stopping (cancel_pending)".into(),
            Self::Waiting => "Waiting".into(),
            Self::Running(status) => format!("Running ({status})"),
        }
    }

    /// For a reviewer, who must not take a person's decision or unfinished work for a verdict.
    pub fn title_for_a_reviewer(self, status: Status) -> String {
        match self {
            Self::MarkedDone => "Marked done by a person, and not accepted by the judge".into(),
            Self::Stopped | Self::StoppedUncertain => Self::Cancelled.title(),
            Self::Stopping | Self::Waiting | Self::Running(_) => format!("Not finished ({status})"),
            _ => self.title(),
        }
    }
}
