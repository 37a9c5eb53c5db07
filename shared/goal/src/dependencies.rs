//! The goals that a goal comes after.

use ddc_core::Result;
use ddc_core::goal::{Goal, Readiness, Status};
use ddc_store::StoreReader;

pub(crate) fn readiness(store: &StoreReader, after: &[String]) -> Result<Readiness> {
    let statuses = after.iter().map(|id| Ok((id.as_str(), store.state(id)?.status())));
    statuses.collect::<Result<Vec<_>>>().map(|upstream| Readiness::of(&upstream))
}

/// The goal and the goals that it comes after, oldest first. The search stops at any goal that is not wanted.
pub(crate) fn lineage(
    store: &StoreReader,
    goal: Goal,
    is_wanted: impl Fn(&Goal) -> bool,
) -> Result<Vec<Goal>> {
    let (mut line, mut next) = (vec![goal], 0);
    let mut seen = std::collections::HashSet::new();
    while let Some(after) = line.get(next).map(|goal| goal.setup.after.clone()) {
        for id in after.into_iter().filter(|id| seen.insert(id.clone())) {
            line.extend(Some(store.find(&id)?).filter(&is_wanted));
        }
        next += 1;
    }
    // A goal can only name those that were there before it.
    line.sort_by_key(|goal| goal.created);
    Ok(line)
}

/// The accepted results that the goal's own tree of origin lacks: those upstream, then its own.
pub(crate) fn unapplied_results(store: &StoreReader, goal: &Goal) -> Result<Vec<Goal>> {
    let is_wanted = |other: &Goal| {
        other.is_unapplied_in(goal.setup.target_root()) && other.state.status() == Status::Done
    };
    Ok(lineage(store, goal.clone(), is_wanted)?.into_iter().filter(is_wanted).collect())
}
