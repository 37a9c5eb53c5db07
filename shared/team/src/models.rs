//! The models of a frozen team, ready to be asked.

use ddc_agent::{Model, Registry};
use ddc_config::{Settings, ToolAccess};
use ddc_core::model::Role;
use ddc_core::team::{RoleBinding, TeamSpec};
use ddc_core::{Error, Result};

pub struct Team {
    pub spec: TeamSpec,
    pub(crate) planner: Model,
    /// There is one model for each executor that can run at the same time.
    pub(crate) executors: Vec<Model>,
    pub(crate) verifier: Model,
    /// The smallest context window among the executors' models.
    pub(crate) context_window: Option<u64>,
}

impl Team {
    /// Refuses a member that could not be held to the agent's lists of tools.
    pub fn assemble(spec: &TeamSpec, settings: &Settings) -> Result<Self> {
        let registry = Registry::new(settings)?;
        let model = |role: Role, binding: &RoleBinding| {
            let model = registry.model(&binding.name(), binding.effort).map_err(cannot_start(role))?;
            let is_bound_by_lists = role == Role::Executor
                || role == Role::Planner && settings.capabilities.gate("Read") != ToolAccess::Open;
            if is_bound_by_lists {
                model.check_capabilities(&settings.capabilities).map_err(cannot_start(role))?;
            }
            Ok(model)
        };
        let executors = spec.executors().cycle().take(spec.executor_fanout);
        Ok(Self {
            spec: spec.clone(),
            planner: model(Role::Planner, &spec.planner)?,
            context_window: executors
                .clone()
                .filter_map(|binding| registry.context_window(&binding.name()))
                .min(),
            executors: executors.map(|binding| model(Role::Executor, binding)).collect::<Result<_>>()?,
            verifier: model(Role::Verifier, &spec.verifier)?,
        })
    }

    pub fn members(&self) -> impl Iterator<Item = (Role, &Model)> {
        let executors = self.executors.iter().map(|model| (Role::Executor, model));
        [(Role::Planner, &self.planner)]
            .into_iter()
            .chain(executors)
            .chain([(Role::Verifier, &self.verifier)])
    }

    /// Checks that every member can start, before any is paid. Returns a line that describes each.
    pub async fn probe(&self) -> Result<Vec<String>> {
        let mut members = Vec::from_iter(self.members());
        members.dedup_by_key(|(role, model)| (*role, model.name.clone()));
        let describe = async |(role, model): (Role, &Model)| {
            Ok(format!("Team {role}: {} ({})", model.name, model.probe().await.map_err(cannot_start(role))?))
        };
        futures_util::future::try_join_all(members.into_iter().map(describe)).await
    }
}

fn cannot_start(role: Role) -> impl Fn(Error) -> Error {
    move |error| error.within(format!("the {role} cannot start"))
}
