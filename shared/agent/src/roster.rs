//! What a team needs to know of the runtimes: which can take a role, with which models, and how much those hold.

use ddc_config::{RuntimeCatalog, RuntimeKind};
use ddc_core::model::{Effort, ModelRef};
use ddc_core::team::RoleBinding;

use crate::{Registry, catalog};

impl RuntimeCatalog for Registry {
    fn objection(&self, runtime: &str) -> Option<String> {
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

    fn server_of(&self, model: &str) -> Option<String> {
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
                cli.is_open || catalog::family_of(model).is_some_and(|family| cli.serves(family))
            }
            (_, model) => {
                model.is_some() || !matches!(profile.kind, RuntimeKind::OpenaiCompat | RuntimeKind::Opencode)
            }
        };
        is_served.then_some(profile.binding)
    }
}

impl Registry {
    /// For a CLI's model that is in no table, the largest that the CLI has.
    pub fn context_window(&self, name: &ModelRef) -> Option<u64> {
        let profile = self.profile(name, None).ok()?;
        let listed = profile.binding.model.and_then(|model| self.prices.context_window(&model));
        listed.or(profile.built_in.and_then(|cli| cli.largest_window))
    }
}
