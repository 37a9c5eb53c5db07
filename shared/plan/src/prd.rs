//! The `prd.json` of ralph and ralph-tui, and the lists of stories that people model on it.

use std::collections::{BTreeMap, HashMap};

use ddc_text::pattern;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::draft::{TaskDraft, TaskTurn};
use crate::keys::keys_of;
use crate::model::{MOST_TASKS, Plan, PlanError, PlanTask};
use crate::{commands, order, wording};

// Each field's names, with the tools' own first.
const STORIES: &[&str] = &["userStories", "user_stories", "stories", "tasks", "features"];
const PLAN_TITLE: &[&str] = &["name", "project", "title"];
const PLAN_CHECKS: &[&str] = &["qualityGates", "quality_gates", "validationCommands"];
const TITLE: &[&str] = &["title", "name", "description"];
const CRITERIA: &[&str] = &["acceptanceCriteria", "acceptance_criteria", "acceptance", "criteria", "steps"];
const DEPENDENCIES: &[&str] = &["dependsOn", "depends_on", "dependencies", "blockedBy"];
const DONE: &[&str] = &["passes", "done", "completed", "complete"];
const BOOKKEEPING: &[&str] = &["id", "priority", "status", "branchName", "metadata"];

type JsonObject = Map<String, Value>;
type RawJsonObject<'a> = BTreeMap<String, &'a RawValue>;

struct PrdStory<'a> {
    /// A slice of the file, so that it can be edited in place.
    source: &'a str,
    line: usize,
    fields: JsonObject,
}

pub fn is_prd(file_name: &str, text: &str) -> bool {
    let is_named_so = file_name.contains("prd");
    match serde_json::from_str(text) {
        Ok(Value::Object(fields)) if fields.contains_key("goal") => fields.contains_key(STORIES[0]),
        Ok(Value::Object(fields)) => is_named_so || field(&fields, STORIES).is_some(),
        Ok(Value::Array(list)) if list.iter().any(|story| story.get("goal").is_some()) => false,
        Ok(Value::Array(list)) => is_named_so || list.iter().any(|story| story.get(DONE[0]).is_some()),
        // A broken plan should get the message about its broken line.
        _ => text.contains("\"userStories\"") || (is_named_so && !text.contains("\"goal\"")),
    }
}

pub fn read(text: &str) -> Result<Plan, PlanError> {
    let (fields, stories) = parse(text)?;
    let mut drafts = stories.iter().map(draft).collect::<Result<Vec<_>, _>>()?;
    add_dependencies(&stories, &mut drafts)?;
    let gates = texts(field(&fields, PLAN_CHECKS));
    let title = field(&fields, PLAN_TITLE).and_then(scalar);
    Ok(Plan {
        context: prose(&fields, title.as_deref(), &[STORIES, BOOKKEEPING]),
        title,
        checks: commands::without_repeats(gates.iter().flat_map(|gate| commands::listed(gate)).collect()),
        tasks: order::link(drafts)?,
    })
}

pub fn tick(text: &str, key: &str) -> Option<String> {
    let (_, stories) = parse(text).ok()?;
    let drafts = stories.iter().map(draft).collect::<Result<Vec<_>, _>>().ok()?;
    let index = keys_of(&drafts).iter().position(|it| it == key)?;
    let mut ticked = text.to_owned();
    if drafts[index].task.is_done {
        return Some(ticked);
    }
    let story = &stories[index];
    let raw: RawJsonObject = serde_json::from_str(story.source).ok()?;
    if let Some(flag) = done_flag(&story.fields) {
        ticked.replace_range(text.substr_range(raw[flag].get())?, "true");
    } else {
        let inside = &story.source[1..];
        let indentation = &inside[..inside.len() - inside.trim_start().len()];
        ticked.insert_str(text.substr_range(inside)?.start, &format!("{indentation}\"passes\": true,"));
    }
    Some(ticked)
}

/// The plan's own fields, and its stories in order of priority.
fn parse(text: &str) -> Result<(JsonObject, Vec<PrdStory<'_>>), PlanError> {
    let malformed = |error: serde_json::Error| {
        let cause = pattern!(r" at line \d+ column \d+$").replace(&error.to_string(), "").into_owned();
        PlanError::Malformed { line: error.line(), cause: format!("this is not valid JSON: {cause}") }
    };
    let (fields, list) = match serde_json::from_str(text).map_err(malformed)? {
        Value::Object(fields) => {
            let raw: RawJsonObject = serde_json::from_str(text).map_err(malformed)?;
            let mut lists = STORIES.iter().filter_map(|name| raw.get(*name)).map(|list| list.get());
            (fields, lists.find(|list| list.starts_with('[')).ok_or(PlanError::NoStories)?)
        }
        Value::Array(_) => (JsonObject::new(), text),
        _ => return Err(PlanError::NoStories),
    };
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let mut stories = Vec::new();
    for story in serde_json::from_str::<Vec<&RawValue>>(list).map_err(malformed)? {
        let source = story.get();
        let start = text.substr_range(source).map_or(0, |range| range.start);
        let line = 1 + line_ends.partition_point(|&end| end < start);
        if stories.len() == MOST_TASKS {
            return Err(PlanError::TooManyTasks { line });
        }
        let fields = serde_json::from_str(source)
            .map_err(|_| PlanError::Malformed { line, cause: "a story must be an object".into() })?;
        stories.push(PrdStory { source, line, fields });
    }
    if stories.is_empty() {
        return Err(PlanError::NoStories);
    }
    stories.sort_by(|one, other| priority(one).total_cmp(&priority(other)));
    Ok((fields, stories))
}

fn draft(story: &PrdStory) -> Result<TaskDraft, PlanError> {
    let PrdStory { line, ref fields, .. } = *story;
    let malformed = |cause: &str| PlanError::Malformed { line, cause: cause.into() };
    let title = TITLE.iter().find_map(|name| scalar(fields.get(*name)?));
    let title = title.ok_or_else(|| malformed("this story has no `title`"))?;
    let is_done = match done_flag(fields).map(|flag| &fields[flag]) {
        Some(Value::Bool(is_done)) => *is_done,
        Some(Value::Null) => false,
        Some(_) => return Err(malformed("this story's `passes` must be true or false")),
        None => {
            texts(fields.get("status")).iter().any(|it| pattern!("(?i)^(?:done|completed?)$").is_match(it))
        }
    };
    let (for_person, items): (Vec<_>, Vec<_>) =
        texts(field(fields, CRITERIA)).into_iter().partition(|item| wording::needs_person(item));
    let mut criteria: Vec<String> = items.iter().filter_map(|item| wording::criterion(item)).collect();
    if criteria.is_empty() {
        criteria.push(title.clone());
    }
    let body = prose(fields, Some(&title), &[CRITERIA, DEPENDENCIES, DONE, BOOKKEEPING]);
    let task = PlanTask {
        label: fields.get("id").and_then(scalar),
        body: wording::with_items_left_open(&body, &for_person),
        criteria,
        checks: commands::without_repeats(items.iter().flat_map(|item| commands::stated(item, "")).collect()),
        is_done,
        is_optional: wording::is_optional(&title),
        needs_person: wording::needs_person(&title) || (items.is_empty() && !for_person.is_empty()),
        title: title.clone(),
        ..PlanTask::default()
    };
    Ok(TaskDraft { task, line, identity: title, ..TaskDraft::default() })
}

fn add_dependencies(stories: &[PrdStory], drafts: &mut [TaskDraft]) -> Result<(), PlanError> {
    let mut indexes = HashMap::<String, Vec<usize>>::new();
    for (index, draft) in drafts.iter().enumerate() {
        if let Some(label) = &draft.task.label {
            indexes.entry(label.to_uppercase()).or_default().push(index);
        }
    }
    // A list that is empty in every story says nothing of their order, so the priorities still do.
    let has_dependencies = stories.iter().any(|story| !texts(field(&story.fields, DEPENDENCIES)).is_empty());
    for (story, draft) in stories.iter().zip(drafts) {
        let Some(named) = field(&story.fields, DEPENDENCIES) else { continue };
        for id in commands::without_repeats(texts(Some(named))) {
            let found = indexes.get(&id.to_uppercase()).ok_or_else(|| PlanError::UnknownDependency {
                line: story.line,
                task: draft.name(),
                dependency: ddc_text::one_line(&id, 60),
            })?;
            draft.dependencies.extend(found);
        }
        if has_dependencies {
            draft.turn = TaskTurn::Free;
        } else if priority(story).is_finite() {
            draft.turn = TaskTurn::Together(stories.partition_point(|it| priority(it) < priority(story)));
        }
    }
    Ok(())
}

/// Lower goes first, and a story with none goes last.
fn priority(story: &PrdStory) -> f64 {
    let given = story.fields.get("priority").and_then(scalar);
    given.and_then(|it| it.trim_start_matches(['P', 'p']).parse().ok()).unwrap_or(f64::INFINITY)
}

/// Only `passes` is surely a flag: `completed` may be a date.
fn done_flag(fields: &JsonObject) -> Option<&'static str> {
    DONE.iter().copied().find(|&name| fields.get(name).is_some_and(|it| name == DONE[0] || it.is_boolean()))
}

fn field<'a>(fields: &'a JsonObject, names: &[&str]) -> Option<&'a Value> {
    names.iter().find_map(|name| fields.get(*name).filter(|value| !value.is_null()))
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The texts of a list, whose entries may be objects that hold them.
fn texts(value: Option<&Value>) -> Vec<String> {
    match value {
        Some(Value::Array(list)) => list.iter().flat_map(|entry| texts(Some(entry))).collect(),
        Some(Value::Object(fields)) => match field(fields, &["command", "text", "description", "id"]) {
            Some(text) => texts(Some(text)),
            None => fields.values().flat_map(|entry| texts(Some(entry))).collect(),
        },
        other => Vec::from_iter(other.and_then(scalar)),
    }
}

/// The fields that have no other use, since their author meant them for the agent too.
fn prose(fields: &JsonObject, title: Option<&str>, used: &[&[&str]]) -> String {
    let unused = fields.iter().filter(|(name, _)| !used.iter().any(|names| names.contains(&name.as_str())));
    let paragraphs = unused.filter_map(|(name, value)| match scalar(value) {
        Some(text) if Some(text.as_str()) == title => None,
        Some(text) if name == "description" => Some(text),
        Some(text) => Some(format!("{name}: {text}")),
        None => (!texts(Some(value)).is_empty()).then(|| format!("{name}: {value}")),
    });
    paragraphs.collect::<Vec<_>>().join("\n\n")
}
