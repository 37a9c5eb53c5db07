//! Builds the report of a suite: each case, and the pass rate over all of them.

use std::collections::{BTreeMap, BTreeSet};

use ddc_core::Result;

use super::baseline::BaselineReport;
use super::codes::EvalMode;
use super::fields::{CaseReport, CaseSummary, EvalReport, SuiteStats};
use crate::options::Options;
use crate::run::{RunOutcome, RunResult};
use crate::stats::{Estimate, mean};
use crate::trial::Trial;

pub fn build<'a>(
    results: impl Iterator<Item = (&'a Trial<'a>, Vec<RunResult>)>,
    baseline: Option<&BaselineReport>,
    options: &Options,
) -> Result<EvalReport> {
    let mode = [(options.replay, EvalMode::Replay), (options.record, EvalMode::Record)]
        .into_iter()
        .find_map(|(is_set, mode)| is_set.then_some(mode));
    let mut report = EvalReport {
        mode: mode.unwrap_or_default(),
        declared_mde: options.analysis.mde,
        ..EvalReport::default()
    }
    .with_options(options);
    let mut models = BTreeSet::new();
    for (trial, runs) in results.filter(|(_, runs)| !runs.is_empty()) {
        let recorded = || {
            options.model.clone().or(runs.first()?.recorded_model.clone()).or(trial.case.spec.model.clone())
        };
        models.extend(trial.model.as_ref().map(|model| model.name().to_string()).or_else(recorded));
        report.count(&runs);
        report.cases.push(case_report(trial, runs));
    }
    report.model = Some(Vec::from_iter(models).join(", ")).filter(|models| !models.is_empty());

    let scores =
        Vec::from_iter(report.cases.iter().filter_map(|case| Some((case.score?, case.cluster.as_str()))));
    let mut by_directory: BTreeMap<String, Vec<_>> = BTreeMap::new();
    scores.iter().for_each(|score| by_directory.entry(score.1.to_owned()).or_default().push(*score));
    let estimate = |scores: &[_]| Estimate::of_scores(scores, options.analysis.mde);
    let stats = SuiteStats {
        suite: estimate(&scores),
        directories: by_directory.into_iter().map(|(name, scores)| (name, estimate(&scores))).collect(),
        baseline_comparison: baseline.map(|baseline| baseline.compare(&report)).transpose()?,
    };
    let headline =
        stats.baseline_comparison.as_ref().map_or(&stats.suite, |comparison| &comparison.difference);
    let share = |holds: fn(f64) -> bool| mean(scores.iter().map(|(score, _)| f64::from(holds(*score))));
    Ok(EvalReport {
        flaky: Some(report.cases.iter().filter(|case| case.flaky).count()),
        pass_at_k: share(|score| score > 0.0),
        pass_hat_k: share(|score| score == 1.0),
        verdict: Some(headline.verdict),
        label: headline.label,
        resolution_ratio_q: headline.resolution_ratio_q,
        stats: Some(stats),
        per_case: report.cases.iter().map(case_summary).collect(),
        ..report
    })
}

fn case_report(Trial { case, .. }: &Trial<'_>, runs: Vec<RunResult>) -> CaseReport {
    let (status, score) =
        (RunOutcome::of_repeats(&runs), mean(runs.iter().filter_map(|run| run.outcome.score())));
    CaseReport {
        id: case.id.clone(),
        name: case.name().to_owned(),
        path: case.path.display().to_string(),
        cluster: case.cluster.clone(),
        passed: status == RunOutcome::Passed,
        status,
        score,
        flaky: score.is_some_and(|score| 0.0 < score && score < 1.0),
        run: runs.iter().find(|run| run.outcome == status).cloned().unwrap_or_default(),
        repeats: if runs.len() > 1 { runs } else { vec![] },
    }
}

fn case_summary(case: &CaseReport) -> CaseSummary {
    CaseSummary {
        id: case.id.clone(),
        name: case.name.clone(),
        passed: case.passed,
        failed_assertions: case
            .run
            .assertions
            .iter()
            .filter(|finding| !finding.passed)
            .map(|finding| finding.name.clone())
            .collect(),
        judge_score: case.run.judge.as_ref().map(|grade| grade.score),
    }
}
