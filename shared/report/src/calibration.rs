//! How ddc's own guesses have scored against what happened, and how often people disagreed with the judge.

use std::collections::{BTreeMap, HashMap};

use ddc_core::Result;
use ddc_core::goal::{Decision, Input, InputKind, PendingApproval};
use ddc_core::interval::{Z95, wilson};
use ddc_core::team::{TeamInput, TeamInputKind};
use ddc_event::{Entry, Event, EventKind, ParseOutcome};
use ddc_store::{Filter, StoreReader};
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
    pub gate: BrierScore,
    /// How often a round was accepted, by the gate's reason.
    pub gate_reasons: BTreeMap<String, Rate>,
    pub forecasts: BrierScore,
    /// Of the rejections that a person ruled on, those that they set aside.
    pub overruled: Rate,
    pub strict_parsing: Vec<ParserReadiness>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize)]
pub struct BrierScore {
    /// The number of rounds that were scored.
    pub n: usize,
    pub goals: usize,
    pub brier: Option<f64>,
    pub ci95: Option<(f64, f64)>,
    /// What always guessing the rate of acceptance so far would have scored.
    pub baseline_brier: Option<f64>,
    pub label: ScoreLabel,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ScoreLabel {
    /// The guesses have been shown to beat the baseline.
    Supported,
    Experimental,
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
pub struct ParserReadiness {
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
        // With few goals the observed spread says little, so one imaginary goal with the largest possible error is added.
        let half = Z95 * ((spread + 0.25) * goals / (goals - 1.0)).sqrt() / n;
        ((n > 0.0).then_some(mean), (goals > 1.0).then_some((mean - half, mean + half)))
    }

    fn score(&self) -> BrierScore {
        let ((brier, interval), (_, lead)) =
            (self.mean(|errors| errors.0), self.mean(|errors| errors.1 - errors.0));
        let is_supported =
            self.errors.len() >= FEWEST_GOALS && lead.is_some_and(|(least, _)| least > LEAST_LEAD);
        BrierScore {
            n: self.accepted.of as usize,
            goals: self.errors.len(),
            brier,
            ci95: interval.map(|(low, high)| (low.max(0.0), high.min(1.0))),
            baseline_brier: self.mean(|errors| errors.1).0,
            label: if is_supported { ScoreLabel::Supported } else { ScoreLabel::Experimental },
        }
    }
}

/// One goal's guesses whose outcome has not been read yet.
#[derive(Default)]
struct AwaitedOutcomes {
    /// The gate's reason, and how often rounds with that reason had been accepted by then.
    gate: Option<(String, f64)>,
    forecast: Option<f64>,
    /// The goal has paused after a rejection, and this is whether `approve` would set that aside.
    rejection: Option<bool>,
}

#[derive(Default)]
struct CalibrationTally {
    pending: HashMap<String, AwaitedOutcomes>,
    gate: Scorer,
    gate_reasons: BTreeMap<String, Rate>,
    forecasts: Scorer,
    overruled: Rate,
    parses: BTreeMap<String, (Timestamp, Timestamp, BTreeMap<String, u64>)>,
}

impl CalibrationTally {
    fn read(&mut self, Entry { event, state, stored, .. }: Entry) {
        if let Event::JudgeParseShadow { parser, outcome } = &event {
            let (_, last, outcomes) =
                self.parses.entry(parser.to_string()).or_insert((stored.time, stored.time, BTreeMap::new()));
            *last = stored.time;
            *outcomes.entry(outcome.to_string()).or_default() += 1;
        }
        let Some(goal) = stored.goal_id else { return };
        let pending = self.pending.entry(goal.clone()).or_default();
        match event {
            Event::Input(Input::Team(TeamInput::TeamGate(ruling))) => {
                let reason = ruling.reason.to_string();
                let guess = self.gate_reasons.get(&reason).copied().unwrap_or_default().guess();
                pending.gate = Some((reason, guess));
            }
            Event::Forecast(forecast) => pending.forecast = Some(forecast.accept_probability),
            Event::Input(Input::Verdict(review)) => {
                let is_accepted = review.verdict.pass;
                if let Some((reason, guess)) = pending.gate.take() {
                    self.gate.add(&goal, guess, is_accepted);
                    self.gate_reasons.entry(reason).or_default().add(is_accepted);
                }
                if let Some(guess) = pending.forecast.take() {
                    self.forecasts.add(&goal, guess, is_accepted);
                }
                let awaited = state.and_then(|state| state.pause?.ask);
                pending.rejection = (!is_accepted).then_some(awaited == Some(PendingApproval::Tests));
            }
            Event::Input(Input::OperatorDecision(decision)) => {
                let rules_on_it = |is_about_tests: &mut bool| match decision {
                    Decision::Approve | Decision::Deny => *is_about_tests,
                    _ => matches!(decision, Decision::Done | Decision::Retry { .. } | Decision::Cancel),
                };
                if pending.rejection.take_if(rules_on_it).is_some() {
                    self.overruled.add(matches!(decision, Decision::Done | Decision::Approve));
                }
            }
            _ => {}
        }
    }
}

pub fn calibrate(store: &StoreReader) -> Result<Calibration> {
    let mut tally = CalibrationTally::default();
    let kinds = &[
        TeamInputKind::TeamGate.into_str(),
        EventKind::Forecast.into_str(),
        InputKind::Verdict.into_str(),
        InputKind::OperatorDecision.into_str(),
        EventKind::JudgeParseShadow.into_str(),
    ];
    store.each_entry(Filter { kinds, ..Filter::default() }, |entry| tally.read(entry))?;
    let strict =
        |(parser, (first, last, outcomes)): (String, (Timestamp, Timestamp, BTreeMap<String, u64>))| {
            let strict_rejects = Rate::of(
                outcomes.get(&ParseOutcome::StrictRejects.to_string()).copied().unwrap_or(0),
                outcomes.values().sum(),
            );
            let days = last.duration_since(first).as_secs_f64() / 86_400.0;
            let is_enough = strict_rejects.of >= FEWEST_VERDICTS || days >= FEWEST_DAYS;
            ParserReadiness {
                parser,
                outcomes,
                days,
                ready_to_enforce: is_enough && strict_rejects.rate < Some(MOST_STRICT_REJECTS),
                strict_rejects,
            }
        };
    Ok(Calibration {
        gate: tally.gate.score(),
        gate_reasons: tally.gate_reasons,
        forecasts: tally.forecasts.score(),
        overruled: tally.overruled,
        strict_parsing: tally.parses.into_iter().map(strict).collect(),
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
            [ScoreLabel::Experimental, ScoreLabel::Supported, ScoreLabel::Experimental]
        );
    }
}
