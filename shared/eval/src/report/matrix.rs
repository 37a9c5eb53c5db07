//! Builds the report of a matrix: a cell for each model, the winner of each role, and where a better model pays most.

use std::collections::BTreeSet;

use ddc_core::interval::wilson;
use ddc_core::model::Role;

use super::codes::EvalMode;
use super::fields::{
    Bottleneck, Cheapest, EvalReport, ModelDifference, ReportCell, Shapley, VerifierRates, Winner,
};
use crate::run::{CostSource, RunOutcome, RunResult};
use crate::scoreboard::{CaseRuns, Scoreboard};
use crate::stats::{Estimate, UnresolvedReason, anytime_interval, mean};

/// `pair` is the positions of the `--weak` and the `--strong` candidate.
pub fn of_comparison(scoreboards: &[Scoreboard], pair: Option<[usize; 2]>, mde: f64) -> EvalReport {
    let mut report = cells_and_winners(scoreboards, mde);
    for scoreboard in scoreboards {
        for (candidate, case_runs) in scoreboard.candidates.iter().zip(&scoreboard.results) {
            scoreboard.cases.iter().zip(case_runs).for_each(|(case, case_runs)| {
                report.add_results(Some(scoreboard.role), &candidate.to_string(), &case.id, &case_runs.runs)
            });
        }
    }
    let deltas = |[weak, strong]: [usize; 2]| {
        scoreboards
            .iter()
            .filter(|scoreboard| !has_degenerate_gold(scoreboard))
            .map(move |scoreboard| difference(scoreboard, strong, weak, mde))
    };
    EvalReport {
        mode: EvalMode::Matrix,
        exhaustive_runs: Some(
            scoreboards.iter().map(|scoreboard| scoreboard.candidates.len() * scoreboard.cases.len()).sum(),
        ),
        bottleneck: pair.map(|pair| bottleneck(deltas(pair).collect())),
        ..report
    }
}

/// A row holds the four arms' runs of one case, by planner and executor: weak-weak, weak-strong, strong-weak, strong-strong.
pub fn of_probe(
    scoreboards: &[Scoreboard; 2],
    rows: &[Vec<CaseRuns>],
    arms: &[String],
    mde: f64,
) -> EvalReport {
    let (mut report, cases) = (cells_and_winners(scoreboards, mde), &scoreboards[0].cases);
    for (case, row) in cases.iter().zip(rows) {
        arms.iter()
            .zip(row)
            .for_each(|(arm, case_runs)| report.add_results(None, arm, &case.id, &case_runs.runs));
    }
    let scores = |row: &Vec<CaseRuns>| Some([row[0].score?, row[1].score?, row[2].score?, row[3].score?]);
    let complete = Vec::from_iter(
        rows.iter().zip(cases).filter_map(|(row, case)| Some((scores(row)?, case.cluster.as_str()))),
    );
    let value = |reach: f64, of: fn([f64; 4]) -> f64| {
        let estimate = Estimate::of(
            &Vec::from_iter(complete.iter().map(|(row, cluster)| (of(*row), *cluster))),
            -reach..=reach,
            mde,
        );
        if estimate.is_degenerate() {
            Estimate { ci95_low: None, ci95_high: None, ..estimate }
        } else {
            estimate
        }
    };
    let shapley = Shapley {
        planner: value(1.0, |[v00, v01, v10, v11]| (v10 - v00).midpoint(v11 - v01)),
        executor: value(1.0, |[v00, v01, v10, v11]| (v01 - v00).midpoint(v11 - v10)),
        interaction: value(2.0, |[v00, v01, v10, v11]| v11 - v10 - v01 + v00),
        incomplete_cases: rows.len() - complete.len(),
    };
    let delta = |(scoreboard, worth): (&Scoreboard, &Estimate)| ModelDifference {
        estimate: worth.clone(),
        ..difference(scoreboard, 1, 0, mde)
    };
    let deltas = scoreboards.iter().zip([&shapley.planner, &shapley.executor]).map(delta).collect();
    EvalReport {
        mode: EvalMode::Team2x2,
        bottleneck: Some(bottleneck(deltas)),
        shapley: Some(shapley),
        ..report
    }
}

fn cells_and_winners(scoreboards: &[Scoreboard], mde: f64) -> EvalReport {
    let mut report = EvalReport {
        declared_mde: mde,
        winners: Some(scoreboards.iter().filter_map(winner).collect()),
        ..EvalReport::default()
    };
    for scoreboard in scoreboards {
        let candidates = 0..scoreboard.candidates.len();
        for domain in BTreeSet::from_iter(scoreboard.cases.iter().map(|case| &case.domain)) {
            let mut cells =
                Vec::from_iter(candidates.clone().map(|candidate| cell(scoreboard, candidate, domain, mde)));
            cells.sort_by(|a, b| b.estimate.mean.unwrap_or(-1.0).total_cmp(&a.estimate.mean.unwrap_or(-1.0)));
            report.cells.extend(cells);
        }
        // The interval of a difference is not valid if either candidate was stopped early.
        let is_complete = |candidate: &usize| scoreboard.results[*candidate].len() == scoreboard.cases.len();
        if let Some(leader) = scoreboard.race.leader().filter(is_complete) {
            let others = candidates.filter(|other| *other != leader).filter(is_complete);
            report.comparisons.extend(others.map(|other| difference(scoreboard, leader, other, mde)));
        }
    }
    report
}

fn cell(scoreboard: &Scoreboard, candidate: usize, domain: &str, mde: f64) -> ReportCell {
    let own = Vec::from_iter(
        scoreboard.cases.iter().zip(&scoreboard.results[candidate]).filter(|(case, _)| case.domain == domain),
    );
    let scores = Vec::from_iter(
        own.iter().filter_map(|(case, case_runs)| Some((case_runs.score?, case.cluster.as_str()))),
    );
    let (values, runs) = (
        Vec::from_iter(scores.iter().map(|(score, _)| *score)),
        Vec::from_iter(own.iter().flat_map(|(_, case_runs)| &case_runs.runs)),
    );
    let stopped_early = scoreboard.results[candidate].len() < scoreboard.cases.len();
    let wilson95 = wilson(values.iter().sum(), values.len() as f64);
    let estimate = match (Estimate::of_scores(&scores, mde), wilson95) {
        (estimate, Some(_)) if stopped_early => estimate.widened_to(anytime_interval(&values)),
        (estimate, Some(wilson)) if estimate.is_degenerate() => estimate.widened_to(wilson),
        (estimate, _) => estimate,
    };
    let verifier = (scoreboard.role == Role::Verifier).then(|| verifier_rates(&runs));
    let count = |outcome| runs.iter().filter(|run| run.outcome == outcome).count();
    ReportCell {
        domain: Some(domain.to_owned()).filter(|domain| !domain.is_empty()),
        role: scoreboard.role,
        candidate: scoreboard.candidates[candidate].clone(),
        conditioned_on: scoreboard.conditioned_on,
        verdict_statistical: estimate.verdict,
        estimate: match &verifier {
            Some(rates) if rates.degenerate_gold => estimate.unresolved(UnresolvedReason::DegenerateGold),
            // With many errors, the cases that do have a score may be only the easy ones.
            _ if estimate.n > 0
                && (count(RunOutcome::Errored) + count(RunOutcome::Unparseable)) as f64
                    > mde * runs.len() as f64 =>
            {
                estimate.unresolved(UnresolvedReason::TooManyErrors)
            }
            _ => estimate,
        },
        stopped_early,
        wilson95: wilson95.filter(|_| values.iter().all(|score| score.fract() == 0.0)),
        runs: runs.len(),
        errored: count(RunOutcome::Errored),
        substituted: count(RunOutcome::Substituted),
        cost_per_run_usd: cost_per_run(runs.iter().copied()),
        cost_source: runs
            .iter()
            .filter_map(|run| run.cost_source)
            .max_by_key(|source| *source == CostSource::Estimated),
        verifier,
    }
}

fn winner(scoreboard: &Scoreboard) -> Option<Winner> {
    let (race, candidates) = (&scoreboard.race, 0..scoreboard.candidates.len());
    let leader = race.leader().filter(|_| scoreboard.candidates.len() > 1)?;
    let reasons = [
        (UnresolvedReason::DegenerateGold, has_degenerate_gold(scoreboard)),
        (UnresolvedReason::ModelWithdrawn, candidates.clone().any(|candidate| race.has_withdrawn(candidate))),
        (UnresolvedReason::TooFewCases, !race.covers_all(leader)),
    ];
    let reason = reasons.into_iter().find_map(|(reason, applies)| applies.then_some(reason));
    let cost = |candidate: usize| {
        Some((
            candidate,
            cost_per_run(scoreboard.results[candidate].iter().flat_map(|case_runs| &case_runs.runs))?,
        ))
    };
    let contenders =
        candidates.clone().filter(|candidate| *candidate == leader || race.looks_within_mde(*candidate));
    let cheapest = contenders
        .filter_map(cost)
        .min_by(|a, b| a.1.total_cmp(&b.1).then((a.0 != leader).cmp(&(b.0 != leader))));
    Some(Winner {
        role: scoreboard.role,
        candidate: scoreboard.candidates[leader].clone(),
        conditioned_on: scoreboard.conditioned_on,
        resolved: reason.is_none(),
        reason,
        more_cases: race.cases_to_settle(leader).filter(|_| reason == Some(UnresolvedReason::TooFewCases)),
        ahead_of: candidates
            .filter(|other| race.is_ahead(leader, *other))
            .map(|other| scoreboard.candidates[other].to_string())
            .collect(),
        cheapest: cheapest.map(|(candidate, cost_per_run_usd)| Cheapest {
            candidate: scoreboard.candidates[candidate].clone(),
            cost_per_run_usd,
            resolved: reason.is_none() && race.covers_all(candidate),
        }),
    })
}

fn difference(scoreboard: &Scoreboard, first: usize, second: usize, mde: f64) -> ModelDifference {
    let [model, less] = [first, second].map(|candidate| scoreboard.candidates[candidate].to_string());
    ModelDifference {
        role: scoreboard.role,
        model,
        less,
        estimate: Estimate::of_differences(&scoreboard.differences(first, second), mde),
    }
}

/// Whether all the samples had the same outcome. A verifier that always gives that verdict would then look perfect.
fn has_degenerate_gold(scoreboard: &Scoreboard) -> bool {
    scoreboard.role == Role::Verifier
        && verifier_rates(&Vec::from_iter(
            scoreboard.results.iter().flatten().flat_map(|case_runs| &case_runs.runs),
        ))
        .degenerate_gold
}

fn verifier_rates(runs: &[&RunResult]) -> VerifierRates {
    let count =
        |gold, outcome| runs.iter().filter(|run| run.gold == Some(gold) && run.outcome == outcome).count();
    let [[true_accepts, false_rejects], [true_rejects, false_accepts]] = [true, false]
        .map(|gold| [RunOutcome::Passed, RunOutcome::Failed].map(|outcome| count(gold, outcome)));
    let (gold_pass, gold_fail) = (true_accepts + false_rejects, true_rejects + false_accepts);
    let rate =
        |hits: usize, n: usize| ((n > 0).then(|| hits as f64 / n as f64), wilson(hits as f64, n as f64));
    let (agreement, agreement_ci95) = rate(true_accepts + true_rejects, gold_pass + gold_fail);
    let ((false_accept_rate, false_accept_ci95), (false_reject_rate, false_reject_ci95)) =
        (rate(false_accepts, gold_fail), rate(false_rejects, gold_pass));
    VerifierRates {
        agreement,
        agreement_ci95,
        false_accept_rate,
        false_accept_ci95,
        false_reject_rate,
        false_reject_ci95,
        unparseable: runs.iter().filter(|run| run.outcome == RunOutcome::Unparseable).count(),
        gold_pass,
        gold_fail,
        degenerate_gold: (gold_pass == 0) != (gold_fail == 0),
    }
}

/// Names the role that gains most from a stronger model, if its interval lies wholly above every other's.
fn bottleneck(deltas: Vec<ModelDifference>) -> Bottleneck {
    let interval =
        |delta: &ModelDifference| delta.estimate.interval().filter(|_| !delta.estimate.is_degenerate());
    let stands_out = |delta: &&ModelDifference| {
        let mut others = deltas.iter().filter(|other| other.role != delta.role).peekable();
        others.peek().is_some()
            && others.all(|other| {
                interval(delta).zip(interval(other)).is_some_and(|(own, theirs)| own.0 > theirs.1)
            })
    };
    let role = deltas.iter().find(stands_out).map(|delta| delta.role);
    Bottleneck { role, resolved: role.is_some(), deltas }
}

fn cost_per_run<'a>(runs: impl Iterator<Item = &'a RunResult>) -> Option<f64> {
    mean(runs.filter(|run| run.outcome.score().is_some()).filter_map(RunResult::cost))
}
