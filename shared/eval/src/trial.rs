//! One case, taken by one model or replayed from its recording, and graded.

use std::fs;
use std::rc::Rc;
use std::time::Duration;

use ddc_agent::{CallScope, Caller, ModelRequest, WorkspaceAccess};
use ddc_config::Settings;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::Role;
use ddc_core::{Context, Error, Result};
use tracing::debug;

use crate::cache::inputs::{KeyInputs, TrialSource};
use crate::cache::key::CacheKey;
use crate::case::{EvalCase, Rubric};
use crate::context::{GradingRequest, RunContext};
use crate::folders::{FolderPool, RunFolder};
use crate::grading::{self, Finding, Grade};
use crate::models::EvalModel;
use crate::options::Options;
use crate::remote::RunKind;
use crate::run::{RunOutcome, RunOutput, RunResult, StoredRun};
use crate::runner::{EvalRunner, RunSpec};
use crate::transcript::{RunRecorder, RunTranscript};

const DEFAULT_TIMEOUT_SECS: u64 = 180;
const DEFAULT_MAX_TURNS: u32 = 25;

#[derive(Clone)]
pub struct Trial<'a> {
    pub case: &'a EvalCase,
    pub role: Role,
    /// Without a model, the case's recording is graded.
    pub model: Option<Rc<EvalModel>>,
    /// The model that scores the case's rubric, if that is to be scored.
    pub judge: Option<Rc<EvalModel>>,
}

impl<'a> Trial<'a> {
    /// A matrix scores no rubric, so its trials have no judge.
    pub fn of_executor(case: &'a EvalCase, model: &Rc<EvalModel>) -> Self {
        Self { case, role: Role::Executor, model: Some(Rc::clone(model)), judge: None }
    }

    pub fn key(&self, folders: &FolderPool, repeat: u32) -> CacheKey {
        let case = self.case;
        let source = match &self.model {
            Some(model) => TrialSource::Model(model.key_inputs()),
            None => TrialSource::Recording {
                modified: case.recordings()[repeat as usize].metadata().and_then(|file| file.modified()).ok(),
            },
        };
        let fixture = case.workspace().and_then(|_| folders.fixture_id(case));
        CacheKey::of(&KeyInputs::Trial { case, role: self.role, fixture, source, repeat })
    }

    pub fn repeats(&self, options: &Options) -> u32 {
        if self.model.is_some() { options.repeats.get() } else { self.case.recordings().len() as u32 }
    }

    /// Whether grading needs only the recording: no model, no judge and no folder.
    pub fn is_plain_replay(&self) -> bool {
        self.model.is_none() && self.judge.is_none() && !self.case.is_about_files()
    }

    /// Returns the result from the cache or from a new run, or `None` if the evaluation has stopped.
    pub async fn run(&self, runner: &EvalRunner<'_>, repeat: u32) -> Result<Option<RunResult>> {
        let context = runner.context;
        let name = |model: &Option<Rc<EvalModel>>| model.as_ref().map(|model| model.name().clone());
        let grading = KeyInputs::Grading {
            case: self.case,
            judge: self.judge.as_ref().map(|judge| judge.key_inputs()),
            is_recording: context.options.record,
        };
        let spec = RunSpec {
            case_id: &self.case.id,
            kind: RunKind::Trial {
                role: self.role,
                model: name(&self.model),
                judge: name(&self.judge),
                repeat,
            },
            key: self.key(&context.folders, repeat),
            grading_key: Some(CacheKey::of(&grading)),
            price: self.model.as_ref().or(self.judge.as_ref()).map(|model| &model.price),
        };
        runner.run(spec, async |earlier| self.perform(context, repeat, earlier).await).await
    }

    /// Makes the run on this host. If `stored` has an output already, that is graded instead.
    pub async fn perform(&self, context: &RunContext<'_>, repeat: u32, mut stored: StoredRun) -> StoredRun {
        let recorder = RunRecorder::default();
        let graded = self.attempt(context, repeat, &mut stored, &recorder).await;
        stored.run.charge(&recorder);
        (stored.run.outcome, stored.run.error) = match graded {
            Ok(outcome) => (outcome, None),
            Err(failure) => (RunOutcome::Errored, Some(failure.to_string())),
        };
        stored
    }

    async fn attempt(
        &self,
        context: &RunContext<'_>,
        repeat: u32,
        stored: &mut StoredRun,
        recorder: &RunRecorder,
    ) -> Result<RunOutcome, Failure> {
        let case = self.case;
        let has_checks = !case.expect.checks.is_empty();
        // An output that was paid for is graded again, unless its checks need files that could not be stored.
        let earlier = stored
            .output
            .take()
            .filter(|output| output.checks.is_some() || output.transcript.files.is_some() || !has_checks);
        let (mut output, folder) = match (earlier, &self.model) {
            (Some(output), _) => (output, None),
            (None, None) => {
                let transcript = RunTranscript::read(&case.recordings()[repeat as usize])?;
                (RunOutput { transcript, diff: String::new(), checks: None }, None)
            }
            (None, Some(model)) => {
                let call = async || self.call_agent(context, model, recorder).await;
                let (output, folder) = context.retry_rate_limits(call).await?;
                if self.role == Role::Executor && model.was_substituted(recorder) {
                    debug!(
                        "case {} gets no score, since another model answered for {}",
                        case.id,
                        model.name()
                    );
                    return Ok(RunOutcome::Substituted);
                }
                (output, Some(folder))
            }
        };
        stored.run.describe(&output.transcript, self.model.is_none());
        // Grading can take long or fail, so a new output is stored first, and is not paid for twice.
        if folder.is_some() && (self.judge.is_some() || has_checks) {
            stored.run.charge(recorder);
            (stored.run.outcome, stored.output) = (RunOutcome::Errored, Some(output.clone()));
            context.cache.save(self.key(&context.folders, repeat), stored, &[])?;
        }
        let settings = self.model.as_ref().map_or(&context.settings, |model| &model.agent.settings);
        let checked = self.run_checks(context, &mut output, folder, settings).await;
        let output = stored.output.insert(output);
        checked?;
        if context.options.record {
            let file = case.recording((context.options.repeats.get() > 1).then_some(repeat));
            let written = fs::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| fs::write(&file, output.transcript.to_recording()));
            written.with_context(|| format!("cannot write {}", file.display()))?;
        }
        self.grade(context, output, &mut stored.run, recorder).await
    }

    async fn call_agent(
        &self,
        context: &RunContext<'_>,
        model: &EvalModel,
        recorder: &RunRecorder,
    ) -> Result<(RunOutput, RunFolder), Failure> {
        let (case, agent) = (self.case, &*model.agent);
        // This finds a check that cannot run at all before the agent is paid.
        context.checker.opening_checks(&context.folders, case, &agent.settings).await?;
        let folder = context.folders.take(case)?;
        let request = ModelRequest {
            role: self.role,
            system: &Vec::from_iter(agent.soul.iter().chain(&case.spec.system_prompt).map(String::as_str))
                .join("\n\n"),
            prompt: &case.spec.prompt,
            workplace: Some(WorkspaceAccess { root: &folder.root, dir: &folder.root, tool_host: agent }),
            sandbox: &folder.sandbox,
            schema: None,
            timeout: Duration::from_secs(case.spec.timeout_secs.unwrap_or(DEFAULT_TIMEOUT_SECS)),
            max_turns: Some(case.spec.max_turns.unwrap_or(DEFAULT_MAX_TURNS)),
            scope: CallScope { case_id: Some(&case.id), ..CallScope::default() },
        };
        let answer = model.client.ask(request, Caller::unlimited(recorder)).await?;
        let transcript = recorder.take_transcript(Some(answer.text));
        let (diff, files) = folder.changes(agent.settings.dispatch.max_diff_bytes)?;
        let transcript = RunTranscript { model: Some(model.name().to_string()), files, ..transcript };
        Ok((RunOutput { transcript, diff, checks: None }, folder))
    }

    /// Runs the checks in the run's own folder, or else in a new one that is given the transcript's files.
    async fn run_checks(
        &self,
        context: &RunContext<'_>,
        output: &mut RunOutput,
        folder: Option<RunFolder>,
        settings: &Settings,
    ) -> Result<(), Failure> {
        let case = self.case;
        let mut folder = match (folder, &output.transcript.files) {
            _ if output.checks.is_some() || !case.is_about_files() => return Ok(()),
            (Some(folder), _) => folder,
            (None, Some(files)) => {
                let folder = context.folders.take(case)?;
                folder.apply(files)?;
                output.diff = folder.changes(settings.dispatch.max_diff_bytes)?.0;
                folder
            }
            (None, None) if case.expect.checks.is_empty() => return Ok(()),
            (None, None) => {
                return Err(Error::input("the recording holds no files to check")
                    .hint("record it with --record; only small text files are kept")
                    .into());
            }
        };
        output.checks = Some(context.checker.check(&context.folders, case, &mut folder, settings).await?);
        Ok(())
    }

    async fn grade(
        &self,
        context: &RunContext<'_>,
        output: &RunOutput,
        run: &mut RunResult,
        recorder: &RunRecorder,
    ) -> Result<RunOutcome, Failure> {
        let case = self.case;
        run.assertions = grading::findings(&case.expect, &output.transcript);
        run.assertions.extend(output.checks.iter().flatten().cloned());
        if let Some((rubric, judge)) = case.rubric.as_ref().zip(self.judge.as_ref()) {
            if !run.meets_every_assertion() {
                debug!("the rubric of case {} is not scored, since the run has failed already", case.id);
                return Ok(RunOutcome::Failed);
            }
            let grade = self.score_rubric(context, rubric, judge, output, recorder).await?;
            let least = rubric.min_score();
            run.assertions.push(Finding::new(
                format!("judge: at least {least}"),
                grade.score >= least,
                || format!("{}: {}", grade.score, grade.rationale),
            ));
            run.judge = Some(grade);
        }
        Ok(RunOutcome::of(run.meets_every_assertion()))
    }

    async fn score_rubric(
        &self,
        context: &RunContext<'_>,
        rubric: &Rubric,
        judge: &EvalModel,
        output: &RunOutput,
        recorder: &RunRecorder,
    ) -> Result<Grade, Failure> {
        let request = GradingRequest {
            role: Role::Evaluator,
            system: grading::RUBRIC_SYSTEM_PROMPT,
            prompt: &grading::rubric_prompt(rubric, self.case, &output.transcript, &output.diff),
            schema: ddc_agent::schema::of::<Grade>(),
            case_id: &self.case.id,
        };
        let reply = context.ask(&judge.client, request, recorder).await?.text;
        Grade::read(&reply).ok_or_else(|| {
            let message = format!("the judge gave no score: {}", ddc_text::one_line(&reply, 200));
            Failure::new(FailureKind::Unreadable, message)
        })
    }
}
