//! The acceptance ledger: where the worker says that each criterion stands.

use ddc_core::account::CriterionStatus;
use ddc_core::contract::Criterion;
use ddc_core::evidence::Digest;
use ddc_core::goal::Goal;
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::history::GoalHistory;

#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct CriteriaLedger {
    pub units: Vec<LedgerUnit>,
    pub last_report_round: Option<u32>,
    pub invalid_reports: usize,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct LedgerUnit {
    /// Unique across goals. The handle is unique only within one goal.
    pub id: String,
    pub handle: String,
    pub text: String,
    pub status: CriterionStatus,
    pub evidence: Vec<String>,
    pub unresolved: Vec<String>,
    pub updated_round: Option<u32>,
}

impl CriteriaLedger {
    pub fn of(goal: &Goal, history: &GoalHistory) -> Self {
        let (goal_id, criteria) = (&goal.id, goal.contract.numbered_criteria());
        let reports =
            history.works().zip(1..).filter_map(|(work, round)| Some((work.account.report.as_ref()?, round)));
        let (report, round) = reports.last().unzip();
        let unit = |Criterion { id: handle, text }| {
            let own = report.into_iter().flatten().find(|report| report.id == handle);
            LedgerUnit {
                id: Digest::of(format!("{goal_id}\n{handle}\n{text}")).to_string()[..16].to_owned(),
                status: own.map_or(CriterionStatus::Unreported, |own| own.status),
                evidence: own.map(|own| own.evidence.clone()).unwrap_or_default(),
                unresolved: own.map(|own| own.unresolved.clone()).unwrap_or_default(),
                updated_round: round,
                handle,
                text,
            }
        };
        let invalid_reports = history.works().filter(|work| work.account.invalid_report.is_some()).count();
        Self { units: criteria.into_iter().map(unit).collect(), last_report_round: round, invalid_reports }
    }

    /// One line for each criterion, if the worker has reported at all.
    pub fn lines(&self) -> Option<String> {
        let line = |unit: &LedgerUnit| {
            let details = [&unit.evidence[..], &unit.unresolved].concat().join("; ");
            format!("{} {}: {}", unit.handle, unit.status, ddc_text::one_line(&details, 300))
        };
        self.last_report_round.map(|_| Vec::from_iter(self.units.iter().map(line)).join("\n"))
    }
}
