//! One case, taken by one model or replayed from its recording, and graded.

use std::rc::Rc;
use std::time::Duration;

use ddc_agent::{CallScope, ModelRequest, Workplace};
use ddc_config::Settings;
use ddc_core::evidence::Digest;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::model::Role;
use ddc_core::{Context, Error, Result};

use crate::Options;
use crate::bench::Station;
use crate::case::{Case, Rubric};
use crate::grading::{Finding, Grade};
use crate::lab::{Lab, Question, Ticket};
use crate::remote::Errand;
use crate::run::{Kept, Outcome, Run, Work};
use crate::subject::{Persona, Subject};
use crate::transcript::{Listener, Transcript};

const USUAL_SECONDS: u64 = 180;
const USUAL_TURNS: u32 = 25;

#[derive(Clone)]
pub struct Trial<'a> {
    pub case: &'a Case,
    pub role: Role,
    /// With none, the case's recording is graded.
    pub subject: Option<Rc<Subject>>,
    /// For the rubric, if there is one and it counts.
    pub judge: Option<Rc<Subject>>,
}

impl Subject {
    /// Changes whenever anything does that could change its answers.
    pub fn fingerprint(&self) -> String {
        let Persona { settings, soul, .. } = &*self.persona;
        format!(
            "{:?}",
            (
                self.model.binding(),
                soul,
                settings.runtimes.get(&self.model.name.runtime),
                &settings.capabilities
            )
        )
    }

    /// An alias is part of the id that it stands for, and a dated id begins with the plain one.
    pub fn was_substituted(&self, listener: &Listener) -> bool {
        let asked = self.model.name.model.as_ref().map(|model| model.to_lowercase());
        let answered = listener.0.borrow().answered_by.as_ref().map(|model| model.to_lowercase());
        asked.zip(answered).is_some_and(|(asked, answered)| {
            !answered.contains(asked.split('[').next().unwrap_or_default()) && !asked.contains(&answered)
        })
    }
}

impl Trial<'_> {
    pub fn key(&self, lab: &Lab<'_>, repeat: u32) -> Digest {
        let subject = self.subject.as_ref().map(|subject| subject.fingerprint());
        let recording = subject.is_none().then(|| {
            self.case.recordings()[repeat as usize].metadata().and_then(|file| file.modified()).ok()
        });
        let fixture = self.case.workspace().and_then(|_| lab.bench.fingerprint(self.case));
        Digest::of(format!(
            "{} {} {fixture:?} {subject:?} {recording:?} {repeat}",
            self.role, self.case.digest
        ))
    }

    pub fn repeats(&self, options: &Options) -> u32 {
        if self.subject.is_some() { options.repeats.get() } else { self.case.recordings().len() as u32 }
    }

    /// Its case, if the recording is all that is needed: no model, no judge and no folder.
    pub fn plain_replay(&self) -> Option<&Case> {
        (self.subject.is_none() && self.judge.is_none() && !self.case.is_about_files()).then_some(self.case)
    }

    fn grading(&self, options: &Options) -> Digest {
        let judged = self.judge.as_ref().map(|judge| (judge.fingerprint(), &self.case.rubric));
        Digest::of(format!("{:?} {judged:?} {}", self.case.expect, options.record))
    }

    pub async fn run(&self, lab: &Lab<'_>, repeat: u32) -> Result<Option<Run>> {
        let [subject, judge] =
            [&self.subject, &self.judge].map(|who| who.as_ref().map(|who| who.model.name.clone()));
        let ticket = Ticket {
            key: self.key(lab, repeat),
            grading: Some(self.grading(lab.options)),
            role: &self.role.to_string(),
            case_id: &self.case.id,
            errand: Errand::Trial { role: self.role, subject, judge, repeat },
            payer: self.subject.as_ref().or(self.judge.as_ref()).map(|subject| &subject.payer),
        };
        lab.run(ticket, async |earlier| self.perform(lab, repeat, earlier).await).await
    }

    pub async fn perform(&self, lab: &Lab<'_>, repeat: u32, mut kept: Kept) -> Kept {
        let listener = Listener::default();
        let graded = self.attempt(lab, repeat, &mut kept, &listener).await;
        kept.run.charge(&listener);
        (kept.run.outcome, kept.run.error) = graded
            .map_or_else(|failure| (Outcome::Errored, Some(failure.to_string())), |outcome| (outcome, None));
        kept
    }

    /// The recording with its gold, for a verifier to be shown.
    pub async fn graded_recording(&self, lab: &Lab<'_>) -> Option<Kept> {
        let mut kept = Kept::default();
        kept.run.outcome = self.attempt(lab, 0, &mut kept, &Listener::default()).await.ok()?;
        Some(kept)
    }

    async fn attempt(
        &self,
        lab: &Lab<'_>,
        repeat: u32,
        kept: &mut Kept,
        listener: &Listener,
    ) -> Result<Outcome, Failure> {
        let case = self.case;
        let settings = self.subject.as_ref().map_or(lab.settings, |subject| &subject.persona.settings);
        // Work that was paid for is graded again, unless its checks need files that could not be kept.
        let earlier = kept.work.take().filter(|work| {
            work.checks.is_some() || work.transcript.files.is_some() || case.expect.checks.is_empty()
        });
        let (mut work, station) = match (earlier, &self.subject) {
            (Some(work), _) => (work, None),
            (None, None) => (
                Work {
                    transcript: Transcript::read(&case.recordings()[repeat as usize])?,
                    diff: String::new(),
                    checks: None,
                },
                None,
            ),
            (None, Some(subject)) => {
                let (work, station) = lab.patiently(async || self.work(lab, subject, listener).await).await?;
                if self.role == Role::Executor && subject.was_substituted(listener) {
                    return Ok(Outcome::Substituted);
                }
                (work, Some(station))
            }
        };
        kept.run.describe(&work.transcript, self.subject.is_none());
        if station.is_some() && (self.judge.is_some() || !case.expect.checks.is_empty()) {
            kept.run.charge(listener);
            (kept.run.outcome, kept.work) = (Outcome::Errored, Some(work.clone()));
            lab.keep(self.key(lab, repeat), kept, &[])?;
        }
        let checked = self.check(lab, &mut work, station, settings).await;
        let work = kept.work.insert(work);
        checked?;
        if lab.options.record {
            let file = case.recording((lab.options.repeats.get() > 1).then_some(repeat));
            let written = std::fs::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| std::fs::write(&file, work.transcript.to_recording()));
            written.with_context(|| format!("cannot write {}", file.display()))?;
        }
        self.mark(lab, work, &mut kept.run, listener).await
    }

    async fn mark(
        &self,
        lab: &Lab<'_>,
        work: &Work,
        run: &mut Run,
        listener: &Listener,
    ) -> Result<Outcome, Failure> {
        let case = self.case;
        run.assertions =
            [case.expect.findings(&work.transcript), work.checks.clone().unwrap_or_default()].concat();
        // A run that has failed already is not worth a judge's fee.
        if let Some((rubric, judge)) =
            case.rubric.as_ref().zip(self.judge.as_ref()).filter(|_| run.meets_every_assertion())
        {
            let grade = self.grade(lab, rubric, judge, work, listener).await?;
            let least = rubric.min_score();
            run.assertions.push(Finding::new(
                format!("judge: at least {least}"),
                grade.score >= least,
                || format!("{}: {}", grade.score, grade.rationale),
            ));
            run.judge = Some(grade);
        }
        Ok(Outcome::of(run.meets_every_assertion()))
    }

    async fn work(
        &self,
        lab: &Lab<'_>,
        subject: &Subject,
        listener: &Listener,
    ) -> Result<(Work, Station), Failure> {
        // A check that cannot run at all is found out before the agent is paid.
        lab.bench.opening_checks(self.case, &subject.persona.settings).await?;
        let (case, persona, station) = (self.case, &*subject.persona, lab.bench.station(self.case)?);
        let request = ModelRequest {
            role: self.role,
            system: &Vec::from_iter(persona.soul.iter().chain(&case.task.system_prompt).map(String::as_str))
                .join("\n\n"),
            prompt: &case.task.prompt,
            workplace: Some(Workplace { root: &station.root, dir: &station.root, tool_host: persona }),
            sandbox: &station.sandbox,
            schema: None,
            timeout: Duration::from_secs(case.task.timeout_secs.unwrap_or(USUAL_SECONDS)),
            max_turns: Some(case.task.max_turns.unwrap_or(USUAL_TURNS)),
            scope: CallScope { case_id: Some(&case.id), ..CallScope::default() },
        };
        let answer = subject.model.ask(request, ddc_agent::Caller::unlimited(listener)).await?;
        let transcript = listener.transcript(Some(answer.text));
        let (diff, files) = station.harvest(persona.settings.dispatch.max_diff_bytes)?;
        Ok((
            Work {
                transcript: Transcript { model: Some(subject.model.name.to_string()), files, ..transcript },
                diff,
                checks: None,
            },
            station,
        ))
    }

    /// With no station, the files are first put as the transcript has them.
    async fn check(
        &self,
        lab: &Lab<'_>,
        work: &mut Work,
        station: Option<Station>,
        settings: &Settings,
    ) -> Result<(), Failure> {
        let case = self.case;
        let mut station = match (station, &work.transcript.files) {
            _ if work.checks.is_some() || !case.is_about_files() => return Ok(()),
            (Some(station), _) => station,
            (None, Some(files)) => {
                let station = lab.bench.station(case)?;
                station.apply(files)?;
                work.diff = station.harvest(settings.dispatch.max_diff_bytes)?.0;
                station
            }
            (None, None) if case.expect.checks.is_empty() => return Ok(()),
            (None, None) => {
                return Err(Error::input("the recording holds no files to check")
                    .hint("record it with --record; only small text files are kept")
                    .into());
            }
        };
        work.checks = Some(lab.bench.check(case, &mut station, settings).await?);
        Ok(())
    }

    async fn grade(
        &self,
        lab: &Lab<'_>,
        rubric: &Rubric,
        judge: &Subject,
        work: &Work,
        listener: &Listener,
    ) -> Result<Grade, Failure> {
        let prompt = &rubric.prompt(self.case, &work.transcript, &work.diff);
        let question = Question {
            role: Role::Evaluator,
            system: Rubric::SYSTEM,
            prompt,
            schema: ddc_agent::schema::of::<Grade>(),
            case_id: &self.case.id,
        };
        let reply = lab.consult(&judge.model, question, listener).await?.text;
        Grade::read(&reply).ok_or_else(|| {
            Failure::new(
                FailureKind::Unreadable,
                format!("the judge gave no score: {}", ddc_text::one_line(&reply, 200)),
            )
        })
    }
}
