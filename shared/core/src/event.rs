//! What happens during a goal, and the sink through which every layer reports it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::account::{Bail, InvalidReport};
use crate::evidence::{Digest, ToolCall};
use crate::failure::Failure;
use crate::forecast::{Forecast, Transition};
use crate::goal::{Input, State};
use crate::model::{Effort, ModelRef, Role};
use crate::team::{Move, Note};
use crate::usage::{Cap, Usage};

/// Something observed below the driver. It goes on the record.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
pub enum Observation {
    ToolCall(ToolCall),
    CallStarted(ModelCall),
    /// The same, once the call has reported some of its use.
    CallProgressed(ModelCall),
    ModelCall(ModelCall),
    /// The settings moved judging off the worker's own model.
    ModelRouted {
        slot: &'static str,
        from: ModelRef,
        to: ModelRef,
        reason: &'static str,
    },
    JudgeSameFamily {
        worker: ModelRef,
        judge: ModelRef,
        family: String,
    },
    /// A judge failed. Without a fallback, there is no verdict.
    JudgeSeamDegraded {
        reason: &'static str,
        judge: String,
        detail: String,
        fallback: Option<ModelRef>,
    },
    /// How the lenient and the strict reading of a judge's reply compare.
    JudgeParseShadow {
        parser: Parser,
        outcome: ParseOutcome,
    },
    JudgeParseShadowMismatch {
        parser: Parser,
        outcome: ParseOutcome,
        violation: Option<String>,
        excerpt: String,
    },
    WorkerFailover {
        from: ModelRef,
        to: ModelRef,
        detail: String,
    },
    WorkerQuiet {
        minutes: f64,
    },
    /// The message names the path, and the setting that would allow it.
    ConfinementDenied {
        message: String,
    },
    /// The worker's changes to these stayed in its view.
    GitSettingsWithheld {
        files: Vec<String>,
    },
    /// The planner's split could not be used, so the goal is done whole.
    PlanDiscarded {
        reason: String,
    },
    DispatchGuardTripped {
        bucket: String,
        until: Timestamp,
    },
    AdmissionQueued {
        ahead: usize,
    },
    AdmissionRefused {
        reason: &'static str,
    },
    Forecast(Forecast),
    RoundObserved(Transition),
    CriteriaStatusInvalid(InvalidReport),
    PrematureStopSuspected {
        pattern: Bail,
    },
    #[serde(untagged)]
    TeamMove(Move),
    #[serde(untagged)]
    TeamNote(Note),
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    pub role: Role,
    /// Tells apart the calls of a team that are under way at once.
    pub member_id: Option<String>,
    pub requested: ModelRef,
    /// The model that really answered, where the runtime tells.
    pub answered_by: Option<String>,
    pub effort: Option<Effort>,
    pub usage: Usage,
    /// The runtime did not say what all of it used, and `usage` is a guess.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    /// While it is under way: the part of a cap that is set aside for it.
    pub share: Option<Cap>,
    pub millis: u64,
    pub reply: Option<String>,
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Parser {
    Panel,
    PreEvaluator,
    External,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ParseOutcome {
    Agree,
    StrictRejects,
    LenientRejects,
    BothReject,
    Disagree,
}

/// What is going on at this moment. It is shown to a person and not recorded.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Progress<'a> {
    Action(&'a str),
    /// Something that the operator should not miss.
    Notice(&'a str),
    /// A block of the agent's own text.
    Said(&'a str),
    /// Said again whenever more is known of the call.
    ToolStarted {
        id: &'a str,
        call: &'a ToolCall,
    },
    ToolEnded {
        id: &'a str,
    },
    /// The whole output of the tool call that is observed next, of which the record gets an excerpt.
    ToolOutput(&'a str),
    /// What the call under way has used so far.
    Usage {
        so_far: Usage,
        model: Option<&'a str>,
    },
}

pub trait Sink {
    fn observe(&self, observation: Observation);
    fn progress(&self, progress: Progress<'_>);

    /// What may still be spent.
    fn allowance(&self) -> Cap {
        Cap::default()
    }

    /// What can be set aside for a call that is one of so many side by side. `None` while those under way hold it all.
    fn share(&self, _side_by_side: usize) -> Option<Cap> {
        Some(self.allowance())
    }

    /// A call of this kind that was answered before an interruption, and need not be made again.
    fn recall(&self, _role: Role, _model: &ModelRef) -> Option<ModelCall> {
        None
    }
}

/// Shows a run to a person or a program. Whatever it is told has been committed.
pub trait Watcher {
    fn recorded(&self, event: &Event);
    fn observed(&self, observation: &Observation);
    fn moved(&self, id: &str, input: &Input, state: &State);
    fn progress(&self, progress: Progress<'_>);

    /// One for a goal that runs beside others, if this can tell them apart.
    fn beside(&self, _goal_id: &str) -> Option<Box<dyn Watcher + '_>> {
        None
    }

    fn notice(&self, text: &str) {
        self.progress(Progress::Notice(text));
    }
}

/// One link of the record.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub seq: i64,
    pub time: Timestamp,
    pub kind: String,
    pub goal_id: Option<String>,
    pub data: Value,
    pub hash: Digest,
}

impl Event {
    /// The kind of every event that ddc did not make itself.
    pub const EXTERNAL: &str = "external";
    pub const TOOL_CALL: &str = "tool_call";
    pub const MODEL_CALL: &str = "model_call";
    pub const SECOND_OPINION: &str = "second_opinion";
    pub const OPERATOR_DECISION: &str = "operator_decision";
}
