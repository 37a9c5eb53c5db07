//! Finding out whether a goal would start, and if not, why.

use std::path::Path;
use std::time::Duration;

use ddc_agent::{CallScope, Caller, ModelRequest, Registry};
use ddc_config::Settings;
use ddc_core::contract::Contract;
use ddc_core::goal::Input;
use ddc_core::model::{Effort, ModelRef, Role};
use ddc_core::usage::Spend;
use ddc_core::{Error, Result};
use ddc_process::Sandbox;
use ddc_store::{Home, Store};
use ddc_workspace::{ProjectPath, View, Workspace};
use futures_util::future::join_all;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::calls::CallCollector;
use crate::models::GoalModels;

const LIVE_TIMEOUT: Duration = Duration::from_mins(2);

#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct Diagnosis {
    pub name: String,
    pub ok: bool,
    /// A runtime that no goal uses by default may be absent.
    pub needed: bool,
    pub detail: String,
    pub version: Option<String>,
    pub confinement: Option<&'static str>,
}

impl Diagnosis {
    fn of(name: impl Into<String>, result: Result<String>) -> Self {
        let (ok, detail) = (result.is_ok(), result.unwrap_or_else(|error| error.to_string()));
        Self { name: name.into(), ok, needed: true, detail, ..Self::default() }
    }
}

/// `live` names the models to call for real; if it is empty, the worker's is called.
pub async fn diagnose(home: &Home, live: Option<Vec<ModelRef>>) -> Result<Vec<Diagnosis>> {
    let (settings, file) = (home.settings(None)?, home.config_file());
    let registry = Registry::new(&settings)?;
    let source = if file.exists() {
        file.display().to_string()
    } else {
        "the defaults; `ddc-goal init` writes a file".into()
    };
    let mut diagnoses = vec![Diagnosis::of("settings", Ok(source))];
    for agent in home.agents() {
        diagnoses.push(Diagnosis::of(
            format!("agent {agent}"),
            home.settings(Some(&agent)).map(|_| "valid".into()),
        ));
    }
    let store = home.open_store();
    diagnoses.push(Diagnosis::of(
        "store",
        store.as_ref().map(|_| home.dir().display().to_string()).map_err(Error::clone),
    ));
    let root = ProjectPath::around(Path::new("."))?.root;
    let sandbox = ddc_agent::sandbox(&settings, &root, home.dir(), &file, false).await;
    let form = if settings.container.sandbox_enabled { "on, in the strict form" } else { "on" };
    diagnoses.push(Diagnosis::of("confinement", sandbox.as_ref().map(|_| form.into()).map_err(Error::clone)));
    if let (Ok(sandbox), Ok(_)) = (&sandbox, &store) {
        let kind = match View::confinement(
            sandbox,
            &Workspace::open(&root, home.dir())?,
            &Contract::default(),
        )
        .await
        .has_overlays()
        {
            true => "mounted at the project's own path",
            false => {
                "copies at a path of their own, since this host allows no overlay mounts or the project uses containers"
            }
        };
        diagnoses.push(Diagnosis::of("views", Ok(kind.into())));
    }
    let models = GoalModels::choose(&settings, None, None, None);
    let in_goals = models.iter().flat_map(|models| [&models.worker].into_iter().chain(models.judge.model()));
    let in_use = Vec::from_iter(in_goals.map(|model| model.name.runtime.clone()));
    let examine = async |name: &str| Diagnosis {
        needed: in_use.iter().any(|runtime| runtime == name),
        ..runtime(name, &registry, sandbox.is_ok()).await
    };
    diagnoses.extend(join_all(registry.names().map(&examine)).await);
    diagnoses.push(Diagnosis::of("goals", async { Ok(models?.probe().await?.lines(true).join("\n")) }.await));

    let live = match live {
        Some(named) if named.is_empty() => vec![registry.worker(None, &settings)?],
        named => named.unwrap_or_default(),
    };
    if let (Ok(store), Ok(sandbox)) = (&store, &sandbox) {
        for name in live {
            diagnoses
                .push(Diagnosis::of(format!("live {name}"), call(&name, &settings, store, sandbox).await));
        }
    }
    Ok(diagnoses)
}

async fn runtime(name: &str, registry: &Registry, can_confine: bool) -> Diagnosis {
    let (mut version, mut confinement) = (None, None);
    let result = async {
        if let Some(install) = registry.missing(name) {
            return Err(Error::input(format!("not installed: {install}")));
        }
        let model = registry.model(&name.parse()?, None)?;
        confinement = Some(if can_confine { model.confinement() } else { "not confined" });
        version = model.version().await.transpose()?;
        model.probe_runtime().await
    };
    let diagnosis = Diagnosis::of(format!("runtime {name}"), result.await);
    Diagnosis { version, confinement, ..diagnosis }
}

async fn call(name: &ModelRef, settings: &Settings, store: &Store, sandbox: &Sandbox) -> Result<String> {
    let registry = Registry::new(settings)?;
    let model = registry.model(&registry.worker(Some(name), settings)?, Some(Effort::Low))?;
    model.probe().await?;
    let request = ModelRequest {
        role: Role::Utility,
        system: "You are being tested for a connection.",
        prompt: "Reply with the one word OK.",
        workplace: None,
        sandbox,
        schema: None,
        timeout: LIVE_TIMEOUT,
        max_turns: None,
        scope: CallScope::default(),
    };
    let (calls, mut spend) = (CallCollector::default(), Spend::default());
    let answer = model.ask(request, Caller::unlimited(&calls)).await;
    for call in calls.0.take() {
        spend.charge(call.usage, call.estimated);
        // The answer matters more here than its record.
        let _ = store.record(None, None, &Input::ModelCall(call).into());
    }
    let answer = answer.map_err(|failure| Error::system(failure.to_string()))?;
    if answer.text.trim().is_empty() {
        return Err(Error::system(format!("{} gave an empty reply", answer.by)));
    }
    let parts =
        [format!("{} answered \"{}\"", answer.by, ddc_text::one_line(&answer.text, 40)), spend.to_string()];
    Ok(parts.join(", ").trim_end_matches(", ").to_owned())
}
