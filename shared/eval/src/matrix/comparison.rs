//! Compares models with each other, first as executors and then as verifiers.

use std::rc::Rc;

use ddc_core::model::{ModelRef, Role};
use ddc_core::{Error, Result};

use super::schedule::run_race;
use super::verifier::VerifierSamples;
use crate::budget::{cost_forecast, require_price};
use crate::case::EvalCase;
use crate::models::{EvalModel, ModelResolver};
use crate::options::Options;
use crate::report;
use crate::report::fields::EvalReport;
use crate::runner::EvalRunner;
use crate::scoreboard::{Candidate, CaseInfo, Scoreboard};
use crate::stats::Race;
use crate::trial::Trial;

pub struct ComparisonPlan<'a> {
    /// The cases, in the order in which they are taken.
    cases: &'a [EvalCase],
    roles: Vec<Role>,
    /// Each candidate's model for each case. They differ where cases name different agents.
    models: Vec<Vec<Rc<EvalModel>>>,
    /// The positions of the `--weak` and `--strong` candidates, which take every case.
    weak_and_strong: Option<[usize; 2]>,
}

impl<'a> ComparisonPlan<'a> {
    pub fn new(cases: &'a [EvalCase], options: &Options, resolver: &mut ModelResolver<'_>) -> Result<Self> {
        let matrix = &options.matrix;
        let is_wanted =
            |role: &Role| matrix.roles.contains(role) || matrix.roles.is_empty() && *role == Role::Executor;
        let roles = Vec::from_iter([Role::Executor, Role::Verifier].into_iter().filter(is_wanted));
        let mut models: Vec<Vec<Rc<EvalModel>>> = Vec::new();
        let mut add_candidate = |name: &ModelRef| {
            let resolve = |case| {
                if is_wanted(&Role::Executor) {
                    resolver.worker(case, name)
                } else {
                    resolver.model(case, name)
                }
            };
            let by_case: Vec<_> = cases.iter().map(resolve).collect::<Result<_>>()?;
            require_price(matrix.budget_usd, &by_case[0].client, &by_case[0].agent.settings.prices)?;
            let known = models.iter().position(|known| known[0].name() == by_case[0].name());
            Ok::<_, Error>(known.unwrap_or_else(|| {
                models.push(by_case);
                models.len() - 1
            }))
        };
        matrix.models.iter().try_for_each(|name| add_candidate(name).map(drop))?;
        let weak_and_strong = match (&matrix.weak, &matrix.strong) {
            (Some(weak), Some(strong)) => Some([add_candidate(weak)?, add_candidate(strong)?]),
            _ => None,
        };
        if roles == [Role::Verifier] && !cases.iter().any(EvalCase::is_recorded) {
            return Err(Error::input("no case has a recording for a verifier to be shown")
                .hint("record some with --record, or add executor to --roles"));
        }
        Ok(Self { cases, roles, models, weak_and_strong })
    }

    pub fn forecast(&self, options: &Options) -> String {
        let (cases, models, mde) = (self.cases.len(), self.models.len(), options.analysis.mde);
        let runs_per_model = cases * self.roles.len() * options.repeats.get() as usize;
        let cost = cost_forecast(self.models.iter().map(|by_case| (&by_case[0].price, runs_per_model)));
        let bound = if options.matrix.exhaustive { "" } else { "at most " };
        let mut lines = vec![format!(
            "{} on {}: {bound}{}, {cost}.",
            ddc_text::count(models, "model"),
            ddc_text::count(cases, "case"),
            ddc_text::count(runs_per_model * models, "run")
        )];
        if models > 1 {
            let needed = Race::typical_length(models, mde);
            let resolvable =
                (1..100).find(|points| Race::typical_length(models, f64::from(*points) / 100.0) <= cases);
            lines.push(format!(
                "Between close models, these cases can settle {}. The MDE of {:.0} points takes about {needed}, and a clear leader fewer.",
                resolvable.map_or("nothing".into(), |points| format!("an MDE of about {points} points")),
                mde * 100.0
            ));
        }
        lines.join("\n")
    }

    pub async fn run(self, runner: &EvalRunner<'_>) -> Result<EvalReport> {
        let options = runner.context.options;
        let all_cases = Vec::from_iter(0..self.cases.len());
        let (mut scoreboards, mut extra_runs) = (Vec::new(), Vec::new());
        if self.roles.contains(&Role::Executor) {
            let mut executors = self.scoreboard(Role::Executor, &all_cases, options);
            run_race(&mut executors, runner, self.weak_and_strong, |candidate, case, repeat| {
                let trial = Trial::of_executor(&self.cases[case], &self.models[candidate][case]);
                async move { trial.run(runner, repeat).await }
            })
            .await?;
            scoreboards.push(executors);
        }
        if self.roles.contains(&Role::Verifier) && runner.stop_reason().is_none() {
            let executors = scoreboards.first();
            let has_sample = |case: &usize| executors.is_some() || self.cases[*case].is_recorded();
            let cases = Vec::from_iter(all_cases.into_iter().filter(has_sample));
            let samples = VerifierSamples::new(self.cases, &self.models, executors, runner);
            let mut verifiers = self.scoreboard(Role::Verifier, &cases, options);
            run_race(&mut verifiers, runner, self.weak_and_strong, |candidate, position, repeat| {
                samples.run_verifier(candidate, cases[position], repeat)
            })
            .await?;
            extra_runs = samples.into_extra_runs();
            scoreboards.push(verifiers);
        }
        let mut report =
            report::matrix::of_comparison(&scoreboards, self.weak_and_strong, options.analysis.mde);
        for (candidate, case, run) in extra_runs {
            let model = scoreboards[0].candidates[candidate].to_string();
            report.add_results(Some(Role::Executor), &model, &self.cases[case].id, &[run]);
        }
        Ok(report.with_options(options))
    }

    fn scoreboard(&self, role: Role, cases: &[usize], options: &Options) -> Scoreboard {
        let candidates = self.models.iter().map(|by_case| Candidate::from(by_case[0].name())).collect();
        let cases = cases.iter().map(|case| CaseInfo::from(&self.cases[*case])).collect();
        Scoreboard::new(role, candidates, cases, options.analysis.mde)
    }
}
