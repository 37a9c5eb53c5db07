use std::path::Path;

use ddc_plan::{LARGEST_PLAN_BYTES, MOST_TASKS, PlanFormat, read_plan, tick};

use crate::{each, error, read, ticked, titles};

const HEADINGS: &str = "# Shop

## Overview
Prices are in cents.

## Success criteria
- [ ] It is fast

### Task 1: Add a cart
Keep it in `cart.py`.
- [ ] holds items
- [ ] sums prices
- [ ] Manually test it in Safari

### Task 2: Add tax
- [x] rounds half up

## Post-Completion
- [ ] Tell the accountant
";

const NUMBERED: &str = "# Plan

- [ ] 1. Storage
- [ ] 1.1 Add a table
  - has an index
  - _Requirements: 1.2, 2.1-2.2_
- [ ] 1.2 Add a query
- [ ] 2. Export
  - writes CSV
  - [ ]* 2.1 Test the export
    - **Validates: Requirements 2**
- [ ] 3. Checkpoint
  - Ensure all tests pass, ask the user if questions arise.
";

#[test]
fn a_task_heading_has_its_boxes_as_criteria() {
    let plan = read(HEADINGS);
    assert_eq!(plan.title.unwrap(), "Shop");
    assert_eq!(plan.context, "## Overview\nPrices are in cents.\n\n## Success criteria\n- It is fast");
    assert_eq!(titles(HEADINGS), ["Add a cart", "Add tax", "Tell the accountant"]);
    assert_eq!(plan.tasks[0].criteria, ["holds items", "sums prices"]);
    assert_eq!(
        plan.tasks[0].body,
        "Keep it in `cart.py`.\n\nLeft for a person:\n- Manually test it in Safari"
    );
    assert_eq!(
        each(HEADINGS, |task| (task.is_done, task.needs_person)),
        [(false, false), (true, false), (false, true)]
    );
}

#[test]
fn an_item_for_a_person_stays_open_in_a_task_that_is_done() {
    let text = ticked(HEADINGS, 0);
    assert_eq!(text, HEADINGS.replace("[ ] holds", "[x] holds").replace("[ ] sums", "[x] sums"));
    assert!(read(&text).tasks[0].is_done);
    assert_eq!(tick(PlanFormat::Markdown, HEADINGS, "no such key"), None);
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let changes = [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "  \n"),
        ("# Shop", "\u{feff}# Shop"),
        ("# Shop", "---\nlist:\n  - [ ] no task\n---\n# Shop"),
        ("# Shop", "Shop\n===="),
        ("- [", "* ["),
        ("- [", "+ ["),
        ("- [", "1. ["),
        ("- [", "-\t["),
        ("- [x]", "\t- [x]"),
        ("### Task 1: Add a", "###\u{a0}Task\u{a0}1:\u{a0}Add\u{a0}a"),
        ("- [ ] ", "-\u{a0}[\u{a0}]\u{a0}"),
        ("[x]", "[X]"),
        ("[ ]", "[-]"),
        ("[ ]", "[~]"),
        ("[ ]", "[]"),
        ("holds items", "holds\n  items"),
        ("holds items", "holds items <!-- soon -->"),
        ("Add a cart", "**Add a cart**"),
        ("### Task 1: Add a cart", "### **Task 1: Add a cart** ###"),
        ("Task ", "Iteration "),
        ("Task ", "Step "),
        ("Success criteria\n- [ ] It is fast", "Progress Tracking\n- tick each box"),
        ("### Task ", "## Phase "),
    ];
    for (from, to) in changes {
        let text = HEADINGS.replace(from, to);
        let essence = |task: ddc_plan::PlanTask| {
            (task.key, task.label, task.title, task.criteria, task.is_done, task.after)
        };
        assert_eq!(each(&text, essence), each(HEADINGS, essence), "{to:?}");
        assert_eq!(read(&text).title.unwrap(), "Shop");
        assert!(read(&ticked(&text, 0)).tasks[0].is_done, "{to:?}");
    }
}

#[test]
fn subtasks_are_tasks_and_so_is_a_parent_with_work_of_its_own() {
    assert_eq!(each(NUMBERED, |task| task.label.unwrap()), ["1.1", "1.2", "2", "2.1", "3"]);
    assert_eq!(each(NUMBERED, |task| task.is_optional), [false, false, false, true, false]);
    let criteria = ["has an index", "Add a query", "writes CSV", "Test the export", "Ensure all tests pass"];
    assert_eq!(each(NUMBERED, |task| task.criteria.join("|")), criteria);
    assert_eq!(read(NUMBERED).tasks[1].body, "Part of: 1. Storage");
    assert!(!read(NUMBERED).tasks[4].needs_person);
}

#[test]
fn a_parent_is_ticked_with_its_last_child() {
    let first = ticked(NUMBERED, 1);
    assert_eq!(first, NUMBERED.replace("[ ] 1.2", "[x] 1.2"));
    assert_eq!(ticked(&first, 0), NUMBERED.replace("[ ] 1.", "[x] 1."));
    assert_eq!(ticked(NUMBERED, 2), NUMBERED.replace("[ ] 2. ", "[x] 2. "));
    assert_eq!(ticked(NUMBERED, 3), NUMBERED.replace("[ ]* 2.1", "[x]* 2.1"));
}

#[test]
fn cited_requirements_come_from_the_files_beside_the_plan() {
    let sibling = |name: &str| {
        Some(String::from(match name {
            "requirements.md" => {
                "\u{feff}### Requirement 1\n#### Acceptance Criteria\n1. A\n2. B\n   b\n### Requirement 2: Export\n1. C\n2. D\n"
            }
            _ => "### User Story 1 - Pay\nBy card.\n## Requirements\n- **FR-001**: E\n- **FR-002**: F\n",
        }))
    };
    let cited = |text, index: usize| {
        read_plan(PlanFormat::Markdown, text, &sibling).unwrap().tasks.remove(index).requirements
    };
    assert_eq!(cited(NUMBERED, 0), ["1.2: B b", "2.1: C", "2.2: D"]);
    assert_eq!(cited(NUMBERED, 3), ["2: Export\n1. C\n2. D"]);
    assert_eq!(cited("- [ ] T001 [P] [US1] Charge (FR-002, FR-009)", 0), ["US1: Pay\nBy card.", "FR-002: F"]);
}

#[test]
fn a_phase_of_numbered_tasks_is_only_their_introduction() {
    let text = "## Phase 1: Setup\n**Goal**: a base\n- [ ] T001 [P] Add `**/*.rs`\n## Strategy\n### Phase 1: First\n- ship it\n";
    assert_eq!(titles(text), ["Add `**/*.rs`"]);
    assert_eq!(read(text).tasks[0].body, "Part of: Phase 1: Setup\n**Goal**: a base");
}

#[test]
fn a_plain_checklist_has_a_task_for_each_outermost_box() {
    let text = "- [ ] UTF-8 names\n  - [ ] in paths\n- Later\n  - [x] Step 2 of the wizard crashes\n";
    assert_eq!(titles(text), ["UTF-8 names", "Step 2 of the wizard crashes"]);
    assert_eq!(read(text).tasks[0].criteria, ["in paths"]);
    assert_eq!(ticked(text, 0), text.replace("[ ]", "[x]"));
    assert_eq!(titles("## Acceptance criteria\n- [ ] It loads\n"), ["It loads"]);
}

#[test]
fn examples_and_legends_are_no_tasks() {
    let text = "Legend:\n- [ ] waits for someone\n\n- [x] Done\n\n```\n- [ ] a\n### Task 1: b\n```\n<!--\n- [ ] c\n-->\n\
                Like so:\n\n    - [ ] d\n\n> - [ ] e\n\n- [x](link)\n- []byte\n- [P] means parallel\n- [ ] Real\n";
    assert_eq!(titles(text), ["Real"]);
}

#[test]
fn a_heading_without_boxes_gets_a_mark() {
    let text = "## Step 1: Parse ##\r\n- reads dates\r\n\r\n## Step 2: Print ✅\r\n## Step 3: Sort\r\n**Status**: Complete\r\n";
    assert_eq!(each(text, |task| (task.criteria.concat(), task.is_done))[0], ("reads dates".into(), false));
    assert_eq!(ticked(text, 0), text.replace("Parse", "Parse (done)"));
    assert_eq!(each(&ticked(text, 0), |task| task.is_done), [true; 3]);
}

#[test]
fn a_persons_task_is_told_from_a_feature_with_the_same_words() {
    let needs_person = |title: &str| read(&format!("- [ ] {title}")).tasks[0].needs_person;
    for title in [
        "Rotate the key (manual)",
        "T004 Manual testing",
        "Test the camera on a real device",
        "Ask the user which name to keep",
        "Verify the layout manually",
        "Get approval from legal",
    ] {
        assert!(needs_person(title), "{title}");
    }
    for title in [
        "Add a manual refresh button",
        "Manual override of the rate",
        "Ask the user before deleting",
        "Test that users can sync manually",
        "Write the manual",
        "Add a tab (manual vs import)",
    ] {
        assert!(!needs_person(title), "{title}");
    }
}

#[test]
fn tasks_with_one_title_keep_their_keys_when_they_change_places() {
    let (api, web) = ("## API\n- [ ] Write tests\n", "## Web\n- [ ] Write tests\n");
    let keys = each(&[api, web].concat(), |task| task.key);
    assert_ne!(keys[0], keys[1]);
    assert_eq!(each(&[web, api].concat(), |task| task.key), [keys[1].clone(), keys[0].clone()]);
}

#[test]
fn no_tasks_and_too_many_are_errors() {
    assert!(error("# Notes\n## 1. History\n- a bullet\n").starts_with("the plan has no tasks"));
    assert!(error(&"- [ ] a\n".repeat(MOST_TASKS + 1)).starts_with("line 2001: a plan may have 2000 tasks"));
    assert!(error(&" ".repeat(LARGEST_PLAN_BYTES + 1)).ends_with("may have 4 MiB"));
}

#[test]
fn goal_files_are_not_plans() {
    let cases = [
        ("PLAN.MD", "", Some(PlanFormat::Markdown)),
        ("TODO", "[ ] a", Some(PlanFormat::Markdown)),
        ("prd.json", "{", Some(PlanFormat::Prd)),
        ("-", "\u{feff}{\"userStories\": []}", Some(PlanFormat::Prd)),
        ("prd.json", r#"{"goal": "a"}"#, None),
        ("-", "{\"goal\": \"a\"}\n{\"goal\": \"b\"}", None),
        ("-", "goal = '''\n- [ ] a\n'''", None),
        ("goal.toml", "", None),
    ];
    for (name, text, format) in cases {
        assert_eq!(PlanFormat::of(Path::new(name), text), format, "{name}: {text}");
    }
}
