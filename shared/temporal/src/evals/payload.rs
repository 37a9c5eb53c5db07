//! What an evaluation's caller and its hosts exchange through the shared store. The serde names do not change.

use ddc_core::evidence::Digest;
use ddc_eval::report::EvalReport;
use ddc_eval::{Options, RunRequest};
use serde::{Deserialize, Serialize};

use super::cases::PackedCase;
use crate::caller_settings::CallerSettings;

/// The flags and settings that all the runs of an evaluation share.
#[derive(Serialize, Deserialize)]
pub struct EvalSettings {
    pub options: Options,
    #[serde(rename = "wishes")]
    pub settings: CallerSettings,
}

#[derive(Serialize, Deserialize)]
pub struct EvalPayload {
    /// The workflow ids of its runs begin with this.
    pub name: String,
    /// The hash of its `EvalSettings`.
    #[serde(rename = "terms")]
    pub shared_settings: Digest,
    pub cases: Vec<PackedCase>,
    pub baseline: Option<Digest>,
    /// The results of the evaluation that is being resumed.
    pub earlier: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
pub struct RunPayload {
    #[serde(rename = "terms")]
    pub shared_settings: Digest,
    pub case: PackedCase,
    #[serde(rename = "order")]
    pub request: RunRequest,
}

#[derive(Serialize, Deserialize)]
pub struct EvalOutput {
    /// It is `None` after a dry run.
    pub report: Option<EvalReport>,
    /// The error that ended the evaluation early. The runs that it had made are kept all the same.
    pub failure: Option<ddc_core::Error>,
    /// What it cost, for the caller's record.
    pub events: Vec<ddc_event::Event>,
    /// The hash of the coordinator's store, which holds the runs' results.
    pub results: Digest,
}
