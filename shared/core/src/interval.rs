//! The confidence interval of a rate.

/// The normal distribution's 97.5th percentile.
pub const Z95: f64 = 1.959_963_984_540_054;

/// The Wilson score interval at 95%. `None` if there were no trials.
pub fn wilson(hits: f64, n: f64) -> Option<(f64, f64)> {
    let (rate, z_squared) = (hits / n, Z95 * Z95);
    let (centre, shrink) = (rate + z_squared / (2.0 * n), 1.0 + z_squared / n);
    let half = Z95 * (rate * (1.0 - rate) / n + z_squared / (4.0 * n * n)).sqrt();
    (n > 0.0).then(|| (((centre - half) / shrink).max(0.0), ((centre + half) / shrink).min(1.0)))
}
