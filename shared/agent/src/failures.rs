//! Classifying the failures that providers and CLIs report.

use ddc_core::evidence::ExitStatus;
use ddc_core::failure::{Failure, FailureKind};
use ddc_process::Finished;
use ddc_text::pattern;

/// The phrases that mark each kind of failure. The first kind with a matching phrase wins.
const PHRASES: &[(FailureKind, &[&str])] = &[
    (
        FailureKind::Billing,
        &["quota exceeded. check your plan", "insufficient_quota", "insufficient balance"],
    ),
    (
        FailureKind::RateLimited,
        &[
            "usage limit",
            "rate limit",
            "rate_limit",
            "too many requests",
            "resource exhausted",
            "resource_exhausted",
            "daily quota",
        ],
    ),
    (
        FailureKind::ContextOverflow,
        &[
            "context_length",
            "context length",
            "context size",
            "context window",
            "maximum model length",
            "maximum number of tokens",
        ],
    ),
    (
        FailureKind::Auth,
        &[
            "unauthorized",
            "403 forbidden",
            "api key",
            "_api_key",
            "auth method",
            "auth type",
            "not signed in",
            "not logged in",
            "to sign in",
            "authentication",
        ],
    ),
    (FailureKind::UnknownModel, &["does not exist", "unknown model", "is not found"]),
    (
        FailureKind::Unavailable,
        &[
            "high demand",
            "at capacity",
            "connection failed",
            "connection error",
            "fetch failed",
            "error sending request",
            "stream disconnected",
        ],
    ),
];

pub fn kind_of_text(text: &str) -> Option<FailureKind> {
    let text = text.to_lowercase();
    PHRASES
        .iter()
        .find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)))
        .map(|(kind, _)| *kind)
}

/// Classifies an HTTP error. The status decides, and the text only separates the kinds that share a status.
pub fn kind_of_status(status: u16, text: &str) -> FailureKind {
    match (status, kind_of_text(text)) {
        (401 | 403, _) => FailureKind::Auth,
        (402, _) | (429, Some(FailureKind::Billing)) => FailureKind::Billing,
        (429, _) => FailureKind::RateLimited,
        (404, _) => FailureKind::UnknownModel,
        (_, Some(FailureKind::ContextOverflow)) => FailureKind::ContextOverflow,
        (400, Some(FailureKind::Auth)) => FailureKind::Auth,
        (408 | 500 | 502.., _) => FailureKind::Unavailable,
        _ => FailureKind::Crashed,
    }
}

/// Classifies a CLI's own error message. It must not be given anything that a model or a command wrote.
pub fn from_message(message: &str) -> Failure {
    let status = pattern!(r"(?:API Error:|status|HTTP) ([45]\d\d)\b").captures(message);
    let by_status =
        status.and_then(|found| found[1].parse().ok()).map(|status| kind_of_status(status, message));
    Failure::new(by_status.or_else(|| kind_of_text(message)).unwrap_or(FailureKind::Crashed), message)
}

/// The failure of a program that reported no error of its own, from its exit status and its stderr.
pub fn from_exit(finished: &Finished) -> Failure {
    let (kind, how) = match finished.exit {
        ExitStatus::TimedOut => (FailureKind::TimedOut, finished.exit.to_string()),
        ExitStatus::SUCCESS => (FailureKind::Crashed, "ended without a result".to_owned()),
        ExitStatus::Code(_) => (FailureKind::Crashed, finished.exit.to_string()),
    };
    Failure::new(kind, format!("{how}\n{}", finished.stderr))
}

/// The failure of a CLI that prints its error on stderr. Only the last error line is classified, since the output of
/// its commands may be there too.
pub fn from_stderr(finished: &Finished) -> Failure {
    let failure = from_exit(finished);
    let last_error =
        finished.stderr.lines().rev().take(12).find(|line| line.to_lowercase().starts_with("error"));
    match last_error.filter(|_| failure.kind == FailureKind::Crashed) {
        Some(words) => Failure { kind: from_message(words).kind, ..failure },
        None => failure,
    }
}
