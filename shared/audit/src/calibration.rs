//! How ddc's own guesses have scored against what happened, and how often people disagreed with the judge.

use std::collections::{BTreeMap, HashMap};

use ddc_core::Result;
use ddc_core::interval::{Z95, wilson};
use ddc_event::StoredEvent;
use ddc_store::{Filter, Store};
use jiff::Timestamp;
use serde::Serialize;
use serde_with::skip_serializing_none;

const FEWEST_GOALS: usize = 30;
/// The baseline has to learn its rate, so even a constant guess is a little ahead of it.
const LEAST_LEAD: f64 = 0.01;
/// The specification's conditions for switching `strict_reply_parsing` to `enforce`.
const FEWEST_VERDICTS: u64 = 50;
const FEWEST_DAYS: f64 = 7.0;
const MOST_STRICT_REJECTS: f64 = 0.02;

#[derive(Debug, Serialize)]
pub struct Calibration {
    pub gate: Score,
    /// How often a round was accepted, by the gate's reason.
    pub gate_reasons: BTreeMap<String, Rate>,
    pub forecasts: Score,
    /// Of the rejections that a person ruled on, those that they set aside.
    pub overruled: Rate,
    pub strict_parsing: Vec<StrictParsing>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize)]
pub struct Score {
    /// Rounds.
    pub n: usize,
    pub goals: usize,
    pub brier: Option<f64>,
    pub ci95: Option<(f64, f64)>,
    /// What always guessing the rate of acceptance so far would have scored.
    pub baseline_brier: Option<f64>,
    /// `supported` once it is shown to beat that, and until then `experimental`.
    pub label: &'static str,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Rate {
    pub count: u64,
    pub of: u64,
    pub rate: Option<f64>,
    pub ci95: Option<(f64, f64)>,
}

#[derive(Debug, Serialize)]
pub struct StrictParsing {
    pub parser: String,
    pub outcomes: BTreeMap<String, u64>,
    pub strict_rejects: Rate,
    pub days: f64,
    pub ready_to_enforce: bool,
}

impl Rate {
    fn add(&mut self, is_hit: bool) {
        *self = Self::of(self.count + u64::from(is_hit), self.of + 1);
    }

    fn of(count: u64, of: u64) -> Self {
        Self {
            count,
            of,
            rate: (of > 0).then(|| count as f64 / of as f64),
            ci95: wilson(count as f64, of as f64),
        }
    }

    /// Laplace's rule, which is one half until something has been seen.
    fn guess(&self) -> f64 {
        (self.count + 1) as f64 / (self.of + 2) as f64
    }
}

/// The squared errors of some guesses and of the baseline's, by goal.
#[derive(Default)]
struct Scorer {
    errors: BTreeMap<String, Vec<(f64, f64)>>,
    accepted: Rate,
}

impl Scorer {
    fn add(&mut self, goal: &str, guess: f64, is_accepted: bool) {
        let error = |guess: f64| (guess - f64::from(is_accepted)).powi(2);
        self.errors.entry(goal.to_owned()).or_default().push((error(guess), error(self.accepted.guess())));
        self.accepted.add(is_accepted);
    }

    /// Rounds of one goal are alike, so the error is taken over goals.
    fn mean(&self, of: fn(&(f64, f64)) -> f64) -> (Option<f64>, Option<(f64, f64)>) {
        let (n, goals) = (self.accepted.of as f64, self.errors.len() as f64);
        let mean = self.errors.values().flatten().map(of).sum::<f64>() / n;
        let spread: f64 = self
            .errors
            .values()
            .map(|rounds| rounds.iter().map(|errors| of(errors) - mean).sum::<f64>().powi(2))
            .sum();
        // With few goals the spread that was seen says little, so it is taken with one more goal as far off as can be.
        let half = Z95 * ((spread + 0.25) * goals / (goals - 1.0)).sqrt() / n;
        ((n > 0.0).then_some(mean), (goals > 1.0).then_some((mean - half, mean + half)))
    }

    fn score(&self) -> Score {
        let ((brier, interval), (_, lead)) =
            (self.mean(|errors| errors.0), self.mean(|errors| errors.1 - errors.0));
        let is_supported =
            self.errors.len() >= FEWEST_GOALS && lead.is_some_and(|(least, _)| least > LEAST_LEAD);
        Score {
            n: self.accepted.of as usize,
            goals: self.errors.len(),
            brier,
            ci95: interval.map(|(low, high)| (low.max(0.0), high.min(1.0))),
            baseline_brier: self.mean(|errors| errors.1).0,
            label: if is_supported { "supported" } else { "experimental" },
        }
    }
}

/// What is waiting, in one goal, for its outcome.
#[derive(Default)]
struct Pending {
    /// The gate's reason, and how often rounds with that reason had been accepted by then.
    gate: Option<(String, f64)>,
    forecast: Option<f64>,
    /// The goal has paused after a rejection, and this is whether `approve` would set that aside.
    rejection: Option<bool>,
}

#[derive(Default)]
struct Reader {
    pending: HashMap<String, Pending>,
    gate: Scorer,
    gate_reasons: BTreeMap<String, Rate>,
    forecasts: Scorer,
    overruled: Rate,
    parses: BTreeMap<String, (Timestamp, Timestamp, BTreeMap<String, u64>)>,
}

impl Reader {
    fn read(&mut self, StoredEvent { kind, data, goal_id, time, .. }: StoredEvent) {
        let text = |field: &str| data[field].as_str().unwrap_or_default().to_owned();
        if kind == "judge_parse_shadow" {
            let (_, last, outcomes) =
                self.parses.entry(text("parser")).or_insert((time, time, BTreeMap::new()));
            *last = time;
            *outcomes.entry(text("outcome")).or_default() += 1;
        }
        let Some(goal) = goal_id else { return };
        let pending = self.pending.entry(goal.clone()).or_default();
        match kind.as_str() {
            "team_gate" => {
                pending.gate = Some((
                    text("reason"),
                    self.gate_reasons.get(&text("reason")).copied().unwrap_or_default().guess(),
                ))
            }
            "forecast" => pending.forecast = data["accept_probability"].as_f64(),
            "verdict" => {
                let is_accepted = data["verdict"]["pass"] == true;
                if let Some((reason, guess)) = pending.gate.take() {
                    self.gate.add(&goal, guess, is_accepted);
                    self.gate_reasons.entry(reason).or_default().add(is_accepted);
                }
                pending
                    .forecast
                    .take()
                    .into_iter()
                    .for_each(|guess| self.forecasts.add(&goal, guess, is_accepted));
                pending.rejection = (!is_accepted).then(|| data["pause"]["ask"] == "tests");
            }
            "operator_decision" => {
                let decision = text("decision");
                let is_a_ruling = |is_about_tests: &mut bool| match decision.as_str() {
                    "approve" | "deny" => *is_about_tests,
                    other => ["done", "retry", "cancel"].contains(&other),
                };
                if pending.rejection.take_if(is_a_ruling).is_some() {
                    self.overruled.add(["done", "approve"].contains(&decision.as_str()));
                }
            }
            _ => {}
        }
    }
}

pub fn calibrate(store: &Store) -> Result<Calibration> {
    let mut reader = Reader::default();
    let kinds = &["team_gate", "forecast", "verdict", "operator_decision", "judge_parse_shadow"];
    store.each_event(Filter { kinds, ..Filter::default() }, |event| reader.read(event))?;
    let strict =
        |(parser, (first, last, outcomes)): (String, (Timestamp, Timestamp, BTreeMap<String, u64>))| {
            let strict_rejects =
                Rate::of(outcomes.get("strict_rejects").copied().unwrap_or(0), outcomes.values().sum());
            let days = last.duration_since(first).as_secs_f64() / 86_400.0;
            let is_enough = strict_rejects.of >= FEWEST_VERDICTS || days >= FEWEST_DAYS;
            StrictParsing {
                parser,
                outcomes,
                days,
                ready_to_enforce: is_enough && strict_rejects.rate < Some(MOST_STRICT_REJECTS),
                strict_rejects,
            }
        };
    Ok(Calibration {
        gate: reader.gate.score(),
        gate_reasons: reader.gate_reasons,
        forecasts: reader.forecasts.score(),
        overruled: reader.overruled,
        strict_parsing: reader.parses.into_iter().map(strict).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_enough_goals_and_real_skill_are_supported() {
        let label = |goals: usize, guess: fn(bool) -> f64| {
            let mut scorer = Scorer::default();
            (0..goals).for_each(|goal| scorer.add(&goal.to_string(), guess(goal % 2 == 0), goal % 2 == 0));
            scorer.score().label
        };
        let skilled = |is_accepted| if is_accepted { 0.9 } else { 0.1 };
        assert_eq!(
            [label(29, skilled), label(30, skilled), label(300, |_| 0.5)],
            ["experimental", "supported", "experimental"]
        );
    }
}
