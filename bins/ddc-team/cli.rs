//! The command line of `ddc-team`. Its help, man page and completions all come from here.

use clap::{Parser, Subcommand};
use ddc_goal::GoalArgs;
use ddc_term::{CommandLine, Common};

/// Split a goal's work among a planner, executors and a verifier from different vendors
#[derive(Debug, Parser)]
#[command(name = "ddc-team", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Say which team the settings describe, or why they describe none
    Validate {
        /// Lay agents/NAME/agent.toml over config.toml
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
    },
    /// Decide between one worker and a team, from the JSON signals on stdin
    Gate,
    /// Validate the packet on stdin
    Packet {
        /// Print the JSON Schema of a packet as a member files it
        #[arg(long)]
        schema: bool,
    },
    /// Inside a role's run: file the packet on stdin
    Handoff,
    /// Inside a role's run: serve that run's tools over MCP on stdin and stdout
    Mcp,
    /// Have a team do one round, and print it as a case for `ddc-judge run`
    Run {
        #[command(flatten)]
        draft: Box<GoalArgs>,
        /// Print every event on stdout as a JSON line, ahead of the case
        #[arg(long)]
        events: bool,
    },
    /// Show each role's turn in a goal: its model, outcome, usage and packets
    Roles {
        /// The goal's id, or any prefix that only it has
        #[arg(add = ddc_goal::goal_ids())]
        id: String,
    },
}

impl CommandLine for Cli {
    const EXAMPLES: &str = r#"ddc-team validate
echo '{"criteria": 3, "produces_artifacts": true}' | ddc-team gate
ddc-team run "Port the three parsers" --check "make test" | ddc-judge run

ddc-team packet --schema
ddc-team handoff < packet.json    # inside a role's run
ddc-team mcp    # as an MCP server, inside a role's run
ddc-team roles k3f9x2"#;
}
