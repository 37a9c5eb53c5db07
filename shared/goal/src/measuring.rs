//! Working out what a worker changed, from the snapshots before and after its turns.

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::goal::{BaselineSummary, Effect, Goal, State, Work};
use ddc_workspace::{Ownership, Span, Workspace};

/// The snapshots before and after the worker's turn in each round.
pub(crate) fn turns(state: &State) -> impl Iterator<Item = Span> {
    state.works().map(|work| Span { before: work.before, after: work.after })
}

/// The difference between the snapshots is what was done, whatever the reply says.
pub(crate) fn measure(workspace: &Workspace, state: &State, turn: Span, told: Work) -> Result<Work> {
    let total = workspace
        .snapshots()
        .compare_work(&Vec::from_iter(turns(state).take(state.rounds.len()).chain([turn])))?;
    Ok(Work {
        before: turn.before,
        after: turn.after,
        changes: total.summary(),
        fingerprint: total.fingerprint(),
        ..told
    })
}

/// What a worker had changed when its turn was cut short, if that is news.
/// With `is_in_a_view`, the work has yet to reach the operator's tree.
pub fn unfinished_work(workspace: &Workspace, state: &State, is_in_a_view: bool) -> Result<Option<Work>> {
    let Some(Effect::RunWorker { before, .. }) = state.effect() else { return Ok(None) };
    let turn = Span { before, after: workspace.snapshot(before)? };
    let is_news = state.unjudged_work().is_none_or(|known| known.after != turn.after);
    let told = Work { pending_since: is_in_a_view.then(|| landed_until(state, before)), ..Work::default() };
    is_news.then(|| measure(workspace, state, turn, told)).transpose()
}

/// The last snapshot of the view that the operator's tree has had, during a turn that began at `before`.
pub(crate) fn landed_until(state: &State, before: Digest) -> Digest {
    state.pending_since().or(state.unjudged_work().map(|work| work.after)).unwrap_or(before)
}

/// The snapshots before and after the opening checks.
pub(crate) fn opening_span(baseline: &BaselineSummary) -> Span {
    Span { before: baseline.set_up.unwrap_or(baseline.start), after: baseline.base }
}

/// Marks what the opening checks wrote as their by-products, which belong to neither the worker nor the operator.
pub(crate) fn note_opening_checks(owners: &mut Ownership, goal: &Goal, snapshots: &Workspace) -> Result<()> {
    let Some(baseline) = &goal.state.baseline else { return Ok(()) };
    snapshots.snapshots().deltas(opening_span(baseline)).map(|written| _ = owners.note_by_products(written))
}
