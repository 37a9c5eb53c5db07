"""A stand-in for the APIs of GitHub and GitLab, with as much of each as ddc's calls need.

Usage: stand_in.py LOG

It prints its address, and serves until its stdin is closed. Clients use it as their HTTP proxy, and it forwards
nothing. It takes only the token `dummy-forge-token`. Every project has issue 7, and `main` as its default branch.
Each pull request that is created or edited is appended to LOG as a line of JSON.
"""

import json
import re
import sys
import threading
from dataclasses import asdict, dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

TOKEN = "dummy-forge-token"
ISSUE_NUMBER = 7
ISSUE_TITLE = "The greeting is missing"
ISSUE_BODY = "Write hello into greeting.txt."
DEFAULT_BRANCH = "main"

Json = dict[str, Any]


@dataclass
class PullRequest:
    number: int
    url: str
    project: str
    head_project: str
    head: str
    base: str
    title: str
    body: str


class Forge:
    def __init__(self, log: Path) -> None:
        self.log = log
        self.projects: list[str] = []
        self.pulls: list[PullRequest] = []

    def id_of(self, project: str) -> int:
        if project not in self.projects:
            self.projects.append(project)
        return self.projects.index(project) + 1

    def open_in(self, project: str, head: str) -> list[PullRequest]:
        return [pull for pull in self.pulls if (pull.project, pull.head) == (project, head)]

    def create(self, pages: str, **fields: str) -> PullRequest:
        """Unlike a real forge it allows a duplicate, so that the log shows one."""
        number = len(self.pulls) + 1
        self.pulls.append(PullRequest(number, f"{pages}/{number}", **fields))
        return self.record("created", self.pulls[-1])

    def edit(self, number: int, title: str, body: str) -> PullRequest:
        pull = self.pulls[number - 1]
        pull.title, pull.body = title, body
        return self.record("edited", pull)

    def record(self, action: str, pull: PullRequest) -> PullRequest:
        with self.log.open("a") as log:
            print(json.dumps({"action": action, **asdict(pull)}), file=log)
        return pull


def github_pull(pull: PullRequest) -> Json:
    return {
        "id": str(pull.number),
        "number": pull.number,
        "url": pull.url,
        "state": "OPEN",
        "title": pull.title,
        "body": pull.body,
        "baseRefName": pull.base,
        "headRefName": pull.head,
        "isCrossRepository": pull.head_project != pull.project,
        "headRepositoryOwner": {"login": pull.head_project.split("/")[0]},
    }


def github(forge: Forge, query: str, variables: Json) -> Json:
    """Answers by the operation's name, which is gh's own. An unknown operation or issue raises a LookupError."""
    operation = re.findall(r"(?:query|mutation) (\w+)", query)[0]
    owner, name = variables.get("owner"), variables.get("repo") or variables.get("name")
    project, given = f"{owner}/{name}", variables.get("input", {})
    match operation:
        case "RepositoryInfo":
            default = {"name": DEFAULT_BRANCH}
            return {
                "repository": {
                    "id": project,
                    "name": name,
                    "owner": {"login": owner},
                    "defaultBranchRef": default,
                }
            }
        case "IssueByNumber" if variables["number"] == ISSUE_NUMBER:
            url = f"http://github.localhost/{project}/issues/{ISSUE_NUMBER}"
            issue = {"__typename": "Issue", "title": ISSUE_TITLE, "body": ISSUE_BODY, "url": url}
            return {"repository": {"hasIssuesEnabled": True, "issue": issue}}
        case "PullRequestList" | "PullRequestForBranch":
            pulls = forge.open_in(project, variables.get("headBranch") or variables["headRefName"])
            return {"repository": {"pullRequests": {"nodes": [github_pull(pull) for pull in pulls]}}}
        case "PullRequestByNumber":
            return {"repository": {"pullRequest": github_pull(forge.pulls[variables["pr_number"] - 1])}}
        case "PullRequestProjectItems":
            return {"repository": {"pullRequest": {"projectItems": {"nodes": []}}}}
        case "PullRequestCreate":
            project = given["repositoryId"]
            fork_owner, _, head = given["headRefName"].rpartition(":")
            pull = forge.create(
                f"http://github.localhost/{project}/pull",
                project=project,
                head_project=f"{fork_owner}/{project.split('/')[1]}" if fork_owner else project,
                head=head,
                base=given["baseRefName"],
                title=given["title"],
                body=given["body"],
            )
            return {"createPullRequest": {"pullRequest": {"id": str(pull.number), "url": pull.url}}}
        case "PullRequestUpdate":
            forge.edit(int(given["pullRequestId"]), given["title"], given["body"])
            return {"updatePullRequest": {"__typename": "UpdatePullRequestPayload"}}
    raise LookupError(f"nothing answers {operation} with {variables}")


def gitlab(forge: Forge, method: str, path: str, given: Json) -> Json | list[Json]:
    def merge_request(pull: PullRequest) -> Json:
        return {"iid": pull.number, "web_url": pull.url, "source_project_id": forge.id_of(pull.head_project)}

    project, *resource = map(unquote, path.removeprefix("/api/v4/projects/").split("/"))
    match method, resource:
        case "GET", []:
            return {"id": forge.id_of(project), "default_branch": DEFAULT_BRANCH}
        case "GET", ["issues", number] if number == str(ISSUE_NUMBER):
            url = f"http://gitlab.localhost/{project}/-/issues/{number}"
            return {"title": ISSUE_TITLE, "description": ISSUE_BODY, "web_url": url}
        case "GET", ["merge_requests"]:
            return [merge_request(pull) for pull in forge.open_in(project, given["source_branch"])]
        case "POST", ["merge_requests"]:
            target = forge.projects[given["target_project_id"] - 1]
            pull = forge.create(
                f"http://gitlab.localhost/{target}/-/merge_requests",
                project=target,
                head_project=project,
                head=given["source_branch"],
                base=given["target_branch"],
                title=given["title"],
                body=given["description"],
            )
            return merge_request(pull)
        case "PUT", ["merge_requests", number]:
            return merge_request(forge.edit(int(number), given["title"], given["description"]))
    raise LookupError(f"nothing answers {method} {path}")


def serve(forge: Forge) -> None:
    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            url = urlsplit(self.path)
            content = self.content()
            given: Json = json.loads(content) if content else dict(parse_qsl(url.query))
            login = self.headers.get("Authorization") or self.headers.get("Private-Token", "")
            try:
                if login.split(" ")[-1] != TOKEN:
                    self.reply(HTTPStatus.UNAUTHORIZED, {"message": "Bad credentials"})
                elif url.path == "/graphql":
                    self.reply(
                        HTTPStatus.OK, {"data": github(forge, given["query"], given.get("variables", {}))}
                    )
                elif self.command == "PATCH" and (pull := re.fullmatch(r"/repos/.+/pulls/(\d+)", url.path)):
                    self.reply(HTTPStatus.OK, asdict(forge.edit(int(pull[1]), given["title"], given["body"])))
                else:
                    self.reply(HTTPStatus.OK, gitlab(forge, self.command, url.path, given))
            except LookupError as error:
                self.reply(HTTPStatus.NOT_FOUND, {"message": str(error)})

        do_GET = do_POST = do_PUT = do_PATCH = answer

        def content(self) -> bytes:
            if self.headers.get("Transfer-Encoding") != "chunked":
                return self.rfile.read(int(self.headers.get("Content-Length", 0)))
            content = b""
            while size := int(self.rfile.readline(), 16):
                content += self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
            return content

        def reply(self, status: HTTPStatus, document: object) -> None:
            content = json.dumps(document).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    serve(Forge(Path(sys.argv[1])))
