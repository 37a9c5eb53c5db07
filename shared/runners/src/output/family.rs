//! Runners in groups, by the readers of output that a report from one of them makes needless.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunnerFamily {
    Cargo,
    Go,
    Java,
    /// jest, vitest and mocha.
    JavaScript,
    /// `node --test`, which prints TAP or a list.
    NodeTest,
    Python,
}

impl RunnerFamily {
    pub const ALL: &[Self] =
        &[Self::Cargo, Self::Go, Self::Java, Self::JavaScript, Self::NodeTest, Self::Python];
}
