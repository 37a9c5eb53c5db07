//! Suites of cases, and a matrix of which model suits which role.

mod bench;
mod case;
mod grading;
mod lab;
mod matrix;
mod options;
mod purse;
mod remote;
pub mod report;
mod run;
mod sheet;
mod single;
mod stats;
mod subject;
mod suite;
mod transcript;
mod trial;

use ddc_config::Settings;
use ddc_core::usage::Spend;
use ddc_core::{Error, Result};
use ddc_process::{Sandbox, Scratch};
use ddc_store::Home;

use bench::Bench;
use lab::Lab;
use report::Report;
use subject::Cast;

pub use case::{Case, CaseFile};
pub use options::{Analysis, Options};
pub use remote::{Charge, Order, Performed, Remote};
pub use run::Outcome;
pub use sheet::analyse;

/// Shows a run to a person.
pub trait Monitor {
    fn notice(&self, text: &str);
    /// How many more runs are now expected, at most.
    fn expect(&self, runs: usize);
    fn finished(&self, spent: Spend);
}

/// `None` after a dry run. Every result is stored as it arrives, so this future may be dropped.
pub async fn evaluate(options: &Options, home: &Home, monitor: &dyn Monitor) -> Result<Option<Report>> {
    conduct(&select(options, home, monitor)?, options, home, monitor, None).await
}

fn settings(options: &Options, home: &Home) -> Result<Settings> {
    let mut settings = home.settings(options.agent.as_deref())?;
    settings.dispatch.grounding_precheck_enabled = false;
    Ok(settings)
}

/// The cases that the options ask for, in the order in which they are taken.
pub fn select(options: &Options, home: &Home, monitor: &dyn Monitor) -> Result<Vec<Case>> {
    options.validate()?;
    if Sandbox::encloses_us(home.dir()) {
        return Err(
            Error::input("ddc takes no commands from inside one of its own runs").hint("name another --home")
        );
    }
    let mut cases = suite::load(options)?;
    if (options.no_judge || options.matrix.matrix) && !options.probe.team_2x2 {
        let left_out =
            Vec::from_iter(cases.extract_if(.., |case| case.expect.is_empty()).map(|case| case.id));
        if cases.is_empty() {
            return Err(Error::input("every case has only a rubric, and no judge is to be asked")
                .hint("give them assertions or checks"));
        } else if !left_out.is_empty() {
            monitor.notice(&format!(
                "Left out, for having only a rubric: {}",
                ddc_text::some_of(left_out, 10, ", ")
            ));
        }
    }
    if options.matrix.matrix {
        stats::shuffle(&mut cases, options.analysis.seed, |case| &case.id);
        cases.truncate(options.matrix.max_cases.map_or(usize::MAX, usize::from));
    }

    Ok(cases)
}

/// With a `remote`, every run that costs anything is made by that.
pub async fn conduct(
    cases: &[Case],
    options: &Options,
    home: &Home,
    monitor: &dyn Monitor,
    remote: Option<&dyn Remote>,
) -> Result<Option<Report>> {
    let (settings, mut cast) = (settings(options, home)?, Cast::new(home, options));
    let plan = match (options.probe.team_2x2, options.matrix.matrix) {
        (true, _) => Plan::Probe(matrix::Probe::plan(cases, options, &mut cast)?),
        (_, true) => Plan::Matrix(matrix::Study::plan(cases, options, &mut cast)?),
        _ => Plan::Single(single::Sitting::plan(cases, options, &mut cast)?),
    };
    monitor.notice(&match &plan {
        Plan::Single(sitting) => sitting.forecast(options),
        Plan::Matrix(study) => study.forecast(options),
        Plan::Probe(probe) => probe.forecast(options),
    });
    if options.dry_run {
        if options.resume || options.rerun_failed {
            monitor.notice("That includes the runs whose results are stored, and would be used again.");
        }
        return Ok(None);
    }
    cast.probe().await?;
    let store = home.open_store()?;
    Scratch::sweep();
    let starts_nothing = options.replay
        && cases
            .iter()
            .all(|case| case.expect.checks.is_empty() && (options.no_judge || case.rubric.is_none()));
    let bench = Bench::prepare(cases, &settings, home, options.no_sandbox || starts_nothing).await?;
    let lab = Lab::new(options, &settings, bench, store, monitor, remote)?;
    let report = match plan {
        Plan::Single(sitting) => sitting.run(&lab).await?,
        Plan::Matrix(study) => study.run(&lab).await?,
        Plan::Probe(probe) => probe.run(&lab).await?,
    };
    lab.close()?;
    Ok(Some(Report {
        usage: lab.spend.get(),
        stopped: lab.halt.get(),
        repeated: Some(lab.repeated.get()).filter(|repeated| *repeated > 0),
        ..report
    }))
}

/// What is to be run, with every model and file that it needs found.
enum Plan<'a> {
    Single(single::Sitting<'a>),
    Matrix(matrix::Study<'a>),
    Probe(matrix::Probe<'a>),
}

/// Such as `about $1.20`, for this many runs by each payer.
fn cost_forecast<'a>(runs: impl Iterator<Item = (&'a purse::Payer, usize)>) -> String {
    let cost: Option<f64> = runs.map(|(payer, runs)| Some(payer.usual_cost? * runs as f64)).sum();
    cost.map_or("at a cost that is unknown, since a model has no price".into(), |cost| {
        format!("for about ${:.2} at 25k tokens in and 4k out a call", cost.abs())
    })
}
