//! What is refused before anything is spent.

use crate::support::World;

#[test]
fn a_malformed_case_is_named_with_its_line() {
    let expect = "[expect]\noutput_contains = ['a']";
    for (more, said) in [
        ("[expect]\noutput_contain = ['a']".into(), "bad.toml:4: unknown key `expect.output_contain`"),
        (
            "[expect]\noutput_regex = '('".into(),
            "bad.toml:4: `expect.output_regex`: it is not a regular expression",
        ),
        ("[expect\n".into(), "bad.toml:3: it is not valid TOML"),
        (format!("timeout_secs = 0\n{expect}"), "bad.toml:3: `timeout_secs` must be"),
        (format!("max_turns = 'many'\n{expect}"), "bad.toml:3: `case.max_turns`"),
        (format!("name = 'a b'\n{expect}"), "bad.toml:3: `name` must be"),
        (format!("transcript = '../x'\n{expect}"), "bad.toml:3: `transcript` must be"),
        (format!("workspace = 'nowhere'\n{expect}"), "bad.toml:3: `workspace` is not a folder"),
        ("[judge]\nenabled = false".into(), "bad.toml:1: `expect` needs an assertion"),
        ("[judge]\nrubric = 'r'\nmin_score = 70".into(), "bad.toml:5: `min_score` must be"),
        (format!("runtime = 'nope'\n{expect}"), "there is no runtime `nope`"),
    ] {
        let (world, more): (_, String) = (World::new(), more);
        world.cases(1).case("bad", &more).eval("").exits(2).says(said);
        assert!(world.calls("worker") == 0 && !world.path("home/ddc.db").exists());
    }
}

#[test]
fn a_case_saved_on_windows_is_the_same_case() {
    let world = World::new();
    world.write("evals/w.TOML", "\u{feff}[case]\r\nprompt = \"\"\"\r\nAnswer.\r\n\"\"\"\r\n[expect]\r\noutput_contains = ['Done']\r\n").eval("").exits(0);
}

#[test]
fn flags_that_do_not_go_together_are_refused() {
    let world = World::new();
    let probe = "--matrix --team-2x2 --planner-weak bot:p1 --planner-strong bot:p2 --executor-weak bot:gpt-1 --executor-strong bot:claude-2";
    world.cases(2);
    for (args, said) in [
        ("--replay --record".into(), "--record"),
        ("--record --model m".into(), "--model"),
        ("--record --runtime bot".into(), "--record cannot"),
        ("--replay --repeats 2".into(), "--repeats cannot"),
        ("--models bot:m1".into(), "--matrix"),
        ("--budget-usd 1".into(), "--matrix"),
        ("--matrix".into(), "no model to measure"),
        ("--matrix --models bot:m1 --replay".into(), "--replay"),
        ("--matrix --models bot:m1 --roles planner".into(), "--team-2x2"),
        ("--matrix --models bot:m1 --temperature 0".into(), "below"),
        ("--matrix --models bot:m1 --budget-usd 5".into(), "has no price"),
        ("--matrix --models bot:m1 --roles verifier".into(), "no case has a recording"),
        ("--matrix --weak bot:m1".into(), "--strong"),
        ("--mde 5".into(), "five points is 0.05"),
        ("--report evals".into(), "cannot write evals"),
        ("nowhere".into(), "cannot read nowhere"),
        (format!("{probe} --verifier-model bot:grok-1"), "--report"),
        (format!("{probe} --verifier-model bot:claude-1 --report r.json"), "verifier_same_family"),
        (format!("{probe} --verifier-model bot:grok-1 --report r.json --paired-seeds"), "--paired-seeds"),
    ] {
        let args: String = args;
        world.eval(&args).exits(2).says(said);
    }
    world.case("other/c0", "[expect]\nmax_tool_calls = 0").eval("").exits(2).says("the same id");
    assert!(!world.path("home/ddc.db").exists());
}
