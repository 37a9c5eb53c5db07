//! How teams use the matrix, and how real goals refresh it.

use serde_json::{Value, json};

use crate::support::World;
use crate::team::each;

const TEAM: &str = "model.preferred = 'gpt-usual'\n[team.roles]\nexecutor.runtime = 'bot'\nverifier = { runtime = 'bot', model = 'claude-v' }";

/// Each cell is `runtime model mean verdict`, in a domain of its own.
fn world_with(cells: &[&str], more: &str) -> World {
    let cell = |(domain, cell): (usize, &&str)| {
        let [runtime, model, mean, verdict] = cell.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{cell}")
        };
        format!(
            "[[cell]]\ndomain = 'd{domain}'\nrole = 'executor'\nruntime = '{runtime}'\nmodel = '{model}'\nn = 10\nmean = {mean}\nverdict = '{verdict}'\nmeasured_at = 'then'\n"
        )
    };
    let header = "[header]\ndeclared_mde = 0.1\nalpha = 0.05\npower = 0.8\nrepeats = 1\ncluster_by = 'dir'\ngenerated_at = '2027-01-01T00:00:00Z'\n";
    let world = World::new().with_team("");
    world.configure(TEAM).put(
        "home/role_model_matrix.toml",
        header.to_owned() + &cells.iter().enumerate().map(cell).collect::<String>() + more,
    );
    world
}

fn executor(world: &World) -> Value {
    world.team(&["validate"], "").exits(0).record()["roles"]["executor"]["model"].take()
}

fn winner(model: &str, resolved: bool) -> String {
    format!("[[winner]]\nrole = 'executor'\nruntime = 'bot'\nmodel = '{model}'\nresolved = {resolved}")
}

#[test]
fn the_prior_holds_only_under_its_conditions() {
    let close = ["bot gpt-a 0.9 unresolved", "bot gpt-b 0.8 unresolved"];
    for (cells, more, chosen) in [
        (&["bot gpt-a 0.7 pass", "bot gpt-b 0.9 pass", "bot gpt-b 0.3 fail"][..], String::new(), "gpt-a"),
        (&["bot gpt-a 0.2 fail", "bot gpt-b 0.99 unresolved"], String::new(), "gpt-a"),
        (&["codex gpt-a 0.9 pass", "bot claude-b 0.9 pass"], String::new(), "gpt-usual"),
        (&["bot gpt-a 0.8 pass", "bot gpt-b 0.8 pass"], String::new(), "gpt-usual"),
        (&close, winner("gpt-b", true), "gpt-b"),
        (&close, winner("gpt-b", false), "gpt-usual"),
    ] {
        assert_eq!(executor(&world_with(cells, &more)), chosen, "{cells:?} {more}");
    }
    let world = world_with(&["bot gpt-a 0.9 pass", "codex gpt-5.5 0.9 pass"], "");
    assert_eq!(
        executor(world.configure(
            &TEAM.replace("executor.runtime = 'bot'", "executor = { runtime = 'bot', model = 'gpt-mine' }")
        )),
        "gpt-mine"
    );
    assert_eq!(
        executor(world.configure(&TEAM.replace("runtime = 'bot'\nverifier", "runtime = 'codex'\nverifier"))),
        "gpt-usual",
        "codex is not installed"
    );
}

#[test]
fn an_invalid_file_is_ignored_and_that_is_said() {
    for (cells, said) in [
        (["bot gpt-a 0.9 pass", "nope gpt-b 0.1 fail"], "cell[1]: its runtime"),
        (["bot gpt-a 0.9 pass", "bot gpt-b 1.5 pass"], "mean from 0 to 1"),
    ] {
        let world = world_with(&cells, "");
        world
            .team(&["validate"], "")
            .exits(0)
            .prints("The matrix is ignored")
            .prints(said)
            .prints("gpt-usual");
    }
}

#[test]
fn a_gap_of_the_mde_is_a_signal_for_the_gate() {
    for (mean, signals) in [("0.8", json!([["capability_gap"]])), ("0.81", json!([[]]))] {
        let world = world_with(&["bot gpt-a 0.9 pass", &format!("bot gpt-mine {mean} pass")], "");
        world.configure(
            &TEAM.replace("executor.runtime = 'bot'", "executor = { runtime = 'bot', model = 'gpt-mine' }"),
        );
        assert_eq!(each(&world.run(&["Say done"]).exits(0), "team_gate", "signals"), signals);
    }
}

#[test]
fn real_goals_overturn_the_suite_and_the_bandit_keeps_the_family() {
    let world = world_with(&["bot gpt-a 0.8 pass", "bot gpt-b 0.7 pass", "bot claude-c 1.0 pass"], "");
    world.configure(&format!(
        "team.routing = 'bandit'\n{}",
        TEAM.replace("[team.roles]\nexecutor", "team.roles.executor")
            .replace("\nverifier", "\nteam.roles.verifier")
    ));
    let drawn =
        std::collections::BTreeSet::from_iter((0..40).map(|_| executor(&world).as_str().unwrap().to_owned()));
    assert_eq!(Vec::from_iter(drawn), ["gpt-a", "gpt-b"]);

    assert_eq!(executor(world.configure(TEAM)), "gpt-a");
    world.role("executor", "echo $CALL >b.txt; hand_off did").run_team(&["--max-rounds", "2"]).exits(3);
    assert_eq!(executor(&world), "gpt-b");
    let experience = world.eval("experience --json").exits(0).documents();
    assert!(
        experience.contains(
            &json!({"role": "verifier", "runtime": "bot", "model": "claude-v", "rounds": 2, "successes": 0})
        ),
        "{experience:?}"
    );
}

#[test]
fn a_matrix_that_repeats_a_cell_is_ignored() {
    let world = world_with(&["bot gpt-a 0.9 pass"; 2], "");
    let file = std::fs::read_to_string(world.path("home/role_model_matrix.toml")).unwrap();
    assert_eq!(executor(&world), "gpt-a");
    assert_eq!(executor(world.put("home/role_model_matrix.toml", file.replace("'d1'", "'d0'"))), "gpt-usual");
}
