//! The stages before the first turn: saving the start, and running the checks on it.

use ddc_core::Result;
use ddc_core::evidence::Digest;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::{Baseline, Input};

use crate::stages::context::StageContext;
use crate::stages::goal_view::GoalView;

pub async fn save_start(context: &StageContext<'_>, files: &mut GoalView<'_>) -> Result<Input> {
    let (start, head) = match (&files.tree, files.view.base()) {
        (Some(tree), Some(base)) => (base, tree.repository().head().await),
        // Results from upstream may have brought ignore rules of their own, and then need a first snapshot.
        (None, Some(base)) if context.goal.setup.after.is_empty() => {
            (files.view.workspace().snapshot(base)?, None)
        }
        _ => (files.view.workspace().first_snapshot().await?, None),
    };
    files.view.starts_from(start);
    Ok(Input::StartSaved { start, head })
}

pub async fn run_opening_checks(
    context: &StageContext<'_>,
    files: &mut GoalView<'_>,
    start: Digest,
) -> Result<Baseline, Failure> {
    let runner = context.check_runner();
    let set_up = files.view.packages(&runner).run_setup(start).await?;
    let before = set_up.unwrap_or(start);
    let plan = context.goal.setup.task.as_ref().map(|task| task.file.as_path());
    let runs = ddc_evidence::opening_runs(&runner, &files.view, before, plan).await?;
    let checks = Vec::from_iter(runs.iter().map(|opening| opening.run.result.clone()));
    if let Some(defect) =
        ddc_workspace::CheckDiagnosis::new(&runner, &files.view).opening_defect(start, &checks).await?
    {
        return Err(Failure::new(FailureKind::System, defect));
    }
    let mut base = files.land_by_products(before).await?;
    if let Some(tree) = files.tree.as_ref().filter(|_| base != before) {
        base = files.view.catch_up(tree.snapshot(start)?, base)?;
    }
    // The verdict looks for them under these very files, which have one more tick than the last task's.
    let unkept = runs.iter().enumerate().filter(|(_, opening)| opening.is_fresh || plan.is_some());
    ddc_evidence::keep_results(&runner, &files.view, unkept.map(|(at, it)| (at, &it.run)), base, before);
    files.view.begin_turn()?;
    Ok(Baseline { start, set_up, base, checks })
}
