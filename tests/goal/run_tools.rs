//! The tools that ddc offers a worker, and the gates on the others.

use serde_json::{Value, json};

use crate::support::model_server::{ModelServer, Step, text};
use crate::support::{Output, World, wait_until};

const RUN: [&str; 6] = ["run", "x", "--worker", "local:small", "--judge", "bot"];

fn shell(command: &str) -> Step {
    Step::Tool("shell", json!({"command": command}))
}

fn gated(server: &ModelServer, capabilities: &str) -> World {
    let world = World::new();
    let runtime = format!("[runtimes.local]\nkind = 'openai_compat'\nbase_url = '{}/v1'", server.url);
    world.configure(&format!("{runtime}\n[capabilities]\n{capabilities}"));
    world
}

/// Waits until the worker asks for something, and answers.
pub fn answer(world: &World, decision: &str) -> Value {
    let asked = || world.goal(&["list", "--json"]).documents().pop()?.get("approval").cloned();
    wait_until("the worker asks", || asked().is_some());
    asked().inspect(|_| _ = world.order(decision, &[]).exits(0)).unwrap()
}

#[test]
fn handing_in_over_mcp_gives_an_account_and_no_verdict() {
    let world = World::new();
    world.worker(r#"tool tasks_complete '{"summary":"All of it."}'"#).panel("reject 'not so'");
    world.run(&["x", "--max-rounds", "1"]).exits(3);
    assert!(world.prompt("panel", 1).contains("All of it."));
    world.goal(&["mcp"]).exits(2).says("inside its run");
}

#[test]
fn a_block_over_mcp_pauses_the_goal() {
    let world = World::new();
    world.worker(r#"tool tasks_block '{"reason":"The VPN is down."}'"#).role("evaluator", "decide blocked");
    assert_eq!(world.run(&["x"]).exits(3).fields("pause_reason"), json!(["blocked_needs_decision"]));
    assert!(world.prompt("evaluator", 1).contains("The VPN is down."));
}

#[test]
fn a_withheld_tool_is_neither_offered_nor_run() {
    for lists in ["denied_tools = ['Bash']", "allowed_tools = ['read', 'write']"] {
        let server = ModelServer::start([shell("touch ran"), text("Done."), text("Done.")]);
        let world = gated(&server, lists);
        world.goal(&RUN).exits(0);
        assert!(!world.has("ran") && !server.request(0)["tools"].to_string().contains(r#""shell""#));
        world.run(&["x"]).exits(2).says("bot cannot withhold a tool");
    }
    gated(&ModelServer::start([]), "denied_tools = ['shel']").goal(&RUN).exits(2).says("`shel`");
}

#[test]
fn a_scoped_tool_needs_a_grant_that_ends_with_its_goal() {
    let turn = [shell("touch first"), shell("touch second"), text("Done.")];
    let server = ModelServer::start([turn.clone(), turn].concat());
    let world = gated(&server, "scoped_tools = ['shell']");
    for (answers, files) in [(&["approve"][..], "first\nsecond\n"), (&["deny", "deny"], "")] {
        let run = world.start(&RUN);
        answers.iter().for_each(|decision| _ = answer(&world, decision));
        Output::wait_for(run).exits(0);
        assert_eq!(world.sh("ls; rm -f first second"), files);
    }
}

#[test]
fn a_grant_tag_counts_from_the_approved_kickoff_until_its_time_is_up() {
    let server = ModelServer::start([shell("touch early; sleep 4"), shell("touch late"), text("Done.")]);
    let world =
        gated(&server, "scoped_tools = ['shell']\nautonomy_level = 'collaborator'\ngrant_ttl_secs = 4");
    world.goal(&[&RUN[..], &["--tag", "grant:shell"]].concat()).exits(3);
    let id = world.latest_id();
    world.goal(&["approve", &id]).exits(0);
    let run = world.start(&["resume", &id]);
    assert_eq!(answer(&world, "deny")["detail"], "touch late");
    Output::wait_for(run).exits(0);
    assert_eq!(world.sh("ls"), "early\n");
}

#[test]
fn an_irreversible_tool_waits_for_a_person_each_time_and_silence_is_a_no() {
    let turn = [shell("touch first"), shell("touch second"), text("Done.")];
    let server = ModelServer::start([turn.clone(), turn].concat());
    let world = gated(&server, "irreversible_tools = ['shell']");
    let run = world.start(&RUN);
    assert!(answer(&world, "approve")["detail"].as_str().unwrap().contains("touch first"));
    answer(&world, "deny");
    Output::wait_for(run).exits(0);
    assert_eq!(world.sh("ls"), "first\n");

    let world = gated(&server, "approval_required_tools = ['shell']\napproval_ttl_secs = 1");
    world.goal(&RUN).exits(0);
    assert_eq!(world.sh("ls"), "");
}

#[test]
fn an_observers_request_is_denied_at_once() {
    let server = ModelServer::start(vec![shell("touch made"), text("Done.")]);
    let world = gated(&server, "autonomy_level = 'observer'\napproval_required_tools = ['shell']");
    world.goal(&RUN).exits(0).prints("Tool calls that were denied");
    assert!(!world.has("made"));
}
