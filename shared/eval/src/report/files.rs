//! Renders a report as the files that other programs read: JUnit, a page, and `role_model_matrix.toml`.

use std::collections::BTreeMap;
use std::time::Duration;

use ddc_config::matrix::{self, Matrix};
use ddc_core::{Context, Result};
use ddc_template::page;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use super::fields::{EvalReport, ReportCell, Winner};
use super::text::{conclusions, totals};
use crate::run::{RunOutcome, RunResult};
use crate::stats::{ALPHA, POWER};

pub fn to_junit(report: &EvalReport) -> Result<String> {
    let cases = report.cases.iter().map(|case| (case.cluster.clone(), &case.id, &case.run));
    let runs = report.results.iter().map(|row| {
        (
            row.role.iter().fold(row.model.clone(), |model, role| format!("{role} {model}")),
            &row.case,
            &row.run,
        )
    });
    let mut suites: BTreeMap<String, TestSuite> = BTreeMap::new();
    for (group, id, run) in cases.chain(runs) {
        let mut case = TestCase::new(id, junit_status(run));
        case.set_classname(&group).set_time(Duration::from_millis(run.duration_ms));
        suites.entry(group.clone()).or_insert_with(|| TestSuite::new(group)).add_test_case(case);
    }
    let mut junit = quick_junit::Report::new("ddc-eval");
    junit.add_test_suites(suites.into_values());
    junit.to_string().context("cannot write the JUnit report")
}

pub fn to_html(report: &EvalReport) -> String {
    let mut groups: Vec<(String, Vec<&ReportCell>)> = Vec::new();
    for cell in &report.cells {
        let title = [
            Some(cell.role.to_string()),
            cell.domain.clone(),
            cell.conditioned_on.as_ref().map(ToString::to_string),
        ];
        let title = Vec::from_iter(title.into_iter().flatten()).join(" · ");
        match groups.last_mut().filter(|(last, _)| *last == title) {
            Some((_, cells)) => cells.push(cell),
            None => groups.push((title, vec![cell])),
        }
    }
    let groups = groups.iter().map(|(title, cells)| {
        let highest_cost =
            cells.iter().filter_map(|cell| cell.cost_per_run_usd).reduce(f64::max).filter(|cost| *cost > 0.0);
        json!({"title": title, "cells": cells, "highest_cost": highest_cost})
    });
    let variables = json!({
        "report": report,
        "groups": Vec::from_iter(groups),
        "totals": totals(report),
        "conclusions": conclusions(report),
    });
    page::render(&format!("ddc-eval: {}", report.suite), include_str!("page.html.jinja"), &variables)
}

/// Returns `None` for a report that is not a matrix's. A model without a name or a score is left out, since no team could use it.
pub fn to_matrix(report: &EvalReport) -> Option<Matrix> {
    let now = jiff::Timestamp::now();
    let cell = |ReportCell { domain, role, candidate, conditioned_on, estimate, .. }: &ReportCell| {
        Some(matrix::MatrixCell {
            domain: domain.clone()?,
            role: *role,
            runtime: candidate.runtime.clone()?,
            model: candidate.model.clone()?,
            n: estimate.n as u64,
            mean: estimate.mean?,
            ci95_low: estimate.ci95_low,
            ci95_high: estimate.ci95_high,
            mde: estimate.mde,
            verdict: estimate.verdict,
            measured_at: format!("{now:.0}"),
            conditioned_on: conditioned_on.as_ref().map(ToString::to_string),
        })
    };
    let winner = |winner: &Winner| {
        let (runtime, model) = winner.candidate.runtime.clone().zip(winner.candidate.model.clone())?;
        Some(matrix::MatrixWinner { role: winner.role, runtime, model, resolved: winner.resolved })
    };
    let header = matrix::MatrixHeader {
        declared_mde: report.declared_mde,
        alpha: ALPHA,
        power: POWER,
        repeats: report.repeats?,
        cluster_by: "dir".into(),
        generated_at: format!("{now:.0}"),
        planner: if report.shapley.is_some() {
            matrix::PlannerStatus::Measured
        } else {
            matrix::PlannerStatus::Deferred
        },
        paired_seeds: report.paired_seeds.is_some(),
    };
    Some(Matrix {
        header,
        cell: report.cells.iter().filter_map(cell).collect(),
        winner: report.winners.as_ref()?.iter().filter_map(winner).collect(),
    })
}

fn junit_status(run: &RunResult) -> TestCaseStatus {
    let mut status = match run.outcome {
        RunOutcome::Passed => return TestCaseStatus::success(),
        RunOutcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let failure_text = ddc_redact::mask(&run.failure_text().unwrap_or(run.outcome.to_string())).into_owned();
    status.set_message(failure_text.lines().next().unwrap_or_default()).set_description(&failure_text);
    status
}
