//! What the operator may want to do next.

use ddc_core::goal::{Goal, GoalStage, PauseReason, PendingApproval, Status};

/// Each is the arguments for `ddc-goal`, and what they do.
pub fn next_steps(Goal { id, setup, state, .. }: &Goal) -> Vec<(String, &'static str)> {
    let mut steps = Vec::new();
    match state.status() {
        Status::Pending => steps.push((format!("resume {id}"), "run it now")),
        _ if state.pending_approval().is_some() || state.permissions.waiting().is_some() => {
            let (yes, no) = match state.pending_approval() {
                Some(PendingApproval::Tests) => ("allow these changes to the tests", "send the worker back"),
                Some(PendingApproval::Loss) => (
                    "allow it; `restore` can still bring your files back",
                    "keep what is yours, and take the rest",
                ),
                _ => ("say yes", "say no"),
            };
            steps.extend([(format!("approve {id}"), yes), (format!("deny {id}"), no)]);
        }
        Status::NeedsHuman => {
            let is_broken = state.pause.as_ref().is_some_and(|pause| pause.reason == PauseReason::Infra);
            if !is_broken && !state.rounds.is_empty() && state.directions.is_empty() {
                steps.push((format!("steer {id} TEXT"), "give the worker a direction"));
            }
            let higher_cap = state.spent_flag().map(|flag| format!(" {flag} MORE")).unwrap_or_default();
            steps.push((
                format!("resume {id}{higher_cap}"),
                if is_broken { "carry on, once that is mended" } else { "carry on" },
            ));
            if state.unjudged_work().is_none()
                && state.best_round().is_some_and(|best| best as usize != state.rounds.len())
            {
                steps.push((format!("restore {id} --round best"), "go back to the best round"));
            }
        }
        Status::Done if let Some(other) = &state.delivery.replaced_by => {
            steps.push((format!("show {other}"), "see the goal that does it again"))
        }
        Status::Done if setup.branch.is_some() && state.delivery.not_committed.is_some() => steps.extend([
            (format!("resume {id}"), "try the commit again"),
            (format!("revise {id}"), "hand it back to the worker"),
        ]),
        Status::Done
            if setup.origin.is_some()
                && setup.root.exists()
                && !state.delivery.applied
                && state.policy.parent.is_none() =>
        {
            steps.push((format!("apply {id}"), "merge it into your tree"))
        }
        Status::Done if !state.delivery.kept.is_empty() => {
            steps.push((format!("apply {id} --overwrite"), "replace those files too"))
        }
        _ => {}
    }
    if state.is_pruned {
        return vec![];
    } else if state.works().any(|work| work.has_changes) || matches!(state.stage, GoalStage::Working { .. }) {
        steps.push((format!("diff {id}"), "see the changes"));
        steps.extend(
            setup
                .origin
                .is_none()
                .then(|| (format!("restore {id} --round start"), "put every file back as it was")),
        );
    } else if state.has_ended() {
        steps.push((format!("show {id}"), "read the worker's reply"));
    }
    steps
}
