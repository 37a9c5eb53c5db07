//! What model calls cost. Unreported is absent, never zero.

use std::fmt;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Input that was neither read from nor written to the provider's cache.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// For APIs whose count of input includes the cached part.
    pub fn with_cache_taken_from_input(self) -> Self {
        let cached = self.cache_read_tokens.unwrap_or(0).saturating_add(self.cache_write_tokens.unwrap_or(0));
        Self { input_tokens: self.input_tokens.map(|input| input.saturating_sub(cached)), ..self }
    }

    pub fn total_tokens(&self) -> Option<u64> {
        let counts = [self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens];
        counts.into_iter().flatten().reduce(u64::saturating_add)
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
        Self {
            input_tokens: sum(self.input_tokens, other.input_tokens),
            output_tokens: sum(self.output_tokens, other.output_tokens),
            cache_read_tokens: sum(self.cache_read_tokens, other.cache_read_tokens),
            cache_write_tokens: sum(self.cache_write_tokens, other.cache_write_tokens),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(f64::add),
        }
    }
}

/// The sum over a goal's calls, with the number of calls that the cost leaves out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    #[serde(flatten)]
    pub usage: Usage,
    pub calls: u32,
    pub unpriced_calls: u32,
}

impl AddAssign<Usage> for Spend {
    fn add_assign(&mut self, call: Usage) {
        self.usage = self.usage + call;
        self.calls += 1;
        self.unpriced_calls += u32::from(call.cost_usd.is_none());
    }
}

/// Such as `5.2k tokens, $0.04`; empty when nothing is known.
impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tokens = self.usage.total_tokens().map(|tokens| match tokens {
            0..1_000 => format!("{tokens} tokens"),
            1_000..1_000_000 => format!("{:.1}k tokens", tokens as f64 / 1e3),
            _ => format!("{:.1}M tokens", tokens as f64 / 1e6),
        });
        let bound = if self.unpriced_calls > 0 { "at least " } else { "" };
        let cost =
            self.usage.cost_usd.map(|cost| format!("{bound}${cost:.0$}", if cost < 0.01 { 4 } else { 2 }));
        f.write_str(&tokens.into_iter().chain(cost).collect::<Vec<_>>().join(", "))
    }
}
