//! Evals on other hosts, in a build that has Temporal.

use ddc_core::Result;
use ddc_eval::Options;
use ddc_store::Home;
use ddc_temporal::WorkerConfig;
pub use ddc_temporal::evaluate;
use ddc_term::{Exit, Interrupt};

pub async fn serve(address: &str, options: &Options, home: &Home) -> Result<Exit> {
    let config = WorkerConfig {
        home,
        address,
        jobs: options.jobs,
        no_sandbox: options.no_sandbox,
        notify: ddc_term::note,
    };
    let interrupt = Interrupt::listen()?;
    ddc_temporal::serve_evals(&config, interrupt.wait()).await.map(|()| interrupt.exit().unwrap_or(Exit::Yes))
}
