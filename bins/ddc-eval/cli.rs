//! The command line of `ddc-eval`. Its help, man page and completions all come from here.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use ddc_eval::Options;
use ddc_term::{CommandLine, Common};

/// Run suites of cases, and measure which model suits which role
#[derive(Debug, Parser)]
#[command(name = "ddc-eval", version, disable_help_subcommand = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Compute a matrix's statistics from another harness's results
    Stats {
        /// CSV or JSON lines with case, model and pass, and optionally cluster and cost_usd; - for stdin
        file: PathBuf,
    },
    /// Show how each model has lately done in each role of real teams
    Experience,
    /// Make the runs that callers send through --temporal, with this host's runtimes, keys and confinement
    Worker,
    /// Serve the tools of the agent's run that started this, over MCP on stdin and stdout
    #[command(hide = true)]
    Mcp,
}

impl CommandLine for Cli {
    const EXAMPLES: &str = r#"ddc-eval evals/ --record && ddc-eval evals/ --replay
ddc-eval evals/ --runtime claude --model sonnet --repeats 3 --junit out.xml
ddc-eval evals/ --matrix --roles executor,verifier \
    --models claude:haiku,codex:gpt-5.5 --report out/report.json
ddc-eval stats results.csv

ddc-eval experience
ddc-eval worker --temporal localhost:7233 --jobs 8"#;
}
