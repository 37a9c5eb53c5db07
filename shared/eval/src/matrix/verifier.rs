//! Measuring a verifier: it is shown work whose outcome is known, as a team's verifier would be.

use ddc_core::Result;
use ddc_core::contract::Contract;
use ddc_core::evidence::Digest;
use ddc_core::model::Role;
use ddc_core::team::Ruled;
use ddc_core::text;
use ddc_team::{Verification, read_opinion};
use futures_util::{StreamExt, stream};

use crate::case::Case;
use crate::lab::{Lab, Question};
use crate::run::{Kept, Outcome, Run, Work};
use crate::subject::Subject;
use crate::transcript::Listener;
use crate::trial::Trial;

const ANSWER_BYTES: usize = 24_000;

pub struct Exhibit<'a> {
    pub case: &'a Case,
    /// Of its case, among all.
    pub position: usize,
    prompt: String,
    gold: bool,
}

/// One for each case that has any work to show: a run of this matrix, else its recording. `fresh` has the key of each
/// such run, and whether it passed. Where there is a choice, the rarer outcome so far is taken.
pub async fn exhibits<'a>(
    lab: &Lab<'_>,
    cases: &'a [Case],
    fresh: &[Vec<(Digest, bool)>],
) -> Result<Vec<Exhibit<'a>>> {
    let replay = async |(case, fresh): (&Case, &Vec<_>)| {
        let trial = Trial { case, role: Role::Worker, subject: None, judge: None };
        if fresh.is_empty() && case.recording(None).exists() {
            trial.graded_recording(lab).await
        } else {
            None
        }
    };
    let mut recordings =
        stream::iter(cases.iter().zip(fresh)).map(replay).buffered(lab.options.jobs.get()).enumerate();
    let (mut exhibits, mut surplus_of_passes) = (Vec::new(), 0);
    while let Some((position, recording)) = recordings.next().await {
        let (case, mut runs) = (&cases[position], fresh[position].clone());
        let first = position % runs.len().max(1);
        runs.rotate_left(first);
        let chosen = runs.iter().find(|(_, passed)| *passed == (surplus_of_passes < 0)).or(runs.first());
        if let Some(Kept { run, work: Some(work) }) =
            chosen.map_or(Ok(recording), |(key, _)| lab.stored(*key))?
        {
            let gold = run.outcome == Outcome::Passed;
            surplus_of_passes += if gold { 1 } else { -1 };
            exhibits.push(Exhibit { case, position, prompt: prompt(case, &work), gold });
        } else if case.recording(None).exists() {
            lab.monitor.notice(&format!(
                "The recording of {} cannot be graded, and is left out; --replay says why.",
                case.id
            ));
        }
    }
    Ok(exhibits)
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
        packets: format!("The executor's output:\n{}", text::excerpt(&transcript.answer, ANSWER_BYTES)),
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

impl Exhibit<'_> {
    pub fn key(&self, subject: &Subject, repeat: u32) -> Digest {
        Digest::of(format!(
            "verifier {} {} {repeat} {} {}",
            self.case.digest,
            subject.fingerprint(),
            self.gold,
            self.prompt
        ))
    }

    /// The run passes if the verifier agrees with the gold.
    pub async fn show(&self, lab: &Lab<'_>, subject: &Subject, repeat: u32) -> Result<Option<Run>> {
        let perform = async |_| {
            let (system, listener) =
                (&Verification::system(&lab.settings.dispatch.risk_boundary), Listener::default());
            let question = Question {
                role: Role::Verifier,
                system,
                prompt: &self.prompt,
                schema: Verification::schema(),
                case_id: &self.case.id,
            };
            let (outcome, error) = match lab.consult(&subject.model, question, &listener).await {
                Err(failure) if failure.kind == ddc_core::failure::FailureKind::Unreadable => {
                    (Outcome::Unparseable, Some(failure.to_string()))
                }
                Err(failure) => (Outcome::Errored, Some(failure.to_string())),
                Ok(_) if subject.was_substituted(&listener) => (Outcome::Substituted, None),
                Ok(answer) => match read_opinion(&answer.text) {
                    Some(opinion) => (Outcome::of((opinion.verdict == Ruled::Pass) == self.gold), None),
                    None => (Outcome::Unparseable, Some(text::one_line(&answer.text, 200))),
                },
            };
            let mut run = Run { outcome, error, gold: Some(self.gold), ..Run::default() };
            run.charge(&listener);
            Ok(Kept { run, work: None })
        };
        lab.run(self.key(subject, repeat), Some(&subject.payer), perform).await
    }
}
