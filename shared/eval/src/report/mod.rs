//! What an evaluation found. The table, the page and the other files are all made from one report.

pub(crate) mod baseline;
pub(crate) mod codes;
pub(crate) mod fields;
mod files;
pub(crate) mod matrix;
pub(crate) mod suite;
mod text;

pub use fields::{CaseReport, EvalReport, ReportCell};
pub use files::{to_html, to_junit, to_matrix};
pub use text::{conclusions, in_percent, totals};
