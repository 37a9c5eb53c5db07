//! Checking a goal's flags and file, and filling in the rest from the settings.

use std::path::Path;

use crate::intake::inline_contract;
use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::goal::TaskOfPlan;
use ddc_core::goal::{Goal, GoalPolicy, Limits, Setup};
use ddc_core::model::JudgeChoice;
use ddc_core::usage::Cap;
use ddc_core::{Error, Result};
use ddc_evidence::ProjectChecks;
use ddc_forge::{Forge, ForgeIssue};
use ddc_judge::ContractArgs;
use ddc_store::Home;
use ddc_workspace::ProjectPath;

use crate::calls::CallCollector;
use crate::delivery::worktrees::move_to_worktree;
use crate::intake::agent_choice::choose_agent;
use crate::intake::args::GoalArgs;
use crate::intake::new_goal::NewGoal;
use crate::intake::team_choice::freeze_team;
use crate::notices::channel::NoticeChannel;

/// A contract, with the flags and the file's keys that the rest of its goal is made from.
#[derive(Clone)]
pub struct GoalDraft {
    pub(crate) contract: Contract,
    pub(crate) flags: GoalArgs,
    pub(crate) file: GoalArgs,
    /// These do not keep ddc from looking for the project's tests.
    pub(crate) more_checks: Vec<String>,
    pub(crate) task: Option<TaskOfPlan>,
    pub(crate) issue: Option<String>,
}

impl GoalDraft {
    pub(crate) fn new(contract: Contract, flags: GoalArgs, file: GoalArgs) -> Result<Self> {
        let in_file =
            |error: Error| flags.file.iter().fold(error, |error, path| error.within(path.display()));
        let contract = flags.terms.bind(file.terms.bind(contract).map_err(in_file)?)?;
        Ok(Self { contract, flags, file, more_checks: vec![], task: None, issue: None })
    }

    /// Takes the goal's text from an issue, its file or its flags. Only the last can hold criteria and an outcome.
    pub async fn of_one_goal([flags, mut file]: [GoalArgs; 2]) -> Result<Self> {
        if let Some(reference) = flags.issue.as_ref().or(file.issue.as_ref()) {
            let project =
                ProjectPath::around(flags.dir.as_deref().or(file.dir.as_deref()).unwrap_or(Path::new(".")))?;
            let ForgeIssue { title, body, url } = Forge::at(&project.root).issue(reference).await?;
            let parts = [title, body].into_iter().chain(file.goal.take());
            let contract = Contract { goal: Vec::from_iter(parts).join("\n\n"), ..Contract::default() };
            return Ok(Self { issue: Some(url), ..Self::new(contract, flags, file)? });
        }
        let contract = match flags.file {
            Some(_) => Contract { goal: file.goal.take().unwrap_or_default(), ..Contract::default() },
            None => inline_contract::parse(flags.goal.as_deref().unwrap_or_default())?,
        };
        if contract.outcome != OutcomeSpec::Text && flags.terms.outcome.is_some() {
            return Err(Error::input("the outcome is given twice")
                .hint("keep either `outcome:` in the goal or --outcome"));
        }
        Self::new(contract, flags, file)
    }

    /// Creates no goal, so that bad input leaves no trace.
    pub async fn into_new_goal(self, home: &Home) -> Result<NewGoal> {
        ensure_deliverable(&self.with_settings(home)?.setup).await?;
        self.with_agent(home).await
    }

    /// Also chooses its agent, which may cost a model call.
    pub(crate) async fn with_agent(mut self, home: &Home) -> Result<NewGoal> {
        let (mut plan, calls) = (self.with_settings(home)?, CallCollector::default());
        let assignment = choose_agent(&plan, home, &calls).await?;
        if let Some(agent) = assignment.as_ref().and_then(|assignment| assignment.agent.clone()) {
            self.flags.agent = Some(agent);
            plan = self.with_settings(home)?;
        }
        Ok(NewGoal { assignment, calls: calls.0.take(), ..plan })
    }

    /// Flags add to a file's lists and replace its other values.
    pub fn with_settings(&self, home: &Home) -> Result<NewGoal> {
        let Self { contract, flags, file, more_checks, task, issue } = self.clone();
        let pull_request = flags.pr || file.pr;
        let upstream = upstream(&[file.after, flags.after].concat(), home)?;
        let project = ProjectPath::around(flags.dir.or(file.dir).as_deref().unwrap_or(Path::new(".")))?;
        let ProjectPath { root, dir } = project.clone();
        let mut setup = Setup {
            team: None,
            root,
            dir,
            origin: None,
            commit: flags.commit || file.commit || pull_request,
            after: upstream.iter().map(|goal| goal.id.clone()).collect(),
            agent: flags.agent.or(file.agent),
            worker: flags.worker.or(file.worker),
            effort: flags.effort.or(file.effort),
            judge: flags.terms.judge.or(file.terms.judge),
            tags: [file.tag, flags.tag].concat(),
            no_sandbox: flags.terms.no_sandbox || file.terms.no_sandbox,
            unmasked_contract: None,
            branch: None,
            pull_request,
            issue,
            task,
            replaces: None,
        };
        // The operator's own tree would lack the result that the goal is to start from.
        if flags.worktree
            || file.worktree
            || pull_request
            || upstream.iter().any(|goal| goal.is_unapplied_in(&setup.root))
        {
            move_to_worktree(&mut setup, home)?;
        }
        let settings = home.settings(setup.agent.as_deref())?;
        let no_check = flags.terms.no_check || file.terms.no_check;
        let terms = ContractArgs { no_check, judge: setup.judge.clone(), ..ContractArgs::default() };
        let mut contract = terms.add_project_checks(contract, ProjectChecks::read(&project)?, &settings)?;
        contract.add_checks(more_checks, vec![]);
        ContractArgs::require_checks(&contract, setup.judge == Some(JudgeChoice::Checks))?;
        let team =
            freeze_team(home, &settings, setup.worker.as_ref(), setup.effort, flags.team || file.team)?;
        setup.team = team.as_ref().and_then(|resolution| resolution.team.clone().ok());
        let limits = Limits {
            rounds: flags
                .max_rounds
                .or(file.max_rounds)
                .unwrap_or(settings.goal_loop.round_cap(contract.difficulty())),
            time: flags.timeout.or(file.timeout).map_or(settings.goal_loop.wall_clock_hours.0, |cap| cap.0),
            cap: Cap::from(flags.cap).or(file.cap.into()),
        };
        if let Some(flag) = limits.cap.spent_flag() {
            return Err(Error::input(format!("{flag} is zero, so no call could be made"))
                .hint("give an amount above zero"));
        }
        NoticeChannel::all(&settings.notify)?;
        let policy = GoalPolicy {
            autonomy: settings.capabilities.autonomy_level,
            parent: None,
            plan_first: flags.plan_first || file.plan_first,
            grants: setup
                .tags
                .iter()
                .filter_map(|tag| tag.strip_prefix("grant:"))
                .map(str::to_owned)
                .collect(),
            approval_ttl: settings.capabilities.approval_ttl_secs.0,
            grant_ttl: settings.capabilities.grant_ttl_secs.0,
        };
        Ok(NewGoal {
            contract,
            setup,
            limits,
            policy,
            settings,
            team,
            assignment: None,
            calls: vec![],
            tells_of_checks: true,
        })
    }
}

/// Refuses a goal whose commit or pull request could never be made, before any model is paid.
pub(crate) async fn ensure_deliverable(setup: &Setup) -> Result<()> {
    if setup.commit {
        ddc_workspace::Repository::at(setup.target_root()).ensure_can_commit().await?;
    }
    if setup.pull_request { Forge::at(setup.target_root()).ensure_ready().await } else { Ok(()) }
}

/// Only goals that exist can be named, so no cycle can form.
fn upstream(ids: &[String], home: &Home) -> Result<Vec<Goal>> {
    let store = if ids.is_empty() { None } else { home.existing_store()? };
    let find = |id: &String| {
        let goal =
            store.as_ref().ok_or_else(|| Error::input(format!("no goal has the id `{id}`")))?.find(id)?;
        match &goal.state.policy.parent {
            Some(parent) => {
                Err(Error::input(format!("goal {id} is a part of goal {parent}")).hint("name that one"))
            }
            None => Ok(goal),
        }
    };
    ids.iter().map(find).collect::<Result<_>>().map_err(|error| error.within("--after"))
}
