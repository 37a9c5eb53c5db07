//! The flags that say how work is judged, which every command that judges shares.

use ddc_config::{JudgeMode, Settings};
use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::model::JudgeChoice;
use ddc_core::{Error, Result};
use ddc_evidence::{ProjectChecks, TestSearch};
use ddc_workspace::Glob;

use crate::outcome;

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct ContractArgs {
    /// An acceptance criterion that the work must meet; repeatable
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub criterion: Vec<String>,

    /// A shell command that ddc runs and that must pass; repeatable [default: the project's own tests]
    #[arg(long, value_name = "CMD")]
    pub check: Vec<String>,

    /// Do not look for the project's own tests
    #[arg(long)]
    pub no_check: bool,

    /// Let tests that failed before the work go on failing [default: if ddc found the tests and a model judges]
    #[arg(long)]
    pub known_failures: bool,

    /// Accept only if a test fails without the change and passes with it
    #[arg(long)]
    pub prove: bool,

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
        contract.known_failures |= self.known_failures;
        contract.prove |= self.prove;
        contract.setup = self.setup.clone().or(contract.setup);
        contract.outcome = self.outcome.clone().unwrap_or(contract.outcome);
        let contract = contract.validated()?;
        outcome::validate(&contract.outcome)?;
        contract.protect.iter().chain(&contract.allow_edit).try_for_each(|glob| Glob::new(glob).map(drop))?;
        Ok(contract)
    }

    /// Adds the project's own checks to a contract that these flags have been bound to.
    pub fn add_project_checks(
        &self,
        contract: Contract,
        project: ProjectChecks,
        settings: &Settings,
    ) -> Result<Contract> {
        let search = match &self.judge {
            _ if self.no_check => TestSearch::Off,
            Some(JudgeChoice::Model(_)) => TestSearch::ForAModel,
            None if settings.dispatch.judge != JudgeMode::External => TestSearch::ForAModel,
            _ => TestSearch::ForRules,
        };
        Self::default().bind(project.add_to(contract, search))
    }

    /// Refuses a contract that has no check, if it could not be met without one.
    pub fn require_checks(contract: &Contract, is_judged_by_checks: bool) -> Result<()> {
        match contract.all_checks().next() {
            None if is_judged_by_checks => Err(Error::input("`--judge checks` has no check to go by")
                .hint("add --check CMD, or name a model as the judge")),
            None if contract.prove => {
                Err(Error::input("--prove has no tests to go by").hint("add --check CMD"))
            }
            _ => Ok(()),
        }
    }
}
