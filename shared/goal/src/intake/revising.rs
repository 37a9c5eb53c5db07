//! Goals that follow from a finished one: a revision of its result, or a second attempt at delivering it.

use ddc_core::contract::Contract;
use ddc_core::goal::{Goal, GoalPolicy, Setup, Status};
use ddc_core::{Error, Result};
use ddc_event::Watcher;

use crate::checks::unmasked_contract;
use crate::delivery::worktrees::{Worktrees, move_to_worktree};
use crate::dependencies::{lacks_its_commit, latest_attempt};
use crate::intake::new_goal::NewGoal;
use crate::recovery::find_goal;
use crate::writable_home::WritableHome;

const CONTEXT_BYTES: usize = 8_000;

/// With a text, the new goal is to change the result as that says. Without, it is to make the result fit the tree or
/// the branch as that is now.
pub fn revise(home: &WritableHome, id: &str, text: Option<&str>, watcher: &dyn Watcher) -> Result<NewGoal> {
    let goal = latest_attempt(&home.store, &find_goal(home, id)?.id)?;
    let (id, delivery) = (&goal.id, &goal.state.delivery);
    let refuse = |reason: &str, hint: String| {
        Err(Error::input(format!("cannot revise goal {id}: {reason}")).hint(hint))
    };
    let is_delivered = goal.setup.origin.is_none()
        || delivery.applied
        || goal.setup.branch.is_some() && delivery.branch.is_some();
    match text {
        _ if goal.state.status() != Status::Done || goal.state.policy.parent.is_some() => refuse(
            &format!("it is {}", goal.state.status()),
            format!("a goal that is not done takes `ddc-goal steer {id} TEXT`"),
        ),
        None if is_delivered => refuse("it has been delivered", "say what should change".into()),
        None => redo(home, &goal, watcher),
        Some(_) if lacks_its_commit(&goal) => {
            refuse("it is not on its branch yet", format!("first run `ddc-goal revise {id}`"))
        }
        Some(text) => revision(home, &goal, text),
    }
}

fn revision(home: &WritableHome, goal: &Goal, text: &str) -> Result<NewGoal> {
    let earlier = unmasked_contract(goal, &home.workspace(goal.setup.target_root())?)?;
    let asked = Contract { goal: text.to_owned(), ..Contract::default() }.validated()?.goal;
    let context = ddc_text::excerpt(&earlier.goal, CONTEXT_BYTES);
    let contract = Contract {
        goal: format!(
            "{asked}\n\nThis revises work that is finished, and must leave its goal met. That goal was:\n{context}"
        ),
        criteria: vec![ddc_text::one_line(&asked, 1_000)],
        // A reviewer often asks for what no test can show.
        prove: false,
        ..earlier
    };
    let (delivery, mut setup) =
        (&goal.state.delivery, Setup { after: vec![goal.id.clone()], replaces: None, ..goal.setup.clone() });
    setup.task = None;
    setup.commit |= delivery.branch.is_some();
    setup.branch = delivery.branch.clone().filter(|branch| branch.starts_with("ddc/"));
    if let Some(origin) = setup.origin.clone().filter(|_| delivery.applied && setup.branch.is_none()) {
        (setup.root, setup.dir, setup.origin) = (origin.root, origin.dir, None);
    } else if setup.origin.is_some() || setup.branch.is_some() {
        move_to_worktree(&mut setup, &home.home)?;
    }
    like(home, goal, contract, setup)
}

/// The same goal again, in a new worktree into which its worker's earlier changes are merged.
pub(crate) fn redo(home: &WritableHome, goal: &Goal, watcher: &dyn Watcher) -> Result<NewGoal> {
    goal.refuse_if_pruned()?;
    let tree = home.workspace(goal.setup.target_root())?;
    Worktrees(home).keep_result(goal, &tree, &Worktrees(home).result(goal, &tree)?.files)?;
    let mut contract = unmasked_contract(goal, &tree)?;
    for other in goal
        .setup
        .branch
        .iter()
        .map(|branch| home.store.on_branch(tree.root(), branch))
        .collect::<Result<Vec<_>>>()?
        .concat()
    {
        let Contract { checks, hidden_checks, .. } = unmasked_contract(&other, &tree)?;
        contract.add_checks(checks, hidden_checks);
    }
    let mut setup = Setup { replaces: Some(goal.id.clone()), ..goal.setup.clone() };
    move_to_worktree(&mut setup, &home.home)?;
    watcher.notice(&format!("Goal {} goes back to its worker.", goal.id));
    like(home, goal, contract, setup)
}

fn like(home: &WritableHome, goal: &Goal, contract: Contract, setup: Setup) -> Result<NewGoal> {
    Ok(NewGoal {
        contract,
        settings: home.home.settings(setup.agent.as_deref())?,
        setup: Setup { unmasked_contract: None, ..setup },
        limits: goal.state.limits,
        policy: GoalPolicy { plan_first: false, ..goal.state.policy.clone() },
        team: None,
        assignment: None,
        calls: vec![],
        tells_of_checks: false,
    })
}
