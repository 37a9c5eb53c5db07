//! `--team-2x2`: runs whole rounds of real teams, with a weak and a strong planner and executor.

use std::rc::Rc;

use ddc_agent::{Registry, ToolHost};
use ddc_config::{RoleDefaults, RoleSettings, Roles, TeamSettings};
use ddc_core::evidence::ToolCall;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::{ModelRef, Role};
use ddc_core::team::{DegradeStep, GateMode, TeamProgress, VerifierVerdict};
use ddc_core::{Error, Result};
use ddc_team::{RoundHost, Team, TeamRound};
use ddc_template::prompt;

use crate::budget::{RunPrice, cost_forecast, require_price};
use crate::cache::inputs::KeyInputs;
use crate::cache::key::CacheKey;
use crate::case::EvalCase;
use crate::context::RunContext;
use crate::models::{AgentProfile, ModelResolver};
use crate::options::Options;
use crate::remote::RunKind;
use crate::report;
use crate::report::codes::Condition;
use crate::report::fields::EvalReport;
use crate::run::{RunOutcome, RunResult, StoredRun};
use crate::runner::{EvalRunner, RunSpec};
use crate::scoreboard::{Candidate, CaseInfo, CaseRuns, Scoreboard};
use crate::transcript::RunRecorder;

// The positions of the arms that the two roles are compared in. The first arm has the weak model in both roles.
const WEAK_PLANNER: usize = 1;
const WEAK_EXECUTOR: usize = 2;
const BOTH_STRONG: usize = 3;

pub struct ProbePlan<'a> {
    cases: Vec<(&'a EvalCase, Rc<AgentProfile>)>,
    /// The four teams, by planner and executor: weak-weak, weak-strong, strong-weak and strong-strong.
    arms: Vec<ProbeArm>,
}

struct ProbeArm {
    team: Team,
    price: RunPrice,
}

/// Stands in for the goal that usually drives a team's round.
struct ProbeRoundHost<'a> {
    recorder: &'a RunRecorder,
    agent: &'a AgentProfile,
}

impl RoundHost for ProbeRoundHost<'_> {
    fn caller(&self) -> ddc_agent::Caller<'_> {
        ddc_agent::Caller::unlimited(self.recorder)
    }

    fn tool_host(&self) -> &dyn ToolHost {
        self.agent
    }

    fn tool_calls(&self) -> Result<Vec<ToolCall>> {
        Ok(self.recorder.0.borrow().tool_calls.clone())
    }

    fn is_stopping(&self) -> bool {
        false
    }
}

impl<'a> ProbePlan<'a> {
    pub fn new(cases: &'a [EvalCase], options: &Options, models: &mut ModelResolver<'_>) -> Result<Self> {
        if let Some(case) = cases
            .iter()
            .find(|case| case.spec.team_acceptance.as_ref().is_none_or(|criteria| criteria.trim().is_empty()))
        {
            return Err(Error::input(format!("{} has no `team_acceptance`", case.path.display()))
                .hint("under [case], say what the verifier is to accept"));
        }
        let (probe, settings) = (&options.probe, &models.agent(&cases[0])?.settings);
        if settings.container.sandbox_enabled {
            return Err(Error::input("no team forms under `container.sandbox_enabled`")
                .hint("use settings without it"));
        }
        let role = |name: &Option<ModelRef>| {
            name.as_ref().map(|name| RoleSettings::of(name, probe.team_effort)).unwrap_or_default()
        };
        let mut arms = Vec::new();
        for planner in [&probe.planner_weak, &probe.planner_strong] {
            for executor in [&probe.executor_weak, &probe.executor_strong] {
                let roles = Roles {
                    planner: role(planner),
                    executor: role(executor),
                    verifier: role(&probe.verifier_model),
                    ..Roles::default()
                };
                let team = TeamSettings {
                    executor_fanout: probe.team_fanout,
                    gate: GateMode::AlwaysTeam,
                    roles,
                    ..TeamSettings::default()
                };
                let defaults = RoleDefaults { model: None, effort: None, advise: &|_, _| None };
                let hint = "the flags stand for that setting; the verifier must be of another family than both executors";
                let spec = team.resolve(&defaults, &Registry::new(settings)?);
                let spec = spec.map_err(|refusal| Error::input(Error::from(refusal).message).hint(hint))?;
                let team = Team::assemble(&spec, settings)?;
                let members = Vec::from_iter(team.members().map(|(_, model)| model));
                for model in &members {
                    models.model(&cases[0], &model.name)?;
                    require_price(options.matrix.budget_usd, model, &settings.prices)?;
                }
                arms.push(ProbeArm { price: RunPrice::of(&members, &settings.prices), team });
            }
        }
        Ok(Self {
            arms,
            cases: cases.iter().map(|case| Ok((case, models.agent(case)?))).collect::<Result<_>>()?,
        })
    }

    pub fn forecast(&self, options: &Options) -> String {
        let rounds_per_arm = self.cases.len() * options.repeats.get() as usize;
        let cost = cost_forecast(self.arms.iter().map(|arm| (&arm.price, rounds_per_arm)));
        let points = (140.0 / (self.cases.len() as f64).sqrt()).min(100.0);
        format!(
            "4 teams on {}: {} rounds, {cost}. A role's worth must be about {points:.0} points to show.",
            ddc_text::count(self.cases.len(), "case"),
            4 * rounds_per_arm
        )
    }

    pub async fn run(self, runner: &EvalRunner<'_>) -> Result<EvalReport> {
        let RunContext { options, monitor, .. } = runner.context;
        let mut rounds = Vec::new();
        for case in 0..self.cases.len() {
            for arm in 0..self.arms.len() {
                rounds.extend((0..options.repeats.get()).map(|repeat| (case, arm, repeat)));
            }
        }
        monitor.expect(rounds.len());
        let jobs = rounds.iter().map(|&(case, arm, repeat)| self.run_round(runner, case, arm, repeat));
        let results = ddc_schedule::try_run_all(jobs, options.jobs).await?;

        let mut runs = vec![vec![vec![]; self.arms.len()]; self.cases.len()];
        for ((case, arm, _), run) in rounds.into_iter().zip(results) {
            runs[case][arm].extend(run);
        }
        let rows =
            Vec::from_iter(runs.into_iter().map(|row| Vec::from_iter(row.into_iter().map(CaseRuns::from))));
        let mde = options.analysis.mde;
        let scoreboards = [Role::Planner, Role::Executor].map(|role| self.scoreboard(role, &rows, mde));
        let names = Vec::from_iter(self.arms.iter().map(|arm| arm.price.name.clone()));
        Ok(report::matrix::of_probe(&scoreboards, &rows, &names, mde).with_options(options))
    }

    /// Compares a role's weak and strong model while the other role has its strong one.
    /// A case is scored only if all four arms have a score on it.
    fn scoreboard(&self, role: Role, rows: &[Vec<CaseRuns>], mde: f64) -> Scoreboard {
        let (arms, condition) = match role {
            Role::Planner => ([WEAK_PLANNER, BOTH_STRONG], Condition::StrongExecutor),
            _ => ([WEAK_EXECUTOR, BOTH_STRONG], Condition::StrongPlanner),
        };
        let candidates = arms.map(|arm| {
            let spec = &self.arms[arm].team.spec;
            Candidate::from(&if role == Role::Planner { &spec.planner } else { &spec.executor }.name())
        });
        let cases = self.cases.iter().map(|(case, _)| CaseInfo::from(*case)).collect();
        let mut scoreboard = Scoreboard::new(role, candidates.into(), cases, mde);
        scoreboard.conditioned_on = Some(condition);
        for row in rows {
            let is_complete = row.iter().all(|arm| arm.score.is_some());
            for (candidate, arm) in arms.into_iter().enumerate() {
                let score = row[arm].score.filter(|_| is_complete);
                scoreboard.push(candidate, CaseRuns { score, ..row[arm].clone() });
            }
        }
        scoreboard
    }

    async fn run_round(
        &self,
        runner: &EvalRunner<'_>,
        position: usize,
        arm: usize,
        repeat: u32,
    ) -> Result<Option<RunResult>> {
        let (case, agent) = &self.cases[position];
        let inputs = KeyInputs::Team {
            case,
            fixture: runner.context.folders.fixture_id(case),
            team: &self.arms[arm].team.spec,
            agent: agent.key_inputs(),
            repeat,
        };
        let spec = RunSpec {
            case_id: &case.id,
            kind: RunKind::Team { arm, repeat },
            key: CacheKey::of(&inputs),
            grading_key: None,
            price: Some(&self.arms[arm].price),
        };
        runner.run(spec, async |_| self.perform(runner.context, position, arm).await).await
    }

    /// Runs one arm's round of one case on this host. The verifier's verdict is the outcome.
    pub async fn perform(&self, context: &RunContext<'_>, position: usize, arm: usize) -> StoredRun {
        let (recorder, mut run) = (RunRecorder::default(), RunResult::default());
        let round = async || self.verdict_of_round(context, position, &self.arms[arm].team, &recorder).await;
        match context.retry_rate_limits(round).await {
            Ok(verdict) => run.outcome = RunOutcome::of(verdict == VerifierVerdict::Pass),
            Err(failure) => run.error = Some(failure.to_string()),
        }
        run.charge(&recorder);
        StoredRun { run, ..StoredRun::default() }
    }

    async fn verdict_of_round(
        &self,
        context: &RunContext<'_>,
        position: usize,
        team: &Team,
        recorder: &RunRecorder,
    ) -> Result<VerifierVerdict, Failure> {
        let (case, agent) = &self.cases[position];
        let no_verdict = || Failure::new(FailureKind::Unreadable, "the round came to no verdict");
        let (contract, folder) = (case.contract()?, context.folders.take(case)?);
        let (view, before) = folder.view.as_ref().ok_or_else(no_verdict)?;
        // The verifier must not see the tool calls of an attempt that a rate limit ended.
        recorder.take_transcript(None);
        let round = TeamRound {
            goal_id: &case.id,
            case_id: Some(&case.id),
            round: 1,
            team,
            situation: &prompt::render(
                include_str!("goal.jinja"),
                serde_json::json!({"goal": contract.goal, "criteria": contract.numbered_criteria()}),
            ),
            contract: &contract,
            settings: &agent.settings,
            soul: agent.soul.as_deref(),
            measures: Default::default(),
            view,
            dir: "".as_ref(),
            earlier: &[],
            before: *before,
            host: &ProbeRoundHost { recorder, agent },
        };
        // The first verdict is the score, so a repair after it would waste money.
        ddc_team::run_round(
            &round,
            TeamProgress { degrade_steps: vec![DegradeStep::VerifierSecondPass], ..TeamProgress::default() },
        )
        .await?;
        recorder.0.borrow_mut().opinion.take().map(|opinion| opinion.verdict).ok_or_else(no_verdict)
    }
}
