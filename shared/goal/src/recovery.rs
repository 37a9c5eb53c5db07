//! Recording what happened to a goal while no process was looking: its driver died, or its approval expired.
//!
//! No file of the operator's is touched.

use ddc_config::OnRestart;
use ddc_core::Result;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Goal, Input, PendingApproval, Status};
use ddc_core::team::TeamInput;
use ddc_process::Scratch;
use ddc_store::{Home, StoreReader};
use jiff::Timestamp;

use crate::measuring::unfinished_work;
use crate::writable_home::{WritableHome, refuse_inside_a_run};

/// Finds a goal by its id, or any prefix that only it has, and brings its state up to date.
pub fn find_goal(home: &WritableHome, id: &str) -> Result<Goal> {
    recover_goal(home, home.store.find(id)?)
}

pub fn recover_all(home: &WritableHome) -> Result<()> {
    for goal in home.store.list(&[&Status::DRIVEN[..], &[Status::NeedsHuman]].concat())? {
        recover_goal(home, goal)?;
    }
    Ok(())
}

fn recover_goal(home: &WritableHome, mut goal: Goal) -> Result<Goal> {
    if matches!(goal.state.pending_approval(), Some(PendingApproval::Kickoff { expires }) if expires <= Timestamp::now())
    {
        let _ = home.store.apply(&goal.id, Input::ApprovalExpired {})?;
    } else if Status::DRIVEN.contains(&goal.state.status())
        && let Some(_lease) = home.home.lease(&goal.id)?
    {
        tracing::debug!("the driver of goal {} has died, since nobody holds its lease", goal.id);
        Scratch::sweep();
        let is_in_a_view = !home.home.has_own_root(&goal) && home.home.view_link(&goal).exists();
        // Measured now, so that what a person edits in a worktree from here on is not taken for the worker's.
        if let Ok(Some(work)) = unfinished_work(
            &home.workspace(&home.home.latest_files(&goal))?,
            &home.store.state(&goal.id)?,
            is_in_a_view,
        ) {
            let _ = home.store.apply(&goal.id, Input::WorkAmended(work))?;
        }
        for mut turn in home.store.state(&goal.id)?.team.open_turns {
            turn.end(Some(&Failure::new(FailureKind::Stopped, "the process that drove it died")));
            let _ = home.store.apply(&goal.id, Input::Team(TeamInput::RoleTurn(turn.into())))?;
        }
        if Status::DRIVEN.contains(&home.store.state(&goal.id)?.status()) {
            let settings = home.home.settings(goal.setup.agent.as_deref());
            let requeue =
                settings.is_ok_and(|settings| settings.goal_loop.resume_on_restart == OnRestart::Auto);
            let _ = home.store.apply(&goal.id, Input::Interrupted { lost: true, requeue })?;
        }
    } else {
        return Ok(goal);
    }
    goal.state = home.store.state(&goal.id)?;
    Ok(goal)
}

/// Opens the store for a command that only reads. If the home can be written, the goal with this id, or else every
/// goal, is first brought up to date.
pub fn open_for_reading(home: &Home, id: Option<&str>) -> Result<StoreReader> {
    refuse_inside_a_run(home)?;
    if home.is_writable() {
        let writable = WritableHome::open(home)?;
        id.map_or_else(|| recover_all(&writable), |id| find_goal(&writable, id).map(drop))?;
    }
    home.open_reader()
}
