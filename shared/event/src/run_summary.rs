//! What came of a run of many goals.

use std::fmt;

use ddc_core::proof::ProofLevel;
use ddc_core::usage::Spend;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

const MOST_LISTED: usize = 30;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunSummary {
    pub accepted: Vec<AcceptedGoal>,
    pub needs_person: Vec<OpenItem>,
    /// What has not run, or not to its end, and needs no decision of its own.
    pub waiting: Vec<OpenItem>,
    pub branches: Vec<String>,
    pub pull_requests: Vec<String>,
    /// What its goals have cost in all, earlier runs included.
    pub usage: Spend,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AcceptedGoal {
    pub id: String,
    pub goal: String,
    pub level: ProofLevel,
    /// The proof in words.
    pub proof: String,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenItem {
    /// A task of a plan has none until it becomes a goal.
    pub id: Option<String>,
    pub goal: String,
    pub reason: String,
    /// What to type, to move it on.
    pub commands: Vec<String>,
}

impl fmt::Display for RunSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (accepted, open, waiting) = (self.accepted.len(), self.needs_person.len(), self.waiting.len());
        let cost =
            Some(self.usage.to_string()).filter(|cost| !cost.is_empty()).map(|cost| format!("; {cost}"));
        write!(f, "{accepted} accepted, {open} for you, {waiting} waiting{}", cost.unwrap_or_default())?;
        let accepted = self.accepted.iter().map(|it| format!("  {} {}\n    {}", it.id, it.goal, it.proof));
        let plain = |item: &String| format!("  {item}");
        for (heading, items) in [
            ("For you", ddc_text::some_of(&self.needs_person, MOST_LISTED, "\n")),
            ("Accepted", ddc_text::some_of(accepted, MOST_LISTED, "\n")),
            ("Waiting", ddc_text::some_of(&self.waiting, MOST_LISTED, "\n")),
            ("Committed on", ddc_text::some_of(self.branches.iter().map(plain), MOST_LISTED, "\n")),
            ("Pull requests", ddc_text::some_of(self.pull_requests.iter().map(plain), MOST_LISTED, "\n")),
        ] {
            if !items.is_empty() {
                write!(f, "\n\n{heading}\n{items}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for OpenItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.id.as_ref().map(|id| format!("{id} ")).unwrap_or_default();
        write!(f, "  {id}{}\n    {}", self.goal, self.reason)?;
        self.commands.iter().try_for_each(|command| write!(f, "\n    $ {command}"))
    }
}
