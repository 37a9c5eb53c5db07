//! Measuring a verifier: it is shown work whose outcome is known, as a team's verifier would be.

use std::cell::RefCell;

use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::failure::FailureKind;
use ddc_core::model::Role;
use ddc_core::team::VerifierVerdict;
use ddc_team::{Verification, read_opinion};
use tokio::sync::OnceCell;

use super::{Contest, Study};
use crate::case::Case;
use crate::lab::{Lab, Question, Ticket};
use crate::remote::Errand;
use crate::run::{Kept, Outcome, Run, Work};
use crate::subject::Subject;
use crate::transcript::Listener;
use crate::trial::Trial;

const ANSWER_BYTES: usize = 24_000;

/// The work that verifiers are shown, one piece for each case, found only when the race comes to it.
pub struct Gallery<'a> {
    study: &'a Study<'a>,
    lab: &'a Lab<'a>,
    executors: Option<&'a Contest>,
    exhibits: Vec<OnceCell<Option<Exhibit>>>,
    /// The model, case and result of each executor's run that was made only to be shown.
    pub extra_runs: RefCell<Vec<(usize, usize, Run)>>,
}

struct Exhibit {
    prompt: String,
    gold: bool,
}

impl<'a> Gallery<'a> {
    pub fn new(study: &'a Study<'a>, lab: &'a Lab<'a>, executors: Option<&'a Contest>) -> Self {
        Self {
            study,
            lab,
            executors,
            exhibits: study.cases.iter().map(|_| OnceCell::new()).collect(),
            extra_runs: RefCell::default(),
        }
    }

    /// The run passes if the verifier agrees with the gold.
    pub async fn show(&self, model: usize, position: usize, repeat: u32) -> Result<Option<Run>> {
        let (lab, case, subject) =
            (self.lab, &self.study.cases[position], &self.study.subjects[model][position]);
        let Some(Exhibit { prompt, gold }) =
            self.exhibits[position].get_or_try_init(|| self.find(position)).await?
        else {
            let error = Some("there is no graded work to show for this case".to_owned());
            return Ok((lab.halt.get().is_none()).then(|| Run { error, ..Run::default() }));
        };
        let key = Digest::of(format!(
            "verifier {} {} {repeat} {gold} {prompt}",
            case.digest,
            subject.fingerprint()
        ));
        let errand =
            Errand::Verify { model: subject.model.name.clone(), prompt: prompt.clone(), gold: *gold, repeat };
        let ticket = Ticket {
            key,
            grading: None,
            role: "verifier",
            case_id: &case.id,
            errand,
            payer: Some(&subject.payer),
        };
        lab.run(ticket, async |_| verify(lab, case, subject, prompt, *gold).await).await
    }

    /// A run of this matrix, else the case's recording, else a run that is made now.
    async fn find(&self, position: usize) -> Result<Option<Exhibit>> {
        let (lab, case) = (self.lab, &self.study.cases[position]);
        let mut models = Vec::from_iter(self.executors.iter().flat_map(|contest| {
            (0..contest.entrants.len()).filter(|model| !contest.race.has_withdrawn(*model))
        }));
        let first = position / 2 % models.len().max(1);
        models.rotate_left(first);
        let outcome = |model: &usize| {
            Some((*model, self.executors?.marks[*model].get(position)?.runs.first()?.outcome.score()? > 0.0))
        };
        // Passes and failures take turns, where there is a choice.
        let fresh =
            models.iter().filter_map(outcome).min_by_key(|(_, passed)| *passed != position.is_multiple_of(2));
        let kept = match (fresh, models.first()) {
            (Some((model, _)), _) => lab.stored(self.study.trial(model, position).key(lab, 0))?,
            (None, Some(&model)) if !case.is_recorded() => {
                let trial = self.study.trial(model, position);
                let Some(run) = trial.run(lab, 0).await? else { return Ok(None) };
                self.extra_runs.borrow_mut().push((model, position, run));
                lab.stored(trial.key(lab, 0))?
            }
            (None, _) => {
                Trial { case, role: Role::Worker, subject: None, judge: None }.graded_recording(lab).await
            }
        };
        Ok(kept.and_then(|kept| {
            Some(Exhibit { gold: kept.run.outcome.score()? > 0.0, prompt: prompt(case, &kept.work?) })
        }))
    }
}

pub async fn verify(lab: &Lab<'_>, case: &Case, subject: &Subject, prompt: &str, gold: bool) -> Kept {
    let (system, listener) =
        (&Verification::system(&lab.settings.dispatch.risk_boundary), Listener::default());
    let question =
        Question { role: Role::Verifier, system, prompt, schema: Verification::schema(), case_id: &case.id };
    let (outcome, error) = match lab.consult(&subject.model, question, &listener).await {
        Err(failure) if failure.kind == FailureKind::Unreadable => {
            (Outcome::Unparseable, Some(failure.to_string()))
        }
        Err(failure) => (Outcome::Errored, Some(failure.to_string())),
        Ok(_) if subject.was_substituted(&listener) => (Outcome::Substituted, None),
        Ok(answer) => match read_opinion(&answer.text) {
            Some(opinion) => (Outcome::of((opinion.verdict == VerifierVerdict::Pass) == gold), None),
            None => (Outcome::Unparseable, Some(ddc_text::one_line(&answer.text, 200))),
        },
    };
    let mut run = Run { outcome, error, gold: Some(gold), ..Run::default() };
    run.charge(&listener);
    Kept { run, ..Kept::default() }
}

/// The assertions are the criteria. Their results are what is being kept back.
fn prompt(case: &Case, Work { transcript, diff, .. }: &Work) -> String {
    let assertions = case.expect.findings(transcript).into_iter().map(|finding| finding.name);
    let checks =
        case.expect.checks.iter().map(|check| format!("`{check}` would pass, with the tests as they were"));
    let contract = Contract {
        goal: case.task.prompt.clone(),
        criteria: assertions.chain(checks).collect(),
        ..Contract::default()
    };
    let verification = Verification {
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
