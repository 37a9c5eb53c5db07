use crate::{each, error};

fn waits(text: &str) -> String {
    format!("{:?}", each(text, |task| task.after))
}

#[test]
fn parallel_tasks_are_neighbours_in_one_section() {
    let text = "## A\n- [ ] T001 a\n- [ ] T002 [P] b\n- [ ] T003 [P] c\n## B\n- [ ] T004 [P] d\n- [ ] T005 [P] e (depends on T004)\n- [ ] T006 f";
    assert_eq!(waits(text), "[[], [0], [0], [1, 2], [1, 2, 3], [4]]");
}

#[test]
fn named_dependencies_replace_the_order() {
    let text = "### Task 1: a\n### Task 2: b\nDepends on: none\n### Task 3: c\n**Depends on:** Task 1\n### Task 4: d";
    assert_eq!(waits(text), "[[], [], [0], [1, 2]]");
    assert_eq!(waits("- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c (depends on T001-T002)"), "[[], [0], [0, 1]]");
    assert_eq!(
        waits("## Phase 1\n- [ ] 1.1 a\n- [ ] 1.2 b\n## Phase 2\n- [ ] 2.1 c (after Phase 1)"),
        "[[], [0], [0, 1]]"
    );
}

#[test]
fn a_dependency_on_a_later_task_is_no_circle() {
    assert_eq!(waits("- [ ] 1. a (depends on 3)\n- [ ] 2. b\n- [ ] 3. c"), "[[2], [0], []]");
}

#[test]
fn other_things_that_a_task_depends_on_change_nothing() {
    for words in [
        "Dependencies: serde 1.0",
        "Dependencies: 3 new crates",
        "Depends on: JIRA-12",
        "Depends on the locale",
    ] {
        assert_eq!(waits(&format!("### Task 1: a\n### Task 2: b\n{words}")), "[[], [0]]", "{words}");
    }
}

#[test]
fn neighbours_in_a_wave_are_parallel() {
    let graph = r#"{"waves": [{"id": 0, "tasks": ["1.1", "1.2"]}, {"id": 1, "tasks": ["1.3"]}]}"#;
    assert_eq!(
        waits(&format!("- [ ] 1.1 a\n- [ ] 1.2 b\n- [ ] 1.3 c\n\n```json\n{graph}\n```\n")),
        "[[], [], [0, 1]]"
    );
}

#[test]
fn only_a_task_that_names_a_persons_task_waits_for_it() {
    assert_eq!(
        waits("- [ ] 1. a\n- [ ] 2. b (manual)\n- [ ] 3. c\n- [ ] 4. d (after 2)"),
        "[[], [0], [0], [1]]"
    );
}

#[test]
fn unknown_ids_and_circles_are_errors() {
    assert_eq!(
        error("- [ ] T001 a\n- [ ] T002 b (depends on T009)"),
        "line 2: task T002 depends on `T009`, and no task has that id"
    );
    assert_eq!(
        error("- [ ] 1. a (depends on 2)\n- [ ] 2. b (depends on 1)"),
        "line 1: tasks depend on each other in a circle: task 1 -> task 2 -> task 1"
    );
}
