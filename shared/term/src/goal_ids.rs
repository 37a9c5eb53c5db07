//! Goal ids for a shell's completion.

use std::path::PathBuf;

use clap_complete::{ArgValueCandidates, CompletionCandidate};
use ddc_core::Result;
use ddc_store::Home;

/// The candidates for an argument that takes a goal's id.
pub fn goal_ids() -> ArgValueCandidates {
    ArgValueCandidates::new(|| newest_first().unwrap_or_default())
}

fn newest_first() -> Result<Vec<CompletionCandidate>> {
    let store = Home::locate(home_as_typed().as_deref(), None)?.open_reader()?;
    let candidates = store.list(&[])?.into_iter().rev().map(|goal| {
        let title = ddc_text::visible(&ddc_text::one_line(&goal.contract.goal, 60)).to_string();
        CompletionCandidate::new(goal.id).help(Some(format!("{}: {title}", goal.state.status()).into()))
    });
    Ok(candidates.collect())
}

/// The shell hands over the unfinished command line, which no parser would accept.
fn home_as_typed() -> Option<PathBuf> {
    let mut words = std::env::args_os().filter(|word| word != "=");
    while let Some(word) = words.next() {
        match word.to_str().and_then(|word| word.strip_prefix("--home")) {
            Some("") => return words.next().map(PathBuf::from),
            Some(rest) => return rest.strip_prefix('=').map(PathBuf::from),
            None => {}
        }
    }
    None
}
