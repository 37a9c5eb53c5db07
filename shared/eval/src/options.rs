//! The flags of an evaluation, and the combinations that are refused.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use ddc_core::model::{Effort, ModelRef, Role};
use ddc_core::usage::Dollars;
use ddc_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// The temperature that the agent CLIs sample at.
const PRODUCTION_TEMPERATURE: f64 = 1.0;

#[derive(Debug, Clone, clap::Args, Serialize, Deserialize)]
pub struct Options {
    /// Folders of cases, or single case files [default: evals]
    pub paths: Vec<PathBuf>,

    /// Run only the cases whose name contains this text
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,

    /// Run only the cases with these ids; repeatable
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub case: Vec<String>,

    /// Leave out folders of this name; repeatable
    #[arg(long, value_name = "NAME")]
    pub exclude_dir: Vec<String>,

    /// Run every case on this runtime
    #[arg(long, value_name = "NAME", conflicts_with = "matrix")]
    pub runtime: Option<String>,

    /// Run every case on this model
    #[arg(long, value_name = "ID", conflicts_with = "matrix")]
    pub model: Option<String>,

    /// Run every case with the settings and SOUL.md of agents/NAME
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,

    /// Run each case this many times
    #[arg(long, value_name = "N", default_value = "1")]
    pub repeats: NonZeroU32,

    /// Grade the recorded transcripts, and call no agent
    #[arg(long, conflicts_with_all = ["record", "matrix"])]
    pub replay: bool,

    /// Save each run's transcript beside its case
    #[arg(long, conflicts_with_all = ["model", "matrix", "temporal"])]
    pub record: bool,

    /// The model that scores rubrics [default: the settings' judge, else the case's model]
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["no_judge", "matrix"])]
    pub judge: Option<ModelRef>,

    /// Skip the rubrics, and grade only assertions and checks
    #[arg(long)]
    pub no_judge: bool,

    /// How many runs are made at the same time
    #[arg(short, long, global = true, value_name = "N", default_value = "4")]
    pub jobs: NonZeroUsize,

    /// Reuse the last evaluation's results, and make only the runs that are missing
    #[arg(long)]
    pub resume: bool,

    /// Reuse the results of the cases that passed last time, and run the others again
    #[arg(long, conflicts_with = "matrix")]
    pub rerun_failed: bool,

    /// Say what would be run and what it might cost, and stop
    #[arg(long)]
    pub dry_run: bool,

    /// Run agents and checks without ddc's confinement
    #[arg(long, global = true)]
    pub no_sandbox: bool,

    /// Spread the runs over the workers of this Temporal server; the same command attaches again
    #[arg(long, global = true, value_name = "ADDR")]
    pub temporal: Option<String>,

    /// Stop the evaluation that is running on the Temporal server, and report on its finished runs
    #[arg(long, requires = "temporal", conflicts_with = "dry_run")]
    pub stop: bool,

    /// Compare, case by case, with this earlier report
    #[arg(long, value_name = "FILE", conflicts_with = "matrix")]
    pub baseline: Option<PathBuf>,

    /// Exit 1 only if the suite is significantly worse than the baseline, and not for any failed case
    #[arg(long, requires = "baseline")]
    pub fail_on_regression: bool,

    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,

    /// Group similar cases by this key when computing intervals
    #[arg(long, value_name = "KEY", value_parser = ["dir"], default_value = "dir")]
    pub cluster_by: String,

    /// Note paired seeds in the report; this changes no run, since no runtime takes a seed
    #[arg(long, conflicts_with = "team_2x2")]
    pub paired_seeds: bool,

    #[command(flatten)]
    pub analysis: Analysis,

    #[command(flatten)]
    pub matrix: MatrixOptions,

    #[command(flatten)]
    pub probe: ProbeOptions,
}

#[derive(Debug, Clone, clap::Args, Serialize, Deserialize)]
pub struct Analysis {
    /// The smallest difference in score that matters, from 0 to 1
    #[arg(long, global = true, value_name = "X", default_value = "0.10", value_parser = fraction)]
    pub mde: f64,

    /// The seed for the order in which models take the cases
    #[arg(long, global = true, value_name = "N", default_value = "0")]
    pub seed: u64,

    /// Write the JSON report; a matrix also writes role_model_matrix.toml beside it
    #[arg(long, global = true, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Write the report as one self-contained page
    #[arg(long, global = true, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

#[derive(Debug, Clone, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Matrix")]
pub struct MatrixOptions {
    /// Measure which model suits which role
    #[arg(long)]
    pub matrix: bool,

    /// The roles to measure: executor, verifier, or both [default: executor]
    #[arg(long, value_name = "ROLE", value_delimiter = ',', requires = "matrix", value_parser = role)]
    pub roles: Vec<Role>,

    /// The models to compare, each as RUNTIME:MODEL
    #[arg(long, value_name = "MODEL", value_delimiter = ',', requires = "matrix")]
    pub models: Vec<ModelRef>,

    /// A weaker model to compare with --strong on every case, to find the role in which strength matters most
    #[arg(long, value_name = "MODEL", requires_all = ["matrix", "strong"])]
    pub weak: Option<ModelRef>,

    /// The stronger model to compare with --weak
    #[arg(long, value_name = "MODEL", requires = "weak")]
    pub strong: Option<ModelRef>,

    /// Add a suite, whose scores are reported separately; repeatable
    #[arg(long, value_name = "DIR", requires = "matrix")]
    pub domain: Vec<PathBuf>,

    /// Start no run that might take the cost past this many dollars
    #[arg(long, value_name = "X", requires = "matrix")]
    pub budget_usd: Option<Dollars>,

    /// Use only this many cases, chosen by the seed
    #[arg(long, value_name = "N", requires = "matrix")]
    pub max_cases: Option<NonZeroUsize>,

    /// Run every case on every model, with no early stop
    #[arg(long, requires = "matrix")]
    pub exhaustive: bool,

    /// The temperature to assume; a value below 1 is refused, and no runtime is given it
    #[arg(long, value_name = "X", requires = "matrix")]
    pub temperature: Option<f64>,
}

#[derive(Debug, Clone, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Team probe")]
pub struct ProbeOptions {
    /// Run whole team rounds, with a weak and a strong planner and executor
    #[arg(long = "team-2x2", conflicts_with_all = ["roles", "models", "weak"],
        requires_all = ["matrix", "report", "planner_weak", "planner_strong", "executor_weak", "executor_strong", "verifier_model"])]
    pub team_2x2: bool,

    /// The weaker planner
    #[arg(long, value_name = "MODEL", requires = "team_2x2")]
    pub planner_weak: Option<ModelRef>,

    /// The stronger planner
    #[arg(long, value_name = "MODEL", requires = "team_2x2")]
    pub planner_strong: Option<ModelRef>,

    /// The weaker executor
    #[arg(long, value_name = "MODEL", requires = "team_2x2")]
    pub executor_weak: Option<ModelRef>,

    /// The stronger executor
    #[arg(long, value_name = "MODEL", requires = "team_2x2")]
    pub executor_strong: Option<ModelRef>,

    /// The verifier of all four teams, whose verdict is the score
    #[arg(long, value_name = "MODEL", requires = "team_2x2")]
    pub verifier_model: Option<ModelRef>,

    /// The reasoning effort of every role
    #[arg(long, value_name = "EFFORT", requires = "team_2x2")]
    pub team_effort: Option<Effort>,

    /// How many executors work at the same time [default: 1]
    #[arg(long, value_name = "N", requires = "team_2x2", value_parser = clap::value_parser!(i64).range(1..=3))]
    pub team_fanout: Option<i64>,
}

impl Options {
    pub fn suites(&self) -> Vec<PathBuf> {
        Some([&self.paths[..], &self.matrix.domain].concat())
            .filter(|named| !named.is_empty())
            .unwrap_or(vec!["evals".into()])
    }

    /// Whether results of an earlier evaluation may be used.
    pub fn is_resuming(&self) -> bool {
        self.resume || self.rerun_failed
    }

    /// Refuses the combinations that clap's own rules cannot express.
    pub fn validate(&self) -> Result<()> {
        let matrix = &self.matrix;
        let (message, hint) = if self.replay && self.repeats.get() > 1 {
            ("--repeats cannot be used with --replay", "one recording would give the same result each time")
        } else if self.record
            && self.runtime.as_ref().is_some_and(|runtime| !runtime.eq_ignore_ascii_case("claude"))
        {
            (
                "--record cannot be used with another --runtime",
                "a recording stands for its case; set `runtime` there, or in the settings",
            )
        } else if matrix.roles.contains(&Role::Planner) {
            ("a planner cannot be measured alone, since a plan has no score", "use --team-2x2")
        } else if matrix
            .temperature
            .is_some_and(|temperature| temperature.is_nan() || temperature < PRODUCTION_TEMPERATURE)
        {
            (
                "--temperature is below the 1.0 that agents work at",
                "a cooler model would look steadier than it is; leave it out",
            )
        } else if matrix.matrix && !self.probe.team_2x2 && matrix.models.is_empty() && matrix.weak.is_none() {
            ("--matrix has no model to measure", "add, for example, --models claude:haiku,codex:gpt-5.5")
        } else if matrix.weak.is_some() && matrix.weak == matrix.strong {
            ("--weak and --strong are the same model", "name two")
        } else if self.probe.team_2x2
            && (self.probe.planner_weak == self.probe.planner_strong
                || self.probe.executor_weak == self.probe.executor_strong)
        {
            (
                "a role's weak and strong model are the same",
                "name two for the planner, and two for the executor",
            )
        } else {
            return Ok(());
        };
        Err(Error::input(message).hint(hint))
    }
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|value| 0.0 < *value && *value < 1.0)
        .ok_or("expected a fraction between 0 and 1; five points is 0.05")
}

fn role(text: &str) -> Result<Role, &'static str> {
    serde_json::from_value(text.trim().to_lowercase().into())
        .ok()
        .filter(|role: &Role| role.is_member())
        .ok_or("expected executor or verifier")
}
