//! Reads the addresses of remotes and issues.

use ddc_core::{Error, Result};
use ddc_text::{one_line, pattern};
use url::Url;

/// A project on a forge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProjectAddress {
    /// It has a port only if that is the web server's.
    pub host: String,
    /// `owner/name`, or `group/subgroup/name` on GitLab.
    pub path: String,
    /// With ssh, the host may be an alias.
    pub uses_ssh: bool,
}

impl ProjectAddress {
    /// Returns nothing for a local path. A login in the URL is left out.
    pub fn of_remote(remote: &str) -> Option<Self> {
        let url = match pattern!(r"^([^/:]+):(/?[^/:].*)$").captures(remote) {
            Some(scp) => Url::parse(&format!("ssh://{}/{}", &scp[1], &scp[2])),
            None => Url::parse(remote),
        };
        let url = url.ok()?;
        let path = url.path().trim_matches('/');
        Self::on(&url, path.strip_suffix(".git").unwrap_or(path))
    }

    fn on(url: &Url, path: &str) -> Option<Self> {
        let name = url.host_str().filter(|name| !name.starts_with('-'))?.to_ascii_lowercase();
        let host = match url.port().filter(|_| url.scheme().starts_with("http")) {
            Some(port) => format!("{name}:{port}"),
            None => name,
        };
        path.contains('/').then(|| Self { host, path: path.into(), uses_ssh: url.scheme().contains("ssh") })
    }

    pub fn owner(&self) -> &str {
        self.path.split('/').next().unwrap_or_default()
    }

    pub fn is_fork_of(&self, other: &Self) -> bool {
        self.host == other.host && !self.path.eq_ignore_ascii_case(&other.path)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct IssueReference {
    pub number: u64,
    /// A bare number names none.
    pub project: Option<ProjectAddress>,
    /// Only GitLab puts `/-/` between a project and its pages.
    pub is_gitlab_url: bool,
}

impl IssueReference {
    pub fn parse(reference: &str) -> Result<Self> {
        let reference = reference.trim();
        Self::of_number(reference).or_else(|| Self::of_url(reference)).ok_or_else(|| {
            Error::input(format!("`{}` does not name an issue", one_line(reference, 200)))
                .hint("give its number, such as 12, or its URL")
        })
    }

    fn of_number(reference: &str) -> Option<Self> {
        let number = pattern!(r"^#?([1-9][0-9]*)$").captures(reference)?[1].parse().ok()?;
        Some(Self { number, project: None, is_gitlab_url: false })
    }

    fn of_url(reference: &str) -> Option<Self> {
        let url = Url::parse(reference).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
        let parts = pattern!(r"^/([\w./-]+?)/(issues|-/issues|-/work_items)/([1-9][0-9]*)/?$")
            .captures(url.path())?;
        Some(Self {
            number: parts[3].parse().ok()?,
            project: Some(ProjectAddress::on(&url, &parts[1])?),
            is_gitlab_url: parts[2].starts_with('-'),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn spelled(project: ProjectAddress) -> String {
        format!("{} {}", project.host, project.path)
    }

    #[test]
    fn a_remote_is_read_in_each_form_that_git_takes() {
        for (remote, expected) in [
            ("https://me:secret@GitHub.com/acme/calc.git/", Some("github.com acme/calc")),
            ("https://git.example.com:8443/a/b/calc", Some("git.example.com:8443 a/b/calc")),
            ("ssh://git@git.example.com:2222/acme/calc.git", Some("git.example.com acme/calc")),
            ("git@github.com:acme/calc.git", Some("github.com acme/calc")),
            ("work:/acme/calc", Some("work acme/calc")),
            ("../origin.git", None),
            ("/srv/a:b/calc.git", None),
            ("file:///srv/acme/calc.git", None),
            ("ext::ssh host/path", None),
            ("-oOption:acme/calc", None),
        ] {
            assert_eq!(ProjectAddress::of_remote(remote).map(spelled).as_deref(), expected, "{remote}");
        }
    }

    #[test]
    fn an_issue_is_a_number_or_a_url() {
        for (reference, project, is_gitlab_url) in [
            ("12", None, false),
            (" #12\n", None, false),
            ("https://github.com/acme/calc/issues/12#issuecomment-3", Some("github.com acme/calc"), false),
            ("https://git.example.com/a/b/calc/-/issues/12/", Some("git.example.com a/b/calc"), true),
            ("https://gitlab.com/acme/issues/-/work_items/12?x=1", Some("gitlab.com acme/issues"), true),
        ] {
            let issue = IssueReference::parse(reference).unwrap();
            assert_eq!((issue.number, issue.is_gitlab_url), (12, is_gitlab_url), "{reference}");
            assert_eq!(issue.project.map(spelled).as_deref(), project);
        }
    }

    #[test]
    fn anything_else_is_an_input_error() {
        let urls =
            ["https://github.com/acme/calc/pull/12", "ftp://host/a/b/issues/1", "https://host/issues/1"];
        for reference in
            ["", "0", "-1", "+1", "--web", "12 --web", "99999999999999999999"].iter().chain(&urls)
        {
            let error = IssueReference::parse(reference).unwrap_err();
            assert_eq!(error.kind, ddc_core::error::ErrorKind::Input, "{reference}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_host_is_an_option_or_holds_a_login(
            address in "(https://|ssh://|)(me:pw@|git@|)[-a.é]{1,3}[:/][-a/]{1,3}/[-a ]{1,3}(/issues/1)?",
        ) {
            let of_issue = IssueReference::parse(&address).ok().and_then(|issue| issue.project);
            for project in ProjectAddress::of_remote(&address).into_iter().chain(of_issue) {
                prop_assert!(!project.host.starts_with('-') && !project.host.contains(['@', '/', ' ']));
            }
        }
    }
}
