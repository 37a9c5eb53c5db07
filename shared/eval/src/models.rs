//! Finds the model that takes a case, and the settings and instructions of the agent that it runs as.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::rc::Rc;

use async_trait::async_trait;
use ddc_agent::{Model, Registry, ToolHost};
use ddc_config::{Capabilities, Settings};
use ddc_core::model::ModelRef;
use ddc_core::{Error, Result};
use ddc_store::Home;

use crate::budget::RunPrice;
use crate::cache::inputs::{AgentInputs, ModelInputs};
use crate::case::EvalCase;
use crate::options::Options;
use crate::transcript::RunRecorder;

/// An agent's settings and instructions. As a tool host it refuses every request for a person, since none is watching.
pub struct AgentProfile {
    pub settings: Settings,
    /// The text of the agent's `SOUL.md`.
    pub soul: Option<String>,
    registry: Registry,
}

/// A model that is ready to be called as one agent.
pub struct EvalModel {
    pub client: Model,
    pub price: RunPrice,
    pub agent: Rc<AgentProfile>,
}

impl AgentProfile {
    pub fn key_inputs(&self) -> AgentInputs<'_> {
        AgentInputs { settings: &self.settings, soul: self.soul.as_deref() }
    }
}

impl EvalModel {
    pub fn name(&self) -> &ModelRef {
        &self.client.name
    }

    pub fn key_inputs(&self) -> ModelInputs<'_> {
        ModelInputs { binding: self.client.binding(), agent: self.agent.key_inputs() }
    }

    /// Whether another model answered. Names match if one contains the other, as with an alias or a dated id.
    pub fn was_substituted(&self, recorder: &RunRecorder) -> bool {
        let asked = self.name().model.as_ref().map(|model| model.to_lowercase());
        let answered = recorder.0.borrow().answered_by.as_ref().map(|model| model.to_lowercase());
        asked.zip(answered).is_some_and(|(asked, answered)| {
            !answered.contains(asked.split('[').next().unwrap_or_default()) && !asked.contains(&answered)
        })
    }
}

/// Loads each agent and each model once, however many cases name it.
pub struct ModelResolver<'a> {
    home: &'a Home,
    options: &'a Options,
    agents: BTreeMap<Option<String>, Rc<AgentProfile>>,
    /// The key is the agent's name and the model's.
    models: BTreeMap<(Option<String>, String), Rc<EvalModel>>,
}

impl<'a> ModelResolver<'a> {
    pub fn new(home: &'a Home, options: &'a Options) -> Self {
        Self { home, options, agents: BTreeMap::new(), models: BTreeMap::new() }
    }

    pub fn agent(&mut self, case: &EvalCase) -> Result<Rc<AgentProfile>> {
        let name = self.agent_name(case);
        if !self.agents.contains_key(&name) {
            let mut settings =
                self.home.settings(name.as_deref()).map_err(|error| error.within(case.path.display()))?;
            // Only the work is scored, so the agent's claims are not checked, and it has no goal to report to.
            settings.dispatch.grounding_precheck_enabled = false;
            settings.capabilities.denied_tools.extend(["tasks_complete", "tasks_block"].map(str::to_owned));
            let soul = name.as_deref().map(|name| self.home.soul(name)).transpose()?.flatten();
            let agent = AgentProfile { registry: Registry::new(&settings)?, settings, soul };
            self.agents.insert(name.clone(), Rc::new(agent));
        }
        Ok(Rc::clone(&self.agents[&name]))
    }

    /// Names the model of the flags, else the case's, else the settings' worker.
    /// A case's model is dropped if `--runtime` names a runtime that does not serve it.
    pub fn model_name_for(&mut self, case: &EvalCase) -> Result<ModelRef> {
        let (agent, options, spec) = (self.agent(case)?, self.options, &case.spec);
        if let Some(name) = options
            .model
            .as_ref()
            .filter(|_| options.runtime.is_none())
            .and_then(|model| model.parse::<ModelRef>().ok())
            && name.model.is_some()
            && agent.registry.names().any(|runtime| runtime == name.runtime)
        {
            return Ok(name);
        }
        let is_same_runtime =
            options.runtime.is_none() || spec.runtime.is_none() || options.runtime == spec.runtime;
        let own_model = spec.model.as_ref().filter(|model| {
            is_same_runtime
                && options.runtime.iter().all(|runtime| agent.registry.pair(runtime, Some(model)).is_ok())
        });
        let model = options.model.as_ref().or(own_model).map(String::as_str);
        let provider = agent
            .settings
            .runtime
            .provider
            .as_deref()
            .filter(|provider| agent.registry.pair(provider, model).is_ok());
        let runtime = options
            .runtime
            .as_deref()
            .or(spec.runtime.as_deref())
            .or(provider)
            .or(model.and_then(Registry::runtime_for));
        let name = match (runtime, model) {
            (Some(runtime), None) => agent.registry.worker(Some(&runtime.parse()?), &agent.settings),
            (Some(runtime), model) => agent.registry.pair(runtime, model),
            (None, None) => agent.registry.worker(None, &agent.settings),
            (None, Some(model)) => Err(Error::input(format!("no runtime is known to serve `{model}`"))
                .hint("name one with --runtime")),
        };
        name.map_err(|error| if options.model.is_some() { error } else { error.within(case.path.display()) })
    }

    pub fn model(&mut self, case: &EvalCase, name: &ModelRef) -> Result<Rc<EvalModel>> {
        let key = (self.agent_name(case), name.to_string());
        if !self.models.contains_key(&key) {
            let agent = self.agent(case)?;
            let client = agent.registry.model(name, agent.settings.model.effort)?;
            let price = RunPrice::of(&[&client], &agent.settings.prices);
            self.models.insert(key.clone(), Rc::new(EvalModel { client, price, agent }));
        }
        Ok(Rc::clone(&self.models[&key]))
    }

    /// Returns a model that will be given tools, and so must be able to enforce the agent's limits on them.
    pub fn worker(&mut self, case: &EvalCase, name: &ModelRef) -> Result<Rc<EvalModel>> {
        let model = self.model(case, name)?;
        model.client.check_capabilities(&model.agent.settings.capabilities).map(|()| model)
    }

    /// Returns the model of `--judge`, else the settings' judge, else the model that takes the case.
    pub fn judge(&mut self, case: &EvalCase) -> Result<Rc<EvalModel>> {
        let (agent, worker) = (self.agent(case)?, self.model_name_for(case));
        let name = match &self.options.judge {
            Some(named) => named.clone(),
            None => agent
                .registry
                .judge(&agent.settings, worker.clone())?
                .map_or_else(|| agent.registry.utility(&agent.settings, worker), Ok)?,
        };
        self.model(case, &name).map_err(|error| error.within("the rubric's judge"))
    }

    /// Checks that every model can start, before any is paid.
    pub async fn probe(&self) -> Result<()> {
        let probes = self.models.values().map(|model| model.client.probe());
        ddc_schedule::try_run_all(probes, NonZeroUsize::MAX).await.map(drop)
    }

    fn agent_name(&self, case: &EvalCase) -> Option<String> {
        self.options.agent.clone().or(case.spec.agent.clone())
    }
}

#[async_trait(?Send)]
impl ToolHost for AgentProfile {
    fn capabilities(&self) -> &Capabilities {
        &self.settings.capabilities
    }

    fn holds_grant(&self, _tool: &str) -> bool {
        false
    }

    async fn ask_person(&self, _tool: &str, _detail: &str, _lasts: bool) -> bool {
        false
    }
}
