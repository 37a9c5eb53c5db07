//! What a packet may hold, and how it is filed.

use serde_json::{Value, json};

use super::each;
use crate::support::World;

fn packet(more: Value) -> Value {
    let mut packet = json!({"packet_id": "a", "goal_id": "g", "round": 1, "from_role": "planner", "to_role": "executor", "objective": "Do it", "output_format": " Files "});
    packet.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    packet
}

#[test]
fn each_cap_admits_its_limit_and_refuses_one_more() {
    let world = World::bare();
    let constraints =
        |count: usize| Value::from_iter((0..count).map(|id| json!({"id": id.to_string(), "text": "t"})));
    let assertions = |count: usize| {
        Value::from_iter((0..count).map(|id| json!({"kind": "output_contains", "value": id.to_string()})))
    };
    type OfSize<'a> = &'a dyn Fn(usize) -> Value;
    let sized: [(OfSize<'_>, usize, &str, &str); 8] = [
        (&|size| json!({"objective": "字".repeat(size)}), 1_000, "field_too_long", "objective"),
        (&|size| json!({"constraints": constraints(size)}), 12, "too_many_items", "constraints"),
        (
            &|size| json!({"constraints": [{"id": "c", "text": "t".repeat(size)}]}),
            200,
            "field_too_long",
            "constraints[0].text",
        ),
        (&|size| json!({"audience": vec!["verifier"; size]}), 16, "too_many_items", "audience"),
        (&|size| json!({"audience": ["a", "b".repeat(size)]}), 64, "field_too_long", "audience[1]"),
        (&|size| json!({"acceptance": assertions(size)}), 6, "too_many_items", "acceptance.output_contains"),
        (&|size| json!({"evidence_index": vec!["e"; size]}), 32, "too_many_items", "evidence_index"),
        (&|size| json!({"boundaries": ["b".repeat(size * 8_100)]}), 2, "packet_too_large", "packet"),
    ];
    for (with, cap, token, field) in sized {
        world.team(&["packet"], packet(with(cap))).exits(0).prints(r#""valid":true"#);
        assert_eq!(
            world.team(&["packet"], packet(with(cap + 1))).exits(1).fields("error field"),
            json!([token, field])
        );
    }
}

#[test]
fn a_malformed_packet_gets_its_token_and_field() {
    let world = World::bare();
    let opposites =
        json!([{"kind": "must_use_tools", "value": "Bash"}, {"kind": "must_not_use_tools", "value": "bash"}]);
    for (more, token, field) in [
        (json!({"objective": " "}), "blank_field", "objective"),
        (json!({"objective": null}), "invalid_packet", "objective"),
        (json!({"to_role": "planner"}), "self_handoff", "to_role"),
        (json!({"to_role": "panel"}), "invalid_packet", "to_role"),
        (json!({"goal_id": "../g"}), "invalid_path_component", "goal_id"),
        (json!({"objectve": "x"}), "invalid_packet", "objectve"),
        (
            json!({"findings": [{"text": "t", "thinking": "…"}]}),
            "forbidden_provider_field",
            "findings[0].thinking",
        ),
        (
            json!({"constraints": [{"id": "C", "text": "t"}, {"id": "c", "text": "u"}]}),
            "duplicate_constraint_id",
            "constraints[1].id",
        ),
        (json!({"acceptance": opposites}), "contradictory_assertion", "acceptance[1]"),
    ] {
        assert_eq!(
            world.team(&["packet"], packet(more)).exits(1).says("hint:").fields("error field"),
            json!([token, field])
        );
    }
    world.team(&["packet"], format!("\u{feff}{}\r\n", packet(json!({})))).exits(0);
    for command in ["packet", "handoff"] {
        world.team(&[command], "{\"packet_id\": ").exits(2).says("not JSON");
    }
    world.team(&["handoff"], packet(json!({}))).exits(1).prints("not_a_team_member");
}

#[test]
fn identity_comes_from_the_run_refiling_replaces_and_a_bad_packet_loses_no_other() {
    let world = World::new().with_team("");
    let planner = r#"hand_off a; hand_off b '"depends_on":["a"]'
        hand_off x '"from_role":"executor"'; hand_off x '"goal_id":"other"'; hand_off x '"round":2'; hand_off x '"to_role":"verifier"'
        hand_off a '"depends_on":["b"]'; hand_off x '"tool_scope":{"allowed":["Read","mail_send"]}'
        tool team_handoff '{"packet":"{\"packet_id\":\"a\",\"objective\":\"second thoughts\",\"output_format\":\"files\"}"}'
        tool team_handoff '{}'"#;
    let run = world.role("planner", planner).run_team(&[]).exits(0);
    let tokens = [
        "from_role_mismatch",
        "task_id_mismatch",
        "round_mismatch",
        "invalid_handoff_edge",
        "dependency_cycle",
        "team_tool_scope_escalation",
        "missing_packet",
    ];
    assert_eq!(each(&run, "team_packet_skipped", "error"), json!(tokens));
    assert_eq!(each(&run, "role_turn", "tasks"), json!([null, ["a"], ["b"], null]));
    assert!(world.prompt("executor", 1).contains("second thoughts"));
    assert!(world.log("handoffs").contains("choose from Bash, Read"), "{}", world.log("handoffs"));
}

#[test]
fn a_lone_worker_cannot_hand_off() {
    let world = World::new();
    world.worker("hand_off a; echo Done.").run(&["Say done"]).exits(0);
    assert!(world.log("handoffs").contains("not_a_team_member"));
}

#[test]
fn constraints_and_audience_survive_when_packets_are_cut() {
    let world = World::new().with_team("");
    let executor = r#"touch a.txt; long=$(seq 2500 | tr '\n' ' ')
        for id in $(seq 9); do hand_off "p$id" '"next_steps":["'"$long"'"],"constraints":[{"id":"c","text":"rule '$id'"}],"audience":["reader '$id'"]'; done"#;
    world.role("executor", executor).run_team(&[]).exits(0);
    let prompt = world.prompt("verifier", 1);
    assert!(prompt.contains("bytes cut") && prompt.len() < 30_000);
    assert!((1..=9).all(|id| prompt.contains(&format!("- c: rule {id}\n## Audience\n- reader {id}\n"))));
}

#[test]
fn a_scope_without_a_writing_tool_confines_the_executor() {
    let world = World::new().with_team("");
    world.role(
        "planner",
        r#"hand_off a '"tool_scope":{"allowed":["Read","Grep"],"denied":["Grep","team_handoff"]}'"#,
    );
    world.role("executor", "echo $DDC_TOOLS >$LOG/tools; touch a.txt; hand_off did");
    let run = world.run_team(&["--max-rounds", "1"]).exits(3);
    assert_eq!((world.has("a.txt"), world.log("tools")), (false, "Read\n".into()));
    assert_eq!(each(&run, "team_handoff", "packet_id"), json!(["a", "did"]));
}
