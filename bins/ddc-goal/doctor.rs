//! `ddc-goal doctor`.

use ddc_core::Result;
use ddc_core::model::ModelRef;
use ddc_goal::Diagnosis;
use ddc_term::{Exit, Page, Tone};
use serde_json::json;

use crate::App;

pub async fn doctor(app: &App, live: Option<Vec<ModelRef>>) -> Result<Exit> {
    let findings = ddc_goal::check_up(&app.home, live).await?;
    let is_ready = findings.iter().all(|finding| finding.ok || !finding.needed);
    if app.common.json {
        ddc_term::print_json(&json!({"ok": is_ready, "findings": findings}));
    } else {
        print(&findings);
    }
    Ok(Exit::yes_if(is_ready))
}

fn print(findings: &[Diagnosis]) {
    let mut page = Page::default();
    let width = findings.iter().map(|finding| finding.name.len()).max().unwrap_or_default();
    for Diagnosis { name, ok, needed, detail, version, confinement } in findings {
        let (tone, mark) = match (ok, needed) {
            (true, _) => (Tone::Good, "ok  "),
            (false, true) => (Tone::Bad, "FAIL"),
            (false, false) => (Tone::Plain, "--  "),
        };
        let facts = [version.as_deref(), Some(detail), *confinement];
        page.line(
            tone,
            &format!("{mark} {name:width$} "),
            &Vec::from_iter(facts.into_iter().flatten()).join("; "),
        );
    }
    page.print();
}
