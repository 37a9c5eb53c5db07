use std::collections::BTreeSet;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::Fleet;
use crate::eval::GRADED_EXECUTOR;
use crate::support::{Output, signal, wait_until};

impl Fleet {
    /// The same command, on one machine, in a home of its own.
    fn locally(&self, args: &[&str]) -> Value {
        Output::of(self.plain("ddc-eval", args).env("DDC_HOME", self.caller.path("a"))).record()
    }

    fn lines(&self, name: &str) -> usize {
        self.caller.log(name).lines().count()
    }
}

/// Without what differs between any two runs.
fn timeless(mut report: Value) -> Value {
    match &mut report {
        Value::Object(fields) => {
            fields.remove("duration_ms");
            fields.remove("repeated");
            fields.values_mut().for_each(|value| *value = timeless(value.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| *item = timeless(item.take())),
        Value::Number(number) if number.is_f64() => {
            report = json!(format!("{:.9}", number.as_f64().unwrap()))
        }
        _ => {}
    }
    report
}

#[test]
fn a_matrix_stops_early_at_the_same_place_and_gives_the_same_report() {
    let fleet = Fleet::new();
    fleet.caller.cases(40).role("executor", GRADED_EXECUTOR);
    fleet.caller.role(
        "verifier",
        r#"costs 0.01; grep -q wrong "$PROMPT" && [ $DDC_MODEL = m9 ] && opine FAIL no || opine PASS yes"#,
    );
    let _workers = ["a", "b"].map(|name| fleet.worker("ddc-eval", name, 2));
    let args = [
        "--json",
        "--matrix",
        "--roles=executor,verifier",
        "--models=bot:m1,bot:m9",
        "--mde=0.3",
        "--seed=7",
    ];
    let report = fleet.call("ddc-eval", &args).exits(0).record();
    assert!(report["runs"].as_u64() < report["exhaustive_runs"].as_u64());
    assert_eq!(fleet.caller.audit("cost --by day --json").record()["calls"], report["usage"]["calls"]);
    assert_eq!(timeless(report), timeless(fleet.locally(&args)));
}

#[test]
fn fixtures_and_settings_travel_and_keys_do_not() {
    let fleet = Fleet::new();
    let (world, home) = (&fleet.caller, fleet.caller.path("a"));
    fleet.configure_caller(
        "[runtimes.own]\nkind = 'command'\ncommand = ['true']\nenv.OWN_KEY = 'PRIVATE-TEXT-1'",
    );
    world.put("home/agents/terse/SOUL.md", "Be terse.");
    world.write("evals/project/n", "1").write("evals/project/.env", "A_KEY=PRIVATE-TEXT-2");
    world.case(
        "fix",
        "workspace = 'project'\n[expect]\nchecks = ['grep -qx 2 n']\n[judge]\nrubric = 'Is good.'",
    );
    world.case("cheat", "workspace = 'project'\n[expect]\nchecks = ['grep -qx 3 n']");
    world.worker(&format!("grep -qx 1 n && echo 2 >n; cat {home:?}/config.toml; echo Done."));
    world.role("evaluator", r#"echo '{"score": 0.9}'"#);
    let _worker = fleet.worker("ddc-eval", "a", 2);
    let args = ["--json", "--agent=terse", "--junit=out.xml"];
    let run = fleet.call("ddc-eval", &args).exits(1).says("do not travel: .env");
    assert_eq!(run.fields("passed failed"), json!([1, 1]));
    assert!(world.prompt("worker", 1).contains("Be terse.") && world.read("out.xml").contains("grep -qx 3"));
    assert!(!world.prompt("evaluator", 1).contains("runtimes.bot"), "the host's home is hidden");
    assert_eq!(world.sh("grep -rl -e PRIVATE-TEXT ../shared ../user || true"), "");
    assert_eq!(
        world.sh("grep -l -e 'Be terse' -e 'grep -qx' ../user/temporal.db* || true"),
        "",
        "the history holds only hashes"
    );

    world.worker("echo 3 >n");
    let again = fleet.call("ddc-eval", &[&args[..], &["--rerun-failed"]].concat()).exits(0);
    assert_eq!((again.fields("passed reused"), world.calls("worker")), (json!([2, 1]), 3));
    fleet.call("ddc-eval", &["--runtime=own"]).exits(2).says("there is no runtime `own`");
}

#[test]
fn a_team_probe_is_spread_too() {
    let mut fleet = Fleet::new();
    fleet.caller = fleet.caller.with_team("");
    fleet.configure_caller("");
    fleet.caller.cases(1);
    let _worker = fleet.worker("ddc-eval", "a", 2);
    let args = "--json --matrix --team-2x2 --report=r.json --planner-weak=bot:p1 --planner-strong=bot:p2 \
        --executor-weak=bot:gpt-1 --executor-strong=bot:gpt-2 --verifier-model=bot:claude-v";
    let args = Vec::from_iter(args.split_whitespace());
    let report = fleet.call("ddc-eval", &args).exits(0).record();
    assert_eq!(report["runs"], 4);
    assert_eq!(timeless(report), timeless(fleet.locally(&args)));
}

#[test]
fn the_caller_can_go_away_and_attach_again_or_stop_it() {
    let fleet = Fleet::new();
    fleet.caller.cases(12).worker(r#"costs 1; echo >>"$LOG/begun"; await go; echo right"#);
    let _worker = fleet.worker("ddc-eval", "a", 2);
    let detach = || {
        let caller = fleet.start("ddc-eval", &["--jobs=2"]);
        wait_until("two runs have begun", || fleet.lines("begun") == 2);
        signal(&caller, Signal::INT);
        Output::wait_for(caller).exits(130).says("Detached");
    };
    detach();
    fleet.caller.write("base.json", "{}");
    for flags in [["--jobs=2", "--seed=3"], ["--jobs=2", "--baseline=base.json"], ["--jobs=3", "--json"]] {
        fleet.call("ddc-eval", &flags).exits(2).says("with other cases, settings or flags");
    }
    fleet.caller.put("log/go", "");
    wait_until("all have run with no caller", || fleet.lines("begun") == 12);
    assert_eq!(
        fleet
            .call("ddc-eval", &["--json", "--jobs=2"])
            .exits(0)
            .says("Attached")
            .fields("passed usage.cost_usd"),
        json!([12, 12.0])
    );
    assert_eq!(fleet.lines("begun"), 12);

    fleet.caller.sh("rm ../log/go ../log/begun");
    fleet.caller.worker(r#"costs 1; echo >>"$LOG/begun"; sleep 2; echo right"#);
    detach();
    let stopped = fleet.call("ddc-eval", &["--json", "--stop"]).exits(3).record();
    assert_eq!(
        (&stopped["pause_reason"], &stopped["runs"]),
        (&json!("stopped"), &json!(fleet.lines("begun")))
    );
    fleet.caller.worker(r#"costs 1; echo >>"$LOG/begun"; echo right"#);
    assert_eq!(
        fleet.call("ddc-eval", &["--json", "--resume"]).exits(0).fields("passed reused"),
        json!([12, stopped["runs"]])
    );
    assert_eq!(fleet.caller.audit("cost --by day --json").record()["measured_usd"], 24.0);
}

#[test]
fn a_terminated_evaluation_goes_on_from_its_finished_runs() {
    let fleet = Fleet::new();
    fleet.caller.cases(6).worker(r#"costs 1; echo >>"$LOG/begun"; [ $CALL -lt 4 ] || await go; echo right"#);
    let _worker = fleet.worker("ddc-eval", "a", 1);
    let caller = fleet.start("ddc-eval", &["--jobs=1"]);
    wait_until("three runs are done", || fleet.lines("begun") == 4);
    fleet.server.terminate(&fleet.caller, "ddc-evals");
    Output::wait_for(caller).exits(4).says("the same command goes on");
    fleet.caller.put("log/go", "");
    let report = fleet.call("ddc-eval", &["--json", "--jobs=1"]).exits(0);
    assert_eq!((report.fields("passed usage.cost_usd"), fleet.lines("begun")), (json!([6, 6.0]), 6));
}

/// `DDC_TEST_RUNS=5000` is the long form.
#[test]
fn every_run_counts_once_although_a_worker_is_killed_and_the_server_restarted() {
    let runs: usize = std::env::var("DDC_TEST_RUNS").map_or(150, |runs| runs.parse().unwrap());
    let mut fleet = Fleet::new();
    let hold = r#"[ "$HOST" = a ] && [ -e "$LOG/hold" ] && echo >>"$LOG/held" && sleep 1000"#;
    fleet.caller.cases(runs / 2).put(
        "scripts/bot.sh",
        format!(
            r#"costs() {{ echo "{{\"cost_usd\": $1}}" >"$DDC_USAGE_FILE"; }}
        echo "$HOST" >>"$LOG/begun"; {hold}; {GRADED_EXECUTOR}"#
        ),
    );
    let args = ["--json", "--matrix", "--models=bot:m3,bot:m7", "--exhaustive", "--jobs=12"];
    // Being alone at first, this one also conducts.
    let first = fleet.worker("ddc-eval", "a", 2);
    let mut caller = fleet.command("ddc-eval", &args);
    let report = std::fs::File::create(fleet.caller.path("log/report")).unwrap();
    let caller = caller.stdout(report).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let reach = |fleet: &Fleet, count| {
        (1..=count).step_by(20).for_each(|step| wait_until("more runs", || fleet.lines("begun") >= step))
    };
    reach(&fleet, 1);
    let _others = ["b", "c"].map(|name| fleet.worker("ddc-eval", name, 2));
    reach(&fleet, runs / 3);
    fleet.caller.put("log/hold", "");
    wait_until("a run is under way there", || fleet.lines("held") > 0);
    drop(first);
    reach(&fleet, runs * 2 / 3);
    fleet.server.kill();
    fleet.server.revive();
    Output::wait_for(caller).exits(0).says("Its host was lost");

    let (report, begun): (Value, _) =
        (serde_json::from_str(&fleet.caller.log("report")).unwrap(), fleet.lines("begun"));
    let repeated = report["repeated"].as_u64().unwrap() as usize;
    eprintln!("{runs} runs: {begun} were begun, {repeated} charged as repeats");
    assert_eq!((&report["runs"], &report["usage"]["calls"]), (&json!(runs), &json!(runs + repeated)));
    assert!(begun > runs && runs + repeated >= begun, "every attempt is charged");
    assert_eq!(BTreeSet::from_iter(fleet.caller.log("begun").lines()).len(), 3);
    assert_eq!(fleet.caller.audit("log --json --kind eval_run").documents().len(), runs + repeated);
    let local = fleet.locally(&args);
    for part in ["cells", "winners", "comparisons", "results"] {
        assert_eq!(timeless(report[part].clone()), timeless(local[part].clone()), "{part}");
    }
}
