//! What the matrix, and real goals since it was measured, say about a role whose model is unset.

use std::collections::BTreeMap;

use ddc_core::model::Role;
use ddc_core::team::RoleBinding;
use serde::{Deserialize, Serialize};

use super::{CellVerdict, Matrix, MatrixCell};

/// The bandit takes a suite for no more than this many goals, so that real ones can move it.
const WORTH_OF_A_SUITE: f64 = 30.0;
const NOTHING: f64 = 1e-9;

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
    /// Among the runtime's models that `is_eligible` lets through. A tie, or nothing resolved, gives none.
    pub fn best(self, role: Role, runtime: &str, is_eligible: impl Fn(&str) -> bool) -> Option<&'a str> {
        if let Some(winner) = self.race_winner(role, runtime).filter(|model| is_eligible(model)) {
            return Some(winner);
        }
        let resolved = self
            .measured(role, runtime, |cell| self.counts(cell))
            .into_iter()
            .filter(|(model, _)| is_eligible(model));
        let mut ranked = Vec::from_iter(
            resolved.map(|(model, suite)| (model, suite.plus(self.lived(role, runtime, model)).mean())),
        );
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (best, score) = *ranked.first()?;
        ranked.get(1).is_none_or(|(_, second)| score - second > NOTHING).then_some(best)
    }

    /// Thompson sampling, over every model of the runtime's that has a cell, resolved or not.
    pub fn draw(
        self,
        role: Role,
        runtime: &str,
        is_eligible: impl Fn(&str) -> bool,
        seed: u64,
    ) -> Option<&'a str> {
        let mut random = fastrand::Rng::with_seed(seed ^ role as u64);
        let mut sample = |model: &str, suite: ScoreSum| {
            let weight = (WORTH_OF_A_SUITE / suite.n).min(1.0);
            let ScoreSum { n, sum } = ScoreSum { n: suite.n * weight, sum: suite.sum * weight }
                .plus(self.lived(role, runtime, model));
            // Of n + 1 uniform draws, the one with as many below it as there were successes has the posterior's distribution.
            let mut draws = Vec::from_iter((0..=n.round() as usize).map(|_| random.f64()));
            draws.sort_by(f64::total_cmp);
            draws[(sum.round() as usize).min(draws.len() - 1)]
        };
        let candidates =
            self.measured(role, runtime, |_| true).into_iter().filter(|(model, _)| is_eligible(model));
        candidates
            .map(|(model, suite)| (model, sample(model, suite)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(model, _)| model)
    }

    /// How far the executor's model is behind the best of its runtime's, and the MDE, both in percentage points.
    pub fn capability_gap(self, executor: &RoleBinding) -> Option<(f64, f64)> {
        let (role, runtime) = (Role::Executor, &executor.runtime);
        let has_race = self.race_winner(role, runtime).is_some();
        let measured = self.measured(role, runtime, |cell| has_race || self.counts(cell));
        let score = |model: &str| Some(measured.get(model)?.plus(self.lived(role, runtime, model)).mean());
        let gap = score(self.best(role, runtime, |_| true)?)? - score(executor.model.as_ref()?)?;
        let points = |fraction: f64| (fraction * 1e8).round() / 1e6;
        Some((points(gap.max(0.0)), points(self.matrix.header.declared_mde)))
    }

    /// It stands until real goals show another of its runtime's models to be clearly better.
    fn race_winner(self, role: Role, runtime: &str) -> Option<&'a str> {
        let winner = self
            .matrix
            .winner
            .iter()
            .find(|winner| winner.role == role && winner.runtime == runtime && winner.resolved)?;
        (!self.is_outdone(role, runtime, &winner.model)).then_some(&winner.model)
    }

    fn is_outdone(self, role: Role, runtime: &str, model: &str) -> bool {
        let own = self.lived(role, runtime, model);
        // Two standard errors of the difference, at their largest.
        let is_better = |other: ScoreSum| other.mean() - own.mean() > (1.0 / own.n + 1.0 / other.n).sqrt();
        self.measured(role, runtime, |_| true).keys().any(|other| is_better(self.lived(role, runtime, other)))
    }

    /// Once a race's winner has been outdone, its rivals are ranked too.
    fn counts(self, cell: &MatrixCell) -> bool {
        let mut races =
            self.matrix.winner.iter().filter(|winner| {
                winner.resolved && winner.role == cell.role && winner.runtime == cell.runtime
            });
        cell.verdict != CellVerdict::Unresolved
            || races
                .any(|winner| winner.owns(cell) || self.is_outdone(cell.role, &cell.runtime, &winner.model))
    }

    /// Each model over all domains, under the one condition that has the most cases.
    fn measured(
        self,
        role: Role,
        runtime: &str,
        counts: impl Fn(&MatrixCell) -> bool,
    ) -> BTreeMap<&'a str, ScoreSum> {
        let mut by_condition: BTreeMap<&str, BTreeMap<&str, ScoreSum>> = BTreeMap::new();
        for cell in self
            .matrix
            .cell
            .iter()
            .filter(|cell| cell.role == role && cell.runtime == runtime && counts(cell))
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

    fn lived(self, role: Role, runtime: &str, model: &str) -> ScoreSum {
        let own =
            self.experience.iter().find(|it| it.role == role && it.runtime == runtime && it.model == model);
        own.map_or(ScoreSum::default(), |own| ScoreSum { n: own.rounds.into(), sum: own.successes.into() })
    }
}
