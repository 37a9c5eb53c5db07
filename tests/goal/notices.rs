//! Telling a command or a webhook.

use serde_json::Value;

use crate::support::{Output, World, wait_until};

fn notifying(script: &str, more: &str) -> World {
    let world = World::new();
    world.install("tell", &format!("cd {:?}; {script}", world.path("log")));
    world.configure(&format!("[notify]\ncommand = ['tell']\n{more}"));
    world
}

fn told(world: &World, field: &str) -> Vec<Value> {
    world.log("told").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[field].take()).collect()
}

#[test]
fn each_change_of_state_is_told_once() {
    let world = notifying("cat >> told", "");
    world.run(&["x $(touch ran)", "--check", "false", "--max-rounds", "1"]).exits(3);
    world.order("done", &[]).exits(0);
    world.order("done", &[]).exits(0);
    assert_eq!(told(&world, "status"), ["in_progress", "review", "needs_human", "done"]);
    assert_eq!(world.sh("ls . ../log ../user | grep -cx ran || true"), "0\n");
}

#[test]
fn a_notice_that_fails_or_hangs_holds_nothing_up_and_goes_later() {
    for trouble in ["exit 1", "sleep 600"] {
        let world = notifying(&format!("test -f mended || {trouble}; cat >> told"), "");
        world.run(&["x"]).exits(0).says("[notify]");
        assert_eq!(world.log("told"), "");
        world.put("log/mended", "").goal(&["run"]).exits(0);
        assert_eq!(told(&world, "status"), ["in_progress", "review", "done"]);
    }
}

#[test]
fn a_quiet_worker_is_reported_once_and_left_alone() {
    let world = notifying("cat >> told", "[goal_loop]\nprogress_report_minutes = 0.002");
    let run = world.worker("await go; sleep 0.4").start(&["run", "x", "--events"]);
    wait_until("it is reported", || world.log("told").contains("worker_quiet"));
    world.put("log/go", "");
    assert_eq!(Output::wait_for(run).exits(0).events("worker_quiet").len(), 1);
    assert_eq!(world.calls("worker"), 1);
}

#[test]
fn a_webhook_gets_text_that_mentions_nobody() {
    let (world, server) = (World::new(), tiny_http::Server::http("127.0.0.1:0").unwrap());
    world.configure(&format!("[notify]\nwebhook = 'http://{}/secret-path'", server.server_addr()));
    let run = world.start(&["run", "Ping <!channel> & @here"]);
    let texts = Vec::from_iter(server.incoming_requests().take(3).map(|mut request| {
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap();
        request.respond(tiny_http::Response::from_string("ok")).unwrap();
        body["text"].as_str().unwrap().to_owned()
    }));
    Output::wait_for(run).exits(0);
    assert!(texts[2].contains("is done: Ping &lt;!channel&gt; &amp; @\u{2060}here"), "{texts:?}");
}

#[test]
fn a_slow_command_gets_nothing_twice_and_always_the_last_word() {
    let world = notifying("cat >> told; sleep 2.5", "");
    world.worker("touch f$CALL").run(&["x", "--check", "ls; false", "--max-rounds", "2"]).exits(3);
    let mut numbers = told(&world, "seq");
    numbers.dedup();
    assert_eq!(numbers, told(&world, "seq"));
    assert_eq!(told(&world, "status").last().unwrap(), "needs_human");
}

#[test]
fn a_variable_that_the_settings_name_as_a_secret_reaches_no_child() {
    let world = World::new();
    world.configure("[notify]\nwebhook_env = 'ALERTS'\n[runtimes.api]\nkind = 'openai_compat'\nbase_url = 'http://localhost'\napi_key_env = 'LLM'");
    let server = crate::support::model_server::ModelServer::start([]);
    let mut run = world.goal_command(&["run", "x", "--check", r#"test -z "$ALERTS$LLM""#]);
    Output::of(run.envs([("ALERTS", &*server.url), ("LLM", "k")])).exits(0);
}

#[test]
fn a_notice_says_where_the_goal_stands() {
    let world = notifying("cat >> told", "[goal_loop]\nprogress_report_minutes = 0");
    let report = r#"[{"id":"C1","status":"blocked","evidence":[],"unresolved":["no VPN"]}]"#;
    world.worker(&format!("touch $CALL; echo 'I did my best. <criteria_status>{report}</criteria_status>'"));
    world.panel("reject \"look at \\`f$CALL\\`\"");
    world.goal(&["run", "x", "--max-rounds", "2"]).exits(3).prints("The worker's own report");
    world.order("done", &[]).exits(0);
    let texts = serde_json::to_string(&told(&world, "text")).unwrap();
    for text in [
        "rejected in round 1 of 2",
        "look at `f1`",
        "needs you (budget_exhausted)",
        "no VPN",
        "is done: x\\nI did my best.",
    ] {
        assert!(texts.contains(text), "{text} in {texts}");
    }
    assert!(!texts.contains("no sign of progress"));
}
