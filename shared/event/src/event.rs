//! The kinds of event, and what each one holds.

use ddc_config::{AssignmentPolicy, Refusal};
use ddc_core::account::{BailPattern, InvalidReport};
use ddc_core::call::ModelCall;
use ddc_core::contract::Contract;
use ddc_core::evidence::{Digest, ToolCall};
use ddc_core::goal::{GoalPolicy, Input, Limits, Setup};
use ddc_core::model::{ModelRef, Role};
use ddc_core::team::{ArtifactReceipt, Fidelity};
use ddc_core::usage::{Cap, Usage};
use ddc_core::verdict::Verdict;
use ddc_forecast::{Forecast, RoundSample};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use crate::reasons::{
    AdmissionRefusal, ChargedOutcome, JudgeFault, ParseOutcome, ReplyParser, RoutedSlot, RoutingReason,
};
use crate::run_summary::RunSummary;

/// Something that happened. Its `kind` says what its `data` holds.
// The names of variants and fields are stored, so renaming one needs a serde alias.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, strum::EnumDiscriminants)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
#[strum_discriminants(
    name(EventKind),
    derive(strum::IntoStaticStr),
    strum(serialize_all = "snake_case", const_into_str)
)]
#[expect(
    clippy::large_enum_variant,
    reason = "events are handled one at a time, and a box would clutter every match"
)]
pub enum Event {
    GoalCreated(Box<GoalCreated>),
    AgentAssigned(AgentAssignment),
    ToolCall(ToolCall),
    /// Another model than the worker's judges.
    ModelRouted {
        slot: RoutedSlot,
        from: ModelRef,
        to: ModelRef,
        reason: RoutingReason,
    },
    JudgeSameFamily {
        worker: ModelRef,
        judge: ModelRef,
        family: String,
    },
    /// A judge failed. Without a fallback, there is no verdict.
    #[serde(rename = "judge_seam_degraded")]
    #[strum_discriminants(strum(serialize = "judge_seam_degraded"))]
    JudgeFailed {
        reason: JudgeFault,
        judge: String,
        detail: String,
        fallback: Option<ModelRef>,
    },
    JudgeParseShadow {
        parser: ReplyParser,
        outcome: ParseOutcome,
    },
    JudgeParseShadowMismatch {
        parser: ReplyParser,
        outcome: ParseOutcome,
        violation: Option<String>,
        excerpt: String,
    },
    /// `ddc-judge` gave a verdict on a goal's case. The goal is not changed by it.
    SecondOpinion {
        verdict: Verdict,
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
    /// The worker's changes to these files stayed in its view.
    GitSettingsWithheld {
        files: Vec<String>,
    },
    /// The planner's split could not be used, so the goal is done whole.
    PlanDiscarded {
        reason: String,
    },
    DispatchGuardTripped {
        bucket: String,
        #[schemars(with = "String")]
        until: Timestamp,
    },
    AdmissionQueued {
        ahead: usize,
    },
    AdmissionRefused {
        reason: AdmissionRefusal,
    },
    Forecast(Forecast),
    RoundObserved(RoundSample),
    CriteriaStatusInvalid(InvalidReport),
    PrematureStopSuspected {
        pattern: BailPattern,
    },
    TeamRefused(Refusal),
    TeamRoundStarted {
        estimated_minutes: Option<f64>,
    },
    TeamHandoff {
        member_id: String,
        from_role: Role,
        to_role: Role,
        packet_id: String,
        path: String,
        bytes: usize,
        constraints: usize,
        audience: Vec<String>,
    },
    TeamPacketSkipped {
        member_id: String,
        #[serde(flatten)]
        refusal: Refusal,
    },
    TeamPacketFidelityCorrected {
        member_id: String,
        packet_id: String,
        claimed: Fidelity,
        observed: Fidelity,
    },
    TeamStageFailed {
        role: Role,
        runtime: String,
        model: Option<String>,
        error: String,
    },
    TeamPacketArtifactRefused(ArtifactReceipt),
    TeamPacketArtifactMismatch(ArtifactReceipt),
    /// How a member of a judged round turned out.
    RoleOutcome {
        role: Role,
        runtime: String,
        model: String,
        success: bool,
    },
    ArtifactReceipts {
        receipts: Vec<ArtifactReceipt>,
    },
    ArtifactsArchived {
        folder: String,
        files: Vec<String>,
    },
    OperatorNote {
        text: String,
    },
    /// A worktree's result was saved in the snapshot store, so that it can be applied once the worktree is gone.
    ResultKept {
        changes: Digest,
    },
    FilesWritten(FilesWritten),
    /// The repository's hooks accept a commit of these files, and this is its message as they left it.
    CommitHooksPassed {
        files: Digest,
        message: String,
    },
    /// A run of the queue or of a plan began, with one cap on all its goals.
    RunStarted {
        plan: Option<String>,
        cap: Cap,
    },
    /// What the goal spends from now on counts against the cap of the run that began with the event of this number.
    GoalJoinedRun {
        run: i64,
        spent_before: Usage,
    },
    /// A run of the queue or of a plan is over. `run` is set if it had a cap, which is now closed.
    RunEnded {
        run: Option<i64>,
        summary: RunSummary,
    },
    /// The tree was about to go from one snapshot to another. `restore --undo` goes back to `before`.
    WorkspaceRestored {
        before: Digest,
        after: Digest,
    },
    /// A Temporal worker took the goal in. The events after this one are that host's own.
    GoalArrived {},
    GoalReturned {
        workflow: String,
        hosts: Vec<HostRecord>,
    },
    EvalRun(EvalCharge),
    /// Another program's event, from `ddc-audit append`.
    External(Map<String, Value>),
    /// A kind that a later ddc wrote, or an event that is damaged.
    #[serde(skip)]
    Unknown,
    /// An input of the goal's state machine. Outside a goal, a model call or a verdict is recorded in the same form.
    #[serde(untagged)]
    Input(Input),
}

impl From<Input> for Event {
    fn from(input: Input) -> Self {
        Self::Input(input)
    }
}

impl Event {
    /// The form in which an event that belongs to no goal's round is recorded, if it is recorded at all.
    /// Replies are left out, because only a goal's can be pruned.
    pub fn outside_a_goal(self) -> Option<Self> {
        match self {
            Self::Input(Input::CallStarted(_) | Input::CallProgressed(_)) => None,
            Self::Input(Input::ModelCall(call)) => {
                Some(Input::ModelCall(ModelCall { reply: None, ..call }).into())
            }
            other => Some(other),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalCreated {
    pub contract: Contract,
    pub setup: Setup,
    pub setup_hash: Digest,
    pub limits: Limits,
    #[serde(rename = "charter")]
    pub policy: GoalPolicy,
}

/// Which agent got a goal that named none.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentAssignment {
    pub policy: AssignmentPolicy,
    pub agent: Option<String>,
    /// Why the policy could not choose one.
    pub fell_back: Option<String>,
}

/// ddc is about to write files in the operator's tree whose former content no snapshot has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FilesWritten {
    /// Names the old and new content in the snapshot store.
    pub changes: Digest,
    #[serde(rename = "occasion")]
    pub cause: WriteCause,
    /// How many restores the goal had had by then.
    pub restores: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WriteCause {
    Round(u32),
    Restore,
    /// The results of these goals were applied.
    Apply(Vec<String>),
    UndoApply,
}

/// The signed record that one Temporal worker sent back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HostRecord {
    pub key: Option<String>,
    pub head: Option<Digest>,
    pub events: u64,
    pub bundle: Digest,
}

/// What one run of an eval cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EvalCharge {
    pub role: String,
    /// The model, or a team's models joined by ` + `.
    pub requested: String,
    pub case: String,
    pub outcome: ChargedOutcome,
    pub usage: Usage,
    pub estimated: bool,
}
