//! From a name in a flag or a setting to a model that can be asked.

use std::collections::BTreeMap;
use std::path::Path;

use ddc_core::model::{Effort, ModelRef};
use ddc_core::price::Prices;
use ddc_core::settings::{RuntimeDefinition, RuntimeKind, Settings};
use ddc_core::team::Binding;
use ddc_core::{Error, Result, document};
use ddc_process::{Environment, Grounds, Sandbox};

use crate::catalog::{self, BUILT_IN, BuiltIn};
use crate::cli::Cli;
use crate::runtime::Runtime;
use crate::{Model, api, claude, codex, command};

/// The built-in runtimes, and those that the settings define.
pub struct Registry {
    pub(crate) definitions: BTreeMap<String, RuntimeDefinition>,
    pub(crate) prices: Prices,
}

/// What can be said of a model whether or not its runtime is installed.
pub(crate) struct Profile<'a> {
    pub definition: &'a RuntimeDefinition,
    pub kind: RuntimeKind,
    pub built_in: Option<&'static BuiltIn>,
    pub binding: Binding,
}

impl Registry {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut definitions: BTreeMap<_, _> = settings
            .runtimes
            .iter()
            .map(|(name, definition)| (name.to_lowercase(), definition.clone()))
            .collect();
        for built_in in BUILT_IN {
            definitions.entry(built_in.name.to_owned()).or_default().kind.get_or_insert(built_in.kind);
        }
        for (name, definition) in &definitions {
            let kind = kind_of(name, definition)?;
            if let Some(key) = definition.stray_key(kind) {
                return Err(Error::input(format!(
                    "`runtimes.{name}.{key}` does not apply to a {kind} runtime"
                ))
                .hint("remove it, or change the runtime's `kind`"));
            }
        }
        Ok(Self { definitions, prices: settings.prices.clone() })
    }

    /// Confinement for the children of a run in this workspace, unless it is turned off.
    pub async fn sandbox(
        settings: &Settings,
        root: &Path,
        home: &Path,
        config_file: &Path,
        is_off: bool,
    ) -> Result<Sandbox> {
        let most_hops = settings.dispatch_guard.max_hop_depth;
        if is_off {
            return Sandbox::off(root, home).within_hops(most_hops);
        }
        let environment = Environment::inherit(&[""; 0]);
        let logins = BUILT_IN.iter().filter_map(|cli| cli.login_file(&environment)).collect();
        Sandbox::prepare(Grounds { root, home, config_file, logins, settings: &settings.container })
            .await?
            .within_hops(most_hops)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.definitions.keys().map(String::as_str)
    }

    pub fn knows(&self, runtime: &str) -> bool {
        self.definitions.contains_key(runtime)
    }

    /// The built-in agent CLIs that are on this machine.
    pub fn installed(&self) -> Vec<ModelRef> {
        let names =
            BUILT_IN.iter().map(|built_in| ModelRef { runtime: built_in.name.to_owned(), model: None });
        names.filter(|name| self.model(name, None).is_ok()).collect()
    }

    /// The built-in runtime whose vendor makes this model.
    pub fn runtime_for(model: &str) -> Option<&'static str> {
        let family = catalog::family_of(model)?.name;
        BUILT_IN.iter().find(|built_in| built_in.family.name == family).map(|built_in| built_in.name)
    }

    /// Joins a runtime and a model that were set apart from each other, and refuses a plain mismatch.
    pub fn pair(&self, runtime: &str, model: Option<&str>) -> Result<ModelRef> {
        let name: ModelRef = runtime.parse()?;
        let Some(model) = model else { return Ok(name) };
        let is_built_in = BUILT_IN.iter().any(|built_in| built_in.name == name.runtime);
        match Self::runtime_for(model) {
            Some(own) if is_built_in && own != name.runtime => {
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
        (Some(name), Some(provider)) if name.model.is_none() && provider.eq_ignore_ascii_case(&name.runtime) => usual(provider),
        (Some(name), _) => Ok(name.clone()),
        (None, Some(provider)) => usual(provider),
        (None, None) => match self.installed().first() {
            Some(installed) => usual(&installed.runtime),
            None => Err(Error::input("no model is named, and neither claude nor codex is on the PATH")
                .hint("install one, or define a runtime in config.toml and name it; `ddc-goal init` shows how")),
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

    pub fn model(&self, name: &ModelRef, effort: Option<Effort>) -> Result<Model> {
        let Profile { definition, kind, built_in, binding } = self.profile(name, effort)?;
        let environment = environment(definition, built_in, &binding.family);
        let runtime: Box<dyn Runtime> = match built_in {
            Some(built_in) => {
                let cli = Cli::new(&name.runtime, built_in, definition, environment)?;
                if kind == RuntimeKind::Claude {
                    Box::new(claude::Claude(cli))
                } else {
                    Box::new(codex::Codex(cli))
                }
            }
            None if kind == RuntimeKind::Command => {
                Box::new(command::Command::new(&name.runtime, definition, environment)?)
            }
            None => Box::new(api::Api::new(&name.runtime, definition, environment)?),
        };
        Ok(Model {
            prices: self.prices.clone(),
            name: binding.name(),
            family: binding.family,
            effort: binding.effort,
            runtime,
        })
    }

    pub(crate) fn profile(&self, name: &ModelRef, effort: Option<Effort>) -> Result<Profile<'_>> {
        let definition = self.definitions.get(&name.runtime).ok_or_else(|| self.unknown(&name.runtime))?;
        let kind = kind_of(&name.runtime, definition)?;
        let built_in = BUILT_IN.iter().find(|built_in| built_in.kind == kind);
        let model = name.model.clone().or(definition.model.clone());
        let known_family = model.as_deref().and_then(catalog::family_of).or(built_in.map(|cli| &cli.family));
        let family =
            definition.family.as_deref().or(known_family.map(|family| family.name)).unwrap_or(&name.runtime);
        let highest_effort = match built_in {
            Some(built_in) => built_in.highest_effort,
            None if kind == RuntimeKind::Command => Effort::Max,
            None => catalog::HIGHEST_API_EFFORT,
        };
        let effort = effort.map(|effort| effort.min(highest_effort));
        let binding = Binding {
            runtime: name.runtime.clone(),
            model,
            effort,
            family: family.to_owned(),
            chosen_by: None,
        };
        Ok(Profile { definition, kind, built_in, binding })
    }

    fn unknown(&self, name: &str) -> Error {
        let hint = match Self::runtime_for(name) {
            Some(runtime) if !name.starts_with(runtime) || name.contains('-') => {
                format!("did you mean `{runtime}:{name}`?")
            }
            _ => document::suggestion(name, &Vec::from_iter(self.names())),
        };
        Error::input(format!("there is no runtime `{name}`"))
            .hint(format!("{hint}; another can be defined as [runtimes.{name}] in config.toml"))
    }
}

fn kind_of(name: &str, definition: &RuntimeDefinition) -> Result<RuntimeKind> {
    definition.kind.ok_or_else(|| {
        Error::input(format!("`runtimes.{name}` has no `kind`"))
            .hint(r#"add kind = "command" or kind = "openai_compat"; only claude and codex need none"#)
    })
}

/// A runtime gets its own vendor's secrets and no other's.
fn environment(definition: &RuntimeDefinition, built_in: Option<&BuiltIn>, family: &str) -> Environment {
    let vendor = built_in.map(|cli| &cli.family).or(catalog::family_named(family));
    let vendor = vendor.filter(|_| definition.kind != Some(RuntimeKind::OpenaiCompat));
    let mut kept: Vec<&str> = definition.pass_env.iter().map(String::as_str).collect();
    kept.extend(vendor.iter().flat_map(|family| family.secrets));
    let is_set = |name: &str| definition.env.contains_key(name) || std::env::var_os(name).is_some();
    kept.extend(
        built_in.iter().flat_map(|cli| cli.clouds).filter(|(switch, _)| is_set(switch)).map(|cloud| cloud.1),
    );

    let markers = BUILT_IN.iter().flat_map(|cli| cli.markers);
    let inherited =
        markers.fold(Environment::inherit(&kept), |environment, marker| environment.without(marker));
    definition.env.iter().fold(inherited, |environment, (name, value)| environment.with(name, value))
}
