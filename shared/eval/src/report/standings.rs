//! Working out the report of a matrix: a cell for each model, the winner of each role, and where a better model pays most.

use std::collections::BTreeSet;

use ddc_core::interval::wilson;
use ddc_core::model::Role;

use super::rows::{Bottleneck, Cell, Cheapest, Difference, RunRow, Shapley, VerifierRates, Winner};
use super::{Doubt, Mode, Report};
use crate::matrix::{Contest, Item, Marks};
use crate::run::{CostSource, Outcome, Run};
use crate::stats::{Estimate, anytime_interval, mean};

impl Report {
    pub(crate) fn of_contests(contests: &[Contest], pair: Option<[usize; 2]>, mde: f64) -> Self {
        let mut report = Self::of_standings(contests, mde);
        for contest in contests {
            for (entrant, marks) in contest.entrants.iter().zip(&contest.marks) {
                contest.items.iter().zip(marks).for_each(|(item, marks)| {
                    report.list(Some(contest.role), entrant.to_string(), item, marks)
                });
            }
        }
        let deltas = |[weak, strong]: [usize; 2]| {
            contests
                .iter()
                .filter(|contest| !contest.has_degenerate_gold())
                .map(move |contest| contest.difference(strong, weak, mde))
        };
        Self {
            mode: Mode::Matrix,
            exhaustive_runs: Some(
                contests.iter().map(|contest| contest.entrants.len() * contest.items.len()).sum(),
            ),
            bottleneck: pair.map(|pair| Bottleneck::among(deltas(pair).collect())),
            ..report
        }
    }

    /// A row has the arms' marks for one case: planner weak or strong, then within that executor weak or strong.
    pub(crate) fn of_probe(contests: &[Contest; 2], rows: &[Vec<Marks>], arms: &[String], mde: f64) -> Self {
        let (mut report, items) = (Self::of_standings(contests, mde), &contests[0].items);
        for (item, row) in items.iter().zip(rows) {
            arms.iter().zip(row).for_each(|(arm, marks)| report.list(None, arm.clone(), item, marks));
        }
        let scores = |row: &Vec<Marks>| Some([row[0].score?, row[1].score?, row[2].score?, row[3].score?]);
        let complete = Vec::from_iter(
            rows.iter().zip(items).filter_map(|(row, item)| Some((scores(row)?, item.cluster.as_str()))),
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
        let delta = |(contest, worth): (&Contest, &Estimate)| Difference {
            estimate: worth.clone(),
            ..contest.difference(1, 0, mde)
        };
        let deltas = contests.iter().zip([&shapley.planner, &shapley.executor]).map(delta).collect();
        Self {
            mode: Mode::Team2x2,
            bottleneck: Some(Bottleneck::among(deltas)),
            shapley: Some(shapley),
            ..report
        }
    }

    fn of_standings(contests: &[Contest], mde: f64) -> Self {
        let mut report = Self {
            declared_mde: mde,
            winners: Some(contests.iter().filter_map(Contest::winner).collect()),
            ..Self::default()
        };
        for contest in contests {
            let entrants = 0..contest.entrants.len();
            for domain in BTreeSet::from_iter(contest.items.iter().map(|item| &item.domain)) {
                let mut cells =
                    Vec::from_iter(entrants.clone().map(|entrant| contest.cell(entrant, domain, mde)));
                cells.sort_by(|a, b| {
                    b.estimate.mean.unwrap_or(-1.0).total_cmp(&a.estimate.mean.unwrap_or(-1.0))
                });
                report.cells.extend(cells);
            }
            // An interval of this kind does not hold for a pair that was stopped early.
            let is_complete = |entrant: &usize| contest.marks[*entrant].len() == contest.items.len();
            if let Some(leader) = contest.race.leader().filter(is_complete) {
                let others = entrants.filter(|other| *other != leader).filter(is_complete);
                report.comparisons.extend(others.map(|other| contest.difference(leader, other, mde)));
            }
        }
        report
    }

    pub(crate) fn list(&mut self, role: Option<Role>, model: String, item: &Item, marks: &Marks) {
        self.count(&marks.runs);
        let failed_only = |run: &Run| Run {
            assertions: run.assertions.iter().filter(|finding| !finding.passed).cloned().collect(),
            ..run.clone()
        };
        self.results.extend(marks.runs.iter().map(|run| RunRow {
            role,
            model: model.clone(),
            case: item.id.clone(),
            run: failed_only(run),
        }));
    }
}

impl Contest {
    fn cell(&self, entrant: usize, domain: &str, mde: f64) -> Cell {
        let own = Vec::from_iter(
            self.items.iter().zip(&self.marks[entrant]).filter(|(item, _)| item.domain == domain),
        );
        let scores = Vec::from_iter(
            own.iter().filter_map(|(item, marks)| Some((marks.score?, item.cluster.as_str()))),
        );
        let (values, runs) = (
            Vec::from_iter(scores.iter().map(|(score, _)| *score)),
            Vec::from_iter(own.iter().flat_map(|(_, marks)| &marks.runs)),
        );
        let stopped_early = self.marks[entrant].len() < self.items.len();
        let wilson95 = wilson(values.iter().sum(), values.len() as f64);
        let estimate = match (Estimate::of_scores(&scores, mde), wilson95) {
            (estimate, Some(_)) if stopped_early => estimate.widened_to(anytime_interval(&values)),
            (estimate, Some(wilson)) if estimate.is_degenerate() => estimate.widened_to(wilson),
            (estimate, _) => estimate,
        };
        let verifier = (self.role == Role::Verifier).then(|| VerifierRates::of(&runs));
        let count = |outcome| runs.iter().filter(|run| run.outcome == outcome).count();
        Cell {
            domain: Some(domain.to_owned()).filter(|domain| !domain.is_empty()),
            role: self.role,
            entrant: self.entrants[entrant].clone(),
            conditioned_on: self.conditioned_on,
            verdict_statistical: estimate.verdict,
            estimate: match &verifier {
                Some(rates) if rates.degenerate_gold => estimate.unresolved(Doubt::DegenerateGold),
                // The cases that it did finish may be the easy ones.
                _ if estimate.n > 0
                    && (count(Outcome::Errored) + count(Outcome::Unparseable)) as f64
                        > mde * runs.len() as f64 =>
                {
                    estimate.unresolved(Doubt::TooManyErrors)
                }
                _ => estimate,
            },
            stopped_early,
            wilson95: wilson95.filter(|_| values.iter().all(|score| score.fract() == 0.0)),
            runs: runs.len(),
            errored: count(Outcome::Errored),
            substituted: count(Outcome::Substituted),
            cost_per_run_usd: cost_per_run(runs.iter().copied()),
            cost_source: runs
                .iter()
                .filter_map(|run| run.cost_source)
                .max_by_key(|source| *source == CostSource::Estimated),
            verifier,
        }
    }

    fn winner(&self) -> Option<Winner> {
        let (race, entrants) = (&self.race, 0..self.entrants.len());
        let leader = race.leader().filter(|_| self.entrants.len() > 1)?;
        let reasons = [
            (Doubt::DegenerateGold, self.has_degenerate_gold()),
            (Doubt::ModelWithdrawn, entrants.clone().any(|entrant| race.has_withdrawn(entrant))),
            (Doubt::TooFewCases, !race.covers_all(leader)),
        ];
        let reason = reasons.into_iter().find_map(|(reason, applies)| applies.then_some(reason));
        let cost = |entrant: usize| {
            Some((entrant, cost_per_run(self.marks[entrant].iter().flat_map(|marks| &marks.runs))?))
        };
        let contenders =
            entrants.clone().filter(|entrant| *entrant == leader || race.looks_within_mde(*entrant));
        let cheapest = contenders
            .filter_map(cost)
            .min_by(|a, b| a.1.total_cmp(&b.1).then((a.0 != leader).cmp(&(b.0 != leader))));
        Some(Winner {
            role: self.role,
            entrant: self.entrants[leader].clone(),
            conditioned_on: self.conditioned_on,
            resolved: reason.is_none(),
            reason,
            more_cases: race.cases_to_settle(leader).filter(|_| reason == Some(Doubt::TooFewCases)),
            ahead_of: entrants
                .filter(|other| race.is_ahead(leader, *other))
                .map(|other| self.entrants[other].to_string())
                .collect(),
            cheapest: cheapest.map(|(entrant, cost_per_run_usd)| Cheapest {
                entrant: self.entrants[entrant].clone(),
                cost_per_run_usd,
                resolved: reason.is_none() && race.covers_all(entrant),
            }),
        })
    }

    fn difference(&self, first: usize, second: usize, mde: f64) -> Difference {
        let [model, less] = [first, second].map(|entrant| self.entrants[entrant].to_string());
        Difference {
            role: self.role,
            model,
            less,
            estimate: Estimate::of_differences(&self.differences(first, second), mde),
        }
    }

    /// If all the work that was shown had one outcome, a verifier that always says so looks perfect.
    fn has_degenerate_gold(&self) -> bool {
        self.role == Role::Verifier
            && VerifierRates::of(&Vec::from_iter(self.marks.iter().flatten().flat_map(|marks| &marks.runs)))
                .degenerate_gold
    }
}

impl VerifierRates {
    fn of(runs: &[&Run]) -> Self {
        let count = |gold, outcome| {
            runs.iter().filter(|run| run.gold == Some(gold) && run.outcome == outcome).count()
        };
        let [[true_accepts, false_rejects], [true_rejects, false_accepts]] =
            [true, false].map(|gold| [Outcome::Passed, Outcome::Failed].map(|outcome| count(gold, outcome)));
        let (gold_pass, gold_fail) = (true_accepts + false_rejects, true_rejects + false_accepts);
        let rate =
            |hits: usize, n: usize| ((n > 0).then(|| hits as f64 / n as f64), wilson(hits as f64, n as f64));
        let (agreement, agreement_ci95) = rate(true_accepts + true_rejects, gold_pass + gold_fail);
        let ((false_accept_rate, false_accept_ci95), (false_reject_rate, false_reject_ci95)) =
            (rate(false_accepts, gold_fail), rate(false_rejects, gold_pass));
        Self {
            agreement,
            agreement_ci95,
            false_accept_rate,
            false_accept_ci95,
            false_reject_rate,
            false_reject_ci95,
            unparseable: runs.iter().filter(|run| run.outcome == Outcome::Unparseable).count(),
            gold_pass,
            gold_fail,
            degenerate_gold: (gold_pass == 0) != (gold_fail == 0),
        }
    }
}

impl Bottleneck {
    /// The role that gains most, if its interval lies wholly above every other's.
    fn among(deltas: Vec<Difference>) -> Self {
        let interval =
            |delta: &Difference| delta.estimate.interval().filter(|_| !delta.estimate.is_degenerate());
        let stands_out = |delta: &&Difference| {
            let mut others = deltas.iter().filter(|other| other.role != delta.role).peekable();
            others.peek().is_some()
                && others.all(|other| {
                    interval(delta).zip(interval(other)).is_some_and(|(own, theirs)| own.0 > theirs.1)
                })
        };
        let role = deltas.iter().find(stands_out).map(|delta| delta.role);
        Self { role, resolved: role.is_some(), deltas }
    }
}

fn cost_per_run<'a>(runs: impl Iterator<Item = &'a Run>) -> Option<f64> {
    mean(runs.filter(|run| run.outcome.score().is_some()).filter_map(Run::cost))
}
