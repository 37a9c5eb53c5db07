//! Settling, once, which team a goal has.

use ddc_agent::Registry;
use ddc_core::Result;
use ddc_core::model::{Effort, ModelRef};
use ddc_core::settings::Settings;
use ddc_core::team::{GateMode, Refusal, Spec, Token};

/// The team that these settings describe. `worker` and `effort` stand in for the agent's own.
pub fn resolve_team(
    settings: &Settings,
    worker: Option<&ModelRef>,
    effort: Option<Effort>,
) -> Result<Result<Spec, Refusal>> {
    let (registry, roles) = (Registry::new(settings)?, &settings.team.roles);
    // A CLI that merely happens to be installed fills no role that the operator's own choices can.
    let is_chosen =
        worker.is_some() || settings.runtime.provider.is_some() || settings.model.preferred.is_some();
    let own = (is_chosen || !roles.executor.is_bound() || !roles.verifier.is_bound())
        .then(|| registry.worker(worker, settings).ok())
        .flatten();
    let own = own.or_else(|| {
        let model = settings.model.preferred.clone()?;
        Some(ModelRef { runtime: settings.runtime.provider.clone().unwrap_or_default(), model: Some(model) })
    });
    Ok(settings.team.resolve(own.as_ref(), effort.or(settings.model.effort), &registry))
}

/// The team of a new goal, or why it has none if somebody would want to know. With `is_required`, that is an error.
pub fn freeze_team(
    settings: &Settings,
    worker: Option<&ModelRef>,
    effort: Option<Effort>,
    is_required: bool,
) -> Result<(Option<Spec>, Option<Refusal>)> {
    if is_required && settings.team.enabled == Some(false) {
        return Err(Token::TeamDisabled
            .at("team.enabled", "is false", "remove that setting, or run the goal without a team")
            .into());
    } else if !is_required && !settings.team.is_asked_for() {
        return Ok((None, None));
    }
    match resolve_team(settings, worker, effort)? {
        Ok(spec) if is_required && spec.gate == GateMode::Auto => {
            Ok((Some(Spec { gate: GateMode::Requested, ..spec }), None))
        }
        Ok(spec) => Ok((Some(spec), None)),
        Err(refusal) if is_required => Err(refusal.into()),
        Err(refusal) => Ok((None, Some(refusal))),
    }
}
