//! Races among executors and verifiers.

use serde_json::{Value, json};

use super::GRADED_EXECUTOR;
use crate::support::model_server::{ModelServer, text};
use crate::support::{Output, World};

fn with_cases(count: usize) -> World {
    let world = World::new();
    world.cases(count).role("executor", GRADED_EXECUTOR);
    world
}

fn cell(report: &Output, role: &str, model: &str) -> Value {
    report.record()["cells"]
        .as_array()
        .unwrap()
        .iter()
        .find(|cell| cell["role"] == role && cell["model"] == model)
        .unwrap()
        .clone()
}

#[test]
fn a_clear_leader_is_found_early_the_same_way_each_time_and_goes_into_the_file() {
    let (world, matrix) =
        (with_cases(200), "--matrix --json --models bot:m2,bot:m9,bot:m4 --report out/report.json");
    let report = world.eval(matrix).exits(0).says("at most 600 runs");
    let (winner, runs) = (&report.record()["winners"][0], report.record()["runs"].as_u64().unwrap() as usize);
    assert_eq!(json!([winner["role"], winner["model"], winner["resolved"]]), json!(["executor", "m9", true]));
    assert!(runs < 90 && runs == world.calls("executor"), "{runs}");
    let weak = cell(&report, "executor", "m2");
    assert!(
        weak["stopped_early"] == true && weak["ci95_high"].as_f64() > weak["wilson95"][1].as_f64(),
        "{weak}"
    );

    assert_eq!(world.eval(&format!("{matrix} --resume")).exits(0).fields("runs reused"), json!([runs, runs]));
    assert_eq!(world.eval(matrix).record()["cells"], report.record()["cells"]);
    assert_ne!(
        world.eval(&format!("{matrix} --seed 7")).record()["results"][0]["case"],
        report.record()["results"][0]["case"]
    );

    world.put("home/role_model_matrix.toml", world.read("out/role_model_matrix.toml"));
    world.configure(
        "[team.roles]\nexecutor.runtime = 'bot'\nverifier = { runtime = 'bot', model = 'claude-v' }",
    );
    assert_eq!(
        world.team(&["validate"], "").exits(0).fields("roles.executor.model roles.executor.chosen_by"),
        json!(["m9", "matrix"])
    );
}

#[test]
fn a_small_suite_says_how_much_more_it_needs_and_names_the_cheapest_equal() {
    let world = with_cases(20);
    world.role("executor", &format!("{GRADED_EXECUTOR}; [ $DDC_MODEL = m05 ] && costs 0.01; true"));
    let report =
        world.eval("--matrix --json --models bot:m5,bot:m05,bot:m1 --mde 0.05 --exhaustive").exits(0);
    let winner = &report.record()["winners"][0];
    assert_eq!(
        json!([report.record()["runs"], winner["resolved"], winner["cheapest"]["model"], winner["ahead_of"]]),
        json!([60, false, "m05", []])
    );

    let enough = with_cases(20 + winner["more_cases"].as_u64().unwrap() as usize);
    assert_eq!(
        enough.eval("--matrix --json --models bot:m5,bot:m05,bot:m1 --mde 0.05").record()["winners"][0]["resolved"],
        true
    );
}

#[test]
fn verifiers_are_scored_on_this_matrixs_own_runs_and_the_bottleneck_is_named() {
    let world = with_cases(70);
    let verifier = r#"grep -qx right $PROMPT && verdict=PASS || verdict=FAIL
        case $DDC_MODEL$DDC_CASE_ID in m1c3) echo 'Hard to say.';; m1c?7) echo PASS;; *) opine $verdict seen;; esac"#;
    let report = world
        .role("verifier", verifier)
        .eval("--matrix --json --roles executor,verifier --weak bot:m1 --strong bot:m9 --html page.html")
        .exits(0);
    let [weak, strong] = ["m1", "m9"].map(|model| cell(&report, "verifier", model));
    assert_eq!(
        json!([
            weak["n"],
            weak["unparseable"],
            weak["false_reject_rate"],
            strong["agreement"],
            strong["degenerate_gold"]
        ]),
        json!([69, 1, 0.0, 1.0, false])
    );
    assert!(
        weak["false_accept_rate"].as_f64() > Some(0.0)
            && strong["gold_pass"].as_u64().unwrap().abs_diff(35) < 3
    );
    assert_eq!(report.fields("bottleneck.role bottleneck.resolved"), json!(["executor", true]));
    assert!(world.read("page.html").contains("Score against cost"));
}

#[test]
fn gold_of_one_class_resolves_nothing() {
    let world = with_cases(40);
    world.worker("echo wrong").eval("--record").exits(1);
    let report = world
        .role("verifier", "[ $DDC_MODEL = no ] && echo FAIL || echo PASS")
        .eval("--matrix --json --roles verifier --weak bot:yes --strong bot:no")
        .exits(0);
    let naysayer = cell(&report, "verifier", "no");
    assert_eq!(
        json!([naysayer["agreement"], naysayer["verdict"], naysayer["reason"]]),
        json!([1.0, "unresolved", "degenerate_gold"])
    );
    assert_eq!(
        json!([report.record()["winners"][0]["resolved"], report.record()["bottleneck"]]),
        json!([false, {"resolved": false, "deltas": []}])
    );
}

#[test]
fn the_budget_is_kept_with_runs_in_parallel_and_a_higher_one_carries_on() {
    let world = with_cases(10);
    world.put("home/models.toml", "models = [{ id = 'm5', input_usd = 0.1, output_usd = 0.1 }, { id = 'm9', input_usd = 0.1, output_usd = 0.1 }]");
    let matrix = "--matrix --json --exhaustive --models bot:m5,bot:m9 --budget-usd";
    let report = world.eval(&format!("{matrix} 0.6")).exits(3).record();
    assert!(
        (0.4..=0.6).contains(&report["usage"]["cost_usd"].as_f64().unwrap())
            && report["pause_reason"] == "budget_exhausted",
        "{}",
        report["usage"]
    );
    world.eval(&format!("{matrix} 0.000001")).exits(3);
    world.eval(&format!("{matrix} 2 --resume")).exits(0);
    assert_eq!(world.calls("executor"), 20);
}

#[test]
fn a_broken_or_substituted_model_gets_no_score_and_no_cell_in_the_file() {
    let (world, server) = (with_cases(60), ModelServer::start(vec![text("right"); 60]));
    world.configure(&format!(
        "[runtimes.local]\nkind = 'openai_compat'\ntool_calling = 'schema'\nbase_url = '{}/v1'",
        server.url
    ));
    world.role("executor", &format!("[ $DDC_MODEL = broken ] && exit 1; {GRADED_EXECUTOR}"));
    let report = world
        .eval("--matrix --json --models bot:broken,bot:m9,bot:m1,local:small:latest --report r.json")
        .exits(0)
        .says("bot:broken is withdrawn");
    assert_eq!(
        json!([cell(&report, "executor", "broken")["mean"], report.record()["winners"][0]["reason"]]),
        json!([null, "model_withdrawn"])
    );
    assert!(
        cell(&report, "executor", "small:latest")["substituted"].as_u64() >= Some(8)
            && world.calls("executor") < 70
    );
    assert_eq!(world.read("role_model_matrix.toml").matches("[[cell]]").count(), 2);
    world.eval("--matrix --models bot:broken").exits(4).prints("First error");
}

#[test]
fn a_dry_run_prices_the_matrix_and_calls_nobody() {
    let world = with_cases(10);
    world
        .eval("--matrix --models bot:gpt-5.5,bot:gpt-6-luna --max-cases 4 --dry-run")
        .exits(0)
        .says("at most 8 runs, for about $1.00");
    assert_eq!(world.calls("executor"), 0);
}

#[test]
fn crashing_on_the_hard_cases_wins_nothing() {
    let world = with_cases(80);
    world.role(
        "executor",
        &format!(
            "[ $DDC_MODEL = m4 ] && [ $((${{DDC_CASE_ID#c}} % 10)) -ge 4 ] && exit 1; {GRADED_EXECUTOR}"
        ),
    );
    let report = world.eval("--matrix --json --models bot:m4,bot:m9").exits(0);
    let crasher = cell(&report, "executor", "m4");
    assert_eq!(
        json!([report.record()["winners"][0]["model"], crasher["mean"], crasher["reason"]]),
        json!(["m9", 1.0, "too_many_errors"])
    );
}

#[test]
fn a_short_race_of_executors_does_not_starve_that_of_verifiers() {
    let world = with_cases(120);
    world.role("verifier", "grep -qx right $PROMPT && echo PASS || echo FAIL");
    let report = world.eval("--matrix --json --roles executor,verifier --models bot:m1,bot:m9").exits(0);
    assert_eq!(
        json!([report.record()["winners"][1]["resolved"], report.record()["runs"]]),
        json!([true, world.calls("executor") + world.calls("verifier")])
    );
    assert!(cell(&report, "verifier", "m9")["n"].as_u64() > cell(&report, "executor", "m9")["n"].as_u64());
}

#[test]
fn a_domain_and_an_agent_can_be_named_and_an_interval_says_what_it_lacks() {
    let world = World::new();
    for number in 0..12 {
        world.case(&format!("c{number}"), "[expect]\noutput_contains = ['right']");
    }
    world.put("home/agents/terse/SOUL.md", "Be terse.").role("executor", GRADED_EXECUTOR);
    let report = world.eval("--matrix --json --models bot:m10,bot:m5 --domain evals --agent terse").exits(0);
    assert_eq!(report.fields("agent_override"), json!(["terse"]));
    assert!(world.prompt("executor", 1).contains("Be terse."));
    assert_eq!(cell(&report, "executor", "m10")["reason"], "degenerate_interval");
    assert_eq!(cell(&report, "executor", "m5")["se_source"], "clt_single_cluster");
}
