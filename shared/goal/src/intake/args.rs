//! The flags that describe a goal. A goal file has the same keys.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use ddc_core::model::{Effort, ModelRef};
use ddc_core::{Error, Result};
use ddc_judge::ContractArgs;

use crate::intake::cap_args::CapArgs;

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct GoalArgs {
    /// What should be done: GOAL, or "GOAL || CRITERIA || outcome:SPEC"
    pub goal: Option<String>,

    /// Read a goal from TOML or JSON, or a plan from Markdown, prd.json or JSON lines; - is stdin
    #[arg(short, long, value_name = "FILE", conflicts_with = "goal")]
    pub file: Option<PathBuf>,

    /// Take the goal from this issue, through gh or glab
    #[arg(long, value_name = "N|URL", conflicts_with = "goal")]
    pub issue: Option<String>,

    /// Take a plan's finished tasks too
    #[arg(long)]
    pub all: bool,

    /// Print the goals as they were understood, and store nothing
    #[arg(long)]
    pub dry_run: bool,

    #[command(flatten)]
    pub terms: ContractArgs,

    /// Who works, as RUNTIME[:MODEL] [default: the settings, else an installed agent CLI]
    #[arg(long, value_name = "MODEL")]
    pub worker: Option<ModelRef>,

    /// How hard the worker thinks: low, medium, high, xhigh or max
    #[arg(long)]
    pub effort: Option<Effort>,

    /// Take settings and SOUL.md from agents/NAME in ddc's home
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,

    /// Pause after this many rounds [default: 3, or 5 for a hard goal]
    #[arg(long, value_name = "N")]
    pub max_rounds: Option<NonZeroU32>,

    /// Pause after this long, such as 90s, 20m or 2h [default: 24h]
    #[arg(long, value_name = "DUR")]
    pub timeout: Option<TimeCap>,

    #[command(flatten)]
    pub cap: CapArgs,

    /// Have a plan drafted, and wait for your approval before any work
    #[arg(long)]
    pub plan_first: bool,

    /// Have the configured team do the work, even if the goal looks too small for one
    #[arg(long)]
    pub team: bool,

    /// Work in this folder [default: the current one]
    #[arg(short = 'C', long, value_name = "DIR")]
    pub dir: Option<PathBuf>,

    /// Work in a copy of the folder, until `ddc-goal apply` merges the result into it
    #[arg(long)]
    pub worktree: bool,

    /// Commit the accepted change and nothing else; with --worktree, on a new branch ddc/ID
    #[arg(long)]
    pub commit: bool,

    /// Like --worktree --commit, and then push the branch and open a pull request
    #[arg(long)]
    pub pr: bool,

    /// Start only when this goal is done, and from its result; repeatable
    #[arg(long, value_name = "ID")]
    pub after: Vec<String>,

    /// A label to find the goal by, or grant:TOOL to grant a scoped tool when you approve the start; repeatable
    #[arg(long)]
    pub tag: Vec<String>,
}

impl GoalArgs {
    /// Whether nothing is given that would describe a goal.
    pub fn is_blank(&self) -> bool {
        *self
            == Self {
                terms: ContractArgs { no_sandbox: self.terms.no_sandbox, ..ContractArgs::default() },
                cap: self.cap,
                ..Self::default()
            }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TimeCap(pub(crate) Duration);

impl FromStr for TimeCap {
    type Err = Error;

    /// A bare number is seconds.
    fn from_str(text: &str) -> Result<Self> {
        let with_unit =
            text.trim().to_lowercase() + if text.trim().parse::<f64>().is_ok() { "s" } else { "" };
        let days = jiff::SpanRelativeTo::days_are_24_hours();
        let duration = with_unit
            .parse::<jiff::Span>()
            .and_then(|span| span.to_duration(days))
            .and_then(Duration::try_from);
        duration.ok().filter(|duration| !duration.is_zero()).map(Self).ok_or_else(|| {
            Error::input(format!("`{text}` is not a length of time"))
                .hint("write, for example, 90s, 20m, 1h30m or 2d")
        })
    }
}
