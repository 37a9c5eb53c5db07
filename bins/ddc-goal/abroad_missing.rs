//! What stands for `abroad.rs` in a build without Temporal.

use std::num::NonZeroUsize;

use ddc_config::TemporalSettings;
use ddc_core::Result;
use ddc_core::goal::Decision;
use ddc_goal::Goals;
use ddc_term::Exit;

use crate::App;

pub struct Abroad;

impl Abroad {
    pub fn new(address: Option<String>) -> Result<Self> {
        address.map_or(Ok(Self), |_| Err(TemporalSettings::missing()))
    }

    pub fn equip(&self, goals: Goals) -> Goals {
        goals
    }

    pub async fn catch_up(&self, _: &App) -> Result<()> {
        Ok(())
    }

    pub async fn forward(&self, _: &App, _: &Goals, _: &str, _: &Decision) -> Result<bool> {
        Ok(false)
    }
}

pub async fn serve(_: &App, _: &str, _: NonZeroUsize, _: bool) -> Result<Exit> {
    Err(TemporalSettings::missing())
}
