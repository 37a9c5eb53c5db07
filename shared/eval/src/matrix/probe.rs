//! `--team-2x2`: whole rounds of the production team code, with a weak and a strong planner and executor.

use std::rc::Rc;

use ddc_agent::{Registry, ToolHost};
use ddc_config::{RoleDefaults, RoleSettings, Roles, TeamSettings};
use ddc_core::evidence::{Digest, ToolCall};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::{ModelRef, Role};
use ddc_core::team::{DegradeStep, GateMode, TeamProgress, VerifierVerdict};
use ddc_core::{Error, Result};
use ddc_team::{RoundHost, Team, TeamRound};
use ddc_template::prompt;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Contest, Entrant, Item, Marks};
use crate::case::Case;
use crate::lab::{Lab, Ticket};
use crate::purse::{Payer, Purse};
use crate::remote::Errand;
use crate::report::{Condition, Report};
use crate::run::{Kept, Outcome, Run};
use crate::subject::{Cast, Persona};
use crate::transcript::Listener;
use crate::{Options, cost_forecast};

pub struct Probe<'a> {
    cases: Vec<(&'a Case, Rc<Persona>)>,
    /// Planner and executor: weak-weak, weak-strong, strong-weak, strong-strong.
    arms: Vec<Arm>,
}

struct Arm {
    team: Team,
    payer: Payer,
}

struct Referee<'a> {
    listener: &'a Listener,
    persona: &'a Persona,
}

impl RoundHost for Referee<'_> {
    fn caller(&self) -> ddc_agent::Caller<'_> {
        ddc_agent::Caller::unlimited(self.listener)
    }

    fn tool_host(&self) -> &dyn ToolHost {
        self.persona
    }

    fn tool_calls(&self) -> Result<Vec<ToolCall>> {
        Ok(self.listener.0.borrow().tool_calls.clone())
    }

    fn is_stopping(&self) -> bool {
        false
    }
}

impl<'a> Probe<'a> {
    pub fn plan(cases: &'a [Case], options: &Options, cast: &mut Cast<'_>) -> Result<Self> {
        if let Some(case) = cases
            .iter()
            .find(|case| case.task.team_acceptance.as_ref().is_none_or(|criteria| criteria.trim().is_empty()))
        {
            return Err(Error::input(format!("{} has no `team_acceptance`", case.path.display()))
                .hint("under [case], say what the verifier is to accept"));
        }
        let (probe, settings) = (&options.probe, &cast.persona(&cases[0])?.settings);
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
                let agent = RoleDefaults { model: None, effort: None, advise: &|_, _| None };
                let hint = "the flags stand for that setting; the verifier must be of another family than both executors";
                let spec = team.resolve(&agent, &Registry::new(settings)?);
                let spec = spec.map_err(|refusal| Error::input(Error::from(refusal).message).hint(hint))?;
                let team = Team::assemble(&spec, settings)?;
                let members = Vec::from_iter(team.members().map(|(_, model)| model));
                for model in &members {
                    cast.subject(&cases[0], &model.name)?;
                    Purse::new(options.matrix.budget_usd).admit(model, &settings.prices)?;
                }
                arms.push(Arm { payer: Payer::of(&members, &settings.prices), team });
            }
        }
        Ok(Self {
            arms,
            cases: cases.iter().map(|case| Ok((case, cast.persona(case)?))).collect::<Result<_>>()?,
        })
    }

    pub fn forecast(&self, options: &Options) -> String {
        let each = self.cases.len() * options.repeats.get() as usize;
        let cost = cost_forecast(self.arms.iter().map(|arm| (&arm.payer, each)));
        let points = (140.0 / (self.cases.len() as f64).sqrt()).min(100.0);
        format!(
            "4 teams on {}: {} rounds, {cost}. A role's worth must be about {points:.0} points to show.",
            ddc_text::count(self.cases.len(), "case"),
            4 * each
        )
    }

    pub async fn run(self, lab: &Lab<'_>) -> Result<Report> {
        let (options, arms) = (lab.options, self.arms.len());
        let rounds = || {
            (0..self.cases.len() * arms).flat_map(|unit| {
                (0..options.repeats.get()).map(move |repeat| (unit / arms, unit % arms, repeat))
            })
        };
        lab.monitor.expect(rounds().count());
        let play = async |(case, arm, repeat): (usize, usize, u32)| {
            let ticket = Ticket {
                key: self.key(lab, case, arm, repeat),
                grading: None,
                role: "team",
                case_id: &self.cases[case].0.id,
                errand: Errand::Team { arm, repeat },
                payer: Some(&self.arms[arm].payer),
            };
            let run = lab.run(ticket, async |_| self.score(lab, case, arm).await).await?;
            Ok::<_, Error>((case, arm, run))
        };
        let mut runs = vec![vec![vec![]; arms]; self.cases.len()];
        let mut results = stream::iter(rounds()).map(play).buffer_unordered(options.jobs.get());
        while let Some((case, arm, run)) = results.try_next().await? {
            runs[case][arm].extend(run);
        }
        let rows =
            Vec::from_iter(runs.into_iter().map(|row| Vec::from_iter(row.into_iter().map(Marks::from))));
        let items = Vec::from_iter(self.cases.iter().map(|(case, _)| Item::from(*case)));
        let contest = |role: Role, conditioned_on, [weak, strong]: [usize; 2]| {
            let entrant = |arm: usize| {
                let spec = &self.arms[arm].team.spec;
                Entrant::from(&if role == Role::Planner { &spec.planner } else { &spec.executor }.name())
            };
            let mut contest = Contest {
                conditioned_on,
                ..Contest::new(
                    role,
                    vec![entrant(weak), entrant(strong)],
                    items.clone(),
                    options.analysis.mde,
                )
            };
            for row in &rows {
                let is_complete = row.iter().all(|marks| marks.score.is_some());
                for (entrant, arm) in [weak, strong].into_iter().enumerate() {
                    contest.push(
                        entrant,
                        Marks { score: row[arm].score.filter(|_| is_complete), ..row[arm].clone() },
                    );
                }
            }
            contest
        };
        let contests = [
            contest(Role::Planner, Some(Condition::StrongExecutor), [1, 3]),
            contest(Role::Executor, Some(Condition::StrongPlanner), [2, 3]),
        ];
        let names = Vec::from_iter(self.arms.iter().map(|arm| arm.payer.name.clone()));
        Ok(Report::of_probe(&contests, &rows, &names, options.analysis.mde).of_run(options))
    }

    fn key(&self, lab: &Lab<'_>, case: usize, arm: usize, repeat: u32) -> Digest {
        let (case, persona) = &self.cases[case];
        Digest::of(format!(
            "team {} {:?} {repeat}",
            case.digest,
            (
                lab.bench.fingerprint(case),
                &case.task.team_acceptance,
                &self.arms[arm].team.spec,
                &persona.soul,
                &persona.settings.runtimes
            )
        ))
    }

    pub async fn score(&self, lab: &Lab<'_>, case: usize, arm: usize) -> Kept {
        let (listener, mut run) = (Listener::default(), Run::default());
        match lab.patiently(async || self.play(lab, case, &self.arms[arm].team, &listener).await).await {
            Ok(verdict) => run.outcome = Outcome::of(verdict == VerifierVerdict::Pass),
            Err(failure) => run.error = Some(failure.to_string()),
        }
        run.charge(&listener);
        Kept { run, ..Kept::default() }
    }

    async fn play(
        &self,
        lab: &Lab<'_>,
        case: usize,
        team: &Team,
        listener: &Listener,
    ) -> Result<VerifierVerdict, Failure> {
        let ((case, persona), no_verdict) =
            (&self.cases[case], || Failure::new(FailureKind::Unreadable, "the round came to no verdict"));
        let (contract, station) = (case.contract()?, lab.bench.station(case)?);
        let (view, before) = station.view.as_ref().ok_or_else(no_verdict)?;
        listener.transcript(None);
        let mission = TeamRound {
            goal_id: &case.id,
            case_id: Some(&case.id),
            round: 1,
            team,
            situation: &prompt::render(
                include_str!("situation.jinja"),
                serde_json::json!({"goal": contract.goal, "criteria": contract.numbered_criteria()}),
            ),
            contract: &contract,
            settings: &persona.settings,
            soul: persona.soul.as_deref(),
            measures: Default::default(),
            view,
            dir: "".as_ref(),
            earlier: &[],
            before: *before,
            driver: &Referee { listener, persona },
        };
        // The verdict is the score, so a repair after it would be money for nothing.
        mission
            .play(TeamProgress { given_up: vec![DegradeStep::VerifierSecondPass], ..TeamProgress::default() })
            .await?;
        listener.0.borrow_mut().opinion.take().map(|opinion| opinion.verdict).ok_or_else(no_verdict)
    }
}
