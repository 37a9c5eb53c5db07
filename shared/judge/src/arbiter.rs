//! Who has the last word on work that the mechanical stages let through.

use std::fmt;

use ddc_agent::{Model, Registry};
use ddc_core::model::{Effort, JudgeChoice, ModelRef};
use ddc_core::settings::Dispatch;
use ddc_core::{Error, Result};

pub enum Arbiter {
    Checks,
    Panel(Model),
}

impl Arbiter {
    /// The flag's choice, else the settings', else `usual`. Code goes to no vendor that nobody chose.
    pub fn choose(
        named: Option<&JudgeChoice>,
        settings: &Dispatch,
        usual: &ModelRef,
        usual_effort: Option<Effort>,
        registry: &Registry,
    ) -> Result<Self> {
        let name = match (named, &settings.judge_provider, &settings.judge_model) {
            (Some(JudgeChoice::Checks), ..) => return Ok(Self::Checks),
            (Some(JudgeChoice::Model(name)), ..) => name.clone(),
            (None, None, None) => usual.clone(),
            (None, provider, model) => {
                let runtime = provider.as_deref().unwrap_or(&usual.runtime);
                registry
                    .pair(runtime, model.as_deref())
                    .map_err(|error| error.within("`dispatch.judge_model`"))?
            }
        };
        let model = registry.model(&name, settings.judge_effort.or(usual_effort));
        model.map(Self::Panel).map_err(cannot_start)
    }

    pub async fn probe(&self) -> Result<String> {
        match self {
            Self::Checks => Ok("no model is called".to_owned()),
            Self::Panel(model) => model.probe().await.map_err(cannot_start),
        }
    }

    pub fn model(&self) -> Option<&Model> {
        if let Self::Panel(model) = self { Some(model) } else { None }
    }
}

fn cannot_start(error: Error) -> Error {
    error.within("the judge cannot start")
}

impl fmt::Display for Arbiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checks => f.write_str("checks"),
            Self::Panel(model) => model.name.fmt(f),
        }
    }
}
