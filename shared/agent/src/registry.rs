//! From a name in a flag or a setting to a model that can be asked.

use std::collections::BTreeMap;

use ddc_config::price::Prices;
use ddc_config::{RuntimeDefinition, RuntimeKind, Settings};
use ddc_core::model::{Effort, ModelRef};
use ddc_core::team::RoleBinding;
use ddc_core::{Error, Result};
use ddc_process::Environment;

use crate::catalog::{self, BUILT_IN, BuiltIn};
use crate::cli::Cli;
use crate::runtime::Runtime;
use crate::{Model, acp, api, claude, codex, command, gemini, grok, opencode, print_mode, qwen};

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
    pub binding: RoleBinding,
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

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.definitions.keys().map(String::as_str)
    }

    pub fn knows(&self, runtime: &str) -> bool {
        self.definitions.contains_key(self.real_name(runtime))
    }

    /// An alias stands for a built-in runtime, unless the settings give that name to another.
    fn real_name<'a>(&self, name: &'a str) -> &'a str {
        BuiltIn::named(name).filter(|_| !self.definitions.contains_key(name)).map_or(name, |cli| cli.name)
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

    /// How to get a built-in CLI that is not on the PATH.
    pub fn missing(&self, runtime: &str) -> Option<&'static str> {
        let Profile { definition, built_in, .. } = self.profile(&runtime.parse().ok()?, None).ok()?;
        let is_absent =
            |cli: &&BuiltIn| environment(definition, None, "").find_program(cli.program).is_none();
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
        let (name, environment) = (&binding.runtime, environment(definition, built_in, &binding.family));
        let runtime: Box<dyn Runtime> = match (built_in, kind) {
            (Some(built_in), _) => adapter(Cli::new(name, built_in, definition, environment)?, &binding)?,
            (None, RuntimeKind::Command) => Box::new(command::Command::new(name, definition, environment)?),
            (None, RuntimeKind::Acp) => Box::new(acp::Acp::new(name, definition, environment)?),
            (None, RuntimeKind::OpenaiCompat) => Box::new(api::Api::new(name, definition, environment)?),
            (None, kind) => unreachable!("the catalog has no entry for {kind}"),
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

fn adapter(cli: Cli, binding: &RoleBinding) -> Result<Box<dyn Runtime>> {
    Ok(match (cli.built_in.kind, &cli.built_in.print_mode) {
        (_, Some(mode)) => Box::new(print_mode::Printing::new(cli, mode)),
        (RuntimeKind::Claude, _) => Box::new(claude::Claude::new(cli)),
        (RuntimeKind::Codex, _) => Box::new(codex::Codex::new(cli)?),
        (RuntimeKind::Gemini, _) => Box::new(gemini::Gemini::new(cli)),
        (RuntimeKind::Grok, _) => Box::new(grok::Grok::new(cli)?),
        (RuntimeKind::Qwen, _) => Box::new(qwen::Qwen::new(cli)),
        (RuntimeKind::Opencode, _) => Box::new(opencode::Opencode::new(cli, binding)?),
        (kind, None) => unreachable!("the catalog gives {kind} no print mode"),
    })
}

fn kind_of(name: &str, definition: &RuntimeDefinition) -> Result<RuntimeKind> {
    definition.kind.ok_or_else(|| {
        Error::input(format!("`runtimes.{name}` has no `kind`"))
            .hint(r#"add kind = "command", "acp" or "openai_compat"; only the built-in CLIs need none"#)
    })
}

/// A runtime gets its own vendor's secrets and no other's.
fn environment(definition: &RuntimeDefinition, built_in: Option<&BuiltIn>, family: &str) -> Environment {
    let vendor = built_in.map_or(catalog::family_named(family), |cli| cli.family);
    let vendor = vendor.filter(|_| definition.kind != Some(RuntimeKind::OpenaiCompat));
    let mut kept: Vec<&str> = definition.pass_env.iter().map(String::as_str).collect();
    kept.extend(vendor.iter().flat_map(|family| family.secrets));
    kept.extend(built_in.iter().flat_map(|cli| cli.secrets));
    let is_set = |name: &str| definition.env.contains_key(name) || std::env::var_os(name).is_some();
    kept.extend(
        built_in
            .iter()
            .flat_map(|cli| cli.borrowed_secrets)
            .filter(|(switch, _)| is_set(switch))
            .map(|cloud| cloud.1),
    );

    let markers = BUILT_IN.iter().flat_map(|cli| cli.markers);
    let inherited =
        markers.fold(Environment::inherit(&kept), |environment, marker| environment.without(marker));
    definition.env.iter().fold(inherited, |environment, (name, value)| environment.with(name, value))
}
