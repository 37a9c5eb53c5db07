//! Why a spec or a packet is refused, in terms that a script can match and a model can act on.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use ddc_core::error::{Error, ErrorKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RefusalCode {
    TeamDisabled,
    InvalidEffort,
    ModelRuntimeMismatch,
    RuntimeNotAllowed,
    VerifierSameFamily,
    FrozenSpecFamilyViolation,
    FrozenSpecRuntimeNotAllowed,

    MissingPacket,
    InvalidPacket,
    ForbiddenProviderField,
    BlankField,
    FieldTooLong,
    TooManyItems,
    DuplicateConstraintId,
    ContradictoryAssertion,
    SelfHandoff,
    PacketTooLarge,
    InvalidPathComponent,

    NotATeamMember,
    FromRoleMismatch,
    TaskIdMismatch,
    RoundMismatch,
    InvalidHandoffEdge,
    DependencyCycle,
    TeamToolScopeEscalation,
    WriteFailed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Refusal {
    pub error: RefusalCode,
    pub field: String,
    pub message: String,
    pub hint: String,
}

impl RefusalCode {
    pub fn at(self, field: impl Display, message: impl Display, hint: impl Display) -> Refusal {
        Refusal {
            error: self,
            field: field.to_string(),
            message: message.to_string(),
            hint: hint.to_string(),
        }
    }
}

impl Refusal {
    pub fn outside_a_team() -> Self {
        RefusalCode::NotATeamMember.at(
            "from_role",
            "is nobody: this is not the run of a team's member",
            "hand off only during a role's turn",
        )
    }

    /// Returns the refusal as a JSON answer, in which the field named `question`, such as `valid`, is false.
    pub fn as_answer(&self, question: &str) -> Value {
        json!({question: false, "error": self.error, "field": self.field, "message": self.message, "hint": self.hint})
    }
}

impl From<Refusal> for Error {
    fn from(Refusal { error, field, message, hint }: Refusal) -> Self {
        Self { kind: ErrorKind::Invalid, message: format!("{error}: `{field}` {message}"), hint: Some(hint) }
    }
}
