//! Renders a report as sentences.

use super::codes::{EvalMode, StopReason};
use super::fields::{EvalReport, Winner};
use crate::stats::{Estimate, UnresolvedReason};

/// Gives the counts and the cost in one line.
pub fn totals(report: &EvalReport) -> String {
    let mut parts = match report.exhaustive_runs.filter(|_| report.mode == EvalMode::Matrix) {
        Some(all) => vec![format!(
            "{} of {all} runs ({:.0}%)",
            report.runs,
            100.0 * report.runs as f64 / all.max(1) as f64
        )],
        None if report.winners.is_some() => vec![ddc_text::count(report.runs, "run")],
        None => {
            vec![format!("{} of {} passed", report.passed, report.total), format!("{} failed", report.failed)]
        }
    };
    let counts = [
        (report.errored, "with no score"),
        (report.flaky.unwrap_or(0), "flaky"),
        (report.reused, "from an earlier run"),
        (report.repeated.unwrap_or(0), "made twice"),
    ];
    parts.extend(
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")),
    );
    parts.extend(Some(report.usage.to_string()).filter(|spend| !spend.is_empty()));
    parts.join(", ")
}

/// Gives the main findings, in a sentence or two each.
pub fn conclusions(report: &EvalReport) -> Vec<String> {
    let (mut lines, mde) = (Vec::new(), report.declared_mde * 100.0);
    if let Some(stats) = report.stats.as_ref().filter(|stats| !stats.suite.is_degenerate()) {
        lines.push(format!("Pass rate {}.", in_percent(&stats.suite)));
    }
    if let Some(((any, all), k)) =
        report.pass_at_k.zip(report.pass_hat_k).zip(report.repeats.filter(|repeats| *repeats > 1))
    {
        lines.push(format!("pass@{k} {:.0}%, pass^{k} {:.0}%.", any * 100.0, all * 100.0));
    }
    if let Some(comparison) = report.baseline() {
        let ruling = if comparison.regressed { "a regression" } else { "no regression is shown" };
        let (worse, better) = (comparison.worse.len(), comparison.better.len());
        lines.push(format!(
            "Against the baseline, {worse} worse and {better} better, {}: {ruling}.",
            in_points(&comparison.difference)
        ));
    }
    lines.extend(
        report
            .winners
            .iter()
            .flatten()
            .flat_map(|winner| [Some(describe_winner(winner, mde)), describe_cheapest(winner, mde)])
            .flatten(),
    );
    if let Some(bottleneck) = &report.bottleneck {
        lines.extend(bottleneck.deltas.iter().map(|delta| {
            format!(
                "As {}, {} over {} is worth {}.",
                delta.role,
                delta.model,
                delta.less,
                in_points(&delta.estimate)
            )
        }));
        lines.extend(
            report
                .shapley
                .iter()
                .map(|shapley| format!("Their interaction is {}.", in_points(&shapley.interaction))),
        );
        lines.push(
            bottleneck.role.map_or("The bottleneck is unresolved.".into(), |role| {
                format!("The bottleneck is the {role}.")
            }),
        );
    }
    lines.extend(report.stopped.map(|reason| match reason {
        StopReason::BudgetExhausted => {
            "Stopped at --budget-usd. Raise it and add --resume to go on.".to_owned()
        }
        StopReason::Stopped => "Stopped as asked. Add --resume to go on.".to_owned(),
    }));
    lines
}

fn describe_winner(winner: &Winner, mde: f64) -> String {
    let (role, name) = (winner.role, &winner.candidate);
    let doubt = match (winner.reason, winner.more_cases) {
        (None, _) => {
            return format!("As {role}, {name} is within {mde:.0} points of the best on this suite.");
        }
        (Some(UnresolvedReason::DegenerateGold), _) => {
            "the work that was shown all passed, or all failed".into()
        }
        (Some(UnresolvedReason::ModelWithdrawn), _) => {
            format!("{name} leads, but a model was withdrawn for its errors")
        }
        (_, Some(more)) => {
            format!("{name} leads, and about {} would settle it", ddc_text::count(more, "more case"))
        }
        _ => format!("{name} leads"),
    };
    format!("As {role}, unresolved: {doubt}.")
}

fn describe_cheapest(winner: &Winner, mde: f64) -> Option<String> {
    let cheapest =
        winner.cheapest.as_ref().filter(|_| winner.reason != Some(UnresolvedReason::DegenerateGold))?;
    let claim = if cheapest.resolved { "is" } else { "so far looks" };
    Some(format!(
        "The cheapest {} of known cost that {claim} within {mde:.0} points of the best is {}, at ${:.4} a run.",
        winner.role, cheapest.candidate, cheapest.cost_per_run_usd
    ))
}

/// Formats an estimate as in `62% (48 to 75)`.
pub fn in_percent(estimate: &Estimate) -> String {
    describe(estimate, |mean| format!("{mean:.0}%"), estimate.interval())
}

fn in_points(estimate: &Estimate) -> String {
    describe(
        estimate,
        |mean| format!("{mean:+.0} points"),
        estimate.interval().filter(|_| !estimate.is_degenerate()),
    )
}

fn describe(estimate: &Estimate, centre: fn(f64) -> String, interval: Option<(f64, f64)>) -> String {
    let interval = interval.map(|(low, high)| format!(" ({:.0} to {:.0})", low * 100.0, high * 100.0));
    estimate.mean.map_or("unknown".into(), |mean| centre(mean * 100.0) + &interval.unwrap_or_default())
}
