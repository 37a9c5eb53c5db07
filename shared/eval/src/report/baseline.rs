//! Compares a suite with an earlier report of it, case by case.

use std::collections::HashMap;
use std::path::Path;

use ddc_core::{Error, Result};
use serde::Deserialize;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::codes::EvalMode;
use super::fields::{BaselineComparison, EvalReport};
use crate::case::EvalCase;
use crate::stats::{ALPHA, Estimate};

const LARGEST_REPORT: u64 = 256 << 20;

pub struct BaselineReport {
    mode: Option<String>,
    model: Option<String>,
    scores: HashMap<String, f64>,
}

#[derive(Deserialize)]
struct BaselineFile {
    mode: Option<String>,
    model: Option<String>,
    cases: Option<Vec<BaselineCase>>,
    per_case: Option<Vec<BaselineCase>>,
}

#[derive(Deserialize)]
struct BaselineCase {
    id: String,
    passed: bool,
    score: Option<f64>,
    error: Option<String>,
}

impl BaselineReport {
    pub(crate) fn read(file: &Path, cases: &[EvalCase]) -> Result<Self> {
        let refuse = |cause: String| {
            Error::input(format!("the baseline {} {cause}", file.display()))
                .hint("give a --report of the same suite")
        };
        let earlier: BaselineFile = serde_json::from_str(&ddc_document::read_file(file, LARGEST_REPORT)?)
            .map_err(|error| refuse(format!("is not a report: {error}")))?;
        let scored = |case: BaselineCase| {
            Some((
                case.id,
                case.score.or(case.error.is_none().then(|| f64::from(case.passed)))?.clamp(0.0, 1.0),
            ))
        };
        let scores =
            HashMap::from_iter(earlier.cases.or(earlier.per_case).into_iter().flatten().filter_map(scored));
        if !cases.iter().any(|case| scores.contains_key(&case.id)) {
            return Err(refuse("has a score for none of these cases".into()));
        }
        Ok(Self { mode: earlier.mode, model: earlier.model, scores })
    }

    pub(super) fn compare(&self, report: &EvalReport) -> Result<BaselineComparison> {
        if let Some((now, then)) = report
            .model
            .as_ref()
            .zip(self.model.as_ref())
            .filter(|(now, then)| now != then && report.mode == EvalMode::Replay && self.mode.is_some())
        {
            return Err(Error::input(format!(
                "a replay of {now} cannot be compared with a baseline of {then}"
            ))
            .hint("to compare models, run them live"));
        }
        let changes = Vec::from_iter(
            report.cases.iter().filter_map(|case| Some((case, case.score? - self.scores.get(&case.id)?))),
        );
        let ids = |sign: f64| {
            Vec::from_iter(
                changes.iter().filter(|(_, change)| change * sign > 0.0).map(|(case, _)| case.id.clone()),
            )
        };
        let (worse, better) = (ids(-1.0), ids(1.0));
        let difference = Estimate::of_differences(
            &Vec::from_iter(changes.iter().map(|(case, change)| (*change, case.cluster.as_str()))),
            report.declared_mde,
        );
        // A regression is about these cases alone, so an exact sign test decides it. That keeps its power with few clusters.
        let p_value = Binomial::new(0.5, (worse.len() + better.len()) as u64)
            .map_or(1.0, |flips| flips.cdf(better.len() as u64));
        Ok(BaselineComparison {
            regressed: p_value <= ALPHA && difference.mean < Some(0.0),
            difference,
            worse,
            better,
        })
    }
}
