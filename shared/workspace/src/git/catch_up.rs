//! Bringing what a person has committed elsewhere onto a plan's branch, which nobody has checked out.

use std::path::Path;

use ddc_core::{Error, Result};
use ddc_process::Scratch;

use crate::git::command::Git;
use crate::git::commit::write_commit;
use crate::git::repository::Repository;

/// Merges `base` into `branch` if the plan has changed on it. The branch gets that plan as `tick` leaves it, so ticks
/// never conflict with a person's edits. Returns whether it merged.
pub async fn catch_up_with_plan(
    repository: Repository<'_>,
    [branch, base]: [&str; 2],
    plan: &Path,
    tick: impl Fn(&str) -> String,
) -> Result<bool> {
    let (root, plan) = (repository.root(), plan.to_string_lossy());
    let tips = (repository.tip_of_idle_branch(branch).await, repository.tip_of(base).await);
    let (git, (Some(tip), Some(theirs))) = (Git::at(root), tips) else { return Ok(false) };
    let changed = ["diff", "--name-only", "--diff-filter=AM", &format!("{tip}...{theirs}"), "--", &plan];
    if git.lines(&changed).await?.is_empty() {
        return Ok(false);
    }
    let text = git.output(&["cat-file", "blob", &format!("{theirs}:{plan}")], "").await?;
    let text = String::from_utf8_lossy(&text);
    let unticked = with_file(root, &tip, &plan, &text).await?;
    let ours = git.line(&["commit-tree", &unticked, "-p", &tip, "-m", "Take the edited plan"]).await?;
    let merged = git.line(&["merge-tree", "--write-tree", &ours, &theirs]).await.map_err(|_| {
        Error::input(format!("the plan has changed on {base}, which conflicts with {branch}"))
            .hint(format!("merge the finished tasks with `git merge {branch}`, and run the plan again"))
    })?;
    let tree = with_file(root, &merged, &plan, &tick(&text)).await?;
    let message = format!("Merge branch '{base}' into {branch}\n");
    let id = write_commit(root, &tree, &[tip.clone(), theirs], &message).await?;
    git.move_ref(&format!("refs/heads/{branch}"), Some(&tip), &id, &[]).await.map(|()| true)
}

/// Returns the id of a copy of the tree in which this file has this text.
async fn with_file(root: &Path, tree: &str, path: &str, text: &str) -> Result<String> {
    let scratch = Scratch::create()?;
    let git = Git::with_index(root, scratch.path().join("index"));
    let blob = git.lines_with_input(&["hash-object", "-w", "--stdin"], text).await?.concat();
    git.lines(&["read-tree", tree]).await?;
    git.lines(&["update-index", "--add", "--cacheinfo", "100644", &blob, path]).await?;
    git.line(&["write-tree"]).await
}
