//! An evaluation is one errand, whose host conducts it, and each of its runs is another.
//!
//! A run's workflow is named after its order, so a conductor that starts afresh is handed every result again.

mod caller;
mod host;
mod suite;

use ddc_core::evidence::Digest;
use ddc_eval::report::Report;
use ddc_eval::{Options, Order};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use caller::evaluate;
pub use host::serve_evals;

use crate::guest::Wishes;
use suite::PackedCase;

/// What every run of an evaluation goes by.
#[derive(Serialize, Deserialize)]
struct Terms {
    options: Options,
    wishes: Wishes,
}

#[derive(Serialize, Deserialize)]
struct Evaluation {
    /// How its runs' names begin.
    name: String,
    terms: Digest,
    cases: Vec<PackedCase>,
    baseline: Option<Digest>,
    /// The results of the one that is being resumed.
    earlier: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
struct Run {
    terms: Digest,
    case: PackedCase,
    order: Order,
}

#[derive(Serialize, Deserialize)]
struct Findings {
    /// `None` after a dry run.
    report: Option<Report>,
    /// What ended it early, if anything. The runs that it had made are kept all the same.
    failure: Option<ddc_core::Error>,
    /// What it cost, for the caller's record.
    events: Vec<ddc_event::Event>,
    /// The conductor's store.
    results: Digest,
}
