//! The report of a suite: each case, and the pass rate over all of them.

use std::collections::{BTreeMap, BTreeSet};

use ddc_core::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Baseline, Comparison, Report};
use crate::Options;
use crate::report::Mode;
use crate::run::{Outcome, Run};
use crate::stats::{Estimate, mean};
use crate::trial::Trial;

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct CaseReport {
    pub id: String,
    pub name: String,
    pub path: String,
    pub cluster: String,
    pub passed: bool,
    pub status: Outcome,
    /// The share of its scored repeats that passed.
    pub score: Option<f64>,
    /// Some repeats passed and some failed.
    pub flaky: bool,
    /// The first that did not pass, else the first.
    #[serde(flatten)]
    pub run: Run,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Run>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Brief {
    id: String,
    name: String,
    passed: bool,
    failed_assertions: Vec<String>,
    judge_score: Option<f64>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Stats {
    pub suite: Estimate,
    pub directories: BTreeMap<String, Estimate>,
    pub baseline_comparison: Option<Comparison>,
}

impl Report {
    pub(crate) fn of_suite<'a>(
        results: impl Iterator<Item = (&'a Trial<'a>, Vec<Run>)>,
        baseline: Option<&Baseline>,
        options: &Options,
    ) -> Result<Self> {
        let mode = [(options.replay, Mode::Replay), (options.record, Mode::Record)]
            .into_iter()
            .find_map(|(is_set, mode)| is_set.then_some(mode));
        let mut report =
            Self { mode: mode.unwrap_or_default(), declared_mde: options.analysis.mde, ..Self::default() }
                .of_run(options);
        let mut models = BTreeSet::new();
        for (trial, runs) in results.filter(|(_, runs)| !runs.is_empty()) {
            let recorded = || {
                options.model.clone().or(runs.first()?.recorded_model.clone()).or(trial
                    .case
                    .task
                    .model
                    .clone())
            };
            models.extend(
                trial.subject.as_ref().map(|subject| subject.model.name.to_string()).or_else(recorded),
            );
            report.count(&runs);
            report.cases.push(CaseReport::new(trial, runs));
        }
        report.model = Some(Vec::from_iter(models).join(", ")).filter(|models| !models.is_empty());

        let scores =
            Vec::from_iter(report.cases.iter().filter_map(|case| Some((case.score?, case.cluster.as_str()))));
        let mut by_directory: BTreeMap<String, Vec<_>> = BTreeMap::new();
        scores.iter().for_each(|score| by_directory.entry(score.1.to_owned()).or_default().push(*score));
        let estimate = |scores: &[_]| Estimate::of_scores(scores, options.analysis.mde);
        let stats = Stats {
            suite: estimate(&scores),
            directories: by_directory.into_iter().map(|(name, scores)| (name, estimate(&scores))).collect(),
            baseline_comparison: baseline.map(|baseline| baseline.compare(&report)).transpose()?,
        };
        let headline =
            stats.baseline_comparison.as_ref().map_or(&stats.suite, |comparison| &comparison.difference);
        let share = |holds: fn(f64) -> bool| mean(scores.iter().map(|(score, _)| f64::from(holds(*score))));
        Ok(Self {
            flaky: Some(report.cases.iter().filter(|case| case.flaky).count()),
            pass_at_k: share(|score| score > 0.0),
            pass_hat_k: share(|score| score == 1.0),
            verdict: Some(headline.verdict),
            label: headline.label,
            resolution_ratio_q: headline.resolution_ratio_q,
            stats: Some(stats),
            per_case: report.cases.iter().map(CaseReport::brief).collect(),
            ..report
        })
    }
}

impl CaseReport {
    fn new(Trial { case, .. }: &Trial<'_>, runs: Vec<Run>) -> Self {
        let (status, score) =
            (Outcome::of_repeats(&runs), mean(runs.iter().filter_map(|run| run.outcome.score())));
        Self {
            id: case.id.clone(),
            name: case.name().to_owned(),
            path: case.path.display().to_string(),
            cluster: case.cluster.clone(),
            passed: status == Outcome::Passed,
            status,
            score,
            flaky: score.is_some_and(|score| 0.0 < score && score < 1.0),
            run: runs.iter().find(|run| run.outcome == status).cloned().unwrap_or_default(),
            repeats: if runs.len() > 1 { runs } else { vec![] },
        }
    }

    fn brief(&self) -> Brief {
        Brief {
            id: self.id.clone(),
            name: self.name.clone(),
            passed: self.passed,
            failed_assertions: self
                .run
                .assertions
                .iter()
                .filter(|finding| !finding.passed)
                .map(|finding| finding.name.clone())
                .collect(),
            judge_score: self.run.judge.as_ref().map(|grade| grade.score),
        }
    }
}
