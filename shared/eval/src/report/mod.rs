//! What a run found, as scripts see it. The table, the page and the other files are all made from this.

mod baseline;
mod files;
mod rows;
mod standings;
mod suite;
mod tokens;
mod words;

use ddc_config::matrix::CellVerdict;
use ddc_core::usage::Spend;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::Options;
use crate::run::{Outcome, Run};
use crate::stats::Label;

pub use baseline::{Baseline, Comparison};
pub use rows::{Bottleneck, Cell, Winner};
pub use suite::CaseReport;
pub use tokens::{Condition, Doubt, ErrorSource, Halt, Mode, Warning};

pub use crate::stats::Estimate;

#[skip_serializing_none]
#[serde_with::apply(Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")])]
#[derive(Default, Serialize, JsonSchema, Deserialize)]
pub struct Report {
    pub suite: String,
    pub mode: Mode,
    pub model: Option<String>,
    pub agent_override: Option<String>,
    /// Cases; in a matrix, each model's cases.
    pub total: usize,
    pub passed: usize,
    pub failed: usize,
    pub errored: usize,
    pub runs: usize,
    /// The runs that were taken from an earlier run, and are not in `usage`.
    pub reused: usize,
    /// Attempts that were lost with their host and made again. They are in `usage`, and in no count or score.
    pub repeated: Option<usize>,
    /// How many there would have been with no early stop.
    pub exhaustive_runs: Option<usize>,
    pub usage: Spend,
    #[serde(rename = "pause_reason")]
    pub stopped: Option<Halt>,
    pub declared_mde: f64,
    pub repeats: Option<u32>,
    pub seed: Option<u64>,
    pub paired_seeds: Option<bool>,
    pub seed_applied: Option<bool>,

    pub flaky: Option<usize>,
    pub pass_at_k: Option<f64>,
    pub pass_hat_k: Option<f64>,
    pub verdict: Option<CellVerdict>,
    pub label: Option<Label>,
    pub resolution_ratio_q: Option<f64>,
    pub stats: Option<suite::Stats>,
    pub per_case: Vec<suite::Brief>,
    pub cases: Vec<CaseReport>,

    pub cells: Vec<Cell>,
    pub winners: Option<Vec<Winner>>,
    pub comparisons: Vec<rows::Difference>,
    pub bottleneck: Option<Bottleneck>,
    pub shapley: Option<rows::Shapley>,
    pub results: Vec<rows::RunRow>,
}

impl Report {
    pub(crate) fn of_run(self, options: &Options) -> Self {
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
    fn count(&mut self, runs: &[Run]) {
        if runs.is_empty() {
            return;
        }
        self.total += 1;
        self.runs += runs.len();
        self.reused += runs.iter().filter(|run| run.reused).count();
        *match Outcome::of_repeats(runs) {
            Outcome::Passed => &mut self.passed,
            Outcome::Failed => &mut self.failed,
            _ => &mut self.errored,
        } += 1;
    }

    /// Whether nothing at all was found out.
    pub fn has_only_errors(&self) -> bool {
        self.results.iter().all(|row| row.run.outcome == Outcome::Errored)
    }

    pub fn baseline(&self) -> Option<&Comparison> {
        self.stats.as_ref()?.baseline_comparison.as_ref()
    }
}
