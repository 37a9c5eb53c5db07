//! Chooses which candidate takes which case next, until the race for one role is settled.
//!
//! Results are scored in the order in which their cases were chosen. What is run therefore depends on the seed and on
//! `--jobs`, and never on which run was quicker.

use std::collections::VecDeque;

use ddc_core::{Error, Result};
use ddc_schedule::Backlog;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tracing::debug;

use crate::run::{RunOutcome, RunResult};
use crate::runner::EvalRunner;
use crate::scoreboard::Scoreboard;

/// A candidate is withdrawn after this many cases in a row without a score.
const MOST_UNSCORED_CASES: usize = 8;

/// Fills the scoreboard. `run` is given a candidate, a case and a repeat, and the `pinned` candidates take every case.
pub async fn run_race<Job: Future<Output = Result<Option<RunResult>>>>(
    scoreboard: &mut Scoreboard,
    runner: &EvalRunner<'_>,
    pinned: Option<[usize; 2]>,
    run: impl Fn(usize, usize, u32) -> Job,
) -> Result<()> {
    let candidates = scoreboard.candidates.len();
    let mut backlog = RaceBacklog {
        scoreboard,
        runner,
        pinned,
        run: &|candidate, case, repeat| run(candidate, case, repeat).boxed_local(),
        cases_chosen: vec![0; candidates],
        is_cut_off: vec![false; candidates],
        unscored: VecDeque::new(),
        error: None,
    };
    backlog.choose_cases();
    ddc_schedule::run(&mut backlog).await;
    backlog.error.map_or(Ok(()), Err)?;
    scoreboard.close();
    Ok(())
}

type RunFuture<'a> = LocalBoxFuture<'a, Result<Option<RunResult>>>;

struct RaceBacklog<'a, 'job> {
    scoreboard: &'a mut Scoreboard,
    runner: &'a EvalRunner<'a>,
    pinned: Option<[usize; 2]>,
    run: &'a dyn Fn(usize, usize, u32) -> RunFuture<'job>,
    /// How many cases have been chosen for each candidate.
    cases_chosen: Vec<usize>,
    /// Whether the evaluation stopped before a case of this candidate. Its later cases would not pair up with the others'.
    is_cut_off: Vec<bool>,
    /// The cases that are chosen and not yet scored, oldest first.
    unscored: VecDeque<ChosenCase>,
    error: Option<Error>,
}

/// One candidate's repeats of one case.
struct ChosenCase {
    candidate: usize,
    case: usize,
    repeats_started: u32,
    /// The repeats that have ended, by their numbers. One that was not made because of a stop has no result.
    finished: Vec<(u32, Option<RunResult>)>,
}

struct FinishedRepeat {
    candidate: usize,
    case: usize,
    repeat: u32,
    result: Result<Option<RunResult>>,
}

impl<'job> Backlog for RaceBacklog<'_, 'job> {
    type Job = LocalBoxFuture<'job, FinishedRepeat>;

    fn next_job(&mut self, running: usize) -> Option<Self::Job> {
        let options = self.runner.context.options;
        if running >= options.jobs.get() {
            return None;
        }
        let chosen =
            self.unscored.iter_mut().find(|chosen| chosen.repeats_started < options.repeats.get())?;
        let (candidate, case, repeat) = (chosen.candidate, chosen.case, chosen.repeats_started);
        chosen.repeats_started += 1;
        let run = (self.run)(candidate, case, repeat);
        Some(run.map(move |result| FinishedRepeat { candidate, case, repeat, result }).boxed_local())
    }

    fn finished(&mut self, FinishedRepeat { candidate, case, repeat, result }: FinishedRepeat) {
        let chosen =
            self.unscored.iter_mut().find(|chosen| (chosen.candidate, chosen.case) == (candidate, case));
        match result {
            Ok(run) => {
                chosen.expect("a case is scored only after its last repeat").finished.push((repeat, run))
            }
            Err(error) => self.error = Some(error),
        }
        let repeats = self.runner.context.options.repeats.get() as usize;
        while let Some(chosen) = self.unscored.pop_front_if(|chosen| chosen.finished.len() == repeats) {
            self.score(chosen);
            self.choose_cases();
        }
    }

    fn is_aborted(&self) -> bool {
        self.error.is_some()
    }
}

impl RaceBacklog<'_, '_> {
    /// Chooses nearly twice as many cases as there are jobs, so that one slow run does not leave the other jobs idle.
    fn choose_cases(&mut self) {
        let (context, cases, wanted) =
            (self.runner.context, self.scoreboard.cases.len(), self.wanted_candidates());
        let cases_left: usize = wanted.iter().map(|candidate| cases - self.cases_chosen[*candidate]).sum();
        context.monitor.expect((cases_left + self.unscored.len()) * context.options.repeats.get() as usize);
        while self.unscored.len() < context.options.jobs.get().saturating_mul(2) - 1
            && self.runner.stop_reason().is_none()
            && let Some((case, candidate)) =
                wanted.iter().map(|candidate| (self.cases_chosen[*candidate], *candidate)).min()
            && case < cases
        {
            self.cases_chosen[candidate] += 1;
            self.unscored.push_back(ChosenCase { candidate, case, repeats_started: 0, finished: Vec::new() });
        }
        if wanted.is_empty() && self.unscored.is_empty() {
            debug!(
                "the race for {} ends, since no further case could change its result",
                self.scoreboard.role
            );
        }
    }

    fn wanted_candidates(&self) -> Vec<usize> {
        let race = &self.scoreboard.race;
        if self.runner.context.options.matrix.exhaustive {
            return Vec::from_iter(0..self.scoreboard.candidates.len());
        }
        let mut wanted = race.wanted();
        for candidate in self.pinned.into_iter().flatten() {
            if !race.has_withdrawn(candidate) && !wanted.contains(&candidate) {
                wanted.push(candidate);
            }
        }
        wanted
    }

    fn score(&mut self, ChosenCase { candidate, mut finished, .. }: ChosenCase) {
        finished.sort_by_key(|(repeat, _)| *repeat);
        let runs = Vec::from_iter(finished.into_iter().filter_map(|(_, run)| run));
        self.is_cut_off[candidate] |= runs.is_empty();
        if !self.is_cut_off[candidate] {
            self.scoreboard.push(candidate, runs.into());
            self.withdraw_if_broken(candidate);
        }
    }

    fn withdraw_if_broken(&mut self, candidate: usize) {
        let (scoreboard, context) = (&mut *self.scoreboard, self.runner.context);
        let Some(latest) = scoreboard.results[candidate].last_chunk::<MOST_UNSCORED_CASES>() else { return };
        if latest.iter().all(|case| case.score.is_none())
            && !scoreboard.race.has_withdrawn(candidate)
            && !context.options.matrix.exhaustive
        {
            let run = &latest[MOST_UNSCORED_CASES - 1].runs[0];
            let error = run.error.clone().filter(|_| run.outcome == RunOutcome::Errored);
            context.monitor.notice(&format!(
                "{} is withdrawn as {}, after {MOST_UNSCORED_CASES} cases with no score: {}",
                scoreboard.candidates[candidate],
                scoreboard.role,
                ddc_text::one_line(&error.unwrap_or(run.outcome.to_string()), 300)
            ));
            scoreboard.race.withdraw(candidate);
        }
    }
}
