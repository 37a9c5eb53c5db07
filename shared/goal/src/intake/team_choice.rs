//! Choosing a goal's team. It is chosen once, and kept for all of the goal's rounds.

use ddc_agent::Registry;
use ddc_config::matrix::{Advisor, Experience, Matrix};
use ddc_config::{Refusal, RefusalCode, RoleDefaults, RuntimeCatalog, Settings};
use ddc_core::Result;
use ddc_core::model::{Effort, ModelRef, Role};
use ddc_core::team::{GateMode, RoleBinding, Routing, TeamSpec};
use ddc_store::Home;

/// The matrix in ddc's home, and what real goals have shown since.
pub struct ModelScores {
    matrix: Matrix,
    experience: Vec<Experience>,
}

/// A team, or why the settings describe none; and what the operator should know either way.
pub struct TeamResolution {
    pub team: Result<TeamSpec, Refusal>,
    pub remarks: Vec<String>,
}

impl ModelScores {
    pub fn load(home: &Home, registry: &Registry) -> Result<Option<Self>> {
        let Some(matrix) = home.matrix(|runtime| registry.knows(runtime))? else { return Ok(None) };
        Ok(Some(Self {
            matrix,
            experience: home.existing_store()?.map_or(Ok(vec![]), |store| store.experience())?,
        }))
    }

    pub fn advisor(&self) -> Advisor<'_> {
        Advisor { matrix: &self.matrix, experience: &self.experience }
    }
}

/// `worker` and `effort` come from flags, and take the place of the agent's settings.
pub fn resolve_team(
    home: &Home,
    settings: &Settings,
    worker: Option<&ModelRef>,
    effort: Option<Effort>,
) -> Result<TeamResolution> {
    let (registry, team, mut remarks) = (Registry::new(settings)?, &settings.team, settings.team.remarks());
    // A CLI that merely happens to be installed fills no role that the operator's own choices can.
    let is_chosen =
        worker.is_some() || settings.runtime.provider.is_some() || settings.model.preferred.is_some();
    let is_needed = is_chosen || !team.roles.executor.is_bound() || !team.roles.verifier.is_bound();
    let own = is_needed.then(|| registry.worker(worker, settings).ok()).flatten().or_else(|| {
        let model = settings.model.preferred.clone()?;
        Some(ModelRef { runtime: settings.runtime.provider.clone().unwrap_or_default(), model: Some(model) })
    });
    let scores = ModelScores::load(home, &registry).unwrap_or_else(|error| {
        remarks.push(format!("The matrix is ignored: {error}"));
        None
    });
    let seed = fastrand::u64(..);
    let advise = |role: Role, usual: &RoleBinding| {
        // A model that the operator named with `--worker` is never replaced on the matrix's advice.
        let advisor = scores
            .as_ref()
            .filter(|_| worker.is_none_or(|worker| worker.model.is_none() || *worker != usual.name()))?
            .advisor();
        let is_eligible = |model: &str| {
            let name = ModelRef { model: Some(model.to_owned()), ..usual.name() };
            registry.bind(&name, None).is_some_and(|binding| binding.family == usual.family)
                && registry.model(&name, None).is_ok()
        };
        let model = match team.routing {
            Routing::Matrix => advisor.best(role, &usual.runtime, is_eligible),
            Routing::Bandit => advisor.draw(role, &usual.runtime, is_eligible, seed),
        };
        model.map(str::to_owned)
    };
    let agent =
        RoleDefaults { model: own.as_ref(), effort: effort.or(settings.model.effort), advise: &advise };
    Ok(TeamResolution { team: team.resolve(&agent, &registry), remarks })
}

/// Resolves the team of a new goal. `None` if nobody asked for a team. With `is_required`, a refusal is an error.
pub fn freeze_team(
    home: &Home,
    settings: &Settings,
    worker: Option<&ModelRef>,
    effort: Option<Effort>,
    is_required: bool,
) -> Result<Option<TeamResolution>> {
    if is_required && settings.team.enabled == Some(false) {
        return Err(RefusalCode::TeamDisabled
            .at("team.enabled", "is false", "remove that setting, or run the goal without a team")
            .into());
    } else if !is_required && !settings.team.is_asked_for() {
        return Ok(None);
    }
    let mut resolution = resolve_team(home, settings, worker, effort)?;
    match &mut resolution.team {
        Ok(spec) if is_required && spec.gate == GateMode::Auto => spec.gate = GateMode::Requested,
        Err(refusal) if is_required => return Err(refusal.clone().into()),
        _ => {}
    }
    Ok(Some(resolution))
}
