//! How an evaluation shows its progress.

use ddc_core::usage::Spend;

/// Shows an evaluation's progress to a person.
pub trait Monitor {
    fn notice(&self, text: &str);
    /// At most this many more runs are expected.
    fn expect(&self, runs: usize);
    /// A run has ended, and the evaluation has spent this much so far.
    fn finished(&self, spent: Spend);
}

/// Shows nothing. A host that makes one run for a remote caller uses it.
pub struct SilentMonitor;

impl Monitor for SilentMonitor {
    fn notice(&self, _: &str) {}
    fn expect(&self, _: usize) {}
    fn finished(&self, _: Spend) {}
}
