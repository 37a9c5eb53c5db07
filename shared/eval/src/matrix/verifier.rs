//! Measures a verifier: it is shown work whose true outcome is known, in the form that a team's verifier sees.

use std::cell::RefCell;
use std::rc::Rc;

use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::failure::FailureKind;
use ddc_core::model::Role;
use ddc_core::team::VerifierVerdict;
use ddc_team::{VerifierInput, read_opinion};
use tokio::sync::OnceCell;
use tracing::debug;

use crate::cache::inputs::KeyInputs;
use crate::cache::key::CacheKey;
use crate::case::EvalCase;
use crate::context::{GradingRequest, RunContext};
use crate::grading;
use crate::models::EvalModel;
use crate::remote::RunKind;
use crate::run::{RunOutcome, RunOutput, RunResult, StoredRun};
use crate::runner::{EvalRunner, RunSpec};
use crate::scoreboard::Scoreboard;
use crate::transcript::RunRecorder;
use crate::trial::Trial;

const ANSWER_BYTES: usize = 24_000;

/// The work that verifiers are shown. Each case has one sample, which is chosen when the race first reaches the case.
pub struct VerifierSamples<'a> {
    cases: &'a [EvalCase],
    /// Each candidate's model for each case.
    models: &'a [Vec<Rc<EvalModel>>],
    executors: Option<&'a Scoreboard>,
    runner: &'a EvalRunner<'a>,
    samples: Vec<OnceCell<Option<VerifierSample>>>,
    extra_runs: RefCell<Vec<(usize, usize, RunResult)>>,
}

struct VerifierSample {
    prompt: String,
    /// Whether the work passed its assertions and checks.
    gold: bool,
}

impl<'a> VerifierSamples<'a> {
    pub fn new(
        cases: &'a [EvalCase],
        models: &'a [Vec<Rc<EvalModel>>],
        executors: Option<&'a Scoreboard>,
        runner: &'a EvalRunner<'a>,
    ) -> Self {
        let samples = cases.iter().map(|_| OnceCell::new()).collect();
        Self { cases, models, executors, runner, samples, extra_runs: RefCell::default() }
    }

    /// The candidate, case and result of each executor's run that was made only to have a sample.
    pub fn into_extra_runs(self) -> Vec<(usize, usize, RunResult)> {
        self.extra_runs.into_inner()
    }

    /// Shows a candidate the sample of a case. The run passes if its verdict agrees with the true outcome.
    pub async fn run_verifier(
        &self,
        candidate: usize,
        position: usize,
        repeat: u32,
    ) -> Result<Option<RunResult>> {
        let (runner, case, model) = (self.runner, &self.cases[position], &self.models[candidate][position]);
        let Some(VerifierSample { prompt, gold }) =
            self.samples[position].get_or_try_init(|| self.choose_sample(position)).await?
        else {
            let error = Some("there is no graded work to show for this case".to_owned());
            return Ok(runner.stop_reason().is_none().then(|| RunResult { error, ..RunResult::default() }));
        };
        let gold = *gold;
        let spec = RunSpec {
            case_id: &case.id,
            kind: RunKind::Verify { model: model.name().clone(), prompt: prompt.clone(), gold, repeat },
            key: CacheKey::of(&KeyInputs::Verification {
                case,
                model: model.key_inputs(),
                prompt,
                gold,
                repeat,
            }),
            grading_key: None,
            price: Some(&model.price),
        };
        runner.run(spec, async |_| verify(runner.context, case, model, prompt, gold).await).await
    }

    /// Prefers an executor's run from this matrix, then the case's recording, and otherwise makes a run now.
    async fn choose_sample(&self, position: usize) -> Result<Option<VerifierSample>> {
        let (context, case) = (self.runner.context, &self.cases[position]);
        let mut candidates = Vec::from_iter(self.executors.iter().flat_map(|executors| {
            (0..executors.candidates.len()).filter(|candidate| !executors.race.has_withdrawn(*candidate))
        }));
        // The candidates take turns, so that the samples are not all one model's work.
        let first = position / 2 % candidates.len().max(1);
        candidates.rotate_left(first);
        let outcome = |candidate: &usize| {
            let run = self.executors?.results[*candidate].get(position)?.runs.first()?;
            Some((*candidate, run.outcome.score()? > 0.0))
        };
        // Where there is a choice, passing and failing samples alternate.
        let scored = candidates
            .iter()
            .filter_map(outcome)
            .min_by_key(|(_, passed)| *passed != position.is_multiple_of(2));
        let trial = |candidate: usize| Trial::of_executor(case, &self.models[candidate][position]);
        let stored_run = |candidate| context.cache.get(trial(candidate).key(&context.folders, 0));
        let stored = match (scored, candidates.first()) {
            (Some((candidate, _)), _) => stored_run(candidate)?,
            (None, Some(&candidate)) if !case.is_recorded() => {
                debug!(
                    "an executor takes case {} once more, since verifiers have no work of it to see",
                    case.id
                );
                let Some(run) = trial(candidate).run(self.runner, 0).await? else { return Ok(None) };
                self.extra_runs.borrow_mut().push((candidate, position, run));
                stored_run(candidate)?
            }
            (None, _) => {
                let replay = Trial { case, role: Role::Worker, model: None, judge: None };
                Some(replay.perform(context, 0, StoredRun::default()).await)
            }
        };
        Ok(stored.and_then(|stored| {
            let gold = stored.run.outcome.score()? > 0.0;
            Some(VerifierSample { gold, prompt: prompt(case, &stored.output?) })
        }))
    }
}

/// Asks a verifier on this host for its verdict, and compares that with `gold`.
pub async fn verify(
    context: &RunContext<'_>,
    case: &EvalCase,
    model: &EvalModel,
    prompt: &str,
    gold: bool,
) -> StoredRun {
    let (system, recorder) =
        (&VerifierInput::system(&context.settings.dispatch.risk_boundary), RunRecorder::default());
    let request = GradingRequest {
        role: Role::Verifier,
        system,
        prompt,
        schema: VerifierInput::schema(),
        case_id: &case.id,
    };
    let (outcome, error) = match context.ask(&model.client, request, &recorder).await {
        Err(failure) if failure.kind == FailureKind::Unreadable => {
            (RunOutcome::Unparseable, Some(failure.to_string()))
        }
        Err(failure) => (RunOutcome::Errored, Some(failure.to_string())),
        Ok(_) if model.was_substituted(&recorder) => (RunOutcome::Substituted, None),
        Ok(answer) => match read_opinion(&answer.text) {
            Some(opinion) => (RunOutcome::of((opinion.verdict == VerifierVerdict::Pass) == gold), None),
            None => (RunOutcome::Unparseable, Some(ddc_text::one_line(&answer.text, 200))),
        },
    };
    let mut run = RunResult { outcome, error, gold: Some(gold), ..RunResult::default() };
    run.charge(&recorder);
    StoredRun { run, ..StoredRun::default() }
}

/// The case's assertions and checks are shown as criteria. Their results are not, since the verifier must find those.
fn prompt(case: &EvalCase, RunOutput { transcript, diff, .. }: &RunOutput) -> String {
    let assertions = grading::findings(&case.expect, transcript).into_iter().map(|finding| finding.name);
    let checks =
        case.expect.checks.iter().map(|check| format!("`{check}` would pass, with the tests as they were"));
    let contract = Contract {
        goal: case.spec.prompt.clone(),
        criteria: assertions.chain(checks).collect(),
        ..Contract::default()
    };
    let verification = VerifierInput {
        contract: &contract,
        limits: String::new(),
        packets: format!("The executor's output:\n{}", ddc_text::excerpt(&transcript.answer, ANSWER_BYTES)),
        tool_calls: Some(&transcript.tool_calls[..]).filter(|calls| !calls.is_empty()),
        receipts: &[],
        diff: if diff.is_empty() && case.is_about_files() {
            "No file was changed.".into()
        } else {
            diff.clone()
        },
        notes: vec![],
    };
    verification.prompt()
}
