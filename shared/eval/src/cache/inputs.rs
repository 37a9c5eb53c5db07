//! What each kind of cache key depends on.

use std::path::PathBuf;
use std::time::SystemTime;

use ddc_config::Settings;
use ddc_core::evidence::Digest;
use ddc_core::model::Role;
use ddc_core::team::{RoleBinding, TeamSpec};

use crate::case::EvalCase;
use crate::options::Options;

pub enum KeyInputs<'a> {
    /// One run of a case, apart from how it is graded. `fixture` identifies the files of the case's workspace.
    Trial { case: &'a EvalCase, role: Role, fixture: Option<Digest>, source: TrialSource<'a>, repeat: u32 },
    /// How a run of a case is graded.
    Grading { case: &'a EvalCase, judge: Option<ModelInputs<'a>>, is_recording: bool },
    /// One verdict of a verifier on work whose true outcome is `gold`.
    Verification { case: &'a EvalCase, model: ModelInputs<'a>, prompt: &'a str, gold: bool, repeat: u32 },
    /// One round of a team on a case.
    Team {
        case: &'a EvalCase,
        fixture: Option<Digest>,
        team: &'a TeamSpec,
        agent: AgentInputs<'a>,
        repeat: u32,
    },
    /// A command line, without the flags that may differ when it is resumed.
    Command { options: &'a Options, absolute_suites: Vec<PathBuf> },
}

impl<'a> KeyInputs<'a> {
    pub fn of_command(options: &'a Options) -> Self {
        let absolute_suites = options.suites().iter().filter_map(|suite| suite.canonicalize().ok()).collect();
        Self::Command { options, absolute_suites }
    }
}

/// Where a trial's transcript comes from.
pub enum TrialSource<'a> {
    Model(ModelInputs<'a>),
    /// `modified` is `None` if the file is missing.
    Recording {
        modified: Option<SystemTime>,
    },
}

pub struct ModelInputs<'a> {
    pub binding: RoleBinding,
    pub agent: AgentInputs<'a>,
}

#[derive(Clone, Copy)]
pub struct AgentInputs<'a> {
    pub settings: &'a Settings,
    /// The text of the agent's `SOUL.md`.
    pub soul: Option<&'a str>,
}
