//! A suite with one model for each case.

use ddc_core::Result;
use ddc_core::model::Role;
use futures_util::{StreamExt, TryStreamExt, stream};
use rayon::prelude::*;

use crate::case::Case;
use crate::lab::Lab;
use crate::report::{Baseline, Report};
use crate::run::{Outcome, Run};
use crate::subject::Cast;
use crate::trial::Trial;
use crate::{Options, cost_forecast};

pub struct Sitting<'a> {
    trials: Vec<Trial<'a>>,
    baseline: Option<Baseline>,
}

impl<'a> Sitting<'a> {
    pub fn plan(cases: &'a [Case], options: &Options, cast: &mut Cast<'_>) -> Result<Self> {
        let mut trial = |case: &'a Case| {
            let subject = (!options.replay)
                .then(|| cast.usual_model(case).and_then(|name| cast.worker(case, &name)))
                .transpose()?;
            let judge = (case.rubric.is_some() && !options.no_judge).then(|| cast.judge(case)).transpose()?;
            Ok(Trial { case, role: Role::Worker, subject, judge })
        };
        let trials = cases.iter().map(&mut trial).collect::<Result<_>>()?;
        Ok(Self {
            trials,
            baseline: options.baseline.as_deref().map(|file| Baseline::read(file, cases)).transpose()?,
        })
    }

    pub fn forecast(&self, options: &Options) -> String {
        let (cases, repeats) = (self.trials.len(), options.repeats.get() as usize);
        let payers = self
            .trials
            .iter()
            .flat_map(|trial| trial.subject.iter().chain(&trial.judge))
            .map(|subject| (&subject.payer, repeats));
        let cost =
            if payers.clone().next().is_some() { cost_forecast(payers) } else { "from recordings".into() };
        let points = (100.0 / (cases as f64).sqrt()).min(100.0);
        format!(
            "{} of {}, {cost}. The pass rate will be known to within about {points:.0} points.",
            ddc_text::count(cases * repeats, "run"),
            ddc_text::count(cases, "case")
        )
    }

    pub async fn run(self, lab: &Lab<'_>) -> Result<Report> {
        let options = lab.options;
        for trial in self.trials.iter().filter(|_| options.rerun_failed) {
            let keys = Vec::from_iter((0..trial.repeats(options)).map(|repeat| trial.key(lab, repeat)));
            // All the repeats of a case are made again, since keeping only those that passed would flatter it.
            if keys.iter().any(|key| lab.earlier(*key).is_ok_and(|kept| kept.run.outcome == Outcome::Failed))
            {
                lab.stale.borrow_mut().extend(keys);
            }
        }
        let each = Vec::from_iter(
            self.trials
                .iter()
                .enumerate()
                .filter(|(_, trial)| trial.plain_replay().is_none())
                .flat_map(|trial| (0..trial.1.repeats(options)).map(move |repeat| (trial, repeat))),
        );
        lab.monitor.expect(each.len());

        let mut runs = self.grade_plain_replays();
        let perform = async |((index, trial), repeat): ((usize, &Trial<'_>), u32)| {
            Ok::<_, ddc_core::Error>((index, repeat, trial.run(lab, repeat).await?))
        };
        let mut results = stream::iter(each).map(perform).buffer_unordered(options.jobs.get());
        while let Some((index, repeat, run)) = results.try_next().await? {
            runs[index].extend(run.map(|run| (repeat, run)));
        }
        let in_order = |mut runs: Vec<(u32, Run)>| {
            runs.sort_by_key(|(repeat, _)| *repeat);
            Vec::from_iter(runs.into_iter().map(|(_, run)| run))
        };
        Report::of_suite(
            self.trials.iter().zip(runs.into_iter().map(in_order)),
            self.baseline.as_ref(),
            options,
        )
    }

    /// On every core, and with nothing stored: grading again is quicker than looking a result up.
    fn grade_plain_replays(&self) -> Vec<Vec<(u32, Run)>> {
        let grade = |case: &Case| {
            (0..).zip(case.recordings().iter().map(|file| Run::of_recording(file, &case.expect))).collect()
        };
        let cases = Vec::from_iter(self.trials.iter().map(Trial::plain_replay));
        cases.into_par_iter().map(|case| case.map(grade).unwrap_or_default()).collect()
    }
}
