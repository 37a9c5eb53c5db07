//! What must hold of any packet, plan and budget.

use ddc_config::{PlannedTurns, TeamBudget};
use ddc_core::team::DegradeStep;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::packet_rules::parse_packet;
use crate::plan::TaskPlan;

fn task(id: usize, depends_on: &[usize]) -> Value {
    json!({
        "packet_id": id.to_string(), "goal_id": "g", "round": 1, "from_role": "planner", "to_role": "executor",
        "objective": "o", "output_format": "files", "depends_on": Vec::from_iter(depends_on.iter().map(usize::to_string)),
    })
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf =
        prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), ".{0,9}".prop_map(Value::from)];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("id|text|kind|path|thinking", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..Default::default() })]

    #[test]
    fn a_packet_that_is_admitted_reads_back_the_same(field in "objective|constraints|artifacts|findings|output_format|budget|packet", value in any_json()) {
        let mut given = task(1, &[]);
        given[field] = value;
        if let Ok(packet) = parse_packet(given) {
            prop_assert!(!json!(packet).to_string().contains("\"thinking\":"));
            prop_assert_eq!(parse_packet(json!(packet)), Ok(packet));
        }
    }

    #[test]
    fn an_order_holds_every_sub_task_after_its_upstream(edges in prop::collection::vec(prop::collection::vec(0..9usize, 0..3), 1..8)) {
        let tasks = Vec::from_iter(edges.iter().enumerate().map(|(id, upstream)| parse_packet(task(id, upstream)).unwrap()));
        let Some(order) = TaskPlan(&tasks).ordered() else {
            prop_assert!(edges.iter().enumerate().any(|(id, upstream)| upstream.iter().any(|other| *other > id)));
            return Ok(());
        };
        prop_assert_eq!(order.len(), tasks.len());
        for (position, task) in order.iter().enumerate() {
            prop_assert!(TaskPlan(&tasks).upstream(task).all(|first| order[..position].contains(&first)));
        }
    }

    #[test]
    fn no_more_is_dropped_than_must_be(most in -2..14i64, spent in 0..14usize, executors in 1..9usize) {
        let budget = TeamBudget { max_spawns_per_task: most, ..TeamBudget::default() };
        let wanted = PlannedTurns { planner: true, executors, verifier: true, repair: true };
        let fits = |steps: &[DegradeStep]| spent + steps.iter().fold(wanted, |left, step| left.without(*step)).spawns() <= budget.spawns();
        match budget.degrade_steps(wanted, spent) {
            Some(steps) => prop_assert!(fits(steps) && steps.split_last().is_none_or(|(_, fewer)| !fits(fewer))),
            None => prop_assert!(spent + 3 > budget.spawns()),
        }
    }
}
