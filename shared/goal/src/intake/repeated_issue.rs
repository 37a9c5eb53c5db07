//! An issue that has a pull request under way gets no second one.

use ddc_core::Result;
use ddc_core::goal::Status;
use ddc_event::Watcher;
use ddc_workspace::Repository;

use crate::intake::new_goal::NewGoal;
use crate::intake::revising::revise;
use crate::writable_home::WritableHome;

pub enum IssueWork {
    New(Box<NewGoal>),
    /// The id of the goal that has the issue as it stands.
    Earlier(String),
}

/// An issue whose text has changed becomes a revision on its branch.
pub async fn work_for_issue(home: &WritableHome, new: NewGoal, watcher: &dyn Watcher) -> Result<IssueWork> {
    let issue = new.setup.issue.as_deref().filter(|_| new.setup.pull_request);
    let goals = issue.map_or(Ok(vec![]), |issue| home.store.of_issue(issue))?;
    let root = new.setup.target_root();
    let Some(earlier) = goals.into_iter().rfind(|it| it.setup.pull_request && it.setup.target_root() == root)
    else {
        return Ok(IssueWork::New(Box::new(new)));
    };
    let repository = Repository::at(root);
    let is_open = match &earlier.state.delivery.branch {
        Some(name) => repository.tip_of(name).await.is_some() && !repository.has_merged(name).await,
        None => !earlier.state.has_ended(),
    };
    let (text, is_done) = (ddc_redact::mask(&new.contract.goal), earlier.state.status() == Status::Done);
    if is_open && earlier.contract.goal.starts_with(&*text) {
        watcher.notice(&format!("Goal {} has this issue already.", earlier.id));
        Ok(IssueWork::Earlier(earlier.id))
    } else if is_open && is_done {
        Ok(IssueWork::New(Box::new(revise(home, &earlier.id, Some(&new.contract.goal), watcher)?)))
    } else {
        Ok(IssueWork::New(Box::new(new)))
    }
}
