//! The command line of `ddc-goal`. Its help, man page and completions all come from here.

use std::num::NonZeroUsize;

use clap::{Args, Parser, Subcommand};
use ddc_core::goal::Status;
use ddc_core::model::ModelRef;
use ddc_goal::{CapArgs, GoalArgs};
use ddc_store::HistoryPoint;
use ddc_term::{CommandLine, Common};

/// Drive a coding agent toward a goal until an independent judge accepts the evidence
#[derive(Debug, Parser)]
#[command(name = "ddc-goal", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Create a goal and work on it; with no goal, work on those that wait
    Run {
        #[command(flatten)]
        args: GoalArgs,
        #[command(flatten)]
        stream: EventArgs,
        #[command(flatten)]
        server: ServerArgs,
        /// With no goal: keep running, and work on new goals as they are added
        #[arg(long)]
        watch: bool,
    },
    /// Create a goal for a later run
    Add {
        #[command(flatten)]
        args: GoalArgs,
        #[command(flatten)]
        stream: EventArgs,
        #[command(flatten)]
        server: ServerArgs,
    },
    /// List goals: those that need a person, and then the rest, oldest first
    List {
        /// Only goals with this status; repeatable
        #[arg(long)]
        status: Vec<Status>,
        /// Only goals with this tag
        #[arg(long)]
        tag: Option<String>,
    },
    /// Show a goal's contract, rounds and verdict
    Show(GoalIdArg),
    /// Show what the worker changed, as a unified diff
    Diff {
        #[command(flatten)]
        target: GoalIdArg,
        /// Only this round: a number, or best
        #[arg(long, value_name = "N", visible_alias = "to")]
        round: Option<HistoryPoint>,
        /// Compare with the end of this round: a number, best or start
        #[arg(long, value_name = "N")]
        from: Option<HistoryPoint>,
        /// Print a patch for `git apply`: unmasked, uncut, and with binary files
        #[arg(long, conflicts_with = "json")]
        exact: bool,
    },
    /// Print what the judge was shown, as JSON that `ddc-judge run` reads
    Case {
        #[command(flatten)]
        target: GoalIdArg,
        /// A number, or best [default: the latest]
        #[arg(long, value_name = "N")]
        round: Option<HistoryPoint>,
    },
    /// Put the workspace back as it was; this can itself be undone
    Restore {
        #[command(flatten)]
        target: GoalIdArg,
        /// The round to go back to the end of: a number, best or start
        #[arg(long, value_name = "N", required_unless_present = "undo")]
        round: Option<HistoryPoint>,
        /// Undo the goal's latest restore, or the one with this number
        #[arg(long, value_name = "N", conflicts_with = "round")]
        undo: Option<Option<u32>>,
    },
    /// Merge a worktree's result into the folder that it was copied from
    Apply {
        #[command(flatten)]
        target: GoalIdArg,
        /// Also commit the accepted change, and nothing else
        #[arg(long)]
        commit: bool,
        /// Also replace the ignored data and uncommitted work of yours that the result would destroy
        #[arg(long)]
        overwrite: bool,
        /// Take back what `apply` wrote, and keep what you have edited since
        #[arg(long, conflicts_with_all = ["commit", "overwrite"])]
        undo: bool,
    },
    /// Have a finished result changed, with the same checks and on the same branch
    Revise {
        #[command(flatten)]
        target: GoalIdArg,
        /// What should change [default: make it fit the tree or branch that it conflicts or fails with]
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
        /// Push the branch, and open or update its pull request [default: if that goal did]
        #[arg(long)]
        pr: bool,
        #[command(flatten)]
        cap: CapArgs,
        #[command(flatten)]
        stream: EventArgs,
        #[command(flatten)]
        server: ServerArgs,
    },
    /// Carry on with a goal that is paused or waiting
    Resume {
        #[command(flatten)]
        target: GoalIdArg,
        #[command(flatten)]
        cap: CapArgs,
        /// Run without ddc's confinement this time
        #[arg(long)]
        no_sandbox: bool,
        #[command(flatten)]
        stream: EventArgs,
        #[command(flatten)]
        server: ServerArgs,
    },
    /// Put a paused goal back in the queue
    Retry {
        #[command(flatten)]
        target: GoalIdArg,
        #[command(flatten)]
        cap: CapArgs,
    },
    /// Approve what a goal waits for: its start, its plan, a tool, changes to its tests, or replacing your files
    Approve(GoalIdArg),
    /// Refuse what a goal waits to have approved
    Deny(GoalIdArg),
    /// Mark a paused goal as done, without a verdict
    Done(GoalIdArg),
    /// Give up a paused or waiting goal; its files stay as they are
    Cancel(GoalIdArg),
    /// Mark a paused goal as yours to finish
    Takeover(GoalIdArg),
    /// Give the worker a direction for its next turn; the judge never sees it
    Steer(TextArgs),
    /// Cancel a running goal, once the worker's turn is over
    Stop {
        #[command(flatten)]
        target: GoalIdArg,
        /// End the worker's turn at once
        #[arg(long)]
        now: bool,
    },
    /// Put a note for people on a goal's record
    Note(TextArgs),
    /// Have a model guess the next steps of a paused goal
    Preview(GoalIdArg),
    /// Inside a worker's run: serve that run's tools over MCP on stdin and stdout
    Mcp,
    /// Work on the goals that callers send through Temporal, with this host's runtimes, keys and confinement
    Worker {
        /// The server's HOST:PORT
        #[arg(long, value_name = "ADDR")]
        temporal: String,
        /// How many goals to work on at once
        #[arg(short, long, value_name = "N", default_value = "3")]
        jobs: NonZeroUsize,
        /// Run workers, checks and judges without ddc's confinement
        #[arg(long)]
        no_sandbox: bool,
    },
    /// Write a commented config.toml
    Init(InitArgs),
    /// Check the settings, the store and every runtime
    Doctor {
        /// Also make one small paid call to this RUNTIME[:MODEL] [default: the worker's]; repeatable
        #[arg(long, value_name = "MODEL", num_args = 0..)]
        live: Option<Vec<ModelRef>>,
    },
}

#[derive(Debug, Args)]
pub struct GoalIdArg {
    /// The goal's id, or any prefix that only it has
    #[arg(add = ddc_term::goal_ids())]
    pub id: String,
}

#[derive(Debug, Args)]
pub struct TextArgs {
    #[command(flatten)]
    pub target: GoalIdArg,
    /// Up to 4,000 characters
    #[arg(allow_hyphen_values = true)]
    pub text: String,
}

#[derive(Debug, Default, Args)]
pub struct EventArgs {
    /// Print every event on stdout as a JSON line
    #[arg(long)]
    pub events: bool,
}

#[derive(Debug, Args)]
pub struct ServerArgs {
    /// Have the workers of this Temporal server do the work; implies --worktree
    #[arg(long, value_name = "ADDR")]
    pub temporal: Option<String>,
}

#[derive(Debug, Args)]
pub struct InitArgs {
    /// Who works [default: an installed agent CLI]
    #[arg(long, value_name = "MODEL")]
    pub worker: Option<ModelRef>,
    /// Who judges [default: the worker; at a terminal, another installed CLI is offered]
    #[arg(long, value_name = "MODEL")]
    pub judge: Option<ModelRef>,
    /// Replace the existing file, and keep it under another name
    #[arg(long)]
    pub force: bool,
}

impl Command {
    /// The Temporal server to which this command sends goals.
    pub fn address(&self) -> Option<String> {
        match self {
            Self::Run { server, .. }
            | Self::Add { server, .. }
            | Self::Resume { server, .. }
            | Self::Revise { server, .. } => server.temporal.clone(),
            _ => None,
        }
    }
}

impl CommandLine for Cli {
    const EXAMPLES: &str = r#"ddc-goal run "Fix the date parser" --check "cargo test"
ddc-goal run "Write the Q3 report || has a chart || outcome:files:report.md"
ddc-goal run --file goal.toml --worker claude --judge codex
ddc-goal run --file plan.md --worktree --commit --max-usd 20
ddc-goal run --issue 12 --pr
ddc-goal revise k3f9x2 "Keep the old name as an alias"
ddc-goal add "Speed up the importer" --worktree && ddc-goal run

ddc-goal list --status needs_human
ddc-goal show k3f9x2
ddc-goal diff k3f9x2 --round 1
ddc-goal diff k3f9x2 --exact > change.patch
ddc-goal case k3f9x2 | ddc-judge run --judge codex
ddc-goal restore k3f9x2 --round start && ddc-goal restore k3f9x2 --undo
ddc-goal apply k3f9x2 --commit
ddc-goal apply k3f9x2 && ddc-goal apply k3f9x2 --undo
ddc-goal steer k3f9x2 "Keep the old date format" && ddc-goal resume k3f9x2
ddc-goal resume k3f9x2 --max-usd 10
ddc-goal retry k3f9x2 && ddc-goal run
ddc-goal approve k3f9x2
ddc-goal deny k3f9x2
ddc-goal done k3f9x2
ddc-goal cancel k3f9x2
ddc-goal takeover k3f9x2
ddc-goal stop k3f9x2 --now
ddc-goal note k3f9x2 "Waiting for the new fixtures"
ddc-goal preview k3f9x2
ddc-goal mcp    # as an MCP server, inside a worker's run
ddc-goal worker --temporal localhost:7233 --jobs 8
ddc-goal init --worker claude --judge codex
ddc-goal doctor
ddc-goal doctor --live claude"#;
}
