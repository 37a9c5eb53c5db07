//! Chooses the remotes of a pull request, and finds the projects that they stand for.

use std::net::IpAddr;

use ddc_core::{Error, Result};

use crate::address::ProjectAddress;
use crate::commands::OperatorCommands;
use crate::git_settings::GitSettings;
use crate::request::PullRequestRoute;

/// The hosts at which the public forges take ssh on port 443.
const SSH_HOSTS: [(&str, &str); 2] = [("ssh.github.com", "github.com"), ("altssh.gitlab.com", "gitlab.com")];

#[derive(Debug, PartialEq, Eq)]
pub struct Remotes<'a> {
    /// The branch is pushed here.
    pub push: &'a str,
    /// This has the issues and gets the pull request.
    pub target: &'a str,
}

impl<'a> Remotes<'a> {
    /// `push` is where git would push the base. `target` follows the conventions of gh and glab.
    pub fn choose(settings: &'a GitSettings, base: Option<&str>) -> Result<Self> {
        let mut names = settings.subsections("remote", "url");
        names.retain(|name| !name.starts_with('-'));
        let first_of =
            |choices: &[Option<&'a str>]| choices.iter().flatten().copied().find(|it| names.contains(it));
        let of_base = |name| settings.get(&format!("branch.{}.{name}", base?));
        let (tracked, origin) = (of_base("remote"), Some("origin"));
        let only = names.first().copied().filter(|_| names.len() == 1);
        let push =
            first_of(&[of_base("pushremote"), settings.get("remote.pushdefault"), tracked, origin, only]);
        let push = push.ok_or_else(|| match names.is_empty() {
            true => {
                Error::input("the repository has no remote").hint("add one with `git remote add origin URL`")
            }
            false => Error::input(format!("cannot choose among the remotes {}", names.join(", ")))
                .hint("name one with `git config remote.pushDefault NAME`"),
        })?;
        let set_as_default = names.iter().copied().find(|name| {
            ["gh", "glab"]
                .iter()
                .any(|cli| settings.get(&format!("remote.{name}.{cli}-resolved")) == Some("base"))
        });
        Ok(Self {
            push,
            target: first_of(&[set_as_default, Some("upstream"), tracked, origin]).unwrap_or(push),
        })
    }

    /// No pull request leads from one forge to another, so a target on another forge gives way to the push's remote.
    pub async fn route(&mut self, commands: &OperatorCommands) -> Result<PullRequestRoute> {
        let source = project_of(commands, self.push, true).await?;
        let mut target = project_of(commands, self.target, false).await?;
        if source.as_ref().map(|it| &it.host) != target.as_ref().map(|it| &it.host) {
            self.target = self.push;
            target = project_of(commands, self.push, false).await?;
        }
        let fork = source.filter(|source| target.as_ref().is_some_and(|target| source.is_fork_of(target)));
        Ok(PullRequestRoute { target, fork })
    }
}

/// A full URL is taken as it is written, since `insteadOf` may lead to a mirror. A shorthand is expanded by git.
async fn project_of(
    commands: &OperatorCommands,
    remote: &str,
    for_push: bool,
) -> Result<Option<ProjectAddress>> {
    let setting = |name| commands.settings.all(&format!("remote.{remote}.{name}")).next().map(str::to_owned);
    let written = setting("pushurl").filter(|_| for_push).or_else(|| setting("url"));
    let mut project =
        written.and_then(|url| ProjectAddress::of_remote(&url)).filter(|it| it.host.contains('.'));
    if project.is_none() {
        let direction = if for_push { "--push" } else { "--no-push" };
        let expanded = commands.git_line(&["remote", "get-url", direction, remote]).await?;
        project = expanded.and_then(|url| ProjectAddress::of_remote(&url));
    }
    if let Some(project) = project.as_mut().filter(|project| project.uses_ssh) {
        let ssh_settings = commands.run("ssh", &["-G", &project.host], "").await.unwrap_or_default();
        project.host = web_host(&project.host, &ssh_settings).into();
    }
    Ok(project)
}

/// Resolves an alias by what `ssh -G` prints for it.
fn web_host<'a>(alias: &'a str, ssh_settings: &'a str) -> &'a str {
    let named = ssh_settings.lines().find_map(|line| line.strip_prefix("hostname "));
    let host = named.filter(|name| name.parse::<IpAddr>().is_err()).unwrap_or(alias);
    SSH_HOSTS.iter().find(|(ssh, _)| *ssh == host).map_or(host, |(_, web)| web)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remotes_are_chosen_as_git_and_gh_choose_them() {
        for (names, more, expected) in [
            ("", "", None),
            ("a b", "", None),
            ("a", "", Some(("a", "a"))),
            ("a origin", "branch.main.remote=.", Some(("origin", "origin"))),
            ("a origin", "branch.main.remote=a", Some(("a", "a"))),
            ("a origin", "branch.main.remote=origin, remote.pushdefault=a", Some(("a", "origin"))),
            ("a b origin", "branch.main.pushremote=b, remote.pushdefault=a", Some(("b", "origin"))),
            ("origin upstream", "branch.main.remote=origin", Some(("origin", "upstream"))),
            ("origin upstream", "remote.origin.gh-resolved=base", Some(("origin", "origin"))),
        ] {
            let urls: String = names.split_whitespace().map(|name| format!("remote.{name}.url=x,")).collect();
            let settings = GitSettings::in_file("config", &(urls + more));
            let chosen = Remotes::choose(&settings, Some("main")).ok();
            assert_eq!(chosen.map(|it| (it.push, it.target)), expected, "{names}: {more}");
        }
    }

    #[test]
    fn an_ssh_alias_stands_for_its_web_host() {
        assert_eq!(web_host("work", "user git\nhostname ssh.github.com\nport 443\n"), "github.com");
        assert_eq!(web_host("git.example.com", "hostname 192.0.2.1\n"), "git.example.com");
        assert_eq!(web_host("github.com", ""), "github.com");
    }
}
