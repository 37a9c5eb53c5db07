//! The flags that say how work is judged, which every command that judges shares.

use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::model::JudgeChoice;
use ddc_core::{Error, Result};
use ddc_workspace::Glob;

use crate::outcome;

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct ContractArgs {
    /// An acceptance criterion that the work must meet; repeatable
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub criterion: Vec<String>,

    /// A shell command that ddc runs and that must exit 0; repeatable
    #[arg(long, value_name = "CMD")]
    pub check: Vec<String>,

    /// Like --check, but no model is shown its command or its output; repeatable
    #[arg(long, value_name = "CMD")]
    pub hidden_check: Vec<String>,

    /// A shell command that prepares each fresh view of the project for the checks, such as "npm ci"
    #[arg(long, value_name = "CMD")]
    pub setup: Option<String>,

    /// What must be delivered: text, json:SCHEMA or files:GLOBS
    #[arg(long, value_name = "SPEC")]
    pub outcome: Option<OutcomeSpec>,

    /// Files that must not change; repeatable
    #[arg(long, value_name = "GLOB")]
    pub protect: Vec<String>,

    /// Tests that may change, even if the checks pass only because they did; repeatable
    #[arg(long, value_name = "GLOB")]
    pub allow_edit: Vec<String>,

    /// Who judges: RUNTIME[:MODEL], checks or external [default: the settings, else the worker's model]
    #[arg(long, value_name = "MODEL")]
    pub judge: Option<JudgeChoice>,

    /// Run workers, checks and judges without ddc's confinement
    #[arg(long)]
    pub no_sandbox: bool,
}

impl ContractArgs {
    /// Adds these flags to a contract, and refuses one that could not be judged.
    pub fn bind(&self, mut contract: Contract) -> Result<Contract> {
        contract.criteria.extend_from_slice(&self.criterion);
        contract.checks.extend_from_slice(&self.check);
        contract.hidden_checks.extend_from_slice(&self.hidden_check);
        contract.protect.extend_from_slice(&self.protect);
        contract.allow_edit.extend_from_slice(&self.allow_edit);
        contract.setup = self.setup.clone().or(contract.setup);
        contract.outcome = self.outcome.clone().unwrap_or(contract.outcome);
        let contract = contract.validated()?;
        outcome::validate(&contract.outcome)?;
        contract.protect.iter().chain(&contract.allow_edit).try_for_each(|glob| Glob::new(glob).map(drop))?;
        Ok(contract)
    }

    pub fn no_check_error() -> Error {
        Error::input("`--judge checks` has no check to go by")
            .hint("add --check CMD, or name a model as the judge")
    }
}
