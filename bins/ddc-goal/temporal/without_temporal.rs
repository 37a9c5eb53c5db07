//! What stands for `with_temporal.rs` in a build without the cargo feature.

use std::num::NonZeroUsize;

use ddc_config::TemporalSettings;
use ddc_core::Result;
use ddc_core::goal::Decision;
use ddc_event::Watcher;
use ddc_goal::{RemoteAccess, WritableHome};
use ddc_store::Home;
use ddc_term::Exit;

pub struct TemporalClient;

impl TemporalClient {
    pub fn new(address: Option<String>) -> Result<Self> {
        address.map_or(Ok(Self), |_| Err(TemporalSettings::missing()))
    }

    pub fn access(&self) -> RemoteAccess {
        RemoteAccess::default()
    }

    pub async fn catch_up(&self, _: &Home, _: &dyn Watcher) -> Result<()> {
        Ok(())
    }

    pub async fn forward(&self, _: &WritableHome, _: &str, _: &Decision, _: &dyn Watcher) -> Result<bool> {
        Ok(false)
    }
}

pub async fn serve(_: &Home, _: &str, _: NonZeroUsize, _: bool) -> Result<Exit> {
    Err(TemporalSettings::missing())
}
