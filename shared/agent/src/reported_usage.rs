//! Corrections to the usage that a runtime reports.

use ddc_core::usage::Usage;

/// A negative or absurdly large cost comes from a damaged report, and is taken as unknown.
pub fn is_credible_cost(dollars: &f64) -> bool {
    (0.0..1e9).contains(dollars)
}

/// Some APIs count cached tokens in the input too, which would charge them twice.
pub fn with_cache_taken_from_input(usage: Usage) -> Usage {
    let cached = usage.cache_read_tokens.unwrap_or(0).saturating_add(usage.cache_write_tokens.unwrap_or(0));
    Usage { input_tokens: usage.input_tokens.map(|input| input.saturating_sub(cached)), ..usage }
}
