//! The goals that a goal comes after.

use ddc_core::Result;
use ddc_core::goal::{Goal, Readiness, Status};
use ddc_store::StoreReader;

pub(crate) fn readiness(store: &StoreReader, after: &[String]) -> Result<Readiness> {
    let statuses = after.iter().map(|id| Ok((id.as_str(), status_for_followers(store, id)?)));
    statuses.collect::<Result<Vec<_>>>().map(|upstream| Readiness::of(&upstream))
}

/// The goal that stands for this one: itself, or the last that was made to do it again.
pub(crate) fn latest_attempt(store: &StoreReader, id: &str) -> Result<Goal> {
    let mut goal = store.find(id)?;
    while let Some(next) = &goal.state.delivery.replaced_by {
        goal = store.find(next)?;
    }
    Ok(goal)
}

/// Goals that share a branch start from it, so one of them is done for the others only once it is committed there.
fn status_for_followers(store: &StoreReader, id: &str) -> Result<Status> {
    let goal = latest_attempt(store, id)?;
    Ok(match goal.state.status() {
        Status::Done if lacks_its_commit(&goal) && goal.state.delivery.not_committed.is_some() => {
            Status::NeedsHuman
        }
        Status::Done if lacks_its_commit(&goal) => Status::Review,
        status => status,
    })
}

pub(crate) fn lacks_its_commit(Goal { setup, state, .. }: &Goal) -> bool {
    let has_changes = state.works().last().is_some_and(|work| work.has_changes);
    setup.branch.is_some() && has_changes && state.delivery.branch.is_none() && !state.delivery.applied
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
            line.extend(Some(latest_attempt(store, &id)?).filter(&is_wanted));
        }
        next += 1;
    }
    line.sort_by_key(|goal| goal.created);
    // A goal that does another again is younger than those that wait for it.
    let upstream = |at: usize| {
        let ids = line[at].setup.after.iter().filter_map(|id| Some(latest_attempt(store, id).ok()?.id));
        ids.filter_map(|id| line.iter().position(|other| other.id == id)).collect()
    };
    if line.iter().any(|goal| goal.setup.replaces.is_some())
        && let Some(order) = ddc_core::dependencies::in_order(line.len(), upstream)
    {
        line = order.into_iter().map(|at| line[at].clone()).collect();
    }
    Ok(line)
}

/// The accepted results that the goal's own tree of origin lacks: those upstream, then its own.
pub(crate) fn unapplied_results(store: &StoreReader, goal: &Goal) -> Result<Vec<Goal>> {
    let is_wanted = |other: &Goal| {
        other.is_unapplied_in(goal.setup.target_root()) && other.state.status() == Status::Done
    };
    Ok(lineage(store, goal.clone(), is_wanted)?.into_iter().filter(is_wanted).collect())
}

/// The unapplied results that a goal's worktree is made from. Those on its own branch come with that.
pub(crate) fn results_to_start_from(store: &StoreReader, goal: &Goal) -> Result<Vec<Goal>> {
    let is_wanted = |other: &Goal| {
        other.is_unapplied_in(goal.setup.target_root())
            && other.state.status() == Status::Done
            && !goal.shares_branch_with(other)
    };
    Ok(lineage(store, goal.clone(), is_wanted)?.into_iter().filter(|other| other.id != goal.id).collect())
}
