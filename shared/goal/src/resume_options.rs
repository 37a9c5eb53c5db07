//! The terms on which a stored goal is driven.

use ddc_core::usage::Cap;

use crate::run_cap::RunCap;

/// What may be changed when a goal is taken up again.
#[derive(Debug, Clone, Copy, Default)]
pub struct ResumeOptions {
    pub cap: Cap,
    pub no_sandbox: bool,
    pub run_cap: Option<RunCap>,
}
