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
    /// Show the team that the settings describe, or why they describe no valid team
    Validate {
        /// Use this agent's settings, from agents/NAME/agent.toml, on top of config.toml
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
    },
    /// Decide between one worker and a team, from the JSON signals on stdin
    Gate,
    /// Validate the packet on stdin
    Packet {
        /// Print the JSON Schema of the packets that members hand off, and validate nothing
        #[arg(long)]
        schema: bool,
    },
    /// Hand off the packet on stdin; only a team's member can use this, during its turn
    Handoff,
    /// Serve ddc's tools over MCP on stdin and stdout; only an agent can use this, during its turn
    Mcp,
    /// Have a team do one round, and print it as a case for `ddc-judge run`
    Run {
        #[command(flatten)]
        draft: Box<GoalArgs>,
        /// Print every event on stdout as a JSON line, before the case
        #[arg(long)]
        events: bool,
    },
    /// Show each role's turn in a goal: its model, outcome, usage and packets
    Roles {
        /// The goal's id, or a unique prefix of it
        #[arg(add = ddc_term::goal_ids())]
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
