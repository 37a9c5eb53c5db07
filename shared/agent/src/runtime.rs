//! The trait that every runtime implements.

use async_trait::async_trait;
use ddc_core::Result;
use ddc_core::failure::Failure;

use crate::call::{CallContext, Meter};
use crate::cli::Cli;

#[async_trait(?Send)]
pub trait Runtime {
    fn accepts(&self, _model: Option<&str>) -> Result<()> {
        Ok(())
    }

    /// Whether the runtime may report what a call cost. If it cannot, a cap in dollars needs a price for the model.
    fn may_report_cost(&self) -> bool {
        false
    }

    /// Whether the runtime reports which model it chose, so that a cap in dollars can use that model's price.
    fn names_its_model(&self) -> bool {
        false
    }

    fn tools_it_can_withhold(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether a tool can be made to wait for a grant or a person.
    fn can_gate_tools(&self) -> bool {
        false
    }

    fn cli(&self) -> Option<&Cli> {
        None
    }

    /// The version of the runtime's program, or `None` if it has no program that tells one.
    async fn version(&self, _model: Option<&str>) -> Option<Result<String>> {
        Some(self.cli()?.version().await)
    }

    /// Whether the runtime has tools whatever it is told. If not, a role that needs none gets a plain call.
    fn always_has_tools(&self) -> bool {
        false
    }

    /// Checks, without a paid call, whether a call could start. Returns a short description of the runtime.
    async fn probe(&self, model: Option<&str>) -> Result<String>;

    /// Makes one call and returns the final reply. Its usage goes into `meter`, even if the call fails.
    async fn call(&self, call: &CallContext<'_>, meter: &mut Meter) -> Result<String, Failure>;
}
