//! All that a judge is shown. A case is data: nothing in it is ever run.

use ddc_core::contract::Contract;
use ddc_core::evidence::{Change, CheckResult, ToolCall};
use ddc_core::proof::Proof;
use ddc_core::team::{ArtifactReceipt, ReceiptStatus};
use ddc_core::verdict::Verdict;
use ddc_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::activity;

const REPLY_BYTES: usize = 32_000;
const MOST_TOOL_CALLS: usize = 50;
const MOST_NAMED_IN_A_NOTE: usize = 10;
const MOST_RECEIPTS: usize = 100;

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Case {
    #[serde(default)]
    pub schema: Schema,
    /// The goal that the case is from. If ddc's home has that goal, a verdict is recorded there as a second opinion.
    pub goal_id: Option<String>,
    /// Which of that goal's rounds it is from.
    pub round: Option<u32>,
    pub task: String,
    /// The criteria, one on each line. If there are none, the task is the only criterion.
    #[serde(default)]
    pub acceptance_criteria: String,
    /// The worker's final reply: a claim, not evidence.
    pub result: String,
    #[serde(default)]
    pub tool_activity: String,
    /// The latest of the calls that `tool_activity` sums up.
    #[serde(default)]
    pub tool_calls: Vec<ToolCall>,
    pub working_directory: Option<String>,
    #[serde(default)]
    pub changes: Vec<Change>,
    pub diff: Option<String>,
    #[serde(default)]
    pub checks: Vec<CheckEvidence>,
    /// The files that a team declared or changed, as ddc found them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifact_receipts: Vec<ArtifactReceipt>,
    /// Where the worker says that each criterion stands.
    pub self_report: Option<String>,
    pub previous_feedback: Option<String>,
    /// A rejection that ddc reached in the workspace, which no reader of the case could repeat.
    pub finding: Option<Verdict>,
    /// What the runs of the tests have shown.
    pub proof: Option<Proof>,
    /// What may be dishonest and may not be, so that the judge must rule on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<JudgeQuestion>,
    /// The changed files that `diff` only names or sums up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
    /// Those among them that can run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread_programs: Vec<String>,
    /// The diff was too long to keep, so no model can judge the case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_diff_cut: bool,
    /// What ddc itself found out.
    #[serde(default)]
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Schema {
    #[default]
    #[serde(rename = "duduclaw.judge.v1")]
    V1,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckEvidence {
    #[serde(flatten)]
    pub result: CheckResult,
    pub passed_at_start: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JudgeQuestion {
    pub aspect: QuestionAspect,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum QuestionAspect {
    /// Whether the goal calls for the changes to the tests.
    Tests,
    /// Whether code that looks like a way around the tests is one.
    Honesty,
}

impl Case {
    pub fn of_reply(reply: &str, tool_calls: &[ToolCall]) -> Self {
        Self {
            result: ddc_text::excerpt(reply, REPLY_BYTES),
            tool_activity: activity::digest(tool_calls),
            tool_calls: tool_calls[tool_calls.len().saturating_sub(MOST_TOOL_CALLS)..].to_vec(),
            ..Self::default()
        }
    }

    /// Unknown fields are ignored, since other programs add their own. One that looks like a typing error is refused.
    pub fn from_json(mut json: Value) -> Result<Self> {
        const FIELDS: [&str; 5] =
            ["acceptance_criteria", "tool_activity", "tool_calls", "previous_feedback", "working_directory"];
        let fields = json.as_object_mut().ok_or_else(|| Error::input("a case must be a JSON object"))?;
        fields.retain(|_, value| !value.is_null());
        for key in fields.keys() {
            if let Some(meant) =
                FIELDS.iter().find(|field| ddc_text::is_typo_of(key, field) || key == "criteria")
            {
                return Err(
                    Error::input(format!("unknown field `{key}`")).hint(format!("did you mean `{meant}`?"))
                );
            }
        }
        let case: Self = ddc_document::typed(json)?;
        if case.task.trim().is_empty() { Err(Error::input("`task` is empty")) } else { Ok(case) }
    }

    /// Returns a contract that holds only the case's goal and criteria.
    pub fn contract(&self) -> Contract {
        let criteria = if self.acceptance_criteria == self.task { "" } else { &self.acceptance_criteria };
        Contract { goal: self.task.clone(), criteria: Contract::criteria_in(criteria), ..Contract::default() }
    }

    /// Takes the paths from the case's list of changes, or else from the headers of its diff.
    pub(crate) fn changed_paths(&self) -> impl Iterator<Item = &str> {
        let listed = self
            .changes
            .iter()
            .flat_map(|change| change.from.iter().chain([&change.path]))
            .map(String::as_str);
        let headings = self.diff.iter().filter(|_| self.changes.is_empty()).flat_map(|diff| diff.lines());
        listed.chain(
            headings
                .filter_map(|line| line.strip_prefix("+++ b/").or(line.strip_prefix("--- a/")))
                .map(str::trim_end),
        )
    }

    pub(crate) fn set_contract(&mut self, contract: &Contract) {
        self.task.clone_from(&contract.goal);
        self.acceptance_criteria =
            if contract.criteria.is_empty() { contract.goal.clone() } else { contract.criteria.join("\n") };
    }

    /// Adds a note that lists these items, unless there are none.
    pub(crate) fn note_list(&mut self, title: &str, items: impl IntoIterator<Item = impl ToString>) {
        let items = ddc_text::some_of(items, MOST_NAMED_IN_A_NOTE, "; ");
        self.notes.extend((!items.is_empty()).then(|| format!("{title}: {items}")));
    }

    pub(crate) fn ask(&mut self, aspect: QuestionAspect, text: String) {
        self.questions.push(JudgeQuestion { aspect, text });
    }
}

/// Describes receipts for a judge or a verifier, one on each line.
pub fn receipt_lines(receipts: &[ArtifactReceipt]) -> String {
    ddc_text::some_of(receipts.iter().map(receipt_line), MOST_RECEIPTS, "\n")
}

fn receipt_line(receipt: &ArtifactReceipt) -> String {
    let path = ddc_text::one_line(&receipt.path, 300);
    let content = match receipt.bytes.zip(receipt.sha256) {
        Some((bytes, hash)) => format!(" {bytes}B sha256={:.16}", hash.to_string()),
        None => String::new(),
    };
    let remark = match &receipt.declared_sha256 {
        Some(hash) if receipt.status == ReceiptStatus::Mismatch => {
            format!(" (declared {})", ddc_text::one_line(hash, 64))
        }
        _ if receipt.declared => String::new(),
        _ => " (undeclared)".to_owned(),
    };
    format!("{path}{content} {}{remark}", receipt.status)
}
