//! The command line of `ddc-judge`. Its help, man page and completions all come from here.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use ddc_judge::ContractArgs;
use ddc_term::{CommandLine, Common};

/// Give a verdict on finished work, from evidence that the worker could not write
#[derive(Debug, Parser)]
#[command(name = "ddc-judge", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Judge the cases on stdin, or judge the work in a repository if --goal is given
    Run(JudgeRunArgs),
}

#[derive(Debug, Args)]
pub struct JudgeRunArgs {
    /// What the work was meant to do; stdin is then not read
    #[arg(long, value_name = "TEXT")]
    pub goal: Option<String>,

    /// The author's own account of the work
    #[arg(long, value_name = "TEXT", requires = "goal", allow_hyphen_values = true)]
    pub result: Option<String>,

    /// Judge all that changed since the branch left this commit, committed or not [default with --goal: HEAD]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,

    #[command(flatten)]
    pub contract: ContractArgs,

    /// The folder that holds the work [default: the current folder]
    #[arg(short = 'C', long, value_name = "DIR")]
    pub dir: Option<PathBuf>,

    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,

    /// Print each verdict as Markdown, for the summary of a CI job
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
}

impl CommandLine for Cli {
    const EXAMPLES: &str = r#"ddc-goal case k3f9x2 | ddc-judge run --judge codex --json
ddc-judge run --goal "Fix the date parser" --base origin/main --check "make test""#;
}
