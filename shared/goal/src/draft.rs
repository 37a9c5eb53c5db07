//! A goal as the operator gives it, and the checked form that can be created.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use ddc_config::Settings;
use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::goal::{Goal, GoalPolicy, Limits, Origin, Setup};
use ddc_core::model::{Effort, JudgeChoice, ModelRef};
use ddc_core::usage::Cap;
use ddc_core::{Context, Error, Result};
use ddc_judge::ContractArgs;
use ddc_store::Home;
use ddc_workspace::{ProjectPath, Workspace};

use crate::goal_file;
use crate::notices::Channel;
use crate::roster::Assignment;
use crate::teaming::{TeamResolution, freeze_team};

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct GoalArgs {
    /// What should be done: GOAL, or "GOAL || CRITERIA || outcome:SPEC"
    pub goal: Option<String>,

    /// Read the goal from a TOML or JSON file, or from stdin with -
    #[arg(short, long, value_name = "FILE", conflicts_with = "goal")]
    pub file: Option<PathBuf>,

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
    pub cap: crate::cap_args::CapArgs,

    /// Have a plan drafted, and wait for your approval before any work
    #[arg(long)]
    pub plan_first: bool,

    /// Have the team of the settings do the work, whatever the gate would say of its size
    #[arg(long)]
    pub team: bool,

    /// Work in this folder [default: the current one]
    #[arg(short = 'C', long, value_name = "DIR")]
    pub dir: Option<PathBuf>,

    /// Work in a copy of the folder, until `ddc-goal apply` brings the result home
    #[arg(long)]
    pub worktree: bool,

    /// Commit the accepted change and nothing else; with --worktree, on a new branch ddc/ID
    #[arg(long)]
    pub commit: bool,

    /// Start only when this goal is done, and from its result; repeatable
    #[arg(long, value_name = "ID", add = crate::goal_ids())]
    pub after: Vec<String>,

    /// A label to find the goal by, or grant:TOOL to grant a scoped tool at the kickoff; repeatable
    #[arg(long)]
    pub tag: Vec<String>,
}

/// A goal that has passed every check that needs no model, and is not yet stored.
pub struct NewGoal {
    pub contract: Contract,
    pub setup: Setup,
    pub limits: Limits,
    pub charter: GoalPolicy,
    pub settings: Settings,
    /// If the settings or the flags ask for a team.
    pub team: Option<TeamResolution>,
    pub(crate) assignment: Option<Assignment>,
}

impl GoalArgs {
    /// Whether nothing is given that would describe a goal.
    pub fn is_blank(&self) -> bool {
        *self
            == Self {
                terms: ContractArgs { no_sandbox: self.terms.no_sandbox, ..ContractArgs::default() },
                ..Self::default()
            }
    }

    /// Creates no goal, so that bad input leaves no trace.
    pub async fn plan(self, home: &Home) -> Result<NewGoal> {
        let (contract, file) = self.read()?;
        let mut plan = self.clone().settle(contract.clone(), file.clone(), home)?;
        if plan.setup.commit {
            Workspace::can_commit(plan.setup.home_root()).await?;
        }
        let assignment = Assignment::of(&plan, home).await?;
        if let Some(agent) = assignment.as_ref().and_then(|assignment| assignment.agent.clone()) {
            plan = Self { agent: Some(agent), ..self }.settle(contract, file, home)?;
        }
        Ok(NewGoal { assignment, ..plan })
    }

    /// The contract, and the other keys of the goal's file.
    fn read(&self) -> Result<(Contract, Self)> {
        let (contract, file) = match &self.file {
            Some(path) => {
                let in_file = |error: Error| error.within(path.display());
                let mut file = goal_file::read(path)?;
                let goal = Contract { goal: file.goal.take().unwrap_or_default(), ..Contract::default() };
                (file.terms.bind(goal).map_err(in_file)?, file)
            }
            None => {
                (crate::inline_contract::parse(self.goal.as_deref().unwrap_or_default())?, Self::default())
            }
        };
        if self.file.is_none() && contract.outcome != OutcomeSpec::Text && self.terms.outcome.is_some() {
            return Err(Error::input("the outcome is given twice")
                .hint("keep either `outcome:` in the goal or --outcome"));
        }
        Ok((self.terms.bind(contract)?, file))
    }

    /// Flags add to a file's lists and replace its other values.
    fn settle(self, contract: Contract, file: Self, home: &Home) -> Result<NewGoal> {
        let upstream = upstream(&[file.after, self.after].concat(), home)?;
        let ProjectPath { root, dir } =
            ProjectPath::around(self.dir.or(file.dir).as_deref().unwrap_or(Path::new(".")))?;
        let mut setup = Setup {
            team: None,
            root,
            dir,
            origin: None,
            commit: self.commit || file.commit,
            after: upstream.iter().map(|goal| goal.id.clone()).collect(),
            agent: self.agent.or(file.agent),
            worker: self.worker.or(file.worker),
            effort: self.effort.or(file.effort),
            judge: self.terms.judge.or(file.terms.judge),
            tags: [file.tag, self.tag].concat(),
            no_sandbox: self.terms.no_sandbox || file.terms.no_sandbox,
            unmasked_contract: None,
        };
        // The operator's own tree would lack the result that the goal is to start from.
        if self.worktree || file.worktree || upstream.iter().any(|goal| goal.is_unapplied_in(&setup.root)) {
            move_to_worktree(&mut setup, home)?;
        }
        if setup.judge == Some(JudgeChoice::Checks) && contract.all_checks().next().is_none() {
            return Err(ContractArgs::no_check_error());
        }
        let settings = home.settings(setup.agent.as_deref())?;
        let team = freeze_team(home, &settings, setup.worker.as_ref(), setup.effort, self.team || file.team)?;
        setup.team = team.as_ref().and_then(|resolution| resolution.team.clone().ok());
        let limits = Limits {
            rounds: self
                .max_rounds
                .or(file.max_rounds)
                .unwrap_or(settings.goal_loop.round_cap(contract.difficulty())),
            time: self.timeout.or(file.timeout).map_or(settings.goal_loop.wall_clock_hours.0, |cap| cap.0),
            cap: Cap::from(self.cap).or(file.cap.into()),
        };
        if let Some(flag) = limits.cap.spent_flag() {
            return Err(Error::input(format!("{flag} is zero, so no call could be made"))
                .hint("give an amount above zero"));
        }
        Channel::all(&settings.notify)?;
        let charter = GoalPolicy {
            autonomy: settings.capabilities.autonomy_level,
            parent: None,
            plan_first: self.plan_first || file.plan_first,
            grants: setup
                .tags
                .iter()
                .filter_map(|tag| tag.strip_prefix("grant:"))
                .map(str::to_owned)
                .collect(),
            approval_ttl: settings.capabilities.approval_ttl_secs.0,
            grant_ttl: settings.capabilities.grant_ttl_secs.0,
        };
        Ok(NewGoal { contract, setup, limits, charter, settings, team, assignment: None })
    }
}

/// Only goals that exist can be named, so no cycle can form.
fn upstream(ids: &[String], home: &Home) -> Result<Vec<Goal>> {
    let store = if ids.is_empty() { None } else { home.existing_store()? };
    let find = |id: &String| {
        let goal =
            store.as_ref().ok_or_else(|| Error::input(format!("no goal has the id `{id}`")))?.find(id)?;
        match &goal.state.charter.parent {
            Some(parent) => {
                Err(Error::input(format!("goal {id} is a part of goal {parent}")).hint("name that one"))
            }
            None => Ok(goal),
        }
    };
    ids.iter().map(find).collect::<Result<_>>().map_err(|error| error.within("--after"))
}

/// Names a worktree, which is made when work starts.
pub(crate) fn move_to_worktree(setup: &mut Setup, home: &Home) -> Result<()> {
    let origin = Origin { root: setup.root.clone(), dir: setup.dir.clone() };
    let project = origin.root.file_name().unwrap_or_default().to_string_lossy();
    let worktrees = home.folder(ddc_process::WORKTREES)?.canonicalize().context("cannot find ddc's home")?;
    setup.root = worktrees.join(format!("{project:.40}-{:012x}", fastrand::u64(..1 << 48)));
    setup.dir = setup.root.iter().chain(origin.dir.iter().skip(origin.root.iter().count())).collect();
    setup.origin = Some(origin);
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TimeCap(Duration);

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
