use std::collections::HashSet;

use ddc_plan::{PlanFormat, read_plan, tick};
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::json;

use crate::{each, format_of};

#[rustfmt::skip]
const LINES: &[&str] = &[
    "", "", "# Plan", "## Phase 1: é", "## Notes", "### Task 1: a", "### Task 2: a", "### Task 3", "## Step 1: b ##",
    "### [ ] c", "### 1. d", "**Task 4: e**", "### Manual testing", "### Task 5: f (optional)", "Step 2: g\n---", "- [ ] h",
    "- [x] h", "* [] 中", "  - [~] i", "\t- [ ] j (manual)", "- [ ] 1. k", "- [ ] 1.1 l", "  - [ ]* 1.2 m", "- [ ] T001 [P] n",
    "- [-] T002 [P] o (depends on T001)", "  - p", "  q", "Depends on: Task 2", "Run: `make test`", "Files:", "```", "<!--", "-->",
];

fn markdown() -> impl Strategy<Value = String> {
    let lines = prop::collection::vec(select(LINES), 1..14);
    (select(&["", "\u{feff}"]), lines, select(&["\n", "\r\n"]))
        .prop_map(|(mark, lines, line_end)| format!("{mark}{}", lines.join(line_end)))
}

fn prd() -> impl Strategy<Value = String> {
    let story = ("[aé\"]{1,2}", 0..3, select(&["passes", "complete", "other"]), any::<bool>()).prop_map(
        |(title, priority, flag, is_set)| json!({"title": title, "priority": priority, flag: is_set}),
    );
    prop::collection::vec(story, 1..6).prop_map(|stories| format!("{:#}", json!({"userStories": stories})))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_tick_changes_the_state_of_one_task_and_nothing_else(text in prop_oneof![4 => markdown(), 1 => prd()], which: Index) {
        let format = format_of(&text);
        if let Ok(mut plan) = read_plan(format, &text, &|_| None) {
            let keys: HashSet<_> = plan.tasks.iter().map(|task| &task.key).collect();
            prop_assert_eq!(keys.len(), plan.tasks.len());
            let task = which.get_mut(&mut plan.tasks);
            task.is_done = true;
            let ticked = tick(format, &text, &task.key).unwrap();
            prop_assert_eq!(&tick(format, &ticked, &task.key).unwrap(), &ticked);
            prop_assert_eq!(read_plan(format, &ticked, &|_| None), Ok(plan));
            if format == PlanFormat::Markdown {
                let layout = |text: &str| text.replace(" (done)", "").replace("[x]", "[]").replace("[ ]", "[]").replace("[~]", "[]").replace("[-]", "[]");
                prop_assert_eq!(layout(&ticked), layout(&text));
            }
        }
    }

    #[test]
    fn every_task_has_criteria_and_gets_its_turn(text in markdown()) {
        let tasks = read_plan(PlanFormat::Markdown, &text, &|_| Some(text.clone())).unwrap_or_default().tasks;
        let mut finished = HashSet::new();
        while let Some(next) = (0..tasks.len()).find(|it| !finished.contains(it) && tasks[*it].after.iter().all(|it| finished.contains(it))) {
            prop_assert!(!tasks[next].criteria.is_empty());
            finished.insert(next);
        }
        prop_assert_eq!(finished.len(), tasks.len());
    }

    #[test]
    fn keys_survive_edits_of_the_plan(edited in subsequence(&["Add a cart", "Add tax", "Größe", "Use C++", "Use C#"], 1..5).prop_shuffle()) {
        let renumbered: String = edited.iter().zip(7..).map(|(title, number)| format!("* [x] {number}.  **{}**\n", title.to_uppercase().replace(' ', "  "))).collect();
        let alone: Vec<_> = edited.iter().flat_map(|title| each(&format!("- [ ] T001 {title}"), |task| task.key)).collect();
        prop_assert_eq!(each(&renumbered, |task| task.key), alone);
    }

    #[test]
    fn no_text_causes_a_panic(text in r"([-*#`\[\]x(){}:.12 \t\r\né✅\u{a0}]|Task |- \[ \] |<!--|depends on ){0,40}") {
        for format in [PlanFormat::Markdown, PlanFormat::Prd] {
            let plan = read_plan(format, &text, &|_| Some(text.clone())).unwrap_or_default();
            prop_assert!(plan.tasks.iter().all(|task| tick(format, &text, &task.key).is_some()));
        }
    }
}
