//! What one goal's events say that its state does not.

use ddc_core::evidence::{Digest, ToolCall};
use ddc_core::goal::{Decision, Input, InputKind};
use ddc_core::team::{MemberTurn, TeamInput, TeamInputKind};
use ddc_core::verdict::Verdict;
use ddc_core::{Error, Result};
use ddc_event::{Entry, Event, EventKind, FilesWritten};
use ddc_forecast::Forecast;
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::connection::StoreReader;
use crate::events::Filter;

/// No prompt or report has room for more.
const MOST_TOOL_CALLS: u32 = 1_000;

pub struct GoalEvents<'a> {
    store: &'a StoreReader,
    goal_id: &'a str,
}

/// A team member's turn, with the round that it was part of.
#[derive(Serialize)]
pub struct RoundTurn {
    pub round: u32,
    #[serde(flatten)]
    pub turn: MemberTurn,
}

/// A verdict that `ddc-judge` gave on a goal's case. It does not change the goal.
#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct SecondOpinion {
    pub round: Option<u32>,
    pub verdict: Verdict,
}

/// The snapshot of a tree before ddc replaced its files, and the snapshot that ddc took it to.
pub struct SavedTree {
    pub before: Digest,
    pub after: Digest,
}

impl<'a> GoalEvents<'a> {
    pub fn of(store: &'a StoreReader, goal_id: &'a str) -> Self {
        Self { store, goal_id }
    }

    /// The worker's latest tool calls, from this round on.
    pub fn tool_calls(&self, first_round: u32) -> Result<Vec<ToolCall>> {
        self.latest(EventKind::ToolCall.into_str(), MOST_TOOL_CALLS, |event, round| match event {
            Event::ToolCall(call) if round >= Some(first_round) => Some(call),
            _ => None,
        })
    }

    pub fn member_turns(&self) -> Result<Vec<RoundTurn>> {
        self.latest(TeamInputKind::RoleTurn.into_str(), u32::MAX, |event, round| match event {
            Event::Input(Input::Team(TeamInput::RoleTurn(turn))) => {
                Some(RoundTurn { round: round?, turn: *turn })
            }
            _ => None,
        })
    }

    pub fn second_opinions(&self) -> Result<Vec<SecondOpinion>> {
        self.latest(EventKind::SecondOpinion.into_str(), u32::MAX, |event, round| match event {
            Event::SecondOpinion { verdict } => Some(SecondOpinion { round, verdict }),
            _ => None,
        })
    }

    pub fn notes(&self) -> Result<Vec<String>> {
        self.latest(EventKind::OperatorNote.into_str(), u32::MAX, |event, _| match event {
            Event::OperatorNote { text } => Some(text),
            _ => None,
        })
    }

    /// `restore --undo N` goes back to the Nth of these.
    pub fn saved_trees(&self) -> Result<Vec<SavedTree>> {
        self.latest(EventKind::WorkspaceRestored.into_str(), u32::MAX, |event, _| match event {
            Event::WorkspaceRestored { before, after } => Some(SavedTree { before, after }),
            _ => None,
        })
    }

    pub fn files_written(&self) -> Result<Vec<FilesWritten>> {
        self.latest(EventKind::FilesWritten.into_str(), u32::MAX, |event, _| match event {
            Event::FilesWritten(written) => Some(written),
            _ => None,
        })
    }

    /// The hash of the goal's changes in the snapshot store, if they were saved before its worktree was removed.
    pub fn kept_result(&self) -> Result<Option<Digest>> {
        self.last(EventKind::ResultKept.into_str(), |event, _| match event {
            Event::ResultKept { changes } => Some(changes),
            _ => None,
        })
    }

    /// The commit's message, if the hooks have last accepted these very files.
    pub fn message_after_hooks(&self, wanted: Digest) -> Result<Option<String>> {
        self.last(EventKind::CommitHooksPassed.into_str(), |event, _| match event {
            Event::CommitHooksPassed { files, message } if files == wanted => Some(message),
            _ => None,
        })
    }

    pub fn last_decision(&self) -> Result<Option<Decision>> {
        self.last(InputKind::OperatorDecision.into_str(), |event, _| match event {
            Event::Input(Input::OperatorDecision(decision)) => Some(decision),
            _ => None,
        })
    }

    /// The latest forecast, if it is for this round.
    pub fn forecast_for(&self, wanted: u32) -> Result<Option<Forecast>> {
        self.last(EventKind::Forecast.into_str(), |event, round| match event {
            Event::Forecast(forecast) if round == Some(wanted) => Some(forecast),
            _ => None,
        })
    }

    fn last<T>(&self, kind: &str, select: impl Fn(Event, Option<u32>) -> Option<T>) -> Result<Option<T>> {
        Ok(self.latest(kind, 1, select)?.pop())
    }

    /// What `select` takes from the latest events of one kind and their rounds, oldest first.
    fn latest<T>(
        &self,
        kind: &str,
        most: u32,
        select: impl Fn(Event, Option<u32>) -> Option<T>,
    ) -> Result<Vec<T>> {
        let filter =
            Filter { goal_id: Some(self.goal_id), kinds: &[kind], last: Some(most), ..Filter::default() };
        let mut selected = Vec::new();
        self.store.each_link(filter, |link| {
            let Entry { event, round, stored, .. } = link.into_event()?.into();
            // Passing over such an event could, for example, let `prune` delete a snapshot that it names.
            if event == Event::Unknown {
                return Err(Error::system(format!("the record is damaged at event {}", stored.seq)));
            }
            selected.extend(select(event, round));
            Ok(true)
        })?;
        Ok(selected)
    }
}
