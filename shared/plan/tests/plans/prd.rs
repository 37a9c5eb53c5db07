use crate::{each, error, read, ticked, titles};

const PRD: &str = r#"{
  "project": "Shop", "description": "Sells tea.", "qualityGates": ["npm run lint"],
  "userStories": [
    {"id": "US-2", "title": "Tax", "priority": 2, "notes": "\"passes\": false", "passes" : false},
    {
      "id": "US-1", "title": "Cart", "priority": 1,
      "acceptanceCriteria": ["Typecheck passes", "pnpm test passes", "Test on a real phone"]
    }
  ]
}"#;

#[test]
fn stories_run_in_order_of_priority() {
    let plan = read(PRD);
    assert_eq!(plan.title.unwrap(), "Shop");
    assert!(plan.context.starts_with("Sells tea."));
    assert_eq!(plan.checks, ["npm run lint"]);
    assert_eq!(titles(PRD), ["Cart", "Tax"]);
    assert_eq!(plan.tasks[0].criteria, ["Typecheck passes", "pnpm test passes"]);
    assert_eq!(plan.tasks[0].checks, ["pnpm test"]);
    assert_eq!(plan.tasks[1].criteria, ["Tax"]);
    assert_eq!(plan.tasks[1].after, [0]);
}

#[test]
fn a_tick_changes_or_adds_one_field() {
    assert_eq!(ticked(PRD, 1), PRD.replace(" : false", " : true"));
    assert_eq!(ticked(PRD, 0), PRD.replace("\"id\": \"US-1\"", "\"passes\": true,\n      \"id\": \"US-1\""));
}

#[test]
fn dependencies_replace_the_order_once_any_story_has_one() {
    let stories = |last: &str| {
        format!(
            r#"[{{"id": 1, "title": "a", "priority": 1, "dependsOn": []}}, {{"id": 2, "title": "b", "priority": 1, "dependsOn": []}},
                {{"id": 3, "title": "c", "priority": 2, "dependsOn": [{last}]}}]"#
        )
    };
    assert_eq!(each(&stories(""), |task| task.after), [vec![], vec![], vec![0, 1]]);
    assert_eq!(each(&stories("2"), |task| task.after), [vec![], vec![], vec![1]]);
    assert_eq!(error(&stories("7")), "line 2: task 3 depends on `7`, and no task has that id");
    assert!(error(&stories("3")).ends_with("circle: task 3 -> task 3"));
}

#[test]
fn errors_name_the_line() {
    assert_eq!(error("{\n\"userStories\": [1,]}"), "line 2: this is not valid JSON: trailing comma");
    assert_eq!(error("[\n\n{\"id\": 1}]"), "line 3: this story has no `title`");
    assert_eq!(
        error(r#"[{"title": "a", "passes": "no"}]"#),
        "line 1: this story's `passes` must be true or false"
    );
    assert!(error(r#"{"userStories": []}"#).starts_with("the plan has no tasks"));
}
