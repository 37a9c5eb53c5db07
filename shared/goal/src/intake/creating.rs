//! Storing a new goal.

use ddc_core::goal::{Delivery, Goal, Input};
use ddc_core::{Context, Result};
use ddc_event::{Event, Recorder, Watcher};
use ddc_store::Lease;
use ddc_workspace::Snapshots;

use crate::intake::new_goal::NewGoal;
use crate::journal::Journal;
use crate::writable_home::WritableHome;

/// Returns the goal with its lease. It gets a new id unless one is given.
pub(crate) fn create_goal(
    home: &WritableHome,
    mut id: Option<String>,
    mut plan: NewGoal,
    watcher: &dyn Watcher,
) -> Result<(Goal, Lease)> {
    ddc_workspace::register_secrets_in(plan.setup.target_root());
    // Open until the goal is stored, so that the true text is not pruned for being nobody's.
    let snapshots = (plan.contract.masked().context("cannot mask a secret")? != plan.contract)
        .then(|| Snapshots::open(home.dir()))
        .transpose()?;
    if let Some(snapshots) = &snapshots {
        let true_text = serde_json::to_vec(&plan.contract).context("cannot save the contract")?;
        plan.setup.unmasked_contract = Some(snapshots.save_private(true_text)?);
    }

    // Held from before the goal exists, so that no other driver can take it up in between.
    let (id, lease) = loop {
        let id = id.take().map_or_else(|| home.store.unused_id(), Ok)?;
        if let Some(lease) = home.home.lease(&id)? {
            break (id, lease);
        }
    };
    let (mut goal, event) = home.store.create(id, &plan.contract, plan.setup, plan.limits, plan.policy)?;
    watcher.recorded(&event, None);
    ddc_evidence::found_check_notice(&goal.contract)
        .filter(|_| plan.tells_of_checks)
        .inspect(|notice| watcher.notice(notice));

    if let Some(replaced) = &goal.setup.replaces {
        let delivery =
            Delivery { replaced_by: Some(goal.id.clone()), ..home.store.state(replaced)?.delivery };
        let _ = home.store.apply(replaced, Input::Delivered(delivery))?;
    }
    plan.team.iter().flat_map(|resolution| &resolution.remarks).for_each(|remark| watcher.notice(remark));
    if let Some(Err(refusal)) = plan.team.map(|resolution| resolution.team) {
        Journal::new(&home.store, &goal, watcher).record(Event::TeamRefused(refusal));
    }

    if let Some(assignment) = plan.assignment {
        let fell_back = assignment.fell_back.clone();
        watcher.recorded(&home.store.record(Some(&goal.id), None, &Event::AgentAssigned(assignment))?, None);
        if let Some(reason) = fell_back {
            watcher.notice(&format!("No agent was chosen, so the usual settings hold: {reason}"));
        }
    }
    for call in plan.calls {
        let state = Journal::new(&home.store, &goal, watcher).apply(Input::ModelCall(call))?;
        goal.state = state;
    }
    Ok((goal, lease))
}
