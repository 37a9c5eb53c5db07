//! Making a forecast from earlier rounds, and measuring how far a round was from its forecast.

use std::collections::BTreeSet;

use ddc_core::team::Fidelity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kind::{ForecastKey, GoalKind};
use crate::observation::{ArtifactKind, RoundObservation, RoundOutcome, ToolClass};
use crate::rules::AdviceRule;
use crate::sample::{FEWEST_SAMPLES, RoundSample, recurring_fault_rules};

/// How many of the latest rounds a forecast rests on.
pub const WINDOW: u32 = 50;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Forecast {
    pub key: ForecastKey,
    pub source: ForecastSource,
    pub samples: usize,
    pub confidence: f64,
    pub accept_probability: f64,
    pub outcome: RoundOutcome,
    pub tools: BTreeSet<ToolClass>,
    /// The quartiles of the number of tool calls.
    pub calls: (usize, usize),
    pub artifact: ArtifactKind,
    /// The advice that the worker is given.
    pub rules: Vec<AdviceRule>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ForecastSource {
    /// The forecast is based on rounds with the same key.
    Statistical,
    /// The forecast is based on rounds of the same agent and kind.
    Marginal,
    Prior,
}

impl Forecast {
    /// Uses the rounds with the same key if there are enough, or else those of the same kind, or else a fixed prior.
    /// Both lists hold only rounds that count for forecasts.
    pub fn of(key: ForecastKey, same_key: &[RoundSample], same_kind: &[RoundSample]) -> Self {
        let layers = [(ForecastSource::Statistical, same_key), (ForecastSource::Marginal, same_kind)];
        let prior = Self::prior(key);
        let Some((source, rounds)) = layers.into_iter().find(|(_, rounds)| rounds.len() >= FEWEST_SAMPLES)
        else {
            tracing::debug!(
                "the forecast is the fixed prior, because fewer than {FEWEST_SAMPLES} similar rounds are known"
            );
            return prior;
        };
        tracing::debug!("the forecast is based on {} earlier rounds ({source:?})", rounds.len());
        let seen = Vec::from_iter(rounds.iter().map(|round| &round.observed));
        let accepted = seen.iter().filter(|seen| seen.outcome == RoundOutcome::Accept).count();
        // That no tool call was seen does not show that there was none.
        let fully_observed = Vec::from_iter(seen.iter().filter(|seen| seen.fidelity == Fidelity::Full));
        let mut calls = Vec::from_iter(fully_observed.iter().map(|seen| seen.calls));
        calls.sort_unstable();
        let is_usual = |class: &ToolClass| {
            2 * fully_observed.iter().filter(|seen| seen.tools.contains(class)).count()
                >= fully_observed.len()
        };
        let (tools, calls) = if fully_observed.is_empty() {
            (prior.tools, prior.calls)
        } else {
            let tools =
                fully_observed.iter().flat_map(|seen| &seen.tools).copied().filter(is_usual).collect();
            (tools, (calls[calls.len() / 4], calls[calls.len() * 3 / 4]))
        };
        Self {
            key: prior.key,
            source,
            samples: seen.len(),
            confidence: (seen.len() as f64 / 10.0).min(1.0),
            accept_probability: (accepted + 1) as f64 / (seen.len() + 2) as f64,
            outcome: most_frequent(seen.iter().map(|seen| seen.outcome)).unwrap_or(prior.outcome),
            tools,
            calls,
            artifact: most_frequent(seen.iter().map(|seen| seen.artifact)).unwrap_or(prior.artifact),
            rules: recurring_fault_rules(same_kind),
        }
    }

    fn prior(key: ForecastKey) -> Self {
        use ToolClass::{Exec, Net, Read, Search, Write};
        let (tools, calls, artifact): (&[ToolClass], _, _) = match key.kind {
            GoalKind::CodingSimple => (&[Read, Write], (1, 5), ArtifactKind::FileWrite),
            GoalKind::CodingComplex => (&[Read, Write, Exec, Search], (5, 20), ArtifactKind::FileWrite),
            GoalKind::ResearchOrQa => (&[Read, Search], (1, 10), ArtifactKind::TextOnly),
            GoalKind::PlanningOrDoc => (&[Read, Write], (1, 8), ArtifactKind::TextOnly),
            GoalKind::OpsOrExternal => (&[Net, Exec], (1, 10), ArtifactKind::ExternalEffect),
            GoalKind::Unknown => (&[], (0, 5), ArtifactKind::TextOnly),
        };
        Self {
            key,
            source: ForecastSource::Prior,
            samples: 0,
            confidence: 0.0,
            accept_probability: 0.5,
            outcome: RoundOutcome::Accept,
            tools: tools.iter().copied().collect(),
            calls,
            artifact,
            rules: vec![],
        }
    }

    /// Returns advice for the worker's prompt. A forecast never stops a round from running.
    pub fn advice(&self) -> Vec<String> {
        let warning = (self.accept_probability < 0.5).then(|| {
            format!(
                "Most of the last {} rounds like this one were rejected. Check your work before you reply.",
                self.samples
            )
        });
        warning.into_iter().chain(self.rules.iter().map(|rule| rule.text().to_owned())).collect()
    }

    /// Compares the forecast with what happened, and gives the sample that later forecasts use.
    pub fn into_sample(self, observed: RoundObservation) -> RoundSample {
        RoundSample { error: self.error(&observed), key: self.key, rules_shown: self.rules, observed }
    }

    fn error(&self, observed: &RoundObservation) -> Option<f64> {
        let weights = match observed.fidelity {
            Fidelity::Full => [0.30, 0.10, 0.45, 0.15],
            Fidelity::McpOnly => [0.10, 0.0, 0.75, 0.15],
            Fidelity::None => return None,
        };
        let ((least, most), either) = (self.calls, self.tools.union(&observed.tools).count());
        let errors = [
            self.tools.symmetric_difference(&observed.tools).count() as f64 / either.max(1) as f64,
            (observed.calls.abs_diff(observed.calls.clamp(least, most)) as f64 / most.max(1) as f64).min(1.0),
            f64::from(self.outcome != observed.outcome),
            self.artifact.distance(observed.artifact),
        ];
        Some(weights.iter().zip(errors).map(|(weight, error)| weight * error).sum())
    }
}

/// Returns the most frequent value. A tie goes to the smallest.
fn most_frequent<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values.chunk_by(T::eq).rev().max_by_key(|run| run.len()).map(|run| run[0])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kind::RoundPhase;
    use crate::observation::FaultSide;
    use ddc_core::verdict::JudgeStage;

    fn key() -> ForecastKey {
        ForecastKey {
            agent: None,
            kind: GoalKind::CodingSimple,
            phase: RoundPhase::First,
            has_outcome_spec: false,
        }
    }

    fn round(rejected_at: Option<JudgeStage>, rules_shown: &[AdviceRule]) -> RoundSample {
        let observed = RoundObservation {
            fidelity: Fidelity::Full,
            fault_side: FaultSide::Model,
            tools: [ToolClass::Read, ToolClass::Exec].into(),
            calls: 10,
            outcome: rejected_at.map_or(RoundOutcome::Accept, |_| RoundOutcome::Reject),
            rejected_at,
            artifact: ArtifactKind::TextOnly,
        };
        RoundSample { key: key(), observed, rules_shown: rules_shown.to_vec(), error: None }
    }

    #[test]
    fn each_layer_needs_three_rounds() {
        let rounds = vec![round(None, &[]); 4];
        let source =
            |same_key, same_kind| Forecast::of(key(), &rounds[..same_key], &rounds[..same_kind]).source;
        assert_eq!(
            [source(2, 2), source(2, 3), source(3, 4)],
            [ForecastSource::Prior, ForecastSource::Marginal, ForecastSource::Statistical]
        );
        let forecast = Forecast::of(key(), &rounds, &rounds);
        assert_eq!(
            (forecast.confidence, forecast.accept_probability, forecast.calls),
            (0.4, 5.0 / 6.0, (10, 10))
        );
    }

    #[test]
    fn the_error_is_weighted_by_what_could_be_seen() {
        let error = |fidelity| {
            Forecast::prior(key())
                .error(&RoundObservation { fidelity, ..round(Some(JudgeStage::Checks), &[]).observed })
        };
        assert!((error(Fidelity::Full).unwrap() - (0.2 + 0.1 + 0.45 + 0.075)).abs() < 1e-9);
        assert!((error(Fidelity::McpOnly).unwrap() - (0.2 / 3.0 + 0.75 + 0.075)).abs() < 1e-9);
        assert_eq!(error(Fidelity::None), None);
    }

    #[test]
    fn the_two_commonest_faults_become_rules_until_they_prove_useless() {
        let faults = [
            (JudgeStage::Claims, 3),
            (JudgeStage::Checks, 5),
            (JudgeStage::Integrity, 4),
            (JudgeStage::Outcome, 2),
        ];
        let mut rounds =
            Vec::from_iter(faults.iter().flat_map(|(stage, times)| vec![round(Some(*stage), &[]); *times]));
        assert_eq!(recurring_fault_rules(&rounds), [AdviceRule::RunTheChecks, AdviceRule::KeepTheTests]);
        rounds.extend(vec![
            round(
                Some(JudgeStage::Checks),
                &[AdviceRule::RunTheChecks, AdviceRule::KeepTheTests]
            );
            3
        ]);
        assert_eq!(
            recurring_fault_rules(&rounds),
            [AdviceRule::KeepTheTests, AdviceRule::ClaimOnlyWhatYouSaw]
        );
    }
}
