//! What the earlier tasks of a plan did, for the worker of the next.

use ddc_core::Result;
use ddc_core::goal::{Goal, Status};

use crate::writable_home::WritableHome;

/// The latest tasks are given with their workers' accounts, and those before them by their titles.
const MOST_DESCRIBED: usize = 5;
const MOST_NAMED: usize = 40;
const ACCOUNT_CHARACTERS: usize = 400;

pub fn earlier_work(home: &WritableHome, goal: &Goal) -> Result<Option<String>> {
    let Some(task) = &goal.setup.task else { return Ok(None) };
    let mut done = home.store.of_plan(&task.plan)?;
    done.retain(|other| other.state.status() == Status::Done && other.state.delivery.replaced_by.is_none());
    let mut lines = Vec::new();
    for (age, other) in done.iter().rev().take(MOST_NAMED).enumerate() {
        let mut line =
            format!("- {}", ddc_text::one_line(other.contract.goal.lines().next().unwrap_or_default(), 120));
        if age < MOST_DESCRIBED {
            let history = home.history(other)?;
            let files =
                history.works().last().into_iter().flat_map(|work| &work.changes).map(|change| &change.path);
            let account = ddc_text::one_line(history.last_reply(), ACCOUNT_CHARACTERS);
            line += &format!("\n  Files: {}\n  {account}", ddc_text::some_of(files, 10, ", "));
        }
        lines.push(line);
    }
    lines.reverse();
    Ok((!lines.is_empty()).then(|| lines.join("\n")))
}
