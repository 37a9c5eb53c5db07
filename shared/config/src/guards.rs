//! The `[dispatch_guard]` table, which keeps a loop from feeding on itself.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::duration::Seconds;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DispatchGuard {
    pub window_secs: Seconds,
    pub max_in_window: NonZeroU32,
    pub role_team_max_in_window: NonZeroU32,
    pub cooldown_secs: Seconds,
    pub max_hop_depth: u16,
}

impl Default for DispatchGuard {
    fn default() -> Self {
        Self {
            window_secs: Seconds::new(60),
            max_in_window: const { NonZeroU32::new(20).unwrap() },
            role_team_max_in_window: const { NonZeroU32::new(60).unwrap() },
            cooldown_secs: Seconds::new(60),
            max_hop_depth: 5,
        }
    }
}
