//! The real `gh`, driven through ddc against a stand-in forge on loopback.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::support::{Output, World, repository};

const TOKEN: &str = "dummy-forge-token";
/// gh uses plain HTTP for this host, so the stand-in needs no certificate.
const PROJECT: &str = "http://github.localhost/acme/greeter";

/// A repository whose `origin` is a project on the stand-in. Pushes to it land in `origin.git`.
struct HostedProject {
    world: World,
    stand_in: Child,
    proxy: String,
}

impl HostedProject {
    fn new() -> Self {
        let world = World::new();
        symlink(which::which("gh").expect("gh is on the PATH"), world.path("bin/gh")).unwrap();
        world.write("README.md", "Greets.").commit_all().sh(&format!(
            "git branch -M trunk; git init -q --bare ../origin.git; git remote add origin {PROJECT}.git
             git config url.{}.insteadOf {PROJECT}.git; git push -q origin trunk",
            world.path("origin.git").display()
        ));
        let mut python = Command::new("python3");
        python.arg(repository().join("tests/forge/stand_in.py")).arg(world.path("log/forge"));
        let mut stand_in =
            python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let proxy = BufReader::new(stand_in.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { world, stand_in, proxy }
    }

    fn goal(&self, args: &[&str]) -> Output {
        let variables = [
            ("HTTP_PROXY", self.proxy.as_str()),
            ("HTTPS_PROXY", self.proxy.as_str()),
            ("GH_TOKEN", TOKEN),
            ("GH_TELEMETRY", "0"),
        ];
        Output::of(self.world.goal_command(args).envs(variables))
    }

    /// This field of each pull request that was created or edited, in order.
    fn logged(&self, field: &str) -> Vec<String> {
        let field_of =
            |line| serde_json::from_str::<Value>(line).unwrap()[field].as_str().unwrap().to_owned();
        self.world.log("forge").lines().map(field_of).collect()
    }

    fn pushed_greeting(&self, branch: &str) -> String {
        self.world.sh(&format!("git -C ../origin.git show {branch}:greeting.txt"))
    }
}

impl Drop for HostedProject {
    /// Waiting closes the stand-in's stdin, which ends it.
    fn drop(&mut self) {
        let _ = self.stand_in.wait();
    }
}

#[test]
#[ignore = "needs gh and python3 on the PATH"]
fn real_gh_turns_an_issue_into_a_pull_request_that_a_revision_updates() {
    let project = HostedProject::new();
    let world = &project.world;
    world.install("pre-push", &format!("echo ran >{}", world.path("log/hook").display()));
    world.sh("mkdir -p .git/hooks; cp ../bin/pre-push .git/hooks/");
    world.worker(r#"env >"$LOG/environment"; echo hello >greeting.txt; echo Done."#);

    let check = "grep -q hello greeting.txt";
    let run = ["run", "--issue", "7", "--pr", "--check", check, "--judge", "checks", "--json"];
    let first = project.goal(&run).exits(0).record();
    let id = first["id"].as_str().unwrap();
    let (branch, address) = (format!("ddc/{id}"), format!("{PROJECT}/pull/1"));
    let prompt = world.prompt("worker", 1);
    assert!(prompt.contains("The greeting is missing") && prompt.contains("Write hello into"), "{prompt}");
    assert_eq!(first["delivery"]["pull_request"], address);
    assert_eq!(project.pushed_greeting(&branch), "hello\n");
    assert_eq!(project.logged("action"), ["created"]);
    assert_eq!(project.logged("head"), [branch.as_str()]);
    assert_eq!(project.logged("base"), ["trunk"]);
    assert!(project.logged("body")[0].contains(check), "the body shows the proof");
    assert!(world.log("environment").contains("PATH=") && !world.log("environment").contains(TOKEN));

    assert_eq!(project.goal(&run).exits(0).record()["id"], id, "the issue gets no second goal");

    world.worker("echo 'hello, world' >greeting.txt; echo Done.");
    let revised = project.goal(&["revise", id, "Greet the whole world", "--json"]).exits(0).record();
    assert_eq!(revised["delivery"]["pull_request"], address);
    assert_eq!(project.pushed_greeting(&branch), "hello, world\n");
    assert_eq!(project.logged("action"), ["created", "edited"]);
    assert_eq!(world.log("hook"), "");
}
