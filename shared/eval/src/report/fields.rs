//! The fields of a report, as `--json` prints them.

use std::collections::BTreeMap;

use ddc_config::matrix::CellVerdict;
use ddc_core::model::Role;
use ddc_core::usage::Spend;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::codes::{Condition, EvalMode, StopReason};
use crate::options::Options;
use crate::run::{CostSource, RunOutcome, RunResult};
use crate::scoreboard::Candidate;
use crate::stats::{Estimate, EvidenceLabel, UnresolvedReason};

#[skip_serializing_none]
#[serde_with::apply(Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")])]
#[derive(Default, Serialize, JsonSchema, Deserialize)]
pub struct EvalReport {
    pub suite: String,
    pub mode: EvalMode,
    pub model: Option<String>,
    pub agent_override: Option<String>,
    /// The number of cases. A matrix counts a case once for each model that took it.
    pub total: usize,
    pub passed: usize,
    pub failed: usize,
    pub errored: usize,
    pub runs: usize,
    /// The runs that were taken from an earlier run, and are not in `usage`.
    pub reused: usize,
    /// Attempts that were lost with their host and made again. They are in `usage`, and in no count or score.
    pub repeated: Option<usize>,
    /// How many runs there would have been with no early stop.
    pub exhaustive_runs: Option<usize>,
    pub usage: Spend,
    #[serde(rename = "pause_reason")]
    pub stopped: Option<StopReason>,
    pub declared_mde: f64,
    pub repeats: Option<u32>,
    pub seed: Option<u64>,
    pub paired_seeds: Option<bool>,
    pub seed_applied: Option<bool>,

    pub flaky: Option<usize>,
    pub pass_at_k: Option<f64>,
    pub pass_hat_k: Option<f64>,
    pub verdict: Option<CellVerdict>,
    pub label: Option<EvidenceLabel>,
    pub resolution_ratio_q: Option<f64>,
    pub stats: Option<SuiteStats>,
    pub per_case: Vec<CaseSummary>,
    pub cases: Vec<CaseReport>,

    pub cells: Vec<ReportCell>,
    pub winners: Option<Vec<Winner>>,
    pub comparisons: Vec<ModelDifference>,
    pub bottleneck: Option<Bottleneck>,
    pub shapley: Option<Shapley>,
    pub results: Vec<RunRow>,
}

impl EvalReport {
    /// Adds the fields that come from the command line.
    pub(crate) fn with_options(self, options: &Options) -> Self {
        let repeats = options.repeats.get();
        Self {
            suite: ddc_text::some_of(options.suites().iter().map(|path| path.display()), usize::MAX, ", "),
            agent_override: options.agent.clone(),
            exhaustive_runs: self.exhaustive_runs.map(|units| units * repeats as usize),
            repeats: Some(repeats),
            seed: options.matrix.matrix.then_some(options.analysis.seed),
            paired_seeds: options.paired_seeds.then_some(true),
            seed_applied: options.paired_seeds.then_some(false),
            ..self
        }
    }

    /// Counts one model's runs of one case.
    pub(crate) fn count(&mut self, runs: &[RunResult]) {
        if runs.is_empty() {
            return;
        }
        self.total += 1;
        self.runs += runs.len();
        self.reused += runs.iter().filter(|run| run.reused).count();
        *match RunOutcome::of_repeats(runs) {
            RunOutcome::Passed => &mut self.passed,
            RunOutcome::Failed => &mut self.failed,
            _ => &mut self.errored,
        } += 1;
    }

    /// Counts one model's runs of one case of a matrix, and lists them with only the assertions that failed.
    pub(crate) fn add_results(&mut self, role: Option<Role>, model: &str, case_id: &str, runs: &[RunResult]) {
        self.count(runs);
        for mut run in runs.iter().cloned() {
            run.assertions.retain(|finding| !finding.passed);
            self.results.push(RunRow { role, model: model.to_owned(), case: case_id.to_owned(), run });
        }
    }

    /// Whether every run of a matrix ended in an error.
    pub fn has_only_errors(&self) -> bool {
        self.results.iter().all(|row| row.run.outcome == RunOutcome::Errored)
    }

    pub fn baseline(&self) -> Option<&BaselineComparison> {
        self.stats.as_ref()?.baseline_comparison.as_ref()
    }
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct CaseReport {
    pub id: String,
    pub name: String,
    pub path: String,
    pub cluster: String,
    pub passed: bool,
    pub status: RunOutcome,
    /// The share of its scored repeats that passed.
    pub score: Option<f64>,
    /// Some repeats passed and some failed.
    pub flaky: bool,
    /// The first repeat whose outcome is the case's status.
    #[serde(flatten)]
    pub run: RunResult,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<RunResult>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct CaseSummary {
    pub id: String,
    pub name: String,
    pub passed: bool,
    pub failed_assertions: Vec<String>,
    pub judge_score: Option<f64>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct SuiteStats {
    pub suite: Estimate,
    pub directories: BTreeMap<String, Estimate>,
    pub baseline_comparison: Option<BaselineComparison>,
}

#[derive(Serialize, JsonSchema, Deserialize)]
pub struct BaselineComparison {
    /// This evaluation's score minus the baseline's.
    #[serde(flatten)]
    pub difference: Estimate,
    /// The suite is worse by more than luck explains.
    pub regressed: bool,
    pub worse: Vec<String>,
    pub better: Vec<String>,
}

/// One model's scores in one role, on one suite.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct ReportCell {
    pub domain: Option<String>,
    pub role: Role,
    #[serde(flatten)]
    pub candidate: Candidate,
    pub conditioned_on: Option<Condition>,
    #[serde(flatten)]
    pub estimate: Estimate,
    /// The verdict from the scores alone, before errors or one-sided samples made it unresolved.
    pub verdict_statistical: CellVerdict,
    /// The model did not take every case, so its interval is widened to one that holds under early stopping.
    pub stopped_early: bool,
    pub wilson95: Option<(f64, f64)>,
    pub runs: usize,
    pub errored: usize,
    pub substituted: usize,
    pub cost_per_run_usd: Option<f64>,
    pub cost_source: Option<CostSource>,
    #[serde(flatten)]
    pub verifier: Option<VerifierRates>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct VerifierRates {
    pub agreement: Option<f64>,
    pub agreement_ci95: Option<(f64, f64)>,
    pub false_accept_rate: Option<f64>,
    pub false_accept_ci95: Option<(f64, f64)>,
    pub false_reject_rate: Option<f64>,
    pub false_reject_ci95: Option<(f64, f64)>,
    pub unparseable: usize,
    pub gold_pass: usize,
    pub gold_fail: usize,
    pub degenerate_gold: bool,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Winner {
    pub role: Role,
    #[serde(flatten)]
    pub candidate: Candidate,
    pub conditioned_on: Option<Condition>,
    /// The model is shown to be within the MDE of the best. Otherwise it merely leads.
    pub resolved: bool,
    pub reason: Option<UnresolvedReason>,
    pub more_cases: Option<usize>,
    /// The models that it is shown to be better than.
    pub ahead_of: Vec<String>,
    pub cheapest: Option<Cheapest>,
}

/// The cheapest of the models whose cost is known and whose paired scores are within the MDE of every other's.
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Cheapest {
    #[serde(flatten)]
    pub candidate: Candidate,
    pub cost_per_run_usd: f64,
    pub resolved: bool,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct ModelDifference {
    pub role: Role,
    pub model: String,
    pub less: String,
    #[serde(flatten)]
    pub estimate: Estimate,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Bottleneck {
    pub role: Option<Role>,
    pub resolved: bool,
    /// The strong model's score minus the weak one's, in each role that can be compared.
    pub deltas: Vec<ModelDifference>,
}

#[derive(Serialize, JsonSchema, Deserialize)]
pub struct Shapley {
    pub planner: Estimate,
    pub executor: Estimate,
    pub interaction: Estimate,
    pub incomplete_cases: usize,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, Deserialize)]
pub struct RunRow {
    pub role: Option<Role>,
    pub model: String,
    pub case: String,
    #[serde(flatten)]
    pub run: RunResult,
}
