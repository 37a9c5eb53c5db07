//! The results of several models in one role, on one list of cases.

use ddc_core::model::{ModelRef, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::case::EvalCase;
use crate::report::codes::Condition;
use crate::run::{RunOutcome, RunResult};
use crate::stats::{Race, RaceScore, mean};

/// A model that is being compared. Imported results name no runtime.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema, Deserialize)]
pub struct Candidate {
    pub runtime: Option<String>,
    pub model: Option<String>,
}

#[derive(Debug, Clone)]
pub struct CaseInfo {
    pub id: String,
    pub domain: String,
    pub cluster: String,
}

/// One model's runs of one case.
#[derive(Debug, Clone, Default)]
pub struct CaseRuns {
    pub runs: Vec<RunResult>,
    pub score: Option<f64>,
}

pub struct Scoreboard {
    pub role: Role,
    pub candidates: Vec<Candidate>,
    pub cases: Vec<CaseInfo>,
    /// Each candidate's runs, for as many of the cases as it has reached.
    pub results: Vec<Vec<CaseRuns>>,
    pub race: Race,
    /// In a team probe, this says which model the other role had.
    pub conditioned_on: Option<Condition>,
}

impl From<&ModelRef> for Candidate {
    fn from(name: &ModelRef) -> Self {
        Self { runtime: Some(name.runtime.clone()), model: name.model.clone() }
    }
}

impl std::fmt::Display for Candidate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&Vec::from_iter(self.runtime.iter().chain(&self.model).map(String::as_str)).join(":"))
    }
}

impl From<&EvalCase> for CaseInfo {
    fn from(case: &EvalCase) -> Self {
        Self { id: case.id.clone(), domain: case.domain.clone(), cluster: case.cluster.clone() }
    }
}

impl From<Vec<RunResult>> for CaseRuns {
    fn from(runs: Vec<RunResult>) -> Self {
        Self { score: mean(runs.iter().filter_map(|run| run.outcome.score())), runs }
    }
}

impl Scoreboard {
    pub fn new(role: Role, candidates: Vec<Candidate>, cases: Vec<CaseInfo>, mde: f64) -> Self {
        Self {
            role,
            results: vec![vec![]; candidates.len()],
            race: Race::new(candidates.len(), mde),
            candidates,
            cases,
            conditioned_on: None,
        }
    }

    pub fn push(&mut self, candidate: usize, case_runs: CaseRuns) {
        let count = |outcomes: &[RunOutcome]| {
            case_runs.runs.iter().filter(|run| outcomes.contains(&run.outcome)).count() as f64
        };
        let (scored, unscored) = (
            count(&[RunOutcome::Passed, RunOutcome::Failed]),
            count(&[RunOutcome::Errored, RunOutcome::Unparseable]),
        );
        let at_worst = case_runs
            .score
            .map(|score| score * scored / (scored + unscored))
            .or((unscored > 0.0).then_some(0.0));
        self.race.push(candidate, RaceScore { observed: case_runs.score, at_worst });
        self.results[candidate].push(case_runs);
    }

    /// Returns the first candidate's score minus the second's, with its cluster, for each case on which both have one.
    pub fn differences(&self, first: usize, second: usize) -> Vec<(f64, &str)> {
        let both = self.results[first].iter().zip(&self.results[second]).zip(&self.cases);
        both.filter_map(|((first, second), case)| Some((first.score? - second.score?, case.cluster.as_str())))
            .collect()
    }

    /// Withdraws each candidate that has runs but no score, since it would keep the race from ever being settled.
    pub fn close(&mut self) {
        for (candidate, case_runs) in self.results.iter().enumerate() {
            if !case_runs.is_empty() && case_runs.iter().all(|case_runs| case_runs.score.is_none()) {
                self.race.withdraw(candidate);
            }
        }
    }
}
