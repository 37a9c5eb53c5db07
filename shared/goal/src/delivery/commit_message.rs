//! What a goal's commit is called, and where it starts.

use ddc_core::goal::Goal;
use ddc_store::GoalHistory;
use ddc_text::pattern;
use ddc_workspace::Repository;

/// The message without its last trailer, which can only be added when the commit is made.
pub(crate) async fn commit_message(goal: &Goal, history: &GoalHistory) -> String {
    let proposals = history
        .works()
        .flat_map(|work| pattern!(r"(?m)^\W*COMMIT SUBJECT:\W*(\S.*)$").captures_iter(&work.account.reply));
    let subject = match proposals.last() {
        Some(proposal) => ddc_text::one_line(&proposal[1], 100),
        None => {
            let recent = Repository::at(goal.setup.target_root()).recent_subjects().await;
            ddc_workspace::in_the_style_of(&recent, goal.contract.goal.lines().next().unwrap_or_default())
        }
    };
    format!("{}\n\n{}\n", ddc_text::visible(&subject), trailer(goal))
}

pub(crate) fn trailer(goal: &Goal) -> String {
    format!("Ddc-Goal: {}", goal.id)
}

pub(crate) fn own_branch(goal: &Goal) -> String {
    format!("ddc/{}", goal.id)
}

pub(crate) fn start_commit(goal: &Goal) -> Option<&str> {
    let of_the_worktree = goal.state.worktree_base.as_ref().map(|worktree_base| &worktree_base.commit);
    of_the_worktree.or(goal.state.head.as_ref().map(|head| &head.commit))?.as_deref()
}
