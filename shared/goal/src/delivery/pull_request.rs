//! Pushing a goal's branch, and opening or updating its pull request.

use ddc_core::Result;
use ddc_core::goal::{Delivery, Goal, Input, Status};
use ddc_event::Watcher;
use ddc_forge::{Forge, PullRequest};
use ddc_workspace::Repository;

use crate::journal::Journal;
use crate::writable_home::WritableHome;

/// The goals on a branch, of which at least one waits to be published.
pub struct Publication {
    branch: String,
    /// Oldest first.
    pub goals: Vec<Goal>,
}

impl Publication {
    /// `None` unless the goal or its run has asked for a pull request, and it is committed and has not been pushed.
    pub fn due_for(home: &WritableHome, goal: &Goal, is_asked: bool) -> Result<Option<Self>> {
        let Goal { setup, state, .. } = home.store.find(&goal.id)?;
        let is_due = (setup.pull_request || is_asked)
            && state.status() == Status::Done
            && state.delivery.pull_request.is_none();
        let Some(branch) = state.delivery.branch.filter(|_| is_due) else { return Ok(None) };
        Ok(Some(Self { goals: home.store.on_branch(setup.target_root(), &branch)?, branch }))
    }

    pub async fn publish(&self, home: &WritableHome, report: &str, watcher: &dyn Watcher) -> Result<()> {
        let first = &self.goals[0];
        let (root, repository) = (first.setup.target_root(), Repository::at(first.setup.target_root()));
        let name = first
            .setup
            .task
            .as_ref()
            .map(|task| task.context.trim_start_matches("# "))
            .unwrap_or(&first.contract.goal);
        let title = ddc_workspace::in_the_style_of(
            &repository.recent_subjects().await,
            name.lines().next().unwrap_or_default(),
        );
        let closes = self
            .goals
            .iter()
            .find_map(|goal| goal.setup.issue.as_ref())
            .map(|url| format!("Closes {url}\n\n"));
        let base = first.state.worktree_base.as_ref().and_then(|base| base.branch.as_deref());
        watcher.notice(&format!("Pushing {}", self.branch));
        let request = PullRequest {
            branch: &self.branch,
            base,
            title: &title,
            body: &(closes.unwrap_or_default() + report),
        };
        let address = Forge::at(root).publish(&request).await.map_err(|error| {
            let hint = error.hint.as_ref().map(|hint| format!("{hint}; then ")).unwrap_or_default();
            let retry =
                format!("{hint}`ddc-goal resume {}` tries again", self.goals[self.goals.len() - 1].id);
            error
                .within(format!("the work is committed on {}, and has no pull request", self.branch))
                .hint(retry)
        })?;
        for goal in
            self.goals.iter().filter(|goal| goal.state.delivery.pull_request.as_ref() != Some(&address))
        {
            let delivery = Delivery { pull_request: Some(address.clone()), ..goal.state.delivery.clone() };
            Journal::new(&home.store, goal, watcher).apply(Input::Delivered(delivery))?;
        }
        Ok(())
    }
}
