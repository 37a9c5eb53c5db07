//! Who works on a goal, and who judges it.

use ddc_agent::{Model, Registry};
use ddc_config::Settings;
use ddc_core::goal::Setup;
use ddc_core::model::{Effort, JudgeChoice, ModelRef};
use ddc_core::usage::Cap;
use ddc_core::{Error, Result};
use ddc_judge::JudgeBackend;
use ddc_team::Team;

pub struct GoalModels {
    pub worker: Model,
    /// Works in the worker's place when that fails.
    pub fallback: Option<Model>,
    /// Drafts plans and previews.
    pub utility: Model,
    pub judge: JudgeBackend,
    pub team: Option<Team>,
}

impl GoalModels {
    /// Refuses models that could not be held to the goal's cap or the settings' lists of tools.
    pub fn for_goal(settings: &Settings, setup: &Setup, cap: Cap) -> Result<Self> {
        // Where nobody chose a worker, the executor is the one, so that no code goes to a further vendor.
        let is_unchosen = settings.runtime.provider.is_none() && settings.model.preferred.is_none();
        let worker = setup.worker.clone().or(setup
            .team
            .as_ref()
            .filter(|_| is_unchosen)
            .map(|team| team.executor.name()));
        let mut models = Self::choose(settings, worker.as_ref(), setup.effort, setup.judge.as_ref())?;
        models.team = setup.team.as_ref().map(|spec| Team::assemble(spec, settings)).transpose()?;
        if let Some(utility) = setup.team.as_ref().and_then(|team| team.utility.as_ref()) {
            models.utility = Registry::new(settings)?.model(&utility.name(), utility.effort)?;
        }
        models
            .workers()
            .chain(models.team.iter().flat_map(Team::members).map(|(_, model)| model))
            .chain([&models.utility])
            .chain(models.judge.models())
            .try_for_each(|model| model.check_cap(cap))?;
        Ok(models)
    }

    /// Checks a goal that will run later. It may name no worker yet, but what it does name must exist.
    pub fn validate(settings: &Settings, setup: &Setup, cap: Cap) -> Result<()> {
        let worker = Registry::new(settings)?.worker(setup.worker.as_ref(), settings);
        if setup.worker.is_some() || setup.team.is_some() || settings.runtime.provider.is_some() {
            Self::for_goal(settings, setup, cap).map(drop)
        } else {
            setup.judge.iter().try_for_each(|judge| {
                JudgeBackend::choose(Some(judge), settings, worker.clone(), None).map(drop)
            })
        }
    }

    /// What is not named comes from the settings, and failing that from what is installed.
    pub fn choose(
        settings: &Settings,
        worker: Option<&ModelRef>,
        effort: Option<Effort>,
        judge: Option<&JudgeChoice>,
    ) -> Result<Self> {
        let registry = Registry::new(settings)?;
        let (name, effort) = (registry.worker(worker, settings)?, effort.or(settings.model.effort));
        let worker = registry.model(&name, effort).map_err(cannot_start)?;
        let fallback = settings.runtime.fallback.iter().find(|fallback| **fallback != worker.name);
        let models = Self {
            fallback: fallback
                .map(|name| registry.model(name, effort).map_err(|error| error.within("`runtime.fallback`")))
                .transpose()?,
            utility: registry.model(&registry.utility(settings, Ok(worker.name.clone()))?, None)?,
            judge: JudgeBackend::choose(judge, settings, Ok(worker.name.clone()), effort)?,
            worker,
            team: None,
        };
        models.workers().try_for_each(|worker| worker.check_capabilities(&settings.capabilities))?;
        Ok(models)
    }

    fn workers(&self) -> impl Iterator<Item = &Model> {
        [&self.worker].into_iter().chain(&self.fallback)
    }

    /// Checks that every model can start, before any is paid.
    pub async fn probe(&self) -> Result<ModelSummary> {
        let is_one_model = self.judge.model().is_some_and(|judge| judge.name == self.worker.name);
        let judge =
            async { if is_one_model { Ok("the same model".to_owned()) } else { self.judge.probe().await } };
        let team = async { if let Some(team) = &self.team { team.probe().await } else { Ok(vec![]) } };
        let (worker, judge, team) = tokio::join!(self.worker.probe(), judge, team);
        Ok(ModelSummary {
            worker: format!("Worker: {} ({})", self.worker.name, worker.map_err(cannot_start)?),
            judge: format!("Judge: {} ({})", self.judge, judge?),
            team: team?,
            is_one_family: self.judge.model().is_some_and(|judge| judge.family == self.worker.family),
        })
    }
}

fn cannot_start(error: Error) -> Error {
    error.within("the worker cannot start")
}

/// What the operator is told of the models when work starts.
pub struct ModelSummary {
    worker: String,
    judge: String,
    team: Vec<String>,
    is_one_family: bool,
}

impl ModelSummary {
    pub fn lines(&self, will_judge: bool) -> Vec<String> {
        const ONE_FAMILY: &str = "The judge is of the worker's own family and may share its blind spots. Choose another with --judge or `ddc-goal init`.";
        let mut lines = vec![self.worker.clone()];
        lines.extend(will_judge.then(|| self.judge.clone()));
        lines.extend_from_slice(&self.team);
        lines.extend((will_judge && self.is_one_family).then(|| ONE_FAMILY.to_owned()));
        lines
    }
}
