//! What stands for `abroad.rs` in a build without Temporal.

use ddc_config::TemporalSettings;
use ddc_core::Result;
use ddc_eval::report::Report;
use ddc_eval::{Monitor, Options};
use ddc_store::Home;
use ddc_term::Exit;

pub async fn evaluate(_: &str, _: &Options, _: &Home, _: &dyn Monitor) -> Result<Option<Report>> {
    Err(TemporalSettings::missing())
}

pub async fn serve(_: &str, _: &Options, _: &Home) -> Result<Exit> {
    Err(TemporalSettings::missing())
}
