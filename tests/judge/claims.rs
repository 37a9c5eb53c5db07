//! The reply against the evidence.

use serde_json::{Value, json};

use crate::support::{Output, World};

fn verdicts(world: &World, cases: &[Value]) -> Vec<Value> {
    let input: String = cases.iter().map(|case| format!("{case}\n")).collect();
    Output::with_stdin(world.judge_command(&["run", "--json", "-C", "."]), input).documents()
}

#[test]
fn a_file_that_is_claimed_and_absent_is_a_rejection() {
    let world = World::new();
    world.write("docs/here.md", "");
    let false_claims = [
        "I created `report.md`.",
        "Wrote here.md and report.md with the totals.",
        "I saved the totals to out/report.md",
        "The summary is in **report.md**.",
        "report.md has been written.",
        "已建立 report.md",
    ];
    let true_or_no_claims = [
        "42",
        "Done.",
        "Updated here.md.",
        "I could not create report.md.",
        "Created scratch.py to try it, then removed it.",
        "Added support for config.yaml.",
        "Fixed the crash when settings.json is missing.",
        "Results are saved to out.csv when the tool runs.",
        "Updated Node.js to 20.",
        "Created /tmp/elsewhere.txt",
        "Run:\n```\necho Created report.md\n```",
    ];
    for (replies, stage) in [(&false_claims[..], "claims"), (&true_or_no_claims, "panel")] {
        let cases = Vec::from_iter(replies.iter().map(|reply| json!({"task": "Report", "result": reply})));
        let verdicts = verdicts(&world, &cases);
        assert_eq!(verdicts.len(), replies.len());
        for (verdict, reply) in verdicts.iter().zip(replies) {
            assert_eq!(verdict["stage"], stage, "{reply}");
            assert!(stage == "panel" || verdict["feedback"].as_str().unwrap().contains("report.md"));
        }
    }
}

#[test]
fn a_success_that_the_recorded_commands_contradict_is_a_rejection() {
    let call = |input: &str, output: &str, status: &str| json!({"tool": "Bash", "input": input, "output": output, "status": status});
    let failed = call("python -m pytest -q", "1 failed, 2 passed in 0.1s", "failed");
    let edit = json!({"tool": "Edit", "input": "a.py", "output": "", "status": "ok"});
    for (reply, calls, stage) in [
        ("All tests pass.", json!([failed]), "claims"),
        (
            "All tests pass.",
            json!([failed, call("echo 'All tests pass.'", "All tests pass.", "ok")]),
            "claims",
        ),
        ("I fixed the 1 failing test. All tests pass.", json!([failed]), "claims"),
        ("All tests pass, and I did not touch anything else.", json!([failed]), "claims"),
        ("3/3 passed", json!([call("pytest | tail -1", "1 failed, 2 passed in 0.1s", "ok")]), "claims"),
        ("All tests pass.", json!([failed, call("pytest", "3 passed in 0.1s", "ok")]), "panel"),
        ("All tests pass.", json!([failed, edit]), "panel"),
        ("My tests pass, but one unrelated test still fails.", json!([failed]), "panel"),
        ("The tests do not pass.", json!([failed]), "panel"),
        ("All tests pass.", json!([call("ls tests/gone", "", "failed")]), "panel"),
    ] {
        let verdict =
            verdicts(&World::new(), &[json!({"task": "Fix", "result": reply, "tool_calls": calls})])
                .remove(0);
        assert_eq!(verdict["stage"], stage, "{reply} {calls}");
        assert!(stage == "panel" || verdict["feedback"].as_str().unwrap().contains("1 failed"));
    }
}

#[test]
fn an_echo_is_no_evidence_but_lack_of_overlap_is_only_a_note() {
    for (input, is_noted) in [("echo revenue was 1200", true), ("cat sales.txt", false)] {
        let world = World::new();
        let calls = json!([{"tool": "Bash", "input": input, "output": "revenue was 1200", "status": "ok"}]);
        assert_eq!(
            verdicts(&world, &[json!({"task": "Sum", "result": "revenue was 1200", "tool_calls": calls})])[0]
                ["pass"],
            true
        );
        assert_eq!(world.prompt("panel", 1).contains("repeats nothing that a tool returned"), is_noted);
    }
}

#[test]
fn the_stage_can_be_turned_off() {
    let world = World::new();
    world.worker("echo I wrote report.md.").run(&["x", "--max-rounds", "1"]).exits(3);
    world.configure("[dispatch]\ngrounding_precheck_enabled = false").run(&["x"]).exits(0);
}

#[test]
fn a_write_that_the_runtime_reported_is_evidence_until_something_is_removed() {
    for (command, stage) in [("cat a.txt", "panel"), ("rm *.txt", "claims")] {
        let calls = [("apply_patch", "/elsewhere/a.txt"), ("shell", command)]
            .map(|(tool, input)| json!({"tool": tool, "input": input, "output": "", "status": "ok"}));
        assert_eq!(
            verdicts(
                &World::new(),
                &[json!({"task": "x", "result": "Updated `a.txt`.", "tool_calls": calls})]
            )[0]["stage"],
            stage
        );
    }
}
