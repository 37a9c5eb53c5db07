//! All that a run needs, made ready before anything is created or paid for.

use ddc_config::Settings;
use ddc_core::Result;
use ddc_core::goal::Setup;
use ddc_core::usage::Cap;
use ddc_process::Sandbox;
use ddc_store::Home;
use ddc_workspace::{ProjectPath, Workspace};

use crate::GoalModels;
use crate::guards::capacity_warnings;
use crate::notices::Channel;

pub struct RunSetup {
    pub(crate) settings: Settings,
    pub(crate) crew: GoalModels,
    /// Around the operator's tree. Whoever changes files does so in a view.
    pub(crate) sandbox: Sandbox,
    /// What the operator is told when work starts.
    pub(crate) introductions: Vec<String>,
    pub(crate) defers_verdict: bool,
}

impl RunSetup {
    pub async fn prepare(home: &Home, setup: &Setup, cap: Cap) -> Result<Self> {
        ProjectPath::around(setup.origin.as_ref().map_or(&setup.dir, |origin| &origin.dir))?;
        if setup.commit {
            Workspace::can_commit(setup.home_root()).await?;
        }
        let settings = home.settings(setup.agent.as_deref())?;
        Channel::all(&settings.notify)?;
        let (crew, config_file) = (GoalModels::for_goal(&settings, setup, cap)?, home.config_file());
        let (introductions, sandbox) = tokio::join!(
            crew.probe(),
            ddc_agent::sandbox(&settings, setup.home_root(), home.dir(), &config_file, setup.no_sandbox)
        );
        let (mut introductions, sandbox) = (introductions?, sandbox?);
        introductions
            .extend(capacity_warnings(&settings, setup.team.as_ref().map(|team| team.executor_fanout)));
        if !sandbox.is_on() {
            introductions
                .push("Confinement is off: the worker and the checks can write whatever you can.".into());
        }
        Ok(Self { settings, crew, sandbox, introductions, defers_verdict: false })
    }

    /// The goal will pause after one round, with the evidence gathered and no judge asked.
    pub fn leaving_the_verdict(mut self) -> Self {
        self.introductions.retain(|line| !line.starts_with("Judge") && !line.starts_with("The judge"));
        Self { defers_verdict: true, ..self }
    }
}
