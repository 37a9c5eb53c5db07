//! A byte-order mark and CRLF change nothing, not even inside a string of several lines.

use serde_json::Value;

use crate::support::World;

const CHECK: &str = "'''\ncd .\ntest -f done\n'''";

fn outcomes(save: fn(&str) -> Vec<u8>) -> [Value; 2] {
    let world = World::new();
    world
        .worker("touch done; printf 'one\\ntwo\\n'")
        .configure("[dispatch]\nrisk_boundary = ['''\nFirst.\nSecond.''']");
    let settings = std::fs::read_to_string(world.path("home/config.toml")).unwrap();
    let case = format!(
        "[case]\nprompt = '''\nSay\nit.'''\n[expect]\noutput_contains = ['''\none\ntwo''']\nchecks = [{CHECK}]\n"
    );
    for (path, text) in [
        ("home/config.toml", &*settings),
        ("home/models.toml", "[[models]]\nid = 'm'\ninput_usd = 1\noutput_usd = 2\n"),
        ("home/agents/a/agent.toml", "[model]\neffort = 'low'\n"),
        ("home/agents/a/SOUL.md", "Be brief.\nBe right.\n"),
        ("goal.toml", &format!("goal = \"\"\"\nMake\nit\"\"\"\nagent = 'a'\ncheck = {CHECK}\n")),
        ("work/evals/c.toml", &case),
    ] {
        world.put(path, save(text));
    }
    let goal = world.run(&["--file", "../goal.toml"]).exits(0).fields("goal checks rounds status");
    let suite = world.eval("evals --json").exits(0).fields("total passed");
    for (role, call) in [("worker", 1), ("worker", 2), ("panel", 1)] {
        assert!(!world.prompt(role, call).contains(['\r', '\u{feff}']), "{role} {call}");
    }
    [goal, suite]
}

#[test]
fn settings_goals_and_cases_saved_on_windows_give_the_same_result() {
    fn windows(text: &str) -> String {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    }
    let clean = outcomes(|text| text.into());
    assert_eq!(outcomes(|text| windows(text).into()), clean);
    assert_eq!(outcomes(|text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect()), clean);
}
