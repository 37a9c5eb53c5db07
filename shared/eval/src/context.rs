//! What a host needs to make runs: settings, folders, checks and the cache.

use ddc_agent::{Answer, CallScope, Caller, Model, ModelRequest};
use ddc_config::Settings;
use ddc_core::Result;
use ddc_core::failure::{Failure, RetryPolicy};
use ddc_core::model::Role;
use ddc_store::Home;

use crate::cache::results::ResultCache;
use crate::case::EvalCase;
use crate::checks::CaseChecker;
use crate::folders::FolderPool;
use crate::monitor::Monitor;
use crate::options::Options;
use crate::transcript::RunRecorder;

/// Only a rate limit is tried again. Any other failure is the run's result, so that an unreliable model shows as one.
const RETRY_POLICY: RetryPolicy = RetryPolicy { most_tries: 1, most_rate_limits: 10, ..RetryPolicy::USUAL };

pub struct RunContext<'a> {
    pub options: &'a Options,
    /// The settings for a run that has no agent of its own, such as a replay.
    pub settings: Settings,
    pub monitor: &'a dyn Monitor,
    pub folders: FolderPool,
    pub checker: CaseChecker,
    pub cache: ResultCache,
}

/// A call to a model that has no tools, and must reply with JSON.
pub struct GradingRequest<'a> {
    pub role: Role,
    pub system: &'a str,
    pub prompt: &'a str,
    pub schema: serde_json::Value,
    pub case_id: &'a str,
}

impl<'a> RunContext<'a> {
    /// Reads the settings that `prepare` takes, so that a mistake in them is reported by a dry run too.
    pub fn settings(options: &Options, home: &Home) -> Result<Settings> {
        let mut settings = home.settings(options.agent.as_deref())?;
        settings.dispatch.grounding_precheck_enabled = false;
        Ok(settings)
    }

    pub async fn prepare(
        cases: &[EvalCase],
        options: &'a Options,
        settings: Settings,
        home: &Home,
        monitor: &'a dyn Monitor,
        is_unconfined: bool,
    ) -> Result<Self> {
        let cache = ResultCache::open(home.open_store()?, options)?;
        let folders = FolderPool::prepare(cases, &settings, home, is_unconfined).await?;
        Ok(Self { options, settings, monitor, folders, checker: CaseChecker::default(), cache })
    }

    /// Makes the attempt, and makes it afresh after waiting out each rate limit.
    pub async fn retry_rate_limits<T>(
        &self,
        attempt: impl AsyncFnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        ddc_schedule::retry(RETRY_POLICY, attempt, |failure, time| {
            let cause = ddc_text::one_line(&failure.to_string(), 200);
            self.monitor.notice(&format!("Waiting until {time:.0}: {cause}"));
        })
        .await
    }

    pub async fn ask(
        &self,
        model: &Model,
        grading: GradingRequest<'_>,
        recorder: &RunRecorder,
    ) -> Result<Answer, Failure> {
        let request = ModelRequest {
            role: grading.role,
            system: grading.system,
            prompt: grading.prompt,
            workplace: None,
            sandbox: &self.folders.sandbox,
            schema: Some(&grading.schema),
            timeout: self.settings.dispatch.panel_timeout_secs.0,
            max_turns: None,
            scope: CallScope { case_id: Some(grading.case_id), ..CallScope::default() },
        };
        self.retry_rate_limits(async || model.ask(request, Caller::unlimited(recorder)).await).await
    }
}
