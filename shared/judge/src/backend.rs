//! Choosing who gives the final verdict on work that the mechanical stages let through.

use std::fmt;

use ddc_agent::{Model, Registry};
use ddc_config::{JudgeMode, Settings};
use ddc_core::model::{Effort, JudgeChoice, ModelRef};
use ddc_core::{Error, Result};
use ddc_event::{Event, Recorder, RoutedSlot, RoutingReason};

use crate::external::ExternalJudge;

pub enum JudgeBackend {
    Checks,
    Panel(PanelModels),
    /// If the settings also name a model, that model judges when the program fails.
    External(ExternalJudge, Option<PanelModels>),
}

/// The model that judges, and the model that replaces it if it is out of order.
pub struct PanelModels {
    pub(crate) model: Model,
    /// Only a judge that the settings chose has a fallback. A judge that a flag names is never replaced.
    pub(crate) fallback: Option<Model>,
    is_from_settings: bool,
}

impl JudgeBackend {
    /// Takes the flag's choice, or else the settings' choice, or else the utility model, which by default is the
    /// worker's. So code is never sent to a vendor that the user did not choose.
    pub fn choose(
        named: Option<&JudgeChoice>,
        settings: &Settings,
        worker: Result<ModelRef>,
        effort: Option<Effort>,
    ) -> Result<Self> {
        let (dispatch, registry) = (&settings.dispatch, Registry::new(settings)?);
        let model =
            |name: &ModelRef| registry.model(name, dispatch.judge_effort.or(effort)).map_err(cannot_start);
        let utility = registry.utility(settings, worker.clone());
        let from_settings = || -> Result<Option<PanelModels>> {
            let Some(name) = registry.judge(settings, worker.clone())? else { return Ok(None) };
            let fallback = utility
                .as_ref()
                .ok()
                .filter(|utility| **utility != name)
                .and_then(|utility| model(utility).ok());
            Ok(Some(PanelModels { model: model(&name)?, fallback, is_from_settings: true }))
        };
        let without_fallback = |name: &ModelRef| -> Result<PanelModels> {
            Ok(PanelModels { model: model(name)?, fallback: None, is_from_settings: false })
        };
        let is_external = named
            .map_or(dispatch.judge == JudgeMode::External && !ExternalJudge::is_our_caller(), |it| {
                *it == JudgeChoice::External
            });
        let backend = match named {
            Some(JudgeChoice::Checks) => Ok(Self::Checks),
            Some(JudgeChoice::Model(name)) => without_fallback(name).map(Self::Panel),
            _ if is_external => {
                let fallback = from_settings()?.map(|models| PanelModels { fallback: None, ..models });
                Ok(Self::External(ExternalJudge::new(dispatch).map_err(cannot_start)?, fallback))
            }
            _ => from_settings()?.map_or_else(|| without_fallback(&utility.clone()?), Ok).map(Self::Panel),
        }?;
        let source = if named.is_some() { "it was named" } else { "the settings and their defaults give it" };
        tracing::debug!("the judge is {backend}, because {source}");
        Ok(backend)
    }

    /// The model that the settings would give a worker. It serves as the default when work is judged outside a goal.
    pub fn usual_worker(settings: &Settings) -> Result<ModelRef> {
        Registry::new(settings)?.worker(None, settings)
    }

    pub async fn probe(&self) -> Result<String> {
        match self {
            Self::Checks => Ok("no model is called".to_owned()),
            Self::Panel(models) => models.model.probe().await.map_err(cannot_start),
            Self::External(external, _) => Ok(format!("runs {}", external.program.display())),
        }
    }

    pub fn model(&self) -> Option<&Model> {
        if let Self::Panel(models) = self { Some(&models.model) } else { None }
    }

    /// Every model that may be called.
    pub fn models(&self) -> impl Iterator<Item = &Model> {
        self.panel_models().into_iter().flat_map(|models| [&models.model].into_iter().chain(&models.fallback))
    }

    /// Records that the judge is another model than the worker, and whether it is of the same family.
    pub fn report_routing(&self, worker: &Model, observer: &dyn Recorder) {
        let Self::Panel(PanelModels { model: judge, is_from_settings, .. }) = self else { return };
        let (from, to) = (worker.name.clone(), judge.name.clone());
        if from != to {
            let reason = if *is_from_settings { RoutingReason::Settings } else { RoutingReason::Named };
            observer.record(Event::ModelRouted {
                slot: RoutedSlot::Judge,
                from: from.clone(),
                to: to.clone(),
                reason,
            });
        }
        if judge.family == worker.family {
            observer.record(Event::JudgeSameFamily { worker: from, judge: to, family: judge.family.clone() });
        }
    }

    pub(crate) fn panel_models(&self) -> Option<&PanelModels> {
        match self {
            Self::Checks => None,
            Self::Panel(models) => Some(models),
            Self::External(_, models) => models.as_ref(),
        }
    }
}

fn cannot_start(error: Error) -> Error {
    error.within("the judge cannot start")
}

impl fmt::Display for JudgeBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checks => f.write_str("checks"),
            Self::Panel(models) => models.model.name.fmt(f),
            Self::External(..) => f.write_str("external"),
        }
    }
}
