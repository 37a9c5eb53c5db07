//! A suite in which one model takes each case.

use ddc_core::Result;
use ddc_core::model::Role;
use rayon::prelude::*;
use tracing::debug;

use crate::budget::cost_forecast;
use crate::case::EvalCase;
use crate::context::RunContext;
use crate::models::ModelResolver;
use crate::options::Options;
use crate::report;
use crate::report::baseline::BaselineReport;
use crate::report::fields::EvalReport;
use crate::run::{RunOutcome, RunResult};
use crate::runner::EvalRunner;
use crate::trial::Trial;

pub struct SuitePlan<'a> {
    trials: Vec<Trial<'a>>,
    baseline: Option<BaselineReport>,
}

impl<'a> SuitePlan<'a> {
    pub fn new(cases: &'a [EvalCase], options: &Options, models: &mut ModelResolver<'_>) -> Result<Self> {
        let trial = |case: &'a EvalCase| {
            let model = (!options.replay)
                .then(|| models.model_name_for(case).and_then(|name| models.worker(case, &name)))
                .transpose()?;
            let judge =
                (case.rubric.is_some() && !options.no_judge).then(|| models.judge(case)).transpose()?;
            Ok(Trial { case, role: Role::Worker, model, judge })
        };
        Ok(Self {
            trials: cases.iter().map(trial).collect::<Result<_>>()?,
            baseline: options
                .baseline
                .as_deref()
                .map(|file| BaselineReport::read(file, cases))
                .transpose()?,
        })
    }

    pub fn forecast(&self, options: &Options) -> String {
        let (cases, repeats) = (self.trials.len(), options.repeats.get() as usize);
        let prices = self
            .trials
            .iter()
            .flat_map(|trial| trial.model.iter().chain(&trial.judge))
            .map(|model| (&model.price, repeats));
        let cost =
            if prices.clone().next().is_some() { cost_forecast(prices) } else { "from recordings".into() };
        let points = (100.0 / (cases as f64).sqrt()).min(100.0);
        format!(
            "{} of {}, {cost}. The pass rate will be known to within about {points:.0} points.",
            ddc_text::count(cases * repeats, "run"),
            ddc_text::count(cases, "case")
        )
    }

    pub async fn run(self, runner: &EvalRunner<'_>) -> Result<EvalReport> {
        let RunContext { options, monitor, .. } = runner.context;
        if options.rerun_failed {
            self.invalidate_failed_cases(runner.context);
        }
        let scheduled = Vec::from_iter(
            self.trials.iter().enumerate().filter(|(_, trial)| !trial.is_plain_replay()).flat_map(
                |(position, trial)| (0..trial.repeats(options)).map(move |repeat| (position, repeat)),
            ),
        );
        monitor.expect(scheduled.len());

        let mut runs = self.grade_plain_replays();
        let jobs = scheduled.iter().map(|&(position, repeat)| self.trials[position].run(runner, repeat));
        for (run, (position, _)) in
            ddc_schedule::try_run_all(jobs, options.jobs).await?.into_iter().zip(&scheduled)
        {
            runs[*position].extend(run);
        }
        report::suite::build(self.trials.iter().zip(runs), self.baseline.as_ref(), options)
    }

    /// All the repeats of a failed case are made again, since keeping only those that passed would inflate its score.
    fn invalidate_failed_cases(&self, RunContext { options, folders, cache, .. }: &RunContext<'_>) {
        let has_failed = |key| matches!(cache.resumable(key), Ok(Some(stored)) if stored.run.outcome == RunOutcome::Failed);
        for trial in &self.trials {
            let keys = Vec::from_iter((0..trial.repeats(options)).map(|repeat| trial.key(folders, repeat)));
            if keys.iter().copied().any(has_failed) {
                debug!("every repeat of case {} is run again, since one of them failed", trial.case.id);
                cache.invalidate(keys);
            }
        }
    }

    /// Grades the plain replays on every core. They are not stored, since grading is quicker than looking a result up.
    fn grade_plain_replays(&self) -> Vec<Vec<RunResult>> {
        let grade = |case: &EvalCase| {
            case.recordings().iter().map(|file| RunResult::of_recording(file, &case.expect)).collect()
        };
        let cases =
            Vec::from_iter(self.trials.iter().map(|trial| trial.is_plain_replay().then_some(trial.case)));
        cases.into_par_iter().map(|case| case.map(grade).unwrap_or_default()).collect()
    }
}
