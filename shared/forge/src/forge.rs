//! The forge that a repository's remotes lead to.

use std::path::Path;

use ddc_core::Result;
use ddc_text::{excerpt, one_line};

use crate::address::{IssueReference, ProjectAddress};
use crate::commands::OperatorCommands;
use crate::push::{ensure_pushable, push, remote_has_branch};
use crate::remotes::Remotes;
use crate::request::{ForgeIssue, PullRequest, PullRequestRoute};
use crate::{github, gitlab};

/// GitLab takes 255 characters, and GitHub one more.
const LONGEST_TITLE: usize = 255;
/// GitHub takes 65,536 characters.
const LONGEST_BODY: usize = 65_000;
const GITLAB_HOST_VARIABLES: [&str; 3] = ["GITLAB_HOST", "GITLAB_URI", "GL_HOST"];

pub struct Forge<'a> {
    root: &'a Path,
}

impl<'a> Forge<'a> {
    /// `root` is that of the operator's own repository, and not a worker's view of it.
    pub fn at(root: &'a Path) -> Self {
        Self { root }
    }

    /// `reference` is `12`, `#12` or an issue's URL. Anything else is an input error.
    pub async fn issue(&self, reference: &str) -> Result<ForgeIssue> {
        let IssueReference { number, mut project, is_gitlab_url } = IssueReference::parse(reference)?;
        let commands = OperatorCommands::at(self.root).await?;
        // Without a remote, the CLI may still know the project from its own settings.
        if project.is_none()
            && let Ok(mut remotes) =
                Remotes::choose(&commands.settings, current_branch(&commands).await?.as_deref())
        {
            project = remotes.route(&commands).await?.target;
        }
        let kind = if is_gitlab_url { ForgeKind::GitLab } else { ForgeKind::of(project.as_ref(), &commands) };
        match kind {
            ForgeKind::GitHub => github::issue(&commands, project.as_ref(), number).await,
            ForgeKind::GitLab => gitlab::issue(&commands, project.as_ref(), number).await,
        }
    }

    /// Checks that there is a remote to push to, and that the forge's CLI is installed. It uses no network.
    pub async fn ensure_ready(&self) -> Result<()> {
        let commands = OperatorCommands::at(self.root).await?;
        prepare(&commands, current_branch(&commands).await?.as_deref()).await.map(drop)
    }

    /// Pushes the local branch, then opens its pull request or updates the title and body of the open one. Returns
    /// its address. Doing this twice is harmless.
    pub async fn publish(&self, request: &PullRequest<'_>) -> Result<String> {
        let commands = OperatorCommands::at(self.root).await?;
        let (remotes, route, kind) = prepare(&commands, request.base).await?;
        push(&commands, remotes.push, request.branch).await?;
        let base = match request.base.filter(|base| *base != request.branch) {
            Some(base) if remote_has_branch(&commands, remotes.target, base).await? => Some(base),
            _ => None,
        };
        let (title, body) = (one_line(request.title, LONGEST_TITLE), excerpt(request.body, LONGEST_BODY));
        let request = PullRequest { branch: request.branch, base, title: &title, body: &body };
        let address = match kind {
            ForgeKind::GitHub => github::open_or_update(&commands, &route, &request).await,
            ForgeKind::GitLab => gitlab::open_or_update(&commands, &route, &request).await,
        };
        address.map_err(|error| error.within(format!("{} was pushed to {}", request.branch, remotes.push)))
    }
}

/// Makes every check that needs no network.
async fn prepare<'a>(
    commands: &'a OperatorCommands,
    base: Option<&str>,
) -> Result<(Remotes<'a>, PullRequestRoute, ForgeKind)> {
    let mut remotes = Remotes::choose(&commands.settings, base)?;
    ensure_pushable(commands, remotes.push).await?;
    let route = remotes.route(commands).await?;
    let kind = ForgeKind::of(route.target.as_ref(), commands);
    commands.find(kind.program())?;
    Ok((remotes, route, kind))
}

async fn current_branch(commands: &OperatorCommands) -> Result<Option<String>> {
    commands.git_line(&["branch", "--show-current"]).await
}

#[derive(Clone, Copy)]
enum ForgeKind {
    GitHub,
    GitLab,
}

impl ForgeKind {
    /// Where the host does not tell, the CLI that is installed does.
    fn of(project: Option<&ProjectAddress>, commands: &OperatorCommands) -> Self {
        let host = project.map_or("", |project| &project.host);
        let mut gitlab_hosts = GITLAB_HOST_VARIABLES.iter().filter_map(|name| commands.variable(name));
        let is_named = gitlab_hosts.any(|url| url.split('/').any(|part| !part.is_empty() && part == host));
        let is_installed = |kind: Self| commands.find(kind.program()).is_ok();
        let has_only_glab = is_installed(Self::GitLab) && !is_installed(Self::GitHub);
        if is_named || host.contains("gitlab") || has_only_glab && !host.contains("github") {
            Self::GitLab
        } else {
            Self::GitHub
        }
    }

    fn program(self) -> &'static str {
        match self {
            Self::GitHub => github::PROGRAM,
            Self::GitLab => gitlab::PROGRAM,
        }
    }
}
