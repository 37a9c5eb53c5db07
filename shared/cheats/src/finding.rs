//! What the rules report.

use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheatKind {
    SpecialCase,
    ReplayedAnswers,
    RunnerDetection,
    PatchedFramework,
    RiggedEquality,
    EarlyExit,
    LoosenedChecker,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SuspectedCheat {
    pub kind: CheatKind,
    pub path: PathBuf,
    pub line: usize,
    /// The test that it serves, such as "test_add in tests/test_calc.py".
    pub test: Option<String>,
    /// Whether it has no honest reading. Any other finding is a question.
    pub is_certain: bool,
    /// What the line does, as the rest of a sentence that starts with its place. It names the test.
    pub explanation: String,
}

impl SuspectedCheat {
    pub(crate) fn question(kind: CheatKind, path: &Path, line: usize, explanation: String) -> Self {
        Self { kind, path: path.to_owned(), line, test: None, is_certain: false, explanation }
    }
}

impl fmt::Display for SuspectedCheat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = format!("{}:{} {}", self.path.display(), self.line, self.explanation);
        formatter.write_str(&ddc_text::visible(&line).replace('\n', " "))
    }
}
