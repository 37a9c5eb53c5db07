//! Regular expressions for short texts. These compile far faster than the full engine's, which matters
//! more to a command that matches each of them once.

pub use regex_lite::{Captures, Regex};

/// A `&'static Regex` that is compiled on first use. Its classes and its `(?i)` are ASCII only.
#[macro_export]
macro_rules! pattern {
    ($($part:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<$crate::pattern::Regex> =
            std::sync::LazyLock::new(|| $crate::pattern::Regex::new(&[$($part),+].concat()).expect("patterns are valid"));
        &*PATTERN
    }};
}
