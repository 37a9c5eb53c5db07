//! Takes the place of `with_temporal.rs` in a build without Temporal, and refuses `--temporal`.

use ddc_config::TemporalSettings;
use ddc_core::Result;
use ddc_eval::report::EvalReport;
use ddc_eval::{Monitor, Options};
use ddc_store::Home;
use ddc_term::Exit;

pub async fn evaluate(_: &str, _: &Options, _: &Home, _: &dyn Monitor) -> Result<Option<EvalReport>> {
    Err(TemporalSettings::missing())
}

pub async fn serve(_: &str, _: &Options, _: &Home) -> Result<Exit> {
    Err(TemporalSettings::missing())
}
