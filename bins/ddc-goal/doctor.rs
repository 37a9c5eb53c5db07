//! `ddc-goal doctor`: would a goal start, and if not, why.

use std::path::Path;

use ddc_agent::Registry;
use ddc_core::Result;
use ddc_core::settings::Settings;
use ddc_goal::Crew;
use ddc_term::{Exit, Page, Tone};
use ddc_workspace::Place;
use serde_json::json;

use crate::App;

struct Finding {
    name: String,
    /// A runtime that no goal uses by default may be absent.
    needed: bool,
    result: Result<String>,
}

pub async fn doctor(app: &App) -> Result<Exit> {
    let settings = app.home.settings(None)?;
    let needed = |name: &str, result| Finding { name: name.to_owned(), needed: true, result };
    let file = app.home.config_file();
    let source = if file.exists() {
        file.display().to_string()
    } else {
        "the defaults; `ddc-goal init` writes a file".into()
    };
    let mut findings = vec![needed("settings", Ok(source))];
    for agent in app.home.agents() {
        findings.push(needed(
            &format!("agent {agent}"),
            app.home.settings(Some(&agent)).map(|_| "valid".to_owned()),
        ));
    }
    findings.push(needed("store", app.goals().map(|_| app.home.dir().display().to_string())));
    let confinement = async {
        let root = Place::around(Path::new("."))?.root;
        Registry::sandbox(&settings, &root, app.home.dir(), &file, false).await?;
        Ok(if settings.container.sandbox_enabled { "on, in the strict form" } else { "on" }.to_owned())
    };
    findings.push(needed("confinement", confinement.await));
    findings.extend(runtimes(&settings).await?);
    let crew = async { Ok(Crew::choose(&settings, None, None, None)?.probe().await?.join("\n")) };
    findings.push(needed("goals", crew.await));

    let is_ready = findings.iter().all(|finding| finding.result.is_ok() || !finding.needed);
    if app.common.json {
        let as_json = |Finding { name, result, .. }: &Finding| json!({"name": name, "ok": result.is_ok(), "detail": detail(result)});
        ddc_term::print_json(
            &json!({"ok": is_ready, "findings": Vec::from_iter(findings.iter().map(as_json))}),
        );
    } else {
        print(&findings);
    }
    Ok(Exit::yes_if(is_ready))
}

async fn runtimes(settings: &Settings) -> Result<Vec<Finding>> {
    let registry = Registry::new(settings)?;
    let mut findings = Vec::new();
    for name in registry.names() {
        let result = async { registry.model(&name.parse()?, None)?.probe_runtime().await };
        findings.push(Finding { name: format!("runtime {name}"), needed: false, result: result.await });
    }
    Ok(findings)
}

fn detail(result: &Result<String>) -> String {
    result.clone().unwrap_or_else(|error| error.to_string())
}

fn print(findings: &[Finding]) {
    let mut page = Page::default();
    let width = findings.iter().map(|finding| finding.name.len()).max().unwrap_or_default();
    for finding in findings {
        let (tone, mark) = match finding.result {
            Ok(_) => (Tone::Good, "ok  "),
            Err(_) if finding.needed => (Tone::Bad, "FAIL"),
            Err(_) => (Tone::Plain, "--  "),
        };
        page.line(tone, &format!("{mark} {:width$} ", finding.name), &detail(&finding.result));
    }
    page.print();
}
