//! Lengths of time as the settings spell them.

use std::num::NonZeroU64;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(from = "NonZeroU64")]
pub struct Seconds(pub Duration);

impl Seconds {
    pub(crate) const fn new(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl From<NonZeroU64> for Seconds {
    fn from(seconds: NonZeroU64) -> Self {
        Self::new(seconds.get())
    }
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Hours(pub Duration);

impl TryFrom<f64> for Hours {
    type Error = &'static str;

    fn try_from(hours: f64) -> Result<Self, Self::Error> {
        let duration =
            Duration::try_from_secs_f64(hours * 3600.0).ok().filter(|duration| !duration.is_zero());
        duration.map(Self).ok_or("expected a number of hours above zero")
    }
}
