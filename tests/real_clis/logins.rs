//! Subscription logins, with made-up tokens. A refresh token works once.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::json;

use super::{Rig, bash, exec, structured};
use crate::support::model_server::{ModelServer, Step, ballot, text};
use crate::support::{Output, repository, signal, wait_until};

const CLIS: [&str; 2] = ["claude", "codex"];

struct Subscriber {
    rig: Rig,
    cli: &'static str,
    token_server: Child,
}

impl Subscriber {
    /// `life` is the number of seconds until the login expires.
    fn new(cli: &'static str, life: i64, steps: Vec<Step>) -> Self {
        let rig = Rig::new(steps.clone(), steps);
        let mut python = Command::new("python3");
        python.arg(repository().join("tests/real_clis/token_server.py")).arg(rig.world.path("log"));
        let mut token_server =
            python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let port = BufReader::new(token_server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (log, claude, codex) = (rig.world.path("log"), &rig.claude.url, &rig.codex.url);
        let authority = log.join("authority.pem");
        let variables = format!(
            "HTTPS_PROXY = 'http://127.0.0.1:{port}'\nNO_PROXY = '127.0.0.1'\nNODE_EXTRA_CA_CERTS = {authority:?}\nSSL_CERT_FILE = {authority:?}\n\
             ANTHROPIC_BASE_URL = '{claude}'\nCLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = '1'"
        );
        rig.world.put(
            "home/config.toml",
            format!("[container]\nwritable = [{log:?}]\n[runtimes.{cli}.env]\n{variables}"),
        );
        rig.world.put(
            "user/.codex/config.toml",
            format!("openai_base_url = '{codex}/v1'\nanalytics.enabled = false"),
        );
        let this = Self { rig, cli, token_server };
        this.log_in(life);
        this
    }

    fn file(&self) -> &'static str {
        if self.cli == "claude" { "user/.claude/.credentials.json" } else { "user/.codex/auth.json" }
    }

    fn log_in(&self, life: i64) {
        let end = Timestamp::now().as_second() + life;
        let claims = json!({"exp": end, "https://api.openai.com/auth": {"chatgpt_account_id": "a"}});
        let token = format!("e30.{}.access-0", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
        let login = match self.cli {
            "claude" => json!({"claudeAiOauth":
                {"accessToken": token, "refreshToken": "refresh-0", "expiresAt": end * 1000, "scopes": ["user:inference"]}}),
            _ => json!({"auth_mode": "chatgpt", "last_refresh": Timestamp::now(),
                "tokens": {"id_token": token, "access_token": token, "refresh_token": "refresh-0", "account_id": "a"}}),
        };
        self.rig.world.put(self.file(), login.to_string());
    }

    fn start(&self, more: &[&str]) -> Child {
        let goal = ["run", "Write hello.txt", "--check", "ls hello.txt", "--worker", self.cli];
        self.rig.world.start(&[&goal, more].concat())
    }

    fn server(&self) -> &ModelServer {
        if self.cli == "claude" { &self.rig.claude } else { &self.rig.codex }
    }

    fn has_the_new_token(&self) -> bool {
        std::fs::read_to_string(self.rig.world.path(self.file())).unwrap().contains("refresh-1")
    }

    #[track_caller]
    fn assert_renewed_once(&self) {
        assert_eq!(
            (&*self.rig.world.log("renewals"), self.has_the_new_token()),
            ("renewed\n", true),
            "{}",
            self.cli
        );
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.token_server.wait().unwrap();
    }
}

fn shell(cli: &str, command: &str) -> Step {
    if cli == "claude" { bash(command) } else { exec(command) }
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn a_login_that_runs_out_in_mid_turn_is_renewed_in_the_users_file_and_serves_the_judge_too() {
    for cli in CLIS {
        let work =
            "echo y >~/../log/working; until [ -e ~/../log/go ]; do sleep 0.05; done; echo hello >hello.txt";
        let verdict = if cli == "claude" { structured(ballot(true)) } else { text(ballot(true)) };
        let user = Subscriber::new(cli, 3600, vec![shell(cli, work), text("Done."), verdict]);
        let run = user.start(&[]);
        user.rig.world.wait_for_log("working");
        user.log_in(60);
        wait_until("the user's file has the new token", || user.has_the_new_token());
        user.rig.world.put("log/go", "");
        Output::wait_for(run).exits(0);
        user.assert_renewed_once();
        assert!(user.server().logins().last().unwrap().ends_with("access-1"), "{cli}");
    }
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn goals_side_by_side_spend_an_expired_logins_token_once() {
    for cli in CLIS {
        let user = Subscriber::new(cli, -60, vec![text("Done."); 3]);
        user.rig.world.write("hello.txt", "").commit_all();
        let runs = [(); 3].map(|()| user.start(&["--worktree", "--judge", "checks", "--max-rounds", "1"]));
        runs.into_iter().for_each(|run| _ = Output::wait_for(run));
        user.assert_renewed_once();
        assert_eq!(
            user.server().logins().iter().filter(|token| token.ends_with("access-1")).count(),
            3,
            "{cli}"
        );
    }
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn a_kill_between_spending_a_token_and_saving_the_next_loses_nothing() {
    for cli in CLIS {
        let user = Subscriber::new(cli, -60, vec![]);
        user.rig.world.put("log/hold", "");
        let run = user.start(&["--judge", "checks"]);
        user.rig.world.wait_for_log("renewals");
        signal(&run, Signal::KILL);
        Output::wait_for(run);
        // A supervisor notices that ddc was killed well within this time.
        std::thread::sleep(std::time::Duration::from_millis(300));
        user.rig.world.sh("rm ../log/hold");
        wait_until("the user's file has the new token", || user.has_the_new_token());
        user.assert_renewed_once();
    }
}

#[test]
#[ignore = "needs the pinned CLIs"]
fn a_token_that_is_refused_before_its_time_is_renewed_and_the_turn_is_made_again() {
    for cli in CLIS {
        let user = Subscriber::new(cli, 3600, vec![shell(cli, "echo hello >hello.txt"), text("Done.")]);
        user.server().refuse("access-0");
        Output::wait_for(user.start(&["--judge", "checks"])).exits(0).says("its login had to be renewed");
        user.assert_renewed_once();
    }
}
