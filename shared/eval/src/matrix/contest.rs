//! The models of one role on one list of cases, and the choice of what to run next.

use ddc_core::Result;
use ddc_core::model::{ModelRef, Role};
use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::case::Case;
use crate::lab::Lab;
use crate::report::Condition;
use crate::run::{Outcome, Run};
use crate::stats::{Race, Score, mean};

/// A model that gives no score on this many cases running is out of order.
const MOST_ERRORS: usize = 8;

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema, Deserialize)]
pub struct Entrant {
    pub runtime: Option<String>,
    pub model: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub id: String,
    pub domain: String,
    pub cluster: String,
}

/// One model's runs of one case.
#[derive(Debug, Clone, Default)]
pub struct Marks {
    pub runs: Vec<Run>,
    pub score: Option<f64>,
}

pub struct Contest {
    pub role: Role,
    pub entrants: Vec<Entrant>,
    pub items: Vec<Item>,
    /// For each entrant, on as many of the items as it has come to.
    pub marks: Vec<Vec<Marks>>,
    pub race: Race,
    /// What the other roles were, in a team.
    pub conditioned_on: Option<Condition>,
}

impl From<&ModelRef> for Entrant {
    fn from(name: &ModelRef) -> Self {
        Self { runtime: Some(name.runtime.clone()), model: name.model.clone() }
    }
}

impl std::fmt::Display for Entrant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&Vec::from_iter(self.runtime.iter().chain(&self.model).map(String::as_str)).join(":"))
    }
}

impl From<&Case> for Item {
    fn from(case: &Case) -> Self {
        Self { id: case.id.clone(), domain: case.domain.clone(), cluster: case.cluster.clone() }
    }
}

impl From<Vec<Run>> for Marks {
    fn from(runs: Vec<Run>) -> Self {
        Self { score: mean(runs.iter().filter_map(|run| run.outcome.score())), runs }
    }
}

impl Contest {
    pub fn new(role: Role, entrants: Vec<Entrant>, items: Vec<Item>, mde: f64) -> Self {
        Self {
            role,
            marks: vec![vec![]; entrants.len()],
            race: Race::new(entrants.len(), mde),
            entrants,
            items,
            conditioned_on: None,
        }
    }

    pub fn push(&mut self, entrant: usize, marks: Marks) {
        let count = |outcomes: &[Outcome]| {
            marks.runs.iter().filter(|run| outcomes.contains(&run.outcome)).count() as f64
        };
        let (scored, unscored) =
            (count(&[Outcome::Passed, Outcome::Failed]), count(&[Outcome::Errored, Outcome::Unparseable]));
        let at_worst =
            marks.score.map(|score| score * scored / (scored + unscored)).or((unscored > 0.0).then_some(0.0));
        self.race.push(entrant, Score { seen: marks.score, at_worst });
        self.marks[entrant].push(marks);
    }

    /// Each item on which both have a score, with the first's less the second's.
    pub fn differences(&self, first: usize, second: usize) -> Vec<(f64, &str)> {
        let both = self.marks[first].iter().zip(&self.marks[second]).zip(&self.items);
        both.filter_map(|((first, second), item)| Some((first.score? - second.score?, item.cluster.as_str())))
            .collect()
    }

    /// Results are taken in the order in which their runs were chosen, so what is run depends on the seed and
    /// on `--jobs`, and never on which run was quicker.
    pub async fn hold(
        &mut self,
        lab: &Lab<'_>,
        pinned: Option<[usize; 2]>,
        run: impl AsyncFn(usize, usize, u32) -> Result<Option<Run>>,
    ) -> Result<()> {
        let (options, cases, run) = (lab.options, self.items.len(), &run);
        let (mut begun, mut under_way) = (vec![0; self.entrants.len()], FuturesOrdered::new());
        let mut is_cut_off = vec![false; self.entrants.len()];
        loop {
            let mut wanted = if options.matrix.exhaustive {
                Vec::from_iter(0..self.entrants.len())
            } else {
                self.race.wanted()
            };
            wanted.extend(
                pinned
                    .into_iter()
                    .flatten()
                    .filter(|entrant| !self.race.has_withdrawn(*entrant) && !wanted.contains(entrant))
                    .collect::<Vec<_>>(),
            );
            let to_begin: usize = wanted.iter().map(|entrant| cases - begun[*entrant]).sum();
            lab.monitor.expect((to_begin + under_way.len()) * options.repeats.get() as usize);
            while under_way.len() < options.jobs.get().saturating_mul(2) - 1
                && lab.halt.get().is_none()
                && let Some(&entrant) = wanted
                    .iter()
                    .filter(|entrant| begun[**entrant] < cases)
                    .min_by_key(|entrant| (begun[**entrant], **entrant))
            {
                let item = begun[entrant];
                begun[entrant] += 1;
                under_way.push_back(async move {
                    let repeats = futures_util::future::try_join_all(
                        (0..options.repeats.get()).map(|repeat| run(entrant, item, repeat)),
                    );
                    (entrant, repeats.await)
                });
            }
            let Some((entrant, runs)) = under_way.next().await else { break };
            let runs = Vec::from_iter(runs?.into_iter().flatten());
            is_cut_off[entrant] |= runs.is_empty();
            if !is_cut_off[entrant] {
                self.push(entrant, runs.into());
                self.withdraw_if_broken(entrant, lab);
            }
        }
        self.close();
        Ok(())
    }

    /// An entrant that has tried and has no score at all cannot be covered, and must not keep the rest from a result.
    pub fn close(&mut self) {
        for (entrant, marks) in self.marks.iter().enumerate() {
            if !marks.is_empty() && marks.iter().all(|marks| marks.score.is_none()) {
                self.race.withdraw(entrant);
            }
        }
    }

    fn withdraw_if_broken(&mut self, entrant: usize, lab: &Lab<'_>) {
        let Some(last) = self.marks[entrant].last_chunk::<MOST_ERRORS>() else { return };
        if last.iter().all(|marks| marks.score.is_none())
            && !self.race.has_withdrawn(entrant)
            && !lab.options.matrix.exhaustive
        {
            let run = &last[MOST_ERRORS - 1].runs[0];
            let cause = run
                .error
                .clone()
                .filter(|_| run.outcome == Outcome::Errored)
                .unwrap_or(run.outcome.to_string());
            lab.monitor.notice(&format!(
                "{} is withdrawn as {}, after {MOST_ERRORS} cases with no score: {}",
                self.entrants[entrant],
                self.role,
                ddc_text::one_line(&cause, 300)
            ));
            self.race.withdraw(entrant);
        }
    }
}
