//! Reading the worker's report on each criterion.

use ddc_core::account::{CriterionReport, CriterionStatus, InvalidReport};
use ddc_core::contract::Criterion;

const MOST_ENTRIES: usize = 8;
const ENTRY_CHARACTERS: usize = 500;

pub(super) fn parse(body: &str, criteria: &[Criterion]) -> Result<Vec<CriterionReport>, InvalidReport> {
    let invalid = |violation: String| InvalidReport {
        violation: ddc_text::one_line(&violation, 200),
        excerpt: ddc_text::one_line(body, 200),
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
                .map(|entry| ddc_text::one_line(entry, ENTRY_CHARACTERS))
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
