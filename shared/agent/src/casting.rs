//! Which model the settings give to each role.

use ddc_config::Settings;
use ddc_core::model::ModelRef;
use ddc_core::{Error, Result};

use crate::Registry;
use crate::catalog::{self, BuiltIn};

impl Registry {
    /// Joins a runtime and a model that were set apart from each other, and refuses a plain mismatch.
    pub fn pair(&self, runtime: &str, model: Option<&str>) -> Result<ModelRef> {
        let name: ModelRef = runtime.parse()?;
        let Some(model) = model else { return Ok(name) };
        let is_refused = |family| BuiltIn::named(&name.runtime).is_some_and(|cli| !cli.serves(family));
        match Self::runtime_for(model) {
            Some(own) if catalog::family_of(model).is_some_and(is_refused) => {
                Err(Error::input(format!("{} does not serve `{model}`", name.runtime))
                    .hint(format!("set the provider to `{own}`")))
            }
            _ => format!("{}:{model}", name.runtime).parse(),
        }
    }

    /// The named worker, else the settings', else an installed CLI.
    pub fn worker(&self, named: Option<&ModelRef>, settings: &Settings) -> Result<ModelRef> {
        let preferred = settings.model.preferred.as_deref();
        let provider = settings.runtime.provider.as_deref().or(preferred.and_then(Self::runtime_for));
        let usual =
            |runtime: &str| self.pair(runtime, preferred).map_err(|error| error.within("`model.preferred`"));
        match (named, provider) {
            // The preferred model goes with the usual runtime, and with no other.
            (Some(name), Some(provider))
                if name.model.is_none() && provider.eq_ignore_ascii_case(&name.runtime) =>
            {
                usual(provider)
            }
            (Some(name), _) => Ok(name.clone()),
            (None, Some(provider)) => usual(provider),
            (None, None) => match self.installed().first() {
                Some(installed) => usual(&installed.runtime),
                None => Err(Error::input(
                    "no model is named, and no agent CLI, such as claude or codex, is on the PATH",
                )
                .hint(
                    "install one, or define a runtime in config.toml and name it; `ddc-goal init` shows how",
                )),
            },
        }
    }

    /// The model for small jobs, which is the worker's unless the settings name one.
    pub fn utility(&self, settings: &Settings, worker: Result<ModelRef>) -> Result<ModelRef> {
        let runtime = match (&settings.runtime.utility_provider, &settings.runtime.utility_model) {
            (None, None) => return worker,
            (Some(provider), _) => provider.clone(),
            (None, Some(_)) => worker?.runtime,
        };
        self.pair(&runtime, settings.runtime.utility_model.as_deref())
            .map_err(|error| error.within("`runtime.utility_model`"))
    }

    /// The judge that the settings name, if they name one.
    pub fn judge(&self, settings: &Settings, worker: Result<ModelRef>) -> Result<Option<ModelRef>> {
        let runtime = match (&settings.dispatch.judge_provider, &settings.dispatch.judge_model) {
            (None, None) => return Ok(None),
            (Some(provider), _) => provider.clone(),
            (None, Some(_)) => self.utility(settings, worker)?.runtime,
        };
        self.pair(&runtime, settings.dispatch.judge_model.as_deref())
            .map(Some)
            .map_err(|error| error.within("`dispatch.judge_model`"))
    }
}
