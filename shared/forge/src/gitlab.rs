//! Issues and merge requests on GitLab, through `glab api`. Unlike `glab mr create`, it takes a description on stdin.

use ddc_core::Result;
use ddc_text::pattern;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use crate::address::ProjectAddress;
use crate::commands::OperatorCommands;
use crate::request::{ForgeIssue, PullRequest, PullRequestRoute};

pub const PROGRAM: &str = "glab";

#[derive(Deserialize)]
struct GitLabIssue {
    title: String,
    description: Option<String>,
    web_url: String,
}

#[derive(Deserialize)]
struct GitLabProject {
    id: u64,
    default_branch: Option<String>,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    source_project_id: Option<u64>,
    web_url: String,
}

/// The part of GitLab's REST API that belongs to one project.
struct ProjectApi<'a> {
    commands: &'a OperatorCommands,
    project: Option<&'a ProjectAddress>,
}

impl ProjectApi<'_> {
    async fn get<T: DeserializeOwned>(&self, resource: &str) -> Result<T> {
        self.call(resource, &[], "").await
    }

    async fn send(&self, method: &str, resource: &str, fields: &Value) -> Result<MergeRequest> {
        let options = ["--method", method, "--header", "Content-Type: application/json", "--input", "-"];
        self.call(resource, &options, &fields.to_string()).await
    }

    async fn call<T: DeserializeOwned>(&self, resource: &str, options: &[&str], input: &str) -> Result<T> {
        let id = self.project.map_or(":fullpath".into(), |project| encoded(&project.path));
        let endpoint = format!("projects/{id}{resource}");
        let mut args = [&["api", &endpoint], options].concat();
        // glab refuses a port here. It takes one from the host's `api_host` setting.
        args.extend(
            self.project
                .and_then(|it| it.host.split(':').next())
                .into_iter()
                .flat_map(|it| ["--hostname", it]),
        );
        self.commands.json(PROGRAM, &args, input).await
    }
}

fn encoded(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

/// GitLab obeys a line such as `/merge` in a description, in the operator's name. It ignores an indented one.
fn without_quick_actions(description: &str) -> String {
    // GitLab drops carriage returns before it looks.
    pattern!(r"(?m)^/\w+(?:[^\w/.]|$)").replace_all(&description.replace('\r', ""), " $0").into_owned()
}

pub async fn issue(
    commands: &OperatorCommands,
    project: Option<&ProjectAddress>,
    number: u64,
) -> Result<ForgeIssue> {
    let GitLabIssue { title, description, web_url } =
        ProjectApi { commands, project }.get(&format!("/issues/{number}")).await?;
    Ok(ForgeIssue { title, body: description.unwrap_or_default(), url: web_url })
}

pub async fn open_or_update(
    commands: &OperatorCommands,
    route: &PullRequestRoute,
    &PullRequest { branch, base, title, body }: &PullRequest<'_>,
) -> Result<String> {
    let target = ProjectApi { commands, project: route.target.as_ref() };
    let source = ProjectApi { commands, project: route.fork.as_ref().or(target.project) };
    let GitLabProject { id: target_id, default_branch } = target.get("").await?;
    let source_id = if route.fork.is_some() { source.get::<GitLabProject>("").await?.id } else { target_id };
    let listed: Vec<MergeRequest> =
        target.get(&format!("/merge_requests?state=opened&source_branch={}", encoded(branch))).await?;
    let mut fields = json!({"title": title, "description": without_quick_actions(body)});
    let sent = match listed.iter().find(|open| open.source_project_id == Some(source_id)) {
        Some(open) => target.send("PUT", &format!("/merge_requests/{}", open.iid), &fields).await?,
        None => {
            fields["source_branch"] = branch.into();
            fields["target_branch"] = base.or(default_branch.as_deref()).into();
            fields["target_project_id"] = target_id.into();
            source.send("POST", "/merge_requests", &fields).await?
        }
    };
    Ok(sent.web_url)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_quick_action_is_indented_and_a_path_is_not() {
        let description = "/\rmerge\n/assign @me\r\n/usr/bin/env\nand /close\n/APPROVE";
        let expected = " /merge\n /assign @me\n/usr/bin/env\nand /close\n /APPROVE";
        assert_eq!(super::without_quick_actions(description), expected);
    }
}
