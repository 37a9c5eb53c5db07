//! Resolving the names in flags and settings to models that can be asked.

use std::collections::BTreeMap;

use ddc_config::price::Prices;
use ddc_config::{RuntimeCatalog, RuntimeDefinition, RuntimeKind, Settings};
use ddc_core::model::{Effort, ModelRef};
use ddc_core::team::RoleBinding;
use ddc_core::{Error, Result};

use crate::catalog::spec::CliSpec;
use crate::catalog::{self, BUILT_IN};
use crate::factory;
use crate::model::Model;

/// The built-in runtimes, and those that the settings define.
pub struct Registry {
    definitions: BTreeMap<String, RuntimeDefinition>,
    prices: Prices,
}

/// What is known about a model whether or not its runtime is installed.
struct Profile<'a> {
    definition: &'a RuntimeDefinition,
    kind: RuntimeKind,
    built_in: Option<&'static CliSpec>,
    binding: RoleBinding,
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
            if let Some(key) = definition.inapplicable_key(kind) {
                return Err(Error::input(format!(
                    "`runtimes.{name}.{key}` does not apply to a {kind} runtime"
                ))
                .hint("remove it, or change the runtime's `kind`"));
            }
        }
        Ok(Self { definitions, prices: settings.prices.clone() })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.definitions.keys().map(String::as_str)
    }

    pub fn knows(&self, runtime: &str) -> bool {
        self.definitions.contains_key(self.real_name(runtime))
    }

    /// An alias stands for a built-in runtime, unless the settings give that name to another.
    fn real_name<'a>(&self, name: &'a str) -> &'a str {
        catalog::cli_named(name).filter(|_| !self.definitions.contains_key(name)).map_or(name, |cli| cli.name)
    }

    /// The built-in agent CLIs that are on this machine. Kiro's terms may forbid a harness, so it is used only if named.
    pub fn installed(&self) -> Vec<ModelRef> {
        let names = BUILT_IN
            .iter()
            .filter(|cli| cli.kind != RuntimeKind::Kiro)
            .map(|built_in| ModelRef { runtime: built_in.name.to_owned(), model: None });
        names
            .filter(|name| {
                self.model(name, None)
                    .is_ok_and(|model| model.runtime.accepts(model.name.model.as_deref()).is_ok())
            })
            .collect()
    }

    /// The command that installs a built-in CLI, if that CLI is not on the PATH.
    pub fn missing(&self, runtime: &str) -> Option<&'static str> {
        let Profile { definition, built_in, .. } = self.profile(&runtime.parse().ok()?, None).ok()?;
        let is_absent =
            |cli: &&CliSpec| factory::environment(definition, None, "").find_program(cli.program).is_none();
        built_in.filter(|_| definition.program.is_none()).filter(is_absent).map(|cli| cli.install)
    }

    /// The built-in runtime whose vendor makes this model.
    pub fn runtime_for(model: &str) -> Option<&'static str> {
        let family = catalog::family_of(model)?.name;
        BUILT_IN
            .iter()
            .find(|built_in| built_in.family.is_some_and(|own| own.name == family))
            .map(|built_in| built_in.name)
    }

    pub fn model(&self, name: &ModelRef, effort: Option<Effort>) -> Result<Model> {
        let Profile { definition, kind, built_in, binding } = self.profile(name, effort)?;
        if binding.effort != effort {
            let limit = binding
                .effort
                .map_or("no effort setting".into(), |effort| format!("at most the effort {effort}"));
            tracing::debug!("the effort for {name} is changed, because its runtime takes {limit}");
        }
        let runtime = factory::runtime(definition, kind, built_in, &binding)?;
        Ok(Model {
            prices: self.prices.clone(),
            name: binding.name(),
            family: binding.family,
            effort: binding.effort,
            runtime,
        })
    }

    /// Joins a runtime and a model that were set apart from each other, and refuses a plain mismatch.
    pub fn pair(&self, runtime: &str, model: Option<&str>) -> Result<ModelRef> {
        let name: ModelRef = runtime.parse()?;
        let Some(model) = model else { return Ok(name) };
        let is_refused = |family| catalog::cli_named(&name.runtime).is_some_and(|cli| !cli.serves(family));
        match Self::runtime_for(model) {
            Some(own) if catalog::family_of(model).is_some_and(is_refused) => {
                Err(Error::input(format!("{} does not serve `{model}`", name.runtime))
                    .hint(format!("set the provider to `{own}`")))
            }
            _ => format!("{}:{model}", name.runtime).parse(),
        }
    }

    /// The worker that is named, or else the one in the settings, or else the first CLI that is installed.
    pub fn worker(&self, named: Option<&ModelRef>, settings: &Settings) -> Result<ModelRef> {
        let preferred = settings.model.preferred.as_deref();
        let provider = settings.runtime.provider.as_deref().or(preferred.and_then(Self::runtime_for));
        let usual =
            |runtime: &str| self.pair(runtime, preferred).map_err(|error| error.within("`model.preferred`"));
        match (named, provider) {
            // The preferred model applies only to the default runtime.
            (Some(name), Some(provider))
                if name.model.is_none() && provider.eq_ignore_ascii_case(&name.runtime) =>
            {
                usual(provider)
            }
            (Some(name), _) => Ok(name.clone()),
            (None, Some(provider)) => usual(provider),
            (None, None) => match self.installed().first() {
                Some(installed) => {
                    tracing::debug!(
                        "no worker is named, so it is {installed}, the first agent CLI that is installed"
                    );
                    usual(&installed.runtime)
                }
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

    /// The model's context window in tokens. For a CLI's model that is in no table, it is the largest that the CLI has.
    pub fn context_window(&self, name: &ModelRef) -> Option<u64> {
        let profile = self.profile(name, None).ok()?;
        let listed = profile.binding.model.and_then(|model| self.prices.context_window(&model));
        listed.or(profile.built_in.and_then(|cli| cli.largest_window))
    }

    fn profile(&self, name: &ModelRef, effort: Option<Effort>) -> Result<Profile<'_>> {
        let runtime = self.real_name(&name.runtime);
        let definition = self.definitions.get(runtime).ok_or_else(|| self.unknown(runtime))?;
        let kind = kind_of(runtime, definition)?;
        let built_in = BUILT_IN.iter().find(|built_in| built_in.kind == kind);
        let model = name.model.clone().or(definition.model.clone());
        let known_family =
            model.as_deref().and_then(catalog::family_of).or(built_in.and_then(|cli| cli.family));
        let family =
            definition.family.as_deref().or(known_family.map(|family| family.name)).unwrap_or(runtime);
        let highest_effort = match (built_in, kind) {
            (Some(built_in), _) => built_in.highest_effort,
            (None, RuntimeKind::Command) => Some(Effort::Max),
            (None, RuntimeKind::Acp) => None,
            (None, _) => Some(catalog::HIGHEST_API_EFFORT),
        };
        let effort = effort.min(highest_effort);
        let binding = RoleBinding {
            runtime: runtime.to_owned(),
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
            _ => ddc_text::suggestion(name, &Vec::from_iter(self.names())),
        };
        Error::input(format!("there is no runtime `{name}`"))
            .hint(format!("{hint}; another can be defined as [runtimes.{name}] in config.toml"))
    }
}

impl RuntimeCatalog for Registry {
    fn why_unusable(&self, runtime: &str) -> Option<String> {
        match self.profile(&ModelRef { runtime: runtime.to_owned(), model: None }, None) {
            Ok(profile) if profile.kind == RuntimeKind::Command && profile.definition.team != Some(true) => {
                Some(format!("if it can call `ddc-team handoff`, set team = true under [runtimes.{runtime}]"))
            }
            Ok(profile) if profile.built_in.is_some_and(|cli| cli.print_mode.is_some()) => Some(
                "in print mode it cannot hand off; if it speaks ACP, define it with kind = \"acp\"".into(),
            ),
            Ok(_) => None,
            Err(error) => Some(error.to_string()),
        }
    }

    fn runtime_for_model(&self, model: &str) -> Option<String> {
        Self::runtime_for(model).map(str::to_owned)
    }

    fn own_model(&self, runtime: &str) -> Option<String> {
        self.definitions.get(runtime)?.model.clone()
    }

    /// A CLI serves its vendor's models, unless its definition says that it has been pointed at another family's.
    fn bind(&self, name: &ModelRef, effort: Option<Effort>) -> Option<RoleBinding> {
        let profile = self.profile(name, effort).ok()?;
        let is_served = match (profile.built_in, &profile.binding.model) {
            (Some(cli), Some(model)) if profile.definition.family.is_none() => {
                cli.serves_other_families
                    || catalog::family_of(model).is_some_and(|family| cli.serves(family))
            }
            (_, model) => {
                model.is_some() || !matches!(profile.kind, RuntimeKind::OpenaiCompat | RuntimeKind::Opencode)
            }
        };
        is_served.then_some(profile.binding)
    }
}

fn kind_of(name: &str, definition: &RuntimeDefinition) -> Result<RuntimeKind> {
    definition.kind.ok_or_else(|| {
        Error::input(format!("`runtimes.{name}` has no `kind`"))
            .hint(r#"add kind = "command", "acp" or "openai_compat"; only the built-in CLIs need none"#)
    })
}
