//! The secrets stage rejects work that puts one of the user's secrets into the project's files.

use std::collections::BTreeSet;

use ddc_core::Result;
use ddc_workspace::Leak;

use crate::case::Case;
use crate::work::{ChangeHistory, JudgedWork};

const MOST_NAMED: usize = 20;

pub async fn feedback(case: &Case, work: Option<&JudgedWork<'_>>) -> Result<Option<String>> {
    let leaks = match work.and_then(|work| work.history.as_ref()) {
        Some(history) => in_history(history).await?,
        None => in_diff(case.diff.as_deref().unwrap_or_default()),
    };
    let names = ddc_text::some_of(leaks, MOST_NAMED, "\n");
    Ok((!names.is_empty()).then(|| {
        format!("The operator's secrets must not be in the project's files:\n{names}\nTake each out, and have the code read its variable when it runs.")
    }))
}

async fn in_history(history: &ChangeHistory<'_>) -> Result<BTreeSet<Leak>> {
    let ChangeHistory { workspace, changes, span, secrets, .. } = history;
    let (no_longer_ignored, _) = workspace.snapshots().ignored_work(changes, span.after)?;
    let leaks = secrets.leaks_in(changes.files.iter().chain(&no_longer_ignored)).await?;
    if leaks.is_empty() { secrets.leaks_on_the_branch().await } else { Ok(leaks) }
}

/// Without the project's files, only the secrets in the environment are known.
fn in_diff(diff: &str) -> BTreeSet<Leak> {
    let mut secrets = ddc_redact::environment_secrets();
    secrets.retain(|secret| {
        !diff.lines().any(|line| line.starts_with(['-', ' ']) && line.contains(&secret.value))
    });
    let (mut leaks, mut file) = (BTreeSet::new(), "the diff");
    for line in diff.lines().filter(|line| line.starts_with('+')) {
        file = line.strip_prefix("+++ b/").map_or(file, str::trim_end);
        let held = secrets.iter().filter(|secret| line.contains(&secret.value));
        leaks.extend(held.map(|secret| Leak { place: file.to_owned(), variable: secret.variable.clone() }));
    }
    leaks
}
