//! Who takes a case: a model, with an agent's settings and instructions.

use std::collections::BTreeMap;
use std::rc::Rc;

use async_trait::async_trait;
use ddc_agent::{Model, Registry, ToolHost};
use ddc_config::{Capabilities, Settings};
use ddc_core::model::ModelRef;
use ddc_core::{Error, Result};
use ddc_store::Home;

use crate::Options;
use crate::case::Case;
use crate::purse::Payer;

/// An agent's settings, and the desk at which every request for a person is refused.
pub struct Persona {
    pub settings: Settings,
    pub soul: Option<String>,
    registry: Registry,
}

pub struct Subject {
    pub model: Model,
    pub payer: Payer,
    pub persona: Rc<Persona>,
}

/// Makes each persona and subject once, however many cases name it.
pub struct Cast<'a> {
    home: &'a Home,
    options: &'a Options,
    personas: BTreeMap<Option<String>, Rc<Persona>>,
    subjects: BTreeMap<(Option<String>, String), Rc<Subject>>,
}

impl<'a> Cast<'a> {
    pub fn new(home: &'a Home, options: &'a Options) -> Self {
        Self { home, options, personas: BTreeMap::new(), subjects: BTreeMap::new() }
    }

    pub fn persona(&mut self, case: &Case) -> Result<Rc<Persona>> {
        let agent = self.agent(case);
        if !self.personas.contains_key(&agent) {
            let mut settings =
                self.home.settings(agent.as_deref()).map_err(|error| error.within(case.path.display()))?;
            // The score is for the work, and not for what is said about it, or to whom.
            settings.dispatch.grounding_precheck_enabled = false;
            settings.capabilities.denied_tools.extend(["tasks_complete", "tasks_block"].map(str::to_owned));
            let soul = agent.as_deref().map(|agent| self.home.soul(agent)).transpose()?.flatten();
            self.personas.insert(
                agent.clone(),
                Rc::new(Persona { registry: Registry::new(&settings)?, settings, soul }),
            );
        }
        Ok(Rc::clone(&self.personas[&agent]))
    }

    /// The flags' model, else the case's, else the settings' worker. A model goes with its own runtime and no other.
    pub fn usual_model(&mut self, case: &Case) -> Result<ModelRef> {
        let (persona, options, task) = (self.persona(case)?, self.options, &case.task);
        if let Some(name) = options
            .model
            .as_ref()
            .filter(|_| options.runtime.is_none())
            .and_then(|model| model.parse::<ModelRef>().ok())
            && name.model.is_some()
            && persona.registry.names().any(|runtime| runtime == name.runtime)
        {
            return Ok(name);
        }
        let is_same_runtime =
            options.runtime.is_none() || task.runtime.is_none() || options.runtime == task.runtime;
        let own_model = task.model.as_ref().filter(|model| {
            is_same_runtime
                && options.runtime.iter().all(|runtime| persona.registry.pair(runtime, Some(model)).is_ok())
        });
        let model = options.model.as_ref().or(own_model).map(String::as_str);
        let usual = persona
            .settings
            .runtime
            .provider
            .as_deref()
            .filter(|usual| persona.registry.pair(usual, model).is_ok());
        let runtime = options
            .runtime
            .as_deref()
            .or(task.runtime.as_deref())
            .or(usual)
            .or(model.and_then(Registry::runtime_for));
        let name = match (runtime, model) {
            (Some(runtime), None) => persona.registry.worker(Some(&runtime.parse()?), &persona.settings),
            (Some(runtime), model) => persona.registry.pair(runtime, model),
            (None, None) => persona.registry.worker(None, &persona.settings),
            (None, Some(model)) => Err(Error::input(format!("no runtime is known to serve `{model}`"))
                .hint("name one with --runtime")),
        };
        name.map_err(|error| if options.model.is_some() { error } else { error.within(case.path.display()) })
    }

    pub fn subject(&mut self, case: &Case, name: &ModelRef) -> Result<Rc<Subject>> {
        let key = (self.agent(case), name.to_string());
        if !self.subjects.contains_key(&key) {
            let persona = self.persona(case)?;
            let model = persona.registry.model(name, persona.settings.model.effort)?;
            let payer = Payer::of(&[&model], &persona.settings.prices);
            self.subjects.insert(key.clone(), Rc::new(Subject { model, payer, persona }));
        }
        Ok(Rc::clone(&self.subjects[&key]))
    }

    /// A subject that will be given tools.
    pub fn worker(&mut self, case: &Case, name: &ModelRef) -> Result<Rc<Subject>> {
        let subject = self.subject(case, name)?;
        subject.model.can_enforce(&subject.persona.settings.capabilities).map(|()| subject)
    }

    /// The flag's judge, else the settings', else the model that takes the case.
    pub fn judge(&mut self, case: &Case) -> Result<Rc<Subject>> {
        let (persona, usual) = (self.persona(case)?, self.usual_model(case));
        let name = match &self.options.judge {
            Some(named) => named.clone(),
            None => persona
                .registry
                .judge(&persona.settings, usual.clone())?
                .map_or_else(|| persona.registry.utility(&persona.settings, usual), Ok)?,
        };
        self.subject(case, &name).map_err(|error| error.within("the rubric's judge"))
    }

    /// Finds out that every model can start, before any is paid.
    pub async fn probe(&self) -> Result<()> {
        futures_util::future::try_join_all(self.subjects.values().map(|subject| subject.model.probe()))
            .await
            .map(drop)
    }

    fn agent(&self, case: &Case) -> Option<String> {
        self.options.agent.clone().or(case.task.agent.clone())
    }
}

#[async_trait(?Send)]
impl ToolHost for Persona {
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
