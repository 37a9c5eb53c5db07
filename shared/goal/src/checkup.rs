//! Would a goal start, and if not, why.

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use ddc_agent::{CallScope, ModelRequest, Registry};
use ddc_config::Settings;
use ddc_core::call::ModelCall;
use ddc_core::contract::Contract;
use ddc_core::goal::Input;
use ddc_core::model::{Effort, ModelRef, Role};
use ddc_core::usage::Spend;
use ddc_core::{Error, Result};
use ddc_event::{Event, Progress, ProgressListener, Recorder};
use ddc_process::Sandbox;
use ddc_store::{Home, Store};
use ddc_workspace::{ProjectPath, View, Workspace};
use futures_util::future::join_all;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::GoalModels;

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
pub async fn check_up(home: &Home, live: Option<Vec<ModelRef>>) -> Result<Vec<Diagnosis>> {
    let (settings, file) = (home.settings(None)?, home.config_file());
    let registry = Registry::new(&settings)?;
    let source = if file.exists() {
        file.display().to_string()
    } else {
        "the defaults; `ddc-goal init` writes a file".into()
    };
    let mut findings = vec![Diagnosis::of("settings", Ok(source))];
    for agent in home.agents() {
        findings.push(Diagnosis::of(
            format!("agent {agent}"),
            home.settings(Some(&agent)).map(|_| "valid".into()),
        ));
    }
    let store = home.open_store();
    findings.push(Diagnosis::of(
        "store",
        store.as_ref().map(|_| home.dir().display().to_string()).map_err(Error::clone),
    ));
    let root = ProjectPath::around(Path::new("."))?.root;
    let sandbox = ddc_agent::sandbox(&settings, &root, home.dir(), &file, false).await;
    let form = if settings.container.sandbox_enabled { "on, in the strict form" } else { "on" };
    findings.push(Diagnosis::of("confinement", sandbox.as_ref().map(|_| form.into()).map_err(Error::clone)));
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
        findings.push(Diagnosis::of("views", Ok(kind.into())));
    }
    let crew = GoalModels::choose(&settings, None, None, None);
    let models = crew.iter().flat_map(|crew| [&crew.worker].into_iter().chain(crew.backend.model()));
    let in_use = Vec::from_iter(models.map(|model| model.name.runtime.clone()));
    let examine = async |name: &str| Diagnosis {
        needed: in_use.iter().any(|runtime| runtime == name),
        ..runtime(name, &registry, sandbox.is_ok()).await
    };
    findings.extend(join_all(registry.names().map(&examine)).await);
    findings.push(Diagnosis::of("goals", async { Ok(crew?.probe().await?.join("\n")) }.await));

    let live = match live {
        Some(named) if named.is_empty() => vec![registry.worker(None, &settings)?],
        named => named.unwrap_or_default(),
    };
    if let (Ok(store), Ok(sandbox)) = (&store, &sandbox) {
        for name in live {
            findings
                .push(Diagnosis::of(format!("live {name}"), call(&name, &settings, store, sandbox).await));
        }
    }
    Ok(findings)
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
    let finding = Diagnosis::of(format!("runtime {name}"), result.await);
    Diagnosis { version, confinement, ..finding }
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
    let till = Till { store, spent: RefCell::default() };
    let answer = model
        .ask(request, ddc_agent::Caller::unlimited(&till))
        .await
        .map_err(|failure| Error::system(failure.to_string()))?;
    if answer.text.trim().is_empty() {
        return Err(Error::system(format!("{} gave an empty reply", answer.by)));
    }
    let parts = [
        format!("{} answered \"{}\"", answer.by, ddc_text::one_line(&answer.text, 40)),
        till.spent.take().to_string(),
    ];
    Ok(parts.join(", ").trim_end_matches(", ").to_owned())
}

/// Puts a call that belongs to no goal on the record.
struct Till<'a> {
    store: &'a Store,
    spent: RefCell<Spend>,
}

impl Recorder for Till<'_> {
    fn record(&self, event: Event) {
        if let Event::Input(Input::ModelCall(call)) = event {
            self.spent.borrow_mut().charge(call.usage, call.estimated);
            let _ = self.store.record(
                None,
                None,
                &serde_json::json!(Event::Input(Input::ModelCall(ModelCall { reply: None, ..call }))),
            );
        }
    }
}

impl ProgressListener for Till<'_> {
    fn progress(&self, _: Progress<'_>) {}
}
