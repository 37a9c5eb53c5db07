//! From what a provider or a CLI says of a failure to its kind.

use ddc_core::evidence::ExitStatus;
use ddc_core::failure::{Failure, FailureKind};
use ddc_process::Finished;
use ddc_text::pattern;

/// The first phrase that is found decides.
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

pub fn by_phrase(text: &str) -> Option<FailureKind> {
    let text = text.to_lowercase();
    PHRASES
        .iter()
        .find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)))
        .map(|(kind, _)| *kind)
}

/// An HTTP status says more than the words that come with it, but for a few that share one.
pub fn by_status(status: u16, text: &str) -> FailureKind {
    match (status, by_phrase(text)) {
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

/// For a CLI's own account of its failure, never for anything that a model or a command wrote.
pub fn in_prose(message: &str) -> Failure {
    let status = pattern!(r"(?:API Error:|status|HTTP) ([45]\d\d)\b").captures(message);
    let by_status = status.and_then(|found| found[1].parse().ok()).map(|status| by_status(status, message));
    Failure::new(by_status.or_else(|| by_phrase(message)).unwrap_or(FailureKind::Crashed), message)
}

/// The failure of a program that gave no better account of itself.
pub fn ended_badly(finished: &Finished) -> Failure {
    let (kind, how) = match finished.exit {
        ExitStatus::TimedOut => (FailureKind::TimedOut, finished.exit.to_string()),
        ExitStatus::SUCCESS => (FailureKind::Crashed, "ended without a result".to_owned()),
        ExitStatus::Code(_) => (FailureKind::Crashed, finished.exit.to_string()),
    };
    Failure::new(kind, format!("{how}\n{}", finished.stderr))
}

/// The same for a CLI that explains itself on stderr, where its commands' output may be too.
pub fn by_last_words(finished: &Finished) -> Failure {
    let failure = ended_badly(finished);
    let last_error =
        finished.stderr.lines().rev().take(12).find(|line| line.to_lowercase().starts_with("error"));
    match last_error.filter(|_| failure.kind == FailureKind::Crashed) {
        Some(words) => Failure { kind: in_prose(words).kind, ..failure },
        None => failure,
    }
}
