//! Which model for which role: a race among the models in each.

mod contest;
mod probe;
mod verifier;

use std::rc::Rc;

use ddc_core::model::{ModelRef, Role};
use ddc_core::{Error, Result, text};

pub use contest::{Contest, Entrant, Item, Marks};
pub use probe::Probe;

use crate::case::Case;
use crate::lab::Lab;
use crate::purse::Purse;
use crate::report::Report;
use crate::stats::Race;
use crate::subject::{Cast, Subject};
use crate::trial::Trial;
use crate::{Options, cost_forecast};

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
        if study.roles == [Role::Verifier] && !cases.iter().any(|case| case.recording(None).exists()) {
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
            text::count(models, "model"),
            text::count(cases, "case"),
            text::count(each * models, "run")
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
        let trial = |model: usize, case: usize| Trial {
            case: &self.cases[case],
            role: Role::Executor,
            subject: Some(Rc::clone(&self.subjects[model][case])),
            judge: None,
        };
        let (repeats, mut contests) = (lab.options.repeats.get(), Vec::new());
        let every_run = |cases: usize| {
            (0..self.subjects.len()).flat_map(move |model| {
                (0..cases).flat_map(move |case| (0..repeats).map(move |repeat| (model, case, repeat)))
            })
        };
        let entrants =
            Vec::from_iter(self.subjects.iter().map(|subjects| Entrant::from(&subjects[0].model.name)));
        let mut fresh = vec![vec![]; self.cases.len()];
        if self.roles.contains(&Role::Executor) {
            let is_stale = |_: &_| !lab.options.resume;
            lab.forget(
                every_run(self.cases.len())
                    .filter(is_stale)
                    .map(|(model, case, repeat)| trial(model, case).key(lab, repeat)),
            )?;
            let mut contest = Contest::new(
                Role::Executor,
                entrants.clone(),
                self.cases.iter().map(Item::from).collect(),
                lab.options.analysis.mde,
            );
            contest
                .hold(lab, self.pair, async |model, case, repeat| trial(model, case).run(lab, repeat).await)
                .await?;
            for (model, case, repeat) in every_run(self.cases.len()) {
                let run = contest.marks[model].get(case).and_then(|marks| marks.runs.get(repeat as usize));
                fresh[case].extend(
                    run.and_then(|run| run.outcome.score())
                        .map(|score| (trial(model, case).key(lab, repeat), score > 0.0)),
                );
            }
            contests.push(contest);
        }
        if self.roles.contains(&Role::Verifier) && !lab.is_out_of_money.get() {
            let exhibits = verifier::exhibits(lab, self.cases, &fresh).await?;
            let subject = |model: usize, exhibit: usize| &*self.subjects[model][exhibits[exhibit].position];
            let is_stale = |_: &_| !lab.options.resume;
            lab.forget(
                every_run(exhibits.len())
                    .filter(is_stale)
                    .map(|(model, exhibit, repeat)| exhibits[exhibit].key(subject(model, exhibit), repeat)),
            )?;
            let mut contest = Contest::new(
                Role::Verifier,
                entrants,
                exhibits.iter().map(|exhibit| exhibit.case.into()).collect(),
                lab.options.analysis.mde,
            );
            contest
                .hold(lab, self.pair, async |model, exhibit, repeat| {
                    exhibits[exhibit].show(lab, subject(model, exhibit), repeat).await
                })
                .await?;
            contests.push(contest);
        }
        Ok(Report::of_contests(&contests, self.pair, lab.options.analysis.mde).of_run(lab.options))
    }
}
