//! The three ways to give a contract, and its outcome.

use serde_json::json;

use crate::support::{Output, World};

#[test]
fn every_form_gives_the_same_contract() {
    let world = World::new();
    let toml = "goal = 'Write it'\ncriterion = ['has a chart', 'is short']\ncheck = 'true'\noutcome = 'files:r.md'\nmax-rounds = 7\ntimeout = '1h 30m'\n";
    let json = r#"{"Goal": "Write it", "criteria": "- has a chart\n\n- is short", "checks": ["true"], "outcome": "files:r.md", "max_rounds": 7, "timeout": 90}"#;
    let utf16: Vec<u8> = format!("\u{feff}{toml}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    world
        .put("g.toml", toml)
        .put("windows.toml", format!("\u{feff}{}", toml.replace('\n', "\r\n")))
        .put("wide.toml", utf16);
    let add = |args: &[&str]| world.goal(&[&["add", "--json"], args].concat());
    let flags = ["--check", "true", "--max-rounds", "7"];
    for added in [
        add(&[&["Write it", "-c", "has a chart", "-c", "is short", "--outcome", "files:r.md"], &flags[..]]
            .concat()),
        add(&[&["Write it || has a chart || outcome:files:r.md", "-c", "is short"], &flags[..]].concat()),
        add(&["--file", "../g.toml"]),
        add(&["--file", "../windows.toml"]),
        add(&["--file", "../wide.toml"]),
        Output::with_stdin(world.goal_command(&["add", "--json", "--file", "-"]), json),
    ] {
        assert!(!added.stderr.contains("No criteria"));
        let record = added.exits(0).record();
        assert_eq!(
            json!(
                ["goal", "criteria", "checks", "outcome", "max_rounds", "status"].map(|field| &record[field])
            ),
            json!(["Write it", ["has a chart", "is short"], ["true"], "files:r.md", 7, "pending"])
        );
    }
    assert_eq!(world.calls("worker"), 0);
}

#[test]
fn a_goal_file_is_never_split_and_no_criteria_earns_a_hint() {
    let world = World::new();
    let added = world.put("g.toml", "goal = 'a || b'").goal(&["add", "--json", "--file", "../g.toml"]);
    assert_eq!(added.exits(0).says("No criteria were given").record()["goal"], "a || b");
}

#[test]
fn a_missing_deliverable_is_rejected_without_a_model() {
    let world = World::new();
    world.write(".gitignore", "out/\n").put("outside.pdf", "x");
    world.worker("mkdir -p out/deep; touch out/deep/a.pdf; ln -sf ../../outside.pdf out/link.pdf; [ $DDC_ROUND = 1 ] || touch out/a.pdf");
    assert_eq!(world.run(&["Report || outcome:files:out/*.pdf"]).exits(0).record()["rounds"], 2);
    assert!(world.prompt("worker", 2).contains("no file matches `out/*.pdf`"));
    assert_eq!(world.calls("panel"), 1);
    assert!(world.prompt("panel", 1).contains("The required outcome was verified"));
}

#[test]
fn a_json_outcome_names_each_defect() {
    let world = World::new();
    let schema = json!({"type": "object", "required": ["month", "total"], "properties": {"total": {"type": "number", "minimum": 0}}});
    world.worker(r#"if [ $DDC_ROUND = 1 ]; then echo '{"total": -1}'; else printf 'Here:\n```json\n{"total": 1, "month": "May"}\n```\nBye'; fi"#);
    world.run(&["Sum it", "--outcome", &format!("json:{schema}")]).exits(0);
    let feedback = world.prompt("worker", 2);
    assert!(
        feedback.contains(r#""month" is a required property"#) && feedback.contains("at `/total`"),
        "{feedback}"
    );
    assert_eq!(world.calls("panel"), 1);
}

#[test]
fn the_example_goal_runs() {
    let world = World::new();
    world.install("python3", "test -f fixed");
    let file = crate::support::repository().join("examples/goal.toml");
    world.worker("touch fixed").run(&["--file", file.to_str().unwrap()]).exits(0);
    assert!(world.prompt("panel", 1).contains("C1: The average of an empty list"));
}
