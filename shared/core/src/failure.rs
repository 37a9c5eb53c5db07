//! Why a stage could not be carried out. A failure is never a pass, and never the worker's fault.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::error::Error;

const MESSAGE_LIMIT: usize = 2_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    #[strum(to_string = "no valid login or key")]
    Auth,
    #[strum(to_string = "out of credit")]
    Billing,
    #[strum(to_string = "rate-limited")]
    RateLimited,
    #[strum(to_string = "provider unavailable")]
    Unavailable,
    #[strum(to_string = "context window exceeded")]
    ContextOverflow,
    #[strum(to_string = "unknown model")]
    UnknownModel,
    /// The runtime stopped at a cap of its own on turns or money.
    #[strum(to_string = "runtime's own limit reached")]
    LimitReached,
    /// The goal's cap on money or tokens was reached.
    #[strum(to_string = "over budget")]
    OverBudget,
    #[strum(to_string = "unreadable reply")]
    Unreadable,
    /// A team's planner handed nothing off. What to do about that is a person's decision.
    #[strum(to_string = "planner_no_packets")]
    NoPlan,
    /// A sub-goal needs a person, or an agent has refused its task.
    #[strum(to_string = "blocked")]
    Blocked,
    #[strum(to_string = "timed out")]
    TimedOut,
    /// ddc ended the call, on a signal or at the goal's time cap.
    #[strum(to_string = "stopped")]
    Stopped,
    #[strum(to_string = "runtime failed")]
    Crashed,
    /// ddc could not do its own part, such as starting a program or taking a snapshot.
    #[strum(to_string = "system problem")]
    System,
}

impl FailureKind {
    /// Whether the same call may go better if it is simply made again.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::RateLimited | Self::Unavailable | Self::TimedOut | Self::Crashed)
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// When a rate or usage limit ends, if the provider said.
    #[schemars(with = "Option<String>")]
    pub resets_at: Option<Timestamp>,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl AsRef<str>) -> Self {
        Self { kind, message: ddc_text::excerpt(message.as_ref().trim(), MESSAGE_LIMIT), resets_at: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(FailureKind::System, error.to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)
    }
}

/// The failures of one step so far.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Retries {
    pub failures: u32,
    pub rate_limits: u32,
    pub retry_at: Option<Timestamp>,
    pub last_failure: Option<Failure>,
}

/// How often a step is tried before its failure stands.
#[derive(Debug, Clone, Copy)]
pub struct RetryPolicy {
    /// For transient failures, the first try included.
    pub most_tries: u32,
    /// Rate limits are counted apart, because they end by themselves.
    pub most_rate_limits: u32,
    /// The wait before the second try. Each later wait is twice as long.
    pub first_wait: Duration,
    pub is_transient: fn(FailureKind) -> bool,
}

impl RetryPolicy {
    pub const USUAL: Self = Self {
        most_tries: 3,
        most_rate_limits: u32::MAX,
        first_wait: Duration::from_secs(1),
        is_transient: FailureKind::is_transient,
    };
}

impl Retries {
    const LONGEST_BACKOFF: Duration = Duration::from_mins(5);

    /// Counts a failure. Returns when to try again, or the failure if the policy allows no further try.
    pub fn count(
        &mut self,
        policy: RetryPolicy,
        failure: Failure,
        now: Timestamp,
    ) -> Result<Timestamp, Failure> {
        let is_rate_limit = failure.kind == FailureKind::RateLimited;
        let count = if is_rate_limit { &mut self.rate_limits } else { &mut self.failures };
        *count += 1;
        let backoff =
            policy.first_wait.saturating_mul(2u32.saturating_pow(*count - 1)).min(Self::LONGEST_BACKOFF);
        let may_retry = if is_rate_limit {
            self.rate_limits <= policy.most_rate_limits
        } else {
            (policy.is_transient)(failure.kind) && self.failures < policy.most_tries
        };
        if !may_retry {
            return Err(failure);
        }
        let time = failure.resets_at.unwrap_or(now).max(now.checked_add(backoff).unwrap_or(Timestamp::MAX));
        (self.retry_at, self.last_failure) = (Some(time), Some(failure));
        Ok(time)
    }
}
