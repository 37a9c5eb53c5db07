//! A mean with an interval that allows for cases of one cluster being alike: the CR2 error, floored at the
//! unclustered one, with Bell and McCaffrey's degrees of freedom.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use ddc_config::matrix::CellVerdict;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::basics::{ALPHA, POWER, mean};

const FEW_CLUSTERS: usize = 5;
/// Differences this small are rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, Deserialize)]
pub enum EvidenceLabel {
    Candidate,
    IndistinguishableFromLuck,
    Supported,
}

/// Why an estimate or a race is unresolved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UnresolvedReason {
    NoObservations,
    DegenerateInterval,
    TwoClusters,
    TooFewCases,
    IntervalContainsLine,
    DegenerateGold,
    TooManyErrors,
    ModelWithdrawn,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EstimateWarning {
    #[serde(rename = "small_cluster_warning")]
    FewClusters,
    ClustersDominate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StandardErrorSource {
    Clustered,
    CltSingleCluster,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, JsonSchema, Deserialize)]
pub struct Estimate {
    pub n: usize,
    pub clusters: usize,
    pub mean: Option<f64>,
    pub ci95_low: Option<f64>,
    pub ci95_high: Option<f64>,
    pub se: Option<f64>,
    pub se_clt: Option<f64>,
    pub se_clustered: Option<f64>,
    pub se_source: Option<StandardErrorSource>,
    pub df: Option<f64>,
    /// The smallest difference that these cases could show.
    pub mde: Option<f64>,
    /// How many independent cases the declared MDE takes.
    pub n_required: Option<u64>,
    pub resolution_ratio_q: Option<f64>,
    pub verdict: CellVerdict,
    pub label: Option<EvidenceLabel>,
    /// Why the verdict is unresolved.
    pub reason: Option<UnresolvedReason>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<EstimateWarning>,
}

impl Estimate {
    /// Estimates the mean of scores from 0 to 1, each with its cluster. The verdict compares it with one half.
    pub fn of_scores(scores: &[(f64, &str)], declared_mde: f64) -> Self {
        Self::of(scores, 0.0..=1.0, declared_mde)
    }

    /// Estimates the mean difference between scores on the same cases. The verdict compares it with zero.
    pub fn of_differences(differences: &[(f64, &str)], declared_mde: f64) -> Self {
        Self::of(differences, -1.0..=1.0, declared_mde)
    }

    /// Estimates the mean of values in this range. The verdict compares it with the middle of the range.
    pub fn of(values: &[(f64, &str)], range: RangeInclusive<f64>, declared_mde: f64) -> Self {
        let (n, centre) = (values.len() as f64, mean(values.iter().map(|(value, _)| *value)));
        let mut clusters: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
        for (value, cluster) in values {
            let (residual, weight) = clusters.entry(cluster).or_default();
            (*residual, *weight) = (*residual + value - centre.unwrap_or_default(), *weight + 1.0 / n);
        }
        let bare = Self { n: values.len(), clusters: clusters.len(), mean: centre, ..Self::default() };
        let Some(centre) = centre.filter(|_| n > 1.0) else { return bare.with_verdict(&range) };

        let variance = values.iter().map(|(value, _)| (value - centre).powi(2)).sum::<f64>() / (n - 1.0);
        let variance = if variance < ROUNDING { 0.0 } else { variance };
        let se_clt = (variance / n).sqrt();
        let (se_clustered, df) =
            (clusters.len() > 1).then(|| cluster_robust(&Vec::from_iter(clusters.into_values()), n)).unzip();
        let (se, df) = (
            if variance > 0.0 { se_clt.max(se_clustered.unwrap_or(0.0)) } else { 0.0 },
            df.unwrap_or(n - 1.0),
        );
        let t = StudentsT::new(0.0, 1.0, df).expect("there is at least one degree of freedom");
        let (t_alpha, z_sum) = (t.inverse_cdf(1.0 - ALPHA / 2.0), z(1.0 - ALPHA / 2.0) + z(POWER));
        let mde = (se > 0.0).then(|| (t_alpha + t.inverse_cdf(POWER)) * se);
        let warnings = [
            (EstimateWarning::FewClusters, bare.clusters < FEW_CLUSTERS),
            (EstimateWarning::ClustersDominate, se > 2.0 * se_clt),
        ];
        let estimate = Self {
            ci95_low: Some((centre - t_alpha * se).max(*range.start())),
            ci95_high: Some((centre + t_alpha * se).min(*range.end())),
            se: Some(se),
            se_clt: Some(se_clt),
            se_source: Some(if se_clustered.is_some() {
                StandardErrorSource::Clustered
            } else {
                StandardErrorSource::CltSingleCluster
            }),
            se_clustered,
            df: Some(df),
            mde,
            n_required: mde.map(|_| (z_sum.powi(2) * variance / declared_mde.powi(2)).ceil() as u64),
            resolution_ratio_q: mde.map(|mde| (declared_mde / mde).powi(2)),
            warnings: warnings
                .into_iter()
                .filter_map(|(warning, applies)| applies.then_some(warning))
                .collect(),
            ..bare
        };
        estimate.with_verdict(&range)
    }

    pub fn interval(&self) -> Option<(f64, f64)> {
        self.ci95_low.zip(self.ci95_high)
    }

    /// Whether the values have no spread. The interval is then a single point, which proves nothing.
    pub fn is_degenerate(&self) -> bool {
        self.mde.is_none()
    }

    pub fn widened_to(self, (low, high): (f64, f64)) -> Self {
        let (own_low, own_high) = self.interval().unwrap_or((low, high));
        Self { ci95_low: Some(low.min(own_low)), ci95_high: Some(high.max(own_high)), ..self }
            .with_verdict(&(0.0..=1.0))
    }

    pub fn unresolved(self, reason: UnresolvedReason) -> Self {
        Self {
            verdict: CellVerdict::Unresolved,
            label: Some(EvidenceLabel::Candidate),
            reason: Some(reason),
            ..self
        }
    }

    fn with_verdict(self, range: &RangeInclusive<f64>) -> Self {
        let line = range.start().midpoint(*range.end());
        let supported =
            |verdict| Self { verdict, label: Some(EvidenceLabel::Supported), reason: None, ..self.clone() };
        match self.interval() {
            _ if self.n == 0 => self.unresolved(UnresolvedReason::NoObservations),
            _ if self.is_degenerate() => self.unresolved(UnresolvedReason::DegenerateInterval),
            _ if self.clusters == 2 => self.unresolved(UnresolvedReason::TwoClusters),
            _ if self.resolution_ratio_q < Some(1.0) => self.unresolved(UnresolvedReason::TooFewCases),
            Some((low, _)) if low > line => supported(CellVerdict::Pass),
            Some((_, high)) if high < line => supported(CellVerdict::Fail),
            _ => Self {
                label: Some(EvidenceLabel::IndistinguishableFromLuck),
                ..self.unresolved(UnresolvedReason::IntervalContainsLine)
            },
        }
    }
}

/// Computes the standard error and its degrees of freedom from each cluster's summed residual and share of the cases.
fn cluster_robust(clusters: &[(f64, f64)], n: f64) -> (f64, f64) {
    let sum = |term: fn(f64, f64) -> f64| {
        clusters.iter().map(|&(residual, weight)| term(residual, weight)).sum::<f64>()
    };
    let se = sum(|residual, weight| residual.powi(2) / (1.0 - weight)).sqrt() / n;
    let leverage = sum(|_, weight| weight.powi(2) / (1.0 - weight));
    let spread = sum(|_, weight| weight.powi(2) - (weight.powi(2) / (1.0 - weight)).powi(2));
    (se, (1.0 / (spread + leverage.powi(2))).max(1.0))
}

fn z(probability: f64) -> f64 {
    Normal::standard().inverse_cdf(probability)
}

/// Computes an interval that is valid wherever the race stopped. It holds each mean that betting on the scores does not refute.
pub fn anytime_interval(scores: &[f64]) -> (f64, f64) {
    const STAKES: [f64; 5] = [0.05, 0.1, 0.2, 0.4, 0.7];
    let lower_bound = |scores: &[f64]| {
        let is_refuted = |bound: f64| {
            let mut wealth = [1.0; STAKES.len()];
            scores.iter().any(|score| {
                wealth
                    .iter_mut()
                    .zip(STAKES)
                    .for_each(|(wealth, stake)| *wealth *= 1.0 + stake * (score / bound - 1.0));
                mean(wealth) >= Some(2.0 / ALPHA)
            })
        };
        let halve = |(low, high): (f64, f64), _| {
            let middle = low.midpoint(high);
            if is_refuted(middle) { (middle, high) } else { (low, middle) }
        };
        (0..20).fold((0.0, 1.0), halve).0
    };
    (lower_bound(scores), 1.0 - lower_bound(&Vec::from_iter(scores.iter().map(|score| 1.0 - score))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_intervals_cover_the_true_mean() {
        let mut random = fastrand::Rng::with_seed(6);
        let (names, mut clustered, mut anytime) = (["a", "b", "c", "d", "e", "f"], 0, 0);
        for _ in 0..400 {
            let rates = names.map(|_| 0.1 + 0.8 * random.f64());
            let cluster_of_case = [0, 0, 0, 1, 1, 2, 3, 4, 5].repeat(8);
            let scores = Vec::from_iter(
                cluster_of_case.iter().map(|&at| (f64::from(random.f64() < rates[at]), names[at])),
            );
            let (low, high) = Estimate::of_scores(&scores, 0.1).interval().unwrap();
            clustered += usize::from((low..=high).contains(&0.5));

            // The scores are cut off where their mean is furthest above the true one.
            let mut scores = Vec::from_iter((0..100).map(|_| f64::from(random.f64() < 0.7)));
            let lead = |length: &usize| {
                ((scores[..*length].iter().sum::<f64>() - 0.7 * *length as f64) / (*length as f64).sqrt()
                    * 1e6) as i64
            };
            scores.truncate((1..=100).max_by_key(lead).unwrap());
            let (low, high) = anytime_interval(&scores);
            anytime += usize::from((low..=high).contains(&0.7));
        }
        assert!(clustered >= 372 && anytime >= 380, "{clustered} and {anytime} of 400");
    }
}
