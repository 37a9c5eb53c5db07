//! Reading a goal's state in either of the forms in which it has been stored.

use ddc_core::goal::{
    Baseline, BaselineSummary, Detail, Evidence, EvidenceSummary, Review, ReviewSummary, State, Work,
    WorkSummary,
};
use ddc_core::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Gives the state, and the details that version 1 of the store kept inside it. A later state has none.
pub fn decode_state(json: &str) -> Result<(State, Vec<Detail>)> {
    serde_json::from_str(json)
        .map(|state| (state, vec![]))
        .or_else(|_| split_version_1(serde_json::from_str(json)?))
        .context("a stored goal is damaged")
}

/// Replaces each whole part of the state by its summary.
fn split_version_1(mut state: Value) -> serde_json::Result<(State, Vec<Detail>)> {
    let rounds = 0..state["rounds"].as_array().map_or(0, Vec::len);
    let in_rounds = |part: &'static str| rounds.clone().map(move |index| format!("/rounds/{index}/{part}"));
    let in_the_stage = ["/stage/work", "/stage/unfinished", "/stage/unjudged"].map(String::from);
    let mut details = Vec::new();
    for pointer in in_rounds("work").chain(in_the_stage) {
        summarise(&mut state, &pointer, |work: &Work| {
            details.extend(Detail::of_work(work));
            json!(WorkSummary::from(work))
        })?;
    }
    for pointer in in_rounds("review") {
        summarise(&mut state, &pointer, |review: &Review| {
            details.push(Detail::of(review));
            json!(ReviewSummary::from(review))
        })?;
    }
    summarise(&mut state, "/baseline", |baseline: &Baseline| {
        details.push(Detail::of(&baseline.checks));
        json!(BaselineSummary::from(baseline))
    })?;
    summarise(&mut state, "/evidence", |evidence: &Evidence| {
        details.push(Detail::of(&evidence.checks));
        json!(EvidenceSummary::from(evidence))
    })?;
    Ok((serde_json::from_value(state)?, details))
}

fn summarise<Whole: DeserializeOwned>(
    state: &mut Value,
    pointer: &str,
    summary_of: impl FnOnce(&Whole) -> Value,
) -> serde_json::Result<()> {
    if let Some(part) = state.pointer_mut(pointer).filter(|part| !part.is_null()) {
        *part = summary_of(&serde_json::from_value(part.take())?);
    }
    Ok(())
}
