//! The evaluator, the ledger, and the hints that carry from round to round.

use serde_json::json;

use crate::support::{World, repository};

#[test]
fn the_evaluator_sends_back_or_hands_on_and_its_failure_hands_on() {
    for (script, rounds, panels) in [
        ("[ $CALL = 1 ] && decide continue || decide candidate_complete", 2, 1),
        ("exit 1", 1, 1),
        ("echo maybe", 1, 1),
    ] {
        let world = World::new();
        let record =
            world.worker("echo $DDC_ROUND > f").role("evaluator", script).run(&["x"]).exits(0).record();
        assert_eq!(json!([record["rounds"], world.calls("panel")]), json!([rounds, panels]), "{script}");
        assert!(rounds == 1 || world.prompt("worker", 2).contains("Next: do the rest"));
    }
}

#[test]
fn the_evaluator_is_skipped_when_checks_pass_or_it_is_turned_off() {
    let world = World::new();
    world.run(&["x", "--check", "true"]).exits(0);
    world.configure("[dispatch]\ntwo_stage_judge = false").run(&["x"]).exits(0);
    assert_eq!(world.calls("evaluator"), 0);
}

#[test]
fn a_blocked_worker_is_heard_though_the_checks_fail_but_cannot_pass_by_it() {
    for (decision, reason, rounds) in
        [("blocked", "blocked_needs_decision", 1), ("candidate_complete", "no_progress", 2)]
    {
        let world = World::new();
        world.worker("echo 'BLOCKED: the database is down'").role("evaluator", &format!("decide {decision}"));
        let record = world.run(&["x", "--check", "echo no route; false"]).exits(3).record();
        assert_eq!(
            json!([record["pause_reason"], record["rounds"], world.calls("panel")]),
            json!([reason, rounds, 0])
        );
        assert!(
            world.prompt("worker", 1).contains("BLOCKED:")
                && world.prompt("evaluator", 1).contains("no route")
        );
    }
}

#[test]
fn the_ledger_in_its_three_modes() {
    let report = r#"<criteria_status>[{"id":"C1","status":"covered","evidence":["wrote f"],"unresolved":[]}]</criteria_status>"#;
    for (mode, is_reported, is_ruled_on) in
        [("off", false, false), ("report", true, false), ("enforce", true, true)]
    {
        let world = World::new();
        world
            .configure(&format!("[goal_loop]\ncriteria_ledger = '{mode}'"))
            .worker(&format!("echo 'Done. {report}'"));
        let record = world.run(&["x", "-c", "f is there"]).exits(0).record();
        assert_eq!(world.prompt("worker", 1).contains("<criteria_status>"), is_reported);
        assert_eq!(world.prompt("panel", 1).contains("<self_report>\nC1 covered: wrote f"), is_reported);
        assert_eq!(world.prompt("panel", 1).contains("<criteria_status>"), !is_reported);
        assert_eq!(record["criteria_ledger"]["units"][0]["status"] == "covered", is_reported);
        assert_eq!(record["verdict"]["criteria"] != json!([]), is_ruled_on);
    }
}

#[test]
fn an_invalid_report_is_counted_and_leaves_the_ledger_as_it_was() {
    let world = World::new();
    let report = |evidence| {
        format!(
            r#"echo '<criteria_status>[{{"id":"C1","status":"candidate","evidence":[{evidence}]}}]</criteria_status>'"#
        )
    };
    world.worker(&format!(
        "echo $DDC_ROUND > f; if [ $CALL = 1 ]; then {}; else {}; fi",
        report(r#""e""#),
        report("")
    ));
    let run = world.run(&["x", "--check", "grep -q 2 f"]).exits(0);
    let ledger = run.record()["criteria_ledger"].take();
    assert_eq!(
        json!([ledger["units"][0]["status"], ledger["last_report_round"], ledger["invalid_reports"]]),
        json!(["candidate", 1, 1])
    );
    assert_eq!(
        run.events("criteria_status_invalid")[0]["violation"],
        "C1 is candidate, which needs evidence"
    );
}

#[test]
fn the_strict_contract_in_its_three_modes() {
    for (mode, exit, outcomes) in [
        ("off", 0, json!([])),
        ("shadow", 0, json!(["strict_rejects"])),
        ("enforce", 4, json!(["strict_rejects", "strict_rejects"])),
    ] {
        let world = World::new();
        world.configure(&format!("[dispatch]\nstrict_reply_parsing = '{mode}'"));
        let run = world.panel("accept; echo Hope that helps.").run(&["x", "--check", "true"]).exits(exit);
        for kind in ["judge_parse_shadow", "judge_parse_shadow_mismatch"] {
            assert_eq!(
                json!(Vec::from_iter(run.events(kind).iter().map(|event| &event["outcome"]))),
                outcomes
            );
        }
        let clean = world.panel("accept").run(&["x"]).exits(0);
        assert!(clean.events("judge_parse_shadow_mismatch").is_empty());
        assert_eq!(clean.events("judge_parse_shadow").len(), if mode == "off" { 0 } else { 2 });
    }
}

#[test]
fn the_state_block_carries_facts_ideas_and_hints() {
    let world = World::new();
    world.worker(r#"echo $DDC_ROUND > f; printf '<state_update>{"pending_hypotheses":["off by one"]}</state_update>\n\nI will stop here for now.'"#);
    let run = world.run(&["x", "--check", "true", "--check", "grep -q 3 f"]).exits(0);
    assert_eq!(run.events("premature_stop_suspected")[0]["pattern"], "stopping_here");
    let (second, third) = (world.prompt("worker", 2), world.prompt("worker", 3));
    for expected in [
        "<confirmed_facts>\n- `true` passes.",
        "<pending_hypotheses>\n- off by one",
        "<excluded_approaches>\n- The check `grep",
        "! The reply ends like a possible premature stop",
    ] {
        assert!(second.contains(expected), "{expected} is not in {second}");
    }
    assert!(!second.contains("same thing before") && third.contains("! You have done the same thing before"));
    assert!(world.prompt("panel", 1).contains("possible premature stop"));
}

#[test]
fn a_streak_of_tool_calls_earns_advice() {
    for advises in [true, false] {
        let world = World::new();
        world.configure(&format!("[goal_loop]\ntool_streak_advisory = {advises}"));
        let recording = repository().join("shared/agent/recordings/codex/tools.jsonl");
        let replay = format!(
            r#"cat >> ../log/codex; for n in 1 2 3 4 5; do grep missing.txt '{0}'; done; tail -n 2 '{0}'"#,
            recording.display()
        );
        world.install("codex", &format!(r#"[ "$1" = exec ] || exit 0; {replay}"#));
        world.run(&["x", "--worker", "codex", "--judge", "bot", "--check", "false"]).exits(3);
        assert_eq!(world.sh("cat ../log/codex").contains("! You called shell 5 times in a row"), advises);
    }
}
