//! The command line of `ddc-audit`. Its help, man page and completions all come from here.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};
use ddc_audit::Pins;
use ddc_report::cost::Grouping;
use ddc_term::{CommandLine, Common, PastTime};

/// Read, export and verify the record of what agents did and who judged it
#[derive(Debug, Parser)]
#[command(name = "ddc-audit", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show events, oldest first
    Log(LogArgs),
    /// Check the store, or a bundle with no store at hand
    Verify {
        /// A bundle, or - for stdin [default: the store]
        file: Option<PathBuf>,
        #[command(flatten)]
        pins: Pins,
    },
    /// Print a signed bundle of the record
    Export(GoalFilter),
    /// Print the public key that signs this home's bundles
    Key,
    /// Record the JSON objects on stdin, one a line, as events of the kind `external`
    Append(GoalFilter),
    /// Sum up what was spent
    Cost {
        /// What to group by; several with commas
        #[arg(long, value_delimiter = ',', default_value = "goal", ignore_case = true)]
        by: Vec<Grouping>,
        #[command(flatten)]
        range: RangeArgs,
    },
    /// Show every file that a goal changed and every command that it ran
    Changes {
        /// The goal's id, or any prefix that only it has
        #[arg(add = ddc_term::goal_ids())]
        id: String,
    },
    /// Score the gate and the forecasts against outcomes, and the judge against people
    Calibration,
    /// Print counters in Prometheus's text format
    Metrics,
    /// Tell a goal's story, for a reviewer or a pull request
    Report(ReportArgs),
    /// Delete the snapshots and transcripts of old goals that have ended; the record still verifies
    Prune {
        /// Only goals that ended longer ago than this, such as 30d, or before this date
        #[arg(long, value_name = "T")]
        older_than: PastTime,
        /// Say what would go, and delete nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("form").required(true).multiple(true))]
pub struct ReportArgs {
    /// The goal's id, or any prefix that only it has
    #[arg(add = ddc_term::goal_ids())]
    pub id: String,
    /// Write one self-contained page; - for stdout
    #[arg(long, value_name = "FILE", group = "form")]
    pub html: Option<PathBuf>,
    /// Write the outcome and the last verdict as JUnit XML; - for stdout
    #[arg(long, value_name = "FILE", group = "form")]
    pub junit: Option<PathBuf>,
    /// Print Markdown
    #[arg(long, group = "form")]
    pub markdown: bool,
}

#[derive(Debug, Args)]
pub struct GoalFilter {
    /// For this goal alone
    #[arg(long, value_name = "ID", add = ddc_term::goal_ids())]
    pub goal: Option<String>,
}

#[derive(Debug, Args)]
pub struct RangeArgs {
    #[command(flatten)]
    pub of: GoalFilter,
    /// From this time on: 2h, 3d, today, 2027-01-31, or a date and time
    #[arg(long, value_name = "T")]
    pub since: Option<PastTime>,
}

#[derive(Debug, Args)]
pub struct LogArgs {
    #[command(flatten)]
    pub range: RangeArgs,
    /// Only events of this kind; repeatable
    #[arg(long, value_name = "K", value_delimiter = ',')]
    pub kind: Vec<String>,
    /// Only the latest N
    #[arg(short = 'n', long, value_name = "N")]
    pub last: Option<u32>,
    /// Show bookkeeping too, as --json and --kind always do
    #[arg(long)]
    pub all: bool,
    /// Stay, and show new events as they come
    #[arg(short, long)]
    pub follow: bool,
}

impl CommandLine for Cli {
    const EXAMPLES: &str = r#"ddc-audit log --since 2h
ddc-audit export --goal k3f9x2 > bundle.jsonl && ddc-audit verify bundle.jsonl
ddc-audit report k3f9x2 --markdown >> "$GITHUB_STEP_SUMMARY"

ddc-audit log --goal k3f9x2 --kind verdict --json
ddc-audit verify
ddc-audit key > ddc.pub
echo '{"step": "deploy", "ok": true}' | ddc-audit append --goal k3f9x2
ddc-audit cost --by role,model --since 7d
ddc-audit changes k3f9x2
ddc-audit calibration
ddc-audit metrics > ddc.prom
ddc-audit report k3f9x2 --html report.html --junit junit.xml
ddc-audit prune --older-than 30d --dry-run"#;
}
