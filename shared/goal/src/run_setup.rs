//! All that a run needs, made ready before anything is created or paid for.

use ddc_config::Settings;
use ddc_core::Result;
use ddc_core::goal::Setup;
use ddc_core::usage::Cap;
use ddc_process::Sandbox;
use ddc_store::Home;
use ddc_workspace::ProjectPath;

use crate::admission::capacity_warnings;
use crate::models::{GoalModels, ModelSummary};
use crate::notices::channel::NoticeChannel;
use crate::run_cap::RunCap;

pub struct RunSetup {
    pub(crate) settings: Settings,
    pub(crate) models: GoalModels,
    /// Confinement around the operator's tree. A child that changes files gets a view's own.
    pub(crate) sandbox: Sandbox,
    introductions: ModelSummary,
    warnings: Vec<String>,
    pub(crate) defers_verdict: bool,
    /// The cap that the goal shares with the others of its run.
    pub(crate) run_cap: Option<RunCap>,
}

impl RunSetup {
    pub async fn prepare(home: &Home, setup: &Setup, cap: Cap) -> Result<Self> {
        ProjectPath::around(setup.origin.as_ref().map_or(&setup.dir, |origin| &origin.dir))?;
        if setup.commit {
            ddc_workspace::Repository::at(setup.target_root()).ensure_can_commit().await?;
        }
        let settings = home.settings(setup.agent.as_deref())?;
        NoticeChannel::all(&settings.notify)?;
        let (models, config_file) = (GoalModels::for_goal(&settings, setup, cap)?, home.config_file());
        let (introductions, sandbox) = tokio::join!(
            models.probe(),
            ddc_agent::sandbox(&settings, setup.target_root(), home.dir(), &config_file, setup.no_sandbox)
        );
        let (introductions, sandbox) = (introductions?, sandbox?);
        let mut warnings = capacity_warnings(&settings, setup.team.as_ref().map(|team| team.executor_fanout));
        if !sandbox.is_on() {
            warnings.push("Confinement is off: the worker and the checks can write whatever you can.".into());
        }
        Ok(Self { settings, models, sandbox, introductions, warnings, defers_verdict: false, run_cap: None })
    }

    /// The goal will pause after one round, with the evidence gathered and no judge asked.
    pub fn deferring_the_verdict(self) -> Self {
        Self { defers_verdict: true, ..self }
    }

    /// What the operator is told when work starts.
    pub(crate) fn opening_lines(&self) -> Vec<String> {
        [self.introductions.lines(!self.defers_verdict), self.warnings.clone()].concat()
    }
}
