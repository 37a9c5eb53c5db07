//! Who works on a goal, and who judges it.

use ddc_agent::{Model, Registry};
use ddc_core::goal::Setup;
use ddc_core::model::{Effort, JudgeChoice, ModelRef};
use ddc_core::settings::Settings;
use ddc_core::{Error, Result};
use ddc_judge::Arbiter;

pub struct Crew {
    pub worker: Model,
    pub arbiter: Arbiter,
}

impl Crew {
    pub fn for_goal(settings: &Settings, setup: &Setup) -> Result<Self> {
        Self::choose(settings, setup.worker.as_ref(), setup.effort, setup.judge.as_ref())
    }

    /// For a goal that will run later. It may name no worker yet, but what it does name must exist.
    pub fn validate(settings: &Settings, setup: &Setup) -> Result<()> {
        let registry = Registry::new(&settings.runtimes)?;
        if setup.worker.is_some() || settings.runtime.provider.is_some() {
            return Self::for_goal(settings, setup).map(drop);
        }
        match &setup.judge {
            Some(choice @ JudgeChoice::Model(name)) => {
                Arbiter::choose(Some(choice), &settings.dispatch, name, None, &registry).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// What is not named comes from the settings, and failing that from what is installed.
    pub fn choose(
        settings: &Settings,
        worker: Option<&ModelRef>,
        effort: Option<Effort>,
        judge: Option<&JudgeChoice>,
    ) -> Result<Self> {
        let registry = Registry::new(&settings.runtimes)?;
        let (name, effort) = (worker_name(worker, settings, &registry)?, effort.or(settings.model.effort));
        let worker = registry.model(&name, effort).map_err(cannot_start)?;
        Ok(Self {
            arbiter: Arbiter::choose(judge, &settings.dispatch, &worker.name, effort, &registry)?,
            worker,
        })
    }

    /// Finds out that both can start, before either is paid. Returns the lines that introduce them.
    pub async fn probe(&self) -> Result<Vec<String>> {
        let is_one_model = self.arbiter.model().is_some_and(|judge| judge.name == self.worker.name);
        let judge =
            async { if is_one_model { Ok("the same model".to_owned()) } else { self.arbiter.probe().await } };
        let (worker, judge) = tokio::join!(self.worker.probe(), judge);
        let mut lines = vec![
            format!("Worker: {} ({})", self.worker.name, worker.map_err(cannot_start)?),
            format!("Judge: {} ({})", self.arbiter, judge?),
        ];
        if self.shares_family() {
            lines.push(
                "The judge is of the worker's own family and may share its blind spots. \
                 Choose another with --judge or `ddc-goal init`."
                    .to_owned(),
            );
        }
        Ok(lines)
    }

    pub fn shares_family(&self) -> bool {
        self.arbiter.model().is_some_and(|judge| judge.family == self.worker.family)
    }
}

fn cannot_start(error: Error) -> Error {
    error.within("the worker cannot start")
}

fn worker_name(named: Option<&ModelRef>, settings: &Settings, registry: &Registry) -> Result<ModelRef> {
    let preferred = settings.model.preferred.as_deref();
    let provider =
        settings.runtime.provider.as_deref().or(preferred.and_then(|model| Registry::runtime_for(model)));
    let usual =
        |runtime: &str| registry.pair(runtime, preferred).map_err(|error| error.within("`model.preferred`"));
    match (named, provider) {
        // The preferred model goes with the usual runtime, and with no other.
        (Some(name), Some(provider)) if name.model.is_none() && provider.eq_ignore_ascii_case(&name.runtime) => usual(provider),
        (Some(name), _) => Ok(name.clone()),
        (None, Some(provider)) => usual(provider),
        (None, None) => match registry.installed().first() {
            Some(installed) => usual(&installed.runtime),
            None => Err(Error::input("there is no worker: neither claude nor codex is on the PATH")
                .hint("install one, or define a runtime in config.toml and name it with --worker; `ddc-goal init` shows how")),
        },
    }
}
