//! A report as the files that other programs read: JUnit, a page, and `role_model_matrix.toml`.

use std::collections::BTreeMap;
use std::time::Duration;

use ddc_core::matrix::{self, Matrix};
use ddc_core::{Context, Result, page, secrets, text};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use super::{Cell, Report};
use crate::report::{Doubt, Halt, Mode};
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
        let variables = json!({"report": self, "groups": Vec::from_iter(groups), "tally": self.tally(), "conclusions": self.conclusions()});
        page::render(&format!("ddc-eval: {}", self.suite), include_str!("page.html.jinja"), &variables)
    }

    /// A model with no name, or no score, has nothing that a team could use.
    pub fn to_matrix(&self) -> Option<Matrix> {
        let now = jiff::Timestamp::now();
        let cell = |Cell { domain, role, entrant, conditioned_on, estimate, .. }: &Cell| {
            Some(matrix::Cell {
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
            Some(matrix::Winner { role: winner.role, runtime, model, resolved: winner.resolved })
        };
        let header = matrix::Header {
            declared_mde: self.declared_mde,
            alpha: ALPHA,
            power: POWER,
            repeats: self.repeats?,
            cluster_by: "dir".into(),
            generated_at: format!("{now:.0}"),
            planner: if self.shapley.is_some() {
                matrix::Planner::Measured
            } else {
                matrix::Planner::Deferred
            },
            paired_seeds: self.paired_seeds.is_some(),
        };
        Some(Matrix {
            header,
            cell: self.cells.iter().filter_map(cell).collect(),
            winner: self.winners.as_ref()?.iter().filter_map(winner).collect(),
        })
    }

    /// The counts, in one line.
    pub fn tally(&self) -> String {
        let mut parts = match self.exhaustive_runs.filter(|_| self.mode == Mode::Matrix) {
            Some(all) => vec![format!(
                "{} of {all} runs ({:.0}%)",
                self.runs,
                100.0 * self.runs as f64 / all.max(1) as f64
            )],
            None if self.winners.is_some() => vec![text::count(self.runs, "run")],
            None => {
                vec![format!("{} of {} passed", self.passed, self.total), format!("{} failed", self.failed)]
            }
        };
        let counts = [
            (self.errored, "with no score"),
            (self.flaky.unwrap_or(0), "flaky"),
            (self.reused, "from an earlier run"),
            (self.repeated.unwrap_or(0), "made twice"),
        ];
        parts.extend(
            counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")),
        );
        parts.extend(Some(self.usage.to_string()).filter(|spend| !spend.is_empty()));
        parts.join(", ")
    }

    /// What a person should take away, a sentence or two each.
    pub fn conclusions(&self) -> Vec<String> {
        let (mut lines, mde) = (Vec::new(), self.declared_mde * 100.0);
        if let Some(stats) = self.stats.as_ref().filter(|stats| !stats.suite.is_degenerate()) {
            lines.push(format!("Pass rate {}.", stats.suite.in_percent()));
        }
        if let Some(((any, all), k)) =
            self.pass_at_k.zip(self.pass_hat_k).zip(self.repeats.filter(|repeats| *repeats > 1))
        {
            lines.push(format!("pass@{k} {:.0}%, pass^{k} {:.0}%.", any * 100.0, all * 100.0));
        }
        if let Some(comparison) = self.baseline() {
            let ruling = if comparison.regressed { "a regression" } else { "no regression is shown" };
            let (worse, better) = (comparison.worse.len(), comparison.better.len());
            lines.push(format!(
                "Against the baseline, {worse} worse and {better} better, {}: {ruling}.",
                comparison.difference.in_points()
            ));
        }
        for winner in self.winners.iter().flatten() {
            let (role, name) = (winner.role, &winner.entrant);
            lines.push(match (winner.reason, winner.more_cases) {
                (None, _) => {
                    format!("As {role}, {name} is within {mde:.0} points of the best on this suite.")
                }
                (Some(Doubt::DegenerateGold), _) => {
                    format!("As {role}, unresolved: the work that was shown all passed, or all failed.")
                }
                (Some(Doubt::ModelWithdrawn), _) => {
                    format!("As {role}, unresolved: {name} leads, but a model was withdrawn for its errors.")
                }
                (_, Some(more)) => format!(
                    "As {role}, unresolved: {name} leads, and about {} would settle it.",
                    text::count(more, "more case")
                ),
                _ => format!("As {role}, unresolved: {name} leads."),
            });
            lines.extend(winner.cheapest.iter().filter(|_| winner.reason != Some(Doubt::DegenerateGold)).map(|cheapest| {
                let claim = if cheapest.resolved { "is" } else { "so far looks" };
                format!("The cheapest {role} of known cost that {claim} within {mde:.0} points of the best is {}, at ${:.4} a run.", cheapest.entrant, cheapest.cost_per_run_usd)
            }));
        }
        if let Some(bottleneck) = &self.bottleneck {
            lines.extend(bottleneck.deltas.iter().map(|delta| {
                format!(
                    "As {}, {} over {} is worth {}.",
                    delta.role,
                    delta.model,
                    delta.less,
                    delta.estimate.in_points()
                )
            }));
            lines.extend(
                self.shapley
                    .iter()
                    .map(|shapley| format!("Their interaction is {}.", shapley.interaction.in_points())),
            );
            lines.push(bottleneck.role.map_or("The bottleneck is unresolved.".into(), |role| {
                format!("The bottleneck is the {role}.")
            }));
        }
        lines.extend(self.stopped.map(|halt| match halt {
            Halt::BudgetExhausted => {
                "Stopped at --budget-usd. Raise it and add --resume to go on.".to_owned()
            }
            Halt::Stopped => "Stopped as asked. Add --resume to go on.".to_owned(),
        }));
        lines
    }
}

impl super::Estimate {
    /// Such as `62% (48 to 75)`.
    pub fn in_percent(&self) -> String {
        self.describe(|mean| format!("{mean:.0}%"), self.interval())
    }

    fn in_points(&self) -> String {
        self.describe(|mean| format!("{mean:+.0} points"), self.interval().filter(|_| !self.is_degenerate()))
    }

    fn describe(&self, centre: fn(f64) -> String, interval: Option<(f64, f64)>) -> String {
        let interval = interval.map(|(low, high)| format!(" ({:.0} to {:.0})", low * 100.0, high * 100.0));
        self.mean.map_or("unknown".into(), |mean| centre(mean * 100.0) + &interval.unwrap_or_default())
    }
}

fn junit_status(run: &Run) -> TestCaseStatus {
    let mut status = match run.outcome {
        Outcome::Passed => return TestCaseStatus::success(),
        Outcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let complaint = secrets::mask(&run.complaint().unwrap_or(run.outcome.to_string())).into_owned();
    status.set_message(complaint.lines().next().unwrap_or_default()).set_description(&complaint);
    status
}
