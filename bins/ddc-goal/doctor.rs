//! `ddc-goal doctor`.

use ddc_core::Result;
use ddc_core::model::ModelRef;
use ddc_goal::Diagnosis;
use ddc_term::{Exit, Page, Tone};
use serde_json::json;

use crate::session::Session;

pub async fn doctor(session: &Session, live: Option<Vec<ModelRef>>) -> Result<Exit> {
    let diagnoses = ddc_goal::diagnose(&session.home, live).await?;
    let is_ready = diagnoses.iter().all(|diagnosis| diagnosis.ok || !diagnosis.needed);
    if session.common.json {
        ddc_term::print_json(&json!({"ok": is_ready, "findings": diagnoses}));
    } else {
        print(&diagnoses);
    }
    Ok(Exit::yes_if(is_ready))
}

fn print(diagnoses: &[Diagnosis]) {
    let mut page = Page::default();
    let width = diagnoses.iter().map(|diagnosis| diagnosis.name.len()).max().unwrap_or_default();
    for Diagnosis { name, ok, needed, detail, version, confinement } in diagnoses {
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
