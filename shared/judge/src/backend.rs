//! Who has the last word on work that the mechanical stages let through.

use std::fmt;

use ddc_agent::{Model, Registry};
use ddc_config::{JudgeMode, Settings};
use ddc_core::model::{Effort, JudgeChoice, ModelRef};
use ddc_core::{Error, Result};
use ddc_event::{Event, Recorder, RoutedSlot, RoutingReason};

use crate::external::External;

pub enum JudgeBackend {
    Checks,
    Panel(Bench),
    /// The bench, if the settings name one, stands in when the program fails.
    External(External, Option<Bench>),
}

pub struct Bench {
    pub(crate) model: Model,
    /// Only a judge that the settings chose has one. A judge named by a flag is that judge or none.
    pub(crate) fallback: Option<Model>,
    is_routed: bool,
}

impl JudgeBackend {
    /// The flag's choice, else the settings', else the utility model, which by default is the worker's.
    /// Code goes to no vendor that nobody chose.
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
        let routed = || -> Result<Option<Bench>> {
            let Some(name) = registry.judge(settings, worker.clone())? else { return Ok(None) };
            let fallback = utility
                .as_ref()
                .ok()
                .filter(|utility| **utility != name)
                .and_then(|utility| model(utility).ok());
            Ok(Some(Bench { model: model(&name)?, fallback, is_routed: true }))
        };
        let alone = |name: &ModelRef| Ok(Bench { model: model(name)?, fallback: None, is_routed: false });
        let is_external = named
            .map_or(dispatch.judge == JudgeMode::External && !External::is_our_caller(), |it| {
                *it == JudgeChoice::External
            });
        match named {
            Some(JudgeChoice::Checks) => Ok(Self::Checks),
            Some(JudgeChoice::Model(name)) => alone(name).map(Self::Panel),
            _ if is_external => {
                let stand_in = routed()?.map(|bench| Bench { fallback: None, ..bench });
                Ok(Self::External(External::new(dispatch).map_err(cannot_start)?, stand_in))
            }
            _ => routed()?.map_or_else(|| alone(&utility.clone()?), Ok).map(Self::Panel),
        }
    }

    /// Where nobody is working, the model that would.
    pub fn usual_worker(settings: &Settings) -> Result<ModelRef> {
        Registry::new(settings)?.worker(None, settings)
    }

    pub async fn probe(&self) -> Result<String> {
        match self {
            Self::Checks => Ok("no model is called".to_owned()),
            Self::Panel(bench) => bench.model.probe().await.map_err(cannot_start),
            Self::External(external, _) => Ok(format!("runs {}", external.program.display())),
        }
    }

    pub fn model(&self) -> Option<&Model> {
        if let Self::Panel(bench) = self { Some(&bench.model) } else { None }
    }

    /// Every model that may be called.
    pub fn models(&self) -> impl Iterator<Item = &Model> {
        self.bench().into_iter().flat_map(|bench| [&bench.model].into_iter().chain(&bench.fallback))
    }

    /// Puts on record how the judge stands to the worker.
    pub fn report_routing(&self, worker: &Model, observer: &dyn Recorder) {
        let Self::Panel(Bench { model: judge, is_routed, .. }) = self else { return };
        let (from, to) = (worker.name.clone(), judge.name.clone());
        if from != to {
            let reason = if *is_routed { RoutingReason::Settings } else { RoutingReason::Named };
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

    pub(crate) fn bench(&self) -> Option<&Bench> {
        match self {
            Self::Checks => None,
            Self::Panel(bench) => Some(bench),
            Self::External(_, bench) => bench.as_ref(),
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
            Self::Panel(bench) => bench.model.name.fmt(f),
            Self::External(..) => f.write_str("external"),
        }
    }
}
