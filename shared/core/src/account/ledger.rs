//! The acceptance ledger: where the worker says that each criterion stands.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::contract::Criterion;
use crate::evidence::Digest;
use crate::goal::State;
use crate::text;

const MOST_ENTRIES: usize = 8;
const ENTRY_CHARACTERS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CriterionStatus {
    Covered,
    Blocked,
    Candidate,
    #[serde(skip_deserializing)]
    Unreported,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CriterionReport {
    pub id: String,
    pub status: CriterionStatus,
    #[serde(default)]
    pub evidence: Vec<String>,
    #[serde(default)]
    pub unresolved: Vec<String>,
}

/// A report that broke a rule, and so was discarded whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InvalidReport {
    pub violation: String,
    pub excerpt: String,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct Ledger {
    pub units: Vec<LedgerUnit>,
    pub last_report_round: Option<u32>,
    pub invalid_reports: usize,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct LedgerUnit {
    /// Unique across goals, where the handle is unique within one.
    pub id: String,
    pub handle: String,
    pub text: String,
    pub status: CriterionStatus,
    pub evidence: Vec<String>,
    pub unresolved: Vec<String>,
    pub updated_round: Option<u32>,
}

impl Ledger {
    pub fn of(goal_id: &str, criteria: Vec<Criterion>, state: &State) -> Self {
        let reports =
            state.works().zip(1..).filter_map(|(work, round)| Some((work.account.report.as_ref()?, round)));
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
        let invalid_reports = state.works().filter(|work| work.account.invalid_report.is_some()).count();
        Self { units: criteria.into_iter().map(unit).collect(), last_report_round: round, invalid_reports }
    }

    /// One line for each criterion, if the worker has reported at all.
    pub fn lines(&self) -> Option<String> {
        let line = |unit: &LedgerUnit| {
            let details = [&unit.evidence[..], &unit.unresolved].concat().join("; ");
            format!("{} {}: {}", unit.handle, unit.status, text::one_line(&details, 300))
        };
        self.last_report_round.map(|_| Vec::from_iter(self.units.iter().map(line)).join("\n"))
    }
}

pub(super) fn parse(body: &str, criteria: &[Criterion]) -> Result<Vec<CriterionReport>, InvalidReport> {
    let invalid = |violation: String| InvalidReport {
        violation: text::one_line(&violation, 200),
        excerpt: text::one_line(body, 200),
    };
    let mut reports: Vec<CriterionReport> =
        serde_json::from_str(body).map_err(|error| invalid(error.to_string()))?;
    let is_reported_once =
        |criterion: &Criterion| reports.iter().filter(|report| report.id == criterion.id).count() == 1;
    if reports.len() != criteria.len() || !criteria.iter().all(is_reported_once) {
        return Err(invalid("every criterion must be reported exactly once".into()));
    }
    for report in &mut reports {
        for entries in [&mut report.evidence, &mut report.unresolved] {
            entries.retain(|entry| !entry.trim().is_empty());
            *entries = entries
                .iter()
                .take(MOST_ENTRIES)
                .map(|entry| text::one_line(entry, ENTRY_CHARACTERS))
                .collect();
        }
        let (is_valid, rule) = match report.status {
            CriterionStatus::Blocked => (!report.unresolved.is_empty(), "something unresolved"),
            CriterionStatus::Covered => (
                !report.evidence.is_empty() && report.unresolved.is_empty(),
                "evidence and nothing unresolved",
            ),
            _ => (!report.evidence.is_empty(), "evidence"),
        };
        if !is_valid {
            return Err(invalid(format!("{} is {}, which needs {rule}", report.id, report.status)));
        }
    }
    Ok(reports)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_that_breaks_any_rule_is_discarded_whole() {
        let criteria = ["C1", "C2"].map(|id| Criterion { id: id.into(), text: String::new() });
        let with = |second: &str| {
            parse(&format!(r#"[{{"id": "C1", "status": "covered", "evidence": ["e"]}}{second}]"#), &criteria)
        };
        assert_eq!(with(r#",{"id": "C2", "status": "blocked", "unresolved": ["u"]}"#).unwrap().len(), 2);
        for second in [
            "",
            r#",{"id": "C1", "status": "candidate", "evidence": ["e"]}"#,
            r#",{"id": "C3", "status": "candidate", "evidence": ["e"]}"#,
            r#",{"id": "C2", "status": "candidate", "evidence": [" "]}"#,
            r#",{"id": "C2", "status": "blocked", "evidence": ["e"]}"#,
            r#",{"id": "C2", "status": "covered", "evidence": ["e"], "unresolved": ["u"]}"#,
            r#",{"id": "C2", "status": "covered", "evidence": ["e"], "pass": true}"#,
            r#",{"id": "C2", "status": "unreported", "evidence": ["e"]}"#,
            r#",{"id": "C2", "status": "covered", "evidence": ["e"]}] and more ["#,
        ] {
            assert!(with(second).is_err(), "{second}");
        }
    }
}
