//! Checking a goal's flags and file, and filling in the rest from the settings.

use std::path::Path;

use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::goal::{Goal, GoalPolicy, Limits, Setup};
use ddc_core::model::JudgeChoice;
use ddc_core::usage::Cap;
use ddc_core::{Error, Result};
use ddc_evidence::ProjectChecks;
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

impl GoalArgs {
    /// Creates no goal, so that bad input leaves no trace.
    pub async fn into_new_goal(self, home: &Home) -> Result<NewGoal> {
        let (contract, file) = self.read()?;
        let mut plan = self.clone().merge_with_settings(contract.clone(), file.clone(), home)?;
        if plan.setup.commit {
            ddc_workspace::Repository::at(plan.setup.target_root()).ensure_can_commit().await?;
        }
        let calls = CallCollector::default();
        let assignment = choose_agent(&plan, home, &calls).await?;
        if let Some(agent) = assignment.as_ref().and_then(|assignment| assignment.agent.clone()) {
            plan = Self { agent: Some(agent), ..self }.merge_with_settings(contract, file, home)?;
        }
        Ok(NewGoal { assignment, calls: calls.0.take(), ..plan })
    }

    /// Gives the contract, and the other keys of the goal's file.
    fn read(&self) -> Result<(Contract, Self)> {
        let (contract, file) = match &self.file {
            Some(path) => {
                let in_file = |error: Error| error.within(path.display());
                let mut file = crate::intake::goal_file::read(path)?;
                let goal = Contract { goal: file.goal.take().unwrap_or_default(), ..Contract::default() };
                (file.terms.bind(goal).map_err(in_file)?, file)
            }
            None => (
                crate::intake::inline_contract::parse(self.goal.as_deref().unwrap_or_default())?,
                Self::default(),
            ),
        };
        if self.file.is_none() && contract.outcome != OutcomeSpec::Text && self.terms.outcome.is_some() {
            return Err(Error::input("the outcome is given twice")
                .hint("keep either `outcome:` in the goal or --outcome"));
        }
        Ok((self.terms.bind(contract)?, file))
    }

    /// Flags add to a file's lists and replace its other values.
    fn merge_with_settings(self, contract: Contract, file: Self, home: &Home) -> Result<NewGoal> {
        let upstream = upstream(&[file.after, self.after].concat(), home)?;
        let project = ProjectPath::around(self.dir.or(file.dir).as_deref().unwrap_or(Path::new(".")))?;
        let ProjectPath { root, dir } = project.clone();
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
        let settings = home.settings(setup.agent.as_deref())?;
        let no_check = self.terms.no_check || file.terms.no_check;
        let terms = ContractArgs { no_check, judge: setup.judge.clone(), ..ContractArgs::default() };
        let contract = terms.add_project_checks(contract, ProjectChecks::read(&project)?, &settings)?;
        ContractArgs::require_checks(&contract, setup.judge == Some(JudgeChoice::Checks))?;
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
        NoticeChannel::all(&settings.notify)?;
        let policy = GoalPolicy {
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
        Ok(NewGoal { contract, setup, limits, policy, settings, team, assignment: None, calls: vec![] })
    }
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
