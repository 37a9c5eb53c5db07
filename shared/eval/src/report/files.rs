//! A report as the files that other programs read: JUnit, a page, and `role_model_matrix.toml`.

use std::collections::BTreeMap;
use std::time::Duration;

use ddc_config::matrix::{self, Matrix};
use ddc_core::{Context, Result};
use ddc_template::page;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use super::{Cell, Report};
use crate::run::{Outcome, Run};
use crate::stats::{ALPHA, POWER};

impl Report {
    pub fn to_junit(&self) -> Result<String> {
        let cases = self.cases.iter().map(|case| (case.cluster.clone(), &case.id, &case.run));
        let runs = self.results.iter().map(|row| {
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
        let mut report = quick_junit::Report::new("ddc-eval");
        report.add_test_suites(suites.into_values());
        report.to_string().context("cannot write the JUnit report")
    }

    pub fn to_html(&self) -> String {
        let mut groups: Vec<(String, Vec<&Cell>)> = Vec::new();
        for cell in &self.cells {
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
            let dearest = cells
                .iter()
                .filter_map(|cell| cell.cost_per_run_usd)
                .reduce(f64::max)
                .filter(|cost| *cost > 0.0);
            json!({"title": title, "cells": cells, "dearest": dearest})
        });
        let variables = json!({
            "report": self,
            "groups": Vec::from_iter(groups),
            "tally": self.tally(),
            "conclusions": self.conclusions(),
        });
        page::render(&format!("ddc-eval: {}", self.suite), include_str!("page.html.jinja"), &variables)
    }

    /// A model with no name, or no score, has nothing that a team could use.
    pub fn to_matrix(&self) -> Option<Matrix> {
        let now = jiff::Timestamp::now();
        let cell = |Cell { domain, role, entrant, conditioned_on, estimate, .. }: &Cell| {
            Some(matrix::MatrixCell {
                domain: domain.clone()?,
                role: *role,
                runtime: entrant.runtime.clone()?,
                model: entrant.model.clone()?,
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
        let winner = |winner: &super::Winner| {
            let (runtime, model) = winner.entrant.runtime.clone().zip(winner.entrant.model.clone())?;
            Some(matrix::MatrixWinner { role: winner.role, runtime, model, resolved: winner.resolved })
        };
        let header = matrix::MatrixHeader {
            declared_mde: self.declared_mde,
            alpha: ALPHA,
            power: POWER,
            repeats: self.repeats?,
            cluster_by: "dir".into(),
            generated_at: format!("{now:.0}"),
            planner: if self.shapley.is_some() {
                matrix::PlannerStatus::Measured
            } else {
                matrix::PlannerStatus::Deferred
            },
            paired_seeds: self.paired_seeds.is_some(),
        };
        Some(Matrix {
            header,
            cell: self.cells.iter().filter_map(cell).collect(),
            winner: self.winners.as_ref()?.iter().filter_map(winner).collect(),
        })
    }
}

fn junit_status(run: &Run) -> TestCaseStatus {
    let mut status = match run.outcome {
        Outcome::Passed => return TestCaseStatus::success(),
        Outcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let complaint = ddc_redact::mask(&run.complaint().unwrap_or(run.outcome.to_string())).into_owned();
    status.set_message(complaint.lines().next().unwrap_or_default()).set_description(&complaint);
    status
}
