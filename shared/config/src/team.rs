//! From the `[team]` table to the models that fill each role, or to the reason why there is no team.

use ddc_core::model::{Effort, ModelRef, Role};
use ddc_core::team::{GateMode, RoleBinding, Routing, TeamSpec};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::refusal::{Refusal, RefusalCode};

const MOST_EXECUTORS: i64 = 3;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TeamSettings {
    /// If this is unset, a team is allowed but not requested.
    pub enabled: Option<bool>,
    pub executor_fanout: Option<i64>,
    pub gate: GateMode,
    pub routing: Routing,
    pub roles: Roles,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    pub planner: RoleSettings,
    pub executor: RoleSettings,
    pub verifier: RoleSettings,
    pub utility: RoleSettings,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoleSettings {
    pub runtime: Option<String>,
    pub model: Option<String>,
    /// This is parsed only when a team is formed, so that a mistake in it does not stop every command.
    pub effort: Option<String>,
    /// The models of the second and third executor.
    pub replicas: Vec<ModelRef>,
}

/// What fills in a role's unset fields.
pub struct RoleDefaults<'a> {
    pub model: Option<&'a ModelRef>,
    pub effort: Option<Effort>,
    /// Suggests a better model than the one that a role would get, on the same runtime and of the same family.
    pub advise: &'a dyn Fn(Role, &RoleBinding) -> Option<String>,
}

/// What is known of runtimes without starting one.
pub trait RuntimeCatalog {
    /// Why this runtime can take no role, if it cannot.
    fn why_unusable(&self, runtime: &str) -> Option<String>;
    /// The runtime that serves this model's family.
    fn runtime_for_model(&self, model: &str) -> Option<String>;
    /// The model that a runtime's own definition names.
    fn own_model(&self, runtime: &str) -> Option<String>;
    /// Binds a model, with the effort clamped to the runtime's highest. Returns `None` if the runtime does not serve it.
    fn bind(&self, name: &ModelRef, effort: Option<Effort>) -> Option<RoleBinding>;
}

impl RoleSettings {
    pub fn of(name: &ModelRef, effort: Option<Effort>) -> Self {
        let effort = effort.map(|effort| effort.to_string());
        Self { runtime: Some(name.runtime.clone()), model: name.model.clone(), effort, replicas: vec![] }
    }

    pub fn is_bound(&self) -> bool {
        self.runtime.is_some() || self.model.is_some()
    }
}

impl Roles {
    fn each(&self) -> [(Role, &RoleSettings); 4] {
        [
            (Role::Planner, &self.planner),
            (Role::Executor, &self.executor),
            (Role::Verifier, &self.verifier),
            (Role::Utility, &self.utility),
        ]
    }
}

impl TeamSettings {
    /// Whether the settings ask for a team, in which case the user is told when none can be formed.
    pub fn is_asked_for(&self) -> bool {
        self.enabled.unwrap_or(self.roles != Roles::default() || self.gate == GateMode::AlwaysTeam)
    }

    pub fn fanout(&self) -> usize {
        self.executor_fanout.unwrap_or(1).clamp(1, MOST_EXECUTORS) as usize
    }

    /// Returns a warning for each setting that is valid but does not have the effect that it suggests.
    pub fn remarks(&self) -> Vec<String> {
        let without_effect =
            self.roles.each().into_iter().filter(|(_, role)| role.effort.is_some() && !role.is_bound());
        let without_effect = without_effect.map(|(role, _)| {
            format!("`team.roles.{role}.effort` has no effect until that role names a runtime or a model.")
        });
        let clamped = self.executor_fanout.filter(|fanout| !(1..=MOST_EXECUTORS).contains(fanout));
        let clamped = clamped.map(|_| format!("`team.executor_fanout` is taken as {}.", self.fanout()));
        let idle = (self.roles.executor.replicas.len() >= self.fanout())
            .then(|| "`team.executor_fanout` is too low for every replica to work.".to_owned());
        without_effect.chain(clamped).chain(idle).collect()
    }

    pub fn resolve(
        &self,
        agent: &RoleDefaults<'_>,
        catalog: &dyn RuntimeCatalog,
    ) -> Result<TeamSpec, Refusal> {
        let Roles { planner, executor, verifier, utility } = &self.roles;
        for (role, settings) in self.roles.each() {
            parse_effort(role, settings)?;
            if role != Role::Executor && !settings.replicas.is_empty() {
                let field = format!("team.roles.{role}.replicas");
                return Err(RefusalCode::TooManyItems.at(
                    field,
                    "is set, but only executors work side by side",
                    "remove it",
                ));
            }
        }
        if !executor.is_bound() && !verifier.is_bound() {
            return Err(same_family(RefusalCode::VerifierSameFamily, "the agent's own"));
        }
        let own = agent.model;
        let fill = |role: Role, settings: &RoleSettings, own: Option<&ModelRef>| {
            let (name, effort) = match own {
                _ if settings.is_bound() => {
                    (name_of(role, settings, own, catalog)?, parse_effort(role, settings)?)
                }
                Some(own) => (own.clone(), agent.effort),
                None => {
                    let (field, message) = (
                        format!("team.roles.{role}.runtime"),
                        "is unset, and the agent has no runtime of its own",
                    );
                    return Err(RefusalCode::RuntimeNotAllowed.at(
                        field,
                        message,
                        "name a runtime and a model for that role",
                    ));
                }
            };
            let usual = catalog
                .bind(&name, effort)
                .or_else(|| catalog.bind(&ModelRef { model: None, ..name.clone() }, effort));
            match usual.filter(|_| settings.model.is_none()).and_then(|usual| (agent.advise)(role, &usual)) {
                None => bind(role, &name, effort, catalog),
                model => Ok(RoleBinding {
                    chosen_by: Some(self.routing),
                    ..bind(role, &ModelRef { model, ..name }, effort, catalog)?
                }),
            }
        };
        let first = fill(Role::Executor, executor, own)?;
        let replica = |name| {
            bind(Role::Executor, name, parse_effort(Role::Executor, executor)?, catalog)
                .map_err(|refusal| Refusal { field: "team.roles.executor.replicas".into(), ..refusal })
        };
        let spec = TeamSpec {
            planner: fill(Role::Planner, planner, own.or((!planner.is_bound()).then_some(&first.name())))?,
            verifier: fill(Role::Verifier, verifier, own)?,
            utility: utility.is_bound().then(|| fill(Role::Utility, utility, own)).transpose()?,
            replicas: executor.replicas.iter().map(replica).collect::<Result<_, _>>()?,
            executor: first,
            executor_fanout: self.fanout(),
            gate: self.gate,
        };
        check_independence(&spec, RefusalCode::VerifierSameFamily).map(|()| spec)
    }
}

/// Checks that a stored spec still keeps the rules. It uses the model families that were stored with it.
pub fn recheck_team(spec: &TeamSpec, catalog: &dyn RuntimeCatalog) -> Result<(), Refusal> {
    let executors = spec.executors().map(|binding| (Role::Executor, binding));
    for (role, binding) in executors.chain([(Role::Planner, &spec.planner), (Role::Verifier, &spec.verifier)])
    {
        check_runtime(role, &binding.runtime, RefusalCode::FrozenSpecRuntimeNotAllowed, catalog)?;
    }
    check_independence(spec, RefusalCode::FrozenSpecFamilyViolation)
}

fn check_independence(spec: &TeamSpec, code: RefusalCode) -> Result<(), Refusal> {
    let shared =
        spec.executors().find(|executor| executor.family.eq_ignore_ascii_case(&spec.verifier.family));
    shared.map_or(Ok(()), |executor| Err(same_family(code, &executor.family)))
}

fn same_family(code: RefusalCode, family: &str) -> Refusal {
    code.at(
        "team.roles.verifier",
        format!("is of an executor's model family, {family}, and would share its blind spots"),
        "under [team.roles.verifier], name a runtime and a model from another vendor",
    )
}

fn parse_effort(role: Role, settings: &RoleSettings) -> Result<Option<Effort>, Refusal> {
    let parse = |text: &String| {
        text.parse().map_err(|error: ddc_core::Error| {
            RefusalCode::InvalidEffort.at(
                format!("team.roles.{role}.effort"),
                format!("cannot be `{text}`"),
                error.hint.unwrap_or_default(),
            )
        })
    };
    settings.effort.as_ref().map(parse).transpose()
}

fn name_of(
    role: Role,
    settings: &RoleSettings,
    own: Option<&ModelRef>,
    catalog: &dyn RuntimeCatalog,
) -> Result<ModelRef, Refusal> {
    let model = settings.model.as_ref().map(|model| model.trim().to_owned());
    let runtime = settings.runtime.as_ref().map(|runtime| runtime.trim().to_lowercase());
    let mismatch = |message: String| {
        RefusalCode::ModelRuntimeMismatch.at(
            format!("team.roles.{role}.model"),
            message,
            "name a model, and the runtime that serves it",
        )
    };
    if model.as_ref().is_some_and(|model| model.is_empty() || model.starts_with('-')) {
        return Err(mismatch("is not the name of a model".into()));
    }
    let runtime = runtime.or_else(|| catalog.runtime_for_model(model.as_ref()?)).ok_or_else(|| {
        mismatch(format!(
            "is `{}`, which no built-in runtime is known to serve",
            model.clone().unwrap_or_default()
        ))
    })?;
    let model = model.or_else(|| catalog.own_model(&runtime)).or_else(|| own?.model.clone());
    Ok(ModelRef { runtime, model })
}

fn check_runtime(
    role: Role,
    runtime: &str,
    code: RefusalCode,
    catalog: &dyn RuntimeCatalog,
) -> Result<(), Refusal> {
    catalog.why_unusable(runtime).map_or(Ok(()), |hint| {
        Err(code.at(
            format!("team.roles.{role}.runtime"),
            format!("is `{runtime}`, which cannot hand off a packet"),
            hint,
        ))
    })
}

fn bind(
    role: Role,
    name: &ModelRef,
    effort: Option<Effort>,
    catalog: &dyn RuntimeCatalog,
) -> Result<RoleBinding, Refusal> {
    check_runtime(role, &name.runtime, RefusalCode::RuntimeNotAllowed, catalog)?;
    catalog.bind(name, effort).ok_or_else(|| {
        let (runtime, model) = (&name.runtime, name.model.as_deref().unwrap_or("unset"));
        RefusalCode::ModelRuntimeMismatch.at(
            format!("team.roles.{role}.model"),
            format!("comes to `{model}`, which {runtime} does not serve"),
            format!("under [team.roles.{role}], name a model of {runtime}'s; a role that names none takes the agent's"),
        )
    })
}
