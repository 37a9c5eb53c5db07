//! Issues and pull requests on GitHub, through `gh`.

use ddc_core::{Error, Result};
use ddc_text::pattern;
use serde::Deserialize;
use serde_json::json;

use crate::address::ProjectAddress;
use crate::commands::OperatorCommands;
use crate::request::{ForgeIssue, PullRequest, PullRequestRoute};

pub const PROGRAM: &str = "gh";

#[derive(Deserialize)]
struct GitHubIssue {
    title: String,
    body: Option<String>,
    #[serde(default)]
    url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedPullRequest {
    url: String,
    #[serde(default)]
    is_cross_repository: bool,
    head_repository_owner: Option<GitHubAccount>,
}

#[derive(Deserialize)]
struct GitHubAccount {
    login: String,
}

impl ListedPullRequest {
    /// gh lists by the branch's name alone, which anybody's fork may have too.
    fn is_from(&self, fork: Option<&ProjectAddress>) -> bool {
        let owner = self.head_repository_owner.as_ref().filter(|_| self.is_cross_repository);
        match fork {
            Some(fork) => owner.is_some_and(|owner| owner.login.eq_ignore_ascii_case(fork.owner())),
            None => !self.is_cross_repository,
        }
    }
}

fn repo_option(project: Option<&ProjectAddress>) -> Option<String> {
    project.map(|ProjectAddress { host, path, .. }| format!("{host}/{path}"))
}

/// Adds the options that have a value. gh takes the word after an option as its value, even one that starts with `-`.
fn with_options<'a>(args: &[&'a str], options: &[(&'a str, Option<&'a str>)]) -> Vec<&'a str> {
    let given = options.iter().filter_map(|&(name, value)| Some([name, value?]));
    args.iter().copied().chain(given.flatten()).collect()
}

pub async fn issue(
    commands: &OperatorCommands,
    project: Option<&ProjectAddress>,
    number: u64,
) -> Result<ForgeIssue> {
    let (number, repo) = (number.to_string(), repo_option(project));
    let view =
        with_options(&["issue", "view", &number, "--json", "title,body,url"], &[("--repo", repo.as_deref())]);
    let GitHubIssue { title, body, url } = commands.json(PROGRAM, &view, "").await?;
    Ok(ForgeIssue { title, body: body.unwrap_or_default(), url })
}

pub async fn open_or_update(
    commands: &OperatorCommands,
    PullRequestRoute { target, fork }: &PullRequestRoute,
    &PullRequest { branch, base, title, body }: &PullRequest<'_>,
) -> Result<String> {
    let repo = repo_option(target.as_ref());
    let repo = ("--repo", repo.as_deref());
    let fields = "url,isCrossRepository,headRepositoryOwner";
    let list = with_options(&["pr", "list", "--head", branch, "--state", "open", "--json", fields], &[repo]);
    let listed: Vec<ListedPullRequest> = commands.json(PROGRAM, &list, "").await?;
    if let Some(open) = listed.into_iter().find(|listed| listed.is_from(fork.as_ref())) {
        update(commands, &open.url, title, body).await?;
        return Ok(open.url);
    }
    // With `--head`, gh neither pushes nor forks.
    let head = fork.as_ref().map_or(branch.into(), |fork| format!("{}:{branch}", fork.owner()));
    let create = ["pr", "create", "--head", &head, "--title", title, "--body-file", "-"];
    let printed = commands.run(PROGRAM, &with_options(&create, &[repo, ("--base", base)]), body).await?;
    let address = printed.lines().map(str::trim).rfind(|line| line.starts_with("http"));
    address.map(Into::into).ok_or_else(|| Error::system("gh pr create printed no address"))
}

async fn update(commands: &OperatorCommands, url: &str, title: &str, body: &str) -> Result<()> {
    let edited =
        commands.run(PROGRAM, &["pr", "edit", url, "--title", title, "--body-file", "-"], body).await;
    // Older versions, such as Debian's and Ubuntu's, ask for a field that GitHub has removed.
    if edited.as_ref().is_err_and(|error| error.message.contains("Projects (classic)"))
        && let Some(parts) = pattern!(r"^https?://([^/]+)/(.+)/pull/([0-9]+)$").captures(url)
    {
        let endpoint = format!("repos/{}/pulls/{}", &parts[2], &parts[3]);
        let patch = ["api", &endpoint, "--hostname", &parts[1], "--method", "PATCH", "--input", "-"];
        return commands
            .run(PROGRAM, &patch, &json!({"title": title, "body": body}).to_string())
            .await
            .map(drop);
    }
    edited.map(drop)
}
