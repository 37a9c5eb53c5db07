//! A plan as JSON lines. Each line has the keys of a goal file, and may have `id`, `after` and `done`.

use std::collections::HashMap;

use ddc_core::evidence::Digest;
use ddc_core::{Error, Result};
use ddc_plan::{MOST_TASKS, Plan, PlanTask};
use serde_json::{Map, Value};

use crate::intake::args::GoalArgs;
use crate::intake::goal_file;

/// Whether the text has an object on its first line, and goes on after that.
pub fn has_many_objects(text: &str) -> bool {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    lines.next().is_some_and(|line| serde_json::from_str::<Map<String, Value>>(line).is_ok())
        && lines.next().is_some()
}

/// Gives the plan, and each task's own flags. A task follows the one before it, unless it has `after`.
pub fn read(text: &str) -> Result<(Plan, Vec<GoalArgs>)> {
    let (mut tasks, mut flags, mut positions) = (Vec::<PlanTask>::new(), Vec::new(), HashMap::new());
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let (mut task, args) =
            read_line(line, tasks.len(), &positions).map_err(|it| it.within(format!("line {number}")))?;
        if tasks.len() == MOST_TASKS {
            return Err(Error::input(format!("line {number}: a plan may have {MOST_TASKS} tasks")));
        }
        let twins = tasks.iter().filter(|other| other.key.starts_with(&task.key)).count();
        task.key += &format!("-{twins}");
        positions.extend(task.label.clone().map(|label| (label, tasks.len())));
        tasks.push(task);
        flags.push(args);
    }
    match tasks.is_empty() {
        true => {
            Err(Error::input("the plan has no tasks").hint(r#"write each on a line, as {"goal": "..."}"#))
        }
        false => Ok((Plan { tasks, ..Plan::default() }, flags)),
    }
}

fn read_line(line: &str, position: usize, earlier: &HashMap<String, usize>) -> Result<(PlanTask, GoalArgs)> {
    let mut keys: Map<String, Value> = serde_json::from_str(line)
        .map_err(|error| Error::input(format!("it is not a JSON object: {error}")))?;
    let mut take = |key: &str| keys.remove(key).map(|value| goal_file::scalars(key, value)).transpose();
    let (label, after, done) = (take("id")?, take("after")?, take("done")?);
    let find = |id: &String| {
        earlier.get(id).copied().ok_or_else(|| Error::input(format!("no earlier line has the id `{id}`")))
    };
    let after =
        after.map_or(Ok(Vec::from_iter(position.checked_sub(1))), |ids| ids.iter().map(find).collect())?;
    let mut args = goal_file::from_keys(keys)?;
    let goal = args
        .goal
        .take()
        .filter(|goal| !goal.trim().is_empty())
        .ok_or_else(|| Error::input("it has no `goal`"))?;
    let (title, body) = goal.trim().split_once('\n').unwrap_or((goal.trim(), ""));
    let criteria = Some(std::mem::take(&mut args.terms.criterion)).filter(|own| !own.is_empty());
    let task = PlanTask {
        key: format!("{:.16}", Digest::of(title).to_string()),
        label: label.map(|words| words.concat()),
        title: title.to_owned(),
        body: body.to_owned(),
        criteria: criteria.unwrap_or(vec![title.to_owned()]),
        checks: std::mem::take(&mut args.terms.check),
        after,
        is_done: done.is_some_and(|words| words == ["true"]),
        ..PlanTask::default()
    };
    Ok((task, args))
}
