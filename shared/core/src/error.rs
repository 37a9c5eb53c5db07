//! A failure as a value: whose fault it is, what went wrong, and the cure.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The operator's arguments, files or settings are wrong.
    Input,
    /// A team's spec or a packet breaks a rule.
    Invalid,
    /// A runtime, the store or the machine failed.
    System,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hint: Option<String>,
}

impl Error {
    pub fn input(message: impl Display) -> Self {
        Self { kind: ErrorKind::Input, message: message.to_string(), hint: None }
    }

    pub fn system(message: impl Display) -> Self {
        Self { kind: ErrorKind::System, ..Self::input(message) }
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// Says where the error arose, keeping its kind and its hint.
    pub fn within(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

impl std::error::Error for Error {}

/// Turns another library's error into a system failure that says what was being done.
pub trait Context<T> {
    fn with_context<M: Display>(self, message: impl FnOnce() -> M) -> Result<T>;

    fn context(self, message: &str) -> Result<T>
    where
        Self: Sized,
    {
        self.with_context(|| message)
    }
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn with_context<M: Display>(self, message: impl FnOnce() -> M) -> Result<T> {
        self.map_err(|error| Error::system(format!("{}: {}", message(), with_root_cause(&error))))
    }
}

/// An error's message, followed by its deepest cause if that adds anything.
pub fn with_root_cause(error: &dyn std::error::Error) -> String {
    let message = error.to_string();
    match std::iter::successors(error.source(), |cause| cause.source()).last().map(ToString::to_string) {
        Some(cause) if !message.contains(&cause) && !cause.contains(&message) => {
            format!("{message}: {cause}")
        }
        _ => message,
    }
}
