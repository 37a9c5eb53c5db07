//! The constants and small functions that the other statistics share.

pub const ALPHA: f64 = 0.05;
pub const POWER: f64 = 0.8;

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// One seed gives the same order on every machine and in every version, whatever order the items came in.
pub fn shuffle<T>(items: &mut [T], seed: u64, name: impl Fn(&T) -> &str) {
    items.sort_by_cached_key(|item| ddc_core::evidence::Digest::of(format!("{seed}\n{}", name(item))).0);
}
