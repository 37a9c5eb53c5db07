//! Which model for which role: a race among the models in each.

mod contest;
mod probe;
mod verifier;

use std::rc::Rc;

use ddc_core::model::{ModelRef, Role};
use ddc_core::{Error, Result};

use crate::case::Case;
use crate::lab::Lab;
use crate::purse::Purse;
use crate::report::Report;
use crate::stats::Race;
use crate::subject::{Cast, Subject};
use crate::trial::Trial;
use crate::{Options, cost_forecast};
use verifier::Gallery;

pub use contest::{Contest, Entrant, Item, Marks};
pub use probe::Probe;
pub use verifier::verify;

pub struct Study<'a> {
    /// In the order in which they are taken.
    cases: &'a [Case],
    roles: Vec<Role>,
    /// For each model, who takes each case.
    subjects: Vec<Vec<Rc<Subject>>>,
    /// The weak and the strong model, which are compared on every case.
    pair: Option<[usize; 2]>,
}

impl<'a> Study<'a> {
    pub fn plan(cases: &'a [Case], options: &Options, cast: &mut Cast<'_>) -> Result<Self> {
        let matrix = &options.matrix;
        let is_wanted =
            |role: &Role| matrix.roles.contains(role) || matrix.roles.is_empty() && *role == Role::Executor;
        let mut study = Self {
            cases,
            roles: [Role::Executor, Role::Verifier].into_iter().filter(is_wanted).collect(),
            subjects: vec![],
            pair: None,
        };
        let mut enter = |name: &ModelRef| {
            let take = |case| {
                if is_wanted(&Role::Executor) { cast.worker(case, name) } else { cast.subject(case, name) }
            };
            let subjects: Vec<_> = cases.iter().map(take).collect::<Result<_>>()?;
            Purse::new(matrix.budget_usd).admit(&subjects[0].model, &subjects[0].persona.settings.prices)?;
            let known = study.subjects.iter().position(|known| known[0].model.name == subjects[0].model.name);
            Ok::<_, Error>(known.unwrap_or_else(|| {
                study.subjects.push(subjects);
                study.subjects.len() - 1
            }))
        };
        matrix.models.iter().try_for_each(|name| enter(name).map(drop))?;
        let pair = matrix
            .weak
            .as_ref()
            .zip(matrix.strong.as_ref())
            .map(|(weak, strong)| Ok::<_, Error>([enter(weak)?, enter(strong)?]))
            .transpose()?;
        if study.roles == [Role::Verifier] && !cases.iter().any(Case::is_recorded) {
            return Err(Error::input("no case has a recording for a verifier to be shown")
                .hint("record some with --record, or add executor to --roles"));
        }
        Ok(Self { pair, ..study })
    }

    pub fn forecast(&self, options: &Options) -> String {
        let (cases, models, mde) = (self.cases.len(), self.subjects.len(), options.analysis.mde);
        let each = cases * self.roles.len() * options.repeats.get() as usize;
        let cost = cost_forecast(self.subjects.iter().map(|subjects| (&subjects[0].payer, each)));
        let (bound, needed) =
            (if options.matrix.exhaustive { "" } else { "at most " }, Race::usual_length(models, mde));
        let mut lines = vec![format!(
            "{} on {}: {bound}{}, {cost}.",
            ddc_text::count(models, "model"),
            ddc_text::count(cases, "case"),
            ddc_text::count(each * models, "run")
        )];
        if models > 1 {
            let resolvable =
                (1..100).find(|points| Race::usual_length(models, f64::from(*points) / 100.0) <= cases);
            lines.push(format!(
                "Between close models, these cases can settle {}. The MDE of {:.0} points takes about {needed}, and a clear leader fewer.",
                resolvable.map_or("nothing".into(), |points| format!("an MDE of about {points} points")),
                mde * 100.0
            ));
        }
        lines.join("\n")
    }

    pub async fn run(self, lab: &Lab<'_>) -> Result<Report> {
        let contest = |role, cases: &[usize]| {
            let entrants =
                self.subjects.iter().map(|subjects| Entrant::from(&subjects[0].model.name)).collect();
            Contest::new(
                role,
                entrants,
                cases.iter().map(|case| Item::from(&self.cases[*case])).collect(),
                lab.options.analysis.mde,
            )
        };
        let (all, mut contests, mut extra_runs) =
            (Vec::from_iter(0..self.cases.len()), Vec::new(), Vec::new());
        if self.roles.contains(&Role::Executor) {
            let mut executors = contest(Role::Executor, &all);
            executors
                .hold(lab, self.pair, async |model, case, repeat| {
                    self.trial(model, case).run(lab, repeat).await
                })
                .await?;
            contests.push(executors);
        }
        if self.roles.contains(&Role::Verifier) && lab.halt.get().is_none() {
            let cases = Vec::from_iter(
                all.into_iter().filter(|case| !contests.is_empty() || self.cases[*case].is_recorded()),
            );
            let (gallery, mut verifiers) =
                (Gallery::new(&self, lab, contests.first()), contest(Role::Verifier, &cases));
            verifiers
                .hold(lab, self.pair, async |model, item, repeat| {
                    gallery.show(model, cases[item], repeat).await
                })
                .await?;
            extra_runs = gallery.extra_runs.into_inner();
            contests.push(verifiers);
        }
        let mut report = Report::of_contests(&contests, self.pair, lab.options.analysis.mde);
        for (model, case, run) in extra_runs {
            report.list(
                Some(Role::Executor),
                contests[0].entrants[model].to_string(),
                &contests[0].items[case],
                &vec![run].into(),
            );
        }
        Ok(report.of_run(lab.options))
    }

    fn trial(&self, model: usize, case: usize) -> Trial<'a> {
        Trial {
            case: &self.cases[case],
            role: Role::Executor,
            subject: Some(Rc::clone(&self.subjects[model][case])),
            judge: None,
        }
    }
}
