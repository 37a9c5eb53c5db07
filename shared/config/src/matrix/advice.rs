//! What the matrix, and real goals since it was measured, say about a role whose model is unset.

use std::collections::BTreeMap;

use ddc_core::model::Role;
use ddc_core::team::RoleBinding;
use serde::{Deserialize, Serialize};

use super::file::{CellVerdict, Matrix, MatrixCell};

/// The bandit weighs a suite's results like at most this many goals, so that real goals can change its choice.
const MOST_SUITE_WEIGHT: f64 = 30.0;
const TIE_TOLERANCE: f64 = 1e-9;

/// How a model has lately done in a role, in rounds of real goals.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Experience {
    pub role: Role,
    pub runtime: String,
    pub model: String,
    pub rounds: u32,
    pub successes: u32,
}

#[derive(Clone, Copy)]
pub struct Advisor<'a> {
    pub matrix: &'a Matrix,
    pub experience: &'a [Experience],
}

/// Scores summed over cases or rounds.
#[derive(Clone, Copy, Default)]
struct ScoreSum {
    n: f64,
    sum: f64,
}

impl ScoreSum {
    fn plus(self, other: Self) -> Self {
        Self { n: self.n + other.n, sum: self.sum + other.sum }
    }

    fn mean(self) -> f64 {
        self.sum / self.n
    }
}

impl<'a> Advisor<'a> {
    /// Returns the best of the runtime's eligible models. Returns `None` for a tie, or if no result is resolved.
    pub fn best(self, role: Role, runtime: &str, is_eligible: impl Fn(&str) -> bool) -> Option<&'a str> {
        if let Some(winner) = self.race_winner(role, runtime).filter(|model| is_eligible(model)) {
            return Some(winner);
        }
        let resolved = self
            .suite_scores(role, runtime, |cell| self.is_ranked(cell))
            .into_iter()
            .filter(|(model, _)| is_eligible(model));
        let mut ranked = Vec::from_iter(
            resolved.map(|(model, suite)| (model, suite.plus(self.goal_scores(role, runtime, model)).mean())),
        );
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (best, score) = *ranked.first()?;
        ranked.get(1).is_none_or(|(_, second)| score - second > TIE_TOLERANCE).then_some(best)
    }

    /// Picks by Thompson sampling among the runtime's eligible models that have a cell, resolved or not.
    pub fn draw(
        self,
        role: Role,
        runtime: &str,
        is_eligible: impl Fn(&str) -> bool,
        seed: u64,
    ) -> Option<&'a str> {
        let mut random = fastrand::Rng::with_seed(seed ^ role as u64);
        let mut sample = |model: &str, suite: ScoreSum| {
            let weight = (MOST_SUITE_WEIGHT / suite.n).min(1.0);
            let ScoreSum { n, sum } = ScoreSum { n: suite.n * weight, sum: suite.sum * weight }
                .plus(self.goal_scores(role, runtime, model));
            // Of n + 1 uniform draws, the one with as many below it as there were successes has the posterior's distribution.
            let mut draws = Vec::from_iter((0..=n.round() as usize).map(|_| random.f64()));
            draws.sort_by(f64::total_cmp);
            draws[(sum.round() as usize).min(draws.len() - 1)]
        };
        let candidates =
            self.suite_scores(role, runtime, |_| true).into_iter().filter(|(model, _)| is_eligible(model));
        candidates
            .map(|(model, suite)| (model, sample(model, suite)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(model, _)| model)
    }

    /// How far the executor's model is behind the best of its runtime's, and the MDE, both in percentage points.
    pub fn capability_gap(self, executor: &RoleBinding) -> Option<(f64, f64)> {
        let (role, runtime) = (Role::Executor, &executor.runtime);
        let has_race = self.race_winner(role, runtime).is_some();
        let suite_scores = self.suite_scores(role, runtime, |cell| has_race || self.is_ranked(cell));
        let score =
            |model: &str| Some(suite_scores.get(model)?.plus(self.goal_scores(role, runtime, model)).mean());
        let gap = score(self.best(role, runtime, |_| true)?)? - score(executor.model.as_ref()?)?;
        let points = |fraction: f64| (fraction * 1e8).round() / 1e6;
        Some((points(gap.max(0.0)), points(self.matrix.header.declared_mde)))
    }

    /// A race's winner stands until real goals show another model of its runtime to be clearly better.
    fn race_winner(self, role: Role, runtime: &str) -> Option<&'a str> {
        let winner = self
            .matrix
            .winner
            .iter()
            .find(|winner| winner.role == role && winner.runtime == runtime && winner.resolved)?;
        (!self.is_beaten_in_goals(role, runtime, &winner.model)).then_some(&winner.model)
    }

    fn is_beaten_in_goals(self, role: Role, runtime: &str, model: &str) -> bool {
        let own = self.goal_scores(role, runtime, model);
        // The margin is an upper bound on two standard errors of the difference.
        let is_better = |other: ScoreSum| other.mean() - own.mean() > (1.0 / own.n + 1.0 / other.n).sqrt();
        self.suite_scores(role, runtime, |_| true)
            .keys()
            .any(|other| is_better(self.goal_scores(role, runtime, other)))
    }

    /// Resolved cells and a race's winner are ranked. Once that winner is beaten in real goals, its rivals are too.
    fn is_ranked(self, cell: &MatrixCell) -> bool {
        let mut races =
            self.matrix.winner.iter().filter(|winner| {
                winner.resolved && winner.role == cell.role && winner.runtime == cell.runtime
            });
        cell.verdict != CellVerdict::Unresolved
            || races.any(|winner| {
                winner.matches(cell) || self.is_beaten_in_goals(cell.role, &cell.runtime, &winner.model)
            })
    }

    /// Sums each model's scores over all domains, using only the condition that has the most cases.
    fn suite_scores(
        self,
        role: Role,
        runtime: &str,
        is_ranked: impl Fn(&MatrixCell) -> bool,
    ) -> BTreeMap<&'a str, ScoreSum> {
        let mut by_condition: BTreeMap<&str, BTreeMap<&str, ScoreSum>> = BTreeMap::new();
        for cell in self
            .matrix
            .cell
            .iter()
            .filter(|cell| cell.role == role && cell.runtime == runtime && is_ranked(cell))
        {
            let record = by_condition
                .entry(cell.conditioned_on.as_deref().unwrap_or("solo"))
                .or_default()
                .entry(&cell.model)
                .or_default();
            *record = record.plus(ScoreSum { n: cell.n as f64, sum: cell.mean * cell.n as f64 });
        }
        by_condition
            .into_values()
            .max_by_key(|models| models.values().map(|record| record.n).sum::<f64>() as u64)
            .unwrap_or_default()
    }

    fn goal_scores(self, role: Role, runtime: &str, model: &str) -> ScoreSum {
        let own =
            self.experience.iter().find(|it| it.role == role && it.runtime == runtime && it.model == model);
        own.map_or(ScoreSum::default(), |own| ScoreSum { n: own.rounds.into(), sum: own.successes.into() })
    }
}
