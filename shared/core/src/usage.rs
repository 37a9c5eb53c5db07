//! What model calls cost. Unreported is absent, never zero.

use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Input that was neither read from nor written to the provider's cache.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// What a call is taken to have used when it does not say.
    pub const GUESS: Self = Self {
        input_tokens: Some(25_000),
        output_tokens: Some(4_000),
        cache_read_tokens: None,
        cache_write_tokens: None,
        cost_usd: None,
    };

    pub fn less(self, earlier: Self) -> Self {
        let rest = |all: Option<u64>, part: Option<u64>| all.map(|all| all.saturating_sub(part.unwrap_or(0)));
        Self {
            input_tokens: rest(self.input_tokens, earlier.input_tokens),
            output_tokens: rest(self.output_tokens, earlier.output_tokens),
            cache_read_tokens: rest(self.cache_read_tokens, earlier.cache_read_tokens),
            cache_write_tokens: rest(self.cache_write_tokens, earlier.cache_write_tokens),
            cost_usd: self.cost_usd.map(|all| all - earlier.cost_usd.unwrap_or(0.0)),
        }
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

/// The sum over a goal's calls, with the number of calls that the cost leaves out, and that are guesses.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    #[serde(flatten)]
    pub usage: Usage,
    pub calls: u32,
    pub unpriced_calls: u32,
    pub estimated_calls: Option<u32>,
}

impl Spend {
    pub fn charge(&mut self, call: Usage, is_estimate: bool) {
        self.usage = self.usage + call;
        self.calls += 1;
        self.unpriced_calls += u32::from(call.cost_usd.is_none());
        if is_estimate {
            *self.estimated_calls.get_or_insert(0) += 1;
        }
    }
}

/// A limit on spending, or what is left of one.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cap {
    /// Start no model call once the goal has cost this many dollars
    pub max_usd: Option<Dollars>,

    /// Start no model call once the goal has used this many tokens, cached ones included
    pub max_tokens: Option<u64>,
}

impl Cap {
    pub fn or(self, other: Self) -> Self {
        Self { max_usd: self.max_usd.or(other.max_usd), max_tokens: self.max_tokens.or(other.max_tokens) }
    }

    /// The lower of the two in each part.
    pub fn min(self, other: Self) -> Self {
        let dollars = [self.max_usd, other.max_usd].into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0));
        Self { max_usd: dollars, max_tokens: [self.max_tokens, other.max_tokens].into_iter().flatten().min() }
    }

    pub fn is_set(self) -> bool {
        self != Self::default()
    }

    pub fn less(self, used: &Usage) -> Self {
        // Rounded, so that ten calls at ten cents come to a dollar.
        let dollars_left =
            |cap: Dollars| Dollars(((cap.0 - used.cost_usd.unwrap_or(0.0)).max(0.0) * 1e9).round() / 1e9);
        let tokens_left = |cap: u64| cap.saturating_sub(used.total_tokens().unwrap_or(0));
        Self { max_usd: self.max_usd.map(dollars_left), max_tokens: self.max_tokens.map(tokens_left) }
    }

    /// The command-line flag of the part of the cap that is used up, if one is.
    pub fn spent_flag(self) -> Option<&'static str> {
        let parts =
            [(self.max_usd == Some(Dollars(0.0)), "--max-usd"), (self.max_tokens == Some(0), "--max-tokens")];
        parts.into_iter().find_map(|(is_spent, flag)| is_spent.then_some(flag))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        (0.0..1e9)
            .contains(&amount)
            .then_some(Self(amount))
            .ok_or("expected an amount of dollars, such as 2.50")
    }
}

impl FromStr for Dollars {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim().trim_start_matches('$').parse().unwrap_or(f64::NAN).try_into()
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
        f.write_str(&tokens.into_iter().chain(cost).collect::<Vec<_>>().join(", "))?;
        self.estimated_calls.iter().try_for_each(|_| f.write_str(", partly estimated"))
    }
}
