//! What tokens cost: a small table that ships with ddc, which the operator's `models.toml` overrides.

use std::sync::LazyLock;

use ddc_core::Result;
use ddc_core::usage::{Dollars, Usage};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    models: Vec<PriceEntry>,
}

/// Each price is for a million tokens.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PriceEntry {
    id: String,
    context_window: Option<u64>,
    input_usd: Option<Dollars>,
    output_usd: Option<Dollars>,
    cache_read_usd: Option<Dollars>,
    cache_write_usd: Option<Dollars>,
    long_prompt: Option<LongPrompt>,
}

/// A request with more input tokens than `over` costs so many times as much, for all of its tokens.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LongPrompt {
    over: u64,
    input_times: f64,
    output_times: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Price([f64; 4]);

impl Prices {
    pub fn parse(source: &str) -> Result<Self> {
        ddc_document::typed(ddc_document::parse_toml(source)?)
    }

    /// The operator's entry overrides the built-in one field by field. Cached input costs as much as fresh,
    /// unless it has a price.
    pub fn of(&self, model: &str) -> Option<Price> {
        let entries = self.entries(model);
        let field = |field: fn(&PriceEntry) -> Option<Dollars>| {
            entries.clone().find_map(field).map(|dollars| dollars.0)
        };
        let (input, output) = (field(|entry| entry.input_usd)?, field(|entry| entry.output_usd)?);
        Some(Price([
            input,
            output,
            field(|entry| entry.cache_read_usd).unwrap_or(input),
            field(|entry| entry.cache_write_usd).unwrap_or(input),
        ]))
    }

    /// Prices a single request. This differs from pricing a total, because a long prompt can raise the rate.
    pub fn cost_of_request(&self, model: &str, usage: &Usage) -> Option<f64> {
        let Price([input, output, cache_read, cache_write]) = self.of(model)?;
        let prompt = Usage { output_tokens: None, ..*usage }.total_tokens()?;
        let long = self.entries(model).find_map(|entry| entry.long_prompt).filter(|long| prompt > long.over);
        let (input_factor, output_factor) =
            long.map_or((1.0, 1.0), |long| (long.input_times, long.output_times));
        Price([
            input * input_factor,
            output * output_factor,
            cache_read * input_factor,
            cache_write * input_factor,
        ])
        .cost(usage)
    }

    pub fn context_window(&self, model: &str) -> Option<u64> {
        self.entries(model).find_map(|entry| entry.context_window)
    }

    fn entries(&self, model: &str) -> impl Iterator<Item = &PriceEntry> + Clone {
        static BUILT_IN: LazyLock<Prices> =
            LazyLock::new(|| Prices::parse(include_str!("prices.toml")).expect("the table is valid"));
        self.models
            .iter()
            .rev()
            .chain(&BUILT_IN.models)
            .filter(move |entry| entry.id.eq_ignore_ascii_case(model))
    }

    /// What to tell an operator whose model has no price.
    pub fn lines_to_add(model: &str) -> String {
        format!(
            "add these lines to models.toml in ddc's home, with its own prices in dollars per million tokens:\n[[models]]\nid = {model:?}\ninput_usd = 5.0\noutput_usd = 25.0"
        )
    }
}

impl Price {
    /// This price is assumed for a model that has none. It is high, so that a cap stops the work early and not late.
    pub const HIGH: Self = Self([5.0, 25.0, 0.5, 6.25]);

    /// Returns `None` unless both the input and the output tokens are known.
    pub fn cost(self, usage: &Usage) -> Option<f64> {
        let counts = [
            usage.input_tokens?,
            usage.output_tokens?,
            usage.cache_read_tokens.unwrap_or(0),
            usage.cache_write_tokens.unwrap_or(0),
        ];
        Some(counts.into_iter().zip(self.0).map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6)
    }
}
